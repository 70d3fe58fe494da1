"""What both kinds of pipeline share, and the compute pipeline."""

import math
from typing import TYPE_CHECKING, Any, Self

from ..spec import descriptors as d
from ..spec.descriptors import Fields, fields
from ..spec.errors import RhiError, invalid, refused
from ..wgsl.matching import matches, shader_element
from ..wgsl.reflection import Binding
from ..wgsl.types import Opaque
from .arguments import Rules, parse
from .bind_group import BindGroup, Shape
from .handle import Handle, own
from .identity import freeze
from .layout import BindGroupLayout, PipelineLayout
from .library import Recipe
from .promise import Promise
from .stage import Stage, check_layout, check_stage, derive_layout

if TYPE_CHECKING:
    from .device import Device

_REMEMBERED_SHAPES = 1024


class Pipeline(Handle):
    """Shader stages with a layout."""

    # The short form gives each call's values their own slot in a buffer, and selects it with a dynamic offset.
    _dynamic_uniforms = False
    # The lab's own kernels read buffers as plain words, and have checked what is in them.
    _checks_content = True

    def _start(self, device: "Device", rules: Rules, descriptor: Fields, stages: list[Stage], kind: str) -> None:
        """Check the layout and start compiling. `_finish` must follow."""
        Handle.__init__(self, device, descriptor)
        core, layout = device._core, descriptor["layout"]
        if isinstance(layout, str) and layout == "auto":
            layout = derive_layout(device, rules, stages, self._dynamic_uniforms)
        self._layout: PipelineLayout = own(core, layout, "PipelineLayout", rules.doing, "layout (or 'auto')")
        check_layout(rules, layout, stages)
        self._stages, self._doing = stages, rules.doing
        self._required = tuple(index for index, group in enumerate(layout._groups) if group._slots)
        writable = any(slot.mode != "read" for group in layout._groups for slot in group._slots.values())
        self._groups_may_clash = writable and len(self._required) > 1
        self._accepted: dict[Shape | None, int] = {}  # shapes that passed `_accept`, with their group's index

        content, native = {**descriptor, "layout": layout}, {**descriptor, "layout": layout, "label": ""}
        for stage in stages:
            given = descriptor[stage.entry.stage]
            named = {"entry_point": stage.entry.name, "constants": stage.constants}
            content[stage.entry.stage] = fields(given.schema, **{**given, **named})
            native[stage.entry.stage] = fields(given.schema, **{**given, **stage.native()})
        recipe = Recipe(kind, freeze(fields(descriptor.schema, **content)))
        needs = tuple(stage.module._for_entry(stage.entry) for stage in stages)
        with core.lock:
            self._compiled = core.library._obtain(
                recipe, self.label, lambda: core.backend.compile(kind, fields(descriptor.schema, **native)), needs
            )

    def _promise(self) -> Promise[Self]:
        def finish(raw: Any) -> Any:
            self._adopt(raw)
            return self

        return Promise(self._core, self._compiled.answer, self._doing, finish)

    def _finish(self) -> Self:
        try:
            return self._promise().sync_wait()
        except RhiError as error:
            error.doing = self._doing
            raise

    def get_bind_group_layout(self, index: int) -> BindGroupLayout:
        doing, groups = f"getting a bind group layout of {self._name}", self._layout._groups
        index = parse(d.U32, index, doing, "index")
        if index >= len(groups):
            raise invalid(doing, f"an index below {len(groups)}", f"got {index}; the shader uses nothing in that group")
        return groups[index]

    def _accept(self, index: int, group: BindGroup | None, doing: str) -> None:
        """Check that `group` fits at `index`: its layout, and each buffer's size and content."""
        layout = self._layout._groups[index]
        if group is None or group._layout._key != layout._key:
            expected = f"a bind group at index {index} for {', '.join(map(layout._where, layout._slots))}"
            problem = "none is set" if group is None else f"{group._name} was made for a different layout"
            raise refused(
                doing, expected, f"{problem}; make one with pipeline.get_bind_group_layout({index}), and set it"
            )
        own(self._core, group, "BindGroup", doing, f"bind group {index}")
        for stage in self._stages:
            for binding in stage.entry.bindings.values():
                if self._checks_content and binding.group == index and not isinstance(binding.type, Opaque):
                    buffer, offset, size = group._bound[binding.binding]
                    check_buffer(binding, buffer, offset, size, doing)
        if group._shape is not None:
            if len(self._accepted) >= _REMEMBERED_SHAPES:
                self._accepted.clear()
            self._accepted[group._shape] = index


def check_buffer(binding: Binding, buffer: Any, offset: int, size: int | None, doing: str) -> None:
    """Check that the shader would read `buffer` as it was written."""
    type, content = binding.type, buffer._content
    assert not isinstance(type, Opaque)
    if content is not None and not offset and not matches(content, type, buffer._declared):
        given = f"{content.dtype if content.dtype.names is None else 'records'} of shape {content.shape}"
        hint = (
            f"the layouts differ\nshader: {shader_element(type).describe()}\n"
            f"buffer: {content.rows().describe()} ({given})\n"
            f"upload with dev.buffer(data, layout=kernel.bindings[{binding.name!r}]), which converts and repacks"
        )
        raise invalid(doing, f"{buffer._name} to be laid out as {binding.name}: {type}", hint)
    if size is not None and size < type.size:
        raise invalid(doing, f"at least {type.size} bytes for {binding.name}: {type}", f"{buffer._name} gives {size}")


class ComputePipeline(Pipeline):
    """A compute shader, ready to dispatch."""

    _kind = "ComputePipeline"

    def __init__(self, device: "Device", descriptor: dict[str, Any]) -> None:
        rules = Rules(device._core, "a compute pipeline", descriptor)
        checked = rules.parse(d.COMPUTE_PIPELINE, descriptor)
        if not device.caps.compute:
            raise RhiError("feature-not-enabled", rules.doing, "caps.compute", "this adapter has no compute shaders")
        stage = check_stage(rules, "compute", checked["compute"])
        self._workgroup_size = size = stage.module.reflection.workgroup_size(stage.entry.name, stage.constants)
        if size is not None:
            rules.need(min(size) > 0, "a @workgroup_size of at least 1", f"got {size}")
            for axis, length in zip("xyz", size, strict=True):
                rules.within(length, f"max-compute-workgroup-size-{axis}", f"@workgroup_size's {axis}")
            rules.within(math.prod(size), "max-compute-invocations-per-workgroup", "the product of @workgroup_size")
        self._start(device, rules, checked, [stage], "compute_pipeline")

    @property
    def workgroup_size(self) -> tuple[int, int, int] | None:
        return self._workgroup_size
