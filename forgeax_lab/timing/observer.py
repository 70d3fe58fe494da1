"""What the pass timer costs the frames that it times."""

import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..rhi import Device
from ..rhi.extension import runtime
from ..spec.caps import AdapterInfo
from ..spec.presentation import Presentable
from .errors import bad_options, check_count, why_untimed
from .passes import PassTimer

ACCEPTED_RISE = 0.1


@dataclass(frozen=True, repr=False)
class ObserverCost(Presentable):
    """The 95th percentile of a frame's wall time, in nanoseconds, for each pair of runs with the timer off and on."""

    off_ns: tuple[float, ...]
    on_ns: tuple[float, ...]
    adapter: AdapterInfo

    @property
    def rise(self) -> float:
        """The median over the pairs, as a share."""
        return float(np.median(np.divide(self.on_ns, self.off_ns)) - 1)

    @property
    def accepted(self) -> bool:
        """Whether the rise is at most 10%, on a hardware GPU."""
        return self.rise <= ACCEPTED_RISE and not self.adapter.software


def observer_cost(
    device: Device, frame: Callable[[], object], warmup: int = 120, pairs: int = 5, frames: int = 60
) -> ObserverCost:
    """Run `frame()`, which submits one frame, with the pass timer off and on in turn. Each frame is waited for."""
    if not callable(frame):
        raise bad_options("a function that submits one frame", "pass it as the second argument")
    if error := why_untimed(device):
        raise error
    timers = PassTimer(device), PassTimer(device).enable()

    def run(timer: PassTimer, count: int) -> float:
        times = []
        for _ in range(count):
            started = time.perf_counter_ns()
            with timer.frame() as receipt:
                frame()
            device.queue.on_submitted_work_done_sync()
            times.append(time.perf_counter_ns() - started)
        if timer.enabled and ((last := receipt.wait()).status != "complete" or not last.passes):
            raise bad_options("a frame whose passes can all be timed", last.reason or "it submitted no pass")
        return float(np.quantile(times, 0.95))

    with runtime(device).reservation:
        run(timers[1], check_count("warmup", warmup, 1))
        runs = [
            [run(timer, check_count("frames", frames, 1)) for timer in timers]
            for _ in range(check_count("pairs", pairs, 1))
        ]
    timers[1].disable()
    off, on = zip(*runs, strict=True)
    return ObserverCost(off, on, device.adapter_info)
