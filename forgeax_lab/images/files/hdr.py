"""Radiance's RGBE, through imagecodecs, which heeds neither a header's orientation nor its colour space."""

import re
from typing import Any, BinaryIO

import imagecodecs
import numpy as np
from numpy.typing import NDArray

from ...spec.errors import invalid
from .common import Saving, bits_for, check_size, linear, with_blue, within

_SIZE = re.compile(rb"\n\r?\n([-+][XY]) +(\d+) +([-+][XY]) +(\d+) *\r?\n")
_LARGEST = 255 * 2.0**119


def read(file: BinaryIO, doing: str) -> NDArray[Any]:
    data = file.read()
    if (size := _SIZE.search(data)) is None or size[1][1] == size[3][1]:
        raise ValueError("its header does not end in a size, such as -Y 480 +X 640")
    if b"\nFORMAT=32-bit_rle_xyze" in data[: size.start()]:
        raise invalid(doing, "RGB colours", "it holds CIE XYZ; convert it with Radiance's ra_xyze -r")
    lines, length, axes = int(size[2]), int(size[4]), (size[1], size[3])
    check_size(length, lines, 16, doing)
    pixels = np.empty((lines, length, 3), "f4")
    try:
        imagecodecs.rgbe_decode(data[size.end() :], header=False, rle=True, out=pixels)
    except ValueError as error:
        if "not all input decoded" not in str(error):  # which it says of a whole picture with a newline after it
            raise
    pixels = pixels.swapaxes(0, 1) if axes[0].endswith(b"X") else pixels
    return pixels[:: -1 if b"+Y" in axes else 1, :: -1 if b"-X" in axes else 1]


def encode(texels: NDArray[Any], how: Saving) -> bytes:
    bits_for(how, "HDR", (8,), 8)
    values = within(with_blue(linear(texels[..., :3], how)), _LARGEST, how)
    pixels = np.ascontiguousarray(np.broadcast_to(values, (*values.shape[:2], 3)), "f4")
    # Noise grows under run lengths, past the room that the library would leave.
    return bytes(imagecodecs.rgbe_encode(pixels, out=2 * pixels.size + 1024))
