"""What a run of samples says. Nothing here assumes that they are normal."""

import math
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

Samples = NDArray[np.float64]
_LEAST_CHANGE = 0.02  # a drift, or a gap between modes, smaller than this is not worth a word
_LEAST_SHARE = 0.1  # of the samples, for a mode


def _dependence(ns: Samples) -> float:
    """How many samples are worth one independent one. Neighbours share a clock speed and a cache, so the means of
    batches vary more than chance says.
    """
    above, size = ns > np.median(ns), math.isqrt(len(ns))
    if size < 5 or not above.any():
        return 1.0
    batches = above[: len(ns) // size * size].reshape(-1, size).mean(axis=1)
    return max(1.0, float(size * batches.var(ddof=1) / above.var()))


def fewest_samples(confidence: float) -> int:
    """How many it takes for the least and the greatest to hold the median with that confidence."""
    return math.ceil(1 - math.log2(1 - confidence))


def median_interval(ns: Samples, confidence: float = 0.95) -> tuple[float, float]:
    """Two order statistics that hold the true median. With too few samples for that confidence, it is unbounded."""
    count = len(ns)
    if count < fewest_samples(confidence):
        return 0.0, math.inf
    reach = NormalDist().inv_cdf((1 + confidence) / 2) * math.sqrt(count * _dependence(ns)) / 2
    low = max(0, math.floor(count / 2 - reach - 0.5))
    ends = np.partition(ns, (low, count - 1 - low))
    return float(ends[low]), float(ends[count - 1 - low])


def outliers(ns: Samples, step: float) -> NDArray[np.bool_]:
    """Tukey's far fences. Samples that share a few timer steps have no spread to speak of, so it has a floor."""
    first, middle, third = np.quantile(ns, [0.25, 0.5, 0.75])
    reach = 3 * max(third - first, step, middle / 200)
    return (ns < first - reach) | (ns > third + reach)


def drift(ns: Samples) -> float:
    """By what share the last third's median exceeds the first's. It is 0 unless their intervals are apart."""
    first, last = ns[: len(ns) // 3], ns[len(ns) - len(ns) // 3 :]
    if len(first) < 8 or not (before := np.median(first)):
        return 0.0
    (low, high), (later_low, later_high) = median_interval(first), median_interval(last)
    change = float(np.median(last) / before - 1)
    return change if abs(change) > _LEAST_CHANGE and (later_low > high or later_high < low) else 0.0


def modes(ns: Samples, step: float) -> list[tuple[float, float]]:
    """The median and the share of each cluster. Clusters part where the density falls far below both of them."""
    ordered, span = np.sort(ns), max(5, round(len(ns) * _LEAST_SHARE / 2))
    cuts = [0]
    if len(ns) >= 40:
        # The width of each run of `span` samples is the inverse of their density.
        widths = np.maximum(ordered[span:] - ordered[:-span], np.maximum(step, ordered[:-span] * _LEAST_CHANGE / 4))
        least, densest_after = 2 * span, np.minimum.accumulate(widths[::-1])[::-1]
        while len(ns) - cuts[-1] >= 2 * least:
            rest = widths[cuts[-1] :]
            sparse = rest > (4 + 40 / span) * np.maximum(np.minimum.accumulate(rest), densest_after[cuts[-1] :])
            sparse[: least - span] = sparse[len(rest) - span :] = False
            if not sparse.any():
                break
            start = cuts[-1] + int(sparse.argmax())
            stop = start + int(np.append(sparse[sparse.argmax() :], False).argmin()) + span
            cuts.append(start + 1 + int(np.diff(ordered[start:stop]).argmax()))
    return [(float(np.median(part)), len(part) / len(ns)) for part in np.split(ordered, cuts[1:])]
