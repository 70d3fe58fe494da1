"""One buffer that holds every BLAS and TLAS of a device, so that a shader needs one storage binding for them all."""

import gc
import itertools
import weakref
from collections import deque
from typing import Any

from ..primitives.kernels import internal_buffer
from ..rhi import Buffer, Device
from ..rhi.extension import Replayable, runtime, unlist
from ..spec import commands as op, flags as f
from ..spec.errors import RhiError
from .format import ALIGN, CELL, MAX_CELLS, Plan

_versions = itertools.count(1)


def arena_cells(device: Device) -> int:
    limits = device.limits
    return min(min(limits.max_storage_buffer_binding_size, limits.max_buffer_size) // CELL, MAX_CELLS) // ALIGN * ALIGN


class Place:
    """A structure's cells, from `header` on. Dropping this frees them, and the last place frees the arena."""

    def __init__(self, arena: "Arena", header: int, plan: Plan) -> None:
        self.arena, self.header, self.plan = arena, header, plan
        self.items = header + plan.items
        self.order: Buffer | None = None  # for refits
        self.is_sorted = False  # whether a build that was submitted has filled `order`
        self.build: tuple[Any, Replayable] | None = None  # the dispatches of the last build, and what they depend on


class Arena:
    """First-fit allocation in a buffer that grows by being copied. Addresses never change."""

    def __init__(self, device: Device) -> None:
        self._device, self._limit = device, arena_cells(device)
        self._free = [(ALIGN, self._limit)]  # address 0 means nothing
        self._returned: deque[tuple[int, int]] = deque()  # a finalizer may run at any moment, so it only appends
        self.buffer = self._new_buffer(4096)
        self.scratch: Any = None  # the builder's working memory, which goes with the arena

    def _new_buffer(self, cells: int) -> Buffer:
        buffer = internal_buffer(self._device, "ray arena", cells * CELL, f.UNIFORM | f.COPY_SRC | f.COPY_DST)
        unlist(buffer)  # the structures in it are listed instead
        self.version = next(_versions)
        return buffer

    def allocate(self, plan: Plan, doing: str) -> Place:
        index = self._find(plan.cells)
        if index is None:
            gc.collect()
            index = self._find(plan.cells)
        if index is None:
            room = max((end - start for start, end in self._free), default=0) * CELL
            expected = f"{plan.cells * CELL} free bytes in the {self._limit * CELL} that all structures share"
            hint = f"the largest gap has {room}; drop or destroy a BLAS (see device.memory)"
            raise RhiError("oom", doing, expected, hint)
        start, end = self._free[index]
        self._grow(start + plan.cells)
        self._free[index] = start + plan.cells, end
        place = Place(self, start, plan)
        weakref.finalize(place, self._returned.append, (start, start + plan.cells)).atexit = False
        return place

    def _find(self, cells: int) -> int | None:
        if self._returned:
            gaps = sorted([*self._free, *(self._returned.pop() for _ in range(len(self._returned)))])
            self._free = gaps[:1]
            for start, end in gaps[1:]:
                if start == self._free[-1][1]:
                    start = self._free.pop()[0]
                self._free.append((start, end))
        return next((index for index, (start, end) in enumerate(self._free) if end - start >= cells), None)

    def _grow(self, cells: int) -> None:
        old = self.buffer
        if cells * CELL > old.size:
            new = self._new_buffer(min(self._limit, max(cells, old.size // CELL * 3 // 2 // ALIGN * ALIGN)))
            core = runtime(self._device)
            core.flush("growing the ray arena")
            core.backend.submit([core.backend.encode([(op.COPY_BUFFER_TO_BUFFER, old, 0, new, 0, old.size)])])
            self.buffer = new
