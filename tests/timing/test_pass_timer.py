import asyncio

import numpy as np
import pytest

import forgeax_lab as fx
from forgeax_lab.backends.base import Future
from forgeax_lab.spec.errors import refused
from forgeax_lab.timing.stamping import Stamps

from ..support.checks import assert_computes, raises
from ..support.shaders import INCREMENT, TRIANGLE
from ..support.ticks import with_period


def frame(timer, passes=1):
    with timer.frame() as receipt, timer._device.encoder() as enc:
        for number in range(passes):
            enc.begin_compute_pass(label=f"pass {number}").end()
    return receipt


def outcome(receipt):
    return receipt.wait().status, receipt.wait().reason


def test_it_is_off_and_owns_nothing_until_enabled():
    dev = with_period(1.0)
    assert outcome(frame(dev.pass_timer)) == ("unavailable", "gpu-timing-not-enabled") and not len(dev.memory)
    assert outcome(frame(dev.pass_timer.enable())) == ("complete", None) and len(dev.memory)
    dev.pass_timer.disable()
    assert not len(dev.memory)
    with raises("invalid-timing-options", "max_passes"):
        dev.pass_timer.enable(max_passes=0)


def test_every_pass_of_every_submit_is_named_and_timed(dev):
    timer, k, x, early = fx.PassTimer(dev).enable(), dev.kernel(INCREMENT, label="add"), dev.zeros(4), dev.encoder()
    early.begin_compute_pass(label="finished before").end()
    early = early.finish()
    with timer.frame() as receipt:
        dev.queue.submit([early])
        k(data=x, threads=4)
        dev.pipeline(TRIANGLE, label="triangle").render(vertices=3)
        with raises("invalid-timing-options", "with block"):
            receipt.wait()

    async def awaited():
        return await receipt

    timed = asyncio.run(awaited())
    assert [(one.name, one.kind, one.order) for one in timed.passes] == [
        ("finished before", "compute", 0),
        ("add", "compute", 1),
        ("triangle", "render", 2),
    ]
    assert timed.status == "complete" and 0 < timed.sum_ns <= timed.envelope_ns and x[0] == 1


def test_ticks_become_times_or_reasons(monkeypatch):
    timer, frames = fx.PassTimer(with_period(2.0)).enable(), []
    monkeypatch.setattr(Stamps, "pairs", lambda self: np.array(frames.pop(), "u8"))

    def given(*rows):
        frames.append(rows)
        return frame(timer, len(rows)).wait()

    good = given((100, 130), (120, 140), (150, 150), (160, 170))
    assert (good.sum_ns, good.union_ns, good.envelope_ns, good.overlap_ns) == (120, 100, 140, 20)
    assert [one.is_zero for one in good.passes] == [False, False, True, False]
    some = given((0, 200), (210, 205), (110, 120), (220, 2**64 - 1), (230, 231))
    assert [one.fault for one in some.passes] == ["zero", "reversed", "stale", "unwritten", None]
    assert (some.status, some.reason, some.sum_ns) == ("partial", "timestamp-range-invalid", 2)
    none = given((5, 6))
    assert (none.status, none.last_good, none.sum_ns) == ("failed", good, None)


def test_frames_that_overlap_on_the_gpu_are_not_stale(monkeypatch):
    dev, ticks = with_period(1.0), iter([[(100, 200)], [(150, 250)]])
    timer = fx.PassTimer(dev).enable()
    monkeypatch.setattr(Stamps, "pairs", lambda self: np.array(next(ticks), "u8"))
    with monkeypatch.context() as patch:
        patch.setattr(fx.PassTimer, "_collect", lambda *_, **__: None)  # both are in flight at once
        receipts = frame(timer), frame(timer)
    assert [receipt.wait().sum_ns for receipt in receipts] == [100, 100]


def test_passes_that_cannot_be_timed(dev):
    timer, queries = fx.PassTimer(dev).enable(max_passes=2), dev.create_query_set(type="timestamp", count=1)
    assert outcome(frame(timer, 3)) == ("partial", "query-budget-exceeded")
    with timer.frame() as receipt:
        assert outcome(frame(fx.PassTimer(dev).enable())) == ("unavailable", "timestamp-owner-conflict")
        with dev.encoder() as enc:
            enc.begin_compute_pass(timestamp_writes={"query_set": queries, "end_of_pass_write_index": 0}).end()
        (late := dev.encoder()).begin_compute_pass().end()
        late = late.finish()
    dev.queue.submit([late])  # while the timer's buffer is being mapped
    assert [one.reason for one in receipt.wait().passes] == [
        None,
        "timestamp-owner-conflict",
        "timestamp-write-unavailable",
    ]
    assert_computes(dev)


