"""Cases of copies, formats, compute, timestamps and rays."""

from functools import partial
from typing import Any

import numpy as np

from ...lab.device import Device
from ...mesh.mesh import Mesh
from ...mesh.transforms import translation
from ...rhi import Instance
from ...spec import flags as f
from ...spec.formats import FORMATS, Format
from .kit import SIDE, Case, Result, U, V, need, quad, quads, wgsl

_COPIED = f.TEXTURE_COPY_SRC | f.TEXTURE_COPY_DST


def copies(device: Device, fault: bool) -> Result:
    image = np.random.default_rng(2).integers(0, 256, (8, 64, 4), "u1")
    moved, out = device.zeros(600, "u4"), device.zeros((8, 64, 4), "u1")
    first, second = device.texture(size=(16, 16)), device.texture(size=(16, 16))
    with device.encoder() as encoder:
        encoder.copy_buffer_to_buffer(device.buffer(image), 0, moved, 256)
        encoder.clear_buffer(moved, 512, 16)
        encoder.copy_buffer_to_texture(
            {"buffer": moved, "offset": 256, "bytes_per_row": 256}, {"texture": first, "origin": (2, 3)}, (10, 8)
        )
        encoder.copy_texture_to_texture(
            {"texture": first, "origin": (2 + fault, 3)}, {"texture": second, "origin": (5, 1)}, (10, 8)
        )
        encoder.copy_texture_to_buffer(
            {"texture": second, "origin": (5, 1)}, {"buffer": out, "bytes_per_row": 256}, (10, 8)
        )
    image[1, :4] = image[:, 10:] = 0
    return Result(out, image)


def _color_round_trip(format: Format, device: Device, fault: bool) -> Result:
    random, size = np.random.default_rng(3), (4 * format.block[0], 2 * format.block[1])
    # No NaN, no denormal and no -128, which a driver may change.
    data = random.integers(8, 120, (2, 4 * format.block_bytes), "u1")
    first, second = (device.create_texture(size=size, format=format.name, usage=_COPIED) for _ in "ab")
    device.queue.write_texture({"texture": first}, data.tobytes(), {"bytes_per_row": data.shape[1]}, size)
    with device.encoder() as encoder:
        encoder.copy_texture_to_texture({"texture": first}, {"texture": second}, (size[0], size[1] // (1 + fault)))
    back = device.queue.read_texture({"texture": second}, {"bytes_per_row": data.shape[1]}, size)
    return Result(np.frombuffer(back, "u1").reshape(data.shape), data)


def _depth_round_trip(format: Format, device: Device, fault: bool) -> Result:
    """Depth cannot always be copied, so a second pass finds it by testing against it."""
    stored, target = device.texture(size=(4, 4), format=format.name), device.texture(size=(4, 4))
    attachment = {
        "view": stored.create_view(),
        "depth_clear_value": 0.3 if fault else 0.5,
        "stencil_clear_value": 77 + fault,
    }
    attachment |= {
        f"{aspect}_{step}_op": how
        for aspect in ("depth", "stencil")
        for step, how in (("load", "clear"), ("store", "store"))
    }
    with device.encoder() as encoder:
        encoder.begin_render_pass(color_attachments=[], depth_stencil_attachment=attachment).end()
        with encoder.render_pass(target, clear=None, depth=stored) as drawing:
            for left, distance in ((0, 0.499), (0.5, 0.501)) * format.has_depth:
                quads(device, "plain").draw(drawing, vertices=4, quad=quad(left, 0, left + 0.5, 1, distance))
    got = [target.read()[0, :, 0]] * format.has_depth + (
        [stored.read(aspect="stencil-only")[0, :, 0]] if format.has_stencil else []
    )
    return Result(np.array(got), [[255, 255, 0, 0]] * format.has_depth + [[77] * 4] * format.has_stencil)


def round_trip(format: Format, device: Device, fault: bool) -> Result:
    need(format.feature is None or format.feature in device.features, format.feature or "")
    return (_color_round_trip if format.is_color else _depth_round_trip)(format, device, fault)


def _sums(device: Device, shift: int, **size: Any) -> Result:
    need(device.caps.compute, "caps.compute")
    values, sums = np.random.default_rng(4).integers(0, 1000, (25, 4, 64), "u4"), device.zeros(4, "u4")
    device.kernel(wgsl("compute"), constants={"SHIFT": shift})(values=device.buffer(values.ravel()), sums=sums, **size)
    return Result(sums, values.sum(axis=(0, 2)))


def compute(device: Device, fault: bool) -> Result:
    return _sums(device, int(fault), workgroups=100)


def indirect_dispatch(device: Device, fault: bool) -> Result:
    need(device.caps.indirect_drawing, "caps.indirect_drawing")
    return _sums(device, 0, indirect=(device.buffer(np.array([1, 100, 1, 1, 1], "u4")), 8 if fault else 4))


def timestamp_queries(device: Device, fault: bool) -> Result:
    """Two passes, the second after the first has ended."""
    need(device.caps.timestamp_query, "caps.timestamp_query")
    queries, ticks = device.create_query_set(type="timestamp", count=4), device.zeros(8, "u4", usage=f.QUERY_RESOLVE)
    for first in (2, 0) if fault else (0, 2):
        with device.encoder() as encoder:
            writes = {
                "query_set": queries,
                "beginning_of_pass_write_index": first,
                "end_of_pass_write_index": first + 1,
            }
            encoder.render_pass(device.texture(size=(512, 512)), timestamp_writes=writes).end()
        device.queue.on_submitted_work_done_sync()
    with device.encoder() as encoder:
        encoder.resolve_query_set(queries, 0, 4, ticks, 0)
    a, b, c, d = ticks.read(dtype="u8").tolist()
    return Result(np.array([a > 0, a <= b, b <= c, c <= d, a < d], "u1"), 1)


def ray_queries(device: Device, fault: bool) -> Result:
    need(device.caps.ray_query, "caps.ray_query")
    world = device.tlas([Instance(device.blas(Mesh.cube()), translation((0.01 if fault else 0, 0, 0)))])
    eye, directions = np.array([1.1, 0.9, 2.3]), np.stack([U - 1, -V + 0.1, 0 * U - 1], axis=-1)
    faces = (np.array([[[[-0.5]]], [[[0.5]]]]) - eye) / directions
    near, far = faces.min(axis=0).max(axis=-1), faces.max(axis=0).min(axis=-1)
    return Result(world.trace(eye, directions).t.reshape(SIDE, SIDE), np.where(near <= far, near, np.inf), 1e-5)


CASES: dict[str, Case] = {
    **{
        case.__name__.replace("_", " "): case
        for case in (copies, compute, indirect_dispatch, timestamp_queries, ray_queries)
    },
    **{f"format {name}": partial(round_trip, format) for name, format in FORMATS.items()},
}
