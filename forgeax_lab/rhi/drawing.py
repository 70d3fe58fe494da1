"""The draw commands, which render passes and render bundles share."""

from typing import Any

import numpy as np

from ..spec import commands as op
from ..spec import descriptors as d
from ..spec import flags as f
from ..spec.commands import DRAW, DRAW_INDEXED
from ..spec.descriptors import Fields
from ..spec.enums import IndexFormat
from ..spec.errors import RhiError, invalid, refused
from ..spec.formats import INDEX_BYTES
from .arguments import parse
from .bind_group import BindGroup
from .buffer import Buffer, span, usable
from .handle import own
from .recorder import Binder
from .recording import Recording
from .render_pipeline import RenderPipeline, Targets
from .usage import Scope, Use

_UNBOUNDED = 2**32 - 1


class Drawer(Binder):
    """Records draws into attachments like `targets`. `read_only` says so of depth and of stencil."""

    def __init__(
        self, recording: Recording, descriptor: Fields, targets: Targets, read_only: tuple[bool, bool]
    ) -> None:
        super().__init__(recording, descriptor)
        self._targets, self._read_only = targets, read_only
        self._scope = Scope(one_work=False)
        self._scoped_buffers: set[int] = set()
        self._watching = True
        self._has_blend_constant = False

    def _reset(self) -> None:
        super()._reset()
        self._vertex_sizes: dict[int, int] = {}
        self._index: tuple[Buffer, str, int, int] | None = None
        # How far draws may reach with the buffers that are set. -1 sends the next draw through the full check.
        self._max_vertices = self._max_instances = self._max_indices = self._max_base_vertex = -1

    def _enter(self, group: BindGroup) -> None:
        self._scope.add(group._uses, "set_bind_group")
        self._entered.add(group)

    def _read(self, buffer: Buffer, role: str, doing: str) -> None:
        if buffer._serial not in self._scoped_buffers:
            self._scope.add([Use(buffer, "read", role)], doing)
            self._scoped_buffers.add(buffer._serial)

    def _check_compatible(self, name: str, targets: Targets, writes: tuple[bool, ...], doing: str) -> None:
        if targets != self._targets:
            hint = f"{name} is for {targets}; make its targets, depth_stencil and multisample match"
            raise refused(doing, f"something made for {self._targets}", hint)
        for aspect, does, read_only in zip(("depth", "stencil"), writes, self._read_only, strict=True):
            if does and read_only:
                raise refused(doing, f"no writes to {aspect}, which is read-only here", f"{name} writes it")

    def set_pipeline(self, pipeline: RenderPipeline) -> None:
        doing = "set_pipeline"
        self._check_open(doing)
        if not isinstance(pipeline, RenderPipeline) or pipeline._core is not self._core:
            own(self._core, pipeline, "RenderPipeline", doing, "pipeline")
        pipeline = pipeline._for_targets(self._targets)
        if pipeline._targets != self._targets or True in self._read_only:
            self._check_compatible(pipeline._name, pipeline._targets, pipeline._writes, doing)
        self._use_pipeline(pipeline)
        self._max_vertices = self._max_indices = -1

    def set_vertex_buffer(self, slot: int, buffer: Buffer, offset: int = 0, size: int | None = None) -> None:
        doing = "set_vertex_buffer"
        self._check_open(doing)
        if slot.__class__ is not int or not 0 <= slot < self._core.limits.max_vertex_buffers:
            slot = parse(d.U32, slot, doing, "slot")
            if slot >= (most := self._core.limits.max_vertex_buffers):
                raise RhiError("limit-exceeded", doing, f"a slot below {most} (max-vertex-buffers)", f"got {slot}")
        offset, size = self._input(buffer, f.VERTEX, offset, size, 4, doing)
        self._commands.append((op.SET_VERTEX_BUFFER, slot, buffer, offset, size))
        if self._vertex_sizes.get(slot) != size:
            self._vertex_sizes[slot] = size
            self._max_vertices = self._max_indices = -1

    def set_index_buffer(self, buffer: Buffer, index_format: str, offset: int = 0, size: int | None = None) -> None:
        doing = "set_index_buffer"
        self._check_open(doing)
        format = parse(IndexFormat, index_format, doing, "index_format")
        offset, size = self._input(buffer, f.INDEX, offset, size, INDEX_BYTES[format], doing)
        content = buffer._content
        plain = content is not None and content.dtype.names is None and content.dtype
        if plain and (plain.kind == "f" or plain.itemsize != INDEX_BYTES[format]):
            raise invalid(
                doing, f"{format} indices", f"{buffer._name} holds {plain}; convert them, or change index_format"
            )
        self._commands.append((op.SET_INDEX_BUFFER, buffer, format, offset, size))
        self._index, self._max_indices = (buffer, format, offset, size), -1

    def _input(
        self, buffer: Buffer, usage: int, offset: int, size: int | None, align: int, doing: str
    ) -> tuple[int, int]:
        usable(self._core, buffer, usage, doing, "buffer")
        offset, size = span(buffer, offset, size, align, doing, whole_words=False)
        if not size:
            raise invalid(
                doing, "at least one byte", f"the range of {buffer._name} is empty; omit size to use all of it"
            )
        self._read(buffer, "a vertex or index buffer", doing)
        return offset, size

    def draw(self, vertex_count: int, instance_count: int = 1, first_vertex: int = 0, first_instance: int = 0) -> None:
        try:
            bits = vertex_count | instance_count | first_vertex | first_instance
        except TypeError:
            bits = -1
        if (
            self._ready
            and bits.__class__ is int
            and bits >= 0
            and first_vertex + vertex_count <= self._max_vertices
            and first_instance + instance_count <= self._max_instances
        ):
            self._commands.append((DRAW, vertex_count, instance_count, first_vertex, first_instance))
            return
        self._prepare("draw")
        counts = _counts(
            "draw",
            vertex_count=vertex_count,
            instance_count=instance_count,
            first_vertex=first_vertex,
            first_instance=first_instance,
        )
        _check_reach("draw", "vertices", counts[2], counts[0], self._max_vertices)
        _check_reach("draw", "instances", counts[3], counts[1], self._max_instances)
        self._commands.append((DRAW, *counts))

    def draw_indexed(
        self,
        index_count: int,
        instance_count: int = 1,
        first_index: int = 0,
        base_vertex: int = 0,
        first_instance: int = 0,
    ) -> None:
        try:
            bits = index_count | instance_count | first_index | base_vertex | first_instance
        except TypeError:
            bits = -1
        if (
            self._ready
            and bits.__class__ is int
            and bits >= 0
            and first_index + index_count <= self._max_indices
            and base_vertex <= self._max_base_vertex
            and first_instance + instance_count <= self._max_instances
        ):
            self._commands.append((DRAW_INDEXED, index_count, instance_count, first_index, base_vertex, first_instance))
            return
        doing = "draw_indexed"
        self._prepare_indexed(doing)
        count, instances, first, first_instance = _counts(
            doing,
            index_count=index_count,
            instance_count=instance_count,
            first_index=first_index,
            first_instance=first_instance,
        )
        base = parse(d.I32, base_vertex, doing, "base_vertex")
        _check_reach(doing, "indices", first, count, self._max_indices)
        _check_reach(doing, "instances", first_instance, instances, self._max_instances)
        if (
            base > self._max_base_vertex
            and (largest := self._largest_index(first, count)) + base >= self._max_vertices
            and count
        ):
            hint = f"the indices that were uploaded reach {largest}, and base_vertex is {base}; do they count from 1?"
            raise refused(doing, f"indices below {self._max_vertices}, the number of vertices in the buffers", hint)
        self._commands.append((DRAW_INDEXED, count, instances, first, base, first_instance))

    def draw_indirect(self, indirect_buffer: Buffer, indirect_offset: int = 0) -> None:
        """Draw with the four arguments of `draw`, as u32 in a buffer."""
        self._prepare(op.DRAW_INDIRECT)
        self._draw_from(op.DRAW_INDIRECT, indirect_buffer, indirect_offset, 16)

    def draw_indexed_indirect(self, indirect_buffer: Buffer, indirect_offset: int = 0) -> None:
        """Draw with the five arguments of `draw_indexed`, as 32-bit integers in a buffer."""
        self._prepare_indexed(op.DRAW_INDEXED_INDIRECT)
        self._draw_from(op.DRAW_INDEXED_INDIRECT, indirect_buffer, indirect_offset, 20)

    def _draw_from(self, code: str, buffer: Buffer, offset: int, size: int) -> None:
        buffer, offset = self._indirect(buffer, offset, size, code)
        self._read(buffer, "the indirect arguments", code)
        self._commands.append((code, buffer, offset))

    def _prepare(self, doing: str) -> None:
        if not self._ready:
            self._check_bindings(doing)
            if self._pipeline._needs_blend_constant and not self._has_blend_constant:
                raise refused(doing, "a blend constant", f"{self._pipeline._name} uses one; call set_blend_constant()")
            self._ready = True
        if self._max_vertices < 0:
            reach = [_UNBOUNDED, _UNBOUNDED]
            for slot, stride, last, per_instance in self._pipeline._vertex_slots:
                size = self._vertex_sizes.get(slot)
                if size is None:
                    hint = f"{self._pipeline._name} reads one there; call set_vertex_buffer({slot}, buffer)"
                    raise refused(doing, f"a vertex buffer in slot {slot}", hint)
                count = 0 if size < last else (size - last) // stride + 1 if stride else _UNBOUNDED
                reach[per_instance] = min(reach[per_instance], count)
            self._max_vertices, self._max_instances = reach

    def _prepare_indexed(self, doing: str) -> None:
        self._prepare(doing)
        if self._index is None:
            raise refused(doing, "an index buffer", "none is set; call set_index_buffer() first")
        if self._max_indices < 0:
            _, format, _, size = self._index
            if self._pipeline._is_strip and self._pipeline._strip_format != format:
                hint = f"{self._pipeline._name} has {self._pipeline._strip_format}"
                raise refused(doing, f"a pipeline with strip_index_format {format!r}, like the index buffer", hint)
            self._max_base_vertex = min(self._max_vertices - 1 - self._largest_index(), 2**31 - 1)
            self._max_indices = size // INDEX_BYTES[format]

    def _largest_index(self, first: int = 0, count: int | None = None) -> int:
        """The largest index that the host uploaded, in a range or anywhere in the buffer; -2**32 if it cannot know."""
        assert self._index is not None
        buffer, format, offset, _ = self._index
        if self._max_vertices == _UNBOUNDED or buffer._gpu_written or buffer._mapping or buffer._destroyed:
            return -(2**32)
        if buffer._shadow is None:
            buffer._shadow, buffer._largest_index = np.empty(buffer._size + 3 & -4, np.uint8), None
            self._core.reader.read_buffer(buffer, 0, buffer._shadow, "checking indices")
        key = f"{format} {self._pipeline._is_strip}"
        if count is None and buffer._largest_index and key in buffer._largest_index:
            return buffer._largest_index[key]
        indices = buffer._shadow.view(format)
        if count is not None:
            indices = indices[offset // indices.itemsize + first :][:count]
        real = indices != np.iinfo(format).max if self._pipeline._is_strip else True  # that value restarts a strip
        largest = int(indices.max(initial=0, where=real)) if self._core.backend.executes else -(2**32)
        if count is None:
            buffer._largest_index = {**(buffer._largest_index or {}), key: largest}
        return largest


def _counts(doing: str, **given: Any) -> list[int]:
    return [
        n if n.__class__ is int and 0 <= n <= _UNBOUNDED else parse(d.U32, n, doing, key) for key, n in given.items()
    ]


def _check_reach(doing: str, what: str, first: int, count: int, most: int) -> None:
    if first + count > most:
        hint = f"got first {first} + count {count} = {first + count}; draw fewer, or bind larger buffers"
        raise refused(doing, f"at most {most} {what}, which is what the buffers hold", hint)
