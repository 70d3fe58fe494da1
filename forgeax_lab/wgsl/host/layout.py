"""Where each number of an array lies in a buffer, and moving data between the two."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...spec.errors import brief, invalid, suggest
from ..semantics.types import (
    SCALAR_DTYPES,
    Array,
    DataType,
    Matrix,
    Member,
    Scalar,
    Struct,
    Vector,
    round_up,
    runtime_array,
)
from .convert import Given, as_array, as_records, convert, gpu_dtype, is_table

Shape = tuple[int, ...]


class Leaf(NamedTuple):
    """All the numbers of one field of one element, as a strided view."""

    path: tuple[str, ...]
    dtype: np.dtype[Any]
    offset: int
    shape: Shape
    strides: Shape
    is_matrix: bool = False

    @property
    def type_text(self) -> str:
        order = " by columns" if self.is_matrix else " by rows" if len(self.shape) > 1 else ""
        return f"{self.dtype.kind}{self.dtype.itemsize * 8}{list(self.shape) if self.shape else ''}{order}"

    def starts(self, limit: int, outer: Shape = (), outer_strides: Shape = ()) -> NDArray[np.int64]:
        """The offsets below `limit` at which its numbers start."""
        starts = np.array([self.offset])
        for count, stride in zip(outer + self.shape, outer_strides + self.strides, strict=True):
            starts = (starts[:, None] + stride * np.arange(min(count, limit // max(stride, 1) + 1))).ravel()
            starts = starts[starts < limit]
        return starts[starts < limit]


@dataclass(frozen=True)
class Element:
    """One element's layout: its `leaves` within `stride` bytes, and the unpadded `dtype` that users see."""

    name: str
    leaves: tuple[Leaf, ...]
    stride: int
    dtype: np.dtype[Any]

    @cached_property
    def is_tight(self) -> bool:
        """Whether the buffer's bytes are exactly numpy's."""
        plain = tuple(leaf[2:5] for leaf in _dtype_leaves(self.dtype))
        return self.stride == self.dtype.itemsize and plain == tuple(leaf[2:5] for leaf in self.leaves)

    def describe(self) -> str:
        """For example `stride 32: pos f32[3] at 0, vel f32[3] at 16`."""
        fields = [f"{'.'.join(leaf.path)} {leaf.type_text} at {leaf.offset}".strip() for leaf in self.leaves[:12]]
        return f"stride {self.stride}: " + ", ".join(fields) + (", ..." if len(self.leaves) > 12 else "")


@dataclass(frozen=True)
class Layout:
    """A buffer's content: elements in an array of shape `outer`. `type` is the WGSL type it was packed for, if any."""

    element: Element
    outer: Shape
    type: DataType | None = None

    @cached_property
    def nbytes(self) -> int:
        return math.prod(self.outer) * self.element.stride

    @cached_property
    def end(self) -> int:
        """Where its last number ends, before any padding."""
        last = max(self.element.leaves, key=lambda leaf: leaf.offset)
        within = sum((count - 1) * stride for count, stride in zip(last.shape, last.strides, strict=True))
        return self.nbytes - self.element.stride + last.offset + within + last.dtype.itemsize

    @cached_property
    def dtype(self) -> np.dtype[Any]:
        return self.element.dtype.base

    @cached_property
    def shape(self) -> Shape:
        return self.outer + self.element.dtype.shape

    def may_hold(self, kinds: str, itemsize: int) -> bool:
        """False if the content is plain numbers of another numpy kind or size. Records may hold anything."""
        dtype = self.dtype
        return (dtype.itemsize == itemsize and dtype.kind in kinds) or dtype.names is not None

    def rows(self) -> Element:
        """The layout of one step along the first axis."""
        if self.type is not None or len(self.outer) < 2:
            return self.element
        return _element_of_dtype(np.dtype((self.dtype, self.shape[1:])), wide=True)

    def views(self, memory: NDArray[np.uint8]) -> Any:
        """Views of `memory` in logical shapes: an array, or a dict of them for a struct."""
        stride = self.element.stride
        outer_strides = tuple(stride * math.prod(self.outer[axis + 1 :]) for axis in range(len(self.outer)))
        tree: dict[str, Any] = {}
        for leaf in self.element.leaves:
            shape = self.outer + leaf.shape
            if 0 in shape:
                view = np.empty(shape, leaf.dtype)
            else:
                view = np.ndarray(shape, leaf.dtype, memory, leaf.offset, outer_strides + leaf.strides)
            *parents, last = ("", *leaf.path)
            branch = tree
            for parent in parents:
                branch = branch.setdefault(parent, {})
            branch[last] = view
        return tree[""]

    def pack(self, value: Given, doing: str, name: str = "data") -> NDArray[np.uint8]:
        """The bytes of `value`, converted and arranged by field name. They may share memory with it."""
        if self.element.is_tight and (self.dtype.names is None or getattr(value, "dtype", None) == self.dtype):
            array = as_array(value, doing, name) if self.dtype.names else _converted(value, self.dtype, doing, name)
            _check_shape(array, self.shape, doing, name)
            return np.ascontiguousarray(array).reshape(-1).view(np.uint8)
        memory = np.zeros(self.nbytes, np.uint8)
        _fill(self.views(memory), value, doing, name)
        return memory

    def unpack(self, memory: NDArray[np.uint8], out: NDArray[Any]) -> None:
        """Copy the values in `memory` to `out`, an array of the logical shape."""
        _copy(out, self.views(memory))


