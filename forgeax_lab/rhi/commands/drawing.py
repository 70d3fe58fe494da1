"""The draw commands, which render passes and render bundles share."""

from typing import Any

import numpy as np

from ...spec import commands as op, descriptors as d
from ...spec.commands import DRAW, DRAW_INDEXED, SET_INDEX_BUFFER, SET_VERTEX_BUFFER, Command
from ...spec.descriptors import Fields
from ...spec.enums import IndexFormat
from ...spec.errors import RhiError, brief, invalid, refused
from ...spec.flags import INDEX, VERTEX
from ...spec.formats import INDEX_BYTES
from ..base.arguments import parse
from ..base.handle import own
from ..pipelines.bind_group import BindGroup
from ..pipelines.faults import NOBODY, owned_by
from ..pipelines.render_pipeline import RenderPipeline, Targets
from ..resources.buffer import Buffer, span, usable
from ..resources.usage import Scope, input_use
from .recorder import Binder
from .recording import Recording

_UNBOUNDED = 2**32 - 1
_UNKNOWN = -(2**32)  # as a largest index, it passes every check
_DRAW_ARGUMENTS = ("vertex_count", "instance_count", "first_vertex", "first_instance")
_INDEXED_ARGUMENTS = ("index_count", "instance_count", "first_index", "first_instance")


