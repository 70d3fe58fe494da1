"""Between images as arrays and a format's bytes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..rhi.extension import Extent
from ..spec.errors import brief, invalid
from ..spec.formats import FORMATS, Format
from ..wgsl.host.convert import Given, as_array, as_pixels, convert, gpu_dtype

_BGRA = [2, 1, 0, 3]
_SUFFIXES = {"u1": "8unorm", "i1": "8snorm", "u2": "16uint", "i2": "16sint", "u4": "32uint", "i4": "32sint"}


def _is_stack(array: NDArray[Any], size: Extent) -> bool:
    """Whether its three axes are layers, rows and columns, rather than rows, columns and channels."""
    return size[2] > 1 or (array.shape == size[::-1] and array.shape[:2] != size[1::-1])


def as_image(data: Given, doing: str, dimension: str = "2d", size: Extent | None = None) -> NDArray[Any]:
    """`data` as (height, width, channels), or with layers before those, for a texture of `size` if that is known."""
    array = as_array(as_pixels(data), doing)
    if dimension == "1d" and array.ndim < 3:  # a row of values or of colours
        array = array[None] if array.ndim == 1 or len(array) > 1 else array
    if array.ndim == 2 or (array.ndim == 3 and (_is_stack(array, size) if size else dimension == "3d")):
        array = array[..., None]
    if array.ndim not in (3, 4) or not 1 <= array.shape[-1] <= 4 or array.dtype.names:
        cure = "; move the channels last with np.moveaxis(image, 0, -1)" if array.shape[:1] in ((3,), (4,)) else ""
        cure += '; a volume needs dimension="3d", and layers an axis for their channel' * (array.ndim == 3)
        expected = "an image of shape (height, width) or (height, width, 1 to 4 channels)"
        raise invalid(doing, expected, f"got {brief(array)}{cure}")
    return array * np.uint8(255) if array.dtype == bool else array


def format_for(image: NDArray[Any], doing: str, keeps_halves: bool = False) -> Format:
    """uint8 is unorm, floats are 32 bits wide, and other integers stay integers. RGB gains alpha."""
    floats = "16float" if keeps_halves and image.dtype == np.float16 else "32float"
    suffix = _SUFFIXES.get(gpu_dtype(image.dtype, doing).str[1:], floats)
    return FORMATS[{1: "r", 2: "rg"}.get(image.shape[-1], "rgba") + suffix]


def as_shaders_see(texels: NDArray[Any], format: Format) -> NDArray[Any]:
    """Texels as floats, in a new array. sRGB is left encoded."""
    if texels.dtype.kind == "f" or "norm" not in format.name:
        return texels.astype(np.result_type(texels.dtype, np.float32))
    return np.maximum(texels / np.float32(np.iinfo(texels.dtype).max), -1)


def from_srgb(encoded: NDArray[Any]) -> NDArray[Any]:
    return np.where(encoded <= 0.04045, encoded / 12.92, ((encoded + 0.055) / 1.055) ** 2.4)


def to_srgb(linear: NDArray[Any]) -> NDArray[Any]:
    return np.where(linear <= 0.0031308, 12.92 * linear, 1.055 * np.abs(linear) ** (1 / 2.4) - 0.055)


def encode(image: NDArray[Any], format: Format, doing: str) -> NDArray[Any]:
    """An image as the texels of `format`. Floats from 0 to 1 and uint8 from 0 to 255 mean the same colours."""
    if format.dtype is None:
        raise invalid(doing, "a format with plain channels", f"{format.name} is packed or compressed; give its bytes")
    dtype, normalised = np.dtype(format.dtype), "norm" in format.name
    one = np.iinfo(dtype).max if normalised else 1
    if image.dtype == np.uint8 and (dtype.kind == "f" or (normalised and dtype.itemsize > 1)):
        image = image / np.float32(255)
    if image.dtype.kind == "f" and normalised:
        low = -1 if dtype.kind == "i" else 0
        if not (image.min() >= low - 1e-4 and image.max() <= 1 + 1e-4):
            hint = f"got {image.min():g} to {image.max():g}; clip or scale them, or use a float format"
            raise invalid(doing, f"values from {low} to 1 for {format.name}", hint)
        image = np.rint(np.clip(image, low, 1).astype(np.float32) * one)
    image, channels = convert(image, dtype, doing), image.shape[-1]
    if format.channels == 4 and channels in (1, 3):
        whole = np.full((*image.shape[:-1], 4), one, dtype)
        whole[..., :3] = image
        image = whole
    elif channels != format.channels:
        raise invalid(doing, f"{format.channels} channel(s) for {format.name}", f"got {channels}")
    return image[..., _BGRA] if format.name.startswith("bgra") else image


def decode(rows: NDArray[np.uint8], format: Format) -> NDArray[Any]:
    """Rows of bytes as (layers, height, width, channels) in RGBA order, or as the bytes of each block."""
    if format.dtype is None:
        blocks = rows.reshape(*rows.shape[:2], -1, format.block_bytes)
        return _unpack(blocks.view("<u4"), format.name) if format.block == (1, 1) else blocks
    texels = rows.view(format.dtype).reshape(*rows.shape[:2], -1, format.channels)
    return texels[..., _BGRA] if format.name.startswith("bgra") else texels


def _unpack(words: NDArray[Any], name: str) -> NDArray[Any]:
    widths = np.array({"rg11b10ufloat": (11, 11, 10), "rgb9e5ufloat": (9, 9, 9, 5)}.get(name, (10, 10, 10, 2)), "u4")
    parts = words >> (np.cumsum(widths, dtype="u4") - widths) & (1 << widths) - 1
    if name == "rg11b10ufloat":  # the top bits of a half, without its sign
        return (parts << 15 - widths).astype("u2").view("f2").astype("f4")
    if name == "rgb9e5ufloat":
        return np.ldexp(parts[..., :3].astype("f4"), parts[..., 3:].astype("i4") - 24)
    return parts.astype("u2") if name.endswith("uint") else (parts / ((1 << widths) - 1)).astype("f4")
