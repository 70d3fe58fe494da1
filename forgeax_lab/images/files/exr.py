"""EXR, through OpenEXR."""

import io
from typing import Any, BinaryIO

import numpy as np
import OpenEXR
from numpy.typing import NDArray

from ...spec.errors import invalid
from ...wgsl.host.convert import convert
from .common import Saving, bits_for, check_size, linear

# The channels that make a texture's, in order of preference.
_CHANNELS = ("RGBA", "RGB", "YYYA", "RG", "XYZ", "Y")
_CURE = "read it with OpenEXR.File(path), and pass the array"


def _box(window: Any) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The first row and column, and those past the last."""
    low, high = np.array(window, np.int64)[:, ::-1]
    return low, high + 1


def _chosen(names: list[str], doing: str) -> list[str]:
    """Those of the unnamed layer, or else of the only one that is a picture."""
    if len(names) == 1:
        return names
    pictures = {}
    for layer in {name[: name.rfind(".") + 1] for name in names}:
        wishes = ([layer + letter for letter in letters] for letters in _CHANNELS)
        if found := next((wish for wish in wishes if set(wish) <= set(names)), None):
            pictures[layer] = found
    if "RY" in names or ("" not in pictures and len(pictures) != 1):
        listed = ", ".join(names[:12]) + ", ..." * (len(names) > 12)
        raise invalid(doing, "one picture, with the channels R, G and B, or Y", f"it has {listed}; {_CURE}")
    return pictures.get("") or pictures.popitem()[1]


def _displayed(pixels: NDArray[Any], header: dict[str, Any]) -> NDArray[Any]:
    """The display window, of which a file may store less, or more."""
    (low, high), (first, end) = _box(header["dataWindow"]), _box(header["displayWindow"])
    shown = np.zeros((*(end - first), pixels.shape[-1]), pixels.dtype)
    start, stop = np.maximum(low, first), np.minimum(high, end)
    if (start < stop).all():
        shown[*map(slice, start - first, stop - first)] = pixels[*map(slice, start - low, stop - low)]
    return shown


def read(file: BinaryIO, doing: str) -> NDArray[Any]:
    headers = [dict(part.header) for part in OpenEXR.File(file, header_only=True).parts]
    for header in headers:  # the library decodes every channel of every part
        if header.get("type") in (OpenEXR.deepscanline, OpenEXR.deeptile):
            raise invalid(doing, "a flat image", f"it is deep, with many samples in a pixel; {_CURE}")
        for low, high in _box(header["dataWindow"]), _box(header["displayWindow"]):
            height, width = (high - low).tolist()
            check_size(width, height, 4 * max(sum(len(one["channels"]) for one in headers), 4), doing)
    names = _chosen([channel.name for channel in headers[0]["channels"]], doing)
    if any(one.xSampling * one.ySampling != 1 for one in headers[0]["channels"] if one.name in names):
        raise invalid(doing, "a value for every pixel", f"its channels are subsampled; {_CURE}")
    file.seek(0)
    parts = OpenEXR.File(file, separate_channels=True).parts
    if len(parts) != len(headers):  # it leaves out a part that it cannot decode
        raise ValueError("its pixels are damaged or cut short")
    return _displayed(np.stack([parts[0].channels[name].pixels for name in names], axis=-1), headers[0])


def encode(texels: NDArray[Any], how: Saving) -> bytes:
    bits = bits_for(how, "EXR", (16, 32), 16 if texels.dtype == np.float16 else 32)
    if how.format.scalar == "u32" and bits == 32:
        values = texels.astype("u4")
    else:
        values = texels if how.format.scalar != "f32" else linear(texels, how)
        values = convert(values, np.dtype(f"f{bits // 8}"), how.doing, "the texture")
    names, file = "Y" if values.shape[-1] == 1 else "RGBA"[: values.shape[-1]], io.BytesIO()
    channels = {name: np.ascontiguousarray(values[..., index]) for index, name in enumerate(names)}
    OpenEXR.File({"compression": OpenEXR.ZIP_COMPRESSION, "type": OpenEXR.scanlineimage}, channels).write(file)
    return file.getvalue()
