"""The result of a measurement."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..spec.caps import AdapterInfo
from ..spec.presentation import Presentable, present


@dataclass(frozen=True, eq=False, repr=False)
class Timing(Presentable):
    """GPU times in nanoseconds, in the order in which they were taken.

    `rejected` counts the samples whose ticks were zero, reversed or stale. `record_ns` is the CPU's time to record one
    sample, which is no part of `ns`.
    """

    ns: NDArray[np.float64]
    rejected: Mapping[str, int]
    adapter: AdapterInfo
    period: float
    record_ns: float
    label: str = ""
    interrupted: bool = False

    @property
    def software(self) -> bool:
        """Whether a CPU stood in for the GPU."""
        return self.adapter.software

    @property
    def median(self) -> float:
        return float(np.median(self.ns))

    @property
    def mean(self) -> float:
        return float(self.ns.mean())

    @property
    def min(self) -> float:
        return float(self.ns.min())

    @property
    def max(self) -> float:
        return float(self.ns.max())

    @property
    def zeros(self) -> int:
        """How many samples began and ended on the same tick: too short for this timer."""
        return int((self.ns == 0).sum())

    def quantile(self, q: Any) -> Any:
        return np.quantile(self.ns, q)

    def __len__(self) -> int:
        return len(self.ns)

    def plot(self, ax: Any = None) -> Any:
        """Draw the distribution with matplotlib, and return the axes."""
        return present("plot", self, ax=ax)
