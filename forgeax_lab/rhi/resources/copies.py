"""The rules for copying texels."""

from ...spec import descriptors as d
from ...spec.descriptors import Fields, fields
from ...spec.errors import invalid, refused
from ...spec.formats import Format
from ...wgsl.semantics.types import round_up
from . import compatibility
from .texture import Extent, Texture


def check_region(info: Fields, size: Extent, doing: str, path: str) -> Format:
    """Check that a box lies within one mip level of a texture, and give the format of the chosen aspect."""
    texture: Texture = info["texture"]
    level, origin, format = info["mip_level"], info["origin"], texture._format.aspect(info["aspect"])
    if format is None:
        raise invalid(doing, f"an aspect that {texture.format} has, for {path}", f"got {info['aspect']}")
    if level >= texture.mip_level_count:
        raise refused(doing, f"a mip_level below {texture.mip_level_count} for {path}", f"got {level}")
    block, whole = (*format.block, 1), texture._mip_size(level)
    if size == whole and block == (1, 1, 1) and not any(origin):
        return format
    whole = texture._stored_size(level)
    if any(start + length > side for start, length, side in zip(origin, size, whole, strict=True)):
        hint = f"got origin {origin} + size {size}; sizes are (width, height, layers)"
        raise refused(doing, f"a region within the {whole} of {texture.title}, mip {level}", hint)
    if any(start % step or length % step for start, length, step in zip(origin, size, block, strict=True)):
        expected = f"whole blocks of {format.block} for {format.name}"
        raise refused(doing, expected, f"got origin {origin} and size {size}")
    if (not format.is_color or texture.sample_count > 1) and size[:2] != whole[:2]:
        raise refused(doing, f"all {whole[:2]} of a depth, stencil or multisampled texture", f"got {size[:2]}")
    return format


def check_linear(info: Fields, size: Extent, into_texture: bool, doing: str, path: str) -> Format:
    """Check a copy between a texture and plain bytes."""
    format, texture = check_region(info, size, doing, path), info["texture"]
    if texture.sample_count > 1:
        hint = f"{texture.title} is multisampled; resolve it in a render pass"
        raise refused(doing, "a texture with one sample", hint)
    if not format.is_color and (format.dtype is None or (into_texture and format.name == "depth32float")):
        expected = "a depth or stencil aspect that has bytes: stencil8, depth16unorm, or depth32float as a source"
        raise refused(doing, expected, f"got {format.name}; choose one with aspect=, or use depth32float")
    if texture._core.backend.compatibility and not into_texture:
        compatibility.check_readable(texture, format, doing)
    return format


def row_bytes(format: Format, width: int) -> int:
    return width // format.block[0] * format.block_bytes


def check_layout(layout: Fields, format: Format, size: Extent, available: int, in_buffer: bool, doing: str) -> Fields:
    """Check how rows and images lie in `available` bytes, and give that with `rows_per_image` filled in."""
    offset, pitch, image_rows = layout["offset"], layout["bytes_per_row"], layout["rows_per_image"]
    row, rows, images = row_bytes(format, size[0]), size[1] // format.block[1], size[2]
    align = 256 if in_buffer else 1
    if (rows > 1 or images > 1) if pitch is None else (pitch < max(row, 1) or pitch % align):
        expected = f"a bytes_per_row of at least {row}" + ", and a multiple of 256" * in_buffer
        hint = f"got {pitch}; for {size[0]} texels of {format.name}, use {round_up(max(row, 1), align)}"
        raise invalid(doing, expected, hint)
    if image_rows is not None and image_rows < rows:
        raise invalid(doing, f"a rows_per_image of at least {rows}", f"got {image_rows}")
    if in_buffer and offset % (step := format.block_bytes if format.is_color else 4):
        raise refused(doing, f"an offset that is a multiple of {step}", f"got {offset}")
    image_rows = image_rows or rows or None
    needed = (pitch or 0) * ((image_rows or 0) * (images - 1) + max(rows - 1, 0)) + row * bool(rows) if images else 0
    if offset + needed > available:
        hint = f"there are {available}; {size} texels of {format.name} take {needed}, from offset {offset}"
        raise refused(doing, f"at least {offset + needed} bytes", hint)
    given = {"offset": offset, "bytes_per_row": pitch, "rows_per_image": image_rows}
    return fields(d.TEXEL_BUFFER, **{**layout, **{key: value for key, value in given.items() if value is not None}})


def check_texture_copy(source: Fields, destination: Fields, size: Extent, doing: str) -> None:
    a, b = source["texture"], destination["texture"]
    if (a.format.removesuffix("-srgb"), a.sample_count) != (b.format.removesuffix("-srgb"), b.sample_count):
        hint = f"got {a.format} x {a.sample_count} and {b.format} x {b.sample_count}; a copy converts nothing"
        raise refused(doing, "one format and one sample count", hint)
    for path, info in (("source", source), ("destination", destination)):
        if check_region(info, size, doing, path) is not info["texture"]._format:
            raise refused(doing, f"every aspect of {a.format}", f"{path} has aspect {info['aspect']}")
    if a._core.backend.compatibility and a.dimension == "3d" and source["origin"][2] + size[2] > 1:
        raise compatibility.lacking(doing, "OpenGL copies only a volume's first slice; read it, and upload that")
    if a._serial == b._serial and source["mip_level"] == destination["mip_level"]:
        apart = a.dimension == "2d" and abs(source["origin"][2] - destination["origin"][2]) >= max(size[2], 1)
        if not apart:
            raise refused(doing, "different mip levels or layers", f"both ends are the same part of {a.title}")
