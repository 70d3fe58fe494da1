"""The queue: submitting, writing and reading."""

import threading
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from ...spec import descriptors as d, flags as f
from ...spec.aliases import Data, Descriptor, Size
from ...spec.descriptors import Fields
from ...spec.errors import RhiError, brief, invalid
from ...spec.formats import Format
from ...wgsl.host.convert import as_array, convert, is_bytes
from ...wgsl.host.layout import Layout
from ..base.arguments import parse
from ..base.batch import note_submit
from ..base.core import Core
from ..base.handle import Handle, own
from ..base.promise import Fence
from ..base.transaction import Transaction
from ..pipelines.faults import warn_user
from ..resources import copies
from ..resources.buffer import Buffer, out_of_bounds, span, upload_bytes, usable
from ..resources.texture import Extent, need_usage
from .encoder import UNLABELLED, CommandBuffer
from .recording import Recording

if TYPE_CHECKING:
    from ..device.device import Device


def _waiting(core: Core, state: str) -> list[Recording]:
    """The calling thread's recordings that were not submitted. Another thread's are none of its concern."""
    thread = threading.get_ident()
    return [recording for recording in core.unsubmitted if recording.state == state and recording.thread == thread]


def _failed(buffer: CommandBuffer, expected: str, hint: str) -> RhiError:
    return RhiError("queue-submit-failed", f"submitting {buffer.title}", expected, hint)


def _texel_bytes(data: Data, format: Format, doing: str) -> NDArray[np.uint8]:
    """The bytes for `write_texture`. An array must hold the format's own numbers, or whole texels, or bytes."""
    if not is_bytes(data):
        data = as_array(data, doing)
        given = data.dtype
        wanted = np.dtype(format.dtype or "u1")
        packed = given.names or (given.kind == "u" and given.itemsize in (1, format.block_bytes) and given.itemsize < 8)
        if given.kind == "f" and wanted.kind != "f":
            hint = f"got {given}; scale it to integers, or let dev.texture(array, format={format.name!r}) do that"
            raise invalid(doing, f"{wanted} values for {format.name}", hint)
        if not packed:
            data = convert(data, wanted, doing)
    return upload_bytes(data, doing)[0]


