"""`abs` of -2^31 is -2^31, but NVIDIA's driver assumes that no result is negative."""

from ..editor import Editor
from ..semantics import types as t
from ..syntax import nodes as n


def spell_out_abs(editor: Editor) -> None:
    for call in editor.find(n.Call):
        if call.builtin == "abs" and call.stage == n.RUNTIME and t.scalar_of(call.type) == t.I32:
            editor.edits.replace(call.callee, editor.snippet("magnitude", call.type, U=t.with_scalar(call.type, t.U32)))
