"""What a shader declares: bindings, structs, overrides and entry points."""

from collections import ChainMap
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from types import MappingProxyType
from typing import Any

import numpy as np

from ..spec.errors import brief, compile_failed, invalid
from ..spec.presentation import Presentable
from .layout import padded_dtype
from .resolve import Resolver, Unresolved
from .syntax import Declaration, Expression, parse
from .tokens import DOING, Token
from .types import Opaque, Scalar, Struct, Type, Vector, round_up
from .usage import Usage, scan


@dataclass(frozen=True, repr=False)
class Binding(Presentable):
    """A resource that a shader declares.

    `kind` is uniform, storage, sampler, texture, storage_texture, external_texture or acceleration_structure;
    `access` is read, write or read_write.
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
    def dtype(self) -> np.dtype[Any] | None:
        """The padded numpy dtype of the data, or of one element of an array. None for a texture or sampler."""
        return None if isinstance(self.type, Opaque) else padded_dtype(getattr(self.type, "element", self.type))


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
    has_condition: bool
    sampled: frozenset[str] = field(compare=False)
    uses: frozenset[str] = field(compare=False)


class Reflection(Presentable):
    """A shader's `bindings`, `structs`, `overrides` and `entry_points`, each by name."""

    def __init__(self, source: str) -> None:
        self.source = source
        self._module = parse(source)
        self._declarations = declarations = self._module.declarations
        self._resolver = Resolver(declarations)
        self._usages: dict[str, Usage] = {}
        self.enables = tuple(self._module.enables)
        self.bindings = MappingProxyType(
            {d.name: self._binding(d) for d in declarations.values() if d.kind == "var" and "binding" in d.attributes}
        )
        self.overrides = MappingProxyType(
            {d.name: self._override(d) for d in declarations.values() if d.kind == "override"}
        )
        self.entry_points = MappingProxyType(
            {
                d.name: self._entry_point(d, stage)
                for d in declarations.values()
                for stage in ("compute", "vertex", "fragment")
                if d.kind == "fn" and stage in d.attributes
            }
        )

    @cached_property
    def structs(self) -> Mapping[str, np.dtype[Any]]:
        """Each struct as a numpy dtype with WGSL's offsets and size. Fields have their logical shapes."""
        return MappingProxyType({name: padded_dtype(type) for name, type in self._struct_types.items()})

    @cached_property
    def _struct_types(self) -> dict[str, Struct]:
        types = {}
        for name, declaration in self._declarations.items():
            with suppress(Unresolved):  # one that holds a ray query has no layout on the host
                if declaration.kind == "struct" and isinstance(type := self._resolver.type(("name", name, ())), Struct):
                    types[name] = type
        return types

    @property
    def tokens(self) -> list[Token]:
        return self._module.tokens

    def offset_of(self, name: str) -> int:
        """Where in the source a module-scope name is declared."""
        return self._declarations[name].offset

    def workgroup_size(self, entry: str, constants: Mapping[str, float]) -> tuple[int, int, int] | None:
        """The workgroup size with these overrides, or None if it cannot be worked out."""
        resolver = Resolver(self._declarations, constants)
        try:
            sizes = [resolver.integer(e) for e in self._declarations[entry].attributes.get("workgroup_size", ())]
        except Unresolved:
            return None
        x, y, z = [*sizes, 1, 1, 1][:3]
        return (x, y, z) if sizes else None

    def memory(self, entry: EntryPoint, constants: Mapping[str, float]) -> tuple[int, int]:
        """The bytes of workgroup memory that an entry point uses, and of each invocation's own variables."""
        resolver = Resolver(self._declarations, constants)
        totals = {"workgroup": 0, "private": 0}
        for name in entry.uses:
            declaration = self._declarations[name]
            if declaration.kind == "var" and declaration.space and declaration.space[0][1] in totals:
                totals[declaration.space[0][1]] += round_up(_size(resolver, declaration.type), 16)
            elif declaration.kind == "fn" and (usage := self._usage(name)).arrays:
                local = Resolver(ChainMap(usage.constants, self._declarations), constants)
                totals["private"] += sum(_size(local, type) for _, type in usage.arrays)
        return totals["workgroup"], totals["private"]

    @contextmanager
    def _at(self, declaration: Declaration) -> Iterator[None]:
        try:
            yield
        except (Unresolved, KeyError, IndexError) as error:
            cause = error if isinstance(error, Unresolved) else "an attribute or its argument is missing"
            message = f"cannot read the declaration of {declaration.name!r}: {cause}"
            raise compile_failed(DOING, self.source, message, declaration.offset, len(declaration.name)) from None

    def _binding(self, declaration: Declaration) -> Binding:
        with self._at(declaration):
            group, number = (self._resolver.integer(declaration.attributes[key][0]) for key in ("group", "binding"))
            type = self._resolver.type(declaration.type)
            if not isinstance(type, Opaque):
                kind, access, *_ = (*(word[1] for word in declaration.space), "read", "")
                if kind not in ("uniform", "storage"):
                    raise Unresolved("it needs var<uniform> or var<storage>")
            elif type.name.startswith("texture_storage"):
                kind, access = "storage_texture", type.arguments[1]
            else:
                kind = "external_texture" if type.name == "texture_external" else type.name
                kind, access = next((k for k in ("texture", "sampler") if kind.startswith(k)), kind), "read"
        return Binding(declaration.name, group, number, kind, access, type)

    def _override(self, declaration: Declaration) -> Override:
        with self._at(declaration):
            id = self._resolver.integer(declaration.attributes["id"][0]) if "id" in declaration.attributes else None
            type = None
            if declaration.type:
                type = str(self._resolver.type(declaration.type))
            elif declaration.value:
                with suppress(Unresolved):
                    value = self._resolver.value(declaration.value)
                    type = "bool" if isinstance(value, bool) else "f32" if isinstance(value, float) else "integer"
        return Override(declaration.name, id, type, declaration.value is not None)

    def _usage(self, name: str) -> Usage:
        if name not in self._usages:
            declaration = self._declarations[name]
            usage = scan(declaration, self._module.bodies.get(name, []), self._declarations)
            mentioned = _names((declaration.type, declaration.value, *declaration.attributes.values()))
            usage.names |= mentioned & self._declarations.keys()
            self._usages[name] = usage
        return self._usages[name]

    def _entry_point(self, function: Declaration, stage: str) -> EntryPoint:
        uses, waiting = {function.name}, [function.name]
        while waiting:
            found = self._usage(waiting.pop()).names - uses
            uses |= found
            waiting += found
        usages = [self._usage(name) for name in uses]
        builtins: set[str] = set()
        with self._at(function):
            inputs = self._varyings(function.members, builtins)
            outputs = self._varyings((function.result,) if function.result else (), builtins)
        return EntryPoint(
            function.name,
            stage,
            MappingProxyType({name: binding for name, binding in self.bindings.items() if name in uses}),
            MappingProxyType({name: override for name, override in self.overrides.items() if name in uses}),
            inputs,
            outputs,
            frozenset(builtins),
            self.workgroup_size(function.name, {}),
            any(usage.has_condition for usage in usages),
            frozenset(name for usage in usages for name in usage.sampled),
            frozenset(uses),
        )

    def _varyings(self, members: tuple[Declaration, ...], builtins: set[str]) -> tuple[Varying, ...]:
        found: list[Varying] = []
        for member in members:
            if "builtin" in member.attributes:
                builtins.add(member.attributes["builtin"][0][1])
                continue
            type = self._resolver.type(member.type)
            if isinstance(type, Struct):
                found += self._varyings(self._declarations[type.name].members, builtins)
            elif isinstance(type, (Scalar, Vector)) and "location" in member.attributes:
                location = self._resolver.integer(member.attributes["location"][0])
                scalar, count = (type.scalar, type.count) if isinstance(type, Vector) else (type, 1)
                interpolation = tuple(word[1] for word in member.attributes.get("interpolate", ()))
                found.append(Varying(member.name, location, scalar.name, count, interpolation))
        return tuple(found)


def _size(resolver: Resolver, expression: Expression | None) -> int:
    try:
        return int(getattr(resolver.type(expression), "size", 0))
    except Unresolved:
        return 0


def _names(tree: tuple[Any, ...]) -> set[str]:
    names, waiting = set(), [tree]
    while waiting:
        node = waiting.pop()
        if node[:1] == ("name",):
            names.add(node[1])
        waiting += [child for child in node if isinstance(child, tuple)]
    return names


_reflect = lru_cache(maxsize=256)(Reflection)


def reflect(source: str) -> Reflection:
    """Read a shader's bindings, structs, overrides and entry points. It needs no device and judges no function body."""
    if not isinstance(source, str):
        raise invalid(DOING, "WGSL source as a str", f"got {brief(source)}")
    return _reflect(source.replace("\ufeff", " ", 1) if source.startswith("\ufeff") else source)
