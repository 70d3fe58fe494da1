import time

import numpy as np
import pytest

import forgeax_lab as fx
from forgeax_lab.timing.ticks import durations

from .support.checks import raises
from .support.shaders import BUSY, INCREMENT, TRIANGLE


def test_the_work_runs_once_for_each_sample(dev, other):
    k, x = dev.kernel(INCREMENT), dev.zeros(4)
    timing = fx.measure(lambda enc: k(data=x, threads=4, encoder=enc), samples=700, warmup=5)
    assert (len(timing.ns), timing.rejected, x[0]) == (700, {}, 705)
    assert 0 < timing.min <= timing.median <= timing.max
    assert timing.adapter == dev.adapter_info


def test_ticks_lie_within_the_wall_clock_and_follow_the_work(dev):
    k, x = dev.kernel(BUSY), dev.zeros(64, "u4")
    started = time.perf_counter_ns()
    long = fx.measure(lambda enc: k(data=x, steps=400_000, threads=64, encoder=enc), samples=5)
    assert long.ns.sum() < time.perf_counter_ns() - started
    assert long.min > 5 * fx.measure(lambda enc: k(data=x, steps=1, threads=64, encoder=enc), samples=20).min


def test_passes_copies_and_builds_can_be_timed(dev):
    triangle, target = dev.pipeline(TRIANGLE), dev.texture(size=(64, 64))
    blas, a, b = dev.blas(fx.Mesh.sphere()), dev.zeros(1 << 16), dev.zeros(1 << 16)

    def draw(enc):
        with enc.render_pass(target) as rp:
            triangle.draw(rp, vertices=3)

    for work in (
        draw,
        lambda enc: blas.update(encoder=enc),
        lambda enc: (draw(enc), enc.copy_buffer_to_buffer(a, 0, b, 0)),
    ):
        timing = fx.measure(work, samples=4)
        assert len(timing.ns) == 4
        assert timing.min > 0


def test_doubtful_ticks_never_become_durations():
    ticks = np.array([(100, 110), (0, 120), (130, 125), (40, 50), (140, 140), (2**63, 2**63 + 3)], "u8")
    result = durations(ticks, period=2.5, latest=90)
    assert result.ns.tolist() == [25, 0, 7.5]
    assert result.rejected == {"zero": 1, "reversed": 1, "stale": 1}


@pytest.mark.parametrize("backend", ["null", "stub", "no feature"])
def test_no_timing_is_made_up(other, backend):
    dev = other if backend == "no feature" else fx.device(backend)
    k, x = dev.kernel(INCREMENT), dev.zeros(4)
    with raises("timestamp-query-unsupported", backend if backend != "no feature" else "timestamp-query"):
        fx.measure(lambda enc: k(data=x, threads=4, encoder=enc))


def test_work_that_submits_by_itself_is_refused(dev):
    k, x = dev.kernel(INCREMENT), dev.zeros(4)
    with raises("invalid-timing-options", "encoder=enc"):
        fx.measure(lambda enc: (k(data=x, threads=4, encoder=enc), k(data=x, threads=4)))


def test_one_outlier_does_not_flatten_the_plot(dev):
    ns = np.append(np.random.default_rng(0).normal(1000, 30, 199).round(), 1e6)
    ax = fx.Timing(ns, {}, dev.adapter_info, 1.0, 0.0).plot()
    heights = [bar.get_height() for bar in ax.patches]
    assert sum(heights) == 199
    assert max(heights) < 40
    assert "1 slower, up to 1 ms" in [text.get_text() for text in ax.get_legend().get_texts()]
