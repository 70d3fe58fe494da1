"""Time recorded work, many samples to a submit."""

import time
from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..rhi.device import Device
from ..rhi.queue import thread_submits
from ..spec import flags as f
from ..spec.errors import TimingError, brief
from .result import Timing
from .ticks import durations

DOING = "measuring GPU time"
_BATCH = 512
# A submit of about this length hides its own cost, and leaves Ctrl-C and a driver's watchdog their turn.
_BATCH_SECONDS = 0.05


def _bad_options(expected: str, hint: str) -> TimingError:
    return TimingError("invalid-timing-options", DOING, expected, hint)


def check_timestamps(device: Device) -> float:
    """The device's tick period in nanoseconds."""
    period = device.caps.timestamp_period_nanoseconds
    if period is None:
        if device.caps.stub or device.caps.backend_kind == "null":
            hint = f"the {'stub' if device.caps.stub else 'null'} backend runs nothing, so it has no time to give"
        elif "timestamp-query" in device.adapter.features:
            hint = "use fx.device(), or request_device(required_features=['timestamp-query'])"
        else:
            hint = f"{device.adapter.summary} has no timestamps"
        raise TimingError("timestamp-query-unsupported", DOING, "caps.timestamp_query", hint)
    return period


class Sampler:
    """Takes batches of samples of one piece of work."""

    def __init__(self, device: Device, work: Callable[[Any], object], capacity: int) -> None:
        self._device, self._work = device, work
        self._queries = device.create_query_set(label="timestamps (internal)", type="timestamp", count=2 * capacity)
        self._resolved = device.create_buffer(label="ticks (internal)", size=16 * capacity, usage=f.QUERY_RESOLVE)
        self.record_seconds: list[float] = []

    def ticks(self, count: int) -> NDArray[np.uint64]:
        """Run the work `count` times, and return a row of (begin, end) for each."""
        device, encoder = self._device, self._device.create_command_encoder(label="measure")
        try:
            started = time.perf_counter()
            for sample in range(count):
                start, submits = len(encoder._commands), thread_submits()
                self._work(encoder)
                if encoder._recording.state != "open":
                    raise _bad_options("work that only records", "it finished the encoder; leave that to measure")
                if len(encoder._commands) == start or thread_submits() != submits:
                    hint = "what runs by itself is not timed; pass encoder=enc to every call"
                    raise _bad_options("work that records all its commands into the encoder that it is given", hint)
                encoder._time_since(start, self._queries, 2 * sample)
            self.record_seconds.append((time.perf_counter() - started) / count)
            self._queries._record_write(encoder._recording, (1 << 2 * count) - 1)
            encoder.resolve_query_set(self._queries, 0, 2 * count, self._resolved, 0)
            device.queue.submit([encoder.finish()])
        except BaseException:
            encoder._discard()
            raise
        out = np.empty((count, 2), np.uint64)
        device._core.reader.read_buffer(self._resolved, 0, out.reshape(-1).view(np.uint8), DOING)
        return out


def measure(device: Device, work: Callable[[Any], object], samples: int, warmup: int, label: str) -> Timing:
    if not callable(work):
        raise _bad_options(
            "a function that takes an encoder", f"got {brief(work)}; write lambda enc: kernel(..., encoder=enc)"
        )
    for name, value, least in (("samples", samples, 1), ("warmup", warmup, 0)):
        if not isinstance(value, (int, np.integer)) or value < least:
            raise _bad_options(f"an integer of at least {least} for {name}", f"got {brief(value)}")
    period = check_timestamps(device)
    sampler = Sampler(device, work, min(_BATCH, samples + warmup))
    taken: list[NDArray[np.float64]] = []
    rejected: Counter[str] = Counter()
    done, batch, latest, interrupted = -int(warmup), 1, 0, False
    try:
        while done < samples:
            count, started = min(batch, int(samples) - done), time.perf_counter()
            ticks = sampler.ticks(count)
            cold = min(count, max(0, -done))
            latest = durations(ticks[:cold], period, latest).latest if cold == count else latest
            ns, refused, latest = durations(ticks[cold:], period, latest)
            taken.append(ns)
            rejected += refused
            done += count
            batch = max(1, min(_BATCH, int(_BATCH_SECONDS * count / (time.perf_counter() - started))))
    except KeyboardInterrupt:
        if not sum(map(len, taken)):
            raise
        interrupted = True
    ns = np.concatenate(taken)
    if not ns.size:
        hint = f"every sample was rejected: {dict(rejected)}"
        raise TimingError(
            "timestamp-range-invalid", DOING, "timestamps that run forwards", hint, rejected=dict(rejected)
        )
    record_ns = float(np.median(sampler.record_seconds)) * 1e9
    return Timing(ns, dict(rejected), device.adapter_info, period, record_ns, str(label), interrupted)
