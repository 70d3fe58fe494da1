"""WGSL's types, with the sizes and alignments of the specification's "Memory Layout" section."""

from dataclasses import dataclass
from functools import cached_property

SCALAR_DTYPES = {"f32": "<f4", "i32": "<i4", "u32": "<u4", "f16": "<f2", "bool": "<u4"}


def round_up(value: int, multiple: int) -> int:
    return -(-value // multiple) * multiple


@dataclass(frozen=True)
class Scalar:
    name: str

    @property
    def size(self) -> int:
        return 2 if self.name == "f16" else 4

    @property
    def align(self) -> int:
        return self.size

    def __str__(self) -> str:
        return self.name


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

    @property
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

    @cached_property
    def _hash(self) -> int:
        return hash((self.name, self.members))

    def __hash__(self) -> int:
        return self._hash

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class Opaque:
    """A type with no layout: a texture, a sampler or an acceleration structure."""

    name: str
    arguments: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"{self.name}<{', '.join(self.arguments)}>" if self.arguments else self.name


DataType = Scalar | Vector | Matrix | Array | Struct
Type = DataType | Opaque


def runtime_array(type: DataType) -> tuple[int, Array] | None:
    """The offset and type of the runtime-sized array that `type` is, or ends with."""
    offset = 0
    if isinstance(type, Struct) and type.members:
        offset, type = type.members[-1].offset, type.members[-1].type
    return (offset, type) if isinstance(type, Array) and type.count is None else None
