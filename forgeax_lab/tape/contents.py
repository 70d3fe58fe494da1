"""Take a resource's bytes, and put them back."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..rhi import Blas, Texture
from ..rhi.extension import about, bindable, blit, drawn_copy, layer_view, row_bytes, runtime
from ..spec import flags as f
from ..spec.formats import FORMATS, Format

Part = tuple[int, str]  # a mip and an aspect


def parts(texture: Texture) -> Iterator[Part]:
    format = about(texture).format
    aspects = ["all"] if format.is_color else ["depth-only"] * format.has_depth + ["stencil-only"] * format.has_stencil
    return ((mip, aspect) for mip in range(texture.mip_level_count) for aspect in aspects)


def _extent(texture: Texture, mip: int, aspect: str) -> tuple[Format, tuple[int, int, int], dict[str, int]]:
    """Depth is kept as float32, whatever its format."""
    format = FORMATS[{"depth-only": "r32float", "stencil-only": "stencil8"}.get(aspect, texture.format)]
    size = about(texture).stored_size(mip)
    return format, size, {"bytes_per_row": row_bytes(format, size[0]), "rows_per_image": size[1] // format.block[1]}


def read_part(texture: Texture, mip: int, aspect: str) -> NDArray[np.uint8]:
    device, (format, size, layout) = texture.device, _extent(texture, mip, aspect)
    if aspect != "depth-only" and about(texture).can_copy:
        place = {"texture": texture, "mip_level": mip, "aspect": aspect}
        return np.frombuffer(device.queue.read_texture(place, layout, size), np.uint8)
    views = (layer_view(bindable(texture), mip, layer, aspect) for layer in range(size[2]))
    drawn = "r32uint" if aspect == "depth-only" else format.name  # OpenGL cannot render to r32float
    return np.concatenate([read_part(drawn_copy(device, view, size, drawn), 0, "all") for view in views])


def write_part(texture: Texture, mip: int, aspect: str, data: bytes | None) -> None:
    """None stands for zeros."""
    device, (format, size, layout) = texture.device, _extent(texture, mip, aspect)
    if aspect != "depth-only":
        data = bytes(layout["bytes_per_row"] * layout["rows_per_image"] * size[2]) if data is None else data
        device.queue.write_texture({"texture": texture, "mip_level": mip, "aspect": aspect}, data, layout, size)
        return
    floats = device.create_texture(size=size, format=format.name, usage=f.TEXTURE_BINDING | f.TEXTURE_COPY_DST)
    if data is not None:
        device.queue.write_texture({"texture": floats}, data, layout, size)
    for layer in range(size[2]):
        blit(layer_view(floats, 0, layer), layer_view(texture, mip, layer))


def clear(texture: Texture) -> None:
    """Zero a texture with passes, which is the one way for several samples, and on OpenGL for a stencil."""
    is_color, encoder = about(texture).format.is_color, texture.device.create_command_encoder()
    operations: dict[str, Any] = {} if is_color else {"depth_clear_value": 0}
    for aspect in [""] if is_color else ["depth_", "stencil_"]:
        operations |= {f"{aspect}load_op": "clear", f"{aspect}store_op": "store"}
    for mip, layer in product(range(texture.mip_level_count), range(texture.size[2])):
        attachment = {"view": layer_view(texture, mip, layer), **operations}
        encoder.begin_render_pass(
            color_attachments=[attachment] * is_color, depth_stencil_attachment=None if is_color else attachment
        ).end()
    texture.device.queue.submit([encoder.finish()])


def geometry_of(blas: Blas) -> Iterator[list[NDArray[Any]]]:
    """Vertices, and indices where it has them, that build each geometry as it stands. Its own may be long gone."""
    seen = about(blas)
    triangles = np.split(runtime(blas).rays.triangles(blas), np.cumsum(seen.counts)[:-1])
    for sizes, corners in zip(seen.descriptor["geometries"], triangles, strict=True):
        if sizes["index"] is None:
            yield [corners]
            continue
        active, count, dtype = ~np.isnan(corners[:, 0, 0]), sizes["vertex_count"], np.dtype(sizes["index"]["format"])
        distinct, which = np.unique(corners[active].view("V12").ravel(), return_inverse=True)
        indices = np.full(corners.shape[:2], min(count, np.iinfo(dtype).max), dtype)  # past the end is inactive
        indices[active] = which.reshape(-1, 3)
        yield [np.append(distinct.view("f4"), np.zeros(3 * (count - len(distinct)), "f4")), indices]
