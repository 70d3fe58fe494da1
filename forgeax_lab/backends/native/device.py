"""A wgpu-native device: creation through wgpu-py's public API, and the hot path through its cffi handles."""

import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from types import SimpleNamespace
from typing import Any

import wgpu

from ...spec.commands import SET_PIPELINE, Command
from ...spec.descriptors import TEXEL_LAYOUT, TEXEL_TEXTURE, Fields, fields
from ...spec.errors import ErrorCode, RhiError, refused
from ...spec.flags import MAP_READ
from ...spec.formats import FORMATS
from ..base import Address, Backend, Bytes, Call, Encoded, Future, Raw, WgpuObject, completed
from . import callbacks, mappings, objects, private
from .atomics import rebound
from .errors import native_error, shader_error
from .groups import create_bind_group, create_twin
from .immediates import pushed
from .lifetime import Activity, Guarded, close_when_idle
from .lowering import NULL, Lowering, texel_layout, texel_texture
from .private import Native, address, capture_errors, captured_error, ffi
from .slots import renumbered
from .textures import create_texture, create_view
from .trials import Setting, Trial

_CALL = "forgeax_lab"
# A write keeps its staging memory and its target alive until the next submit, so one is made when this much waits.
_PENDING_BYTES, _BYTES_PER_WRITE = 8 << 20, 16 << 10


def _inner(value: object) -> Any:
    raw = getattr(value, "_raw", value)
    return raw.inner if isinstance(raw, Guarded) else raw


def _plain(value: object) -> Any:
    """A descriptor as wgpu-py takes it."""
    return objects.mapped(value, _inner)


