"""Copy a buffer, fill it, and assign to its rows."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .. import rhi
from ..primitives.column import WORD, Column, column_of
from ..primitives.moving import move, uploaded
from ..rhi.extension import about, runtime, serial_of
from ..spec import flags as f
from ..spec.errors import brief, invalid
from ..wgsl.host.convert import Given, convert
from ..wgsl.host.layout import Layout
from .indexing import Index, picked_rows
from .operands import Call, Out, field_in, is_alike, plain_layout, unbindable

if TYPE_CHECKING:
    from .buffer import Buffer

Rows = range | NDArray[np.intp]


def copy(call: Call, out: Out) -> "Buffer":
    buffer, layout = call.buffer, call.layout
    if call.field is not None and call.leaf is not None:
        layout = plain_layout(call.leaf.dtype, call.shape)
    if isinstance(out, np.ndarray):
        raise invalid(call.doing, "a buffer for out", "read(out=) fills an array")
    target = call.target(out, math.prod(layout.shape)) or buffer._new(layout)
    is_same = is_alike(about(target).layout, layout)
    can_copy = buffer.usage & f.COPY_SRC and target.usage & f.COPY_DST and not buffer.size % 4
    if call.field is None and is_same and can_copy:
        if serial_of(target) != serial_of(buffer):
            with call.recording() as encoder:
                encoder.copy_buffer_to_buffer(buffer, 0, target, 0)
        return target
    call.need(is_same, f"out has another layout ({about(target).layout.element.describe()})")
    call.need(call.field, f"{buffer.title} lacks the usage COPY_SRC, or out COPY_DST")
    if call.obstacle is not None or (column := call.column(None)) is None:
        return call.deliver(call.read(), target)
    with call.recording() as encoder:
        move(encoder, column, column.packed_in(target))
    return target


def _fields(value: Given, names: tuple[str, ...], doing: str) -> list[Any]:
    """What `value` has for each field of records."""
    if isinstance(value, list):
        records = [_fields(one, names, doing) for one in value]
        return [[record[place] for record in records] for place in range(len(names))]
    given = tuple(value) if isinstance(value, Mapping) else getattr(getattr(value, "dtype", None), "names", None)
    if given is not None and set(given) == set(names):
        return [value[name] for name in names]
    if isinstance(value, tuple) and len(value) == len(names):
        return list(value)
    if given is None and np.isscalar(value):
        return [value] * len(names)
    raise invalid(doing, f"records with exactly the fields {', '.join(names)}", f"got {brief(value)}")


def _conformed(value: Given, dtype: np.dtype[Any], shape: tuple[int, ...], doing: str) -> NDArray[Any]:
    """`value`, converted and broadcast to `shape`, but with one row if it has the same for all."""
    if dtype.names is None:
        parts = {"": (array := convert(value, dtype, doing, "the value"))}
        varies = bool(shape) and array.ndim >= len(shape) and array.shape[-len(shape)] != 1
    else:
        given = zip(dtype.names, _fields(value, dtype.names, doing), strict=True)
        parts = {name: _conformed(part, dtype[name].base, shape + dtype[name].shape, doing) for name, part in given}
        varies = bool(shape) and any(len(part) != 1 for part in parts.values())
    whole = shape if varies or not shape else (1, *shape[1:])
    if "" in parts and parts[""].shape == whole:
        return parts[""]
    rows = np.empty(whole, dtype)
    for name, part in parts.items():
        try:
            field_in(rows, name)[...] = part
        except ValueError:
            raise invalid(doing, f"a value that fits the shape {shape}", f"got the shape {part.shape}") from None
    return rows


def _place(call: Call, layout: Layout) -> tuple[Column | None, Layout]:
    """Where each row's field or whole lies, if a kernel can write there, and the layout of one such."""
    count, stride = layout.outer[0], layout.nbytes // layout.outer[0]
    if call.field is None or call.leaf is None:
        place = None if stride % 4 else Column(call.buffer, count, stride // 4, stride // 4)
        one = Layout(layout.element, (1, *layout.outer[1:]))
    else:
        place = column_of(call.buffer, layout, call.leaf)
        one = plain_layout(call.leaf.dtype, (1, *layout.outer[1:], *call.leaf.shape))
    call.need(place is not None and place.rows == count, "its rows are not evenly spaced runs of whole words")
    return None if call.obstacle else place, one


def _move_to(call: Call, place: Column, rows: Rows, source: Column | NDArray[np.uint8]) -> None:
    """Copy rows from a buffer, or from bytes that hold all of them or one for all."""
    with call.recording() as encoder:
        if not isinstance(source, Column):
            stride = place.width * (source.size > 4 * place.width)
            source = Column(uploaded(encoder, call.buffer, "values", source), len(rows), place.width, stride)
        if isinstance(rows, range):
            start = place.offset + rows.start * place.stride
            move(encoder, source, place._replace(offset=start, stride=rows.step * place.stride))
        else:
            move(encoder, source, place, scatter=uploaded(encoder, call.buffer, "picks", rows.astype(WORD)))


def _put(call: Call, layout: Layout, rows: Rows, values: NDArray[Any]) -> None:
    """Write rows that are all different. `values` has as many, or one."""
    buffer, (place, one) = call.buffer, _place(call, layout)
    is_run = call.field is None and isinstance(rows, range) and (rows.step == 1 or len(rows) == 1)
    if is_run and len(rows) == layout.outer[0] and (place is None or len(values) == len(rows)):
        whole = np.broadcast_to(values, layout.shape).reshape(buffer.shape)
        return buffer.write(whole, encoder=call.encoder)
    if is_run and (place is None or len(values) == len(rows)):
        return buffer.write(np.broadcast_to(values, (len(rows), *layout.shape[1:])), rows[0])
    if place is not None:
        return _move_to(call, place, rows, Layout(one.element, (len(values), *one.outer[1:])).pack(values, call.doing))
    if call.encoder is not None:
        raise call.refusal()
    if layout is not call.layout:
        field_in(block := buffer.read(), call.field)[...] = values[0]
        return buffer.write(block)
    picks = np.asarray(rows)
    block = buffer._rows(low := int(picks.min()), int(picks.max()) + 1)
    field_in(block, call.field)[picks - low] = values
    buffer.write(block, low)


def _from_buffer(call: Call, rows: Rows, shape: tuple[int, ...], value: rhi.Buffer) -> bool:
    """Copy another buffer's rows on the device, if they need no converting."""
    place, one = _place(call, call.layout)
    given = about(value).layout
    if place is None or runtime(value) is not runtime(call.buffer) or unbindable(value):
        return False
    if given.shape != shape or not is_alike(given, one):
        return False
    _move_to(call, place, rows, Column(value, len(rows), place.width, place.width))
    return True


def assign(call: Call, index: Index, value: Given) -> None:
    layout, doing = call.layout, call.doing
    dtype, inner = (call.leaf.dtype, call.leaf.shape) if call.leaf else (layout.dtype, ())
    first, *rest = index if isinstance(index, tuple) and index else (index,)
    is_all = not rest and (first is ... or (isinstance(first, slice) and first == slice(None)))
    if is_all and call.size and (not layout.outer or (len(layout.outer) > 1 and np.isscalar(value))):
        flat = Layout(layout.element, (math.prod(layout.outer),))
        return _put(call, flat, range(flat.outer[0]), _conformed(value, dtype, (1, *inner), doing))
    rows = picked_rows(layout, slice(None) if is_all else first)
    if rows is None or not len(rows):
        return _edit(call, None, index, value)
    is_one = isinstance(first, (int, np.integer))
    if rest or (not isinstance(rows, range) and rows.ndim != 1):
        if isinstance(rows, range):
            return _edit(call, rows, (0 if is_one else slice(None), *rest), value)
        wanted, places = np.unique(rows, return_inverse=True)
        return _edit(call, wanted, (places.reshape(rows.shape), *rest), value)
    shape, kept = (len(rows), *call.shape[1:]), None
    if not isinstance(rows, range):  # of two values for a row, the last counts
        kept = len(rows) - 1 - np.unique(rows[::-1], return_index=True)[1]
    if isinstance(value, rhi.Buffer):
        if (kept is None or len(kept) == len(rows)) and _from_buffer(call, rows, shape[is_one:], value):
            return
        if call.encoder is not None:
            raise invalid(doing, "a buffer of the same shape and layout, with encoder=", f"got {value.title}")
        value = np.asarray(value)
    values = _conformed(value, dtype, shape, doing)
    if kept is not None:
        rows, values = np.asarray(rows)[kept], values[kept] if len(values) > 1 else values
    _put(call, layout, rows, values)


def _edit(call: Call, rows: Rows | None, index: Index, value: Given) -> None:
    """Read some rows or all, let numpy assign within them, and write them back."""
    buffer = call.buffer
    if rows is None:
        if not np.broadcast_to(False, call.shape)[index].size:
            return
        block = buffer.read()
    elif isinstance(rows, range):
        block = buffer[rows.start : rows.stop if rows.stop >= 0 else None : rows.step]
    else:
        block = buffer[rows]
    part = field_in(block, call.field)
    value = np.asarray(value) if isinstance(value, rhi.Buffer) else value
    part[index] = _conformed(value, part.dtype, np.shape(part[index]), call.doing)
    buffer.write(block) if rows is None else _put(call, call.layout, rows, part)
