"""Report indirect counts over the limit, for which WebGPU silently runs nothing."""

from typing import TYPE_CHECKING, Any

from ...spec import descriptors as d
from ...spec.descriptors import Fields, fields
from ...wgsl.link import packaged
from ..pipelines.faults import Report
from ..pipelines.hidden import Detour, HiddenGroup, Internal
from ..resources.buffer import Buffer

if TYPE_CHECKING:
    from ..device.device import Device


class CountsCheck:
    """One device's tiny kernel, which looks at the counts just before the dispatch that takes them."""

    def __init__(self, device: "Device") -> None:
        core, doing = device._core, "compiling the check of indirect counts"
        self._align = core.limits.min_storage_buffer_offset_alignment
        self._group = HiddenGroup(device, (), "compute", ("read-only-storage", "storage"))
        code = packaged(__package__, "indirect") + f"const MOST = {core.limits.max_compute_workgroups_per_dimension}u;"

        def compile(kind: str, descriptor: Fields) -> Any:
            with core.ready(doing):
                future = core.backend.compile(kind, descriptor, True)
            return core.wait(future, doing)

        stage = {"module": compile("shader_module", fields(d.SHADER_MODULE, code=code)), "entry_point": "main"}
        descriptor = fields(d.COMPUTE_PIPELINE, layout=self._group.pipeline_layout, compute=stage)
        self._pipeline = Internal(device, compile("compute_pipeline", descriptor))

    def detour(self, buffer: Buffer, offset: int, report: Report) -> Detour:
        detours = report.detours.setdefault(buffer, {})
        if offset not in detours:
            start = offset - offset % self._align
            group = self._group.bind({"buffer": buffer, "offset": start, "size": offset - start + 12}, report.buffer)
            detours[offset] = Detour(self._pipeline, group, (1, 1, 1), instead=False)
        return detours[offset]
