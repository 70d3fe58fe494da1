"""What a feature may use of the RHI beyond its public API: hidden bindings.

A shader pass can add bindings that the caller never sees. They form one bind group, at the first index past the
pipeline's own. The device keeps spare slots for it, which `limits` leaves out. The recorded commands stay the caller's,
as tapes and reprs show them, and the hidden group is set only on their way to the backend.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from ...backends.base import Raw
from ...spec import commands as op, descriptors as d
from ...spec.aliases import Field
from ...spec.commands import SET_BIND_GROUP, SET_PIPELINE, Command
from ...spec.descriptors import fields
from ...spec.flags import STAGES
from ..base.handle import Handle

if TYPE_CHECKING:
    from ..device.device import Device
    from .layout import PipelineLayout

_COUNTED = {"uniform": "uniform-buffers", "storage": "storage-buffers", "read-only-storage": "storage-buffers"}
_SPARE = ("max-bind-groups", "max-storage-buffers-per-shader-stage", "max-uniform-buffers-per-shader-stage")


def with_spare_slots(limits: Mapping[str, int], offered: Mapping[str, int]) -> dict[str, int]:
    """The limits to ask the backend for, where the caller gets `limits` of an adapter that has `offered`."""
    return {**limits, **{name: min(limits[name] + 1, offered[name]) for name in _SPARE}}


def without_spare_slots(offered: Mapping[str, int]) -> dict[str, int]:
    """The most that a caller can have of `offered` with the spare slots left over."""
    return {**offered, **{name: max(offered[name] - 1, 0) for name in _SPARE}}


class Internal(Handle):
    """A backend's object that only the lab knows of. Nothing checks it, captures it or lists it."""

    _kind = "Internal"

    def __init__(self, device: "Device", raw: Raw) -> None:
        super().__init__(device, fields(d.LABELLED), raw)

    @classmethod
    def create(cls, device: "Device", kind: str, schema: d.Schema, **descriptor: Field) -> "Internal":
        return cls(device, device._core.backend.create(kind, fields(schema, **descriptor)))


def has_room(layout: "PipelineLayout", stage: str, buffers: Sequence[str]) -> bool:
    """Whether a stage can have hidden buffers of these binding types beside those of `layout`."""
    limits, counts = layout._core.backend_limits, layout._counts(stage) + Counter(map(_COUNTED.get, buffers))
    fits = all(counts[kind] <= limits[f"max-{kind}-per-shader-stage"] for kind in _COUNTED.values())
    return fits and len(layout._groups) < limits["max-bind-groups"]


class HiddenGroup:
    """The layout of a stage's hidden buffers, after the caller's `groups`. They are numbered from 0."""

    def __init__(
        self, device: "Device", groups: Sequence[Handle], stage: str, buffers: Sequence[str], immediate_size: int = 0
    ) -> None:
        self._device, self.index = device, len(groups)
        entries = [{"binding": at, "visibility": STAGES[stage], "buffer": {"type": t}} for at, t in enumerate(buffers)]
        self._layout = Internal.create(device, "bind_group_layout", d.BIND_GROUP_LAYOUT, entries=entries)
        layout: dict[str, Field] = {"bind_group_layouts": (*groups, self._layout)}
        layout |= {"immediate_size": immediate_size} if immediate_size else {}
        self.pipeline_layout = Internal.create(device, "pipeline_layout", d.PIPELINE_LAYOUT, **layout)

    def bind(self, *resources: Handle | dict[str, Any]) -> Command:
        """The command that sets these buffers, or ranges of buffers."""
        ranges = (resource if isinstance(resource, dict) else {"buffer": resource} for resource in resources)
        entries = [{"binding": at, "resource": resource} for at, resource in enumerate(ranges)]
        group = Internal.create(self._device, "bind_group", d.BIND_GROUP, layout=self._layout, entries=entries)
        return SET_BIND_GROUP, self.index, group, ()


class Detour(NamedTuple):
    """A dispatch of another pipeline, with one hidden `group`. It runs `instead` of a command, or else before it."""

    pipeline: Handle
    group: Command
    counts: tuple[int, int, int]
    instead: bool


class Extended(tuple[Any, ...]):
    """A command with a hidden part: the `group` that a `set_pipeline` brings along, or a dispatch's `detour`."""

    group: Command | None = None
    detour: Detour | None = None


def revealed(commands: Sequence[Command]) -> list[Command]:
    """The commands with their hidden parts. A caller's group that a hidden one displaces is set again afterwards."""
    made: list[Command] = []
    theirs: dict[int, Command] = {}
    pipeline: Command = ()
    hidden: Any = (None, None)
    for command in commands:
        code = command[0]  # an opcode is always the same object, and `is` is the fastest test
        if code is SET_BIND_GROUP:
            theirs[command[1]] = command
            if command[1] != hidden[1]:
                made.append(command)
        elif code is SET_PIPELINE:
            pipeline, displaced = command, theirs.get(hidden[1])
            hidden = getattr(command, "group", None) or (None, None)
            made += [command, *[displaced] * bool(displaced), *[hidden] * bool(hidden[0])]  # type: ignore[list-item]
        elif command.__class__ is tuple:
            if code is not op.DISPATCH and (code in op.PASS_ENDS or code is op.EXECUTE_BUNDLES):
                theirs, hidden = {}, (None, None)
            made.append(command)
        else:
            other, group, counts, instead = command.detour  # type: ignore[attr-defined]
            displaced = hidden if hidden[1] == group[1] else theirs.get(group[1])
            made += [(SET_PIPELINE, other), group, (op.DISPATCH, *counts), pipeline, *[displaced] * bool(displaced)]  # type: ignore[list-item]
            made += [command] * (not instead)
    return made
