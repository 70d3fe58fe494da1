"""One frame's timestamps, added to its commands as they are lowered. The recordings themselves do not change."""

from collections.abc import Sequence
from threading import get_ident
from typing import Any

import numpy as np

from ..backends.base import Answer
from ..rhi.device import Device
from ..rhi.encoder import stamped
from ..rhi.readback import Staging
from ..rhi.recording import Recording
from ..spec import commands as op
from ..spec import flags as f
from ..spec.commands import Command
from ..spec.errors import RhiError, TimingCode

Entry = list[Any]  # a pass's begin command, the names of its pipelines, and its first query or a reason


class Slot:
    """The queries and buffers of one frame in flight."""

    def __init__(self, device: Device, passes: int) -> None:
        self.queries = device.create_query_set(label="pass timer (internal)", type="timestamp", count=2 * passes)
        self.resolved = device.create_buffer(label="pass timer (internal)", size=16 * passes, usage=f.QUERY_RESOLVE)
        self.staging = Staging(device._core, 16 * passes)


class Stamps:
    def __init__(self, device: Device, slot: Slot) -> None:
        self.slot, self._core, self._thread = slot, device._core, get_ident()
        self._recordings: dict[Recording, list[Entry]] = {}
        self._used = 0
        self.entries: list[Entry] = []
        self.failure: TimingCode | None = None
        self.answer: Answer[None] = Answer()
        self.ticks, self.checks = b"", False

    def open(self) -> None:
        self._core.encode = self._encode
        if self._core.unsubmitted:
            self._lower_again(list(self._core.unsubmitted))

    def _lower_again(self, recordings: Sequence[Recording]) -> None:
        for recording in recordings:
            if recording.state == "finished" and recording.thread == self._thread:
                recording.lower()

    def _encode(self, recording: Recording, commands: Sequence[Command]) -> Any:
        backend, slot, first = self._core.backend, self.slot, self._used
        if get_ident() != self._thread:
            return backend.encode(commands)
        timed, entries, query = list(commands), list[Entry](), first
        for index, command in enumerate(commands):
            if (code := command[0]) is op.SET_PIPELINE:
                entries[-1][1][command[1]._descriptor["label"]] = None
            elif code in op.PASS_ENDS:
                entries.append(entry := [(code, command[1]["label"]), {}, query])
                if "timestamp_writes" in command[1]:
                    entry[2] = "timestamp-owner-conflict"
                elif 8 * query >= slot.staging.size:
                    entry[2] = "query-budget-exceeded"
                else:
                    timed[index] = stamped(
                        command, slot.queries, beginning_of_pass_write_index=query, end_of_pass_write_index=query + 1
                    )
                    query += 2
        if query > first:
            timed.append((op.RESOLVE_QUERY_SET, slot.queries, first, query - first, slot.resolved, 0))
            timed.append((op.COPY_BUFFER_TO_BUFFER, slot.resolved, 0, slot.staging, 8 * first, 8 * (query - first)))
        try:
            raw = backend.encode(timed)
        except RhiError:
            raw, self.failure = backend.encode(commands), "timestamp-resolve-failed"  # which raises if it was not ours
        self._used, self._recordings[recording] = query, entries
        return raw

    def close(self) -> None:
        """End the frame, and ask for its ticks. What was not submitted loses its timestamps, since the buffer that they
        would be copied to is about to be mapped.
        """
        self._core.encode = None
        recordings, self._recordings = self._recordings, {}
        for recording, entries in recordings.items():
            if recording.state == "submitted":
                self.entries += entries
                self.checks |= recording.checked > 0
            elif self._core.lost is None:
                self.entries += [[*entry[:2], "timestamp-write-unavailable"] for entry in entries]
                self._lower_again([recording])
        if self._used and self._core.lost is None:
            self.answer = self._core.backend.map(self.slot.staging._id, f.MAP_READ, 0, 8 * self._used)
        else:
            self.answer.settle()

    def land(self) -> None:
        """Copy the ticks out, once `answer` has come. The slot is then free."""
        if self.answer.error is not None:
            self.failure = "timestamp-readback-failed"
        elif self._used:
            backend, staging = self._core.backend, self.slot.staging._id
            self.ticks = bytes(backend.mapped(staging, 0, 8 * self._used))
            backend.unmap(staging)

    def pairs(self) -> Any:
        """The ticks of the entries that have a query, in their order."""
        return np.frombuffer(self.ticks, np.uint64).reshape(-1, 2)[
            [at // 2 for _, _, at in self.entries if isinstance(at, int)]
        ]
