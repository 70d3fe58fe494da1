"""From pairs of raw ticks to durations. A doubtful pair is counted, and never becomes one."""

from collections import Counter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Durations(NamedTuple):
    ns: NDArray[np.float64]
    rejected: Counter[str]
    latest: int  # the largest tick that was accepted so far


def durations(ticks: NDArray[np.uint64], period: float, latest: int) -> Durations:
    """Convert rows of (begin, end). A pair that begins before `latest`, a tick of an earlier submit, is stale."""
    begin, end = ticks.T
    zero = (begin == 0) | (end == 0)
    backwards = ~zero & (end < begin)
    stale = ~zero & ~backwards & (begin < latest)
    good = ~(zero | backwards | stale)
    rejected = Counter(zero=int(zero.sum()), reversed=int(backwards.sum()), stale=int(stale.sum()))
    return Durations((end - begin)[good] * float(period), +rejected, int(end[good].max(initial=latest)))
