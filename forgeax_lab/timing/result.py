"""The result of a measurement."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from ..spec.caps import AdapterInfo
from . import statistics
from .export import Exportable, Span, where

Stopped = Literal["count", "converged", "budget", "interrupted"]


@dataclass(frozen=True, eq=False, repr=False)
class Timing(Exportable):
    """GPU times of one run of the work, in nanoseconds, in the order in which they were taken.

    `rejected` counts the samples whose ticks were unwritten, zero, reversed or stale. Each sample is the mean of
    `repeats` runs. `floor_ns` is the time of an empty pass, which is not subtracted. `record_ns` is the CPU's time to
    record one run, which is no part of `ns`. `checks` says whether any of its shaders had its checks on.
    """

    ns: np.ndarray
    rejected: dict[str, int]
    adapter: AdapterInfo
    period: float
    record_ns: float
    label: str = ""
    stopped: Stopped = "count"
    repeats: int = 1
    resolution_ns: float = 1.0
    floor_ns: float | None = None
    bytes: float | None = None
    items: float | None = None
    start_ns: np.ndarray = field(default_factory=lambda: np.empty(0))
    checks: bool = False

    def __post_init__(self) -> None:
        finite = ((self.ns >= 0) & (self.ns < np.inf)).all()
        if not len(self.ns) or not finite or len(self.start_ns) not in (0, len(self.ns)):
            raise ValueError("Expected one or more times of 0 or more, with a start for each")
        if self.repeats < 1 or not self.period > 0 or not self.resolution_ns > 0:
            raise ValueError("Expected positive repeats, period and resolution")

    @property
    def software(self) -> bool:
        """Whether a CPU stood in for the GPU."""
        return self.adapter.software

    @property
    def interrupted(self) -> bool:
        return self.stopped == "interrupted"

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

    @property
    def _step(self) -> float:
        return self.resolution_ns / self.repeats

    @property
    def ci(self) -> tuple[float, float]:
        """A 95% confidence interval of the median, at least a timer step wide. It needs 6 samples."""
        low, high = statistics.median_interval(self.ns)
        return max(0.0, low - self._step / 2), high + self._step / 2

    @property
    def outliers(self) -> np.ndarray:
        """The indices of the samples far outside the middle half. They stay in every statistic."""
        return np.flatnonzero(statistics.outliers(self.ns, self._step))

    @property
    def drift(self) -> float:
        """By what share the end of the run was slower than its start, or 0 if that may be chance."""
        return statistics.drift(self.ns)

    @property
    def modes(self) -> list[tuple[float, float]]:
        """The median and the share of each cluster of samples. There is usually one."""
        return statistics.modes(self.ns, self._step)

    def _rate(self, amount: float | None) -> float | None:
        return amount * 1e9 / self.median if amount and self.median else None

    @property
    def bytes_per_second(self) -> float | None:
        return self._rate(self.bytes)

    @property
    def items_per_second(self) -> float | None:
        return self._rate(self.items)

    def quantile(self, q: ArrayLike) -> Any:
        return np.quantile(self.ns, np.asarray(q))

    def __len__(self) -> int:
        return len(self.ns)

    def _summary(self) -> dict[str, Any]:
        low, high = self.ci
        times = {"median_ns": self.median, "ci_low_ns": low, "ci_high_ns": high, "min_ns": self.min}
        counts = {"samples": len(self), "rejected": sum(self.rejected.values()), "repeats": self.repeats}
        rates = {name: rate for name in ("bytes_per_second", "items_per_second") if (rate := getattr(self, name))}
        return {**times, **counts, **rates, **where(self.adapter)}

    def _table(self) -> Iterator[dict[str, Any]]:
        for sample, ns in enumerate(self.ns.tolist()):
            yield {"label": self.label, "sample": sample, "ns": ns, "repeats": self.repeats, **where(self.adapter)}

    def _spans(self) -> Iterator[Span]:
        name = (self.label or "sample") + f" x {self.repeats}" * (self.repeats > 1)
        for start, ns in zip(self.start_ns.tolist(), self.ns.tolist(), strict=False):
            yield self.adapter.summary, name, start, ns * self.repeats
