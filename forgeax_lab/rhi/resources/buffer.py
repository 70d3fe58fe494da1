"""Buffers and their mapping."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ...backends.base import Bytes, Future, WgpuObject
from ...spec import descriptors as d, flags as f
from ...spec.aliases import Data, Flags
from ...spec.commands import CLEAR_BUFFER, Command
from ...spec.descriptors import fields
from ...spec.errors import RhiError, invalid, refused
from ...spec.flags import BufferUsage, MapMode, flag_names
from ...wgsl.host.convert import as_array, check_integers, is_bytes
from ...wgsl.host.layout import Layout, layout_of_array
from ...wgsl.semantics.types import round_up
from ..base.arguments import Rules, parse
from ..base.handle import Resource, own
from ..base.pool import Spare
from ..base.promise import Promise

if TYPE_CHECKING:
    from ..base.runtime import Runtime
    from ..device.device import Device


_SIMULATED_INDEX_BYTES = 1 << 20


class _Mapping(NamedTuple):
    mode: int
    offset: int
    size: int
    future: Future[None]


def upload_bytes(data: Data, doing: str) -> tuple[NDArray[np.uint8], Layout | None]:
    """The bytes to send for `data`, and what they mean. Only raw bytes are taken as they are."""
    if is_bytes(data):
        return np.frombuffer(data if memoryview(data).c_contiguous else bytes(data), np.uint8), None
    array = as_array(data, doing)
    layout = layout_of_array(array.dtype, array.shape)
    if array is not data:
        check_integers(data, array, layout.dtype, doing)
    return layout.pack(array, doing), layout


def padded(memory: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """`memory` with zeros added up to a multiple of 4 bytes."""
    return np.concatenate([memory, np.zeros(-memory.size % 4, np.uint8)]) if memory.size % 4 else memory


class Buffer(Resource):
    """A run of bytes on the device."""

    _kind = "Buffer"
    # What the bytes mean: declared by the short form, or else learnt from the array that was last uploaded.
    _content: Layout | None = None
    _declared = False
    _mapping: _Mapping | None = None
    # A copy of the bytes, kept from the first use as an index buffer until the GPU may write to it.
    _shadow: NDArray[np.uint8] | None = None
    _largest_index: Mapping[tuple[str, bool], int] = MappingProxyType({})
    _last_write = (-1, 0, 0)  # the device's submit count, start and end

    def __init__(self, device: "Device", descriptor: dict[str, Any], recycles: bool = True) -> None:
        rules = Rules(device._core, "a buffer", descriptor)
        checked = rules.parse(d.BUFFER, descriptor)
        size, usage = checked["size"], checked["usage"]
        names = flag_names(BufferUsage(usage))
        rules.need(usage, "at least one usage", "got none; say what the buffer is for, such as BufferUsage.STORAGE")
        for mode, partner in ((BufferUsage.MAP_READ, "COPY_DST"), (BufferUsage.MAP_WRITE, "COPY_SRC")):
            alone = not usage & int(mode) or not usage & ~(int(mode) | int(BufferUsage[partner]))
            rules.need(alone, f"{mode.name} only with {partner}", f"got {names}; copy through a second buffer")
        if usage & f.BLAS_INPUT:
            device._need_ray_query(rules.doing, "BufferUsage.BLAS_INPUT")
        rules.within(round_up(size, 4), "max-buffer-size", "size")
        mapped = checked["mapped_at_creation"]
        rules.need(not mapped or size % 4 == 0, "a size that is a multiple of 4, to be mapped", f"got {size}")

        hidden = usage & ~f.BLAS_INPUT | (f.STORAGE if usage & (f.BLAS_INPUT | f.INDIRECT) else 0)
        if not usage & f.MAP_READ:
            hidden |= f.COPY_SRC
        if not usage & f.MAP_WRITE:
            hidden |= f.COPY_DST
        native = fields(d.BUFFER, **{**checked, "size": max(4, round_up(size, 4)), "usage": hidden})
        clear = _clear if recycles and not mapped and not usage & (f.MAP_READ | f.MAP_WRITE) else None
        with device._core.ready(rules.doing, call="write") if mapped else device._core.lock:
            super().__init__(device, checked, self._recycled(device, "buffer", native, native["size"], clear), size)
        self._size: int = size
        self._usage: int = usage
        if usage & f.INDEX and size <= _SIMULATED_INDEX_BYTES and not self._core.backend.executes:
            self._shadow = np.zeros(round_up(size, 4), np.uint8)  # this backend could not give the bytes back
        if mapped:
            self._core.mapped_count += 1
            self._mapping = _Mapping(int(MapMode.WRITE), 0, size, Future[None]().settle())

    @property
    def size(self) -> int:
        """The size in bytes."""
        return self._size

    @property
    def usage(self) -> BufferUsage:
        return BufferUsage(self._usage)

    @property
    def map_state(self) -> str:
        if self._mapping is None or self._mapping.future.error:
            return "unmapped"
        return "mapped" if self._mapping.future.done else "pending"

    def map_async(self, mode: Flags, offset: int = 0, size: int | None = None) -> Promise[None]:
        """Ask for the host's access to a range, for `read_mapped` or `write_mapped`."""
        doing = f"mapping {self.title}"
        mode = int(parse(MapMode, mode, doing, "mode"))
        with self._core.ready(doing, call="flush"):
            self._check_live(doing)
            if mode not in (MapMode.READ, MapMode.WRITE):
                raise invalid(doing, "either MapMode.READ or MapMode.WRITE", f"got {flag_names(MapMode(mode))}")
            if not self._usage & mode:
                cure = "queue.read_buffer()" if mode == MapMode.READ else "queue.write_buffer()"
                expected = f"the usage {flag_names(BufferUsage(mode))}"
                raise refused(doing, expected, f"it has {flag_names(self.usage)}; {cure} needs no mapping")
            self._check_unmapped(doing)
            offset, size = self._span(offset, size, 0, self._size, doing)
            self._core.backend.flush()
            future = self._core.backend.map(self._id, mode, offset, size)
            self._core.mapped_count += self._mapping is None
            self._mapping = _Mapping(mode, offset, size, future)
            return Promise(self._core, future, doing, self._core.faults.watch(doing))

    def map_sync(self, mode: Flags, offset: int = 0, size: int | None = None) -> None:
        self.map_async(mode, offset, size).sync_wait()

    def unmap(self) -> None:
        """Give the buffer back to the GPU. A map that is still pending is cancelled."""
        with self._core.lock:
            self._check_live(f"unmapping {self.title}")
            if self.map_state != "unmapped":
                self._core.backend.unmap(self._id)
            self._forget_mapping()

    def read_mapped(
        self, buffer_offset: int | None = None, size: int | None = None, *, copy: bool = True
    ) -> memoryview:
        """Mapped bytes. They are always a copy, so they stay valid after `unmap`."""
        with self._core.lock:
            return memoryview(bytearray(self._mapped(MapMode.READ, buffer_offset, size, f"reading {self.title}")))

    def write_mapped(self, data: Data, buffer_offset: int | None = None) -> None:
        doing = f"writing to mapped {self.title}"
        memory, content = self._bytes_for(data, doing)
        with self._core.lock:
            target = self._mapped(MapMode.WRITE, buffer_offset, round_up(memory.size, 4), doing)
            np.frombuffer(target, np.uint8)[: memory.size] = memory
            for observer in self._core.observers[:]:
                observer.writing_buffer(self, buffer_offset or self._mapping.offset, target, mapped=True)  # type: ignore[union-attr]
            self._note_write(buffer_offset or 0, memory, content)

    def export(self) -> WgpuObject:
        """The wgpu-py buffer, for a library that borrows the device. It outlives `destroy` for as long as that holds
        it.
        """
        doing = f"exporting {self.title}"
        self._check_readable(doing)
        if self._usage & (f.MAP_READ | f.MAP_WRITE):
            hint = "a borrower's submit would end the process while it is"
            raise invalid(doing, "a buffer that cannot be mapped", hint)
        self._note_gpu_write()
        return self._export(doing)

    def __copy__(self) -> Self:
        """A new buffer with the same content."""
        self._check_readable(f"copying {self.title}")
        if self._usage & (f.MAP_READ | f.MAP_WRITE):
            raise self._uncopyable("this one is for mapping; copy what read_mapped() gives")
        copy = type(self)(self._device, {**self._descriptor, "mapped_at_creation": False})
        copy._content, copy._declared = self._content, self._declared
        encoder = self._device.create_command_encoder()
        encoder.copy_buffer_to_buffer(self._internal(), 0, copy._internal(), 0)
        self._device.queue.submit([encoder.finish()])
        return copy

    def _mapped(self, mode: MapMode, offset: int | None, size: int | None, doing: str) -> Bytes:
        self._check_live(doing)
        mapping = self._mapping
        if mapping is None or self.map_state != "mapped" or mapping.mode != mode:
            state = self.map_state if self.map_state != "mapped" else "mapped the other way"
            hint = f"it is {state}; call map_sync(MapMode.{mode.name})"
            raise refused(doing, f"a buffer mapped for {mode.name}", hint)
        start = mapping.offset if offset is None else offset
        offset, size = self._span(start, size, mapping.offset, mapping.offset + mapping.size, doing)
        return self._core.backend.mapped(self._id, offset, size) if size else bytearray()

    def _span(self, offset: int, size: int | None, low: int, high: int, doing: str) -> tuple[int, int]:
        offset = parse(d.U64, offset, doing, "offset")
        size = max(0, high - offset) if size is None else parse(d.U64, size, doing, "size")
        if offset % 8 or size % 4 or offset < low or offset + size > high:
            expected = f"an offset on 8 and a size on 4, within bytes {low} to {high}"
            raise refused(doing, expected, f"got offset {offset} + size {size} = {offset + size}")
        return offset, size

    def _check_readable(self, doing: str) -> None:
        if self._destroyed or self._mapping or self._core.lost:
            self._check_live(doing)
            self._check_unmapped(doing)

    def _check_unmapped(self, doing: str) -> None:
        if self._mapping is not None and self.map_state != "unmapped":
            raise refused(doing, "a buffer that is not mapped", f"{self.title} is {self.map_state}; call unmap() first")

    def _forget_mapping(self) -> None:
        self._core.mapped_count -= self._mapping is not None
        self._mapping = None

    def _free(self) -> None:
        self._forget_mapping()
        self._shadow = None
        super()._free()

    @property
    def _layout(self) -> Layout:
        """What is known of the content. Without that, the buffer is bytes."""
        content = self._content
        if content is not None and (self._declared or round_up(content.nbytes, 4) == self._size):
            return content
        return layout_of_array(np.dtype("u1"), (self._size,))

    def _declare(self, content: Layout | None) -> Self:
        """Say what a new buffer's bytes mean."""
        self._content, self._declared = content, content is not None
        return self

    def _write(self, offset: int, memory: NDArray[np.uint8], content: Layout | None = None) -> None:
        """`queue.write_buffer` for bytes, whatever its usage."""
        self._device._queue._write(self, offset, memory, content)

    def _read(self, offset: int, out: NDArray[np.uint8], timeout: float | None = None) -> None:
        self._device._queue._read(self, offset, out, timeout)

    def _read_rows(self, layout: Layout, offset: int, out: NDArray[Any], timeout: float | None = None) -> NDArray[Any]:
        self._read(offset, memory := np.empty(layout.nbytes, np.uint8), timeout)
        layout.unpack(memory, out)
        return out

    def _bytes_for(self, data: Data, doing: str) -> tuple[NDArray[np.uint8], Layout | None]:
        return upload_bytes(data, doing)

    def _note_write(self, offset: int, memory: NDArray[np.uint8], content: Layout | None) -> None:
        """Remember what an upload says about the buffer's meaning."""
        if self._shadow is not None:
            self._shadow[offset : offset + memory.size] = memory
            self._largest_index = {}
        if self._declared:
            return
        if offset or (
            content and not content.dtype.names and (content.element.stride == 1 or _is_blank(content, memory))
        ):
            same = content and self._content and content.element == self._content.element
            content = self._content if same else None
        if content != self._content:
            self._content = content
            self._changed()

    def _as_indices(self) -> tuple[str, int]:
        """The index format that the content suggests, and how many such indices there are."""
        width = 2 if self._content and self._content.dtype.itemsize == 2 else 4
        return f"uint{8 * width}", (self._content.nbytes if self._content and self._declared else self._size) // width

    def _note_gpu_write(self) -> None:
        self._gpu_writes, self._shadow, self._largest_index = self._gpu_writes + 1, None, {}

    def _internal(self) -> Self:
        """This buffer with the usages and the rounded size that it has behind the declared ones.

        It does not learn of a later destroy, so a recording that uses it on a user's buffer must name that one too.
        """
        view = object.__new__(type(self))
        usage = self._usage | f.COPY_SRC | f.COPY_DST | (f.STORAGE if self._usage & f.BLAS_INPUT else 0)
        view.__dict__.update(self.__dict__, _usage=usage, _size=round_up(self._size, 4), _content=None, _groups=None)
        return view


