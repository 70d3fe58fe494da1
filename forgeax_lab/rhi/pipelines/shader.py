"""Shader modules."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any

from ...spec import descriptors as d
from ...spec.descriptors import fields
from ...spec.errors import RhiError
from ...wgsl.editor import Lowered, Pass, lower
from ...wgsl.link import Source
from ...wgsl.passes.external import lower_external_textures
from ...wgsl.passes.folding import FoldOverrides
from ...wgsl.plan import plan, tuning
from ...wgsl.reflection import Binding, EntryPoint, Reflection, reflect
from ...wgsl.refusals import (
    check_barriers,
    check_binding_arrays,
    check_divisors,
    check_sizes,
    check_subgroups,
    check_wide_types,
    in_own_words,
)
from ...wgsl.semantics.module import read
from ..base.arguments import Rules
from ..base.handle import Handle
from ..base.identity import Frozen
from .library import Recipe

if TYPE_CHECKING:
    from ..device.device import Device

RAY_QUERY = "wgpu_ray_query"
# Only a pipeline that binds such a texture is refused, and it names the formats that would do.
_OF_LAYOUTS = ("bgra8unorm-storage", "texture-formats-tier1", "texture-formats-tier2")


def _ray_groups(bindings: Mapping[str, Binding]) -> list[int]:
    return [binding.group for binding in bindings.values() if binding.kind == "acceleration_structure"]


class ShaderModule(Handle):
    """Compiled WGSL, with what reflection found in it."""

    _kind = "ShaderModule"

    def __init__(self, device: "Device", descriptor: dict[str, Any]) -> None:
        rules, core = Rules(device._core, "a shader module", descriptor), device._core
        super().__init__(device, rules.parse(d.SHADER_MODULE, descriptor))
        self._source, self._key = Source.of(descriptor["code"]), Frozen([("code", self.code)])
        self._doing = rules.doing.replace("creating", "compiling") + self._source.origin
        with self._blaming():
            self._reflection = reflection = reflect(self.code)
        for feature, cause in reflection.features.items():
            if feature not in _OF_LAYOUTS:
                rules.feature(feature, cause)
        if RAY_QUERY in reflection.enables or _ray_groups(self.bindings):
            device._need_ray_query(rules.doing, f"enable {RAY_QUERY};")
        self._tuning = tuning(device.adapter_info, self._source.own)
        self._ray_group = next(iter(_ray_groups(self.bindings)), 0)
        with self._blaming():
            library = core.rays.library() if RAY_QUERY in reflection.enables else None
            self._tree = read(reflection.source, library) if library else read(reflection.source)
            check_wide_types(self._tree, self._doing)
            check_binding_arrays(self._tree, self._doing)
            if not (self._source.own or self._source.stored):
                check_sizes(self._tree, device.adapter_info.software, self._doing)
                check_barriers(self._tree, self._doing)
                check_divisors(self._tree, self._doing)
                check_subgroups(self._tree, reflection.enables, self._doing)
            passes = plan(core.backend.compiler, self._tuning, self._features(self._ray_group))
            self._lowered = lower(self._tree, passes)
        native = fields(d.SHADER_MODULE, code=self._lowered.code)
        compile = partial(core.backend.compile, "shader_module", native, self._source.own)
        with core.ready(self._doing):
            self._compiled = core.library._obtain(Recipe("shader_module", self._key), self.label, compile)
            self._compiled.is_exported = not (self._source.own and reflection.features)
        with self._blaming():
            try:
                self._adopt(core.wait(self._compiled.future, self._doing))
            except RhiError as error:
                if error.code != "shader-compile-failed" or "source" not in error.detail:
                    raise
                raise in_own_words(error, self._tree, self._lowered.map) from None

    @property
    def code(self) -> str:
        return str(self._descriptor["code"])

    @property
    def reflection(self) -> Reflection:
        return self._reflection

    @property
    def bindings(self) -> Mapping[str, Binding]:
        return self._reflection.bindings

    @property
    def entry_points(self) -> Mapping[str, EntryPoint]:
        return self._reflection.entry_points

    @property
    def lowered_code(self) -> str:
        """The WGSL that the compiler gets: `code` with its repairs, and with ray queries and video lowered."""
        return self._lowered.code

    def _features(self, ray_group: int) -> tuple[Pass, ...]:
        """The passes that lower what the compiler lacks. Ray queries find their shared data in `ray_group`."""
        video = [lower_external_textures] * (not self._device.caps.external_texture)
        return *video, *(self._core.rays.passes(ray_group) if self._tree.library else ())

    def _for_entry(
        self,
        entry: EntryPoint,
        constants: Mapping[str, float],
        checks: tuple[Pass, ...],
        last: tuple[Pass, ...],
        hidden_group: int,
    ) -> Lowered:
        """The code for one pipeline, which is usually the module's own."""
        groups, compiler = _ray_groups(entry.bindings), self._core.backend.compiler
        features = self._features(groups[0] if groups and self._ray_group not in groups else self._ray_group)
        if compiler in ("naga", "naga-glsl") and FoldOverrides.is_needed(self._tree):
            features += (FoldOverrides(tuple(sorted(constants.items()))),)
        if features == self._features(self._ray_group) and not checks and not last:
            return self._lowered
        return lower(self._tree, plan(compiler, self._tuning, features, checks, last), entry.name, hidden_group)

    def _native(self, lowered: Lowered) -> Any:
        """What a pipeline's stage names: this module, or the descriptor of one of its own."""
        return self._raw if lowered is self._lowered else fields(d.SHADER_MODULE, code=lowered.code)

    @contextmanager
    def _blaming(self) -> Iterator[None]:
        """Have an error name this module, and its file."""
        try:
            yield
        except RhiError as error:
            error.doing = self._doing
            if self._source.file:
                error.detail["file"] = self._source.file
            raise
