"""A canvas's frames as a picture or an animation in a file."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image

from ...rhi.extension import parse
from ...spec import descriptors as d
from ...spec.aliases import FilePath
from ...spec.errors import RhiError, brief, invalid
from ...spec.storage import replacing
from .patches import Pixels

DOING = "saving a canvas"
_FORMATS = {".png": "PNG", ".apng": "PNG", ".gif": "GIF", ".webp": "WEBP"}
_MAX_PIXELS = 1 << 29  # Pillow holds every frame


def save(
    path: FilePath, frames: int | None, fps: float, size: tuple[int, int], next_frame: Callable[[float], Pixels]
) -> None:
    """`next_frame(dt)` steps and reads, or with 0 only reads."""
    if (format := _FORMATS.get(Path(str(path)).suffix.lower())) is None:
        hint = f"got {brief(str(path))}; for other formats, read() gives the pixels and read(hdr=True) the floats"
        raise invalid(DOING, f"a path that ends in {', '.join(_FORMATS)}", hint)
    fps, count = parse(d.REAL, fps, DOING, "fps"), 1 if frames is None else parse(d.U32, frames, DOING, "frames")
    fastest = 50 if format == "GIF" else 1000
    if not count or not 0 < fps <= fastest:
        raise invalid(DOING, f"at least 1 frame, at up to {fastest} a second", f"got {count} at {fps:g}")
    if count * size[0] * size[1] > _MAX_PIXELS:
        hint = f"got {count} frames of {size}"
        raise RhiError("limit-exceeded", DOING, f"at most {_MAX_PIXELS:,} pixels in all", hint)
    dt = 0 if frames is None else 1 / fps
    with replacing(path) as file:
        first, *rest = (Image.fromarray(next_frame(dt)).convert("RGB") for _ in range(count))
        tick = 10 if format == "GIF" else 1  # milliseconds; rounding each end, not each length, keeps the pace
        lengths = (np.diff(np.rint(np.arange(count + 1) * 1000 / fps / tick)) * tick).astype(int).tolist()
        animation = {"save_all": True, "append_images": rest, "duration": lengths, "loop": 0} if rest else {}
        first.save(file, format, lossless=True, **animation)
