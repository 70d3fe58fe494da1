"""Buffers that know their dtype and shape."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .. import rhi
from ..rhi import CommandEncoder
from ..rhi.extension import (
    about,
    declare,
    out_of_bounds,
    own,
    padded,
    parse,
    read,
    read_rows,
    runtime,
    upload,
    upload_bytes,
    usable,
    write,
)
from ..spec import descriptors as d, flags as f
from ..spec.aliases import Data, Flags
from ..spec.errors import brief, invalid
from ..spec.presentation import present
from ..wgsl.host.convert import as_array, is_bytes
from ..wgsl.host.layout import Layout, element_of, layout_for, layout_of_array, layout_of_type
from ..wgsl.reflection import Binding, reflect
from ..wgsl.semantics.types import Array, DataType, Opaque, Struct, round_up, runtime_array
from .indexing import Index, index_buffer
from .numerics import Numerics

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from .device import Device

Shape: TypeAlias = int | Sequence[int] | None
WgslLayout: TypeAlias = Binding | str | np.dtype[Any]  # a buffer binding, a WGSL type, or a reflected struct

_USAGE = f.STORAGE | f.UNIFORM | f.VERTEX | f.INDEX | f.INDIRECT | f.COPY_SRC | f.COPY_DST


class Buffer(rhi.Buffer, Numerics):
    """A buffer that reads, writes and computes as a numpy array."""

    device: Device

    @property
    def dtype(self) -> np.dtype[Any]:
        return about(self).layout.dtype

    @property
    def shape(self) -> tuple[int, ...]:
        """The logical shape, without WGSL's padding."""
        return about(self).layout.shape

    def __len__(self) -> int:
        if not (shape := self.shape):
            raise TypeError(f"{self.title} holds a single value, and has no length")
        return shape[0]

    def __bool__(self) -> bool:
        return True

    def read(self, out: NDArray[Any] | None = None, *, dtype: DTypeLike | None = None) -> NDArray[Any]:
        """Wait for submitted work, and return the values. `out` reuses an array; `dtype` reinterprets the bytes."""
        layout = about(self).layout
        shape, wanted = layout.shape, layout.dtype
        if dtype is not None:
            dtype = _dtype(dtype, f"reading {self.title}")
            if not dtype.itemsize or dtype.hasobject or layout.nbytes % dtype.itemsize:
                raise invalid(f"reading {self.title}", f"a dtype whose size divides {layout.nbytes}", f"got {dtype}")
            shape, wanted = (layout.nbytes // dtype.itemsize, *dtype.shape), dtype.base
        if out is None:
            out = np.empty(shape, wanted)
        elif not isinstance(out, np.ndarray) or out.shape != shape or out.dtype != wanted or not out.flags.writeable:
            expected = f"a writable {wanted} array of shape {shape} for out"
            raise invalid(f"reading {self.title}", expected, f"got {brief(out)}")
        if out.flags.c_contiguous and (dtype is not None or layout.element.is_tight):
            read(self, 0, np.asarray(out).reshape(-1).view(np.uint8))
        elif dtype is not None:
            out[...] = self.read(dtype=dtype)
        else:
            read_rows(self, layout, 0, out)
        return out

    def _rows(self, start: int, stop: int, timeout: float | None = None) -> NDArray[Any]:
        """Read only some steps along the first axis."""
        whole = about(self).layout
        part = Layout(whole.element, (stop - start, *whole.outer[1:]))
        return read_rows(self, part, start * _row_bytes(whole), np.empty(part.shape, part.dtype), timeout)

    def __getitem__(self, index: Index) -> Any:
        """Index as numpy does. Only the rows that the first index picks are read."""
        return index_buffer(self, index)

    def write(self, data: Data, offset: int = 0, *, encoder: CommandEncoder | None = None) -> None:
        """Replace the values, or the rows from `offset` on. With `encoder`, do so at that point among its commands."""
        doing, known = f"writing to {self.title}", about(self)
        usable(runtime(self), self, f.COPY_DST, doing, "it")
        layout = known.layout
        memory, content = _packed(data, layout if known.declared else None, doing)
        start = parse(d.U64, offset, doing, "offset") * _row_bytes(layout)
        if start + memory.size == layout.nbytes and not start % 4:
            memory = padded(memory)
        elif start + memory.size > layout.nbytes:
            raise out_of_bounds(self, start, round_up(memory.size, 4), layout.nbytes)
        if (start | memory.size) & 3 and memory.size:
            if encoder is not None:
                hint = f"these are bytes {start} to {start + memory.size}; write more rows, or leave encoder= out"
                raise invalid(doing, "rows that begin and end on 4 bytes, among an encoder's commands", hint)
            words = np.empty(round_up(start % 4 + memory.size, 4), np.uint8)  # a device writes only whole ones
            read(self, start & -4, words)
            words[start % 4 :][: memory.size] = memory
            start, memory, content = start & -4, words, known.content
        if encoder is None:
            write(self, start if memory.size else 0, memory, content)
        else:
            upload(own(runtime(self), encoder, "CommandEncoder", doing, "encoder"), memory, self, start)

    def _new(self, layout: Layout) -> Buffer:
        return _create(self.device, layout.nbytes, layout, "", None)

    def _bytes_for(self, data: Data, doing: str) -> tuple[NDArray[np.uint8], Layout | None]:
        known = about(self)
        return _packed(data, known.layout if known.declared else None, doing)

    def clear(self, *, encoder: CommandEncoder | None = None) -> None:
        """Fill with zeros."""
        if encoder is not None:
            own(runtime(self), encoder, "CommandEncoder", f"clearing {self.title}", "encoder").clear_buffer(self)
        else:
            own_encoder = self.device.create_command_encoder()
            own_encoder.clear_buffer(self)
            self.device.queue.submit([own_encoder.finish()])

    def plot(self, ax: Axes | None = None, **options: object) -> Axes:
        """Read the values and draw them with matplotlib. Returns the axes."""
        return present("plot", self, ax=ax, **options)


def _row_bytes(layout: Layout) -> int:
    return layout.nbytes // max(layout.outer[0], 1) if layout.outer else 1


def _packed(data: Data, declared: Layout | None, doing: str) -> tuple[NDArray[np.uint8], Layout | None]:
    """The bytes to write and, unless the buffer has declared that, what they mean."""
    if declared is None or is_bytes(data):
        return upload_bytes(data, doing)
    if declared.outer and getattr(data, "shape", None) != declared.shape:
        declared = Layout(declared.element, (_row_count(data, declared, doing), *declared.outer[1:]))
    return declared.pack(data, doing), None


def _row_count(data: Any, layout: Layout, doing: str) -> int:
    while isinstance(data, dict) and data:  # columns by field name
        data = next(iter(data.values()))
    try:
        return len(data)
    except TypeError:
        hint = f"got {brief(data)}; use np.full(buffer.shape, value)"
        raise invalid(doing, f"rows for the shape {layout.shape}", hint) from None


def _dtype(dtype: DTypeLike, doing: str) -> np.dtype[Any]:
    try:
        return np.dtype(dtype)
    except (TypeError, ValueError, SyntaxError):
        raise invalid(doing, "a numpy dtype", f"got {brief(dtype)}; a WGSL type goes in layout=") from None


def _wgsl_type(layout: object, doing: str) -> DataType:
    """The type that a `layout=` stands for. A struct's dtype stands for an array of that struct."""
    if isinstance(layout, str):
        layout = reflect(f"@group(0) @binding(0) var<storage> layout_: {layout};").bindings["layout_"]
    if isinstance(layout, Binding) and not isinstance(layout.type, Opaque):
        return layout.type
    if isinstance(layout, np.dtype) and isinstance(struct := dict(layout.metadata or {}).get("wgsl"), Struct):
        return struct if runtime_array(struct) else Array(struct, None)
    kinds = "a buffer binding such as kernel.bindings['name'], one of reflect(wgsl).structs, or a WGSL type"
    raise invalid(doing, f"{kinds}, for layout", f"got {brief(layout)}")


def _create(device: Device, nbytes: int, content: Layout | None, label: str, usage: Flags | None) -> Buffer:
    if usage is None:
        usage = _USAGE | (f.BLAS_INPUT if device.caps.ray_query else 0)
    return declare(Buffer(device, {"label": label, "size": round_up(nbytes, 4), "usage": usage}), content)


def _layout_of_dtype(dtype: DTypeLike, shape: tuple[int, ...], doing: str) -> Layout:
    """Python's `float` and `int` name no width, so they get the usual 32 bits."""
    return layout_of_array(_dtype(dtype, doing), shape, wide=not any(dtype is plain for plain in (float, int, None)))


def buffer_of(
    device: Device,
    data: Data,
    layout: WgslLayout | None,
    label: str,
    usage: Flags | None,
    dtype: DTypeLike | None = None,
) -> Buffer:
    doing, content = "creating a buffer", None
    if dtype is not None:
        if layout is not None or is_bytes(data):
            raise invalid(doing, "dtype= only with an array, and no layout", "a layout says what bytes or fields are")
        shape, inner = as_array(data, doing).shape, _dtype(dtype, doing).ndim
        content = _layout_of_dtype(dtype, shape[: len(shape) - inner], doing)
        memory = content.pack(data, doing)
    elif layout is None or is_bytes(data):
        if isinstance(data, (int, float, np.generic)) and not isinstance(data, np.void):
            hint = f"got {brief(data)}; use dev.zeros(n) for n zeros, or [value] for one value"
            raise invalid(doing, "an array", hint)
        if isinstance(data, dict):
            raise invalid(doing, "an array, or layout= with a dict", "the layout says what the fields' types are")
        memory, content = upload_bytes(data, doing)
        if layout is not None:
            type = _wgsl_type(layout, doing)
            offset, array = runtime_array(type) or (0, Array(type, 1))
            content = layout_of_type(type, (max(0, memory.size - offset) // array.stride,))
            if content.nbytes != memory.size:
                raise invalid(doing, f"whole elements of {type}: {content.nbytes} bytes", f"got {memory.size}")
    else:
        content = layout_for(_wgsl_type(layout, doing), data, doing)
        memory = content.pack(data, doing)
    buffer = _create(device, memory.size, content, label, usage)
    if buffer.usage & f.MAP_WRITE:
        raise invalid(doing, "a usage without MAP_WRITE", "use create_buffer_with_data for a buffer to map")
    write(buffer, 0, padded(memory))
    return buffer


def zeros(
    device: Device, shape: Shape, dtype: DTypeLike, layout: WgslLayout | None, label: str, usage: Flags | None
) -> Buffer:
    doing = "creating a buffer"
    sides = shape if isinstance(shape, (tuple, list)) else () if shape is None else (shape,)
    outer = tuple(parse(d.U64, side, doing, "shape") for side in sides)
    if layout is None:
        content = _layout_of_dtype(dtype, outer, doing)
    else:
        type = _wgsl_type(layout, doing)
        tail = runtime_array(type)
        inner = element_of(tail[1].element).dtype.shape if tail else ()
        if inner and len(outer) > len(inner) and outer[-len(inner) :] == inner:
            outer = outer[: -len(inner)]  # the logical shape was given, with the vector's or matrix's own axes
        content = layout_of_type(type, outer)
        if not tail and outer not in ((), (1,) * (not content.outer) or content.outer, content.shape):
            raise invalid(doing, f"the shape {content.shape} of {type}, or none", f"got {outer}")
    return _create(device, content.nbytes, content, label, usage)
