"""Time every pass of a frame, without waiting for the GPU."""

import asyncio
from collections import deque
from collections.abc import Generator, Sized
from typing import Any, Self

from ..backends.base import Future
from ..rhi import Device
from ..rhi.extension import runtime
from ..spec import commands as op
from ..spec.errors import RhiError, TimingCode
from ..spec.limits import MAX_QUERIES
from ..spec.presentation import Presentable, View
from .errors import bad_options, check_count, why_untimed
from .frames import FrameTiming, PassTime, Status
from .stamping import Slot, Stamps, is_timing_a_frame
from .ticks import FAULTS


class Receipt(Presentable):
    """Stands for one frame. Use it in a `with` block; afterwards `wait()` or `await` gives its `FrameTiming`."""

    _stamps: Stamps | None = None
    _result: FrameTiming | None = None
    _state = "new"  # then open, in flight, landed

    def __init__(self, timer: "PassTimer", index: int) -> None:
        self._timer, self.index = timer, index

    def __enter__(self) -> Self:
        if self._state != "new":
            raise bad_options("a new receipt for each frame", "call timer.frame() again")
        self._state = "open"
        self._timer._begin(self)
        return self

    def __exit__(self, *_: object) -> None:
        self._state = "in flight"
        if self._stamps is not None:
            self._timer._end(self)

    def _settle(self, status: Status, reason: TimingCode | None, *passes: PassTime, checks: bool = False) -> None:
        timer, self._stamps = self._timer, None
        last_good, adapter = timer._last_good if status == "failed" else None, timer._device.adapter_info
        self._result = FrameTiming(self.index, status, reason, passes, adapter, timer._period, last_good, checks)

    @property
    def done(self) -> bool:
        """Whether `wait` would return at once."""
        self._timer._collect()
        return self._result is not None or self._state == "landed"

    def wait(self) -> FrameTiming:
        if self._state in ("new", "open"):
            raise bad_options("a frame that has ended", "wait for a receipt after its with block")
        while not self.done and self._stamps is not None:
            try:
                runtime(self._timer._device).wait(self._timer._next_future(self._stamps), "waiting for a frame's times")
            except RhiError:
                self._timer._collect()  # which gives the reason
        self._timer._decode(self.index)
        assert self._result is not None
        return self._result

    def __await__(self) -> Generator[Any, None, FrameTiming]:
        while self._state == "in flight" and not self.done:
            yield from asyncio.sleep(0.001).__await__()
        return self.wait()