def _converted(value: Given, dtype: np.dtype[Any], doing: str, name: str) -> NDArray[Any]:
    """numpy makes floats of a list that has both 1 and 2**63, which would round a 64-bit integer."""
    is_listed = dtype.itemsize == 8 and dtype.kind in "iu" and isinstance(value, (list, tuple))
    if is_listed and (array := as_array(value, doing, name)).dtype.kind == "f" and np.isfinite(array).all():
        exact, limits = np.array(value, object), np.iinfo(dtype)
        if all(number == int(number) and limits.min <= number <= limits.max for number in exact.flat):
            return exact.astype(dtype)
    return convert(value, dtype, doing, name)


def _copy(out: NDArray[Any], source: Any) -> None:
    if isinstance(source, dict):
        for key, branch in source.items():
            _copy(out[key], branch)
    else:
        out[...] = source


def _check_shape(array: NDArray[Any], shape: Shape, doing: str, name: str) -> None:
    if array.shape != shape:
        wanted = f"shape {shape}" if shape else "a single value"
        raise invalid(doing, f"{wanted} for {name}", f"got shape {array.shape}")


def _row(target: Any, index: int) -> Any:
    if isinstance(target, dict):
        return {key: _row(branch, index) for key, branch in target.items()}
    return target[index, ...]


def _is_records(value: Given) -> bool:
    return isinstance(value, (list, tuple)) and all(isinstance(row, (Mapping, np.void)) for row in value)


def _fill(target: Any, value: Given, doing: str, name: str) -> None:
    if not isinstance(target, dict):
        array = _converted(value, target.dtype, doing, name)
        _check_shape(array, target.shape, doing, name)
        target[...] = array
        return
    value = as_records(value, doing, name) if is_table(value) else value
    if _is_records(value):
        first = target
        while isinstance(first, dict):
            first = next(iter(first.values()))
        if first.shape[:1] != (len(value),):
            expected = f"{first.shape[0] if first.shape else 'no list of'} records in {name}"
            raise invalid(doing, expected, f"got {len(value)}")
        for index, row in enumerate(value):
            _fill(_row(target, index), row, doing, f"{name}[{index}]")
        return
    given = value.keys() if isinstance(value, Mapping) else getattr(getattr(value, "dtype", None), "names", None)
    expected = f"{name} to have exactly the fields {', '.join(target)}"
    if given is None:
        raise invalid(doing, expected, f"got {brief(value)}; give a dict or a structured array")
    for key in given:
        if key not in target:
            raise invalid(doing, expected, f"{name} has no field {key!r}; {suggest(key, target)}")
    for key, branch in target.items():
        if key not in given:
            raise invalid(doing, expected, f"{name}.{key} is missing")
        _fill(branch, value[key], doing, f"{name}.{key}")


def _type_leaves(type: DataType, at: Leaf) -> Iterator[Leaf]:
    match type:
        case Scalar(name):
            yield at._replace(dtype=np.dtype(SCALAR_DTYPES[name]))
        case Vector(scalar, count):
            yield from _type_leaves(scalar, _nested(at, (count,), (scalar.size,)))
        case Matrix(scalar, columns, rows):
            at = _nested(at, (rows, columns), (scalar.size, type.align))
            yield from _type_leaves(scalar, at._replace(is_matrix=True))
        case Array(element, count):
            yield from _type_leaves(element, _nested(at, (count or 0,), (type.stride,)))
        case Struct():
            for member in type.members:
                inner = at._replace(path=(*at.path, member.name), offset=at.offset + member.offset)
                yield from _type_leaves(member.type, inner)


def _nested(at: Leaf, shape: Shape, strides: Shape) -> Leaf:
    return at._replace(shape=at.shape + shape, strides=at.strides + strides)


_ROOT = Leaf((), np.dtype("u1"), 0, (), ())


def _dtype_leaves(dtype: np.dtype[Any], at: Leaf = _ROOT) -> Iterator[Leaf]:
    if dtype.subdtype:
        base, shape = dtype.subdtype
        strides = tuple(base.itemsize * math.prod(shape[axis + 1 :]) for axis in range(len(shape)))
        yield from _dtype_leaves(base, _nested(at, shape, strides))
    elif dtype.names is None or dtype.fields is None:
        yield at._replace(dtype=dtype)
    else:
        for name in dtype.names:
            field, offset = dtype.fields[name][:2]
            yield from _dtype_leaves(field, at._replace(path=(*at.path, name), offset=at.offset + offset))


