"""Timing on a device that zeroes the timestamps of empty passes, and resolves early ones wrongly."""

import asyncio
import time

import pytest

import forgeax_lab as fx

from ..support import frames
from ..support.metal import like_metal
from ..support.shaders import BUSY, INCREMENT


@pytest.fixture(scope="module")
def metal():
    return like_metal()


def kinds_of_work(dev):
    add, a, b, target = dev.kernel(INCREMENT), dev.zeros(64), dev.zeros(64), dev.texture(size=(8, 8))
    works = {
        "dispatch": lambda enc: add(data=a, threads=64, encoder=enc),
        "copy": lambda enc: enc.copy_buffer_to_buffer(a, 0, b, 0),
        "empty": lambda enc: enc.begin_compute_pass(label="empty").end(),
        "clear": lambda enc: enc.render_pass(target).end(),
        "load": lambda enc: enc.render_pass(target, clear=None).end(),
    }
    return {**works, "all": lambda enc: [work(enc) for work in works.values()]}


def test_every_kind_of_work_is_measured_and_no_sample_is_lost(metal):
    for name, work in kinds_of_work(metal).items():
        started = time.perf_counter_ns()
        timing = fx.measure(work, 12, device=metal)
        assert (len(timing), timing.rejected) == (12, {}), name
        assert timing.floor_ns is not None and 0 < timing.ns.sum() * timing.repeats < time.perf_counter_ns() - started


def test_comparisons_and_sweeps_give_each_time_to_its_own_work(metal):
    def make(dev, steps):
        busy, x = dev.kernel(BUSY), dev.zeros(64, "u4")
        return lambda enc: busy(data=x, steps=steps, threads=64, encoder=enc)

    comparison = fx.compare({"long": make(metal, 400_000), "short": make(metal, 1)}, 8, device=metal)
    assert 5 * comparison["short"].min < comparison["long"].min and not comparison["long"].rejected
    sweep = fx.sweep(make, {"steps": [400_000, 1]}, samples=6, device=metal)
    assert [len(row.timing) for row in sweep] == [6, 6] and 5 * sweep[1].timing.min < sweep[0].timing.min


def test_each_frame_has_its_own_ticks_for_every_pass(metal):
    timer, work, ticks = fx.PassTimer(metal).enable(), kinds_of_work(metal)["all"], []

    def frame():
        with timer.frame() as receipt, metal.encoder() as enc:
            work(enc)
        return receipt

    async def awaited():
        return await frame()

    receipts = [(frame(), metal.queue.on_submitted_work_done_sync())[0] for _ in range(6)]
    for timed in (*(receipt.wait() for receipt in receipts), frame().wait(), asyncio.run(awaited())):
        assert (timed.status, len(timed.passes), timed.passes[1].name) == ("complete", 4, "empty")
        ticks += [tick for one in timed.passes for tick in (one.begin, one.end)]
    assert ticks == sorted(ticks)


def test_what_is_built_on_the_pass_timer(metal):
    assert frames.several_passes(metal)[0].replay(metal).times().status == "complete"
    canvas = frames.a_canvas(metal)
    timeline = canvas.timeline()
    canvas.step(5)
    assert {timed.status for timed in timeline.frames} == {"complete"}
    canvas.close()
    assert (
        len(
            fx.observer_cost(metal, fx.clustered.Scene(metal, 8, size=(16, 9)).frame, warmup=2, pairs=1, frames=5).on_ns
        )
        == 1
    )


def test_the_reports_name_the_faults_that_the_lab_avoids(metal):
    diagnosis = fx.diagnose_counters(metal)
    avoided = {row.name: row.problem for row in diagnosis.rows if row.problem}
    assert diagnosis and "the lab avoids" in repr(diagnosis)
    assert [*avoided] == ["load only", "zero dispatch", "empty compute", *(f"resolve and copy {n}" for n in range(3))]
    report = fx.conformance.run(metal, ["timestamp queries", "occlusion queries"])
    assert report.counts["pass"] == 2
