"""Compare candidates round by round, so that a change in the machine meets them all."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..rhi import Device
from ..rhi.extension import parse
from ..spec.errors import TimingError
from .errors import DOING
from .export import Exportable, Span
from .measure import Options, Rounds, is_narrow
from .result import Timing
from .statistics import fewest_samples, median_interval
from .stopwatch import Case, Stopwatch


@dataclass(frozen=True)
class Ratio:
    """A candidate's time over the baseline's: below 1 it is the faster. `high` is None after too few rounds."""

    ratio: float
    low: float
    high: float | None

    @property
    def differs(self) -> bool:
        return self.low > 1 or (self.high is not None and self.high < 1)

    @property
    def verdict(self) -> str:
        if self.high is None:
            return "too few rounds to tell"
        if not self.differs:
            return "no difference found"
        factor = max(self.ratio, 1 / self.ratio)
        return f"{factor:.{3 + (factor < 1.01) + (factor < 1.001)}g}x {'slower' if self.ratio > 1 else 'faster'}"


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Exportable):
    """A `Timing` for each candidate, and a `Ratio` to the first for each other one.

    All the intervals hold together with probability `confidence`.
    """

    timings: dict[str, Timing]
    ratios: dict[str, Ratio]
    confidence: float

    def __post_init__(self) -> None:
        least = min((one.ratio for one in self.ratios.values()), default=0)
        if list(self.ratios) != list(self.timings)[1:] or least <= 0:
            raise ValueError("Expected a positive ratio for each timing but the first")

    @property
    def baseline(self) -> str:
        return next(iter(self.timings))

    @property
    def rounds_needed(self) -> int:
        """The fewest rounds that give these candidates their intervals."""
        return fewest_samples(_each(self.confidence, len(self.timings)))

    def __getitem__(self, name: str) -> Timing:
        return self.timings[parse(tuple(self.timings), name, "looking up a candidate", "name")]

    def _table(self) -> Iterator[dict[str, Any]]:
        for name, timing in self.timings.items():
            one = self.ratios.get(name, Ratio(1, 1, 1))
            verdict = one.verdict if name in self.ratios else "baseline"
            ratio = {"ratio": one.ratio, "ratio_low": one.low, "ratio_high": one.high}
            yield {"label": name, **ratio, "verdict": verdict, **timing._summary()}

    def _spans(self) -> Iterator[Span]:
        for timing in self.timings.values():
            yield from timing._spans()


def _each(confidence: float, candidates: int) -> float:
    """The confidence of one interval, such that all hold together."""
    return 1 - (1 - confidence) / (candidates - 1)


def _ratios(ns: NDArray[np.float64], steps: NDArray[np.float64]) -> list[NDArray[np.float64]]:
    """For each candidate but the first, its ratio in each round that has both times, and one above zero.

    A sample that spans no step of the timer counts as half of one. Leaving it out would keep only the slower ones.
    """
    seen = np.maximum(ns, steps / 2)
    return [(seen[:, n] / seen[:, 0])[ns[:, n] + ns[:, 0] > 0] for n in range(1, ns.shape[1])]


def compare(device: Device, cases: Mapping[str, Case], confidence: float, options: Options) -> Comparison:
    """The order within a round is random, so for equal candidates a ratio is as likely above 1 as below it. The
    interval of their median is then a sign test, whatever the noise looks like.
    """
    rounds, each = Rounds(Stopwatch.of(device), cases, options), _each(confidence, len(cases))
    rounds.run(
        lambda ns, precision: all(is_narrow(ratios, precision, each) for ratios in _ratios(ns, rounds.steps)), each
    )
    timings, found = rounds.timings(), {}
    for name, ratios in zip(list(cases)[1:], _ratios(rounds.ns, rounds.steps), strict=True):
        if not ratios.size:
            hint = f"{name!r} and the baseline never spanned a tick; give repeats= or more work"
            raise TimingError("timestamp-range-invalid", DOING, "times above zero", hint)
        low, high = median_interval(ratios, each)
        found[name] = Ratio(float(np.median(ratios)), low, high if high < np.inf else None)
    return Comparison(timings, found, confidence)
