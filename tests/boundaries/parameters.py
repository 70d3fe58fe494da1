"""Finds each public parameter whose annotation is a bare `Any`."""

import ast

from .underscores import is_private


def _is_any(annotation):
    match annotation:
        case ast.Name(id="Any") | ast.Attribute(attr="Any"):
            return True
        case ast.Constant(value=str(text)):
            return _is_any(ast.parse(text, mode="eval").body)
        case ast.BinOp():
            return _is_any(annotation.left) or _is_any(annotation.right)
    return False


def complaints(modules):
    for module in modules:
        for function in ast.walk(module.syntax):
            if isinstance(function, ast.FunctionDef | ast.AsyncFunctionDef) and not is_private(function.name):
                for node in ast.iter_child_nodes(function.args):
                    if isinstance(node, ast.arg) and _is_any(node.annotation):
                        yield f"{module.path}:{node.lineno}: {node.arg} of {function.name} is a bare Any"
