"""What kernels and pipelines share: a shader from source, and bindings by name."""

import os
from collections.abc import Mapping
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, ClassVar, Self

from ..rhi.named import NamedBindings
from ..rhi.pipeline import Pipeline
from ..rhi.shader import ShaderModule
from ..spec.errors import RhiError, brief, invalid
from ..wgsl.link import load
from ..wgsl.reflection import Binding

if TYPE_CHECKING:
    from .device import Device


def shader_of(device: "Device", source: Any, label: str) -> ShaderModule:
    """A module from WGSL text or from a `pathlib.Path`, or the module that was given."""
    source = load(source) if isinstance(source, os.PathLike) else source
    return source if isinstance(source, ShaderModule) else device.create_shader_module(code=source, label=label)


class Bindable(Pipeline):
    """A pipeline that is called with its bindings by name."""

    _dynamic_uniforms = True
    _options: ClassVar[tuple[str, ...]]  # the call's own keywords, which hide bindings of the same names

    def _name_bindings(self) -> None:
        self._named = NamedBindings(self, self._name)
        self._bound: dict[str, Any] = {}
        self._hidden = [name for name in self._options if name in self._named.used]
        self._device._recent.append(self._compiled)  # type: ignore[attr-defined]

    @property
    def module(self) -> ShaderModule:
        return self._stages[0].module

    @property
    def checks(self) -> bool:
        """Whether its loops, and a kernel's indices, are checked as it runs."""
        return self._checks.on

    @property
    def bindings(self) -> Mapping[str, Binding]:
        """What the shader declares. Each buffer binding serves as a `layout=`."""
        return MappingProxyType(self._named.declared)

    def bind(self, mapping: Mapping[str, Any] | None = None, /, **bindings: Any) -> Self:
        """A new one with these bindings checked and filled in. Values are copied now; a call may still replace any."""
        if mapping is not None and not isinstance(mapping, Mapping):
            raise invalid(f"binding to {self._name}", "names, or a dict of them", f"got {brief(mapping)}")
        given = {**(mapping or {}), **bindings}
        self._named.check_names(given, complete=False)
        fixed = {name: self._named.fixed(name, value) for name, value in given.items() if name in self._named.used}
        bound = object.__new__(type(self))
        bound.__dict__.update(self.__dict__, _bound={**self._bound, **fixed})
        bound._hidden = [name for name in self._hidden if name not in fixed]
        return bound

    def _hiding(self, name: str) -> RhiError:
        hint = f"{name}= is an option of the call; give the shader's {name!r} with .bind({name}=...) first"
        return invalid(f"calling {self._name}", f"the binding {name!r} to be bound already", hint)