class NativeBackend(Backend):
    """`lib` is the C function table, and `device` a wgpu-py device or something that creates objects as one does.

    A `serial` driver, as Lavapipe is, makes a submit and most creation wait for the work that is running. The backend
    does that waiting itself first, where Ctrl-C can end it. With `threads`, compiling happens on a thread, for the
    same reason.
    """

    setting: Setting | None = None  # for a process that tries each user's shader first
    _has_oddities = False  # whether any pipeline so far needs `_rearranged`

    def __init__(
        self, device: WgpuObject, lib: Native = private.lib, serial: bool = False, threads: bool = False
    ) -> None:
        self._wgpu_device, self._lib, self._serial, self._threads = device, lib, serial, threads
        self._device, self._queue = address(device), address(device.queue)
        self._lowering = Lowering(lib, self._device)
        self._activity, self.may_block = Activity(), serial
        if not serial:  # a software driver needs the core itself
            self.spin_seconds = 0.01
        self._pending = 0
        self._compiled: list[tuple[Future[Any], Future[Any]]] = []
        self.timestamp_period = float(lib.wgpuQueueGetTimestampPeriod(self._queue)) or None

    def blocker(self, call: Call = "submit") -> Future[None] | None:
        if self._activity.idle.done:
            return None
        submits = call == "submit" or self._pending > (_PENDING_BYTES if call == "write" else 0)
        return self._activity.idle if submits else None

    def _take_turn(self) -> None:
        if not self._activity.idle.done:
            self.wait(self._activity.idle)

    def _refusal(self, kind: str, text: str, doing: str, code: ErrorCode) -> RhiError:
        error = native_error(kind, text, doing, code)
        if error.code == "device-lost":
            self.on_lost("unknown", error.hint)
        return error

    def _checked(
        self, doing: str, function: Callable[..., Any], *arguments: object, code: ErrorCode = "webgpu-runtime-error"
    ) -> Any:
        capture_errors(_CALL)
        try:
            result = function(*arguments)
        finally:
            report = captured_error(_CALL)
        if report:
            raise self._refusal(report[0], report[1], doing, code)
        return result

    def create(self, kind: str, descriptor: Fields) -> Raw:
        if kind in ("texture", "view", "sampler"):
            self._take_turn()
        elif descriptor.get("mapped_at_creation"):
            self._count_pending(descriptor["size"])
        if self._serial and kind in ("buffer", "bind_group"):
            mappings.make_room(f"creating a {kind.replace('_', ' ')}", self.poll)
        made = self._create(kind, descriptor)
        if kind == "texture" and descriptor["dimension"] == "3d":
            self._zero_slices(made, descriptor)
        if kind.endswith("pipeline") and (made.vertex_slots or made.immediate_size or made.derived):
            self._has_oddities = True
        return Guarded(made, self._activity) if self._serial and kind != "buffer" else made

    def _zero_slices(self, texture: WgpuObject, descriptor: Fields) -> None:
        """wgpu takes a pass or a read of some slices for one of them all. Writing a texel makes it zero the rest."""
        owner, block = SimpleNamespace(_id=address(texture)), FORMATS[descriptor["format"]].block
        for mip_level in range(descriptor["mip_level_count"]):
            place = fields(TEXEL_TEXTURE, texture=owner, mip_level=mip_level)
            self.write_texture(place, bytes(16), fields(TEXEL_LAYOUT), (*block, 1))

    def _create(self, kind: str, descriptor: Fields) -> WgpuObject:
        doing = f"creating a {kind.replace('_', ' ')}"
        code: ErrorCode = "rhi-descriptor-invalid"
        if kind == "texture":
            return self._checked(doing, create_texture, self._lib, self._wgpu_device, descriptor, code=code)
        if kind == "bind_group":
            return self._checked(doing, create_bind_group, self._lib, self._wgpu_device, descriptor, code=code)
        if kind == "view":
            return self._checked(doing, create_view, self._lib, _plain(descriptor["texture"]), descriptor, code=code)
        try:
            return objects.create(self._wgpu_device, kind, _plain(descriptor))
        except objects.Refused as error:
            report, text = error.args
            if kind == "shader_module" and "Validation" in report and "device is lost" not in text:
                raise shader_error(text, descriptor["code"]) from None
            raise self._refusal(report, text, doing, code) from None
        except (wgpu.GPUError, wgpu.GPUPipelineError) as error:
            raise self._refusal(type(error).__name__, str(error), doing, code) from None

    def compile(self, kind: str, descriptor: Fields, trusted: bool) -> Future[Any]:
        self._take_turn()
        setting = None if trusted else self.setting
        trial = Trial(setting, objects.blueprint(kind, _plain(descriptor))) if setting else None

        def build() -> Any:
            if trial is not None:
                trial.run()
            return self.create(kind, descriptor)

        if not self._threads:
            return completed(build)
        future: Future[Any] = Future()

        def cancel() -> None:
            if trial is not None and trial.cancel():
                hint = "it was interrupted; ask for it again"
                future.settle(error=refused("compiling", "to be left to finish", hint))

        def work() -> None:
            try:
                result = completed(build)
            except Exception as error:
                fault = RhiError("internal-error", "compiling", "wgpu to answer", repr(error))
                result = Future[Any]().settle(error=fault)
            self._compiled.append((future, result))

        future.cancel = cancel
        threading.Thread(target=work, name="forgeax-lab compile", daemon=True).start()
        return future

    def address(self, raw: Raw) -> Address:
        return address(raw)

    def destroy(self, raw: Raw) -> None:
        if isinstance(raw, Guarded):  # a texture, which takes its views with it
            self._take_turn()
        _plain(raw).destroy()

    def _rearranged(self, commands: Sequence[Command]) -> Sequence[Command]:
        """The commands as wgpu needs them for their pipelines."""
        pipelines = {_inner(command[1]) for command in commands if command[0] is SET_PIPELINE}
        if any(pipeline.vertex_slots for pipeline in pipelines):
            commands = [*renumbered(commands, lambda pipeline: _inner(pipeline).vertex_slots)]
        if any(pipeline.immediate_size for pipeline in pipelines):
            commands = [*pushed(commands, lambda pipeline: _inner(pipeline).immediate_size)]
        if any(pipeline.derived for pipeline in pipelines):
            twin = partial(self._checked, "binding an atomic texture", create_twin, self._lib, self._wgpu_device)
            commands = [*rebound(commands, _inner, twin)]
        return commands

    def encode(self, commands: Sequence[Command]) -> Encoded:
        commands = self._rearranged(commands) if self._has_oddities else commands
        return self._checked("finishing an encoder", self._lowering.command_buffer, commands)

    def encode_bundle(self, descriptor: Fields, commands: Sequence[Command]) -> Raw:
        commands = self._rearranged(commands) if self._has_oddities else commands
        return self._checked("finishing a render bundle", self._lowering.bundle, descriptor, commands)

    def submit(self, command_buffers: Sequence[Encoded]) -> None:
        self._take_turn()
        self._pending = 0
        try:
            self._lib.wgpuQueueSubmit(self._queue, len(command_buffers), list(map(address, command_buffers)))
        finally:
            if self._serial:
                self._activity.idle = self.work_done()

    def flush(self) -> None:
        if self._pending:
            self.submit([])

    def _to_write(self, data: Bytes) -> Native:
        memory = ffi.from_buffer(data)
        self._count_pending(len(memory))
        return memory

    def _count_pending(self, nbytes: int) -> None:
        if self._pending > _PENDING_BYTES:
            self.submit([])
        self._pending += nbytes + _BYTES_PER_WRITE

    def write_buffer(self, buffer: Address, offset: int, data: Bytes) -> None:
        memory = self._to_write(data)
        write = self._lib.wgpuQueueWriteBuffer
        self._checked("writing to a buffer", write, self._queue, buffer, offset, memory, len(memory))

    def write_texture(self, destination: Fields, data: Bytes, layout: Fields, size: tuple[int, int, int]) -> None:
        memory = self._to_write(data)
        arguments = (self._queue, texel_texture(destination), memory, len(memory), [texel_layout(layout)], [size])
        self._checked("writing to a texture", self._lib.wgpuQueueWriteTexture, *arguments)

    def map(self, buffer: Address, mode: int, offset: int, size: int) -> Future[None]:
        future, info = callbacks.expect(callbacks.MAPPED)
        self._lib.wgpuBufferMapAsync(buffer, mode, offset, size, info)
        return future

    def submit_and_map(self, command_buffer: Encoded, buffer: Address, size: int) -> Future[None]:
        self._take_turn()
        self._pending = 0
        self._lib.wgpuQueueSubmit(self._queue, 1, [address(command_buffer)])
        future = self.map(buffer, MAP_READ, 0, size)
        if self._serial:
            self._activity.idle = future  # it comes when the work has ended, which spares a second callback
        return future

    def mapped(self, buffer: Address, offset: int, size: int) -> Bytes:
        return ffi.buffer(self._lib.wgpuBufferGetMappedRange(buffer, offset, size), size)

    def unmap(self, buffer: Address) -> None:
        self._pending += 1  # a buffer that was mapped at its creation is written now
        self._lib.wgpuBufferUnmap(buffer)

    def work_done(self) -> Future[None]:
        future, info = callbacks.expect(callbacks.WORK_DONE)
        self._lib.wgpuQueueOnSubmittedWorkDone(self._queue, info)
        return future

    def poll(self) -> None:
        self._lib.wgpuDevicePoll(self._device, False, NULL)
        self._activity.release_if_idle()
        while self._compiled:
            future, result = self._compiled[0]
            if not future.done:
                future.settle(result.value, result.error)
            future.cancel = None
            with suppress(ValueError):  # another thread was here too
                self._compiled.remove((future, result))
        if callbacks.interrupts:
            raise callbacks.interrupts.pop()

    def native(self) -> WgpuObject:
        return self._wgpu_device

    def lend(self, raw: Raw) -> WgpuObject:
        lent = _plain(raw)
        lent.destroy = lambda: None  # our next submit would end the process
        return lent

    def borrow(self, texture: WgpuObject, on_destroy: Callable[[], None]) -> Raw:
        if not isinstance(texture, wgpu.GPUTexture) or private.device_of(texture) is not self._wgpu_device:
            hint = "make it on dev.native_device(), or read it and upload it with dev.texture(array)"
            raise RhiError("rhi-not-available", "importing a texture", "a texture of this device", hint)
        if private.is_destroyed(texture):
            hint = "its owner has destroyed it"
            raise RhiError("destroy-after-destroy", "importing a texture", "a live texture", hint)
        theirs = texture.destroy

        def destroy() -> None:
            on_destroy()
            theirs()

        texture.destroy = destroy
        return Guarded(texture, self._activity) if self._serial else texture

    def close(self) -> None:
        self._activity.idle = self.work_done()
        close_when_idle(self._activity, self.poll)
