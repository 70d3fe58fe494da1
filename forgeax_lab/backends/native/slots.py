"""Unused slots of a render pipeline. wgpu-py takes no None for them, and wgpu 29 has no gaps between vertex buffers."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from ...spec import commands as op
from ...spec.commands import Command

_NO_TARGET = {"format": 0, "write_mask": 0}


def close_gaps(descriptor: dict[str, Any]) -> tuple[int, ...] | None:
    """Make a pipeline's descriptor one for wgpu-py. If that moves a vertex buffer, gives the slots that they had."""
    vertex, fragment = descriptor["vertex"], descriptor.get("fragment")
    if fragment:
        fragment["targets"] = [target or _NO_TARGET for target in fragment["targets"]]
    used = {slot: layout for slot, layout in enumerate(vertex.get("buffers", ())) if layout}
    vertex["buffers"] = list(used.values())
    return tuple(used) if max(used, default=-1) >= len(used) else None


def renumbered(commands: Sequence[Command], slots_of: Callable[[Any], tuple[int, ...] | None]) -> Iterator[Command]:
    """The commands, with each draw's vertex buffers set where its pipeline now has them."""
    bound: dict[int, Command] = {}
    slots, is_stale = None, False
    for command in commands:
        if (code := command[0]) is op.SET_VERTEX_BUFFER:  # an opcode is always the same object
            bound[command[1]], is_stale = command, True
            continue
        if code is op.SET_PIPELINE:
            slots, is_stale = slots_of(command[1]), True
        elif code in (op.END_RENDER_PASS, op.EXECUTE_BUNDLES):
            bound.clear()
        elif is_stale and code in op.DRAWS:
            places = enumerate(slots) if slots else zip(bound, bound, strict=True)
            yield from ((op.SET_VERTEX_BUFFER, new, *bound[old][2:]) for new, old in places if old in bound)
            is_stale = False
        yield command
