"""Choose a part of a texture, read it as an array, and stage bytes for it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..rhi import Texture
from ..rhi.extension import Extent, about, check_linear, check_live, drawn_copy, layer_view, parse, runtime
from ..spec import descriptors as d, flags as f
from ..spec.enums import TextureAspect
from ..spec.errors import invalid
from ..wgsl.semantics.types import round_up
from . import texels


def region(
    texture: Texture, mip: int, layer: int | None, doing: str, aspect: str | None
) -> tuple[dict[str, Any], Extent, bool]:
    mip = parse(d.U32, mip, doing, "mip")
    if mip >= texture.mip_level_count:
        raise invalid(doing, f"a mip below {texture.mip_level_count}", f"got {mip}")
    known = about(texture)
    width, height, layers = known.stored_size(mip)
    size = (width, height, layers if layer is None else 1)
    usual = "depth-only" if known.format.has_depth else "all"
    aspect = usual if aspect is None else parse(TextureAspect, aspect, doing, "aspect")
    origin = (0, 0, 0 if layer is None else parse(d.U32, layer, doing, "layer"))
    if origin[2] >= layers:
        raise invalid(doing, f"a layer below {layers}", f"got {layer}")
    layered = layer is None and (layers > 1 or texture.dimension == "3d")
    return {"texture": texture, "mip_level": mip, "origin": origin, "aspect": aspect}, size, layered


def read_region(info: dict[str, Any], size: tuple[int, int, int], timeout: float | None = None) -> NDArray[Any]:
    doing = f"reading {(texture := info['texture']).title}"
    check_live(texture, doing)
    if not about(texture).can_copy:
        view = layer_view(texture, info["mip_level"], 0)
        copy = drawn_copy(texture.device, view, view.size, texture.format)
        return read_region({**info, "texture": copy, "mip_level": 0}, size, timeout)
    source = d.fields(d.TEXEL_TEXTURE, **info)
    format = check_linear(source, size, False, doing, "it")
    return texels.decode(runtime(texture).reader.read_texture(source, format, size, doing, timeout), format)


def staged(texture: Texture, rows: NDArray[np.uint8]) -> dict[str, Any]:
    """The source for a `copy_buffer_to_texture` of these bytes, whose last two axes are an image's rows."""
    padded = np.zeros((*rows.shape[:-1], round_up(rows.shape[-1], 256)), np.uint8)
    padded[..., : rows.shape[-1]] = rows
    buffer = texture.device.create_buffer_with_data(data=padded, usage=f.COPY_SRC, label="upload (internal)")
    return {"buffer": buffer, "bytes_per_row": padded.shape[-1], "rows_per_image": rows.shape[-2]}
