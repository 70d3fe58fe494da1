"""Match a shader's vertex inputs to a mesh's attributes and to buffers' fields, by name."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from ..mesh.mesh import Mesh
from ..mesh.vertex_layout import ATTRIBUTE_FORMATS, ATTRIBUTE_NAMES, UV_SETS, derive_vertex_buffer_layout
from ..rhi import Buffer
from ..rhi.extension import about, runtime
from ..spec.errors import invalid, suggest
from ..spec.formats import VERTEX_FORMATS
from ..spec.precision import deformation
from ..wgsl.host.layout import Layout, Leaf
from ..wgsl.reflection import Varying

if TYPE_CHECKING:
    from .device import Device

_KINDS = {"f": "float", "i": "sint", "u": "uint"}


class Stream(NamedTuple):
    """What one vertex buffer offers: (name, format, offset) for each field. A plain array's one field has no name."""

    stride: int
    step_mode: str
    fields: tuple[tuple[str, str, int], ...]


class MeshBuffers(NamedTuple):
    streams: tuple[Stream, ...]
    buffers: tuple[Buffer, ...]
    indices: Buffer
    lines: Buffer | None
    uv_sets: int


def _format(leaf: Leaf) -> str:
    """The vertex format of a field. 8- and 16-bit integers become normalised if the shader wants floats."""
    kind = _KINDS[leaf.dtype.kind]
    return f"{kind}{leaf.dtype.itemsize * 8}" + "".join(f"x{side}" for side in leaf.shape if side > 1)


def stream_of(content: Layout, step_mode: str) -> Stream:
    row = content.rows()
    fields = tuple((".".join(leaf.path), _format(leaf), leaf.offset) for leaf in row.leaves)
    return Stream(row.stride, step_mode, fields)


def _check_shape_survives(mesh: Mesh) -> None:
    pieces = mesh.faces if len(mesh.faces) else mesh.lines
    if error := deformation(mesh.positions, pieces, np.zeros(3)):
        centre = mesh.bounds.mean(axis=0).round(3)
        cure = f"draw mesh.transformed(fx.translation({tuple((0 - centre).tolist())})), and fit the camera to that"
        if deformation(mesh.positions, pieces, centre):
            cure = "its parts lie too far apart for any one origin, so make a mesh of each place, and move that there"
        hint = f"shaders have float32, which would move its vertices by up to {error:.2g}; {cure}"
        raise invalid("drawing a mesh", "positions near the origin", hint)


def _upload(device: "Device", mesh: Mesh, uv_sets: int) -> MeshBuffers:
    """The standard attributes as one interleaved stream, and any others as a second."""
    _check_shape_survives(mesh)
    with np.errstate(over="ignore"):
        attributes = {name: a.astype("f4") if a.dtype == np.float64 else a for name, a in mesh.attributes.items()}
    uv_sets = len(UV_SETS) if attributes.keys() & UV_SETS else uv_sets
    layout = derive_vertex_buffer_layout(attributes.keys() & ATTRIBUTE_FORMATS.keys(), uv_sets)
    fields = tuple((ATTRIBUTE_NAMES[a["shader_location"]], a["format"], a["offset"]) for a in layout["attributes"])
    rows = np.zeros((len(mesh.positions), layout["array_stride"]), np.uint8)
    for name, format, offset in fields:
        if name in attributes:
            rows[:, offset : offset + VERTEX_FORMATS[format].size] = attributes[name].view(np.uint8)
    streams = [Stream(layout["array_stride"], "vertex", fields)]
    buffers = [device.buffer(rows.reshape(-1).data, label="mesh vertices")]
    if extras := {name: array for name, array in attributes.items() if name not in ATTRIBUTE_FORMATS}:
        records = np.empty(len(rows), [(name, array.dtype, array.shape[1:]) for name, array in extras.items()])
        for name, array in extras.items():
            records[name] = array
        buffers.append(device.buffer(records, label="mesh attributes"))
        streams.append(stream_of(about(buffers[-1]).layout, "vertex"))
    lines = device.buffer(mesh.lines, label="mesh lines") if len(mesh.lines) else None
    return MeshBuffers(tuple(streams), tuple(buffers), device.buffer(mesh.faces, label="mesh indices"), lines, uv_sets)


def uv_sets_wanted(inputs: Sequence[Varying]) -> int:
    """All sets if the shader wants any: a stand-in takes no room, and one upload then serves every such shader."""
    return len(UV_SETS) * any(wanted.name in UV_SETS for wanted in inputs)


def vertex_layouts(
    inputs: Sequence[Varying], streams: Sequence[Stream], doing: str
) -> list[tuple[int, dict[str, Any]]]:
    """For each stream that the shader reads: its number, and its layout with the shader's own locations."""
    offered = {
        name: (number, format, offset) for number, s in enumerate(streams) for name, format, offset in s.fields if name
    }
    unnamed = [(number, *stream.fields[0][1:]) for number, stream in enumerate(streams) if not stream.fields[0][0]]
    unmatched = sorted((wanted for wanted in inputs if wanted.name not in offered), key=lambda wanted: wanted.location)
    if unmatched and len(unmatched) != len(unnamed):
        wanted = unmatched[0]
        hint = "pass a mesh, or vertices= a structured array with that field"
        hint = f"nothing has that name; {suggest(wanted.name, offered) if offered else hint}"
        raise invalid(doing, f"data for the vertex input {wanted.name}: {wanted.type}", hint)
    offered |= {wanted.name: field for wanted, field in zip(unmatched, unnamed, strict=False)}
    attributes: dict[int, list[dict[str, Any]]] = {}
    for wanted in inputs:
        number, format, offset = offered[wanted.name]
        if wanted.scalar[0] == "f" and "int32" not in format:
            format = format.replace("int", "norm")
        where = f"for the vertex input {wanted.name}"
        if format not in VERTEX_FORMATS or VERTEX_FORMATS[format].scalar[0] != wanted.scalar[0]:
            raise invalid(doing, f"{wanted.type} values {where}", f"got {format}; convert the array")
        if "x" not in format and wanted.count > 1:
            raise invalid(doing, f"shape (n, {wanted.count}) {where}", "got one number a row")
        attribute = {"format": format, "offset": offset, "shader_location": wanted.location}
        attributes.setdefault(number, []).append(attribute)
    return [
        (number, {"array_stride": streams[number].stride, "step_mode": streams[number].step_mode, "attributes": listed})
        for number, listed in sorted(attributes.items())
    ]


def packed_stream(inputs: Sequence[Varying]) -> Stream:
    """The shader's inputs one after the other, in the order of their locations."""
    fields, offset = [], 0
    for wanted in sorted(inputs, key=lambda wanted: wanted.location):
        kind = _KINDS[wanted.scalar[0]]
        fields.append((wanted.name, f"{kind}32" + (f"x{wanted.count}" if wanted.count > 1 else ""), offset))
        offset += 4 * wanted.count
    return Stream(offset, "vertex", tuple(fields))


def _uploads(device: object) -> WeakKeyDictionary[Mesh, MeshBuffers]:
    return WeakKeyDictionary()


def mesh_buffers(device: "Device", mesh: Mesh, uv_sets: int) -> MeshBuffers:
    """Each device keeps a mesh's buffers for as long as the mesh lives."""
    uploads = runtime(device).kept(_uploads)
    if (uploaded := uploads.get(mesh)) is None or uploaded.uv_sets < uv_sets:
        uploaded = uploads[mesh] = _upload(device, mesh, uv_sets)
    return uploaded
