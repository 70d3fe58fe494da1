"""`abs` of -2^31 is -2^31, but NVIDIA's driver assumes that no result is negative."""

from ..draft import Draft
from ..semantics import types as t
from ..syntax import nodes as n


def spell_out_abs(draft: Draft) -> None:
    for call in draft.find(n.Call):
        if call.builtin == "abs" and call.stage == n.RUNTIME and t.scalar_of(call.type) == t.I32:
            draft.edits.replace(call.callee, draft.snippet("magnitude", call.type, U=t.with_scalar(call.type, t.U32)))
