"""The one way in which a mesh's attributes are interleaved."""

from collections.abc import Iterable
from typing import Any

from ..spec.errors import brief, invalid, suggest
from ..spec.formats import VERTEX_FORMATS

UV_SETS = ("uv", *(f"uv{number}" for number in range(1, 8)))
# In the order of their shader locations.
ATTRIBUTE_FORMATS = {
    "position": "float32x3",
    "normal": "float32x3",
    "uv": "float32x2",
    "tangent": "float32x4",
    "skin_index": "uint16x4",
    "skin_weight": "float32x4",
    **dict.fromkeys(UV_SETS[1:], "float32x2"),
    "color": "float32x4",
}
ATTRIBUTE_NAMES = tuple(ATTRIBUTE_FORMATS)


def derive_vertex_buffer_layout(attributes: Iterable[str], shader_uv_set_count: int = 0) -> dict[str, Any]:
    """The vertex buffer layout, for slot 0, of a mesh with these attributes.

    A UV set that the shader wants and the mesh lacks reads the nearest set before it. For a mesh with none, each
    vertex gets 8 zero bytes more, which every set reads.
    """
    doing, names = "deriving a vertex layout", set(attributes)
    for name in names - ATTRIBUTE_FORMATS.keys():
        raise invalid(doing, "the standard attributes", f"got {brief(name)}; {suggest(name, ATTRIBUTE_NAMES)}")
    if shader_uv_set_count not in range(len(UV_SETS) + 1):
        raise invalid(doing, f"a shader_uv_set_count from 0 to {len(UV_SETS)}", f"got {brief(shader_uv_set_count)}")
    offsets, stride = {}, 0
    for name in ATTRIBUTE_NAMES:
        if name in names:
            offsets[name], stride = stride, stride + VERTEX_FORMATS[ATTRIBUTE_FORMATS[name]].size
    last = next((offsets[name] for name in UV_SETS if name in names), stride)
    if shader_uv_set_count and last == stride:
        stride += 8
    for name in UV_SETS[: int(shader_uv_set_count)]:
        last = offsets.setdefault(name, last)
    listed = [
        {"format": ATTRIBUTE_FORMATS[name], "offset": offsets[name], "shader_location": location}
        for location, name in enumerate(ATTRIBUTE_NAMES)
        if name in offsets
    ]
    return {"array_stride": stride, "step_mode": "vertex", "attributes": listed}
