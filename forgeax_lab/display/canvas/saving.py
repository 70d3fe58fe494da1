"""A canvas's frames as a picture, an animation or a video in a file."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ...images import files
from ...images.files.common import Saving
from ...interop.mp4 import write_mp4
from ...rhi.extension import parse
from ...spec import descriptors as d
from ...spec.aliases import FilePath
from ...spec.errors import RhiError, brief, invalid
from ...spec.formats import FORMATS
from ...spec.storage import replacing
from .patches import Pixels

DOING = "saving a canvas"
_ANIMATIONS = {".png": "PNG", ".apng": "PNG", ".gif": "GIF", ".webp": "WEBP", ".mp4": "MP4"}
_MAX_PIXELS = 1 << 29  # Pillow holds every frame


def _write_animation(file: BinaryIO, frames: Iterator[Pixels], format: str, fps: float) -> None:
    first, *rest = (Image.fromarray(pixels).convert("RGB") for pixels in frames)
    tick = 10 if format == "GIF" else 1  # milliseconds; rounding each end, not each length, keeps the pace
    lengths = (np.diff(np.rint(np.arange(len(rest) + 2) * 1000 / fps / tick)) * tick).astype(int).tolist()
    animation = {"save_all": True, "append_images": rest, "duration": lengths, "loop": 0} if rest else {}
    first.save(file, format, lossless=True, **animation)


def _of_one_size(frames: Iterator[Pixels], size: tuple[int, int]) -> Iterator[Pixels]:
    for pixels in frames:
        if (now := pixels.shape[1::-1]) != size:
            raise invalid(DOING, f"frames of one size, {size}", f"the canvas became {now}")
        yield pixels


def save(
    path: FilePath,
    frames: int | None,
    fps: float,
    size: tuple[int, int],
    read: Callable[[bool], NDArray[Any]],
    next_frame: Callable[[float], Pixels],
) -> None:
    """`read(hdr)` gives the last frame, and `next_frame(dt)` draws another."""
    suffix = Path(str(path)).suffix.lower()
    if (format := _ANIMATIONS.get(suffix)) is None:
        if suffix not in files.SUFFIXES or frames is not None:
            known = _ANIMATIONS | (files.SUFFIXES if frames is None else {})
            raise invalid(DOING, f"a path that ends in {', '.join(known)}", f"got {brief(str(path))}")
        hdr = files.SUFFIXES[suffix] != "jpeg"
        return files.save(path, read(hdr), Saving(FORMATS["rgba32float" if hdr else "rgba8unorm"], DOING, clip=True))
    if format == "MP4" and frames is None:
        raise invalid(DOING, "frames= for a video", "got none; frames=90 is 3 seconds at the usual fps")
    fps, count = parse(d.REAL, fps, DOING, "fps"), 1 if frames is None else parse(d.U32, frames, DOING, "frames")
    fastest = 50 if format == "GIF" else 1000
    if not count or not 0 < fps <= fastest:
        raise invalid(DOING, f"at least 1 frame, at up to {fastest} a second", f"got {count} at {fps:g}")
    if format != "MP4" and count * size[0] * size[1] > _MAX_PIXELS:
        hint = f"got {count} frames of {size}; an .mp4 file may have more"
        raise RhiError("limit-exceeded", DOING, f"at most {_MAX_PIXELS:,} pixels in all", hint)
    pictures = (read(False) if frames is None else next_frame(1 / fps) for _ in range(count))
    with replacing(path) as file:
        if format == "MP4":
            write_mp4(file, _of_one_size(pictures, size), size, fps, DOING)
        else:
            _write_animation(file, pictures, format, fps)
