"""The ray provider that the RHI is handed on a device that runs shaders."""

import weakref
from collections.abc import Sequence
from functools import lru_cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..primitives.kernels import constant_buffer
from ..rhi import Blas, CommandEncoder, Device, Tlas
from ..rhi.extension import RayProvider, Recording, about, runtime, substituted
from ..spec import commands as op
from ..spec.caps import RayQueryCaps
from ..spec.commands import Command
from ..spec.descriptors import Fields
from ..wgsl.editor import Pass
from ..wgsl.semantics.module import Module
from . import format, lowering
from .arena import Arena, arena_cells
from .builder import Builder
from .sources import kernels_of

_STORAGE_BUFFERS_NEEDED = 8
_MAX_STRUCTURES = 8


def ray_caps(device: Device) -> RayQueryCaps:
    """The caps follow from the size of one storage binding, which all structures share."""
    if device.limits.max_storage_buffers_per_shader_stage < _STORAGE_BUFFERS_NEEDED or device.adapter_info.defect:
        return RayQueryCaps(False, "adapter-lacks-feature")
    cells = arena_cells(device)
    triangles, instances = (format.largest_capacity(cells, size) for size in (format.TRIANGLE, format.INSTANCE))
    return RayQueryCaps(True, None, "compute", 1 << 16, triangles, min(instances, 1 << 24), _MAX_STRUCTURES)


class ComputeRays(RayProvider):
    def __init__(self, device: Device) -> None:
        super().__init__(ray_caps(device))
        self._device = device
        self._arena: Any = lambda: None  # a weak reference: the structures keep the arena alive
        self._builder = Builder(device)
        self.tracers = {
            (any_hit, split): kernels_of(device, "trace", any_hit=any_hit, split=split)
            for any_hit in (False, True)
            for split in (False, True)
        }
        # Values that all rays share, such as the default t_max, keep their buffers and so their bind groups.
        self.constant = lru_cache(maxsize=32)(partial(constant_buffer, device, "ray constant"))

    @property
    def version(self) -> int:
        return int(arena.version) if (arena := self._arena()) else 0

    def allocate(self, structure: Blas | Tlas, doing: str) -> tuple[Any, int]:
        if isinstance(structure, Blas):
            plan = format.Plan(structure.triangle_count, format.TRIANGLE)
        else:
            plan = format.Plan(structure.max_instances, format.INSTANCE)
        arena = self._arena() or Arena(self._device)
        self._arena = weakref.ref(arena)
        return arena.allocate(plan, doing), plan.cells * format.CELL

    def library(self) -> Module:
        return lowering.library()

    def passes(self, group: int) -> tuple[Pass, ...]:
        return (lowering.LowerRays(group),)

    def triangles(self, blas: Blas) -> NDArray[np.float32]:
        cells, place = np.empty((blas.triangle_count, format.TRIANGLE, 4), np.float32), about(blas).place
        start, memory = place.items * format.CELL, cells.reshape(-1).view(np.uint8)
        runtime(blas).reader.read_buffer(place.arena.buffer, start, memory, f"reading {blas.title}")
        return cells[..., :3].copy()

    def layout_entries(self, entries: Sequence[Fields]) -> tuple[Any, ...]:
        lowered: list[Any] = []
        visibility = 0
        for entry in entries:
            if "acceleration_structure" in entry:
                visibility |= entry["visibility"]
                lowered.append({"binding": entry["binding"], "visibility": entry["visibility"], "buffer": {}})
            else:
                lowered.append(entry)
        if any("acceleration_structure" in entry for entry in entries):
            arena = {"type": "read-only-storage"}
            lowered.append({"binding": lowering.ARENA_BINDING, "visibility": visibility, "buffer": arena})
        return tuple(lowered)

    def bind(self, resources: dict[int, Any]) -> dict[int, Any]:
        buffer = self._arena().buffer
        headers = {
            binding: {"buffer": buffer, "offset": about(tlas).place.header * format.CELL, "size": format.CELL}
            for binding, tlas in resources.items()
            if isinstance(tlas, Tlas)
        }
        return {**resources, **headers, lowering.ARENA_BINDING: buffer}

    def expand(self, recording: Recording) -> list[Command]:
        return substituted(recording, op.BUILD_ACCELERATION_STRUCTURES, self._build)

    def _build(self, encoder: CommandEncoder, command: Command) -> None:
        for blas, geometries in command[1]:
            self._builder.blas(encoder, blas, geometries)
        for tlas, instances in command[2]:
            self._builder.tlas(encoder, tlas, instances)
