"""Record the dispatches that build one BLAS or TLAS."""

import weakref
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from ..primitives.kernels import internal_buffer
from ..primitives.sorting import sort_pairs
from ..rhi import Blas, Buffer, CommandEncoder, Device, Tlas
from ..rhi.extension import Geometry, Instances, Replayable, about, after_submit, serial_of, unrestricted, upload
from ..spec import flags as f
from ..spec.precision import split
from . import format
from .arena import Arena, Place
from .sources import kernels_of

_FAN = 4
_ROUNDS = {"fast-build": 0, "fast-trace": 16}
_WORTH_ROTATING = 64
_KEPT_SCRATCH_ITEMS = 1 << 17
Buffers = dict[str, Buffer]
Values = dict[str, int]
Record = Callable[[CommandEncoder, Buffers], None]


class _Scratch:
    """Working memory for `capacity` items. The queue runs builds one after another, so they can all share it."""

    def __init__(self, device: Device, capacity: int) -> None:
        self.capacity = capacity
        sizes = {
            "boxes": 32 * (2 * capacity + capacity // 3),
            "keys": 8 * capacity,
            "spare": 8 * capacity,
            "totals": 32,
            "tree": 64 * capacity,
            "parents": 4 * capacity,
        }
        usage = f.COPY_SRC | f.COPY_DST
        self.buffers = {name: internal_buffer(device, f"build {name}", size, usage) for name, size in sizes.items()}
        self.serial = serial_of(self.buffers["totals"])


def _window(buffer: Buffer, offset: int, size: int) -> tuple[dict[str, Any], int]:
    """A storage binding that covers a range of a build's input, and where the range starts within it."""
    skipped = offset % 256
    return {"buffer": unrestricted(buffer), "offset": offset - skipped, "size": skipped + size + 3 & -4}, skipped


class Builder:
    def __init__(self, device: Device) -> None:
        self._device = device
        self._kernels = kernels_of(device, "build")

    def blas(self, encoder: CommandEncoder, blas: Blas, geometries: Sequence[Geometry]) -> None:
        inputs = tuple(serial_of(field) if isinstance(field, Buffer) else field for one in geometries for field in one)
        self._build(encoder, blas, blas.triangle_count, inputs, partial(self._triangles, blas, geometries))

    def _build(self, encoder: CommandEncoder, structure: Blas | Tlas, count: int, given: tuple, record: Record) -> None:
        """Append a build's dispatches. A structure that is built again keeps them, since recording takes longest."""
        place: Place = about(structure).place
        scratch = self._scratch(place.arena, count, keep=structure.is_built)
        key = count, given, place.arena.version, scratch.serial, place.is_sorted

        def steps(encoder: CommandEncoder) -> None:
            encoder.clear_buffer(scratch.buffers["totals"])
            record(encoder, {"arena": place.arena.buffer, **scratch.buffers})

        if not structure.is_built:
            return steps(encoder)
        if place.build is None or place.build[0] != key:
            place.build = key, Replayable(self._device, steps)
        place.build[1].append_to(encoder)

    def _scratch(self, arena: Arena, count: int, keep: bool) -> _Scratch:
        """A small one is always kept, and a large one once some structure has been built a second time."""
        if arena.scratch is not None and arena.scratch.capacity >= count:
            return arena.scratch
        small = count <= _KEPT_SCRATCH_ITEMS
        scratch = _Scratch(self._device, max(1024, 1 << (count - 1).bit_length()) if small else count)
        if small or keep:
            arena.scratch = scratch
        return scratch

    def _triangles(self, blas: Blas, geometries: Sequence[Geometry], encoder: CommandEncoder, buffers: Buffers) -> None:
        place: Place = about(blas).place
        first = 0
        for number, geometry in enumerate(geometries):
            length = (geometry.vertex_count - 1) * geometry.vertex_stride + 12
            vertices, vertex_offset = indices, index_offset = _window(geometry.vertices, geometry.vertex_offset, length)
            if geometry.indices is not None:
                length = 3 * geometry.triangle_count * geometry.index_bytes
                indices, index_offset = _window(geometry.indices, geometry.index_offset, length)
            values = {
                "first": first,
                "count": geometry.triangle_count,
                "items": place.items,
                "number": number,
                "opaque": int(geometry.opaque),
                "vertex_offset": vertex_offset // 4,
                "vertex_stride": geometry.vertex_stride // 4,
                "vertex_count": geometry.vertex_count,
                "index_offset": index_offset // (geometry.index_bytes or 1),
                "index_bytes": geometry.index_bytes,
            }
            inputs = {"geometry": values, "vertices": vertices, "indices": indices}
            self._kernels.run(encoder, "triangles", geometry.triangle_count, **inputs, **buffers)
            first += geometry.triangle_count
        self._tree(encoder, blas, _values(place, first, format.TRIANGLE_LEAF), buffers)

    def tlas(self, encoder: CommandEncoder, tlas: Tlas, instances: Instances) -> None:
        place: Place = about(tlas).place
        count = len(instances.which)
        records = np.zeros((count, format.INSTANCE, 4), np.float32)
        words = records.view(np.uint32)[:, 0]
        roots = np.array([about(blas).place.header + format.HEADER for blas in instances.blases], "u4")
        words[:, 0] = roots[instances.which]
        words[:, 1] = instances.masks << 24 | instances.custom_indices
        words[:, 2] = np.arange(count)
        records[:, 1:4, :3] = instances.inverses
        records[:, 1:4, 3], records[:, 7, :3] = split(instances.anchors)
        records[:, 4:7] = instances.transforms
        upload(encoder, records.reshape(-1).view(np.uint8), place.arena.buffer, place.items * format.CELL)

        def record(encoder: CommandEncoder, buffers: Buffers) -> None:
            values = _values(place, count, format.INSTANCE_LEAF)
            self._kernels.run(encoder, "instances", count, build=values, **buffers)
            self._tree(encoder, tlas, values, buffers)

        self._build(encoder, tlas, count, (), record)

    def _sort(self, encoder: CommandEncoder, values: Values, buffers: Buffers) -> Buffer:
        """Sort the items along a Morton curve, and return the buffer that has their keys."""
        count = values["count"]
        self._kernels.run(encoder, "codes", count, build=values, **buffers)
        return sort_pairs(encoder, buffers["keys"], buffers["spare"], count, max(16, (count - 1).bit_length()))

    def _kept_order(self, encoder: CommandEncoder, place: Place, values: Values, buffers: Buffers) -> Buffer:
        """The sorted keys of the first build, from which a refit gets the same binary tree with new boxes."""
        size = 8 * values["count"]
        if place.order is None:
            place.order = internal_buffer(self._device, "refit order", size, f.COPY_DST)
        if not place.is_sorted:
            encoder.copy_buffer_to_buffer(self._sort(encoder, values, buffers), 0, place.order, 0, size)
            after_submit(encoder, partial(_note_sorted, weakref.ref(place)))
        return place.order

    def _tree(self, encoder: CommandEncoder, structure: Blas | Tlas, values: Values, buffers: Buffers) -> None:
        place, count, level = about(structure).place, values["count"], 0
        rounds = _ROUNDS[structure.preference] if count >= _WORTH_ROTATING else 0
        if structure.update_mode == "refit" and count == place.plan.capacity:
            buffers, rounds = {**buffers, "keys": self._kept_order(encoder, place, values, buffers)}, 0
        else:
            buffers = {**buffers, "keys": self._sort(encoder, values, buffers)}
        while size := count // _FAN**level:
            self._kernels.run(encoder, "pyramid", size, build={**values, "step": level}, **buffers)
            level += 1
        nodes = max(count - 1, 1)
        self._kernels.run(encoder, "nodes", nodes, build=values, **buffers)
        for step in range(rounds):
            self._kernels.run(encoder, "rotate", nodes, build={**values, "step": step}, **buffers)
        self._kernels.run(encoder, "pack", nodes, build=values, **buffers)
        self._kernels.run(encoder, "link", nodes, build=values, **buffers)


def _note_sorted(reference: "weakref.ref[Place]") -> None:
    """The reference is weak because the place keeps the sequence that has this call."""
    if place := reference():
        place.is_sorted = True


def _values(place: Place, count: int, leaf_kind: int) -> Values:
    addresses = {"header": place.header, "items": place.items, "item_size": place.plan.item_size}
    return {"count": count, **addresses, "leaf_kind": leaf_kind, "step": 0}
