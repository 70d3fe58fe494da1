"""A feature's own compute kernels, compiled on first use."""

import numpy as np

from ..rhi import Buffer, CommandEncoder, ComputePipeline, Device
from ..rhi.extension import NamedBindings, Options, compiled, unlist, write
from ..spec import flags as f
from ..wgsl.link import Source

_OPTIONS = Options(named=True, checks_content=False)


def internal_buffer(device: Device, name: str, size: int, usage: int = 0) -> Buffer:
    """A storage buffer, with any further `usage`."""
    return Buffer(device, {"label": f"{name} (internal)", "size": size, "usage": f.STORAGE | usage})


def constant_buffer(device: Device, name: str, data: bytes) -> Buffer:
    """A small buffer of these bytes, for a uniform or for storage."""
    descriptor = {"label": f"{name} (internal)", "size": len(data), "usage": f.STORAGE | f.UNIFORM}
    write(buffer := Buffer(device, descriptor, recycles=False), 0, np.frombuffer(data, np.uint8))
    unlist(buffer)
    return buffer


class Kernels:
    """The entry points of one shader, with values for its overrides."""

    def __init__(self, device: Device, name: str, source: Source, **constants: float) -> None:
        self._device, self._name, self._source, self._constants = device, name, source, constants
        self._most = device.limits.max_compute_workgroups_per_dimension
        self._compiled: dict[str, tuple[ComputePipeline, NamedBindings, int]] = {}

    def run(self, encoder: CommandEncoder | None, entry: str, threads: int, **bindings: object) -> None:
        """Record a dispatch, or with no encoder submit it. One that is too wide for an axis is folded onto a second."""
        pipeline, named, size = self._compiled.get(entry) or self._compile(entry)
        if groups := -(-threads // size):
            rows = -(-groups // self._most)
            named.dispatch(pipeline, encoder, bindings, (-(-groups // rows), rows, 1))

    def _compile(self, entry: str) -> tuple[ComputePipeline, NamedBindings, int]:
        module = self._device.create_shader_module(code=self._source, label=f"{self._name} (internal)")
        stage = {"module": module, "entry_point": entry, "constants": self._constants}
        descriptor = {"label": f"{entry} (internal)", "layout": "auto", "compute": stage}
        pipeline = compiled(ComputePipeline(self._device, descriptor, _OPTIONS))
        assert pipeline.workgroup_size is not None
        return self._compiled.setdefault(entry, (pipeline, NamedBindings(pipeline), pipeline.workgroup_size[0]))
