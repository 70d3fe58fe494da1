"""Take samples in rounds until there are enough. A round has one sample of each case, in a random order."""

import math
import time
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..rhi import Device
from ..spec.errors import TimingError
from . import statistics
from .errors import DOING, check_count, check_positive
from .progress import Progress
from .result import Stopped, Timing
from .stopwatch import CAPACITY, Case, Stopwatch
from .ticks import FAULTS

# A submit of about this length hides its own cost, and leaves Ctrl-C and a driver's watchdog their turn.
_BATCH_SECONDS = 0.05
_STEPS = 100  # timer steps that a sample should span, so that rounding is at most 1% of it
_MOST_REPEATS = 4096
_ENOUGH_TO_JUDGE, _FEWEST, _MOST = 30, 8, 100_000  # rounds


@dataclass(frozen=True)
class Options:
    samples: int | None = None
    warmup: int = 3
    budget: float = 2.0
    precision: float = 0.01
    repeats: int | None = None
    progress: bool = True

    def __post_init__(self) -> None:
        for name, least in (("samples", 1), ("warmup", 0), ("repeats", 1)):
            if getattr(self, name) is not None or not least:
                object.__setattr__(self, name, check_count(name, getattr(self, name), least))
        check_positive("budget", self.budget)
        check_positive("precision", self.precision, 1)


class Rounds:
    """`ns` has a row for each round and a column for each case. A rejected sample is NaN."""

    def __init__(self, stopwatch: Stopwatch, cases: Mapping[str, Case], options: Options) -> None:
        self._stopwatch, self._cases, self._options = stopwatch, cases, options
        self._repeats = np.full(len(cases), options.repeats or 1)
        self._batches: list[tuple[NDArray[Any], ...]] = []
        self._random = np.random.default_rng() if len(cases) > 1 else None
        self._fit = 1  # how many rounds the next submit may have
        self.stopped: Stopped = "count"
        stopwatch.checked.clear()

    def _take(self, rounds: int) -> tuple[NDArray[Any], ...]:
        """Ticks, faults and recording times, each by round and case."""
        started, plan = time.perf_counter(), list(zip(self._cases.values(), self._repeats.tolist(), strict=True))
        order = np.tile(np.arange(len(plan)), (rounds, 1))
        order = self._random.permuted(order, axis=1) if self._random else order
        taken = self._stopwatch.run([plan[index] for index in order.ravel().tolist()])
        self._fit = max(1, min(CAPACITY // len(plan), int(_BATCH_SECONDS * rounds / (time.perf_counter() - started))))
        back = order.argsort(axis=1) + len(plan) * np.arange(rounds)[:, None]
        return tuple(column[back] for column in taken)

    def _warm_up(self) -> None:
        for label, case in self._cases.items():
            if case.check is not None:
                self._stopwatch.run([(case, 1)])
                case._verify(label)
        left, free = self._options.warmup, np.array([case.setup is None for case in self._cases.values()])
        while left > 0:
            ticks, faults, _ = self._take(rounds := min(left, self._fit))
            left -= rounds
            if not left and self._options.repeats is None:
                steps = np.diff(ticks[-1])[:, 0] / self._stopwatch.counter.step
                # Repeats would skip the setup, and so time other work.
                if (short := free & (faults[-1] == 0) & (steps < _STEPS) & (self._repeats < _MOST_REPEATS)).any():
                    factors = np.ceil(np.minimum(1.2 * _STEPS / np.maximum(steps[short], 1), 16)).astype(int)
                    self._repeats[short] = np.minimum(self._repeats[short] * factors, _MOST_REPEATS)
                    left, self._fit = 1, 1

    def _joined(self) -> list[NDArray[Any]]:
        self._batches = [tuple(map(np.concatenate, zip(*self._batches, strict=True)))]
        return list(self._batches[0])

    @property
    def ns(self) -> NDArray[np.float64]:
        ticks, faults, _ = self._joined()
        return np.where(faults == 0, np.diff(ticks)[..., 0] * self._stopwatch.period / self._repeats, np.nan)

    @property
    def steps(self) -> NDArray[np.float64]:
        """What a step of the timer adds to each case's time."""
        return self._stopwatch.resolution_ns / self._repeats

    def run(self, is_precise: Callable[[NDArray[np.float64], float], bool], confidence: float = 0.95) -> None:
        """Whatever the budget, it takes enough rounds for an interval of this confidence."""
        options, done, started = self._options, 0, time.perf_counter()
        fewest = max(_FEWEST, statistics.fewest_samples(confidence))
        try:
            with Progress("measuring", options.progress) as progress:
                self._warm_up()
                while done != options.samples:
                    wanted = options.samples - done if options.samples else max(_ENOUGH_TO_JUDGE - done, done // 2)
                    self._batches.append(self._take(rounds := min(self._fit, wanted)))
                    done += rounds
                    spent = (time.perf_counter() - started) / options.budget
                    progress.show(done / options.samples if options.samples else min(spent, done / fewest))
                    if options.samples is None:
                        if done >= _ENOUGH_TO_JUDGE and is_precise(self.ns, options.precision):
                            self.stopped = "converged"
                            return
                        if done >= _MOST or (spent >= 1 and done >= fewest):
                            self.stopped = "budget"
                            return
        except KeyboardInterrupt:
            if not self._batches:
                raise
            self.stopped = "interrupted"

    def timings(self) -> dict[str, Timing]:
        stopwatch, ns, found = self._stopwatch, self.ns, {}
        ticks, faults, seconds = self._joined()
        origin = ticks[faults == 0].min(initial=2**64 - 1)
        for column, (label, case) in enumerate(self._cases.items()):
            good, repeats = faults[:, column] == 0, int(self._repeats[column])
            rejected = dict(Counter(FAULTS[fault] for fault in faults[~good, column].tolist()))
            if not good.any():
                hint = f"every sample was rejected: {rejected}; fx.diagnose_counters(dev) shows the raw ticks"
                expected = "timestamps that run forwards"
                raise TimingError("timestamp-range-invalid", DOING, expected, hint, rejected=rejected)
            found[label] = Timing(
                ns=ns[good, column],
                rejected=rejected,
                adapter=stopwatch.device.adapter_info,
                period=stopwatch.period,
                record_ns=float(np.median(seconds[:, column])) * 1e9 / repeats,
                label=label,
                stopped=self.stopped,
                repeats=repeats,
                resolution_ns=stopwatch.resolution_ns,
                floor_ns=stopwatch.floor_ns,
                bytes=case.bytes,
                items=case.items,
                start_ns=(ticks[good, column, 0] - origin) * stopwatch.period,
                checks=id(case) in stopwatch.checked,
            )
        return found


def is_narrow(values: NDArray[np.float64], precision: float, confidence: float = 0.95) -> bool:
    values = values[~np.isnan(values)]
    low, high = statistics.median_interval(values, confidence)
    return math.isfinite(high) and bool(high - low <= 2 * precision * np.median(values))


def measure(device: Device, case: Case, label: str, options: Options) -> Timing:
    rounds = Rounds(Stopwatch.of(device), {label: case}, options)
    rounds.run(lambda ns, precision: is_narrow(ns[:, 0], precision) and not statistics.drift(ns[~np.isnan(ns)]))
    return rounds.timings()[label]
