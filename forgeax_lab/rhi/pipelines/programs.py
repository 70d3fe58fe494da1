"""A pipeline as the backend has it: with or without checks, and with the hidden bindings that those need."""

from types import FrameType
from typing import TYPE_CHECKING, Any, TypeVar

from ...spec import descriptors as d, flags as f
from ...spec.commands import Command
from ...spec.descriptors import fields
from ...wgsl.editor import Pass
from ...wgsl.passes.large import GRID, folded
from ...wgsl.passes.reporting import REPORT
from ..base.identity import freeze
from .faults import Report, current_owner
from .hidden import Detour, HiddenGroup, Internal
from .library import Recipe

if TYPE_CHECKING:
    from .pipeline import Pipeline

BINDING_TYPES = {REPORT: "storage", GRID: "uniform"}
_KEPT = 64
T = TypeVar("T")


def remember(cache: dict[Any, T], key: object, value: T) -> T:
    """Add to a small cache, which forgets its oldest entry."""
    if len(cache) >= _KEPT:
        cache.pop(next(iter(cache)), None)
    cache[key] = value
    return value


class Program:
    """`checks` and `last` are passes for the pipeline's last stage. It starts compiling at once."""

    def __init__(self, pipeline: "Pipeline", checks: tuple[Pass, ...] = (), last: tuple[Pass, ...] = ()) -> None:
        device, descriptor, groups = pipeline._device, pipeline._descriptor, pipeline._layout._groups
        self._device, self.checks, final = device, checks, pipeline._stages[-1]
        lowered = [
            stage.lowered(*((checks, last, len(groups)) if stage is final else ())) for stage in pipeline._stages
        ]
        self.lowered, self.stage = lowered[-1], final
        buffers = [BINDING_TYPES[name] for name in self.lowered.hidden]
        immediate_size = pipeline._layout._immediate_size
        self.hidden = HiddenGroup(device, groups, final.entry.stage, buffers, immediate_size) if buffers else None
        self._reports: dict[tuple[int, int, int], Report] = {}
        self._grids: dict[Any, Detour] = {}

        content = {**descriptor, "layout": pipeline._layout}
        for stage in pipeline._stages:
            given = descriptor[stage.entry.stage]
            named = {"entry_point": stage.entry.name, "constants": stage.constants}
            content[stage.entry.stage] = fields(given.schema, **{**given, **named})
        recipe = Recipe(pipeline._backend_kind, freeze(fields(descriptor.schema, **content)), (*checks, *last))
        modules = [stage.module._compiled for stage in pipeline._stages]

        def compile() -> Any:
            layout = self.hidden.pipeline_layout if self.hidden else pipeline._layout
            native = {**descriptor, "layout": layout, "label": ""}
            for stage, code in zip(pipeline._stages, lowered, strict=True):
                given = descriptor[stage.entry.stage]
                native[stage.entry.stage] = fields(given.schema, **{**given, **stage.native(code)})
            if buffers := native.get("vertex", {}).get("buffers"):  # Chromium wants a buffer for an empty layout
                native["vertex"]["buffers"] = tuple(one if one and one["attributes"] else None for one in buffers)
            is_own = all(stage.module._source.own for stage in pipeline._stages)
            return device._core.backend.compile(recipe.kind, fields(descriptor.schema, **native), is_own)

        with device._core.ready(pipeline._doing):
            self.compiled = device._core.library._obtain(recipe, pipeline.label, compile, tuple(modules))

    def report(self, name: str, caller: FrameType) -> Report:
        """Where the work that this thread or canvas records at one place in Python reports."""
        key = id(current_owner()), id(caller.f_code), caller.f_lasti
        if (report := self._reports.get(key)) is None:
            report = remember(self._reports, key, Report(self._device, name, self.stage, self.lowered.sites, caller))
            if self.hidden is not None:
                report.group = self.hidden.bind(report.buffer)
        return report

    def large_dispatch(self, counts: tuple[int, int, int], report: Report | None) -> Detour:
        """For a program that unfolds: the dispatch that stands for one of `counts`."""
        if (detour := self._grids.get((counts, report))) is None:
            assert self.hidden is not None
            device, core = self._device, self._device._core
            box, data = folded(counts, core.limits.max_compute_workgroups_per_dimension)
            with core.lock:
                grid = Internal.create(device, "buffer", d.BUFFER, size=len(data), usage=f.UNIFORM | f.COPY_DST)
                core.backend.write_buffer(grid._id, 0, data)
            buffers: Any = {GRID: grid, REPORT: report and report.buffer}
            group: Command = self.hidden.bind(*(buffers[name] for name in self.lowered.hidden))
            pipeline = Internal(device, core.wait(self.compiled.future, "compiling a kernel for a large dispatch"))
            detour = remember(self._grids, (counts, report), Detour(pipeline, group, box, instead=True))
        return detour
