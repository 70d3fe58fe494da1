"""A device in the page."""

import weakref
from collections.abc import Callable, Sequence
from typing import Any

from ...spec.commands import Command
from ...spec.descriptors import Fields, fields
from ...spec.errors import CompilerMessage, ErrorCode, RhiError, compile_failed
from ...spec.flags import MAP_WRITE
from ..base import Address, Backend, Bytes, Call, Created, Encoded, Future, Raw
from . import wire
from .link import BATCH_BYTES, Link, settling
from .wire import Remote

_CODES: dict[str, ErrorCode] = {"GPUOutOfMemoryError": "oom", "GPUInternalError": "internal-error"}


def page_error(error: dict[str, Any], doing: str = "running commands in the page") -> RhiError:
    code = _CODES.get(error["kind"], "webgpu-runtime-error")
    return RhiError(code, doing, "what the browser's WebGPU allows", error["message"].strip())


def _shader_error(code: str, messages: list[dict[str, Any]]) -> RhiError:
    lines, found = code.split("\n"), []
    for given in sorted(messages, key=lambda message: message["type"] != "error"):
        line = min(given["lineNum"], len(lines))
        before = lines[line - 1].encode("utf-16-le")[: 2 * max(given["linePos"] - 1, 0)]  # the page counts UTF-16 units
        column = len(before.decode("utf-16-le", "ignore"))
        offset = sum(map(len, lines[: line - 1])) + line - 1 + column if line else 0
        found.append(
            CompilerMessage(given["message"], given["type"], line, column + 1 if line else 0, offset, given["length"])
        )
    error = compile_failed(
        "compiling a shader", code, found[0].message, found[0].offset if found[0].line_num else None, found[0].length
    )
    error.detail.compiler_messages.extend(found[1:])
    return error


