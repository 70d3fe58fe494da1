"""What a shader declares: bindings, structs, overrides and entry points."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from types import MappingProxyType
from typing import Any

import numpy as np

from ..spec.errors import RhiError, brief, invalid
from ..spec.presentation import Presentable
from .host.layout import element_of, padded_dtype
from .needs import needed_features
from .refusals import refusal
from .semantics.inference import integer
from .semantics.mistakes import quoted
from .semantics.module import read
from .semantics.types import BindingArray, DataType, Opaque, Scalar, Struct, Type, Vector, round_up, runtime_array
from .syntax import nodes as n
from .syntax.tokens import DOING

_IN_ARRAYS = re.compile("sampler|texture_(?!storage|external)")
_UNFILTERED = ("textureLoad", "textureDimensions", "textureNumLevels", "textureNumLayers", "textureNumSamples")


@dataclass(frozen=True, repr=False)
class Binding(Presentable):
    """A resource that a shader declares.

    `kind` is uniform, storage, sampler, texture, storage_texture, external_texture or acceleration_structure;
    `access` is read, write, read_write or atomic.
    """

    name: str
    group: int
    binding: int
    kind: str
    access: str
    type: Type

    @property
    def declaration(self) -> str:
        space = {"uniform": "<uniform>", "storage": f"<storage, {self.access}>"}.get(self.kind, "")
        return f"var{space} {self.name}: {self.type}"

    @property
    def count(self) -> int | None:
        """How many textures or samplers it takes, if it is a `binding_array`."""
        return self.type.count if isinstance(self.type, BindingArray) else None

    @property
    def dtype(self) -> np.dtype[Any] | None:
        """The padded numpy dtype of the data, or of one element of an array. None for a texture or sampler."""
        return None if isinstance(self.type, Opaque) else padded_dtype(getattr(self.type, "element", self.type))


@dataclass(frozen=True)
class Immediate:
    """A `var<immediate>`: a few bytes that come with the commands, and not from a buffer."""

    name: str
    type: DataType

    @property
    def declaration(self) -> str:
        return f"var<immediate> {self.name}: {self.type}"

    @property
    def words(self) -> int:
        """A bit for each word of 4 bytes that is not padding."""
        leaves = element_of(self.type).leaves
        places = ((int(start), leaf.dtype.itemsize) for leaf in leaves for start in leaf.starts(self.type.size))
        return sum({1 << byte // 4 for start, size in places for byte in (start, start + size - 1)})


@dataclass(frozen=True)
class Varying:
    """An entry point's input or output at a `@location`."""

    name: str
    location: int
    scalar: str
    count: int
    interpolation: tuple[str, ...] = ()

    @property
    def type(self) -> Type:
        return Vector(Scalar(self.scalar), self.count) if self.count > 1 else Scalar(self.scalar)


@dataclass(frozen=True)
class Override:
    name: str
    id: int | None
    type: str | None
    has_default: bool


@dataclass(frozen=True, repr=False)
class EntryPoint(Presentable):
    """An entry point, with the bindings and overrides that it uses, directly or through other functions."""

    name: str
    stage: str
    bindings: Mapping[str, Binding]
    overrides: Mapping[str, Override]
    inputs: tuple[Varying, ...]
    outputs: tuple[Varying, ...]
    builtins: frozenset[str]
    workgroup_size: tuple[int, int, int] | None  # None also where it needs an override that has no default
    sampled: frozenset[str] = field(compare=False)
    immediate: Immediate | None = None


