"""Note what a device is given, and turn that into a tape's index.

In the index, {"$": n} is the n-th object, and an object refers only to those before it. A command is the name of an
encoder's method, and its arguments.
"""

from typing import Any

import numpy as np

from ..rhi import Buffer, Device, Handle, Pipeline, Texture
from ..rhi.extension import NOBODY, BufferRange, Geometry, Instances, Recording, drawn_copy, owned_by
from ..spec import commands as op
from ..spec.commands import Command
from ..spec.descriptors import Fields
from ..spec.errors import RhiError
from ..spec.records import to_data
from . import contents
from .file import Blobs

_ONLY_NUMBERS = frozenset((op.DISPATCH, op.DRAW, op.DRAW_INDEXED))
INSTANCE = np.dtype([("blas", "<u4"), ("custom_index", "<u4"), ("mask", "<u4"), ("transform", "<f8", (3, 4))])


class Capture:
    """The device calls `submitting` and the `writing` methods just before it acts, with its lock held."""

    def __init__(self, device: Device) -> None:
        self._device, self._core, self.blobs = device, device._core, Blobs()
        self.references: dict[int, dict[str, int]] = {}  # by the handles' serial numbers
        self._objects: list[dict[str, Any]] = []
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

    def writing_buffer(self, buffer: Buffer, offset: int, data: Any) -> None:
        self._events.append(["write_buffer", self._plain(buffer), offset, self.blobs.add(data)])

    def writing_texture(self, place: Fields, data: Any, layout: Fields, size: Any) -> None:
        self._events.append(["write_texture", self._plain(place), self.blobs.add(data), dict(layout), size])

    def submitting(self, recordings: list[Recording]) -> None:
        for recording in recordings:
            for chunk, memory in recording.chunks:
                self._overwritten.add(chunk._serial)
                self.writing_buffer(chunk, 0, memory)
            self._events.append(["submit", self._commands(recording.commands)])

    def _commands(self, commands: list[Command]) -> list[Any]:
        made: list[Any] = []
        known, append = self.references, made.append
        for command in commands:
            if (code := command[0]) in _ONLY_NUMBERS:
                append(command)
            elif code is op.SET_BIND_GROUP:
                append((code, command[1], known.get(command[2]._serial) or self._plain(command[2]), command[3]))
            elif code is op.BUILD_ACCELERATION_STRUCTURES:
                self._overwritten.update(structure._serial for structure, _ in (*command[1], *command[2]))
                blases = [
                    {"blas": self._plain(blas), "geometries": list(map(self._geometry, given))}
                    for blas, given in command[1]
                ]
                append(
                    (
                        code,
                        blases,
                        [
                            {"tlas": self._plain(tlas), "instances": self._instances(given)}
                            for tlas, given in command[2]
                        ],
                    )
                )
            elif code is op.RESOLVE_QUERY_SET and (command[1].type == "timestamp" or command[1]._serial not in known):
                self._missing[f"the {command[1].type} queries that were resolved into {command[4].title}"] = None
            elif code in op.PASS_ENDS:
                self._note_cleared(command[1])
                append(
                    (code, self._plain({key: value for key, value in command[1].items() if key != "timestamp_writes"}))
                )
            else:
                append(self._plain(command))
        return made

    def _note_cleared(self, descriptor: Fields) -> None:
        attachments = *descriptor.get("color_attachments", ()), descriptor.get("depth_stencil_attachment")
        for attachment in filter(None, attachments):
            texture, loads = attachment["view"].texture, {attachment[key] for key in attachment if "load_op" in key}
            read_only = attachment.get("depth_read_only") or attachment.get("stencil_read_only")
            if texture.sample_count > 1 and loads == {"clear"} and not read_only:
                self._overwritten.add(texture._serial)

    def _geometry(self, given: Geometry) -> dict[str, Any]:
        index = given.indices and {"buffer": given.indices, "first_index": given.index_offset // given.index_bytes}
        first = given.vertex_offset // given.vertex_stride
        return self._plain(
            {
                "vertex_buffer": given.vertices,
                "vertex_stride": given.vertex_stride,
                "first_vertex": first,
                "index": index,
            }
        )

    def _instances(self, given: Instances) -> dict[str, Any]:
        rows = np.empty(len(given.which), INSTANCE)
        rows["blas"], rows["custom_index"], rows["mask"], rows["transform"] = (
            given.which,
            given.custom_indices,
            given.masks,
            given.transforms,
        )
        return {"blases": self._plain(given.blases), "rows": self.blobs.add(rows.tobytes())}

    def _plain(self, value: Any) -> Any:
        if isinstance(value, Handle):
            return self.references.get(value._serial) or self._add(value)
        if isinstance(value, BufferRange):
            value = value._asdict()
        if isinstance(value, dict):
            return {key: self._plain(item) for key, item in value.items()}
        return [self._plain(item) for item in value] if isinstance(value, (tuple, list)) else value

    def _add(self, handle: Any) -> dict[str, int]:
        self._core.capture = None  # taking a snapshot is no part of the tape
        try:
            if handle._kind == "ExternalTexture":  # it is kept as a picture
                reference = self._plain(
                    drawn_copy(self._device, handle, handle.size, "rgba8unorm").create_view(label=handle.label)
                )
            else:
                with owned_by(NOBODY):
                    entry = {
                        "kind": handle._kind,
                        "descriptor": self._plain(_descriptor(handle)),
                        **self._extras(handle),
                    }
                self._objects.append(entry)
                reference = {"$": len(self._objects) - 1}
        finally:
            self._core.capture = self
        self.references[handle._serial] = reference
        return reference

    def _extras(self, handle: Any) -> dict[str, Any]:
        if handle._kind == "TextureView":
            return {"texture": self._plain(handle.texture)}
        if isinstance(handle, Pipeline) and handle._checks.on:
            return {"loop_budget": handle._checks.loop_budget}
        if handle._kind == "RenderBundle":
            return {"commands": self._commands(handle._recording.commands)}
        if getattr(handle, "_shared", False):
            self._missing[f"what another library does to {handle.title}"] = None
        extras = _content(handle) if handle._kind == "Buffer" else {}
        if handle._kind in ("Buffer", "Texture", "Blas", "Tlas") and handle._serial not in self._overwritten:
            try:
                extras["start"] = self._snapshot(handle)
            except RhiError as error:
                if error.code == "device-lost":
                    raise
                self._missing[f"the first contents of {handle.title}: {error.hint}"] = None
                extras["listed"] = True
        return extras

    def _snapshot(self, handle: Any) -> Any:
        if not self._core.backend.executes:
            self._missing["the first contents of every resource: the backend runs nothing"] = None
        if handle._kind == "Tlas":
            return handle._instances and self._instances(handle._instances)
        if handle._kind == "Blas":
            return (
                [[self.blobs.add(array.tobytes()) for array in arrays] for arrays in contents.geometry_of(handle)]
                if handle.is_built
                else None
            )
        if not self._core.backend.executes:
            return None
        if isinstance(handle, Texture):
            return [[mip, aspect, contents.read_part(handle, mip, aspect)] for mip, aspect in contents.parts(handle)]
        memory = np.empty(handle._size + 3 & -4, np.uint8)
        self._core.reader.read_buffer(handle, 0, memory, "taking a snapshot")
        return memory


def name_snapshots(objects: list[dict[str, Any]], blobs: Blobs) -> None:
    """Turn the first contents into blobs, or None for zeros. Hashing takes longer than reading, so a capture leaves it
    to the tape's first use.
    """

    def named(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            return blobs.add(value) if value.any() else None
        return list(map(named, value)) if isinstance(value, list) else value

    for entry in objects:
        if "start" in entry:
            entry["start"] = named(entry["start"])


def _content(buffer: Buffer) -> dict[str, Any]:
    """What the bytes mean, if numpy can say it. A padded layout is found again from the shader that binds it."""
    layout = buffer._content
    if layout is None or not layout.element.is_tight or layout.nbytes + 3 & -4 != buffer._size + 3 & -4:
        return {}
    return {"dtype": np.lib.format.dtype_to_descr(np.lib.format.drop_metadata(layout.dtype)), "shape": layout.shape}


def _descriptor(handle: Any) -> dict[str, Any]:
    given = dict(handle._descriptor)
    match handle._kind:
        case "Buffer" | "ShaderModule":
            return {
                key: value for key, value in given.items() if key not in ("mapped_at_creation", "compilation_hints")
            }
        case "BindGroup":
            return {
                **given,
                "entries": [{"binding": number, "resource": bound} for number, bound in handle._bound.items()],
            }
        case "PipelineLayout":
            return {**given, "bind_group_layouts": handle._groups}
        case "ComputePipeline" | "RenderPipeline":
            stages = {s.entry.stage: {**given[s.entry.stage], "entry_point": s.entry.name} for s in handle._stages}
            return {**given, **stages, "layout": handle._layout}
        case "RenderBundle":
            return {**handle._formats, "label": handle.label}
    return given
