"""Bounded looks at buffers and textures. They change nothing, and give up on a busy GPU."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..images.regions import read_region, region
from ..images.texels import decode, to_srgb
from ..lab.buffer import Buffer
from ..lab.texture import Texture
from ..rhi.extension import about, bindable, parse, read_rows, runtime
from ..spec import descriptors as d
from ..spec.flags import MAP_READ
from ..spec.formats import Format
from ..wgsl.host.layout import Layout
from ..wgsl.link import packaged

PATIENCE = 0.25  # seconds
_WHOLE_BYTES = 8 << 20  # a buffer up to this size is read whole
_WHOLE_BYTES_FROM_A_PAGE = 1 << 18
_PIECE_BYTES = 1 << 19  # at a time, since the staging memory for it stays
_LOOKING = "looking at a buffer"
_HEAD_BYTES = 1 << 16
_RUNS, _RUN_BYTES = 256, 1024  # of a larger one, this many stretches are read
_DIRECT_BYTES = 1 << 20


class BufferSample(NamedTuple):
    """`head` is the first of `total` rows, or of the elements if rows are long.

    `values` is everything, unless `part` says in words what it is.
    """

    head: NDArray[Any]
    total: int
    values: NDArray[Any]
    part: str = ""


def buffer_sample(buffer: Buffer) -> BufferSample:
    whole, core = about(buffer).layout, runtime(buffer)
    most = _WHOLE_BYTES if core.backend.page is None else _WHOLE_BYTES_FROM_A_PAGE

    def first(layout: Layout) -> NDArray[Any]:
        memory = np.empty(layout.nbytes, np.uint8)
        for start in range(0, layout.nbytes, _PIECE_BYTES):
            core.reader.read_buffer(buffer, start, memory[start : start + _PIECE_BYTES], _LOOKING, PATIENCE)
        return _unpacked(layout, memory)

    if whole.nbytes <= most or (not whole.outer and whole.nbytes <= _WHOLE_BYTES):
        return BufferSample(values := first(whole), len(np.atleast_1d(values)), values)
    if whole.element.stride > _WHOLE_BYTES:
        raise OverflowError("one record of this size is too large to show; use read()")
    # This read gives up on a busy GPU, so the next one will not have to wait.
    head, total, noun = _steps(whole, _HEAD_BYTES)
    values = first(head)
    run, count, run_noun = _steps(whole, _RUN_BYTES)
    if buffer.usage & MAP_READ or run.nbytes > _HEAD_BYTES:  # the former cannot be copied from
        return BufferSample(values, total, values, f"the first {len(values):,} of {total:,} {noun}")
    length = run.outer[0]
    starts = _spread(count, length, min(_RUNS, _RUNS * _RUN_BYTES // run.nbytes, count // length))
    memory = core.reader.read_ranges(buffer, starts * (run.nbytes // length), run.nbytes, _LOOKING)
    spread = _unpacked(Layout(run.element, (len(starts) * length, *run.outer[1:])), memory.reshape(-1))
    return BufferSample(values, total, spread, f"{len(spread):,} of {count:,} {run_noun}, from first to last")


def _unpacked(layout: Layout, memory: NDArray[np.uint8]) -> NDArray[Any]:
    layout.unpack(memory, values := np.empty(layout.shape, layout.dtype))
    return values


def _steps(whole: Layout, nbytes: int) -> tuple[Layout, int, str]:
    """The rows that fit `nbytes`, or else the elements; how many of those there are in all; and which they are."""
    if len(whole.outer) > 1 and (rows := nbytes // (whole.nbytes // whole.outer[0])):
        return Layout(whole.element, (rows, *whole.outer[1:])), whole.outer[0], "rows"
    return Layout(whole.element, (max(1, nbytes // whole.element.stride),)), math.prod(whole.outer), "elements"


def _spread(count: int, length: int, runs: int) -> NDArray[np.intp]:
    """Where runs of `length` start: at both ends, and unevenly between, so that no period in the data is missed."""
    share = count // runs
    starts = np.arange(runs) * count // runs + (np.arange(runs) * 0.618034 % 1 * (share - length)).astype(np.intp)
    starts[-1] = count - length
    return starts


def texels_caption(texture: Texture, step: int, how: str = "") -> str:
    """Which texels a picture has, and then `how` those became colours."""
    parts = [f"sample 0 of {texture.sample_count}"] * (texture.sample_count > 1)
    parts += [f"1 texel in {step} each way"] * (step > 1)
    return "; among those, ".join(filter(None, (", ".join(parts), how)))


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
    info, _, _ = region(texture, mip, layer, doing := f"looking at {texture.title}", None)
    seen, core = about(texture), runtime(texture)
    format, size = seen.format.aspect(info["aspect"]) or seen.format, seen.mip_size(mip)[:2]
    x, y, width, height = window or (0, 0, *size)
    info["origin"] = parse(d.ORIGIN, (x, y, info["origin"][2]), doing, "the window")
    step = math.ceil(max(width, height) / side) if side else 1
    is_plain = texture.sample_count == 1 and format.block == (1, 1) and format.name != "depth24plus"
    has_bytes = seen.can_copy and is_plain and ((width, height) == size or format.is_color)
    small = step == 1 or width * height * format.block_bytes <= _DIRECT_BYTES
    if has_bytes and (small or not core.backend.executes or not texture.device.caps.compute):
        return read_region(info, (width, height, 1), patience)[0, ::step, ::step], format, step
    if has_bytes and format.is_color:  # compiling a shader takes longer than a repr may
        source = parse(d.TEXEL_TEXTURE, info, doing, "", core)
        raw = core.reader.read_grid(source, format, (width, height), step, doing, patience)
        return decode(raw, format)[0], format, step
    grid = (-(-width // step), -(-height // step))
    return _through_a_shader(texture, format, info, grid, step, patience), format, step


def _through_a_shader(
    texture: Texture, format: Format, info: dict[str, Any], grid: tuple[int, int], step: int, patience: float | None
) -> NDArray[Any]:
    """A shader reads only the texels that are wanted, and decodes any format."""
    device, scalar, layer = texture.device, format.scalar, info["origin"][2]
    kind = "multisampled_2d" if texture.sample_count > 1 else texture.dimension
    place = {"1d": "at.x", "3d": "vec3(at, grid.layer)"}.get(kind, "at")
    source = f"@group(0) @binding(0) var source: texture_{kind}<{scalar}>;\n"
    source += f"fn texel(at: vec2u) -> vec4<{scalar}> {{ return textureLoad(source, {place}, 0); }}"
    part = {"base_mip_level": info["mip_level"], "mip_level_count": 1, "base_array_layer": layer * (kind != "3d")}
    view = bindable(texture).create_view(dimension=texture.dimension, aspect=info["aspect"], **part)
    out = device.zeros((*grid[::-1], 4), "u4", label="texture sample (internal)")
    shader = packaged(__package__, "sample")
    device.kernel(shader.changed(shader + source), label="texture sample (internal)")(
        source=view,
        texels=out,
        grid={"size": grid, "origin": info["origin"][:2], "step": step, "layer": layer},
        threads=grid,
    )
    words = read_rows(out, about(out).layout, 0, np.empty(out.shape, "u4"), patience)
    texels = words.view(scalar[0] + "4")[..., : format.channels]
    if format.name.endswith("-srgb"):  # the shader saw linear light
        linear = texels[..., :3]
        texels[..., :3] = to_srgb(linear)
    return texels
