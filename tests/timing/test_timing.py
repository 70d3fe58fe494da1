import math
import time

import numpy as np
import pytest

import forgeax_lab as fx
from forgeax_lab.timing import statistics

from ..support.checks import raises
from ..support.shaders import BUSY, INCREMENT, TRIANGLE
from ..support.ticks import injected


def test_the_work_runs_once_for_each_sample(dev, other):
    k, x = dev.kernel(INCREMENT), dev.zeros(4)
    timing = fx.measure(lambda enc: k(data=x, threads=4, encoder=enc), samples=700, warmup=5, repeats=1, device=dev)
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
    heights = [bar.get_height() for bar in ax.patches if bar.get_gid() != "ci"]
    assert sum(heights) == 199
    assert max(heights) < 40
    assert "1 slower, up to 1 ms" in [text.get_text() for text in ax.get_legend().get_texts()]


def test_doubtful_ticks_never_become_durations_and_the_period_counts(monkeypatch):
    rows = [(100, 110), (0, 120), (130, 125), (40, 50), (140, 140), (150, 2**64 - 1), (160, 163)]
    dev, work = injected(monkeypatch, 2.5, rows)
    timing = fx.measure(work, 7, warmup=0, device=dev)
    assert timing.ns.tolist() == [25, 0, 7.5] and timing.zeros == 1
    assert timing.rejected == {"zero": 1, "reversed": 1, "stale": 1, "unwritten": 1}
    dev, work = injected(monkeypatch, 1.0, [(0, 0)] * 3)
    with raises("timestamp-range-invalid", "'zero': 3"):
        fx.measure(work, 3, warmup=0, device=dev)


def test_a_resolve_that_writes_nothing_is_seen(monkeypatch, dev):
    k, x = dev.kernel(INCREMENT), dev.zeros(4)
    fx.measure(lambda enc: k(data=x, threads=4, encoder=enc), 5)
    monkeypatch.setattr(fx.CommandEncoder, "resolve_query_set", lambda *_: None)
    with raises("timestamp-range-invalid", "'unwritten': 5"):
        fx.measure(lambda enc: k(data=x, threads=4, encoder=enc), 5)


def test_work_near_a_coarse_timers_step_is_repeated(monkeypatch):
    dev, work = injected(monkeypatch, 1.0, cost=lambda: 7000, step=4096)
    timing = fx.measure(work, 20, device=dev)
    assert timing.repeats * 7000 >= 100 * 4096 and timing.resolution_ns == 4096
    assert timing.median == pytest.approx(7000, rel=0.01) and f"mean of {timing.repeats} runs" in repr(timing)
    assert fx.measure(fx.Case(work, setup=lambda enc: None), 5, device=dev).repeats == 1


def test_stopping(monkeypatch):
    random, spread = np.random.default_rng(0), [0.05]
    dev, work = injected(monkeypatch, 1.0, cost=lambda: int(1e6 * random.lognormal(0, spread[0])))
    timing = fx.measure(work, device=dev, budget=60, bytes=2e6)
    assert (
        timing.stopped == "converged"
        and 30 < len(timing) < 3000
        and timing.ci[0] < 1e6 < timing.ci[1] < 1.02 * timing.ci[0] + 1e3
    )
    assert timing.bytes_per_second == pytest.approx(2e9, rel=0.02) and "GB/s" in repr(timing)
    spread[0] = 2
    assert fx.measure(work, device=dev, budget=0.01, precision=1e-6).stopped == "budget"


def test_ctrl_c_keeps_the_samples_so_far(dev):
    k, x, calls = dev.kernel(INCREMENT), dev.zeros(4), iter(range(2000))

    def work(enc):
        if next(calls, None) is None:
            raise KeyboardInterrupt
        k(data=x, threads=4, encoder=enc)

    timing = fx.measure(work, 10_000, device=dev)
    assert timing.interrupted and 1000 < len(timing) < 2000


def test_a_case_sets_up_untimed_and_checks_once(dev):
    k, busy, x, y = dev.kernel(INCREMENT), dev.kernel(BUSY), dev.zeros(4), dev.zeros(64, "u4")

    def setup(enc):
        x.clear(encoder=enc)
        busy(data=y, steps=200_000, threads=64, encoder=enc)

    def case(wanted):
        return fx.Case(lambda enc: k(data=x, threads=4, encoder=enc), setup, lambda: fx.diff(x, wanted), items=4)

    assert 5 * fx.measure(case(1), 9).min < fx.measure(setup, 3).min and x[0] == 0
    with raises("webgpu-runtime-error", "4 of 4 values differ"):
        fx.measure(case(2))


def test_intervals_hold_the_median_even_for_dependent_samples():
    random = np.random.default_rng(0)
    for window, least in ((1, 0.93), (10, 0.88)):
        runs = (np.exp(np.convolve(random.normal(size=409), np.ones(window), "valid")) for _ in range(400))
        assert np.mean([low <= 1 <= high for low, high in map(statistics.median_interval, runs)]) > least


