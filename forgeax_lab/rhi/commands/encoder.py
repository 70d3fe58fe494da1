"""The command encoder and its command buffer."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from ...backends.base import Bytes
from ...spec import commands as op, descriptors as d, flags as f
from ...spec.aliases import Descriptor, Field, Size
from ...spec.descriptors import Fields, fields
from ...spec.errors import RhiError, refused
from ..base.arguments import parse, takes
from ..base.handle import Handle, own
from ..resources import copies
from ..resources.acceleration import record_builds
from ..resources.buffer import Buffer, span, usable
from ..resources.query import QuerySet, timestamp_bits
from ..resources.texture import need_usage
from .compute_pass import ComputePassEncoder
from .recorder import Pass, Recorder
from .recording import CHUNK_BYTES, Recording
from .render_pass import RenderPassEncoder

if TYPE_CHECKING:
    from ..device.device import Device

P = TypeVar("P", bound=Pass)
UNLABELLED, _PLAIN_PASS = fields(d.LABELLED), fields(d.COMPUTE_PASS)


class CommandEncoder(Recorder):
    """Records passes and copies. Nothing runs until its command buffer is submitted."""

    _kind = "CommandEncoder"

    def __init__(self, device: "Device", descriptor: dict[str, Any]) -> None:
        doing = "creating a command encoder"
        device._core.check(doing)
        super().__init__(Recording(device), parse(d.LABELLED, descriptor, doing) if descriptor else UNLABELLED)
        self._pass: Pass | None = None
        self._shared: ComputePassEncoder | None = None  # a pass that the next other command ends
        self._core.unsubmitted.add(self._recording)

    def _check_open(self, doing: str) -> None:
        super()._check_open(doing)
        if self._pass is not None:
            if self._shared is None or self._pass is not self._shared:
                hint = f"{self._pass.title} is still open; call its end() first, or use it in a with block"
                raise RhiError("render-pass-not-ended", f"{doing} on {self.title}", "no open pass", hint)
            self._shared.end()

    def _shared_pass(self) -> ComputePassEncoder:
        """The compute pass that consecutive dispatches of the short form and of the ray builder share."""
        if self._shared is None or self._pass is not self._shared:
            self._shared = self.begin_compute_pass()
        return self._shared

    def _write(self, *command: object) -> None:
        """Append a command that writes, as the table of commands says."""
        op.written_by(command)._note_gpu_write()
        self._commands.append(command)

    def _begin(self, code: str, opened: P) -> P:
        writes = opened._descriptor["timestamp_writes"]
        if writes is not None:
            writes["query_set"]._record_write(self._recording, timestamp_bits(writes, code))
        self._commands.append((code, opened._descriptor))
        self._pass = opened
        return opened

    @takes(d.COMPUTE_PASS)
    def begin_compute_pass(self, /, **descriptor: Field) -> ComputePassEncoder:
        doing = op.BEGIN_COMPUTE_PASS
        self._check_open(doing)
        checked = parse(d.COMPUTE_PASS, descriptor, doing, "", self._core) if descriptor else _PLAIN_PASS
        return self._begin(doing, ComputePassEncoder(self, checked))

    @takes(d.RENDER_PASS)
    def begin_render_pass(self, /, **descriptor: Field) -> RenderPassEncoder:
        doing = op.BEGIN_RENDER_PASS
        self._check_open(doing)
        return self._begin(doing, RenderPassEncoder(self, parse(d.RENDER_PASS, descriptor, doing, "", self._core)))

    def clear_buffer(self, buffer: Buffer, offset: int = 0, size: int | None = None) -> None:
        """Fill a range with zeros."""
        doing = op.CLEAR_BUFFER
        self._check_open(doing)
        offset, size = span(usable(self._core, buffer, f.COPY_DST, doing, "buffer"), offset, size, 4, doing)
        if size:
            self._write(doing, buffer, offset, size)

    def copy_buffer_to_buffer(
        self, source: Buffer, source_offset: int, destination: Buffer, destination_offset: int, size: int | None = None
    ) -> None:
        """Copy `size` bytes, or the rest of `source`."""
        doing = op.COPY_BUFFER_TO_BUFFER
        self._check_open(doing)
        usable(self._core, source, f.COPY_SRC, doing, "source")
        usable(self._core, destination, f.COPY_DST, doing, "destination")
        if source._serial == destination._serial:
            raise refused(doing, "two different buffers", f"both are {source.title}; copy through a second one")
        source_offset, size = span(source, source_offset, size, 4, doing)
        destination_offset, _ = span(destination, destination_offset, size, 4, doing)
        if size:
            self._write(doing, source, source_offset, destination, destination_offset, size)

    def copy_buffer_to_texture(self, source: Descriptor, destination: Descriptor, copy_size: Size) -> None:
        self._copy_texels(op.COPY_BUFFER_TO_TEXTURE, source, destination, copy_size, into_texture=True)

    def copy_texture_to_buffer(self, source: Descriptor, destination: Descriptor, copy_size: Size) -> None:
        self._copy_texels(op.COPY_TEXTURE_TO_BUFFER, destination, source, copy_size, into_texture=False)

    def _copy_texels(self, doing: str, buffer: Any, texture: Any, size: Size, into_texture: bool) -> None:
        self._check_open(doing)
        buffer_path, texture_path = ("source", "destination")[:: 1 if into_texture else -1]
        buffer = parse(d.TEXEL_BUFFER, buffer, doing, buffer_path, self._core)
        usable(self._core, buffer["buffer"], f.COPY_SRC if into_texture else f.COPY_DST, doing, buffer_path)
        usage = f.TEXTURE_COPY_DST if into_texture else f.TEXTURE_COPY_SRC
        texture = self._copy_end(texture, usage, doing, texture_path)
        size = parse(d.EXTENT, size, doing, "copy_size")
        format = copies.check_linear(texture, size, into_texture, doing, texture_path)
        buffer = copies.check_layout(buffer, format, size, buffer["buffer"].size, True, doing)
        if all(size):
            self._write(doing, *(buffer, texture)[:: 1 if into_texture else -1], size)

    def _copy_end(self, info: Descriptor, usage: int, doing: str, path: str) -> Fields:
        checked: Fields = parse(d.TEXEL_TEXTURE, info, doing, path, self._core)
        need_usage(checked["texture"], usage, doing, path)
        return checked

    def copy_texture_to_texture(self, source: Descriptor, destination: Descriptor, copy_size: Size) -> None:
        doing = op.COPY_TEXTURE_TO_TEXTURE
        self._check_open(doing)
        start = self._copy_end(source, f.TEXTURE_COPY_SRC, doing, "source")
        end = self._copy_end(destination, f.TEXTURE_COPY_DST, doing, "destination")
        size = parse(d.EXTENT, copy_size, doing, "copy_size")
        copies.check_texture_copy(start, end, size, doing)
        if all(size):
            self._write(doing, start, end, size)

    def resolve_query_set(
        self, query_set: QuerySet, first_query: int, query_count: int, destination: Buffer, destination_offset: int
    ) -> None:
        """Copy queries to a buffer, as u64. They must have been written since they were last resolved."""
        doing = op.RESOLVE_QUERY_SET
        self._check_open(doing)
        own(self._core, query_set, "QuerySet", doing, "query_set")
        first, count = parse(d.U32, first_query, doing, "first_query"), parse(d.U32, query_count, doing, "query_count")
        if first >= query_set.count or first + count > query_set.count:
            expected = f"queries within the {query_set.count} of {query_set.title}"
            raise refused(doing, expected, f"got first {first} + count {count}")
        usable(self._core, destination, f.QUERY_RESOLVE, doing, "destination")
        offset, _ = span(destination, destination_offset, query_set._stride * count, 256, doing)
        if count:
            query_set._record_resolve(self._recording, first, count, doing)
            self._write(doing, query_set, first, count, destination, offset)

    def build_acceleration_structures(
        self, blas_entries: Sequence[Descriptor] = (), tlas_entries: Sequence[Descriptor] = ()
    ) -> None:
        """Build BLASes and then TLASes, from what their buffers hold at this point among the commands."""
        self._check_open(op.BUILD_ACCELERATION_STRUCTURES)
        record_builds(self._recording, blas_entries, tlas_entries)

    def _upload(self, memory: Bytes, destination: Buffer, offset: int) -> None:
        """Write bytes at this point among the commands, which `queue.write_buffer` cannot do."""
        self._check_open("writing to a buffer")
        if memory.size <= CHUNK_BYTES // 4:
            source, start = self._recording.stage(memory.tobytes())
        else:
            descriptor = {"label": "upload (internal)", "size": memory.size, "usage": f.COPY_SRC}
            source, start = Buffer(self._device, descriptor), 0
            self._device.queue._write(source, 0, memory, None)
        self.copy_buffer_to_buffer(source._internal(), start, destination, offset, memory.size)

    @takes(d.LABELLED)
    def finish(self, /, **descriptor: Field) -> "CommandBuffer":
        """End the recording. The result can be submitted once."""
        self._check_open("finish")
        self._check_balanced("finish")
        labelled = parse(d.LABELLED, descriptor, "finish") if descriptor else self._descriptor
        self._recording.state = "finished"
        try:
            # Lowering uploads values, and for rays it may compile.
            with self._core.ready("finish", None, "submit" if self._recording.uses_rays else "write"):
                self._recording.lower()
        except BaseException:
            self._discard()
            raise
        return CommandBuffer(self._recording, labelled)

    def _discard(self) -> None:
        if self._pass is not None:
            self._pass._abandon()
        self._recording.retire("discarded")


class CommandBuffer(Handle):
    """Finished commands, for one `queue.submit`."""

    _kind, _changes = "CommandBuffer", True

    def __init__(self, recording: Recording, descriptor: Fields) -> None:
        super().__init__(recording.device, descriptor)
        self._recording = recording