class Queue(Handle):
    """Runs writes and command buffers in the order in which it gets them."""

    _kind = "Queue"

    def __init__(self, device: "Device") -> None:
        super().__init__(device, UNLABELLED)

    def submit(self, command_buffers: Sequence[CommandBuffer]) -> None:
        """Run command buffers. If one is refused, none runs, and the device stays usable."""
        core = self._core
        if not isinstance(command_buffers, (list, tuple)):
            hint = f"got {brief(command_buffers)}; use submit([encoder.finish()])"
            raise invalid("submitting", "a list of command buffers", hint)
        with core.ready("submitting"):
            core.check("submitting")
            recordings: dict[Recording, None] = {}
            changes = None
            for buffer in command_buffers:
                if buffer.__class__ is not CommandBuffer or buffer._core is not core:
                    own(core, buffer, "CommandBuffer", "submitting", "each item (the result of encoder.finish())")
                recording = buffer._recording
                if recording.state != "finished" or recording in recordings:
                    problem = "it is listed twice" if recording in recordings else "it was submitted before"
                    hint = f"{problem}; record the commands again"
                    raise _failed(buffer, "a command buffer that has not run yet", hint)
                self._check_resources(buffer)
                for effect in recording.effects:
                    effect(changes := changes or Transaction())
                if recording.uses_rays and recording.ray_version != core.rays.version:
                    recording.lower()
                recordings[recording] = None
            for observer in core.observers[:]:
                observer.submitting(list(recordings))
                core.take_turn("submitting")  # behind any work of its own
            raws = [recording.raw for recording in recordings]
            for recording in recordings:  # first, so that an interrupt cannot lead to a second submit
                recording.state = "submitted"
            core.backend.submit(raws)
            core.submit_count += 1
            note_submit()
            if changes is not None:
                changes.commit()
            for recording in recordings:
                if recording.reports:
                    core.faults.note(recording.reports)
                recording.retire("submitted")

    def _check_resources(self, buffer: CommandBuffer) -> None:
        """wgpu-native aborts the process on a submit that reaches a destroyed or mapped resource."""
        if gone := buffer._recording.destroyed():
            hint = f"{gone.title} was destroyed; destroy it only after the submit, or record again with a new one"
            raise _failed(buffer, "every resource that it uses to be alive", hint)
        if self._core.mapped_count:
            for resource in buffer._recording.reached().values():
                if isinstance(resource, Buffer) and resource.map_state != "unmapped":
                    hint = f"{resource.title} is {resource.map_state}; call its unmap(), and submit again"
                    raise _failed(buffer, "every buffer that it uses to be unmapped", hint)

    def write_buffer(
        self, buffer: Buffer, buffer_offset: int, data: Data, data_offset: int = 0, size: int | None = None
    ) -> None:
        """Copy `data` to the buffer before any later submit. `data_offset` and `size` choose some of its bytes.

        float64 becomes f32, and int64 becomes i32 if it fits. Only bytes are sent unchanged.
        """
        doing = "write_buffer"
        usable(self._core, buffer, f.COPY_DST, doing, "buffer")
        offset = parse(d.U64, buffer_offset, doing, "buffer_offset")
        memory, content = buffer._bytes_for(data, doing)
        if size is not None or data_offset.__class__ is not int or data_offset:
            start = parse(d.U64, data_offset, doing, "data_offset")
            size = max(0, memory.size - start) if size is None else parse(d.U64, size, doing, "size")
            if getattr(data, "nbytes", memory.size) != memory.size:
                hint = f"{brief(data)} is converted first, which changes its size; convert or slice it yourself"
                raise invalid(doing, "data_offset and size only for data that is sent as it is", hint)
            if start + size > memory.size:
                raise invalid(doing, f"data_offset + size <= {memory.size}, the size of data", f"got {start} + {size}")
            memory, content = memory[start : start + size], None if start else content
        self._write(buffer, offset, memory, content)

    def _write(self, buffer: Buffer, offset: int, memory: NDArray[np.uint8], content: Layout | None) -> None:
        core, spare = self._core, buffer._spare
        if spare is not None and spare in core.pool.dirty and (offset, memory.size) == (0, spare.nbytes):
            with core.lock:
                is_unseen = core.batch.encoder is None and not core.observers and core.backend.blocker("write") is None
                if is_unseen and spare in core.pool.dirty:  # so it need not be zeroed first
                    self._write_now(buffer, offset, memory, content)
                    del core.pool.dirty[spare]
                    core.is_behind = bool(core.pool.dirty)
                    return
        core.take_turn("writing to a buffer", None, "write")
        with core.lock:
            self._write_now(buffer, offset, memory, content)

    def _write_now(self, buffer: Buffer, offset: int, memory: NDArray[np.uint8], content: Layout | None) -> None:
        core, end = self._core, offset + memory.size
        buffer._check_readable("writing to a buffer")
        if (offset | end) & 3 or end > buffer._size:
            raise out_of_bounds(buffer, offset, memory.size)
        if not memory.size:
            return
        submits, start, stop = buffer._last_write
        if submits == core.submit_count and start < end and offset < stop:
            self._warn_of_overwrite(buffer)
        for observer in core.observers[:]:
            observer.writing_buffer(buffer, offset, memory)
        core.backend.write_buffer(buffer._id, offset, memory)
        core.write_count += 1
        buffer._last_write = core.submit_count, offset, end
        buffer._note_write(offset, memory, content)

    def _warn_of_overwrite(self, buffer: Buffer) -> None:
        core = self._core
        if "overwrite" not in core.warned and any(buffer._serial in one.reached() for one in _waiting(core, "open")):
            core.warned.add("overwrite")
            warn_user(
                f"{buffer.title} was written again while an encoder that uses it is still open. Writes run before the "
                "whole submit, so every pass sees only the last. "
                "Submit in between, or use buffer.write(data, encoder=...)."
            )

    def read_buffer(self, buffer: Buffer, buffer_offset: int = 0, size: int | None = None) -> memoryview:
        """Wait for the work submitted so far, and return a copy of the bytes."""
        doing = "read_buffer"
        if not isinstance(buffer, Buffer) or buffer._core is not self._core:
            own(self._core, buffer, "Buffer", doing, "buffer")
        offset, size = span(buffer, buffer_offset, size, 1, doing, whole_words=False)
        out = np.empty(size, np.uint8)
        self._read(buffer, offset, out)
        return out.data

    def _read(self, buffer: Buffer, offset: int, out: NDArray[np.uint8], timeout: float | None = None) -> None:
        """Fill `out`. A read with a timeout is only a glance, as for a repr, and warns of nothing."""
        core = self._core
        core.reader.read_buffer(buffer, offset, out, "reading a buffer", timeout)
        if timeout is None and core.unsubmitted and "early" not in core.warned:
            with core.lock:
                if "early" not in core.warned and any(one.writes(buffer) for one in _waiting(core, "finished")):
                    core.warned.add("early")
                    cure = "call queue.submit([...]) first."
                    warn_user(f"{buffer.title} was read before the finished work that writes it; {cure}")

    def _texels(
        self, info: Descriptor, layout: Descriptor, size: Size, writing: bool
    ) -> tuple[str, Fields, Fields, Extent, Format]:
        doing, path = ("write_texture", "destination") if writing else ("read_texture", "source")
        self._core.check(doing)
        place: Fields = parse(d.TEXEL_TEXTURE, info, doing, path, self._core)
        rows, extent = parse(d.TEXEL_LAYOUT, layout, doing, "data_layout"), parse(d.EXTENT, size, doing, "size")
        return doing, place, rows, extent, copies.check_linear(place, extent, writing, doing, path)

    def write_texture(self, destination: Descriptor, data: Data, data_layout: Descriptor, size: Size) -> None:
        """Copy texels to a texture. Rows need no padding to 256 bytes here."""
        with self._core.ready("write_texture", call="write"):
            doing, info, layout, size, format = self._texels(destination, data_layout, size, writing=True)
            need_usage(info["texture"], f.TEXTURE_COPY_DST, doing, "destination")
            memory = _texel_bytes(data, format, doing)
            layout = copies.check_layout(layout, format, size, memory.size, False, doing)
            if all(size):
                for observer in self._core.observers[:]:
                    observer.writing_texture(info, memory, layout, size)
                info["texture"]._note_gpu_write()
                self._core.backend.write_texture(info, memory, layout, size)
                self._core.write_count += 1

    def read_texture(self, source: Descriptor, data_layout: Descriptor, size: Size) -> memoryview:
        """Wait for the work submitted so far, and return texels laid out as `data_layout` says."""
        doing, info, layout, size, format = self._texels(source, data_layout, size, writing=False)
        most = self._core.limits.max_buffer_size
        layout = copies.check_layout(layout, format, size, most, False, doing)
        texels = self._core.reader.read_texture(info, format, size, doing)
        images, rows, row = texels.shape
        offset, shape = layout["offset"], (images, layout["rows_per_image"] or 0, layout["bytes_per_row"] or row)
        if not offset and shape == texels.shape:
            return texels.reshape(-1).data
        if offset + shape[0] * shape[1] * shape[2] > most:
            raise RhiError("limit-exceeded", doing, f"at most {most} bytes", f"data_layout asks for {shape}")
        out = np.zeros(offset + shape[0] * shape[1] * shape[2], np.uint8)
        out[offset:].reshape(shape)[:, :rows, :row] = texels
        return out.data

    def on_submitted_work_done(self) -> Fence:
        """A fence that is done when everything submitted or written so far is."""
        doing = "waiting for submitted work"
        with self._core.ready(doing, call="flush"):
            self._core.check(doing)
            self._core.backend.flush()
            return Fence(self._core, self._core.backend.work_done(), doing, self._core.faults.watch(doing))

    on_submitted_work_done_async = on_submitted_work_done

    def on_submitted_work_done_sync(self) -> None:
        self._core.check(doing := "waiting for submitted work")
        collection = self._core.faults.fetch(doing)  # its reports come after all earlier work
        if collection is None:
            self.on_submitted_work_done().sync_wait()
        else:
            collection.raise_first()
