"""A draw's vertex and index buffers, as the values that its shader is given."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..rhi import Buffer
from ..spec import commands as op
from ..spec.formats import INDEX_BYTES, VERTEX_FORMATS
from ..wgsl.reflection import reflect
from .index import Entry, Work

_KINDS = {"uint": "u", "sint": "i", "unorm": "u", "snorm": "i", "float": "f"}


def _decoded(raw: NDArray[np.uint8], format: str) -> NDArray[Any]:
    """From a row of bytes for each vertex to a row of numbers."""
    if format == "unorm10-10-10-2":
        most = np.array([1023, 1023, 1023, 3])
        return ((raw.view("u4") >> np.array([0, 10, 20, 30]) & most) / most).astype("f4")
    scalar = format.partition("x")[0]
    kind = scalar.rstrip("0123456789")
    values = raw.view(f"{_KINDS[kind]}{int(scalar.removeprefix(kind)) // 8}")
    if "norm" in kind:
        values = np.maximum(values / np.iinfo(values.dtype).max, -1).astype("f4")
    return values[:, [2, 1, 0, 3]] if format.endswith("bgra") else values if "x" in format else values[:, 0]


@dataclass(frozen=True)
class Stream:
    """The part of a buffer that a draw has bound. `fields` are (name, format, offset); an index has no name."""

    buffer: Entry
    offset: int
    size: int
    stride: int
    fields: tuple[tuple[str, str, int], ...]

    @property
    def _width(self) -> int:
        return max(offset + VERTEX_FORMATS[format].size for _, format, offset in self.fields)

    def __len__(self) -> int:
        return 0 if self.size < self._width else (self.size - self._width) // self.stride + 1 if self.stride else 1

    def read(self, handle: Buffer, start: int, stop: int) -> NDArray[Any]:
        count = max(0, min(stop, len(self)) - start)
        size = count and (count - 1) * self.stride + self._width
        memory = handle.device.queue.read_buffer(handle, self.offset + start * self.stride * bool(count), size)
        rows = np.ndarray((count, self._width), np.uint8, memory, strides=(self.stride, 1))
        columns = {
            name: _decoded(rows[:, offset : offset + VERTEX_FORMATS[format].size].copy(), format)
            for name, format, offset in self.fields
        }
        if "" in columns:
            return columns[""]
        records = np.empty(count, [(name, column.dtype, column.shape[1:]) for name, column in columns.items()])
        for name, column in columns.items():
            records[name] = column
        return records


def streams(work: Work) -> dict[str, Stream]:
    if (stage := work.pipeline.descriptor.get("vertex")) is None:
        return {}
    inputs = reflect(stage["module"].descriptor["code"]).entry_points[stage["entry_point"]].inputs
    names = {one.location: one.name for one in inputs}
    if len(set(names.values())) < len(names):  # two structs may have a member of one name
        names = {location: f"{name} ({location})" for location, name in names.items()}
    found = {}
    for slot, layout in work._vertex_layouts.items():
        _, _, buffer, offset, size = work.state[op.SET_VERTEX_BUFFER, slot]
        fields = tuple(
            (names.get(at := a["shader_location"], f"location {at}"), a["format"], a.get("offset", 0))
            for a in layout["attributes"]
        )
        found[f"vertex buffer {slot}"] = Stream(buffer, offset, size, layout["array_stride"], fields)
    if "indexed" in work.command:
        _, buffer, format, offset, size = work.state[op.SET_INDEX_BUFFER]
        found["index buffer"] = Stream(buffer, offset, size, INDEX_BYTES[format], (("", format, 0),))
    return found
