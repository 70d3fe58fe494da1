"""JPEG, through Pillow."""

import io
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ...spec.errors import RhiError
from ...wgsl.host.convert import as_pixels
from .common import Saving, bits_for, check_size, quantised, with_blue


def read(file: BinaryIO, doing: str) -> NDArray[Any]:
    try:
        image = Image.open(file, formats=["JPEG"])
    except Image.DecompressionBombError as error:
        raise RhiError("limit-exceeded", doing, "at most twice PIL.Image.MAX_IMAGE_PIXELS", str(error)) from None
    except Image.UnidentifiedImageError:
        raise ValueError("its header is damaged or cut short, or it has more than 8 bits a channel") from None
    check_size(*image.size, 4, doing)
    return np.asarray(as_pixels(image))


def encode(texels: NDArray[Any], how: Saving) -> bytes:
    pixels, file = with_blue(quantised(texels[..., :3], bits_for(how, "JPEG", (8,), 8), how)), io.BytesIO()
    image = Image.fromarray(pixels[..., 0] if pixels.shape[-1] == 1 else pixels)
    image.save(file, "JPEG", quality=how.quality, subsampling="4:4:4")
    return file.getvalue()
