"""Time recorded work, many samples to a submit."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..rhi import Device
from ..rhi.extension import about, check_open, discard, note_queries, overwrite, runtime, thread_submits
from ..spec import flags as f
from ..spec.errors import brief, refused
from .brackets import Brackets
from .errors import DOING, bad_options, check_positive, why_untimed
from .ticks import UNWRITTEN, Counter

CAPACITY = 512  # samples between two reads
_PART = 48
_FLOOR_SUBMITS, _FLOOR_PASSES = 3, 8
Record = Callable[[Any], object]  # it is given the device's own kind of encoder


@dataclass(frozen=True)
class Case:
    """Work to time. `record(encoder)` is timed, and `setup(encoder)` runs untimed before each sample.

    `check()` is called after the first run, and fails by raising or by returning something false other than None.
    `bytes` and `items` are what one run moves or makes, for rates.
    """

    record: Record
    setup: Record | None = None
    check: Callable[[], object] | None = None
    bytes: float | None = None
    items: float | None = None

    def __post_init__(self) -> None:
        if not callable(self.record):
            hint = f"got {brief(self.record)}; write lambda enc: kernel(..., encoder=enc)"
            raise bad_options("a function that takes an encoder", hint)
        for name in ("setup", "check"):
            if (given := getattr(self, name)) is not None and not callable(given):
                raise bad_options(f"a function for {name}", f"got {brief(given)}")
        for name in ("bytes", "items"):
            if (given := getattr(self, name)) is not None:
                object.__setattr__(self, name, check_positive(name, given))

    def _verify(self, label: str) -> None:
        if self.check is None or (result := self.check()) is None:
            return
        values = np.asarray(result)
        if not values.size or values.dtype.kind in "US" or not values.all() or (values != values).any():
            hint = "it returned " + repr(result).split("\n")[0][:200]
            raise refused(f"{DOING} of {label!r}" if label else DOING, "the case's check to pass", hint)


def as_case(work: Case | Record) -> Case:
    return work if isinstance(work, Case) else Case(work)


class Stopwatch:
    """One device's queries for `measure`, and what is known of its timer."""

    def __init__(self, device: Device) -> None:
        if error := why_untimed(device):
            raise error
        self.device, self.period, self.counter = device, float(device.caps.timestamp_period_nanoseconds or 0), Counter()
        self._brackets = Brackets(device, CAPACITY, "timestamps (internal)")
        self._resolved = device.create_buffer(label="ticks (internal)", size=16 * CAPACITY, usage=f.QUERY_RESOLVE)
        self.checked: set[int] = set()  # the `id` of each case that has recorded a shader with its checks on
        self._blank = np.full(2 * CAPACITY, UNWRITTEN, np.uint64).view(np.uint8)
        empty = [(Case(lambda encoder: encoder.begin_compute_pass().end()), 1)] * _FLOOR_PASSES
        batches = [self.run(empty) for _ in range(_FLOOR_SUBMITS)]
        spans = np.concatenate([np.diff(ticks[faults == 0])[:, 0] for ticks, faults, _ in batches])
        self.floor_ns = float(np.median(spans)) * self.period if spans.size else None

    @staticmethod
    def of(device: Device) -> "Stopwatch":
        (core := runtime(device)).check(DOING)
        return core.kept(Stopwatch)

    @property
    def resolution_ns(self) -> float:
        return self.counter.step * self.period

    def run(
        self, order: Sequence[tuple[Case, int]]
    ) -> tuple[NDArray[np.uint64], NDArray[np.intp], NDArray[np.float64]]:
        """One sample of each case, of so many runs. Gives each one's ticks, fault, and CPU seconds to record."""
        count, seconds = len(order), list[float]()
        # A GPU runs one part while the next is recorded. On a CPU the recording would be in the samples.
        part = count if self.device.caps.software else _PART
        overwrite(self._resolved, self._blank[: 16 * count])
        for first in range(0, count, part):
            self._submit(order[first : first + part], first, seconds)
        ticks = self._read(count)
        return ticks, self.counter.judge(ticks), np.array(seconds)

    def _submit(self, order: Sequence[tuple[Case, int]], first: int, seconds: list[float]) -> None:
        runtime(self.device).flush(DOING)  # so that a call which would be gathered counts as a submit
        encoder = self.device.create_command_encoder()
        recording = about(encoder).recording
        commands, brackets, submits, clock = recording.commands, self._brackets, thread_submits(), time.perf_counter
        try:
            for sample, (case, repeats) in enumerate(order, first):
                if case.setup is not None:
                    case.setup(encoder)
                    check_open(encoder, "timing commands")
                start, checked, began = len(commands), recording.checked, clock()
                for _ in range(repeats):
                    case.record(encoder)
                seconds.append(clock() - began)
                if recording.checked > checked:
                    self.checked.add(id(case))
                if recording.state != "open":
                    raise bad_options("work that only records", "it finished the encoder; leave that to measure")
                if len(commands) == start or thread_submits() != submits:
                    hint = "what runs by itself is not timed, nor in its turn; pass encoder=enc to every call"
                    hint = "it recorded nothing; " * (len(commands) == start) + hint
                    raise bad_options("work that records all its commands into the encoder that it is given", hint)
                check_open(encoder, "timing commands")
                brackets.around(commands, start, 2 * sample)
            note_queries(brackets.queries, recording, (1 << 2 * len(order)) - 1 << 2 * first)
            self.device.queue.submit([encoder.finish()])
        except BaseException:
            discard(encoder)
            raise

    def _read(self, count: int) -> NDArray[np.uint64]:
        """Metal resolves a timestamp reliably only once the host has seen its pass end."""
        core, encoder = runtime(self.device), self.device.create_command_encoder()
        encoder.resolve_query_set(self._brackets.queries, 0, 2 * count, self._resolved, 0)
        core.wait(core.backend.work_done(), DOING)
        self.device.queue.submit([encoder.finish()])
        ticks = np.empty((count, 2), np.uint64)
        core.reader.read_buffer(self._resolved, 0, ticks.reshape(-1).view(np.uint8), DOING)
        return ticks