class Reflection(Presentable):
    """A shader's `bindings`, `immediates`, `structs`, `overrides` and `entry_points`, each by name."""

    def __init__(self, source: str) -> None:
        self.source, self._module = source, read(source)
        declarations = self._module.declarations.values()
        self.enables = tuple(word.name for d in self._module.directives if d.kind == "enable" for word in d.words)
        self.bindings = MappingProxyType(
            {d.name: _binding(d) for d in declarations if d.kind == "var" and "binding" in d.attributes}
        )
        self.immediates = MappingProxyType({d.name: _immediate(d) for d in declarations if d.space == "immediate"})
        self.overrides = MappingProxyType({d.name: _override(d) for d in declarations if d.kind == "override"})
        self.entry_points = MappingProxyType(
            {name: self._entry_point(function) for name, function in self._module.entry_points.items()}
        )

    @cached_property
    def features(self) -> Mapping[str, str]:
        """The features beyond WebGPU's core that it needs, each with the first thing in it that does."""
        return MappingProxyType(needed_features(self._module))

    @cached_property
    def structs(self) -> Mapping[str, np.dtype[Any]]:
        """Each struct as a numpy dtype with WGSL's offsets and size. Fields have their logical shapes."""
        return MappingProxyType({name: padded_dtype(type) for name, type in self._module.structs.items()})

    def workgroup_size(self, entry: str, constants: Mapping[str, float]) -> tuple[int, int, int] | None:
        """The workgroup size with these overrides, or None if it cannot be worked out."""
        attribute = self._module.declarations[entry].attributes.get("workgroup_size")
        sizes = list(map(self._module.with_overrides(constants).value, attribute.arguments)) if attribute else []
        x, y, z = [*sizes, 1, 1, 1][:3]
        return (x, y, z) if sizes and all(type(size) is int for size in sizes) else None

    def memory(self, entry: EntryPoint, constants: Mapping[str, float]) -> tuple[int, int]:
        """The bytes of workgroup memory that an entry point uses, and of each invocation's own arrays and structs."""
        overrides, shared, own = self._module.with_overrides(constants), 0, 0
        for item in self._module.reached(self._module.declarations[entry.name]):
            for variable in item.find(n.Declaration):
                size = getattr(overrides.type(variable.type), "size", 0)
                shared += round_up(size, 16) * (variable.space == "workgroup")
                own += size * (variable.space in ("private", "function") and hasattr(variable.type, "depth"))
        return shared, own

    def _entry_point(self, function: n.Function) -> EntryPoint:
        reached = self._module.reached(function)
        uses, builtins = {item.name for item in reached}, set[str]()
        inputs = self._varyings(((p.name, p, p.attributes) for p in function.members), builtins)
        outputs = self._varyings([("", function, function.result_attributes)] * bool(function.declared), builtins)
        return EntryPoint(
            function.name,
            function.stage or "",
            MappingProxyType({name: binding for name, binding in self.bindings.items() if name in uses}),
            MappingProxyType({name: override for name, override in self.overrides.items() if name in uses}),
            inputs,
            outputs,
            frozenset(builtins),
            self.workgroup_size(function.name, {}),
            frozenset(name.name for item in reached for name in item.find(n.Name) if _may_be_sampled(name)),
            next((immediate for name, immediate in self.immediates.items() if name in uses), None),
        )

    def _varyings(
        self, members: Iterable[tuple[str, n.Declaration, dict[str, n.Attribute]]], builtins: set[str]
    ) -> tuple[Varying, ...]:
        found: list[Varying] = []
        for name, member, attributes in members:
            if "builtin" in attributes:
                builtins.update(word.name for word in attributes["builtin"].arguments[:1])
            elif isinstance(type := _type(member), Struct):
                inner = self._module.declarations[type.name].members
                found += self._varyings(((m.name, m, m.attributes) for m in inner), builtins)
            elif isinstance(type, (Scalar, Vector)) and "location" in attributes:
                scalar, count = (type.scalar, type.count) if isinstance(type, Vector) else (type, 1)
                how = tuple(word.name for word in getattr(attributes.get("interpolate"), "arguments", ()))
                found.append(Varying(name, _number(member, attributes, "location"), scalar.name, count, how))
        return tuple(found)


