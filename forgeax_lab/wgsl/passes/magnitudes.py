"""`abs` of -2^31 is -2^31, but NVIDIA's driver assumes that no result is negative."""

from ..editor import Editor
from ..semantics import types as t
from ..syntax import nodes as n


def spell_out_abs(editor: Editor) -> None:
    for call in editor.find(n.Call):
        if call.builtin == "abs" and call.stage == n.RUNTIME and (scalar := t.scalar_of(call.type)) in t.SIGNED:
            shift = {"U": t.with_scalar(call.type, t.U32), "last": 63 if scalar == t.I64 else 31}
            editor.edits.replace(call.callee, editor.snippet("magnitude", call.type, **shift))