class Drawer(Binder):
    """Records draws into attachments like `targets`. `read_only` says so of depth and of stencil."""

    def __init__(
        self, recording: Recording, descriptor: Fields, targets: Targets, read_only: tuple[bool, bool]
    ) -> None:
        super().__init__(recording, descriptor)
        self._targets, self._read_only = targets, read_only
        self._scope = Scope(one_work=False)
        self._watching = True
        self._slot_count = self._core.limits.max_vertex_buffers
        self._has_blend_constant = False

    def _reset(self) -> None:
        super()._reset()
        self._vertex_sizes: dict[int, int] = {}
        self._index: Command | None = None
        # How far draws may reach with the buffers that are set. -1 sends the next draw through the full check.
        self._max_vertices = self._max_instances = self._max_indices = self._max_base_vertex = -1

    def _enter(self, index: int, group: BindGroup) -> None:
        if group._written or not group._touched.isdisjoint(self._scope.written):
            self._scope.add(group._uses, "set_bind_group")
        else:
            self._scope.quiet_reads.append(group._uses)
        self._entered.add(group)

    def _read(self, buffer: Buffer, doing: str) -> None:
        if buffer._serial in self._scope.written:
            self._scope.add([input_use(buffer)], doing)
        self._scope.quiet_inputs.add(buffer)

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
            self._check_compatible(pipeline.title, pipeline._targets, pipeline._writes, doing)
        if pipeline._needs_blend_constant and not self._has_blend_constant:
            # WebGPU's default. Without it, wgpu would refuse every later draw, even one with another pipeline.
            self._commands.append((op.SET_BLEND_CONSTANT, (0.0, 0.0, 0.0, 0.0)))
        self._use_pipeline(pipeline)
        self._max_vertices = self._max_indices = -1

    def set_vertex_buffer(self, slot: int, buffer: Buffer | None, offset: int = 0, size: int | None = None) -> None:
        if slot.__class__ is not int or not 0 <= slot < self._slot_count:
            self._check_open("set_vertex_buffer")
            slot = parse(d.U32, slot, "set_vertex_buffer", "slot")
            if slot >= self._slot_count:
                expected = f"a slot below {self._slot_count} (max-vertex-buffers)"
                raise RhiError("limit-exceeded", "set_vertex_buffer", expected, f"got {slot}")
        if buffer is None:
            self._check_open("set_vertex_buffer")
            self._vertex_sizes.pop(slot, None)
        else:
            offset, size = self._input(buffer, VERTEX, offset, size, 4, "set_vertex_buffer")
            self._commands.append((SET_VERTEX_BUFFER, slot, buffer, offset, size))
            self._vertex_sizes[slot] = size
        self._max_vertices = self._max_indices = -1

    def set_index_buffer(self, buffer: Buffer, index_format: str, offset: int = 0, size: int | None = None) -> None:
        doing = "set_index_buffer"
        if index_format.__class__ is not str or index_format not in INDEX_BYTES:
            self._check_open(doing)
            index_format = parse(IndexFormat, index_format, doing, "index_format")
        width = INDEX_BYTES[index_format]
        offset, size = self._input(buffer, INDEX, offset, size, width, doing)
        if buffer._content is not None and not buffer._content.may_hold("iu", width):
            hint = f"{buffer.title} holds {buffer._content.dtype}; convert them, or change index_format"
            raise invalid(doing, f"{index_format} indices", hint)
        self._index = command = (SET_INDEX_BUFFER, buffer, index_format, offset, size)
        self._commands.append(command)
        self._max_indices = -1

    def _input(
        self, buffer: Buffer, usage: int, offset: int, size: int | None, align: int, doing: str
    ) -> tuple[int, int]:
        if self._pipeline is None:  # as it always is once the recording has ended
            self._check_open(doing)
        if (
            not isinstance(buffer, Buffer)
            or buffer._core is not self._core
            or buffer._destroyed
            or not buffer._usage & usage
        ):
            usable(self._core, buffer, usage, doing, "buffer")
        if size is None and offset.__class__ is int and not offset:
            size = buffer._size
        else:
            offset, size = span(buffer, offset, size, align, doing, whole_words=False)
        if not size:
            hint = f"the range of {buffer.title} is empty; omit size to use all of it"
            raise invalid(doing, "at least one byte", hint)
        if buffer not in self._scope.quiet_inputs:
            self._read(buffer, doing)
        return offset, size

    def draw(self, vertex_count: int, instance_count: int = 1, first_vertex: int = 0, first_instance: int = 0) -> None:
        if not self._ready or self._max_vertices < 0:
            self._prepare("draw")
        try:
            bits = vertex_count | instance_count | first_vertex | first_instance
        except (TypeError, OverflowError):
            bits = -1
        if bits.__class__ is not int or bits < 0:  # one test for all four: only plain ints give a plain int
            given = (vertex_count, instance_count, first_vertex, first_instance)
            vertex_count, instance_count, first_vertex, first_instance = _counts("draw", _DRAW_ARGUMENTS, given)
        if first_vertex + vertex_count > self._max_vertices:
            raise _too_far("draw", "vertices", first_vertex, vertex_count, self._max_vertices)
        if first_instance + instance_count > self._max_instances:
            raise _too_far("draw", "instances", first_instance, instance_count, self._max_instances)
        self._commands.append((DRAW, vertex_count, instance_count, first_vertex, first_instance))

    def draw_indexed(
        self,
        index_count: int,
        instance_count: int = 1,
        first_index: int = 0,
        base_vertex: int = 0,
        first_instance: int = 0,
    ) -> None:
        doing = "draw_indexed"
        if not self._ready or self._max_indices < 0:
            self._prepare_indexed(doing)
        try:
            bits = index_count | instance_count | first_index | base_vertex | first_instance
        except (TypeError, OverflowError):
            bits = -1
        if bits.__class__ is not int or bits >> 31:  # as in `draw`
            given = (index_count, instance_count, first_index, first_instance)
            index_count, instance_count, first_index, first_instance = _counts(doing, _INDEXED_ARGUMENTS, given)
            base_vertex = parse(d.I32, base_vertex, doing, "base_vertex")
        if first_index + index_count > self._max_indices:
            raise _too_far(doing, "indices", first_index, index_count, self._max_indices)
        if first_instance + instance_count > self._max_instances:
            raise _too_far(doing, "instances", first_instance, instance_count, self._max_instances)
        if base_vertex > self._max_base_vertex and index_count:
            largest = self._largest_index(first_index, index_count)
            if largest + base_vertex >= self._max_vertices:
                got = f"the indices that were uploaded reach {largest}, and base_vertex is {base_vertex}"
                hint = f"{got}; do they count from 1?"
                raise refused(doing, f"indices below {self._max_vertices}, the number of vertices in the buffers", hint)
        self._commands.append((DRAW_INDEXED, index_count, instance_count, first_index, base_vertex, first_instance))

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
        self._read(buffer, code)
        self._commands.append((code, buffer, offset))

    def _prepare(self, doing: str) -> None:
        if not self._ready:
            self._check_bindings(doing)
            if self._pipeline._needs_blend_constant and not self._has_blend_constant:
                raise refused(doing, "a blend constant", f"{self._pipeline.title} uses one; call set_blend_constant()")
            self._ready = True
        if self._max_vertices < 0:
            vertices = instances = _UNBOUNDED
            for slot, stride, last, per_instance in self._pipeline._vertex_slots:
                if slot not in self._vertex_sizes:
                    hint = f"{self._pipeline.title} reads one there; call set_vertex_buffer({slot}, buffer)"
                    raise refused(doing, f"a vertex buffer in slot {slot}", hint)
                room = self._vertex_sizes[slot] - last
                count = 0 if room < 0 else room // stride + 1 if stride else _UNBOUNDED
                if per_instance:
                    instances = count if count < instances else instances
                elif count < vertices:
                    vertices = count
            self._max_vertices, self._max_instances = vertices, instances

    def _prepare_indexed(self, doing: str) -> None:
        self._prepare(doing)
        if self._index is None:
            raise refused(doing, "an index buffer", "none is set; call set_index_buffer() first")
        _, buffer, format, _, size = self._index
        is_strip = self._pipeline._is_strip
        if is_strip and self._pipeline._strip_format != format:
            hint = f"{self._pipeline.title} has {self._pipeline._strip_format}"
            raise refused(doing, f"a pipeline with strip_index_format {format!r}, like the index buffer", hint)
        if (largest := buffer._largest_index.get((format, is_strip))) is None:
            largest = self._largest_index()
        self._max_base_vertex = self._max_vertices - 1 - largest
        self._max_indices = size // INDEX_BYTES[format]

    def _largest_index(self, first: int = 0, count: int | None = None) -> int:
        """The largest index that the host uploaded, in a range or anywhere in the buffer."""
        assert self._index is not None
        _, buffer, format, offset, _ = self._index
        readable = self._core.backend.executes and not (buffer._gpu_writes or buffer._mapping or buffer._destroyed)
        if self._max_vertices == _UNBOUNDED or buffer._mapping or (buffer._shadow is None and not readable):
            return _UNKNOWN
        if buffer._shadow is None:
            shadow = np.empty(buffer._size + 3 & -4, np.uint8)
            with owned_by(NOBODY):
                self._core.reader.read_buffer(buffer, 0, shadow, "checking indices")
            buffer._shadow = shadow
        indices, is_strip = buffer._shadow.view(format), self._pipeline._is_strip
        if count is not None:
            indices = indices[offset // indices.itemsize + first :][:count]
        real = indices != np.iinfo(format).max if is_strip else True  # that value restarts a strip
        largest = int(indices.max(initial=0, where=real))
        if count is None:
            buffer._largest_index = {**buffer._largest_index, (format, is_strip): largest}
        return largest


def _counts(doing: str, names: tuple[str, ...], given: tuple[Any, ...]) -> list[int]:
    return [parse(d.U32, value, doing, name) for name, value in zip(names, given, strict=True)]


def _too_far(doing: str, what: str, first: int, count: int, most: int) -> RhiError:
    hint = f"got first {brief(first)} + count {brief(count)}; draw fewer, or bind larger buffers"
    return refused(doing, f"at most {most} {what}" + ", which is what the buffers hold" * (most < _UNBOUNDED), hint)