def test_frames_in_flight_retention_and_disposal(dev, monkeypatch):
    timer = fx.PassTimer(dev).enable()
    receipts = [(frame(timer), dev.queue.on_submitted_work_done_sync())[0] for _ in range(10)]
    assert [receipt.wait().reason for receipt in receipts] == ["timing-retention-expired"] * 2 + [None] * 8
    assert [one.index for one in timer.frames] == list(range(2, 10))
    monkeypatch.setattr(dev._core.backend, "map", lambda *_: Future())
    receipts = [frame(timer) for _ in range(4)]
    assert [receipt.done for receipt in receipts] == [False] * 3 + [True]
    timer.disable()
    assert [receipt.wait().reason for receipt in receipts] == ["timing-session-disposed"] * 3 + [
        "timing-in-flight-exhausted"
    ]


def test_failures_keep_the_last_good_frame_and_the_users_work(monkeypatch):
    dev = with_period(1.0)
    timer, backend, error = fx.PassTimer(dev).enable(), dev._core.backend, refused("a", "b", "c")
    good, encode = frame(timer).wait(), backend.encode

    def refuse_resolves(commands):
        if any(command[0] == "resolve_query_set" for command in commands):
            raise error
        return encode(commands)

    with monkeypatch.context() as patch:
        patch.setattr(backend, "encode", refuse_resolves)
        with timer.frame() as receipt:
            assert_computes(dev)
    assert outcome(receipt) == ("failed", "timestamp-resolve-failed") and receipt.wait().last_good is good
    monkeypatch.setattr(backend, "map", lambda *_: Future().settle(error=error))
    assert outcome(frame(timer)) == ("failed", "timestamp-readback-failed")
    monkeypatch.setattr(backend, "map", lambda *_: Future())
    receipt = frame(timer)
    dev._core.lose("unknown", "a test")
    assert outcome(receipt) == ("failed", "timing-device-generation-stale")


@pytest.mark.parametrize("backend", ["null", "stub", "no feature", "no period"])
def test_devices_with_no_time_to_give(other, backend):
    dev = other if backend == "no feature" else with_period(None) if backend == "no period" else fx.device(backend)
    reason = "timestamp-period-unavailable" if backend == "no period" else "timestamp-query-unsupported"
    assert outcome(frame(fx.PassTimer(dev).enable())) == ("unavailable", reason)
    assert reason in fx.diagnose_counters(dev).errors[0]


def test_a_canvas_has_a_live_timeline(dev):
    canvas = fx.Canvas(dev, size=(8, 8))
    canvas.draw(lambda frame: frame.render_pass(label="<sky>").end())
    timeline = canvas.timeline()
    canvas.step()
    assert "&lt;sky&gt;" in timeline.value and timeline.frames[0].passes[0].ns > 0


def test_observer_cost_is_never_accepted_on_software(dev):
    k, x = dev.kernel(INCREMENT), dev.zeros(4)
    cost = fx.observer_cost(dev, lambda: k(data=x, threads=4))
    assert x[0] == 120 + 5 * 2 * 60 and len(cost.on_ns) == 5
    assert not (cost.accepted and dev.caps.software) and "%" in repr(cost)


def test_counter_diagnosis_keeps_its_rows_after_an_error(dev, monkeypatch):
    diagnosis = fx.diagnose_counters(dev)
    assert diagnosis and len(diagnosis.rows) == 15
    ticks = [tick for row in diagnosis.rows[:11] for tick in row.raw]
    assert ticks == sorted(ticks)
    monkeypatch.setattr(fx.CommandEncoder, "copy_texture_to_buffer", lambda self, *_: self.clear_buffer(None))
    broken = fx.diagnose_counters(dev)
    assert not broken and len(broken.errors) == 4 and [row.problem for row in broken.rows[:11]] == [None] * 11
