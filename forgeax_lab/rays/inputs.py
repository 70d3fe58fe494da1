"""The rays of one call: checked, and bound a batch at a time."""

import math
import struct
from collections.abc import Iterator
from typing import Any, NamedTuple, TypeAlias, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..primitives.kernels import internal_buffer
from ..rhi import Buffer, Device, Tlas
from ..rhi.extension import about, check_built, check_live, parse, runtime, usable, write
from ..spec import descriptors as d, flags as f
from ..spec.errors import RhiError, invalid
from ..spec.precision import split
from ..wgsl.host.convert import as_array, convert
from .provider import ComputeRays

PerRay: TypeAlias = ArrayLike | Buffer  # a value for each ray, or one for all
DOING = "tracing rays"
# From or to the host, small batches reuse their memory, which is cheaper than touching new pages.
HOST_BATCH = 1 << 18
_WIDTHS = {"origins": (3,), "directions": (3,), "t_min": (), "t_max": ()}  # in the order of the shader's Batch


class _Input(NamedTuple):
    """Values in an array or a buffer. `shape` is that of the rays, and `stride` is in floats: 0 if one serves all."""

    data: Any
    shape: tuple[int, ...]
    width: tuple[int, ...]
    stride: int


_WHOLE_RANGE = {end: _Input(np.array(end, "f4"), (), (), 0) for end in (0.0, math.inf)}


def _input(device: Device, name: str, value: Any, precise: bool) -> _Input:
    width = _WIDTHS[name]
    if value.__class__ is float and not width and value in _WHOLE_RANGE:
        return _WHOLE_RANGE[value]
    if isinstance(value, Buffer):
        content = about(usable(runtime(device), value, f.STORAGE, DOING, name)).content
        if content is None or content.dtype != np.float32 or content.element.leaves[0].is_matrix:
            hint = f"holds {content.dtype if content else 'untyped bytes'}; make it with dev.buffer(array)"
            raise invalid(DOING, f"float32 values for {name}", f"{value.title} {hint}")
        shape, floats = content.shape, content.nbytes // 4
    else:
        array = as_array(value, DOING, name)
        if is_double := precise and not np.can_cast(array.dtype, "f4"):
            array = convert(array, np.dtype("f8"), DOING, name)
        rounded = convert(array, np.dtype("f4"), DOING, name)
        value = array if is_double else rounded
        if value.shape == (0,):
            value = value.reshape(0, *width)
        shape, floats = value.shape, value.size
    rays = shape[: len(shape) - len(width)]
    if shape[len(rays) :] != width:
        raise invalid(DOING, f"shape (..., 3) for {name}", f"got shape {shape}")
    return _Input(value, rays, width, floats // math.prod(rays) if math.prod(rays) > 1 else 0)


def _common_shape(inputs: dict[str, _Input]) -> tuple[int, ...]:
    shapes = {given.shape for given in inputs.values()} - {()}
    try:
        shape = shapes.pop() if len(shapes) == 1 else np.broadcast_shapes(*shapes)
        if all(one.shape == shape or not (one.stride and isinstance(one.data, Buffer)) for one in inputs.values()):
            return shape or (1,)
    except ValueError:
        pass
    hint = "got " + ", ".join(f"{given.shape} {name}" for name, given in inputs.items() if given.shape)
    raise invalid(DOING, "one value for each ray, or one for all", hint)


def _floats(values: NDArray[Any]) -> NDArray[np.float32]:
    return values if values.dtype == np.float32 else np.concatenate(split(values), axis=-1)


def window(buffer: Buffer, row: int, first: int, end: int) -> Any:
    """A binding of these rows. For all of them it is the buffer itself, whose bind groups are cached."""
    size = (end - first) * row
    return buffer if size == buffer.size else {"buffer": buffer, "offset": first * row, "size": size}


class RayArrays:
    """With `precise`, origins that are given as float64 stay so."""

    def __init__(
        self, device: Device, origins: PerRay, directions: PerRay, t_min: PerRay, t_max: PerRay, precise: bool
    ) -> None:
        if not runtime(device).backend.executes:
            raise RhiError("feature-not-enabled", DOING, "a device that runs shaders", "this backend only keeps books")
        self.device = device
        given = zip(_WIDTHS, (origins, directions, t_min, t_max), strict=True)
        self._inputs = {name: _input(device, name, value, precise and name == "origins") for name, value in given}
        self.shape = _common_shape(self._inputs)
        self.count = math.prod(self.shape)

    @property
    def on_device(self) -> bool:
        return all(isinstance(given.data, Buffer) or not given.stride for given in self._inputs.values())

    def array(self, name: str, first: int, end: int) -> NDArray[np.floating[Any]]:
        """One input's values for these rays, on the host."""
        data, _, width, _ = self._inputs[name]
        whole = np.broadcast_to(np.asarray(data), self.shape + width)
        if whole.flags.c_contiguous or len(self.shape) == 1:
            return whole.reshape(self.count, *width)[first:end]
        return whole[np.unravel_index(np.arange(first, end), self.shape)]

    def batches(self, size: int) -> Iterator[tuple[int, int]]:
        return ((first, min(first + size, self.count)) for first in range(0, self.count, size))


class Rays(RayArrays):
    """Rays for one TLAS."""

    def __init__(
        self, tlas: Tlas, origins: PerRay, directions: PerRay, t_min: PerRay, t_max: PerRay, mask: int, any_hit: bool
    ) -> None:
        self.tlas = tlas
        check_live(tlas, DOING)
        self.provider = cast(ComputeRays, runtime(tlas).rays)
        super().__init__(tlas.device, origins, directions, t_min, t_max, about(tlas).is_far)
        starts = self._inputs["origins"].data
        self.is_split = not isinstance(starts, Buffer) and starts.dtype == np.float64
        self.mask, self.any_hit = parse(d.U32, mask, DOING, "mask"), parse(d.BOOL, any_hit, DOING, "any_hit")
        if self.mask > 255:
            raise invalid(DOING, "a mask from 0 to 255", f"got {mask}")
        check_built(tlas)
        self._uploads: dict[str, Buffer] = {}

    def bindings(self, first: int, end: int, reuse: bool) -> dict[str, Any]:
        """The trace shader's inputs. With `reuse`, the last batch was submitted, so its buffers can be written
        again.
        """
        strides = [given.stride for given in self._inputs.values()]
        batch = struct.pack("<6I", end - first, self.mask, strides[0] * (1 + self.is_split), *strides[1:])
        found = {"batch": self.provider.constant(batch) if self.on_device else batch, "world": self.tlas}
        for name, (data, _, _, stride) in self._inputs.items():
            if isinstance(data, Buffer):
                found[name] = window(data, 4 * stride, first, end) if stride else data
            elif not stride:
                found[name] = self.provider.constant(_floats(data).tobytes())
            else:
                memory = np.ascontiguousarray(_floats(self.array(name, first, end))).reshape(-1).view(np.uint8)
                if not reuse or name not in self._uploads or self._uploads[name].size < memory.size:
                    self._uploads[name] = internal_buffer(self.device, name, memory.size)
                write(self._uploads[name], 0, memory)
                found[name] = self._uploads[name]
        return found
