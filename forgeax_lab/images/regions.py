"""Choose a part of a texture, and read it as an array."""

from typing import Any

from numpy.typing import NDArray

from ..rhi import Texture
from ..rhi.extension import Extent, about, check_linear, check_live, drawn_copy, layer_view, parse, runtime
from ..spec import descriptors as d
from ..spec.enums import TextureAspect
from ..spec.errors import invalid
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
