"""`fx.measure`: find the work's device, and time it there."""

from collections.abc import Callable
from typing import Any

from ..spec.errors import RhiError, brief, invalid
from ..timing.measure import measure as measure_on
from ..timing.result import Timing
from . import sessions
from .device import Device, open_devices


def _device_of(work: Callable[[Any], object]) -> Device:
    """With several devices open, record the work once on any of them: a handle of another names its own."""
    devices = [device for reference in open_devices if (device := reference()) and device.lost is None]
    guess = devices[-1] if devices else sessions.device()
    if len(devices) > 1 and callable(work):
        encoder = guess.create_command_encoder()
        try:
            work(encoder)
        except RhiError as error:
            if error.code != "rhi-not-available":
                raise
            return next(device for device in error.detail.devices if device is not guess)
        finally:
            encoder._discard()
    return guess


def measure(
    work: Callable[[Any], object], samples: int = 100, *, warmup: int = 3, device: Device | None = None, label: str = ""
) -> Timing:
    """Time the commands that `work(encoder)` records, from the GPU's own timestamps.

    The work runs `warmup + samples` times. Ctrl-C keeps the samples so far.
    """
    if device is not None and not isinstance(device, Device):
        raise invalid("measuring GPU time", "a device", f"got {brief(device)}")
    device = device or _device_of(work)
    with device._core.lock:  # a live canvas waits, so that its frames are not in the samples
        return measure_on(device, work, samples, warmup, label)
