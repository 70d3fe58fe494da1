"""naga does not clamp an index into a binding array, and one that is out of range would cost the device."""

from ..editor import Editor
from ..semantics import types as t
from ..syntax import nodes as n


def clamp_binding_arrays(editor: Editor) -> None:
    for node in editor.find(n.Index):
        if isinstance(array := node.base.type, t.BindingArray) and array.count and node.index.value is None:
            editor.edits.wrap(node.index, ["min(u32("], [f"), {array.count - 1}u)"])
