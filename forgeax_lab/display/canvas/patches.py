"""Only the part of a frame that has changed goes to the page."""

from typing import Any, NamedTuple

import numpy as np
import simplejpeg
from numpy.typing import NDArray

from ..pictures import png

Pixels = NDArray[np.uint8]  # (height, width, 4)
_BLOCK = 16  # JPEG's, so that a patch's blocks lie where a whole frame's would


class Box(NamedTuple):
    left: int
    top: int
    right: int
    bottom: int

    def around(self, other: "Box | None") -> "Box":
        return self if other is None else Box(*map(min, self[:2], other[:2]), *map(max, self[2:], other[2:]))

    def split(self, pixels: int) -> tuple["Box", "Box | None"]:
        """The top rows, with about this many pixels, and the rest."""
        middle = self.top + max(1, pixels // (self.right - self.left))
        return (self, None) if middle >= self.bottom else (self._replace(bottom=middle), self._replace(top=middle))


def _span(changed: NDArray[np.bool_]) -> tuple[int, int]:
    first, last = int(changed.argmax()), len(changed) - int(changed[::-1].argmax())
    return first // _BLOCK * _BLOCK, min(-(-last // _BLOCK) * _BLOCK, len(changed))


def changed_box(pixels: Pixels, before: Pixels | None) -> Box | None:
    whole = Box(0, 0, pixels.shape[1], pixels.shape[0])
    if before is None or before.shape != pixels.shape:
        return whole
    now, then = (np.ascontiguousarray(image).view("u4")[..., 0] for image in (pixels, before))
    if all((now[edge] != then[edge]).any() for edge in (0, -1, np.s_[:, 0], np.s_[:, -1])):
        return whole
    differs = now != then
    if not (rows := differs.any(axis=1)).any():
        return None
    top, bottom = _span(rows)
    left, right = _span(differs[top:bottom].any(axis=0))
    return Box(left, top, right, bottom)


def opaque_png(pixels: Pixels) -> bytes:
    return png(pixels, level=1, opaque=True)


def patch(pixels: Pixels, box: Box, lossless: bool) -> tuple[dict[str, Any], bytes]:
    part = pixels[box.top : box.bottom, box.left : box.right]
    data = opaque_png(part) if lossless else simplejpeg.encode_jpeg(part, 80, "RGBA", "420", fastdct=True)
    return {"type": "image/png" if lossless else "image/jpeg", "at": box[:2], "size": pixels.shape[1::-1]}, data
