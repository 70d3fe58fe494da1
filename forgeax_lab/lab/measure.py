"""`fx.measure` and `fx.compare`: find the work's device, and time it there."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import TypeAlias

from ..rhi.extension import discard, runtime
from ..spec.aliases import FilePath
from ..spec.errors import RhiError, brief, invalid
from ..spec.records import load_record
from ..timing import compare as comparing, export, measure as measuring
from ..timing.compare import Comparison
from ..timing.errors import DOING, bad_options, check_positive
from ..timing.frames import FrameTiming
from ..timing.measure import Options
from ..timing.result import Timing
from ..timing.stopwatch import Case, as_case
from ..timing.sweep import Sweep
from . import sessions
from .awaiting import in_thread
from .device import Device, open_devices
from .encoder import Encoder

Work: TypeAlias = Callable[[Encoder], object] | Case
_MOST_CANDIDATES = 64


def device_of(case: Case, given: object) -> Device:
    """With several devices open, record the work once on any of them: a handle of another names its own."""
    if given is not None:
        if not isinstance(given, Device):
            raise invalid(DOING, "a device", f"got {brief(given)}")
        return given
    devices = [device for reference in open_devices if (device := reference()) and device.lost is None]
    guess = devices[-1] if devices else sessions.device()
    if len(devices) > 1:
        encoder = guess.create_command_encoder()
        try:
            case.record(encoder)
        except RhiError as error:
            if error.code != "rhi-not-available":
                raise
            return next(device for device in error.detail.devices if device is not guess)
        finally:
            discard(encoder)
    return guess


def measure(
    work: Work,
    samples: int | None = None,
    *,
    warmup: int = 3,
    budget: float = 2.0,
    precision: float = 0.01,
    repeats: int | None = None,
    bytes: float | None = None,
    items: float | None = None,
    device: Device | None = None,
    label: str = "",
    progress: bool = True,
) -> Timing:
    """Time the commands that `work(encoder)` records, or a `Case`, from the GPU's own timestamps.

    Without `samples`, it stops once the median is known to within `precision` and is not drifting, or after `budget`
    seconds. Work too short for the timer is repeated inside each sample. Ctrl-C keeps the samples so far.
    """
    case, options = as_case(work), Options(samples, warmup, budget, precision, repeats, progress)
    case = replace(case, bytes=case.bytes if bytes is None else bytes, items=case.items if items is None else items)
    device = device_of(case, device)
    with runtime(device).reservation:  # a live canvas waits, so that its frames are not in the samples
        return measuring.measure(device, case, str(label), options)


async def measure_async(work: Work, *arguments: object, **options: object) -> Timing:
    """`measure`, to `await`. Cancelling it stops the measurement."""
    case, cancelled = as_case(work), False

    def record(encoder: Encoder) -> None:
        if cancelled:
            raise TimeoutError("the measurement was cancelled")
        case.record(encoder)

    try:
        return await in_thread(measure, replace(case, record=record), *arguments, **options)
    finally:
        cancelled = True


def compare(
    candidates: Mapping[str, Work],
    samples: int | None = None,
    *,
    confidence: float = 0.99,
    warmup: int = 3,
    budget: float = 2.0,
    precision: float = 0.01,
    repeats: int | None = None,
    device: Device | None = None,
    progress: bool = True,
) -> Comparison:
    """Time functions or cases in turn, and give each one's ratio to the first. The options are those of `measure`."""
    cases = {str(name): as_case(work) for name, work in candidates.items()} if isinstance(candidates, Mapping) else {}
    if not 2 <= len(cases) <= _MOST_CANDIDATES or len(cases) != len(candidates):
        raise bad_options(f"a dict of 2 to {_MOST_CANDIDATES} candidates by name", f"got {brief(candidates)}")
    options = Options(samples, warmup, budget, precision, repeats, progress)
    confidence = check_positive("confidence", confidence, 1)
    device = device_of(next(iter(cases.values())), device)
    with runtime(device).reservation:
        return comparing.compare(device, cases, confidence, options)


def load_timing(path: FilePath) -> Timing | Comparison | Sweep | FrameTiming:
    """The `Timing`, `Comparison`, `Sweep` or `FrameTiming` that was saved there. It needs no GPU."""
    kinds = Timing, Comparison, Sweep, FrameTiming
    return load_record(path, export.FORMAT, export.VERSION, *kinds, upgrades={1: export.from_version_1})
