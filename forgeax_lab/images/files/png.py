"""PNG. Pillow would cut 16-bit colour to 8 bits, so libpng does the pixels, through imagecodecs."""

from typing import Any, BinaryIO

import imagecodecs
import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, PngImagePlugin

from .common import Saving, bits_for, check_size, quantised, with_blue

_BIT_DEPTH = 24  # its place in the file


def _upright(pixels: NDArray[Any], orientation: object) -> NDArray[Any]:
    """EXIF's orientations from 5 on exchange rows and columns."""
    pixels = pixels.swapaxes(0, 1) if orientation in (5, 6, 7, 8) else pixels
    return pixels[:: -1 if orientation in (3, 4, 7, 8) else 1, :: -1 if orientation in (2, 3, 6, 7) else 1]


def read(file: BinaryIO, doing: str) -> NDArray[Any]:
    header = PngImagePlugin.PngImageFile(file)
    file.seek(0)
    data = file.read()
    check_size(*header.size, 16 if data[_BIT_DEPTH] == 16 else 4, doing)
    pixels = np.atleast_3d(imagecodecs.png_decode(data))
    pixels = pixels[..., [0, 0, 0, 1]] if pixels.shape[-1] == 2 else pixels
    # A PNG's own getexif would decode the pixels again.
    return _upright(pixels, super(PngImagePlugin.PngImageFile, header).getexif().get(ExifTags.Base.Orientation))


def encode(texels: NDArray[Any], how: Saving) -> bytes:
    bits = bits_for(how, "PNG", (8, 16), 8 if texels.itemsize == 1 else 16)
    return bytes(imagecodecs.png_encode(np.ascontiguousarray(with_blue(quantised(texels, bits, how)))))
