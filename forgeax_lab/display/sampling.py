"""Bounded looks at buffers and textures. They change nothing, and give up on a busy GPU."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..lab.buffer import Buffer
from ..lab.texels import decode
from ..lab.texture import Texture
from ..rhi.arguments import parse
from ..spec import descriptors as d
from ..spec.formats import Format
from ..wgsl.link import packaged

PATIENCE = 0.25  # seconds
BUFFER_BYTES = 1 << 16
_DIRECT_BYTES = 1 << 20


def buffer_sample(buffer: Buffer) -> tuple[NDArray[Any], bool]:
    """The buffer's values, or its first rows, or its first elements as a flat list; and whether that is all of them."""
    layout = buffer._layout
    if layout.nbytes > BUFFER_BYTES and layout.outer:
        rows = BUFFER_BYTES // (layout.nbytes // layout.outer[0])
        layout = replace(layout, outer=(rows, *layout.outer[1:]) if rows else (BUFFER_BYTES // layout.element.stride,))
    elif layout.nbytes > 16 * BUFFER_BYTES:
        raise OverflowError("one record of this size is too large to show; use read()")
    return buffer._read_rows(layout, 0, np.empty(layout.shape, layout.dtype), PATIENCE), layout is buffer._layout


def texture_sample(
    texture: Texture,
    mip: int,
    layer: int,
    side: int | None,
    patience: float | None = PATIENCE,
    window: tuple[int, int, int, int] | None = None,
) -> tuple[NDArray[Any], Format, int]:
    """Every n-th texel of one mip and layer, at most `side` each way. Returns them with their format, and n.

    `window` is the x, y, width and height of the part to look at.
    """
    info, _, _ = texture._region(mip, layer, doing := f"looking at {texture._name}", None)
    format = texture._format.aspect(info["aspect"]) or texture._format
    x, y, width, height = window or (0, 0, *texture._mip_size(mip)[:2])
    info["origin"] = parse(d.ORIGIN, (x, y, info["origin"][2]), doing, "the window")
    whole = (width, height) == texture._mip_size(mip)[:2]
    step = math.ceil(max(width, height) / side) if side else 1
    has_bytes = (
        texture._can_copy
        and texture.sample_count == 1
        and format.block == (1, 1)
        and format.name != "depth24plus"
        and (whole or format.is_color)
    )
    small = step == 1 or width * height * format.block_bytes <= _DIRECT_BYTES
    if has_bytes and (small or not texture._core.backend.executes or not texture.device.caps.compute):
        return texture._read(info, (width, height, 1), patience)[0, ::step, ::step], format, step
    if has_bytes and format.is_color:  # compiling a shader takes longer than a repr may
        source = parse(d.TEXEL_TEXTURE, info, doing, "", texture._core)
        return (
            decode(texture._core.reader.read_grid(source, format, (width, height), step, doing, patience), format)[0],
            format,
            step,
        )
    grid = (-(-width // step), -(-height // step))
    return _through_a_shader(texture, format, info, grid, step, patience), format, step


def _through_a_shader(
    texture: Texture, format: Format, info: dict[str, Any], grid: tuple[int, int], step: int, patience: float | None
) -> NDArray[Any]:
    """A shader reads only the texels that are wanted, and decodes any format."""
    device, scalar, layer = texture._device, format.scalar, info["origin"][2]
    kind = "multisampled_2d" if texture.sample_count > 1 else texture.dimension
    place = {"1d": "at.x", "3d": "vec3(at, grid.layer)"}.get(kind, "at")
    source = f"@group(0) @binding(0) var source: texture_{kind}<{scalar}>;\n"
    source += f"fn texel(at: vec2u) -> vec4<{scalar}> {{ return textureLoad(source, {place}, 0); }}"
    part = {"base_mip_level": info["mip_level"], "mip_level_count": 1, "base_array_layer": layer * (kind != "3d")}
    view = texture._bindable().create_view(dimension=texture.dimension, aspect=info["aspect"], **part)
    out = device.zeros((*grid[::-1], 4), "u4", label="texture sample (internal)")
    shader = packaged(__package__, "sample")
    device.kernel(shader.changed(shader + source), label="texture sample (internal)")(
        source=view,
        texels=out,
        grid={"size": grid, "origin": info["origin"][:2], "step": step, "layer": layer},
        threads=grid,
    )
    texels = out._read_rows(out._layout, 0, np.empty(out.shape, "u4"), patience).view(scalar[0] + "4")[
        ..., : format.channels
    ]
    if format.name.endswith("-srgb"):  # the shader saw linear light
        linear = texels[..., :3]
        texels[..., :3] = np.where(linear <= 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)
    return texels
