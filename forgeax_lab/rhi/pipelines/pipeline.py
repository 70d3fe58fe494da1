"""What both kinds of pipeline share, and the compute pipeline."""

import math
from functools import reduce
from operator import or_
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

from ...backends.base import Raw
from ...spec import descriptors as d
from ...spec.descriptors import Fields
from ...spec.errors import RhiError, brief, invalid, refused
from ...wgsl.host.matching import matches, shader_element
from ...wgsl.passes.large import GRID, unfold_dispatch
from ...wgsl.passes.reporting import REPORT
from ...wgsl.reflection import Binding
from ...wgsl.semantics.types import Opaque
from ..base.arguments import Rules, parse
from ..base.handle import Handle, own
from ..base.promise import Promise
from ..resources.buffer import Buffer
from .bind_group import BindGroup, Signature
from .checks import Checks, passes_for
from .faults import Report, user_frame
from .hidden import Detour, has_room
from .layout import BindGroupLayout, PipelineLayout
from .programs import BINDING_TYPES, Program
from .stage import Stage, check_layout, check_stage, derive_layout

if TYPE_CHECKING:
    from ..device.device import Device

_REMEMBERED_SIGNATURES = 1024


class Options(NamedTuple):
    """What a feature may ask of a pipeline beyond its descriptor."""

    checks: Checks = Checks()
    named: bool = False  # for `NamedBindings`, which selects a uniform's value with a dynamic offset
    checks_content: bool = True  # a kernel of the lab's own reads words, and has checked what is in them


PLAIN = Options()


class Pipeline(Handle):
    """Shader stages with a layout."""

    _unchecked: str | None = None
    _backend_kind: ClassVar[str]
    _noun: ClassVar[str]

    def _start(self, device: "Device", rules: Rules, descriptor: Fields, stages: list[Stage], options: Options) -> None:
        """Check the layout and start compiling. `_finish` must follow."""
        Handle.__init__(self, device, descriptor)
        self._checks, named, self._checks_content = options
        if named and not self.label:
            descriptor["label"] = stages[-1].entry.name
        core, layout = device._core, descriptor["layout"]
        if isinstance(layout, str) and layout == "auto":
            layout = derive_layout(device, rules, stages, named)
        self._layout: PipelineLayout = own(core, layout, "PipelineLayout", rules.doing, "layout (or 'auto')")
        check_layout(rules, layout, stages)
        self._stages, self._doing = stages, rules.doing + stages[-1].module._source.origin
        self._required = tuple(index for index, group in enumerate(layout._groups) if group._slots)
        self._immediate_words = reduce(or_, (s.entry.immediate.words for s in stages if s.entry.immediate), 0)
        writable = any(slot.mode != "read" for group in layout._groups for slot in group._slots.values())
        self._groups_may_clash = writable and len(self._required) > 1
        self._accepted: dict[Signature | None, int] = {}  # signatures that passed `_accept`, with their group's index

        self._program = self._checked_program()
        self._compiled = self._program.compiled

    def _checked_program(self) -> Program:
        """With the checks that were asked for, where they can be had. `_unchecked` says why not."""
        stage = self._stages[-1]
        is_exempt = stage.module._source.own or stage.entry.stage == "vertex" or not self._core.backend.executes
        if is_exempt or not self._checks.on:
            self._checks = self._checks._replace(on=False)
            return Program(self)
        passes, obstacle = passes_for(self, stage)
        if not stage.lowered(passes, (), len(self._layout._groups)).hidden:
            return Program(self)  # all is proven
        if not obstacle and not has_room(self._layout, stage.entry.stage, [BINDING_TYPES[REPORT]]):
            obstacle = "no bind group or storage buffer is free for a report"
        self._unchecked, self._checks = obstacle, self._checks._replace(on=not obstacle)
        return Program(self, () if obstacle else passes)

    def _report(self) -> Report:
        return self._program.report(f"{self._noun} {brief(self.label)}", user_frame())

    def _promise(self) -> Promise[Self]:
        def finish(raw: Raw) -> Any:
            self._adopt(raw)
            return self

        return Promise(self._core, self._compiled.future, self._doing, finish)

    def _finish(self) -> Self:
        try:
            return self._promise().sync_wait()
        except RhiError as error:
            error.doing = self._doing
            raise

    def get_bind_group_layout(self, index: int) -> BindGroupLayout:
        doing, groups = f"getting a bind group layout of {self.title}", self._layout._groups
        index = parse(d.U32, index, doing, "index")
        if index >= len(groups):
            raise invalid(doing, f"an index below {len(groups)}", f"got {index}; the shader uses nothing in that group")
        return groups[index]

    def _accept(self, index: int, group: BindGroup | None, doing: str) -> None:
        """Check that `group` fits at `index`: its layout, and each buffer's size and content."""
        layout = self._layout._groups[index]
        if group is None or group._layout._key != layout._key:
            expected = f"a bind group at index {index} for {', '.join(map(layout._where, layout._slots))}"
            problem = "none is set" if group is None else f"{group.title} was made for a different layout"
            hint = f"{problem}; make one with pipeline.get_bind_group_layout({index}), and set it"
            raise refused(doing, expected, hint)
        own(self._core, group, "BindGroup", doing, f"bind group {index}")
        for stage in self._stages:
            for binding in stage.entry.bindings.values():
                if self._checks_content and binding.group == index and not isinstance(binding.type, Opaque):
                    buffer, offset, size = group._bound[binding.binding]
                    check_buffer(binding, buffer, offset, size, doing)
        if group._signature is not None:
            if len(self._accepted) >= _REMEMBERED_SIGNATURES:
                self._accepted.clear()
            self._accepted[group._signature] = index


