"""A tape's objects on one device, and its events played there."""

import weakref
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from ..rhi import BindGroup, CommandEncoder, ComputePipeline, Device, RenderPipeline
from ..rhi.extension import (
    Checks,
    Options,
    about,
    compiled,
    discard,
    dispatch_any,
    owned_by,
    runtime,
    serial_of,
    unwind,
)
from ..spec import commands as op, flags as f
from ..spec.commands import Command
from ..spec.errors import RhiError, TapeError
from ..spec.formats import FORMATS
from ..wgsl.link import Source
from . import contents
from .capture import INSTANCE
from .file import Blobs
from .index import KINDS, Entry, Index, Pass, Work
from .steps import Step

MALFORMED = (KeyError, IndexError, TypeError, ValueError, AttributeError, OverflowError, RuntimeError)
_METHODS = {
    kind: "create_" + "".join(f"_{c.lower()}" if c.isupper() else c for c in kind)[1:]
    for kind in KINDS
    if kind not in ("TextureView", "RenderBundle")  # which a texture and an encoder make
}
_PIPELINES: dict[str, Any] = {"ComputePipeline": ComputePipeline, "RenderPipeline": RenderPipeline}


def _with_ops(descriptor: dict[str, Any], **changes: str) -> dict[str, Any]:
    """A pass whose attachments have these in place of their `load_op` or `store_op`."""

    def changed(attachment: dict[str, Any] | None) -> Any:
        return attachment and {
            key: changes.get(key.removeprefix("depth_").removeprefix("stencil_"), value)
            for key, value in attachment.items()
        }

    if "color_attachments" not in descriptor:
        return descriptor
    depth = changed(descriptor.get("depth_stencil_attachment"))
    colors = list(map(changed, descriptor["color_attachments"]))
    return {**descriptor, "color_attachments": colors, "depth_stencil_attachment": depth}


