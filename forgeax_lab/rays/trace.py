"""Trace arrays of rays."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..rhi.acceleration import Tlas
from ..rhi.arguments import parse
from ..rhi.buffer import Buffer, usable
from ..rhi.device import Device
from ..rhi.encoder import CommandEncoder
from ..rhi.handle import own
from ..spec import descriptors as d
from ..spec import flags as f
from ..spec.errors import RhiError, invalid
from ..wgsl.convert import convert
from .hits import HIT_DTYPE, Hits
from .provider import ComputeRays

DOING = "tracing rays"
# One dispatch, and from arrays one submit: short enough for any driver's watchdog, and it bounds the memory in use.
BATCH = 1 << 20
_FORCE_OPAQUE, _FIRST_HIT = 0x1, 0x4
_STRIDES = {
    "origins": "origin_stride",
    "directions": "direction_stride",
    "t_min": "t_min_stride",
    "t_max": "t_max_stride",
}


class _Input(NamedTuple):
    """Rays' values in an array or a buffer. `shape` is that of the rays, and `stride` is in floats."""

    data: Any
    shape: tuple[int, ...]
    stride: int


def _input(device: Device, name: str, value: Any, width: tuple[int, ...]) -> _Input:
    expected = f"shape (..., 3) for {name}" if width else f"a number, or one for each ray, for {name}"
    if isinstance(value, Buffer):
        content = usable(device._core, value, f.STORAGE, DOING, name)._content
        if content is None or content.dtype != np.float32:
            hint = (
                f"{value._name} holds {content.dtype if content else 'untyped bytes'}; make it with dev.buffer(array)"
            )
            raise invalid(DOING, f"float32 values for {name}", hint)
        shape, floats = content.shape, content.nbytes // 4
    else:
        value = convert(value, np.dtype("f4"), DOING, name)
        if value.shape == (0,):
            value = value.reshape(0, *width)
        shape, floats = value.shape, value.size
    rays = shape[: len(shape) - len(width)]
    if shape[len(rays) :] != width:
        raise invalid(DOING, expected, f"got shape {shape}")
    return _Input(value, rays, floats // math.prod(rays) if math.prod(rays) > 1 else 0)


def _common_shape(inputs: dict[str, _Input]) -> tuple[int, ...]:
    try:
        shape = np.broadcast_shapes(*(given.shape for given in inputs.values()))
        if all(
            given.shape == shape or not (given.stride and isinstance(given.data, Buffer)) for given in inputs.values()
        ):
            return shape or (1,)
    except ValueError:
        pass
    hint = "got " + ", ".join(f"{given.shape} {name}" for name, given in inputs.items() if given.shape)
    raise invalid(DOING, "one value for each ray, or one for all", hint)


class _Rays:
    """The inputs of one call, bound a batch at a time."""

    def __init__(self, device: Device, inputs: dict[str, _Input]) -> None:
        self._device, self.shape = device, _common_shape(inputs)
        self.count = math.prod(self.shape)
        self._inputs = {
            name: given._replace(data=np.broadcast_to(given.data, self.shape + given.data.shape[len(given.shape) :]))
            if given.stride and not isinstance(given.data, Buffer)
            else given
            for name, given in inputs.items()
        }
        self.strides = {_STRIDES[name]: given.stride for name, given in inputs.items()}

    def bindings(self, first: int, end: int) -> dict[str, Any]:
        found = {}
        for name, (data, _, stride) in self._inputs.items():
            if not isinstance(data, Buffer):
                flat = data.reshape(-1) if data.flags.c_contiguous else data.flat
                found[name] = flat[first * stride : end * stride] if stride else flat[:]
            else:
                found[name] = _window(data, 4 * stride, first, end) if stride else {"buffer": data._internal()}
        return found


def _window(buffer: Buffer, row: int, first: int, end: int) -> dict[str, Any]:
    return {"buffer": buffer._internal(), "offset": first * row, "size": (end - first) * row}


def trace(
    tlas: Tlas, inputs: dict[str, Any], mask: int, any_hit: bool, out: Buffer | None, encoder: CommandEncoder | None
) -> Hits | Buffer:
    device, core = tlas._device, tlas._core
    tlas._check_live(DOING)
    if not isinstance(core.rays, ComputeRays):
        raise RhiError("feature-not-enabled", DOING, "a device that runs shaders", "the null backend only keeps books")
    tracer = core.rays.tracer
    rays = _Rays(device, {name: _input(device, name, value, (3,) * (name[0] != "t")) for name, value in inputs.items()})
    if (mask := parse(d.U32, mask, DOING, "mask")) > 255:
        raise invalid(DOING, "a mask from 0 to 255", f"got {mask}")
    options = {
        "flags": _FORCE_OPAQUE | _FIRST_HIT * parse(d.BOOL, any_hit, DOING, "any_hit"),
        "mask": mask,
        **rays.strides,
    }
    if not tlas._recorded:
        raise tlas._unbuilt()

    def record(encoder: CommandEncoder, first: int, hits: Any) -> None:
        end = min(first + BATCH, rays.count)
        batch = {"count": end - first, **options}
        tracer.run(encoder, "trace", end - first, batch=batch, world=tlas, hits=hits, **rays.bindings(first, end))

    def submit(first: int, hits: Any) -> None:
        own_encoder = CommandEncoder(device, {})
        record(own_encoder, first, hits)
        device.queue.submit([own_encoder.finish()])

    row = HIT_DTYPE.itemsize
    if out is not None:
        usable(core, out, f.STORAGE, DOING, "out")
        if out.size != rays.count * row or (out._declared and out._content and out._content.dtype != HIT_DTYPE):
            raise invalid(
                DOING,
                f"{rays.count} rows of Hits.dtype for out",
                f"make it with dev.zeros({rays.shape}, fx.Hits.dtype)",
            )
        out._note_gpu_write()
        for first in range(0, rays.count, BATCH):
            window = _window(out, row, first, min(first + BATCH, rays.count))
            if encoder is None:
                submit(first, window)
            else:
                record(own(core, encoder, "CommandEncoder", DOING, "encoder"), first, window)
        return out
    if encoder is not None:
        raise invalid(
            DOING, "out= together with encoder=", "the hits exist only after the submit; give a buffer for them"
        )
    rows: NDArray[Any] = np.empty(rays.count, HIT_DTYPE)
    hits = Buffer(device, {"label": "hits (internal)", "size": min(rays.count, BATCH) * row, "usage": f.STORAGE})
    for first in range(0, rays.count, BATCH):
        submit(first, hits)
        core.reader.read_buffer(hits, 0, rows[first : first + BATCH].view(np.uint8), DOING)
    return Hits(rows.reshape(rays.shape))
