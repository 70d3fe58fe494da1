"""A canvas's frames as a picture or an animation in a file."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ...rhi.extension import parse
from ...spec import descriptors as d
from ...spec.errors import RhiError, brief, invalid
from ...spec.storage import replacing

DOING = "saving a canvas"
_FORMATS = {".png": "PNG", ".apng": "PNG", ".gif": "GIF", ".webp": "WEBP"}
_MAX_PIXELS = 1 << 29  # Pillow holds every frame


def save(
    path: Any, frames: Any, fps: Any, size: tuple[int, int], next_frame: Callable[[float], NDArray[np.uint8]]
) -> None:
    """`next_frame(dt)` steps and reads, or with 0 only reads."""
    if (format := _FORMATS.get(Path(str(path)).suffix.lower())) is None:
        hint = f"got {brief(str(path))}; for other formats, read() gives the pixels and read(hdr=True) the floats"
        raise invalid(DOING, f"a path that ends in {', '.join(_FORMATS)}", hint)
    fps, count = parse(d.REAL, fps, DOING, "fps"), 1 if frames is None else parse(d.U32, frames, DOING, "frames")
    if not count or not 0 < fps <= (50 if format == "GIF" else 1000):
        raise invalid(
            DOING, f"at least 1 frame, at up to {50 if format == 'GIF' else 1000} a second", f"got {count} at {fps:g}"
        )
    if count * size[0] * size[1] > _MAX_PIXELS:
        raise RhiError(
            "limit-exceeded", DOING, f"at most {_MAX_PIXELS:,} pixels in all", f"got {count} frames of {size}"
        )
    with replacing(path) as file:
        first, *rest = (
            Image.fromarray(next_frame(0 if frames is None else 1 / fps)).convert("RGB") for _ in range(count)
        )
        tick = 10 if format == "GIF" else 1  # milliseconds; rounding each end, not each length, keeps the pace
        lengths = (np.diff(np.rint(np.arange(count + 1) * 1000 / fps / tick)) * tick).astype(int).tolist()
        animation = {"save_all": True, "append_images": rest, "duration": lengths, "loop": 0} if rest else {}
        first.save(file, format, lossless=True, **animation)
