"""Note what a device is given, and turn that into a tape's index.

In the index, {"$": n} is the n-th object, and an object refers only to those before it. A command is the name of an
encoder's method, and its arguments.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..rhi import Blas, Buffer, Device, Handle, Pipeline, Resource, Texture, Tlas
from ..rhi.extension import (
    NOBODY,
    BufferRange,
    Geometry,
    Instances,
    Observer,
    Recording,
    about,
    drawn_copy,
    owned_by,
    runtime,
    serial_of,
)
from ..spec import commands as op
from ..spec.commands import Command
from ..spec.descriptors import Fields
from ..spec.errors import RhiError
from ..spec.records import to_data
from . import contents
from .file import Blobs, Bytes
from .index import RESOURCES

INSTANCE = np.dtype([("blas", "<u4"), ("custom_index", "<u4"), ("mask", "<u4"), ("transform", "<f8", (3, 4))])


class Capture(Observer):
    keeps_work = True

    def __init__(self, device: Device) -> None:
        self._device, self._core, self.blobs = device, runtime(device), Blobs()
        self.references: dict[int, dict[str, int]] = {}  # by the handles' serial numbers
        self._objects: list[dict[str, Any]] = []
        self._is_looking = False  # taking a snapshot is no part of the tape
        self._events: list[Any] = []
        self._missing: dict[str, None] = {}
        self._overwritten: set[int] = set()  # those whose first contents nothing can show, and no work needs

    def index(self) -> dict[str, Any]:
        return {
            "adapter": to_data(self._device.adapter_info),
            "objects": self._objects,
            "events": self._events,
            "missing": list(self._missing),
        }

    def writing_buffer(self, buffer: Buffer, offset: int, data: Bytes, mapped: bool = False) -> None:
        if not self._is_looking and (not mapped or serial_of(buffer) in self.references):
            self._events.append([op.WRITE_BUFFER, self._plain(buffer), offset, self.blobs.add(data)])

    def writing_texture(self, place: Fields, data: Bytes, layout: Fields, size: tuple[int, int, int]) -> None:
        if not self._is_looking:
            self._events.append([op.WRITE_TEXTURE, self._plain(place), self.blobs.add(data), dict(layout), size])

    def submitting(self, recordings: Sequence[Recording]) -> None:
        for recording in () if self._is_looking else recordings:
            for chunk, memory in recording.chunks:
                self._overwritten.add(serial_of(chunk))
                self.writing_buffer(chunk, 0, memory)
            self._events.append(["submit", self._commands(recording.commands)])

    def _commands(self, commands: list[Command]) -> list[Any]:
        made: list[Any] = []
        known, append = self.references, made.append
        for command in commands:
            if (code := command[0]) in op.ONLY_NUMBERS:
                append(command)
            elif code is op.SET_BIND_GROUP:
                append((code, command[1], known.get(serial_of(command[2])) or self._plain(command[2]), command[3]))
            elif code is op.BUILD_ACCELERATION_STRUCTURES:
                append((code, *self._builds(*command[1:])))
            elif code is op.RESOLVE_QUERY_SET and (
                command[1].type != "occlusion" or serial_of(command[1]) not in known
            ):
                self._missing[f"the {command[1].type} queries that were resolved into {command[4].title}"] = None
            elif code in op.PASS_ENDS:
                self._note_cleared(command[1])
                append((code, self._plain(_without(command[1], "timestamp_writes"))))
            elif code not in op.MEASUREMENTS:
                append(self._plain(command))
        return made

    def _note_cleared(self, descriptor: Fields) -> None:
        attachments = *descriptor.get("color_attachments", ()), descriptor.get("depth_stencil_attachment")
        for attachment in filter(None, attachments):
            texture, loads = attachment["view"].texture, {attachment[key] for key in attachment if "load_op" in key}
            read_only = attachment.get("depth_read_only") or attachment.get("stencil_read_only")
            if texture.sample_count > 1 and loads == {"clear"} and not read_only:
                self._overwritten.add(serial_of(texture))

    def _builds(self, blases: Sequence[tuple[Blas, Any]], tlases: Sequence[tuple[Tlas, Any]]) -> tuple[list[Any], ...]:
        self._overwritten.update(serial_of(structure) for structure, _ in (*blases, *tlases))
        return (
            [{"blas": self._plain(blas), "geometries": list(map(self._geometry, given))} for blas, given in blases],
            [{"tlas": self._plain(tlas), "instances": self._instances(given)} for tlas, given in tlases],
        )

    def _geometry(self, given: Geometry) -> dict[str, Any]:
        index = given.indices and {"buffer": given.indices, "first_index": given.index_offset // given.index_bytes}
        vertices = {"vertex_buffer": given.vertices, "vertex_stride": given.vertex_stride}
        return self._plain({**vertices, "first_vertex": given.vertex_offset // given.vertex_stride, "index": index})

    def _instances(self, given: Instances) -> dict[str, Any]:
        rows = np.empty(len(given.which), INSTANCE)
        rows["blas"], rows["custom_index"] = given.which, given.custom_indices
        rows["mask"], rows["transform"] = given.masks, given.transforms
        return {"blases": self._plain(given.blases), "rows": self.blobs.add(rows.tobytes())}

    def _plain(self, value: Any) -> Any:
        if isinstance(value, Handle):
            return self.references.get(serial_of(value)) or self._add(value)
        if isinstance(value, BufferRange):
            value = value._asdict()
        if isinstance(value, dict):
            return {key: self._plain(item) for key, item in value.items()}
        return [self._plain(item) for item in value] if isinstance(value, (tuple, list)) else value

    def _add(self, handle: Any) -> dict[str, int]:
        was_looking, self._is_looking = self._is_looking, True
        try:
            if (seen := about(handle)).kind == "ExternalTexture":  # it is kept as a picture
                picture = drawn_copy(self._device, handle, handle.size, "rgba8unorm")
                reference = self._plain(picture.create_view(label=handle.label))
            else:
                with owned_by(NOBODY):
                    descriptor = self._plain(_descriptor(handle, seen))
                    entry = {"kind": seen.kind, "descriptor": descriptor, **self._extras(handle, seen)}
                self._objects.append(entry)
                reference = {"$": len(self._objects) - 1}
        finally:
            self._is_looking = was_looking
        self.references[serial_of(handle)] = reference
        return reference

    def _extras(self, handle: Any, seen: Any) -> dict[str, Any]:
        if (kind := seen.kind) == "TextureView":
            return {"texture": self._plain(handle.texture)}
        if isinstance(handle, Pipeline) and seen.checks.on:
            return {"loop_budget": seen.checks.loop_budget}
        if kind == "RenderBundle":
            return {"commands": self._commands(seen.recording.commands)}
        if isinstance(handle, Resource) and seen.shared:
            self._missing[f"what another library does to {handle.title}"] = None
        extras = _content(handle) if kind == "Buffer" else {}
        if kind in RESOURCES and serial_of(handle) not in self._overwritten:
            try:
                extras["start"] = self._snapshot(handle)
            except RhiError as error:
                if error.code == "device-lost":
                    raise
                self._missing[f"the first contents of {handle.title}: {error.hint}"] = None
                extras["listed"] = True
        return extras

    def _snapshot(self, handle: Buffer | Texture | Blas | Tlas) -> Any:
        if not self._core.backend.executes:
            self._missing["the first contents of every resource: the backend runs nothing"] = None
        if isinstance(handle, Tlas):
            return (instances := about(handle).instances) and self._instances(instances)
        if isinstance(handle, Blas):
            if not handle.is_built:
                return None
            return [[self.blobs.add(array.tobytes()) for array in arrays] for arrays in contents.geometry_of(handle)]
        if not self._core.backend.executes:
            return None
        if isinstance(handle, Texture):
            return [[mip, aspect, contents.read_part(handle, mip, aspect)] for mip, aspect in contents.parts(handle)]
        memory = np.empty(handle.size + 3 & -4, np.uint8)
        self._core.reader.read_buffer(handle, 0, memory, "taking a snapshot")
        return memory


def name_snapshots(objects: list[dict[str, Any]], blobs: Blobs) -> None:
    """Turn the first contents into blobs, or None for zeros. Hashing takes longer than reading, so a capture leaves it
    to the tape's first use.
    """

    def named(value: object) -> object:
        if isinstance(value, np.ndarray):
            return blobs.add(value) if value.any() else None
        return list(map(named, value)) if isinstance(value, list) else value

    for entry in objects:
        if "start" in entry:
            entry["start"] = named(entry["start"])


def _content(buffer: Buffer) -> dict[str, Any]:
    """What the bytes mean, if numpy can say it. A padded layout is found again from the shader that binds it."""
    layout = about(buffer).content
    if layout is None or not layout.element.is_tight or layout.nbytes + 3 & -4 != buffer.size + 3 & -4:
        return {}
    return {"dtype": np.lib.format.dtype_to_descr(np.lib.format.drop_metadata(layout.dtype)), "shape": layout.shape}


def _without(given: Mapping[str, Any], *keys: str) -> dict[str, Any]:
    return {key: value for key, value in given.items() if key not in keys}


def _descriptor(handle: Handle, seen: Any) -> dict[str, Any]:
    """`seen` is `about(handle)`."""
    given = dict(seen.descriptor)
    match seen.kind:
        case "Buffer" | "ShaderModule":
            return _without(given, "mapped_at_creation", "compilation_hints")
        case "BindGroup":
            return {**given, "entries": [{"binding": at, "resource": bound} for at, bound in seen.bound.items()]}
        case "PipelineLayout":
            return {**given, "bind_group_layouts": seen.groups}
        case "ComputePipeline" | "RenderPipeline":
            stages = {s.entry.stage: {**given[s.entry.stage], "entry_point": s.entry.name} for s in seen.stages}
            return {**given, **stages, "layout": seen.layout}
        case "RenderBundle":
            return {**seen.formats, "label": handle.label}
    return given
