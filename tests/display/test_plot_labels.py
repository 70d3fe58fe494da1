"""Every axis of a sweep's plot can be read, and every line told from the others."""

from itertools import pairwise, product

import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.colors import to_hex

import forgeax_lab as fx
from forgeax_lab.timing.sweep import Row, Sweep


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def sweep_of(dev, ns, **grid):
    """A sweep with chosen times, to be drawn."""
    points = [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]
    timings = [fx.Timing(np.full(9, float(ns(**point))), {}, dev.adapter_info, 1.0, 0.0) for point in points]
    return Sweep(tuple(Row(p, t, None, dev.adapter_info, "") for p, t in zip(points, timings, strict=True)))


def labels(axis):
    """The texts that are drawn along an axis. Each is the number at its place, and none touches the next."""
    axis.figure.canvas.draw()
    low, high = sorted(axis.get_view_interval())
    ticks = [t for t in (*axis.get_major_ticks(), *axis.get_minor_ticks()) if low <= t.get_loc() <= high]
    ticks = [tick for tick in ticks if tick.label1.get_text()]
    drawn = [tick.label1 if tick.label1.get_visible() else tick.label2 for tick in ticks]
    assert [float(text.get_text().replace(",", "")) for text in drawn] == pytest.approx([t.get_loc() for t in ticks])
    assert not any(a.get_window_extent().overlaps(b.get_window_extent()) for a, b in pairwise(drawn))
    return [text.get_text() for text in drawn]


@pytest.mark.parametrize("span", [1, 1.01, 3, 4.5, 12, 30, 1e3, 1e9])
def test_the_time_axis_has_several_numbers_over_any_range(dev, span):
    assert 3 <= len(labels(sweep_of(dev, lambda n: 2100 * span ** (n - 1), n=[1, 2]).plot().yaxis)) <= 10


@pytest.mark.slow
def test_sizes_are_labelled_as_they_were_given(dev):
    assert labels(sweep_of(dev, lambda n: n, n=[64, 96, 128, 192]).plot().xaxis) == ["64", "96", "128", "192"]
    assert labels(sweep_of(dev, lambda n: n, n=[64]).plot().xaxis) == ["64"]
    for sizes in ([2**n for n in range(8, 29)], range(1, 200), [0.001, 0.25, 0.5]):
        assert len(labels(sweep_of(dev, lambda n: 1000, n=sizes).plot().xaxis)) >= 3


@pytest.mark.parametrize("count", [8, 25])
def test_no_two_lines_share_a_colour(dev, count):
    ax = sweep_of(dev, lambda n, wg: n * (wg + 1), n=[10, 20], wg=range(count)).plot(x="n")
    assert len({to_hex(line.get_color()) for line in ax.lines}) == count
    ax = dev.buffer(np.zeros(3, [(f"f{n}", "f4") for n in range(count)])).plot()
    assert len({to_hex(line.get_color()) for line in ax.lines}) == min(count, 12)
    assert ("the first 12 of 25 columns" in ax.get_title()) == (count == 25)


def test_the_cells_of_a_heat_map_are_plain_numbers(dev):
    times = {(1, 1): 1234, (1, 2): 47_123_456, (2, 1): 999_999, (2, 2): 20_000}
    ax = sweep_of(dev, lambda a, b: times[a, b], a=[1, 2], b=[1, 2]).plot(x="a", y="b")
    assert [text.get_text() for text in ax.texts] == ["1.23", "47,100", "1,000", "20"]
    assert len(labels(ax.images[0].colorbar.ax.yaxis)) >= 3


def test_too_few_samples_draw_no_interval(dev):
    x = dev.zeros(1 << 16)
    for samples, drawn in ((3, False), (8, True)):
        ax = fx.measure(lambda enc: x.clear(encoder=enc), samples).plot()
        assert any(patch.get_gid() == "ci" for patch in ax.patches) == drawn
        ax.clear()


def test_rows_are_chosen_by_the_values_that_were_given(dev):
    sweep = fx.sweep(
        lambda dev, dtype: lambda enc: dev.zeros(64, dtype).clear(encoder=enc),
        {"dtype": [np.float16, np.float32]},
        samples=2,
    )
    assert [row["dtype"] for row in sweep.where(dtype=np.float16).rows] == ["float16"]