def test_modes_drift_and_outliers(dev):
    random = np.random.default_rng(0)

    def timing(ns):
        return fx.Timing(ns, {}, dev.adapter_info, 1.0, 0.0)

    plain = [timing(1000 * random.lognormal(0, 0.1, count)) for count in (50, 200, 2000) for _ in range(20)]
    assert [len(one.modes) for one in plain] == [1] * 60 and sum(bool(one.drift) for one in plain) <= 2
    two = timing(random.permutation(np.append(random.normal(1000, 10, 140), random.normal(1500, 10, 60))))
    assert np.allclose(two.modes, [(1000, 0.7), (1500, 0.3)], rtol=0.02) and "30% near" in repr(two)
    assert timing(np.linspace(1000, 1300, 90) + random.normal(0, 9, 90)).drift == pytest.approx(0.19, abs=0.02)
    assert timing(np.append(random.normal(1000, 10, 99), 2000)).outliers.tolist() == [99]


@pytest.mark.slow
def test_comparing_like_with_like_rarely_claims_a_difference_and_finds_a_true_one(monkeypatch):
    random, clock = np.random.default_rng(0), iter(range(10**9))
    dev, work = injected(
        monkeypatch, 1.0, cost=lambda: int(1e5 * (2 + np.sin(next(clock) / 50)) * random.lognormal(0, 0.05))
    )
    assert sum(fx.compare({"a": work, "b": work}, 20, device=dev).ratios["b"].differs for _ in range(200)) <= 10
    times = {count: lambda enc, count=count: [work(enc) for _ in range(count)] for count in (10, 11, 5)}
    comparison = fx.compare(times, 300, device=dev)
    assert comparison.ratios["11"].low > 1 and comparison.ratios["5"].ratio == pytest.approx(0.5, rel=0.1)
    assert "x slower" in repr(comparison) and "x faster" in repr(comparison)


def test_too_few_rounds_are_not_called_no_difference(monkeypatch, tmp_path):
    dev, work = injected(monkeypatch, 1.0, cost=lambda: 121_000)
    cases = {"fast": work, "slow": lambda enc: [work(enc) for _ in range(75)]}
    fx.compare(cases, 5, device=dev).save(tmp_path / "few.json")
    few = fx.load_timing(tmp_path / "few.json")
    assert (few.ratios["slow"].verdict, few.rounds_needed) == ("too few rounds to tell", 8)
    assert "takes 8 or more" in repr(few) and "no difference" not in repr(few) + few.to_csv()
    assert fx.compare(cases, 8, device=dev).ratios["slow"].verdict == "75x slower"
    hurried = fx.compare({**cases, "same": work}, confidence=0.9999, budget=1e-9, warmup=0, device=dev)
    assert [ratio.verdict for ratio in hurried.ratios.values()] == ["75x slower", "no difference found"]
    assert "99.99% interval" in repr(hurried)


@pytest.mark.parametrize("confidence", [0.5, 0.75, 0.95, 0.99, 0.9999])
def test_an_interval_has_its_confidence_by_the_binomial_or_no_end(confidence):
    for count in range(1, 80):
        low, high = statistics.median_interval(np.random.default_rng(count).permutation(count) * 1.0, confidence)
        assert math.isinf(high) == (2 / 2**count > 1 - confidence)
        assert (
            math.isinf(high) or 2 * sum(math.comb(count, n) for n in range(int(low) + 1)) / 2**count <= 1 - confidence
        )


def test_samples_below_the_timers_step_count_in_a_comparison(monkeypatch):
    dev, work = injected(monkeypatch, 1.0, cost=lambda: 410, step=4096)
    cases = {"a step": lambda enc: [work(enc) for _ in range(10)], "a tenth": work}
    assert "faster" in fx.compare(cases, 200, repeats=1, device=dev).ratios["a tenth"].verdict


def test_a_sweep_says_which_points_it_cannot_tell_from_the_best(monkeypatch):
    random = np.random.default_rng(0)
    dev, work = injected(monkeypatch, 1.0, cost=lambda: int(1e5 * random.lognormal(0, 0.05)))

    def make(_, runs, twin):
        return lambda enc: [work(enc) for _ in range(runs)]

    enough, few = (fx.sweep(make, {"runs": [1, 2], "twin": [0, 1]}, samples=n, device=dev) for n in (20, 3))
    assert [row["runs"] for row in enough.ties()] == [1, 1] and list(enough.ties(twin=0)) == [enough.best(twin=0)]
    assert len(few.ties()) == 4 and "from 3 others" in repr(few) and "too few samples" in repr(few.best())


@pytest.mark.parametrize(
    "options", [{"samples": 0}, {"samples": 2.5}, {"budget": 0}, {"precision": 2}, {"bytes": -1}, {"warmup": None}]
)
def test_wrong_options(options):
    with raises("invalid-timing-options", *options):
        fx.measure(lambda enc: None, **options)