def _may_be_sampled(name: n.Name) -> bool:
    """Whether it is a texture that is used in any other way than a texel load."""
    if not isinstance(name.type, Opaque) or name.target is None or not name.target.is_global:
        return False
    user = next(node for node in name.around(n.Node) if not isinstance(node, (n.Parentheses, n.Index)))
    return not (isinstance(user, n.Call) and user.builtin in _UNFILTERED)


def _unreadable(declaration: n.Declaration, cause: str) -> RhiError:
    return refusal(DOING, declaration.word.span, f"cannot read the declaration of {declaration.name!r}: {cause}")


def _type(declaration: n.Declaration) -> Type:
    """Its type, or an error at the innermost part of that which is none."""
    if isinstance(declaration.type, (DataType, Opaque)):
        return declaration.type
    culprit: n.Node = declaration
    seen: set[n.Node] = set()
    while culprit not in seen:
        seen.add(culprit)
        parts = [*culprit.children, *filter(None, [getattr(culprit, "target", None)])]
        unknown = (part for part in parts if isinstance(part, (n.Expression, n.Declaration)) and part.type is None)
        culprit = next(unknown, culprit)
    if isinstance(culprit, n.Declaration):
        raise _unreadable(culprit, "it needs a type that can be stored, and that does not hold itself")
    raise refusal(
        DOING, culprit.span, f"{quoted(culprit)} is not a type of WebGPU's WGSL, or its length is no constant"
    )


def _number(declaration: n.Declaration, attributes: dict[str, n.Attribute], name: str) -> int:
    if (number := integer(attributes, name)) is None:
        raise _unreadable(declaration, f"it needs @{name} with a constant whole number")
    return number


def _binding(declaration: n.Declaration) -> Binding:
    group, number = (_number(declaration, declaration.attributes, key) for key in ("group", "binding"))
    type = _type(declaration)
    if isinstance(type, BindingArray):
        kind, access = ("sampler" if str(type.element).startswith("sampler") else "texture"), "read"
        if not (isinstance(type.element, Opaque) and _IN_ARRAYS.match(type.element.name) and (type.count or 0) > 0):
            cause = "it takes sampled textures or samplers and a length, as in binding_array<texture_2d<f32>, 4>"
            raise _unreadable(declaration, cause)
    elif not isinstance(type, Opaque):
        kind, access, *_ = (*(word.name for word in declaration.template), "read", "")
        if kind not in ("uniform", "storage"):
            raise _unreadable(declaration, "it needs var<uniform> or var<storage>")
    elif type.name.startswith("texture_storage"):
        if len(type.arguments) != 2:
            raise _unreadable(
                declaration, f"it needs a format and an access mode, as in {type.name}<rgba8unorm, write>"
            )
        kind, access = "storage_texture", type.arguments[1]
    else:
        kind = "external_texture" if type.name == "texture_external" else type.name
        kind, access = next((k for k in ("texture", "sampler") if kind.startswith(k)), kind), "read"
    return Binding(declaration.name, group, number, kind, access, type)


def _immediate(declaration: n.Declaration) -> Immediate:
    if isinstance(type := _type(declaration), Opaque) or runtime_array(type) or "binding" in declaration.attributes:
        raise _unreadable(declaration, "var<immediate> holds data of a fixed size, and has no @group or @binding")
    return Immediate(declaration.name, type)


def _override(declaration: n.Declaration) -> Override:
    id = _number(declaration, declaration.attributes, "id") if "id" in declaration.attributes else None
    return Override(declaration.name, id, declaration.type and str(declaration.type), declaration.initial is not None)


_reflect = lru_cache(maxsize=256)(Reflection)


def reflect(source: str) -> Reflection:
    """Read a shader's bindings, structs, overrides and entry points. It needs no device and judges only syntax."""
    if not isinstance(source, str):
        raise invalid(DOING, "WGSL source as a str", f"got {brief(source)}")
    return _reflect(" " + source[1:] if source.startswith("\ufeff") else str(source))
