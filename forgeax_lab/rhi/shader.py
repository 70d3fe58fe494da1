"""Shader modules."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from ..spec import descriptors as d
from ..spec.descriptors import fields
from ..spec.errors import RhiError, compile_failed
from ..wgsl.external import external_edits
from ..wgsl.hazards import check_uniform_loads
from ..wgsl.reflection import Binding, EntryPoint, Reflection, reflect
from ..wgsl.rewrite import Rewritten, rewrite
from .arguments import Rules
from .handle import Handle
from .identity import Frozen
from .library import Compiled, Recipe

if TYPE_CHECKING:
    from .device import Device

RAY_QUERY = "wgpu_ray_query"
_ENABLES = {
    "f16": "shader-f16",
    "clip_distances": "clip-distances",
    "dual_source_blending": "dual-source-blending",
    "primitive_index": "primitive-index",
    "subgroups": "subgroups",
}


class ShaderModule(Handle):
    """Compiled WGSL, with what reflection found in it."""

    _kind = "ShaderModule"

    def __init__(self, device: "Device", descriptor: dict[str, Any]) -> None:
        rules = Rules(device._core, "a shader module", descriptor)
        super().__init__(device, rules.parse(d.SHADER_MODULE, descriptor))
        self._doing = rules.doing.replace("creating", "compiling")
        self._key = Frozen([("code", self.code)])
        self._variants: dict[int, Compiled] = {}
        try:
            self._reflection = reflect(self.code)
        except RhiError as error:
            if error.code == "shader-compile-failed" and RAY_QUERY not in self.code:
                self._compile(Rewritten(self.code), self._key)  # the compiler's own message is the better one
            error.doing = self._doing
            raise
        check_uniform_loads(self._reflection, self._doing)
        for name in self._reflection.enables:
            rules.feature(_ENABLES.get(name), f"enable {name};")
        structures = [b for b in self.bindings.values() if b.kind == "acceleration_structure"]
        if RAY_QUERY in self._reflection.enables or structures:
            device._need_ray_query(rules.doing, f"enable {RAY_QUERY};")
        self._ray_group = structures[0].group if structures else 0
        self._adopt(self._variant(self._ray_group).answer.value)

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
        """The WGSL that the driver gets. It differs from `code` only where ray queries or video were lowered."""
        return self._lowered(self._ray_group).code

    def _lowered(self, group: int) -> Rewritten:
        edits = [] if self._device.caps.external_texture else external_edits(self._reflection)
        more, appendix = (
            self._core.rays.lower(self._reflection, group) if RAY_QUERY in self._reflection.enables else ([], "")
        )
        return rewrite(self._reflection.source, [*edits, *more], appendix)

    def _variant(self, group: int) -> Compiled:
        """The module compiled to find the shared ray data in this bind group."""
        if group not in self._variants:
            key = self._key if group == self._ray_group else Frozen([*self._key, ("ray_group", group)])
            self._variants[group] = self._compile(self._lowered(group), key)
        return self._variants[group]

    def _for_entry(self, entry: EntryPoint) -> Compiled:
        groups = [binding.group for binding in entry.bindings.values() if binding.kind == "acceleration_structure"]
        return self._variant(groups[0] if groups and self._ray_group not in groups else self._ray_group)

    def _compile(self, lowered: Rewritten, key: Frozen) -> Compiled:
        core, native = self._core, fields(d.SHADER_MODULE, code=lowered.code)
        with core.lock:
            compiled = core.library._obtain(
                Recipe("shader_module", key), self.label, lambda: core.backend.compile("shader_module", native)
            )
        try:
            core.wait(compiled.answer, self._doing)
        except RhiError as error:
            if error.code != "shader-compile-failed":
                raise
            first, *others = error.detail.compiler_messages
            offset = lowered.original_offset(first.offset) if first.line_num else None
            placed = compile_failed(self._doing, self.code, first.message, offset, first.length)
            placed.detail.compiler_messages.extend(others)
            raise placed from None
        return compiled
