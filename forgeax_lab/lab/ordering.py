"""Sort a buffer, and keep some of its rows."""

import math
from typing import TYPE_CHECKING

import numpy as np

from .. import rhi
from ..primitives import folds, sorting
from ..primitives.column import WORD, Column
from ..primitives.moving import apart, move, uploaded
from ..primitives.workspace import fetch, workspace
from ..rhi.extension import about, own, runtime, serial_of
from ..spec.errors import invalid
from ..wgsl.host.convert import as_array
from ..wgsl.host.layout import Layout
from .operands import Call, Option, Out, field_in, is_alike, plain_layout, with_rows

if TYPE_CHECKING:
    from .buffer import Buffer


def _keys(call: Call, axis: Option, kind: Option, order: Option, stable: Option, bytes_each: int) -> Column | None:
    """What to sort by, if the device can sort it with so many bytes for each."""
    if kind is not None or stable is not None:
        np.empty(0).sort(kind=kind, stable=stable)  # for numpy's errors: the one sort serves for every kind
    if order is not None and call.field is not None:
        raise invalid(call.doing, "one of field= and order=", "got both")
    call.only(axis, {} if order is None else {"order": order})
    most = runtime(call.buffer).limits.max_storage_buffer_binding_size
    call.need(call.size * bytes_each <= most, f"its keys and indices are more than the {most} bytes of one binding")
    return None if order is not None else call.column()


def sort(call: Call, axis: Option, kind: Option, order: Option, stable: Option) -> None:
    buffer, count, (words, odd) = call.buffer, call.size, divmod(call.layout.element.stride, 4)
    if call.field is not None and len(call.shape) != 1:
        hint = f"{call.field} has the shape {call.shape}"
        raise invalid(call.doing, "one axis of records, and one number in each for field=", hint)
    call.need(axis is not None and not odd, "its elements are not whole words")
    is_plain = call.field is None and call.layout.nbytes == 4 * count
    call.need(is_plain or call.layout.outer == call.shape, "its numbers have gaps between them")
    if (keys := _keys(call, axis, kind, order, stable, 4 if is_plain else 8)) is None:
        if not (values := call.read()).size:
            return
        if call.field is None:
            values.sort(axis, "stable", order)
        else:
            values = (records := buffer.read())[field_in(records, call.field).argsort(axis, "stable")]
        return buffer.write(values)
    with call.recording() as encoder:
        if is_plain:
            return sorting.sort(encoder, buffer, count, keys.dtype)
        sorting.argsort(encoder, keys, picks := workspace(buffer).scratch("picks", 4 * count))
        move(encoder, rows := Column(buffer, count, words, words), rows, gather=picks)


def argsort(call: Call, axis: Option, kind: Option, order: Option, stable: Option, out: Out) -> "Buffer":
    target = call.target(out, call.size, "u4", "i4")
    if (keys := _keys(call, axis, kind, order, stable, 8)) is None:
        return call.deliver(call.read().argsort(axis, "stable", order).astype(WORD), target)
    target = target or call.buffer._new(plain_layout(WORD, (call.size,)))
    with call.recording() as encoder:
        sorting.argsort(encoder, keys, target)
    return target


