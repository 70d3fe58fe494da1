"""What kernels and pipelines share: a shader from source, and bindings by name."""

import os
from collections import deque
from collections.abc import Callable, Mapping
from copy import deepcopy
from functools import partial
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeAlias

from ..rhi import Buffer, Pipeline, ShaderModule
from ..rhi.extension import NamedBindings, about, is_reference, runtime
from ..spec.errors import RhiError, brief, invalid
from ..spec.presentation import View
from ..wgsl.host.convert import is_bytes
from ..wgsl.host.layout import layout_for
from ..wgsl.host.values import LiveValue
from ..wgsl.link import Source, load
from ..wgsl.passes.lengths import has_half_words, shorter_by_one
from ..wgsl.reflection import Binding
from ..wgsl.semantics.types import Opaque

if TYPE_CHECKING:
    from .device import Device

Shader: TypeAlias = str | os.PathLike[str] | ShaderModule
Constants: TypeAlias = Mapping[str, float] | None
Indirect: TypeAlias = Buffer | tuple[Buffer, int]  # a buffer of arguments, perhaps with their offset


def shader_of(device: "Device", source: Shader, label: str) -> ShaderModule:
    """A module from WGSL text or from a `pathlib.Path`, or the module that was given."""
    source = load(source) if isinstance(source, os.PathLike) else source
    return source if isinstance(source, ShaderModule) else device.create_shader_module(code=source, label=label)


def _shortened(names: tuple[str, ...], module: ShaderModule) -> Source:
    return about(module).source.changed(shorter_by_one(about(module).tree, names))


def _ends_in_padding(binding: Binding, value: object) -> bool:
    if isinstance(value, Buffer):
        content = about(value).content
        return content is not None and value.size - content.end == 2
    if value is None or is_bytes(value) or isinstance(binding.type, Opaque) or is_reference(value):
        return False
    return layout_for(binding.type, value, "binding", binding.name).end % 4 == 2


def _recent(device: object) -> deque[object]:
    return deque(maxlen=32)


def keep_compiled(pipeline: Pipeline) -> None:
    """The last few stay compiled, so that re-running a cell that held on to none still compiles nothing."""
    runtime(pipeline).kept(_recent).append(about(pipeline).compiled)


class Bindable(Pipeline):
    """A pipeline that is called with its bindings by name."""

    _options: ClassVar[tuple[str, ...]]  # the call's own keywords, which hide bindings of the same names

    def _name_bindings(self) -> None:
        self._named = NamedBindings(self)
        self._bound: dict[str, Any] = {}
        self._hidden = [name for name in self._options if name in self._named.names]
        self._halves = [name for name, binding in self._named.used.items() if has_half_words(binding.type)]
        self._shortened: dict[tuple[str, ...], Self] = {}
        keep_compiled(self)

    @property
    def module(self) -> ShaderModule:
        return about(self).stages[-1].module

    @property
    def checks(self) -> bool:
        """Whether its loops, and a kernel's indices, are checked as it runs."""
        return about(self).checks.on

    @property
    def bindings(self) -> Mapping[str, Binding]:
        """What the shader declares. Each buffer binding serves as a `layout=`."""
        return MappingProxyType(self._named.declared)

    def bind(self, mapping: Mapping[str, Any] | None = None, /, **bindings: object) -> Self:
        """A new one with these bindings checked and filled in. Values are copied now; a call may still replace any."""
        if mapping is not None and not isinstance(mapping, Mapping):
            raise invalid(f"binding to {self.title}", "names, or a dict of them", f"got {brief(mapping)}")
        given = {**(mapping or {}), **bindings}
        self._named.check_names(given, complete=False)
        fixed = {name: self._named.fixed(name, value) for name, value in given.items() if name in self._named.names}
        return self._with(fixed)

    def _with(self, fixed: dict[str, Any]) -> Self:
        bound = object.__new__(type(self))
        bound.__dict__.update(self.__dict__, _bound={**self._bound, **fixed})
        bound._hidden = [name for name in self._hidden if name not in fixed]
        return bound

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """It is bound to the copies of its resources, and to the same widgets."""
        held = {name: value for name, value in self._bound.items() if not isinstance(value, LiveValue)}
        return self._with(deepcopy(held, memo))

    def _rebuilt(self, changed: Callable[[ShaderModule], Source]) -> Self:
        """The same options, with `changed(module)` in place of each module."""
        raise NotImplementedError

    def _for_lengths(self, bindings: Mapping[str, Any]) -> Self | None:
        """One whose `arrayLength` leaves out the padding after an odd number of f16, if these bindings have any."""
        given = ((self._named.used[name], bindings.get(name)) for name in self._halves)
        if not (odd := tuple(binding.name for binding, value in given if _ends_in_padding(binding, value))):
            return None
        if odd not in self._shortened:
            shortened = self._shortened[odd] = self._rebuilt(partial(_shortened, odd))
            shortened._halves, shortened._hidden = [], []
        return self._shortened[odd]

    def _hiding(self, name: str) -> RhiError:
        hint = f"{name}= is an option of the call; give the shader's {name!r} with .bind({name}=...) first"
        return invalid(f"calling {self.title}", f"the binding {name!r} to be bound already", hint)


class BindableView(View):
    named: NamedBindings
    bound: Mapping[str, Any]
