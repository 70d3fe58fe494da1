"""Which memory a reference or a pointer names."""

from typing import NamedTuple

from ..syntax import nodes as n
from .types import Pointer


class Path(NamedTuple):
    """`steps` lead from `name`, which is a variable or a pointer, or else a plain value."""

    name: n.Name
    steps: list[n.Index | n.Access]


def path_of(expression: n.Expression) -> Path | None:
    steps: list[n.Index | n.Access] = []
    while not isinstance(expression := n.bare(expression), n.Name):
        if isinstance(expression, (n.Index, n.Access)):
            steps.append(expression)
            expression = expression.base
        elif isinstance(expression, n.Unary) and expression.operator in "&*":
            expression = expression.operand
        else:
            return None
    return Path(expression, steps[::-1])


def is_pointer_let(declaration: n.Declaration | None) -> bool:
    return declaration is not None and declaration.kind == "let" and isinstance(declaration.type, Pointer)


def root_of(expression: n.Expression | None) -> n.Declaration | None:
    """The variable or parameter that it lies in, through any `let` of a pointer."""
    path = expression and path_of(expression)
    target = path.name.target if path else None
    return target.root if target is not None and is_pointer_let(target) else target


def is_writable(root: n.Declaration) -> bool:
    """Whether the memory of a variable, or behind a pointer parameter, can change while a shader runs."""
    if root.kind == "parameter" and isinstance(root.type, Pointer) and root.declared is not None:
        return root.type.space not in ("uniform", "storage") or "read_write" in root.declared.text
    return root.space in ("function", "private", "workgroup") or any(w.name == "read_write" for w in root.template)


def changes(node: n.Node) -> list[tuple[n.Declaration, n.Node]]:
    """The roots that are assigned to within `node`, or are passed to a function by pointer, and where."""
    places: list[tuple[n.Expression | None, n.Node]] = []
    for inner in node.walk():
        if isinstance(inner, n.Assignment):
            places.append((inner.target, inner))
        elif isinstance(inner, n.Call) and inner.builtin != "arrayLength":
            places += [(argument, inner) for argument in inner.arguments if isinstance(argument.type, Pointer)]
    return [(root, where) for place, where in places if (root := root_of(place)) is not None]


def is_loaded(expression: n.Expression) -> bool:
    """Whether it is a reference whose value is read, rather than one that is written, narrowed or pointed at."""
    parent = expression.parent
    if expression.space is None or isinstance(parent, n.Parentheses):
        return False
    if isinstance(parent, (n.Index, n.Access)) and parent.base is expression:
        return parent.space is None
    if isinstance(parent, n.Assignment) and parent.target is expression:
        return bool(parent.operator)
    return not (isinstance(parent, n.Unary) and parent.operator == "&")
