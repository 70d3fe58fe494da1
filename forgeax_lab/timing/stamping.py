"""One frame's timestamps, added to its commands as they are lowered. The recordings themselves do not change."""

from collections.abc import Sequence
from contextlib import suppress
from threading import get_ident
from typing import Any

import numpy as np

from ..backends.base import Future
from ..rhi import Device
from ..rhi.extension import Encode, Observer, Recording, Staging, lower_again, runtime
from ..spec import commands as op, flags as f
from ..spec.commands import Command
from ..spec.errors import RhiError, TimingCode
from .brackets import Brackets
from .ticks import UNWRITTEN, Counter

Entry = list[Any]  # a pass's begin command, the names of its pipelines, and its first query or a reason


class Slot:
    """The queries and buffers of one frame in flight. Frames may overlap on the GPU, but never two of one slot."""

    def __init__(self, device: Device, passes: int) -> None:
        self.brackets, self.counter = Brackets(device, passes, "pass timer (internal)"), Counter()
        self.latest = 0  # no query holds a later tick from an earlier frame
        self.resolved = device.create_buffer(label="pass timer (internal)", size=16 * passes, usage=f.QUERY_RESOLVE)
        self.staging = Staging(runtime(device), 16 * passes)

    def resolving(self, first: int, count: int) -> list[Command]:
        return [
            (op.RESOLVE_QUERY_SET, self.brackets.queries, first, count, self.resolved, 0),
            (op.COPY_BUFFER_TO_BUFFER, self.resolved, 0, self.staging, 8 * first, 8 * count),
        ]


class Stamps(Observer):
    def __init__(self, device: Device, slot: Slot) -> None:
        self.slot, self._core, self.thread = slot, runtime(device), get_ident()
        self._recordings: dict[Recording, tuple[list[Entry], range]] = {}
        self._used, self._asked_twice, self.counter = 0, False, slot.counter
        self._spans: list[range] = []  # the queries of each recording that was submitted
        self.entries: list[Entry] = []
        self.failure: TimingCode | None = None
        self.future: Future[None] = Future()
        self.ticks, self.checks = b"", False

    def open(self) -> None:
        self._core.observers.append(self)
        lower_again(self._core.device, self.thread)

    def encoding(self, recording: Recording, encode: Encode, commands: Sequence[Command]) -> Any:
        slot, first = self.slot, self._used
        if get_ident() != self.thread:
            return encode(commands)
        timed, entries, query, start = list[Command](), list[Entry](), first, 0
        for command in commands:
            timed.append(command)
            if (code := command[0]) is op.SET_PIPELINE:
                entries[-1][1][command[1].label] = None
            elif code in op.PASS_ENDS:
                start = len(timed) - 1
                entries.append([(code, command[1]["label"]), {}, query])
            elif code is op.END_COMPUTE_PASS or code is op.END_RENDER_PASS:
                if "timestamp_writes" in timed[start][1]:
                    entries[-1][2] = "timestamp-owner-conflict"
                elif 8 * query >= slot.staging.size:
                    entries[-1][2] = "query-budget-exceeded"
                else:
                    slot.brackets.around(timed, start, query)
                    query += 2
        if query > first:
            timed += slot.resolving(first, query - first)
        try:
            raw = encode(timed)
        except RhiError:
            raw, self.failure = encode(commands), "timestamp-resolve-failed"  # which raises if it was not ours
        self._used, self._recordings[recording] = query, (entries, range(first, query))
        return raw

    def close(self) -> None:
        """End the frame, and ask for its ticks. What was not submitted loses its timestamps, since the buffer that they
        would be copied to is about to be mapped.
        """
        self._core.observers.remove(self)
        recordings, self._recordings = self._recordings, {}
        for recording, (entries, span) in recordings.items():
            if recording.state == "submitted":
                self.entries += entries
                self._spans += [span] * bool(span)
                self.checks |= recording.checked > 0
            elif self._core.lost is None:
                self.entries += [[*entry[:2], "timestamp-write-unavailable"] for entry in entries]
                if recording.state == "finished":
                    recording.lower()
        if self._used and self._core.lost is None:
            self.future = self.slot.staging.map(8 * self._used)
        else:
            self.future.settle()

    def land(self) -> bool:
        """Copy the ticks out, once `future` has come, and say whether the slot is free.

        Metal may resolve a query to zero or to its old value while the frame runs. Such a frame has ended by now, so it
        is resolved once more, with a new `future`.
        """
        if self.future.error is not None:
            self.failure = "timestamp-readback-failed"
        elif self._used and not (self._asked_twice and self.failure):
            slot = self.slot
            self.ticks = slot.staging.take(8 * self._used)
            words = memoryview(self.ticks).cast("Q")
            ticks = [tick for span in self._spans for tick in words[span.start : span.stop]]
            if all(slot.latest < tick < UNWRITTEN for tick in ticks) or self._asked_twice or self.failure:
                slot.latest = max((tick for tick in ticks if tick < UNWRITTEN), default=slot.latest)
                return True
            self.failure, self._asked_twice = "timestamp-resolve-failed", True  # unless it gets to its end
            with suppress(RhiError):
                again = [one for span in self._spans for one in slot.resolving(span.start, len(span))]
                self.future, self.failure = slot.staging.fill(again, 8 * self._used), None
            return False
        return True

    def pairs(self) -> Any:
        """The ticks of the entries that have a query, in their order."""
        rows = [query // 2 for _, _, query in self.entries if isinstance(query, int)]
        return np.frombuffer(self.ticks, np.uint64).reshape(-1, 2)[rows]


def is_timing_a_frame(device: Device) -> bool:
    """Whether the calling thread is inside a frame of the pass timer."""
    return any(stamps.thread == get_ident() for stamps in runtime(device).observers_of(Stamps))
