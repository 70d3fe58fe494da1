"""A wgpu-native device: creation through wgpu-py's public API, and the hot path through its cffi handles."""

import atexit
import os
import weakref
from collections.abc import Callable, Sequence
from typing import Any

import wgpu

from ...spec.commands import Command
from ...spec.descriptors import Fields
from ...spec.errors import ErrorCode, RhiError
from ..base import Answer, Backend, answered
from . import callbacks, private
from .errors import native_error, shader_error
from .lowering import NULL, Lowering, texel_layout, texel_texture
from .private import address, capture_errors, captured_error, ffi

_CALL = "forgeax_lab"
_devices: weakref.WeakSet[Any] = weakref.WeakSet()


@atexit.register
def _leave_devices_to_the_system() -> None:
    for device in _devices:
        private.never_release(device)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=private.stop_releasing)


def _plain(value: Any) -> Any:
    """A descriptor as wgpu-py takes it."""
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, tuple):
        return [_plain(item) for item in value]
    return getattr(value, "_raw", value)


class NativeBackend(Backend):
    """`lib` is the C function table, and `device` a wgpu-py device or something that creates objects as one does."""

    def __init__(self, device: Any, lib: Any = private.lib) -> None:
        self._wgpu_device, self._lib = device, lib
        self._device, self._queue = address(device), address(device.queue)
        self._lowering = Lowering(lib, self._device)
        self._closed = False
        self.timestamp_period = float(lib.wgpuQueueGetTimestampPeriod(self._queue)) or None
        _devices.add(device)

    def _refusal(self, kind: str, text: str, doing: str, code: ErrorCode = "webgpu-runtime-error") -> RhiError:
        error = native_error(kind, text, doing, code)
        if error.code == "device-lost":
            self.on_lost("unknown", error.hint)
        return error

    def _checked(self, doing: str, function: Callable[..., Any], *arguments: Any) -> Any:
        capture_errors(_CALL)
        try:
            result = function(*arguments)
        finally:
            report = captured_error(_CALL)
        if report:
            raise self._refusal(report[0], report[1], doing)
        return result

    def create(self, kind: str, descriptor: Fields) -> Any:
        arguments = _plain(descriptor)
        try:
            if kind == "view":
                return arguments.pop("texture").create_view(**arguments)
            return getattr(self._wgpu_device, f"create_{kind}")(**arguments)
        except (wgpu.GPUError, wgpu.GPUPipelineError) as error:
            if kind == "shader_module" and isinstance(error, wgpu.GPUValidationError):
                raise shader_error(error.message, descriptor["code"]) from None
            doing = f"creating a {kind.replace('_', ' ')}"
            raise self._refusal(type(error).__name__, str(error), doing, "rhi-descriptor-invalid") from None

    def compile(self, kind: str, descriptor: Fields) -> Answer[Any]:
        return answered(lambda: self.create(kind, descriptor))

    def address(self, raw: Any) -> Any:
        return address(raw)

    def destroy(self, raw: Any) -> None:
        raw.destroy()

    def encode(self, commands: Sequence[Command]) -> Any:
        return self._checked("finishing an encoder", self._lowering.command_buffer, commands)

    def encode_bundle(self, descriptor: Fields, commands: Sequence[Command]) -> Any:
        return self._checked("finishing a render bundle", self._lowering.bundle, descriptor, commands)

    def submit(self, command_buffers: Sequence[Any]) -> None:
        self._lib.wgpuQueueSubmit(self._queue, len(command_buffers), list(map(address, command_buffers)))

    def write_buffer(self, buffer: Any, offset: int, data: Any) -> None:
        memory = ffi.from_buffer(data)
        self._checked(
            "writing to a buffer", self._lib.wgpuQueueWriteBuffer, self._queue, buffer, offset, memory, len(memory)
        )

    def write_texture(self, destination: Fields, data: Any, layout: Fields, size: tuple[int, int, int]) -> None:
        memory = ffi.from_buffer(data)
        arguments = (self._queue, texel_texture(destination), memory, len(memory), [texel_layout(layout)], [size])
        self._checked("writing to a texture", self._lib.wgpuQueueWriteTexture, *arguments)

    def map(self, buffer: Any, mode: int, offset: int, size: int) -> Answer[None]:
        answer, info = callbacks.expect(callbacks.MAPPED)
        self._lib.wgpuBufferMapAsync(buffer, mode, offset, size, info)
        return answer

    def mapped(self, buffer: Any, offset: int, size: int) -> Any:
        return ffi.buffer(self._lib.wgpuBufferGetMappedRange(buffer, offset, size), size)

    def unmap(self, buffer: Any) -> None:
        self._lib.wgpuBufferUnmap(buffer)

    def work_done(self) -> Answer[None]:
        answer, info = callbacks.expect(callbacks.WORK_DONE)
        self._lib.wgpuQueueOnSubmittedWorkDone(self._queue, info)
        return answer

    def poll(self) -> None:
        self._lib.wgpuDevicePoll(self._device, False, NULL)
        if callbacks.interrupts:
            raise callbacks.interrupts.pop()

    def native(self) -> Any:
        return self._wgpu_device

    def close(self) -> None:
        if not self._closed:
            self._closed = True
            self.submit([])  # flushes pending writes, so that an idle queue answers at once
            if not (idle := self.work_done()).done:
                self.poll()
            if not idle.done:
                _busy.append((self._wgpu_device, self._lib, idle))
            _release_idle_devices()


# Devices that were closed in mid-work. Releasing one would wait for that work, so they stay here until it ends.
_busy: list[tuple[Any, Any, Answer[None]]] = []


def _release_idle_devices() -> None:
    for device, lib, _ in _busy:
        lib.wgpuDevicePoll(address(device), False, NULL)
    _busy[:] = [entry for entry in _busy if not entry[2].done]
