"""WGSL's operators and built-in functions on constants. A vector is a tuple, and a matrix a tuple of columns."""

import math
import operator
import struct
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from ..syntax.tokens import words
from . import types as t
from .types import ABSTRACT_FLOAT, BOOL, F16, F32, I32, INTEGER_RANGES, U32, Scalar

Value: TypeAlias = Any  # a constant: a number, a bool, or a tuple of values
CODES = {F32: "f", F16: "e", I32: "i", U32: "I", t.F64: "d", t.I64: "q", t.U64: "Q"}
_AS_IN_PYTHON = words(
    "acos acosh asin asinh atan atanh atan2 ceil cos cosh degrees exp exp2 floor ldexp log log2 pow radians sin sinh "
    "sqrt tan tanh trunc"
)
_WORD = 2**32 - 1


def each(function: Callable[..., Any], *values: Value) -> Value:
    """Call a function component by component. A scalar stands for every component."""
    for value in values:
        if isinstance(value, tuple):
            return tuple(
                each(function, *(v[at] if isinstance(v, tuple) else v for v in values)) for at in range(len(value))
            )
    return function(*values)


def _rounded(number: Value, scalar: Scalar) -> Value:
    if scalar == BOOL:
        return bool(number)
    if bounds := INTEGER_RANGES.get(scalar):
        if not bounds[0] <= number <= bounds[1]:
            raise OverflowError(f"{number} does not fit {scalar}")
        return int(number)
    if not math.isfinite(number):
        raise OverflowError(f"{number} is not finite")
    code = CODES.get(scalar)
    return struct.unpack(f"<{code}", struct.pack(f"<{code}", number))[0] if code else float(number)


def cast(value: Value, type: t.Inferred) -> Value:
    """`value` as one of `type`. Floats round, and a number that does not fit is an error."""
    if isinstance(type, t.Struct):
        return tuple(cast(part, member.type) for part, member in zip(value, type.members, strict=True))
    if isinstance(type, Scalar):
        return _rounded(value, type)
    part, count = t.part_of(type)
    if len(value) != count:
        raise ValueError(f"{type} has {count} parts")
    return tuple(cast(item, part) for item in value)


def wrapped(value: Value, scalar: Scalar | None) -> Value:
    """`value` with concrete integers wrapped round."""
    if scalar not in t.INTEGERS:
        return value
    low, high = INTEGER_RANGES[scalar]
    return each(lambda number: (number - low & high - low) + low, value)


def converted(value: Value, source: t.Inferred, target: t.Inferred) -> Value:
    """What a conversion such as `u32(x)` gives."""
    if target not in t.INTEGERS:
        return value
    if source in (*t.FLOATS, ABSTRACT_FLOAT):
        return each(lambda number: int(_clamp(number, *INTEGER_RANGES[target])), value)
    return wrapped(value, target) if source in t.INTEGERS else value


def zero(type: t.Inferred) -> Value:
    if isinstance(type, t.Struct):
        return tuple(zero(member.type) for member in type.members)
    part, count = t.part_of(type)
    return 0 if count is None else (zero(part),) * count


def bitcast(value: Value, source: t.Inferred, target: t.Inferred) -> Value:
    def format(type: t.Inferred) -> str:
        return f"<{getattr(type, 'count', 1)}{CODES[getattr(type, 'scalar', None) or type]}"

    data = struct.pack(format(source), *(value if isinstance(value, tuple) else [value]))
    parts = struct.unpack(format(target), data)
    return parts if len(parts) > 1 else parts[0]


def _divide(a: Value, b: Value) -> Value:
    return a / b if isinstance(a, float) else abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def _clamp(x: Value, low: Value, high: Value) -> Value:
    return min(max(x, low), high)


def _smoothstep(low: float, high: float, x: float) -> float:
    share = _clamp((x - low) / (high - low), 0.0, 1.0)
    return share * share * (3 - 2 * share)


def _field(offset: int, count: int) -> int:
    if offset + count > 32:
        raise ValueError("the bits end past the 32nd")
    return (1 << count) - 1 << offset


def _extract_bits(x: int, offset: int, count: int, signed: bool) -> int:
    bits = (x & _field(offset, count)) >> offset
    return bits - (1 << count) if signed and count and bits >> count - 1 else bits