def check_buffer(binding: Binding, buffer: Buffer, offset: int, size: int | None, doing: str) -> None:
    """Check that the shader would read `buffer` as it was written."""
    type, content = binding.type, buffer._content
    assert not isinstance(type, Opaque)
    if content is not None and not offset and not matches(content, type, buffer._declared):
        given = f"{content.dtype if content.dtype.names is None else 'records'} of shape {content.shape}"
        hint = (
            f"the layouts differ\nshader: {shader_element(type).describe()}\n"
            f"buffer: {content.rows().describe()} ({given})\n"
            f"upload with dev.buffer(data, layout=kernel.bindings[{binding.name!r}]), which converts and repacks"
            + ", or flatten it if its rows mean nothing"
            * (len(content.shape) > 1 and not content.dtype.names)
        )
        raise invalid(doing, f"{buffer.title} to be laid out as {binding.name}: {type}", hint)
    if size is not None and size < type.size:
        raise invalid(doing, f"at least {type.size} bytes for {binding.name}: {type}", f"{buffer.title} gives {size}")


class ComputePipeline(Pipeline):
    """A compute shader, ready to dispatch."""

    _kind, _backend_kind, _noun = "ComputePipeline", "compute_pipeline", "kernel"

    def __init__(self, device: "Device", descriptor: dict[str, Any], options: Options = PLAIN) -> None:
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
        self._start(device, rules, checked, [stage], options)
        self._unfolding: list[Program] = []  # compiled when a dispatch first needs it

    @property
    def workgroup_size(self) -> tuple[int, int, int] | None:
        return self._workgroup_size

    def _large_dispatch(self, counts: tuple[int, int, int], report: Report | None, doing: str) -> Detour:
        if not self._unfolding:
            buffers = [BINDING_TYPES[name] for name in (*self._program.lowered.hidden, GRID)]
            if not has_room(self._layout, "compute", buffers):
                expected = f"at most {self._core.limits.max_compute_workgroups_per_dimension} workgroups along an axis"
                hint = f"got {counts}; more need a bind group and a uniform buffer that the kernel leaves free"
                raise RhiError("limit-exceeded", doing, expected, hint)
            self._unfolding.append(Program(self, self._program.checks, (unfold_dispatch,)))
        return self._unfolding[0].large_dispatch(counts, report)
