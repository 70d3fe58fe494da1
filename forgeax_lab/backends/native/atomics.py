"""Atomic storage textures, for which wgpu-native's layouts have no word.

Only a layout that wgpu derives can have one. Such a layout serves one pipeline, holds only what that uses, and has no
dynamic offsets. So that pipeline gets bind groups of its own, made from the caller's as its commands are encoded.
"""

from collections.abc import Callable, Iterator, Sequence
from types import SimpleNamespace
from typing import Any

from ...spec import commands as op
from ...spec.commands import Command
from ..base import WgpuObject
from .private import address


def _is_atomic(entry: dict[str, Any]) -> bool:
    return bool(entry.get("storage_texture", {}).get("access") == "atomic")


def stand_in(entry: dict[str, Any]) -> dict[str, Any]:
    """A layout's entry as wgpu-native takes it."""
    if not _is_atomic(entry):
        return entry
    return {**entry, "storage_texture": {**entry["storage_texture"], "access": "read-write"}}


def derived_bindings(pipeline: dict[str, Any]) -> dict[int, set[int]]:
    """If its layout has an atomic texture, the bindings that a pipeline uses in each group."""
    groups = pipeline["layout"].blueprint.descriptor["bind_group_layouts"]
    used: dict[int, set[int]] = {}
    if any(_is_atomic(entry) for group in groups for entry in group.descriptor["entries"]):
        from ...wgsl.reflection import reflect  # which the trial process would be slow to start with

        for stage in filter(None, map(pipeline.get, ("compute", "vertex", "fragment"))):
            shader = reflect(stage["module"].blueprint.descriptor["code"])
            for binding in shader.entry_points[stage["entry_point"]].bindings.values():
                used.setdefault(binding.group, set()).add(binding.binding)
    return used


def rebound(
    commands: Sequence[Command], raw_of: Callable[[object], WgpuObject], create_twin: Callable[..., WgpuObject]
) -> Iterator[Command]:
    """The commands, with each draw's or dispatch's bind groups set just before it, as its pipeline takes them."""
    given: dict[int, Command] = {}
    twins: dict[tuple[int, Command], SimpleNamespace] = {}
    pipeline, is_stale = None, False
    for command in commands:
        if (code := command[0]) is op.SET_BIND_GROUP:  # an opcode is always the same object
            given[command[1]], is_stale = command, True
            continue
        if code is op.SET_PIPELINE:
            pipeline, is_stale = raw_of(command[1]), True
        elif code in op.PASS_ENDS or code is op.EXECUTE_BUNDLES:
            given.clear()
        elif is_stale and code in op.WORKS and pipeline is not None:
            yield from () if pipeline.derived else given.values()
            for index in pipeline.derived:
                _, _, group, offsets = given[index]
                if (key := (id(pipeline), (index, id(group), offsets))) not in twins:
                    twin = create_twin(pipeline, index, raw_of(group), offsets)
                    twins[key] = SimpleNamespace(_id=address(twin), twin=twin)
                yield op.SET_BIND_GROUP, index, twins[key], ()
            is_stale = False
        yield command