def _clear(spare: Spare) -> list[Command]:
    return [(CLEAR_BUFFER, spare, 0, spare.nbytes)]


def _is_blank(content: Layout, memory: NDArray[np.uint8]) -> bool:
    """Flat zeros are how programs make an empty buffer, whatever type they later keep in it."""
    return len(content.outer) < 2 and not memory[:4096].any() and not memory[-4096:].any()


def usable(core: "Runtime", value: Buffer, usage: int, doing: str, path: str) -> Buffer:
    """Return `value` if it is a live buffer of this device with this usage."""
    if not isinstance(value, Buffer) or value._core is not core or value._destroyed:
        own(core, value, "Buffer", doing, path)
    if not value._usage & usage:
        wanted = flag_names(BufferUsage(usage))
        hint = f"{value.title} has only {flag_names(value.usage)}; create it with BufferUsage.{wanted} too"
        raise refused(doing, f"the usage {wanted} for {path}", hint)
    return value


def span(
    buffer: Buffer, offset: int, size: int | None, align: int, doing: str, whole_words: bool = True
) -> tuple[int, int]:
    """A range that lies within `buffer`. A size of None reaches to its end."""
    if offset.__class__ is not int or offset < 0:
        offset = parse(d.U64, offset, doing, "the offset")
    if size is None:
        size = max(0, buffer._size - offset)
    elif size.__class__ is not int or size < 0:
        size = parse(d.U64, size, doing, "the size")
    if offset % align or (whole_words and size % 4):
        expected = f"an offset that is a multiple of {align}" + ", and a size that is a multiple of 4" * whole_words
        raise refused(doing, expected, f"got offset {offset} and size {size} in {buffer.title}")
    if offset + size > buffer._size:
        hint = f"got offset {offset} + size {size} = {offset + size}"
        raise refused(doing, f"offset + size <= {buffer._size}, the size of {buffer.title}", hint)
    return offset, size


def out_of_bounds(buffer: Buffer, offset: int, size: int, end: int | None = None) -> RhiError:
    doing, end = f"writing to {buffer.title}", buffer._size if end is None else end
    got = f"got offset {offset}"
    if offset % 4 or size % 4:
        expected, hint = "an offset and a size that are multiples of 4", f"{got} and size {size}; pad the data"
    else:
        expected, cure = f"offset + size <= {end}", f"write at most {max(0, end - offset)} bytes here"
        hint = f"{got} + size {size} = {offset + size}; {cure}, or create a larger buffer"
    return RhiError("queue-write-buffer-out-of-bounds", doing, expected, hint, offset=offset, size=size)
