"""A package's modules, each with its syntax and with the types that mypy infers."""

import ast
from pathlib import Path
from typing import NamedTuple

from mypy import build, main, nodes, types
from mypy.modulefinder import BuildSource
from mypy.server.subexpr import get_subexpressions


class Module(NamedTuple):
    name: str
    path: Path
    syntax: ast.Module
    tree: nodes.MypyFile
    inferred: dict  # by the place of an expression

    def meaning(self, node):
        """The module that an expression names, or else its type. None in code that mypy does not reach."""
        return self.inferred.get((node.lineno, node.col_offset, node.end_lineno, node.end_col_offset))


def analyse(*arguments):
    """Run mypy as its command line would. Gives its messages, and the modules."""
    found, options = main.process_options(list(arguments))
    options.preserve_asts = options.export_types = True
    # A module that is given as text is checked anew, and so has types. Libraries still come from the cache.
    sources = [BuildSource(one.path, one.module, _text(one.path)) for one in found if Path(one.path).is_file()]
    result = build.build(sources, options)
    return result.errors, [_module(source, result) for source in sources]


def _text(path):
    """In ASCII, where mypy and `ast` count columns alike."""
    return Path(path).read_text("utf-8").encode("ascii", "backslashreplace").decode()


def _module(source, result):
    tree, inferred = result.files[source.module], {}
    for node in get_subexpressions(tree):
        is_module = isinstance(node, nodes.RefExpr) and isinstance(node.node, nodes.MypyFile)
        if (meaning := node.node if is_module else types.get_proper_type(result.types.get(node))) is not None:
            inferred[node.line, node.column, node.end_line, node.end_column] = meaning
    return Module(source.module, Path(source.path), ast.parse(source.text), tree, inferred)
