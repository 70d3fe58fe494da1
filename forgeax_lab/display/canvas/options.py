"""A canvas's options, checked."""

from collections.abc import Callable, Sequence
from typing import Any

from ...rhi.extension import parse
from ...spec import descriptors as d
from ...spec.errors import brief, invalid

DOING = "making a canvas"
_ACCUMULATED = 1024  # frames, after which `accumulate=True` rests


def fixed(name: str, get: Callable[[Any], object], doc: str) -> Any:
    """A property for an option that cannot change."""

    def refuse(_: object, value: object) -> None:
        raise AttributeError(f"a canvas's {name} cannot change; make a new canvas with {name}={brief(value)}")

    return property(get, refuse, doc=doc)


def parse_limit(accumulate: bool | int) -> int:
    return _ACCUMULATED if accumulate is True else int(parse(d.U32, accumulate, DOING, "accumulate"))


def parse_float_format(hdr: bool | str, wide: bool, samples: int) -> str | None:
    if not isinstance(hdr, str):
        widest = "rgba32float" if wide and samples == 1 else "rgba16float"
        return widest if parse(d.BOOL, hdr, DOING, "hdr") else None
    if parse(("rgba16float", "rgba32float"), hdr, DOING, "hdr") == "rgba32float" and samples > 1:
        raise invalid(DOING, "samples=1 for rgba32float, which cannot be multisampled", f"got {samples}")
    return hdr


def parse_pace(update_mode: str, max_fps: float) -> tuple[bool, float]:
    mode = parse(("continuous", "ondemand"), update_mode, DOING, "update_mode")
    if (fps := parse(d.REAL, max_fps, DOING, "max_fps")) <= 0:
        raise invalid(DOING, "a positive max_fps", f"got {fps:g}")
    return mode == "continuous", 1 / fps


def parse_size(size: Sequence[int]) -> tuple[int, int]:
    width, height, layers = parse(d.EXTENT, size, DOING, "size")
    if not width or not height or layers != 1 or len(size) == 1:
        raise invalid(DOING, "a size of (width, height), each at least 1", f"got {brief(size)}")
    return width, height
