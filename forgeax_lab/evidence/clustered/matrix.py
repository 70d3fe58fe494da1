"""Run the workload into records."""

import time
from dataclasses import replace

from ...lab import sessions
from ...lab.device import Device
from ...rhi.extension import runtime
from ...spec.records import digest
from ...timing.errors import check_count
from ...timing.passes import PassTimer
from ...timing.progress import Progress
from ..provenance import Carrier, Source, source
from . import lights
from .profile import Profile
from .records import MOST_FRAMES, PLAN, SETTLE_MS, Kind, Matrix, Record, Reference, Workload, event_budget
from .scene import Scene

FALSIFIER_EVENTS = 40_000
_EVENTS_A_FRAME, _EVENTS_A_LIGHT = 10, 4


def _references(device: Device, workload: Workload) -> tuple[Reference, ...]:
    scene = Scene(device, workload.lights, workload.size)
    scene.index = workload.frames - 1
    scene.frame()
    on_cpu, _ = lights.outcome_on_cpu(workload.lights, workload.frames)
    return Reference("cpu-membership", on_cpu), Reference("timing-off-pixels", digest(scene.texture.read()))


def _run(device: Device, name: str, kind: Kind, workload: Workload, budget: int, made_by: Source) -> Record:
    scene = Scene(device, workload.lights, workload.size, kind == "cpu-control")
    profile, timer = Profile(budget), PassTimer(device)
    if kind != "cpu-control":
        timer.enable(retained=workload.frames)
    receipts = []
    for _ in range(workload.frames):
        with profile.span("frame"), timer.frame() as receipt:
            scene.frame(profile)
        receipts.append(receipt)
        device.queue.on_submitted_work_done_sync()
    started = time.perf_counter()
    while not receipt.done and time.perf_counter() < started + SETTLE_MS / 1000:
        time.sleep(0.0005)
    settle_ms, frames = (time.perf_counter() - started) * 1000, [receipt.wait() for receipt in receipts]
    timer.disable()
    passes, log = [one for frame in frames for one in frame.passes if one.name == "membership"], profile.log()
    membership, overflow = lights.outcome(*scene.membership())
    ran = Carrier.of(device).executes
    record = Record(
        name=name,
        kind=kind,
        source=made_by,
        carrier=Carrier.of(device),
        workload=workload,
        profile=log,
        profile_sha256=digest(log),
        period=device.caps.timestamp_period_nanoseconds,
        ticks=tuple((one.begin or 0, one.end or 0) for one in passes if one.ns is not None),
        reason=next((frame.reason for frame in frames if frame.reason), None),
        settle_ms=round(settle_ms, 3),
        overflow=overflow,
        membership_sha256=membership * ran,
        pixels_sha256=digest(scene.texture.read()) * ran,
        references=_references(device, workload) if kind == "gpu" and ran else (),
        sha256="",
    )
    return replace(record, sha256=record.own_digest())


def _workload(device: Device, count: int, frames: int) -> Workload:
    return Workload(count, frames, (160, 90) if device.caps.software else (1280, 720), lights.GRID, lights.CAPACITY)


def run_matrix(
    device: Device, frames: int | None = None, *, commit: str | None = None, progress: bool = True
) -> Matrix:
    """Make the 20 records. A run has up to 90 frames, or 4 on a software adapter. `commit` names the source where
    neither a checkout nor the installation does.
    """
    frames = check_count("frames", frames or (4 if device.caps.software else MOST_FRAMES), 2, MOST_FRAMES)
    made_by = replace(source(), commit=commit or source().commit)
    budget, records = event_budget(device.caps.backend_kind), []
    others = {"refusal-null": sessions.device("null"), "refusal-no-timestamps": device.adapter.request_device()}
    with Progress("the matrix", progress) as bar, runtime(device).reservation:
        for name, (kind, count) in PLAN.items():
            fitting = min(frames, budget // (_EVENTS_A_FRAME + _EVENTS_A_LIGHT * count))
            workload = _workload(device, count, fitting if kind == "gpu" else 2)
            records.append(_run(others.get(name, device), name, kind, workload, budget, made_by))
            bar.show(len(records) / len(PLAN))
    return Matrix(tuple(records))


def falsifier(device: Device) -> Record:
    """128 lights for 90 frames, under a budget too small for them. Its profile must come out incomplete."""
    with runtime(device).reservation:
        return _run(device, "gpu-128-0", "gpu", _workload(device, 128, MOST_FRAMES), FALSIFIER_EVENTS, source())