BY_COMPONENT: dict[str, Callable[..., Any]] = {
    "+": operator.add, "-": operator.sub, "*": operator.mul, "/": _divide,
    "%": lambda a, b: math.fmod(a, b) if isinstance(a, float) else a - b * _divide(a, b),
    "<<": lambda a, b: a << min(b, 64), ">>": operator.rshift,
    "&": operator.and_, "|": operator.or_, "^": operator.xor, "&&": operator.and_, "||": operator.or_,
    "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "==": operator.eq, "!=": operator.ne,
    "unary -": operator.neg, "unary !": operator.not_, "unary ~": operator.invert,
    **{name: getattr(math, name) for name in _AS_IN_PYTHON},
    "abs": abs, "min": min, "max": max, "round": round, "clamp": _clamp, "smoothstep": _smoothstep,
    "select": lambda no, yes, choice: yes if choice else no, "sign": lambda x: (x > 0) - (x < 0),
    "fma": lambda a, b, c: a * b + c, "fract": lambda x: x - math.floor(x), "inverseSqrt": lambda x: 1 / math.sqrt(x),
    "mix": lambda a, b, share: a * (1 - share) + b * share, "saturate": lambda x: _clamp(x, 0.0, 1.0),
    "step": lambda edge, x: edge <= x, "quantizeToF16": lambda x: _rounded(x, F16),
    "countOneBits": lambda x: (x & _WORD).bit_count(), "countLeadingZeros": lambda x: 32 - (x & _WORD).bit_length(),
    "countTrailingZeros": lambda x: (x & -x).bit_length() - 1 if x else 32,
    "firstLeadingBit": lambda x: (~x if x < 0 else x).bit_length() - 1,
    "firstTrailingBit": lambda x: (x & -x).bit_length() - 1, "reverseBits": lambda x: int(f"{x & _WORD:032b}"[::-1], 2),
    "extractBits": _extract_bits,
    "insertBits": lambda x, new, offset, count: x & ~_field(offset, count) | new << offset & _field(offset, count),
}  # fmt: skip


def _dot(a: Value, b: Value) -> Value:
    return sum(map(operator.mul, a, b))


def _length(v: Value) -> float:
    return math.hypot(*v) if isinstance(v, tuple) else abs(v)


def _refract(ray: Value, normal: Value, ratio: float) -> Value:
    along = _dot(normal, ray)
    k = 1 - ratio * ratio * (1 - along * along)
    return each(lambda r, n: 0.0 if k < 0 else ratio * r - (ratio * along + math.sqrt(k)) * n, ray, normal)


def _determinant(m: Value) -> Value:
    if len(m) == 1:
        return m[0][0]
    minors = ([column[1:] for column in (*m[:at], *m[at + 1 :])] for at in range(len(m)))
    return sum((-1) ** at * m[at][0] * _determinant(minor) for at, minor in enumerate(minors))


def matrix_product(a: Value, b: Value) -> Value:
    def as_tuples(item: Value) -> Value:
        return tuple(map(as_tuples, item)) if isinstance(item, list) else item

    return as_tuples((np.array(b, "f8") @ np.array(a, "f8")).tolist())


def _pack(codes: str, part: Callable[[Any], Any]) -> Callable[[Any], int]:
    return lambda v: int.from_bytes(struct.pack(f"<{codes}", *map(part, v)), "little")


def _unpack(codes: str, part: Callable[[Any], Any] = lambda x: x) -> Callable[[int], Any]:
    return lambda word: tuple(map(part, struct.unpack(f"<{codes}", word.to_bytes(4, "little"))))


def _normalised(name: str, codes: str, low: int, scale: int) -> dict[str, Callable[..., Any]]:
    return {
        f"pack{name}": _pack(codes, lambda x: math.floor(0.5 + scale * _clamp(x, low, 1))),
        f"unpack{name}": _unpack(codes, lambda x: max(x / scale, low)),
    }


WHOLE: dict[str, Callable[..., Any]] = {
    "all": lambda v: all(v) if isinstance(v, tuple) else v, "any": lambda v: any(v) if isinstance(v, tuple) else v,
    "dot": _dot, "length": _length, "distance": lambda a, b: _length(each(operator.sub, a, b)),
    "normalize": lambda v: each(operator.truediv, v, _length(v)), "refract": _refract,
    "cross": lambda a, b: tuple(a[i - 2] * b[i - 1] - a[i - 1] * b[i - 2] for i in range(3)),
    "reflect": lambda ray, normal: each(lambda r, n: r - 2 * _dot(normal, ray) * n, ray, normal),
    "faceForward": lambda v, a, b: v if _dot(a, b) < 0 else each(operator.neg, v),
    "determinant": _determinant, "transpose": lambda m: tuple(zip(*m, strict=True)),
    "modf": lambda x: tuple(each(lambda y, at=at: math.modf(y)[at], x) for at in (0, 1)),
    "frexp": lambda x: tuple(each(lambda y, at=at: math.frexp(y)[at], x) for at in (0, 1)),
    **_normalised("4x8snorm", "4b", -1, 127), **_normalised("4x8unorm", "4B", 0, 255),
    **_normalised("2x16snorm", "2h", -1, 32767), **_normalised("2x16unorm", "2H", 0, 65535),
    "pack2x16float": _pack("2e", float), "unpack2x16float": _unpack("2e"),
    "pack4xI8": _pack("4B", lambda x: x & 255), "pack4xU8": _pack("4B", lambda x: x & 255),
    "pack4xI8Clamp": _pack("4b", lambda x: _clamp(x, -128, 127)), "pack4xU8Clamp": _pack("4B", lambda x: min(x, 255)),
    "unpack4xI8": _unpack("4b"), "unpack4xU8": _unpack("4B"),
    "dot4I8Packed": lambda a, b: _dot(_unpack("4b")(a), _unpack("4b")(b)),
    "dot4U8Packed": lambda a, b: _dot(_unpack("4B")(a), _unpack("4B")(b)),
}  # fmt: skip