class Player:
    """A rehearsal uploads nothing."""

    def __init__(self, index: Index, blobs: Blobs, device: Device, rehearsal: bool = False) -> None:
        self._index, self._blobs, self._device, self._rehearsal = index, blobs, device, rehearsal
        self.handles: list[Any] = []
        self.owner = object()  # of its shaders' faults, so that no read raises them
        weakref.finalize(self, runtime(device).faults.forget, self.owner)
        self._where, self._fresh = "starting", True
        self._calls: dict[int, tuple[Any, ...]] = {}
        with self._blaming():
            for entry in index.objects:
                self._where = f"creating {entry.title}"
                self.handles.append(self._create(entry))
                self._restore(entry)
            self._changing = self._find_changing()

    @contextmanager
    def _blaming(self) -> Iterator[None]:
        try:
            with runtime(self._device).reservation, owned_by(self.owner):
                yield
        except RhiError as error:
            if isinstance(error, TapeError) or error.code == "device-lost":
                raise
            lacks = self._rehearsal and error.code in ("feature-not-enabled", "limit-exceeded")
            code: Any = "replay-capability-mismatch" if lacks else "replay-event-failed"
            raise TapeError(code, f"replaying a tape, {self._where}", error.expected, error.hint, error=error) from None
        except MALFORMED as error:
            doing = f"replaying a tape, {self._where}"
            raise TapeError("replay-event-failed", doing, "well-formed data", repr(error)[:200]) from None

    def _live(self, value: Any) -> Any:
        if isinstance(value, Entry):
            return self.handles[value.id]
        if isinstance(value, dict):
            return {key: self._live(item) for key, item in value.items()}
        return tuple(map(self._live, value)) if isinstance(value, (tuple, list)) else value

    def _create(self, entry: Entry) -> Any:
        descriptor = self._live(entry.descriptor)
        if entry.kind == "TextureView":
            return self._live(entry.resource).create_view(**descriptor)
        if entry.kind == "RenderBundle":
            recorder = self._device.create_render_bundle_encoder(**descriptor)
            self._record(recorder, entry.extras["commands"])
            return recorder.finish()
        if entry.kind in _PIPELINES:
            checks = Checks().changed(None, entry.extras.get("loop_budget"), "reading its checks")
            return compiled(_PIPELINES[entry.kind](self._device, descriptor, Options(checks)))
        if entry.kind == "ShaderModule" and isinstance(descriptor["code"], str):
            descriptor["code"] = Source(descriptor["code"], stored=not entry.extras.get("edited"))
        elif entry.kind == "Buffer":
            usage = descriptor["usage"] & ~(f.MAP_READ | f.MAP_WRITE | f.BLAS_INPUT * (not self._device.caps.ray_query))
            size = descriptor["size"] + 3 & -4
            descriptor |= {"usage": usage | f.COPY_SRC | f.COPY_DST, "size": size, "mapped_at_creation": False}
        elif entry.kind == "Texture" and descriptor.get("sample_count", 1) == 1:
            descriptor["usage"] |= f.TEXTURE_COPY_SRC | f.TEXTURE_COPY_DST | f.TEXTURE_BINDING
            descriptor["usage"] |= f.RENDER_ATTACHMENT * descriptor["format"].startswith(("depth", "stencil"))
            descriptor["usage"] &= ~self._lacking(descriptor["format"])
        return getattr(self._device, _METHODS[entry.kind])(**descriptor)

    def _lacking(self, name: str) -> int:
        """The usages that a format has only with a feature that this device lacks. A tape may never use them."""
        format, usages = FORMATS.get(name), {"r": f.RENDER_ATTACHMENT, "s": f.STORAGE_BINDING}
        optional = [ability for ability in usages if format and format.unlocked_by(ability)]
        return sum(usages[ability] for ability in optional if not FORMATS[name].can(ability, self._device.features))

    def _instances(self, given: Any) -> Any:
        rows = np.frombuffer(self._blobs[given["rows"]], INSTANCE)
        blases = [self._live(given["blases"][which]) for which in rows["blas"].tolist()]
        columns = {name: rows[name] for name in ("transform", "custom_index", "mask")}
        return {"blas": blases, **columns} if blases else []

    def _geometry(self, blobs: Any) -> dict[str, Any]:
        vertices, *indices = (
            self._device.create_buffer_with_data(data=self._blobs[name], usage=f.BLAS_INPUT) for name in blobs
        )
        return {"vertex_buffer": vertices, "index": {"buffer": indices[0]} if indices else None}

    def _restore(self, entry: Entry) -> None:
        """Give a resource its first contents. A new one is zeros already."""
        handle, start, encoder = self.handles[entry.id], entry.extras.get("start"), None
        if entry.kind in ("Blas", "Tlas") and start:
            encoder = self._device.create_command_encoder()
            if entry.kind == "Blas":
                geometries = list(map(self._geometry, start))
                encoder.build_acceleration_structures([{"blas": handle, "geometries": geometries}])
            else:
                encoder.build_acceleration_structures([], [{"tlas": handle, "instances": self._instances(start)}])
        elif self._rehearsal or (self._fresh and not start):
            return
        elif entry.kind == "Buffer" and start:
            self._device.queue.write_buffer(handle, 0, self._blobs[start])
        elif entry.kind == "Buffer":
            (encoder := self._device.create_command_encoder()).clear_buffer(handle)
        elif entry.kind == "Texture" and (handle.sample_count > 1 or not (start or about(handle).format.is_color)):
            contents.clear(handle)
        elif entry.kind == "Texture":
            for mip, aspect, name in start or [(*part, None) for part in contents.parts(handle)]:
                if name or not self._fresh:
                    contents.write_part(handle, mip, aspect, name and self._blobs[name])
        if encoder is not None:
            self._device.queue.submit([encoder.finish()])

    def _find_changing(self) -> list[Entry]:
        written = {serial for one in self.handles if isinstance(one, BindGroup) for serial in about(one).written}
        builds = any(entry.kind == "Blas" for entry in self._index.first_written)
        return [
            entry
            for entry, handle in zip(self._index.objects, self.handles, strict=True)
            if entry in self._index.first_written or serial_of(handle) in written or (builds and entry.kind == "Tlas")
        ]

    def rewind(self) -> None:
        with self._blaming():
            for entry in () if self._fresh else self._changing:
                self._where = f"restoring {entry.title}"
                self._restore(entry)
            self._fresh = False

    def _record(self, recorder: Any, commands: Iterable[Command]) -> None:
        for command in commands:
            if (arguments := self._calls.get(id(command))) is None:
                arguments = self._live(command[1:])
                if command[0] == op.BUILD_ACCELERATION_STRUCTURES:
                    tlases = ((self._live(build["tlas"]), self._instances(build["instances"])) for build in command[2])
                    arguments = arguments[0], [{"tlas": tlas, "instances": given} for tlas, given in tlases]
                self._calls[id(command)] = arguments
            if command[0] == op.DISPATCH:
                dispatch_any(recorder, *arguments)
            else:
                getattr(recorder, command[0])(*arguments)

    def _pass(self, encoder: CommandEncoder, one: Pass, commands: Iterable[Command], **ops: str) -> None:
        self._where = one.label
        opened = getattr(encoder, one.begin[0])(**_with_ops(self._live(one.begin[1]), **ops))
        self._record(opened, commands)
        if ops:
            unwind(opened)
        opened.end()

    def _write(self, name: str, *arguments: Any) -> None:
        self._where, given = name, list(self._live(arguments))
        if not self._rehearsal:
            blob = 2 if name == "write_buffer" else 1
            given[blob] = self._blobs[given[blob]]
            getattr(self._device.queue, name)(*given)

    @contextmanager
    def _encoder(self) -> Iterator[CommandEncoder]:
        encoder = self._device.create_command_encoder()
        try:
            yield encoder
            unwind(encoder)
            self._device.queue.submit([encoder.finish()])
        except BaseException:
            discard(encoder)
            raise

    def play(self, last: Work | Step | None = None) -> None:
        """Play from the start, to the end or up to and with one step."""
        if last is self._index.steps[0]:
            return None
        final = last.item if isinstance(last, Step) else None
        with self._blaming():
            for event in self._index.events:
                if isinstance(event, tuple):
                    self._write(*event)
                    if event is final:
                        return None
                    continue
                with self._encoder() as encoder:
                    for item in event:
                        if isinstance(item, tuple):
                            self._where = item[0]
                            self._record(encoder, [item])
                        elif isinstance(last, Work) and item is last.in_pass:
                            return self._pass(encoder, item, item.flat[: last.position + 1], store_op="store")
                        else:
                            self._pass(encoder, item, item.commands)
                        if item is final:
                            return None

    def steps(self) -> Iterator[Pass | Work]:
        """Play with a pass and a submit for each work. It yields a pass once that has begun, and a work once it has
        run.

        Occlusion queries are left out, since they would span those passes.
        """
        for event in self._index.events:
            for item in event if isinstance(event, list) else [event]:
                if isinstance(item, tuple):
                    self._between(item, isinstance(event, tuple))
                    continue
                steps: list[Pass | Work] = [item, *item.works]
                for step in steps:
                    with self._blaming(), self._encoder() as encoder:
                        if isinstance(step, Work):
                            commands = [*step.state.values(), item.flat[step.position]]
                            self._pass(encoder, item, commands, load_op="load", store_op="store")
                        else:
                            self._pass(encoder, item, (), store_op="store")
                    yield step

    def _between(self, command: Command, is_write: bool) -> None:
        with self._blaming():
            if is_write:
                self._write(*command)
            elif command[0] not in (op.RESOLVE_QUERY_SET, op.PUSH_DEBUG_GROUP, op.POP_DEBUG_GROUP):
                with self._encoder() as encoder:
                    self._record(encoder, [command])
