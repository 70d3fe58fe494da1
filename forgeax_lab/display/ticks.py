"""Numbers along logarithmic axes, of which matplotlib labels only powers of ten."""

import math
from collections.abc import Iterable, Sequence

import numpy as np
from matplotlib.axis import Axis
from matplotlib.ticker import FuncFormatter, Locator, MaxNLocator, NullFormatter

from .units import number_text

_MOST = 10
_LETTERS_ACROSS = 58  # of a tick's label, in the width of a plot


class _RoundNumbers(Locator):
    """At least three round numbers, whatever the range. It follows the limits as they change."""

    def __call__(self) -> Sequence[float]:
        assert self.axis is not None
        return self.tick_values(*sorted(self.axis.get_view_interval()))

    def tick_values(self, vmin: float, vmax: float) -> Sequence[float]:
        if vmin <= 0 or vmax < 4 * vmin:
            return [tick for tick in MaxNLocator(6, min_n_ticks=3).tick_values(vmin, vmax) if tick > 0]
        powers = range(math.floor(math.log10(vmin)), math.ceil(math.log10(vmax)) + 1)
        for leads in ((1, 1.5, 2, 3, 5, 7), (1, 2, 5), (1, 3), (1,)):
            ticks = [tick for power in powers for lead in leads if vmin <= (tick := lead * 10.0**power) <= vmax]
            if len(ticks) <= _MOST:
                break
        return ticks[:: -(-len(ticks) // _MOST)]


def label_log_axis(axis: Axis) -> None:
    axis.set_major_locator(_RoundNumbers())
    axis.set_major_formatter(FuncFormatter(lambda number, _: number_text(number, 8)))
    axis.set_minor_formatter(NullFormatter())


def label_values(axis: Axis, values: Iterable[float]) -> None:
    """A tick at each value that was tried, and its number wherever that has room."""
    ticks = np.unique(list(values))
    places = np.log(ticks / ticks[0]) * _LETTERS_ACROSS / (np.log(ticks[-1] / ticks[0]) or 1)
    labels, free_from = {}, -math.inf
    for tick, place in zip(ticks, places, strict=True):
        text = number_text(tick, 15 if tick % 1 == 0 else 4)
        if place - len(text) / 2 >= free_from:
            labels[tick], free_from = text, place + len(text) / 2 + 2
    axis.set_ticks(list(labels), list(labels.values()))
    axis.set_ticks(ticks, minor=True)
    axis.set_minor_formatter(NullFormatter())
