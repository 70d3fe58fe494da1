"""The ray layer's own compute kernels, compiled on first use."""

from ..rhi import Buffer, CommandEncoder, ComputePipeline, Device
from ..rhi.extension import NamedBindings, Options, compiled
from ..spec import flags as f
from ..wgsl.link import Source, packaged

_OPTIONS = Options(named=True, checks_content=False)


def shader_source(name: str) -> Source:
    return packaged(__package__, f"shaders/{name}")


def internal_buffer(device: Device, name: str, size: int, usage: int = 0) -> Buffer:
    """A storage buffer, with any further `usage`."""
    return Buffer(device, {"label": f"{name} (internal)", "size": size, "usage": f.STORAGE | usage})


class Kernels:
    """The entry points of one shader file."""

    def __init__(self, device: Device, name: str, **constants: float) -> None:
        self._device, self._name, self._constants = device, name, constants
        self._compiled: dict[str, tuple[ComputePipeline, NamedBindings]] = {}

    def run(self, encoder: CommandEncoder | None, entry: str, threads: int, **bindings: object) -> None:
        """Record a dispatch, or with no encoder submit it. One that is too wide for an axis is folded onto a second."""
        if entry not in self._compiled:
            module = self._device.create_shader_module(code=shader_source(self._name), label=f"{self._name} (internal)")
            stage = {"module": module, "entry_point": entry, "constants": self._constants}
            descriptor = {"label": f"{entry} (internal)", "layout": "auto", "compute": stage}
            pipeline = compiled(ComputePipeline(self._device, descriptor, _OPTIONS))
            self._compiled[entry] = pipeline, NamedBindings(pipeline)
        pipeline, named = self._compiled[entry]
        assert pipeline.workgroup_size is not None
        groups = -(-threads // pipeline.workgroup_size[0])
        if groups:
            rows = -(-groups // self._device.limits.max_compute_workgroups_per_dimension)
            named.dispatch(pipeline, encoder, bindings, (-(-groups // rows), rows, 1))