class BrowserBackend(Backend):
    """Operations are queued, and go out together when something waits, a frame is presented, or a batch is full."""

    timestamp_period = 1.0
    compiler = "browser"
    may_block = True
    spin_seconds = 0.0  # the thread that brings the answers needs the interpreter

    def __init__(self, link: Link, device: Remote) -> None:
        self._link, self._remote, self._device, self.page = link, device, device.number, link.page
        listener = weakref.WeakMethod(self._hear)
        link.listeners[self._device] = lambda message: (hear := listener()) and hear(message)

    def _hear(self, message: dict[str, Any]) -> None:
        if message["type"] == "lost":
            self.on_lost("destroyed" if message["reason"] == "destroyed" else "unknown", message["message"])
        else:
            self.on_error(page_error(message["error"]))

    def _add(self, name: str, *arguments: object, data: Bytes = None) -> None:
        if self._device in self._link.listeners:
            self._link.add(name, self._device, *arguments, data=data)
            if self._link.is_full:
                self._send()

    def _send(self) -> None:
        """A page that is behind makes this wait."""
        self._link.flush()
        if self._link.has_queue:
            self.wait(self.ask("pass"))

    def ask(
        self,
        name: str,
        *arguments: object,
        value: Callable[[Any, bytearray], Any] = lambda value, _: value,
        data: Bytes = None,
    ) -> Future[Any]:
        future: Future[Any] = Future()
        if self._device in self._link.listeners:
            self._link.ask(settling(future, value, page_error), name, self._device, *arguments, data=data)
        return future

    def _new(self, kind: str, given: Fields) -> tuple[Remote, dict[str, Any]]:
        needs: list[Remote] = []
        return Remote(self._link.released, needs), wire.descriptor(kind, given, needs)

    def create(self, kind: str, descriptor: Fields) -> Raw:
        made, plain = self._new(kind, descriptor)
        if descriptor.get("mapped_at_creation"):
            made.mapping = 0, bytearray(descriptor["size"]), True
        verb = "import" if kind == "external_texture" else "create"
        self._add("create", made.number, wire.camel(f"{verb}_{kind}"), plain)
        return made

    def compile(self, kind: str, descriptor: Fields, trusted: bool) -> Future[Any]:
        descriptor = fields(descriptor.schema, **descriptor)
        for name, stage in descriptor.items():
            if isinstance(stage, dict) and isinstance(stage.get("module"), dict):
                descriptor[name] = {**stage, "module": self.create("shader_module", stage["module"])}
        made, plain = self._new(kind, descriptor)

        def checked(messages: list[dict[str, Any]] | None, _: bytearray) -> Remote:
            if messages and any(message["type"] == "error" for message in messages):
                raise _shader_error(descriptor["code"], messages)
            return made

        return self.ask("compile", made.number, wire.camel(f"create_{kind}"), plain, value=checked)

    def destroy(self, raw: Raw) -> None:
        self._add("destroy", raw.number)

    def encode(self, commands: Sequence[Command]) -> Encoded:
        needs: list[Remote] = []
        return wire.commands(commands, needs), needs

    def encode_bundle(self, descriptor: Fields, commands: Sequence[Command]) -> Raw:
        made, plain = self._new("render_bundle", descriptor)
        self._add("bundle", made.number, plain, wire.commands(commands, made.needs))
        return made

    def submit(self, command_buffers: Sequence[Encoded]) -> None:
        if command_buffers:
            self._add("submit", [commands for commands, _ in command_buffers])

    def write_buffer(self, buffer: Address, offset: int, data: Bytes) -> None:
        view = memoryview(data)
        for start in range(0, len(view), BATCH_BYTES):
            self._add("writeBuffer", buffer.number, offset + start, data=view[start : start + BATCH_BYTES])

    def write_texture(self, destination: Fields, data: Bytes, layout: Fields, size: tuple[int, int, int]) -> None:
        self._add("writeTexture", wire.plain(destination, []), wire.plain(layout, []), size, data=data)

    def map(self, buffer: Address, mode: int, offset: int, size: int) -> Future[None]:
        def keep(_: object, data: bytearray) -> None:
            if buffer.mapping is asked:  # and not unmapped since
                buffer.mapping = offset, data, mode == MAP_WRITE

        asked = buffer.mapping = (offset, bytearray(), False)
        return self.ask("map", buffer.number, int(mode), offset, size, value=keep)

    def mapped(self, buffer: Address, offset: int, size: int) -> Bytes:
        start, data, _ = buffer.mapping
        return memoryview(data)[offset - start : offset - start + size]

    def unmap(self, buffer: Address) -> None:
        (start, data, writes), buffer.mapping = buffer.mapping, None
        for at in range(0, len(data) * writes, BATCH_BYTES):
            self._add("writeMapped", buffer.number, start + at, data=memoryview(data)[at : at + BATCH_BYTES])
        self._add("unmap", buffer.number)

    def work_done(self) -> Future[None]:
        return self.ask("done")

    def poll(self) -> None:
        self._link.poll()

    def roll_call(self) -> Future[None]:
        future: Future[None] = Future()  # asked of no device, so that it takes no device's error
        self._link.ask(settling(future, lambda *_: None, page_error), "pass", None)
        return future

    def blocker(self, call: Call = "submit") -> Future[None] | None:
        return None if self._link.has_room else self._link.room()

    def check_surface(self, texture: Created) -> Future[None]:
        return self.ask("surface", texture._raw.number)

    def present(self, texture: Created, canvas: str, header: dict[str, Any]) -> None:
        self._add("present", texture._raw.number, canvas, header)
        self._send()

    def png(self, texture: Created) -> Future[bytes]:
        return self.ask("png", texture._raw.number, value=lambda _, data: bytes(data))

    def open_video(self, data: bytes) -> tuple[Remote, Future[Any]]:
        """A video element for these bytes. The future gives its width, height and length, or None if it cannot play."""
        video = Remote(self._link.released)
        return video, self.ask("video", video.number, data=data)

    def video_frame(self, video: Remote, seconds: float) -> Remote:
        frame = Remote(self._link.released, [video])
        self._add("frame", frame.number, video.number, seconds)
        return frame

    def close(self) -> None:
        """The page's own `destroy` is never called: Chromium may then find no adapter again."""
        self._link.listeners.pop(self._device, None)
        del self._remote