def _rows(call: Call, axis: Option) -> tuple[Column | None, Layout]:
    """What `compress` chooses among, if the device can, and the layout of all of it side by side."""
    layout, by_rows = call.layout, axis is not None and len(call.shape) > 1
    call.need(axis in (None, 0, -len(call.shape)) and call.shape, "the device takes only axis=0")
    if call.field is None and layout.outer and (by_rows or not layout.element.dtype.shape):
        outer = layout.outer if by_rows else (math.prod(layout.outer),)
        words, odd = divmod(layout.nbytes // max(outer[0], 1), 4)
        call.need(not odd, "its rows are not whole words")
        return Column(call.buffer, outer[0], words, words), with_rows(layout, outer)
    shape = call.shape if by_rows else (call.size,)
    column = call.column(None)
    assert call.leaf is not None
    packed = plain_layout(call.leaf.dtype, shape)
    if column is not None and column.rows != shape[0]:
        words, odd = divmod(packed.nbytes // shape[0], 4)
        call.need(column.is_packed and not odd, "its numbers have gaps between them; pass axis=0")
        column = column._replace(rows=shape[0], width=words, stride=words)
    return column, packed


def _check_room(call: Call, out: "Buffer", wanted: Layout, is_exact: bool) -> None:
    has = about(out).layout
    is_enough = has.shape and (has.shape[0] == wanted.shape[0] if is_exact else has.shape[0] >= wanted.shape[0])
    if not is_enough or (has.dtype, has.shape[1:]) != (wanted.dtype, wanted.shape[1:]):
        expected = f"{wanted.dtype} of the shape {wanted.shape} for out" + ", or more rows" * (not is_exact)
        cure = "; with count=, it may be longer than the result" * is_exact
        raise invalid(call.doing, expected, f"{out.title} has {has.dtype} of the shape {has.shape}{cure}")
    call.need(is_alike(has, wanted), f"out is padded in another way ({has.element.describe()})")


def compress(call: Call, condition: Option, axis: Option, out: Out, count: Out) -> "Buffer":
    doing, buffer = call.doing, call.buffer
    if isinstance(out, np.ndarray) or isinstance(count, np.ndarray):
        raise invalid(doing, "buffers for out= and count=", "np.compress writes to an array")
    if call.encoder is not None and count is None:
        hint = 'how many are kept is not known until the encoder is submitted; pass dev.zeros(1, "u4")'
        raise invalid(doing, "a buffer for count=, with encoder=", hint)
    target, counter = call.target(out, None), call.target(count, 1, "u4", "i4", name="count")
    rows, layout = _rows(call, axis)
    marks = None
    if isinstance(condition, rhi.Buffer):
        own(runtime(buffer), condition, "Buffer", doing, "condition")
        marks = (given := Call(condition, doing + " by", None, None)).column()
        call.need(marks, f"as for the condition, {given.obstacle}")
    else:
        condition = as_array(condition, doing, "condition")
    if len(condition.shape) != 1:
        raise invalid(doing, "a condition with one axis", f"got the shape {condition.shape}")
    call.need(0 < len(condition) <= layout.shape[0], "the condition is empty, or longer than the buffer")
    most = with_rows(layout, (min(len(condition), layout.shape[0]), *layout.outer[1:]))
    if counter is not None:
        if serial_of(counter) in [serial_of(one) for one in (buffer, target, marks and marks.buffer) if one]:
            raise invalid(doing, "a buffer of its own for count=", f"got {counter.title}")
        if target is not None:
            _check_room(call, target, most, is_exact=False)
    if call.obstacle is not None or rows is None:
        return _compress_on_host(call, condition, axis, target, counter, most)

    found = counter or workspace(buffer).scratch("result", 16, own=True)
    with call.recording() as encoder:
        if marks is None:
            flags = condition.astype(bool).astype(WORD)
            marks = Column(uploaded(encoder, buffer, "condition", flags, own=True), len(flags))
        if target is not None:
            marks, rows = apart(encoder, marks, target, "condition", True), apart(encoder, rows, target, "rows", True)
        keep = folds.compress(encoder, marks, rows, found)
        if counter is not None:
            keep(encoder, target := target or buffer._new(most))
            return target
        wait = fetch(encoder, found, WORD)
    exact = with_rows(layout, (int(wait()[0]), *layout.outer[1:]))
    if target is not None:
        _check_room(call, target, exact, is_exact=True)
    if call.obstacle is not None:
        return _compress_on_host(call, condition, axis, target, None, most)
    target = target or buffer._new(exact)
    if exact.nbytes:
        with call.recording() as encoder:
            keep(encoder, target)
    return target


def _compress_on_host(
    call: Call, condition: Option, axis: Option, out: "Buffer | None", count: "Buffer | None", most: Layout
) -> "Buffer":
    kept = call.read().compress(np.asarray(condition), axis)
    if count is None:
        fits = kept.shape[1:] == most.shape[1:]
        layout = with_rows(most, (len(kept), *most.outer[1:])) if fits else plain_layout(kept.dtype, kept.shape)
        return call.deliver(kept, out, layout)
    if kept.shape[1:] != most.shape[1:]:
        raise invalid(call.doing, "axis=0 or no axis, with count=", f"got axis={axis}")
    out = out or call.buffer._new(most)
    if kept.size:
        out.write(kept)
    call.deliver(np.array(len(kept)), count)
    return out
