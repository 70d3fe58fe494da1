"""Why there is no time to give."""

import numpy as np

from ..rhi import Device
from ..rhi.extension import runtime
from ..spec.errors import TimingError, brief

DOING = "measuring GPU time"


def bad_options(expected: str, hint: str) -> TimingError:
    return TimingError("invalid-timing-options", DOING, expected, hint)


def check_count(name: str, value: object, least: int, most: int = 10_000_000) -> int:
    if isinstance(value, bool) or not isinstance(value, (int, np.integer)) or not least <= int(value) <= most:
        raise bad_options(f"an integer from {least} to {most:,} for {name}", f"got {brief(value)}")
    return int(value)


def check_positive(name: str, value: object, below: float = np.inf) -> float:
    if isinstance(value, bool) or not isinstance(value, (int, float, np.number)) or not 0 < float(value) < below:
        limit = f" and below {below:g}" * (below < np.inf)
        raise bad_options(f"a number above 0{limit} for {name}", f"got {brief(value)}")
    return float(value)


def why_untimed(device: Device) -> TimingError | None:
    if device.caps.timestamp_period_nanoseconds is not None:
        return None
    if not runtime(device).backend.executes:
        hint = f"the {'stub' if device.caps.stub else 'null'} backend runs nothing, so it has no time to give"
    elif "timestamp-query" in device.features:
        return TimingError("timestamp-period-unavailable", DOING, "the length of a tick", "the driver gives none")
    elif "timestamp-query" in device.adapter.features:
        hint = "use fx.device(), or request_device(required_features=['timestamp-query'])"
    else:
        hint = f"{device.adapter.summary} has no timestamps"
    return TimingError("timestamp-query-unsupported", DOING, "caps.timestamp_query", hint)
