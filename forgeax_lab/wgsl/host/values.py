"""Pack a uniform's value quickly: `struct` for the usual scalars and vectors, the general packer for the rest."""

import math
import struct
from collections.abc import Callable
from functools import lru_cache
from operator import itemgetter
from typing import Any

from ...spec.errors import invalid
from ..semantics.types import DataType, Matrix, Scalar, Struct, Vector
from .convert import Given, exact_up_to, is_bytes
from .layout import element_of, layout_of_type

_CODES = {"f32": "f", "i32": "i", "u32": "I", "f16": "e", "f64": "d", "i64": "q", "u64": "Q"}
_MISFITS = (struct.error, KeyError, TypeError, OverflowError, AttributeError, ValueError)


class LiveValue:
    """A uniform's value that is looked up at each call, even after `bind`."""

    def _current(self) -> Given:
        raise NotImplementedError


def _format(type: DataType) -> str | None:
    if isinstance(type, Scalar):
        return _CODES.get(type.name)
    if isinstance(type, Vector):
        return f"{type.count}{_CODES[type.scalar.name]}"
    if isinstance(type, Matrix):
        column = f"{type.rows}{_CODES[type.scalar.name]}{type.align - type.rows * type.scalar.size}x"
        return column * type.columns
    return None


def _flattener(type: DataType) -> Callable[[Any], Any]:
    """A function from a member's value to its numbers in memory order. It raises one of `_MISFITS` on doubt."""
    if isinstance(type, Scalar):
        return lambda value: (value,)
    shape = element_of(type).dtype.shape

    def numbers(value: Given) -> Any:
        if isinstance(value, (tuple, list)) and (len(value),) == shape:
            return value
        if value.shape != shape:
            raise ValueError
        return value.ravel("F").tolist()

    return numbers


def _exactly(pack: Callable[..., bytes], members: list[DataType]) -> Callable[..., bytes]:
    """`pack`, which raises for an integer that a float might not hold."""
    dtypes = [element.dtype.base for element in map(element_of, members) for _ in range(math.prod(element.dtype.shape))]
    floats = [(at, exact_up_to(dtype)) for at, dtype in enumerate(dtypes) if dtype.kind == "f"]

    def checked(*numbers: float) -> bytes:
        data = pack(*numbers)
        for at, most in floats:
            if numbers[at].__class__ is not float and not -most <= numbers[at] <= most:
                raise ValueError
        return data

    return checked if floats else pack


@lru_cache(maxsize=1024)
def value_packer(type: DataType, name: str) -> Callable[[Any], bytes]:
    """A function that gives the bytes of a dict, scalar or array for the binding `name` of a fixed-size `type`."""
    layout, doing = layout_of_type(type, ()), f"passing a value for {name!r}"

    def general(value: Given) -> bytes:
        if isinstance(value, LiveValue):
            return value_packer(type, name)(value._current())
        if not is_bytes(value):
            return layout.pack(value, doing, name).tobytes()
        if len(data := bytes(value)) != type.size:
            raise invalid(doing, f"{type.size} bytes, for {type}", f"got {len(data)}")
        return data

    members = [(m.name, m.type, m.offset) for m in type.members] if isinstance(type, Struct) else [("", type, 0)]
    text, end = "<", 0
    for _, member, offset in members:
        if (code := _format(member)) is None:
            return general
        text, end = f"{text}{offset - end}x{code}", offset + member.size
    pack = _exactly(struct.Struct(f"{text}{type.size - end}x").pack, [member for _, member, _ in members])
    count, flatteners = len(members), [(key, _flattener(member)) for key, member, _ in members]
    scalars = itemgetter(*(key for key, _, _ in members))
    only_scalars = count > 1 and all(isinstance(member, Scalar) for _, member, _ in members)

    def packed_struct(value: Given) -> bytes:
        try:
            if value.__class__ is dict and len(value) == count:
                if only_scalars:
                    return pack(*scalars(value))
                return pack(*[number for key, numbers in flatteners for number in numbers(value[key])])
        except _MISFITS:
            pass
        return general(value)

    def packed_value(value: Given) -> bytes:
        try:
            return pack(*flatteners[0][1](value))
        except _MISFITS:
            return general(value)

    return packed_struct if isinstance(type, Struct) else packed_value