class PassTimer(Presentable):
    """Times each pass that this thread submits inside `with timer.frame()`. While it is off it owns nothing."""

    def __init__(self, device: Device) -> None:
        self._device, self._period = device, device.caps.timestamp_period_nanoseconds
        self._options: tuple[int, int, int] | None = None
        self._free: list[Slot] = []
        self._flying: deque[Receipt] = deque()
        self._retained: deque[Receipt] = deque()
        self._frames = 0
        self._last_good: FrameTiming | None = None

    @property
    def enabled(self) -> bool:
        return self._options is not None

    def enable(self, max_passes: int = 256, frames_in_flight: int = 3, retained: int = 8) -> Self:
        """Turn it on. It keeps the last `retained` frames for receipts that have not been resolved yet."""
        options = (
            check_count("max_passes", max_passes, 1, MAX_QUERIES // 2),
            check_count("frames_in_flight", frames_in_flight, 1, 64),
            check_count("retained", retained, 1, 100_000),
        )
        self.disable()
        self._options = options
        return self

    def disable(self) -> None:
        """Turn it off and free its queries. Frames that are still in flight lose their times."""
        with runtime(self._device).lock:
            self._decode(self._frames)
            for receipt in self._flying:
                receipt._settle("unavailable", "timing-session-disposed")
            self._options, self._free = None, []
            self._flying.clear()
            self._retained.clear()

    def frame(self) -> Receipt:
        self._frames += 1
        return Receipt(self, self._frames - 1)

    @property
    def frames(self) -> list[FrameTiming]:
        """The retained frames, oldest first. It does not wait for those in flight."""
        self._decode(self._frames)
        return [receipt._result for receipt in list(self._retained) if receipt._result]

    def _begin(self, receipt: Receipt) -> None:
        core = runtime(self._device)
        reason: Any = None
        if self._options is None:
            return receipt._settle("unavailable", "gpu-timing-not-enabled")
        with core.lock:
            self._collect(poll=not self._free)
            if self._period is None and (error := why_untimed(self._device)):
                reason = error.code
            elif core.lost is not None:
                reason = "timing-device-generation-stale"
            elif is_timing_a_frame(self._device):
                reason = "timestamp-owner-conflict"
            elif len(self._flying) >= self._options[1]:
                reason = "timing-in-flight-exhausted"
            if reason:
                return receipt._settle("unavailable", reason)
            slot = self._free.pop() if self._free else Slot(self._device, self._options[0])
            receipt._stamps = Stamps(self._device, slot)
            receipt._stamps.open()

    def _end(self, receipt: Receipt) -> None:
        assert receipt._stamps is not None
        with runtime(self._device).lock:
            receipt._stamps.close()
            if self._options is None or receipt._stamps.slot.staging.size != 16 * self._options[0]:
                return receipt._settle("unavailable", "timing-session-disposed")
            self._flying.append(receipt)

    def _next_future(self, stamps: Stamps) -> Future[None]:
        """What a frame waits for: frames land in order."""
        with runtime(self._device).lock:
            return ((self._flying and self._flying[0]._stamps) or stamps).future

    def _collect(self, poll: bool = True) -> None:
        """Free the slots of the frames that have ended. Their ticks are only turned into times when asked for."""
        core = runtime(self._device)
        with core.lock:
            if poll and self._flying and core.lost is None:
                core.backend.poll()
            while self._flying and (stamps := self._flying[0]._stamps) and (stamps.future.done or core.lost):
                if core.lost is None and not stamps.land():
                    continue
                receipt = self._flying.popleft()
                if core.lost is not None:
                    self._decode(receipt.index, collect=False)
                    receipt._settle("failed", "timing-device-generation-stale")
                    continue
                receipt._state = "landed"
                self._free.append(stamps.slot)
                del stamps.slot
                self._retained.append(receipt)
                most = self._options[2] if self._options else 0
                if len(self._retained) > most and (old := self._retained.popleft())._result is None:
                    old._settle("unavailable", "timing-retention-expired")

    def _decode(self, last: int, collect: bool = True) -> None:
        """In order, since each frame's ticks are judged by those before it."""
        with runtime(self._device).lock:
            if collect:
                self._collect()
            for receipt in self._retained:
                if receipt.index <= last and receipt._stamps is not None:
                    self._resolve(receipt, receipt._stamps)

    def _resolve(self, receipt: Receipt, stamps: Stamps) -> None:
        if stamps.failure:
            return receipt._settle("failed", stamps.failure)
        pairs, passes = stamps.pairs(), []
        judged = zip(pairs.tolist(), stamps.counter.judge(pairs).tolist(), strict=True)
        for order, ((code, label), pipelines, query) in enumerate(stamps.entries):
            kind: Any = "compute" if code is op.BEGIN_COMPUTE_PASS else "render"
            name = label or ", ".join([*filter(None, pipelines)][:4]) or f"{kind} pass"
            if not isinstance(query, int):
                passes.append(PassTime(name, kind, order, reason=query))
                continue
            (begin, end), fault = next(judged)
            if fault:
                passes.append(PassTime(name, kind, order, begin, end, None, "timestamp-range-invalid", FAULTS[fault]))
            else:
                passes.append(PassTime(name, kind, order, begin, end, (end - begin) * (self._period or 0)))
        reason = next((one.reason for one in passes if one.reason), None)
        timed = any(one.ns is not None for one in passes)
        status: Status = "complete" if reason is None else "partial" if timed else "failed"
        receipt._settle(status, reason, *passes, checks=stamps.checks)
        if status == "complete":
            self._last_good = receipt._result


class ReceiptView(View):
    state: str
    result: FrameTiming | None


class TimerView(View):
    options: tuple[int, int, int] | None
    flying: Sized
    retained: Sized
