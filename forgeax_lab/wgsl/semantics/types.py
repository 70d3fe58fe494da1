"""WGSL's types, with the sizes and alignments of the specification's "Memory Layout" section."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeAlias

SCALAR_DTYPES = {"f32": "<f4", "i32": "<i4", "u32": "<u4", "f16": "<f2", "bool": "<u4"}
SCALAR_DTYPES |= {"f64": "<f8", "i64": "<i8", "u64": "<u8"}
_SIZES = {name: int(dtype[2]) for name, dtype in SCALAR_DTYPES.items()}


def round_up(value: int, multiple: int) -> int:
    return -(-value // multiple) * multiple


@dataclass(frozen=True)
class Scalar:
    name: str

    @property
    def size(self) -> int:
        return _SIZES.get(self.name, 4)

    @property
    def align(self) -> int:
        return self.size

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class Atomic(Scalar):
    """It lies in memory as the scalar of its `name` does."""

    def __str__(self) -> str:
        return f"atomic<{self.name}>"


BOOL, I32, U32, F32, F16 = map(Scalar, ("bool", "i32", "u32", "f32", "f16"))
WIDE = I64, U64, F64 = Scalar("i64"), Scalar("u64"), Scalar("f64")
FLOATS, INTEGERS, SIGNED = (F32, F16, F64), (I32, U32, I64, U64), (I32, I64)
# The types of literals with no suffix. They convert to whatever their context needs.
ABSTRACT_INT, ABSTRACT_FLOAT = Scalar("abstract integer"), Scalar("abstract float")
INTEGER_RANGES = {I32: (-(2**31), 2**31 - 1), U32: (0, 2**32 - 1), ABSTRACT_INT: (-(2**63), 2**63 - 1)}
INTEGER_RANGES |= {I64: (-(2**63), 2**63 - 1), U64: (0, 2**64 - 1)}


@dataclass(frozen=True)
class Vector:
    scalar: Scalar
    count: int

    @property
    def size(self) -> int:
        return self.scalar.size * self.count

    @property
    def align(self) -> int:
        return self.scalar.size * (2 if self.count == 2 else 4)

    def __str__(self) -> str:
        return f"vec{self.count}<{self.scalar}>"


@dataclass(frozen=True)
class Matrix:
    scalar: Scalar
    columns: int
    rows: int

    @property
    def align(self) -> int:
        """Also the distance from one column to the next."""
        return Vector(self.scalar, self.rows).align

    @property
    def size(self) -> int:
        return self.align * self.columns

    def __str__(self) -> str:
        return f"mat{self.columns}x{self.rows}<{self.scalar}>"


@dataclass(frozen=True)
class Array:
    """`count` is None for a runtime-sized array, whose `size` is that of one element."""

    element: "DataType"
    count: int | None

    @cached_property
    def depth(self) -> int:
        return 1 + getattr(self.element, "depth", 0)

    @cached_property
    def stride(self) -> int:
        return round_up(self.element.size, self.element.align)

    @property
    def size(self) -> int:
        return self.stride * (1 if self.count is None else self.count)

    @property
    def align(self) -> int:
        return self.element.align

    def __str__(self) -> str:
        return f"array<{self.element}>" if self.count is None else f"array<{self.element}, {self.count}>"


@dataclass(frozen=True)
class OverrideArray(Array):
    """An array in workgroup memory whose `length` is an expression of overrides."""

    length: Any = None

    def __str__(self) -> str:
        return f"array<{self.element}, {self.length.text}>"


@dataclass(frozen=True)
class Member:
    name: str
    type: "DataType"
    offset: int


@dataclass(frozen=True)
class Struct:
    name: str
    members: tuple[Member, ...]
    size: int
    align: int
    is_spaced: bool = field(default=False, compare=False)  # by `@align` or `@size`

    @cached_property
    def depth(self) -> int:
        return 1 + max((getattr(member.type, "depth", 0) for member in self.members), default=0)

    @cached_property
    def types(self) -> "dict[str, DataType]":
        return {member.name: member.type for member in self.members}

    @cached_property
    def _hash(self) -> int:
        return hash((self.name, self.members))

    def __hash__(self) -> int:
        return self._hash

    def __str__(self) -> str:
        return self.name


class Result(Struct):
    """What `modf`, `frexp` or `atomicCompareExchangeWeak` returns. WGSL has no name for it."""


@dataclass(frozen=True)
class Opaque:
    """A type with no layout: a texture, a sampler or an acceleration structure."""

    name: str
    arguments: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"{self.name}<{', '.join(self.arguments)}>" if self.arguments else self.name


@dataclass(frozen=True)
class BindingArray(Opaque):
    """`count` is None if it has none that is a constant."""

    element: Any = None
    count: int | None = None


@dataclass(frozen=True)
class Pointer:
    space: str
    store: "DataType"

    def __str__(self) -> str:
        return f"ptr<{self.space}, {self.store}>"


DataType = Scalar | Vector | Matrix | Array | Struct
Type = DataType | Opaque
Inferred: TypeAlias = Any  # an expression's type: a `Type`, a `Pointer`, or None where it is not known


def runtime_array(type: DataType) -> tuple[int, Array] | None:
    """The offset and type of the runtime-sized array that `type` is, or ends with."""
    offset = 0
    if isinstance(type, Struct) and type.members:
        offset, type = type.members[-1].offset, type.members[-1].type
    return (offset, type) if isinstance(type, Array) and type.count is None else None


def scalar_of(type: Inferred) -> Scalar | None:
    """What a scalar, a vector, a matrix or an array of them is made of."""
    while isinstance(type, Array):
        type = type.element
    return type if isinstance(type, Scalar) else getattr(type, "scalar", None)


def with_scalar(type: Inferred, scalar: Scalar) -> Inferred:
    """The type of the same shape that is made of `scalar`."""
    match type:
        case Vector(_, count):
            return Vector(scalar, count)
        case Matrix(_, columns, rows):
            return Matrix(scalar, columns, rows)
        case Array(element, count):
            return Array(with_scalar(element, scalar), count)
    return scalar


def concrete(type: Inferred) -> Inferred:
    """The type that a value of `type` gets when nothing asks for another."""
    scalar = scalar_of(type)
    if scalar is ABSTRACT_INT:
        return with_scalar(type, I32)
    return with_scalar(type, F32) if scalar is ABSTRACT_FLOAT else type


def converts(given: Inferred, wanted: Inferred) -> bool:
    """Whether a value of one type may stand where the other is needed."""
    if given == wanted:
        return True
    source, target = scalar_of(given), scalar_of(wanted)
    fits = (*INTEGERS, *FLOATS, ABSTRACT_FLOAT) if source is ABSTRACT_INT else FLOATS * (source is ABSTRACT_FLOAT)
    return target is not None and target in fits and with_scalar(given, target) == wanted


def common(types: Iterable[Inferred]) -> Inferred:
    """The first of these types to which all convert, or None."""
    distinct = dict.fromkeys(types)
    return next((wanted for wanted in distinct if all(converts(given, wanted) for given in distinct)), None)


def part_of(type: Inferred) -> tuple[Any, int | None]:
    """The type of `x[i]` for an `x` of this type, and how many there are."""
    match type:
        case Vector(scalar, count):
            return scalar, count
        case Matrix(scalar, columns, rows):
            return Vector(scalar, rows), columns
        case Array(element, count) | BindingArray(element=element, count=count):
            return element, count
    return None, None


def types_in(type: Inferred) -> set[Any]:
    """`type`, and those of its members and elements at any depth."""
    found, waiting = set(), [type]
    while waiting:
        if (part := waiting.pop()) not in found:
            found.add(part)
            waiting += [part.element] if isinstance(part, Array) else [m.type for m in getattr(part, "members", ())]
    return found


def is_nameable(type: Inferred) -> bool:
    """Whether `str(type)` is WGSL for it."""
    return isinstance(type, DataType) and not any(isinstance(part, (Result, OverrideArray)) for part in types_in(type))
