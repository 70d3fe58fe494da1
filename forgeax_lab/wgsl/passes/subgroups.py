"""WebGPU's subgroup operations, as naga takes them."""

from ..editor import Editor
from ..semantics import types as t
from ..syntax import nodes as n
from .directives import drop_words

_BY_LANE = ("subgroupBroadcast", "subgroupShuffle", "quadBroadcast")
_BY_DISTANCE = ("subgroupShuffleXor", "subgroupShuffleUp", "subgroupShuffleDown")


def lower_subgroups(editor: Editor) -> None:
    """naga refuses the directive, lacks `subgroupElect`, and takes only a `u32` for a lane."""
    drop_words(editor, "enable", ("subgroups",))
    for call in editor.find(n.Call):
        name = call.callee.name if call.callee.target is None else ""
        if name == "subgroupElect" and not call.arguments:
            editor.edits.replace(call, "(subgroupExclusiveAdd(1u) == 0u)")
        elif name in (*_BY_LANE, *_BY_DISTANCE) and len(call.arguments) == 2:
            lane = call.arguments[1]
            if lane.type is t.ABSTRACT_INT or (lane.type == t.I32 and name in _BY_LANE):
                editor.edits.wrap(lane, ["u32("], [")"])
