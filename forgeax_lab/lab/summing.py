"""A buffer's sums, extremes, running sums and histogram."""

from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ..primitives import counting, folds
from ..primitives.column import WORD, Column
from ..primitives.moving import apart
from ..primitives.workspace import fetch, workspace
from ..rhi.extension import runtime
from ..spec.errors import invalid
from .operands import Call, Option, Out, Result, plain_layout

if TYPE_CHECKING:
    from .buffer import Buffer

_INTEGERS = ("u4", "i4", "u8", "i8")
_SUMS: dict[str, np.dtype[Any]] = {"f": np.dtype("f4"), "i": np.dtype("i8"), "u": np.dtype("u8")}
_RESULT_BYTES = 16


def _by_numpy(call: Call, name: str, target: "Buffer | None", out: Out, **options: Any) -> Result:
    result = getattr(call.read(), name)(out=out if target is None else None, **options)
    return result if target is None else call.deliver(np.asarray(result), target)


def total(call: Call, name: str, axis: Option, dtype: DTypeLike | None, out: Out, options: dict[str, Any]) -> Result:
    """The "sum" or the "mean"."""
    kind, mean = call.leaf.dtype.kind if call.leaf else "f", name == "mean"
    call.gives_values(out)
    call.only(axis, options if dtype is None else {"dtype": dtype})
    target = call.target(out, None if call.obstacle else 1, *(("f4",) if mean or kind == "f" else _INTEGERS))
    if (column := call.column()) is None:
        return _by_numpy(call, name, target, out, axis=axis, dtype=dtype, **options)
    result = target or workspace(call.buffer).scratch("result", _RESULT_BYTES, own=True)
    with call.recording() as encoder:
        folds.total(encoder, apart(encoder, column, result), result, mean and target is not None)
        if target is not None:
            return target
        wait = fetch(encoder, result, _SUMS[kind])
    found = wait()[0]
    return (np.float32 if kind == "f" else np.float64)(found.item() / call.size) if mean else found


def extreme(call: Call, name: str, axis: Option, out: Out, options: dict[str, Any]) -> Result:
    """The "min", "max", "argmin" or "argmax"."""
    index, dtype = name.startswith("arg"), call.leaf.dtype if call.leaf else WORD
    call.gives_values(out)
    call.only(axis, options)
    target = call.target(out, None if call.obstacle else 1, *(_INTEGERS if index else (dtype.str[1:],)))
    if (column := call.column()) is None:
        return _by_numpy(call, name, target, out, axis=axis, **options)
    result = target or workspace(call.buffer).scratch("result", _RESULT_BYTES, own=True)
    with call.recording() as encoder:
        folds.extreme(encoder, apart(encoder, column, result), result, name.endswith("max"), index)
        if target is not None:
            return target
        wait = fetch(encoder, result, np.dtype("i8") if index else dtype)
    return wait()[0]


def cumsum(call: Call, axis: Option, dtype: DTypeLike | None, out: Out) -> Result:
    kind = call.leaf.dtype.kind if call.leaf else "f"
    possible = ("f4",) if kind == "f" else _INTEGERS
    call.only(axis, {})
    target = call.target(out, call.size, *possible)
    wanted = np.dtype(dtype) if dtype is not None else _SUMS[kind] if target is None else target.dtype
    call.need(wanted.str[1:] in possible, f"the device cannot add these as {wanted}")
    call.need(target is None or target.dtype == wanted, "dtype is not that of out")
    call.need(call.size * wanted.itemsize <= _most_bytes(call), "the sums are more than a kernel can bind")
    if (column := call.column()) is None:
        array: Option = out if target is None else None
        sums = call.read().cumsum(axis, dtype, array)
        return sums if sums is out else call.deliver(sums, target)
    target = target or call.buffer._new(plain_layout(wanted, (call.size,)))
    with call.recording() as encoder:
        folds.cumsum(encoder, apart(encoder, column, target), target, wanted.itemsize == 8)
    return target


def _most_bytes(call: Call) -> int:
    return runtime(call.buffer).limits.max_storage_buffer_binding_size


def _edges(
    dtype: np.dtype[Any], bins: Option, range: Option, ends: tuple[Any, ...]
) -> tuple[NDArray[Any], counting.Bins]:
    """numpy chooses the edges, for which it needs only the least and the greatest value."""
    edges = np.histogram_bin_edges(np.array(ends, dtype), bins, range)
    if len(edges) < 2 or np.isnan(edges).any():
        raise ValueError("`bins` must be two or more edges, of which none is NaN")
    return edges, counting.bins_of(edges, dtype)


@lru_cache(maxsize=8, typed=True)
def _even_edges(dtype: np.dtype[Any], bins: int, low: float, high: float) -> tuple[NDArray[Any], counting.Bins]:
    return _edges(dtype, bins, (low, high), ())


def _bins(call: Call, column: Column, bins: Option, range: Option) -> tuple[NDArray[Any], counting.Bins]:
    if bins.__class__ is int and range.__class__ is tuple and len(range) == 2 and all(map(np.isscalar, range)):
        return _even_edges(column.dtype, bins, *range)
    if range is not None or np.ndim(bins):
        return _edges(column.dtype, bins, range, ())
    if call.encoder is not None:
        hint = "the least and greatest value are not known until the encoder is submitted"
        raise invalid(call.doing, "range=, or the edges for bins=, with encoder=", hint)
    return _edges(column.dtype, bins, None, (call.buffer.min(field=call.field), call.buffer.max(field=call.field)))


def histogram(
    call: Call, bins: Option, range: Option, density: Option, weights: Option, out: Out
) -> tuple[Any, NDArray[Any]]:
    call.gives_values(out)
    call.need(weights is None, "the device does not take weights=")
    call.need(not isinstance(bins, str), "choosing the bins by a rule takes all the values")
    call.need(not density or out is None, "the device writes only counts to out")
    target = call.target(out, None, "u4", "i4")
    if (column := call.column()) is None:
        counts, edges = np.histogram(call.read(), bins, range, density, weights)
        return (counts if target is None else call.deliver(counts, target)), edges
    edges, keys = _bins(call, column, bins, range)
    if (target := call.target(out, len(edges) - 1)) is not None:
        with call.recording() as encoder:
            counting.histogram(encoder, column, keys, target)
        return target, edges.copy()
    counts = counting.counted(column, keys)
    return (counts / np.diff(edges).astype(float) / counts.sum() if density else counts), edges.copy()
