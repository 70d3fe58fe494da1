"""What the formats share: the limit on size, and the ways from texels to a file's numbers."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...spec.errors import RhiError, invalid
from ...spec.formats import Format
from ...wgsl.host.convert import convert
from ..texels import as_shaders_see, from_srgb

MAX_BYTES = 2 << 30


class Saving(NamedTuple):
    format: Format
    doing: str
    bits: int | None = None
    quality: int = 95
    clip: bool = False


def check_size(width: int, height: int, pixel_bytes: int, doing: str) -> None:
    """Call this with a header's numbers, before anything is decoded."""
    if (needed := width * height * pixel_bytes) > MAX_BYTES:
        hint = f"its {width:,} x {height:,} pixels take {needed / 2**30:,.1f} GiB"
        raise RhiError("limit-exceeded", doing, f"at most {MAX_BYTES >> 30} GiB of decoded pixels", hint)


def bits_for(how: Saving, kind: str, allowed: tuple[int, ...], usual: int) -> int:
    if how.bits not in (None, *allowed):
        raise invalid(how.doing, f"{' or '.join(map(str, allowed))} bits for {kind}", f"got {how.bits}")
    return how.bits or usual


def with_blue(texels: NDArray[Any]) -> NDArray[Any]:
    """Two channels are red and green, which a file would take for grey and alpha."""
    return np.pad(texels, ((0, 0), (0, 0), (0, 1))) if texels.shape[-1] == 2 else texels


def within(values: NDArray[Any], most: float, how: Saving) -> NDArray[Any]:
    """Values from 0 to `most`. A shader's rounding may have left them a little outside."""
    low, high = float(values.min()), float(values.max())
    if not how.clip and not (low >= -1e-4 and high <= most + 1e-4):
        found = "NaN" if np.isnan(low) else f"{low:g} to {high:g}"
        cure = "clip=True clips them, and an .exr file keeps them"
        raise invalid(how.doing, f"values from 0 to {most:g}", f"got {found}; {cure}")
    return np.fmin(np.fmax(values, 0, dtype="f8" if most > 1 else "f4"), most)


def quantised(texels: NDArray[Any], bits: int, how: Saving) -> NDArray[Any]:
    """Unsigned integers, whose whole range stands for 0 to 1 unless the texture holds integers itself."""
    dtype, most = np.dtype(f"u{bits // 8}"), (1 << bits) - 1
    if texels.dtype == dtype:
        return texels
    if how.format.scalar != "f32":
        return within(texels, most, how).astype(dtype)
    return np.rint(within(as_shaders_see(texels, how.format), 1, how) * most).astype(dtype)


def linear(texels: NDArray[Any], how: Saving) -> NDArray[Any]:
    """Floats as a shader sees them, which for an sRGB texture is in linear light."""
    if how.format.scalar != "f32":
        return convert(texels, np.dtype("f4"), how.doing, "the texture")
    values = as_shaders_see(texels, how.format)
    if how.format.name.endswith("-srgb"):
        values[..., :3] = from_srgb(values[..., :3])
    return values
