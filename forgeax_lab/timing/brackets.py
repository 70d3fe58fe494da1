"""Put a pair of timestamps around recorded commands.

Only passes write timestamps, so where none is at hand a marker pass does. It is empty, unless the device leaves an
empty pass's timestamps at zero, as Metal does. There it runs one thread, which elsewhere would only add to the time.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from ..rhi import Device, QuerySet
from ..rhi.extension import Staging, runtime
from ..spec import commands as op, descriptors as d, flags as f
from ..spec.commands import Command
from ..spec.descriptors import fields
from ..wgsl.link import packaged
from .errors import DOING
from .ticks import Counter

_PLAIN_PASS = op.BEGIN_COMPUTE_PASS, fields(d.COMPUTE_PASS)
_ENDS = frozenset(op.PASS_ENDS.values())
_COUNTS = {op.DISPATCH: 3, op.DRAW: 2, op.DRAW_INDEXED: 2}  # how many of the arguments must be above zero
_WORKS = frozenset((*op.DISPATCHES, *op.DRAWS, op.EXECUTE_BUNDLES))


def stamped(begin: Command, queries: QuerySet, **indices: int) -> Command:
    writes = fields(d.TIMESTAMP_WRITES, query_set=queries, **indices)
    return begin[0], fields(begin[1].schema, timestamp_writes=writes, **begin[1])


def has_work(commands: Sequence[Command], begin: int) -> bool:
    """Whether the pass that begins there dispatches, draws, clears or resolves."""
    at = begin + 1
    while (code := commands[at][0]) not in _ENDS:
        if code in _WORKS and 0 not in commands[at][1 : 1 + _COUNTS.get(code, 0)]:
            return True
        at += 1
    given = commands[begin][1]
    attachments = filter(None, (*given.get("color_attachments", ()), given.get("depth_stencil_attachment")))
    return any(one.get("resolve_target") or "clear" in one.values() for one in attachments)


def _stamps_empty_passes(device: Device) -> bool:
    """It is tried once for each device, behind any capture and any timed frame."""
    core = runtime(device)
    queries, staging = device.create_query_set(type="timestamp", count=2), Staging(core, 16)
    resolved = device.create_buffer(size=16, usage=f.QUERY_RESOLVE)
    commands = [
        stamped(_PLAIN_PASS, queries, beginning_of_pass_write_index=0, end_of_pass_write_index=1),
        (op.END_COMPUTE_PASS,),
        (op.RESOLVE_QUERY_SET, queries, 0, 2, resolved, 0),
        (op.COPY_BUFFER_TO_BUFFER, resolved, 0, staging, 0, 16),
    ]
    core.wait(staging.fill(commands, 16), DOING)
    return not Counter().judge(np.frombuffer(staging.take(16), np.uint64)[None])[0]


class Brackets:
    """Timestamps for one query set. Its owner notes the writes on the set."""

    def __init__(self, device: Device, passes: int, label: str) -> None:
        self._device = device
        self.queries = device.create_query_set(label=label, type="timestamp", count=2 * passes)
        self._usual: dict[int, Command] = {}  # a plain compute pass's begin, by its first query

    @cached_property
    def _marking(self) -> list[Command]:
        device, label = self._device, "timestamp marker (internal)"
        if runtime(device).kept(_stamps_empty_passes):
            return []
        module = device.create_shader_module(code=packaged(__package__, "marker"), label=label)
        pipeline = device.create_compute_pipeline(layout="auto", compute={"module": module}, label=label)
        entry = {"binding": 0, "resource": {"buffer": device.create_buffer(size=4, usage=f.STORAGE, label=label)}}
        group = device.create_bind_group(layout=pipeline.get_bind_group_layout(0), entries=[entry])
        return [(op.SET_PIPELINE, pipeline), (op.SET_BIND_GROUP, 0, group, ()), (op.DISPATCH, 1, 1, 1)]

    def _marker(self, **index: int) -> list[Command]:
        return [stamped(_PLAIN_PASS, self.queries, **index), *self._marking, (op.END_COMPUTE_PASS,)]

    def _can_stamp(self, commands: Sequence[Command], at: int) -> bool:
        is_free = commands[at][0] in op.PASS_ENDS and "timestamp_writes" not in commands[at][1]
        return is_free and (has_work(commands, at) or runtime(self._device).kept(_stamps_empty_passes))

    def around(self, commands: list[Command], start: int, first: int) -> None:
        """Have queries `first` and `first + 1` bracket the commands from index `start` on."""
        queries, last = self.queries, len(commands) - 1
        if commands[last][0] in _ENDS:
            while commands[last][0] not in op.PASS_ENDS:
                last -= 1
        if not self._can_stamp(commands, last):
            commands += self._marker(beginning_of_pass_write_index=first + 1)
        elif last == start:
            plain = not commands[last][1]
            if not plain or (begin := self._usual.get(first)) is None:
                begin = stamped(
                    commands[last], queries, beginning_of_pass_write_index=first, end_of_pass_write_index=first + 1
                )
            commands[last] = self._usual.setdefault(first, begin) if plain else begin
            return
        else:
            commands[last] = stamped(commands[last], queries, end_of_pass_write_index=first + 1)
        if self._can_stamp(commands, start):
            commands[start] = stamped(commands[start], queries, beginning_of_pass_write_index=first)
        else:
            commands[start:start] = self._marker(end_of_pass_write_index=first)
