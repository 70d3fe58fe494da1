"""Arrays of bool in workgroup memory, in which NVIDIA's driver loses writes. An array of structs keeps them.

So each element becomes a struct with one member. That is done throughout the module, so that all such arrays stay
alike in type.
"""

from ..editor import Editor
from ..semantics import types as t
from ..semantics.inference import whole_type
from ..syntax import nodes as n

MEMBER = "fx_flag"


def _is_flags(type: t.Inferred) -> bool:
    return isinstance(type, t.Array) and t.scalar_of(type.element) == t.BOOL and not isinstance(type.element, t.Array)


def _has_flags(type: t.Inferred) -> bool:
    if isinstance(type, t.Struct):
        return any(_has_flags(member.type) for member in type.members)
    return isinstance(type, t.Array) and (_is_flags(type) or _has_flags(type.element))


def is_boxed(editor: Editor, array: t.Inferred) -> bool:
    """Whether an element of this array type has to be followed by `MEMBER`."""
    return bool(editor.respelled) and _is_flags(array)


def box_flags(editor: Editor) -> None:
    if not any(item.space == "workgroup" and _has_flags(item.type) for item in editor.find(n.Declaration)):
        return
    for node in editor.find(n.Expression):
        array = whole_type(node) if isinstance(node, n.Index) else node.type
        if not _is_flags(array):
            continue
        box = editor.snippet("box", array.element)
        editor.respelled[f"array<{array.element},"] = f"array<{box},"
        if isinstance(node, n.Index):
            editor.edits.after(node, f".{MEMBER}")
        elif isinstance(node, n.Name) and node.arguments:
            editor.edits.replace(node.arguments[0], box)
        elif isinstance(node, n.Call) and node.function is None and node.builtin != "workgroupUniformLoad":
            for argument in node.arguments:
                editor.edits.wrap(argument, [f"{box}("], [")"])
