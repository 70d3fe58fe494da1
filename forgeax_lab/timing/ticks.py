"""From pairs of raw ticks to durations. A doubtful pair is counted, and never becomes one."""

import math

import numpy as np
from numpy.typing import NDArray

UNWRITTEN = 2**64 - 1  # what a slot is filled with before it is resolved into
FAULTS = ("", "unwritten", "zero", "reversed", "stale")


class Counter:
    """Follows one device's counter from submit to submit."""

    def __init__(self) -> None:
        self._latest = 0
        self._origin: int | None = None
        self._step = 0

    @property
    def step(self) -> int:
        """How many ticks the counter moves at a time."""
        return self._step or 1

    def judge(self, ticks: NDArray[np.uint64]) -> NDArray[np.intp]:
        """For each row of (begin, end) of one submit, an index into `FAULTS`. One that begins before the end of an
        earlier submit is stale.
        """
        begin, end = ticks.T
        tests = [(ticks == UNWRITTEN).any(axis=1), (ticks == 0).any(axis=1), end < begin, begin < self._latest]
        faults = np.select(tests, [1, 2, 3, 4], 0)
        if (good := ticks[faults == 0]).size:
            self._latest = int(good.max())
            if self._step != 1:
                self._origin = int(good[0, 0]) if self._origin is None else self._origin
                self._step = math.gcd(self._step, *(tick - self._origin for tick in good[:32].ravel().tolist()))
        elif (faults == 4).any():  # one wild tick, or a counter that began again, must not spoil all that follow
            self._latest = int(end[faults == 4].max()) + 1
        return faults
