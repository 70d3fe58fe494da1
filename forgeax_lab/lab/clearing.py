"""Fill every level and layer of a texture with one value."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..images import texels
from ..images.regions import region, staged
from ..rhi import CommandEncoder, Texture
from ..rhi.extension import about, layer_view, row_bytes
from ..spec import flags as f
from ..spec.errors import brief, invalid
from ..spec.formats import Format
from ..wgsl.host.convert import convert


def _channels(value: object, format: Format, doing: str) -> NDArray[np.float64]:
    """A number for each channel, which the format can hold."""
    given = convert(value, np.dtype("f8"), doing, "the value")
    count = format.channels if format.is_color else 1
    given = np.append(given, 1) if (given.shape, count) == ((3,), 4) else given
    if given.shape not in ((), (count,)):
        raise invalid(doing, f"one number, or {count} for {format.name}", f"got {brief(value)}")
    numbers = np.broadcast_to(given, count)
    if format.is_color and format.dtype is not None:
        texels.encode(numbers[None], format, doing)
    elif format.name == "stencil8":
        convert(numbers, np.dtype("u1"), doing, "the value")
    else:
        most = {"rgb10a2uint": (1023, 1023, 1023, 3), "rg11b10ufloat": 64512, "rgb9e5ufloat": 65408}.get(format.name, 1)
        if not ((numbers >= 0) & (numbers <= most)).all():
            raise invalid(doing, f"values from 0 to {most} for {format.name}", f"got {brief(value)}")
    return numbers


def _by_passes(texture: Texture, numbers: list[float], encoder: CommandEncoder) -> None:
    format, is_volume = about(texture).format, texture.dimension == "3d"
    aspects = [""] if format.is_color else [f"{name}_" for name in ("depth", "stencil") if name in format.name]
    target: dict[str, Any] = {f"{aspect}load_op": "clear" for aspect in aspects}
    target |= {f"{aspect}store_op": "store" for aspect in aspects}
    if format.is_color:
        target["clear_value"] = (*numbers, 0, 0, 0)[:4]
    else:
        target |= {"depth_clear_value": numbers[0]} if format.has_depth else {"stencil_clear_value": int(numbers[0])}
    for mip in range(texture.mip_level_count):
        volume = texture.create_view(base_mip_level=mip, mip_level_count=1) if is_volume else None
        for layer in range(about(texture).mip_size(mip)[2]):
            one = target | (
                {"view": volume, "depth_slice": layer} if volume else {"view": layer_view(texture, mip, layer)}
            )
            colors, depth = ([one], None) if format.is_color else ([], one)
            encoder.begin_render_pass(color_attachments=colors, depth_stencil_attachment=depth, label="clear").end()


def _by_copies(texture: Texture, numbers: NDArray[np.float64], encoder: CommandEncoder, doing: str) -> None:
    """One image is uploaded, and copied to every layer of every level."""
    format = about(texture).format
    if format.name.endswith("-srgb"):
        numbers = np.append(texels.to_srgb(numbers[:3]), numbers[3])
    is_zero = format.block == (1, 1) and not numbers.any()
    texel = np.zeros(format.block_bytes, "u1") if is_zero else texels.encode(numbers[None], format, doing)
    row = np.tile(np.frombuffer(texel.tobytes(), "u1"), texture.width)
    source = staged(texture, np.broadcast_to(row, (texture.height, row_bytes(format, texture.width))))
    for mip in range(texture.mip_level_count):
        info, (width, height, layers), _ = region(texture, mip, None, doing, None)
        for layer in range(layers):
            encoder.copy_buffer_to_texture(source, {**info, "origin": (0, 0, layer)}, (width, height, 1))


def clear(texture: Texture, value: object, encoder: CommandEncoder, doing: str) -> None:
    format = about(texture).format
    numbers = _channels(int(format.has_depth) if value is None else value, format, doing)
    if not format.is_color or (texture.usage & f.RENDER_ATTACHMENT and np.isfinite(numbers).all()):
        _by_passes(texture, numbers.tolist(), encoder)
    else:
        _by_copies(texture, numbers, encoder, doing)