def _numpy_dtype(type: DataType, padded: bool) -> np.dtype[Any]:
    match type:
        case Scalar(name):
            return np.dtype(SCALAR_DTYPES[name])
        case Vector(scalar, count):
            return np.dtype((SCALAR_DTYPES[scalar.name], (count,)))
        case Matrix(scalar, columns, rows):
            return np.dtype((SCALAR_DTYPES[scalar.name], (rows, columns)))
        case Array(element, count):
            inner = _numpy_dtype(element, padded)
            return np.dtype((inner.base, (count or 0, *inner.shape)))
    fields: Any = {
        "names": [m.name for m in type.members],
        "formats": [_numpy_dtype(m.type, padded) for m in type.members],
    }
    if not padded:
        return np.dtype(fields)
    fields.update(offsets=[member.offset for member in type.members], itemsize=type.size)
    return np.dtype(fields, metadata={"wgsl": type})


def padded_dtype(type: DataType) -> np.dtype[Any]:
    """The dtype of `type` with WGSL's field offsets and size. A struct's dtype remembers its WGSL type."""
    return _numpy_dtype(type, padded=True)


@lru_cache(maxsize=1024)
def element_of(type: DataType) -> Element:
    leaves = tuple(_type_leaves(type, _ROOT))
    return Element(str(type), leaves, round_up(type.size, type.align), _numpy_dtype(type, padded=False))


def with_count(type: Struct, count: int) -> Struct:
    """A struct that ends in a runtime-sized array, with that array's length fixed."""
    *head, tail = type.members
    assert isinstance(tail.type, Array)
    array = Array(tail.type.element, count)
    size = round_up(tail.offset + array.size, type.align)
    # Rounding up must not make room for another element, which arrayLength() would count.
    align = type.align if (size - tail.offset) // array.stride == count else 4
    members = (*head, Member(tail.name, array, tail.offset))
    return Struct(type.name, members, round_up(tail.offset + array.size, align), align)


def layout_of_type(type: DataType, outer: Shape) -> Layout:
    """The layout of `type`, where `outer` is the shape of its runtime-sized array, if it has one."""
    if runtime_array(type) is None:
        if isinstance(type, Array):
            return Layout(element_of(type.element), (type.count or 0,), type)
        return Layout(element_of(type), (), type)
    if isinstance(type, Struct):
        return Layout(element_of(with_count(type, math.prod(outer))), (), type)
    assert isinstance(type, Array)
    return Layout(element_of(type.element), outer, type)


def layout_for(type: DataType, value: Given, doing: str, name: str = "data") -> Layout:
    """The layout of `type`, with its runtime-sized array as long as `value`'s."""
    tail = runtime_array(type)
    if tail is None:
        return layout_of_type(type, ())
    path = (type.members[-1].name,) if isinstance(type, Struct) else ()
    leaf = element_of(tail[1].element).leaves[0]
    outer: Shape = ()
    for depth, key in enumerate(path + leaf.path):
        if depth == len(path) and _is_records(value):
            return layout_of_type(type, (len(value),))
        try:
            value = value[key]
        except (KeyError, IndexError, TypeError, ValueError):
            return layout_of_type(type, (1,))  # packing names the missing field
    shape = as_array(value, doing, name).shape if not _is_records(value) or not value else (len(value),)
    outer = shape[: len(shape) - len(leaf.shape)]
    if shape != (0,) and (not outer or shape[len(outer) :] != leaf.shape):
        wanted = ", ".join(map(str, ("n", *leaf.shape)))
        raise invalid(doing, f"shape ({wanted}) for {'.'.join((name, *path, *leaf.path))}, as {type}", f"got {shape}")
    return layout_of_type(type, outer or (0,))


def _stored(dtype: np.dtype[Any], wide: bool, keep_padding: bool) -> np.dtype[Any]:
    if dtype.subdtype:
        return np.dtype((_stored(dtype.base, wide, keep_padding), dtype.shape))
    if dtype.names is None or dtype.fields is None:
        narrow = gpu_dtype(dtype, "uploading an array")
        return np.dtype(f"<{dtype.kind}8") if wide and dtype.itemsize >= 8 else narrow
    formats = [_stored(dtype[name], wide, keep_padding) for name in dtype.names]
    fields: Any = {"names": dtype.names, "formats": formats}
    if keep_padding and all(new.itemsize == dtype[n].itemsize for n, new in zip(dtype.names, formats, strict=True)):
        fields.update(offsets=[dtype.fields[name][1] for name in dtype.names], itemsize=dtype.itemsize)
    return np.dtype(fields)


@lru_cache(maxsize=1024)
def _element_of_dtype(dtype: np.dtype[Any], wide: bool) -> Element:
    stored = _stored(dtype, wide, keep_padding=True)
    name = "record" if dtype.base.names else str(stored.base)
    return Element(name, tuple(_dtype_leaves(stored)), stored.itemsize, _stored(dtype, wide, keep_padding=False))


def layout_of_array(dtype: np.dtype[Any], shape: Shape, wide: bool = False) -> Layout:
    """The layout that an array has as it is, once 64-bit numbers are narrowed, unless they are to stay `wide`."""
    return Layout(_element_of_dtype(dtype, wide), shape)
