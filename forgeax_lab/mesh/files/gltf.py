"""glTF 2.0 and GLB: the default scene, with each primitive placed by its nodes."""

import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...spec.errors import RhiWarning
from ..joining import moved
from ..mesh import Mesh, check_faces
from ..normals import faceted, units
from ..transforms import translation
from .gltf_data import Document, natural
from .gltf_nodes import Nodes, Placed
from .polygons import check_vertices, measured
from .source import MAX_ITEMS, Malformed, within

_POINTS, _LINES, _LOOP, _LINE_STRIP, _TRIANGLES, _STRIP, _FAN = range(7)
_LINE_MODES = (_LINES, _LOOP, _LINE_STRIP)
_NAMES = {
    "POSITION": "position",
    "NORMAL": "normal",
    "TANGENT": "tangent",
    "TEXCOORD_0": "uv",
    "COLOR_0": "color",
    "JOINTS_0": "skin_index",
    "WEIGHTS_0": "skin_weight",
}
# Extensions that leave geometry readable.
_READABLE = ("material", "texture", "lights", "quantization", "xmp", "instancing", "CESIUM_RTC")
_MAX_PRIMITIVES = 100_000
# CESIUM_RTC's centre is in the Earth's frame, where z is up, and the scene around it has glTF's y up.
_Z_UP = np.array([[1, 0, 0, 0], [0, 0, -1, 0], [0, 1, 0, 0], [0, 0, 0, 1]])


def _lines(indices: NDArray[Any], mode: int) -> NDArray[Any]:
    if mode in (_LOOP, _LINE_STRIP):
        return np.stack([indices, np.roll(indices, -1)], axis=1)[: len(indices) - (mode == _LINE_STRIP)]
    return indices[: len(indices) * (mode == _LINES)].reshape(-1, 2)


def _faces(indices: NDArray[Any], mode: int) -> NDArray[Any]:
    if mode <= _TRIANGLES:
        return indices[: len(indices) * (mode == _TRIANGLES)]
    first = np.arange(max(len(indices) - 2, 0))
    odd = first % 2
    return indices[
        np.stack(
            [first, first + 1 + odd, first + 2 - odd] if mode == _STRIP else [first + 1, first + 2, 0 * first], axis=1
        )
    ]


def _texture_uses(owner: Any) -> Iterator[Any]:
    """The textures that a material names, with the base colour's first."""
    for key in sorted(owner, key=lambda key: key not in ("pbrMetallicRoughness", "baseColorTexture", "diffuseTexture")):
        if isinstance(owner[key], dict) and key != "extras":
            yield from [owner[key]] if key.endswith("Texture") else _texture_uses(owner[key])


def _transform_uvs(arrays: dict[str, Any], material: Any) -> None:
    """KHR_texture_transform. Each UV set takes the transform of the first texture that reads it."""
    transforms: dict[str, Any] = {}
    for use in _texture_uses(material):
        given = use.get("extensions", {}).get("KHR_texture_transform", {})
        transforms.setdefault(f"TEXCOORD_{given.get('texCoord', use.get('texCoord', 0))}", given)
    for key, given in transforms.items():
        if given and key in arrays:
            cos, sin = np.cos(given.get("rotation", 0)), np.sin(given.get("rotation", 0))
            scaled = arrays[key] * np.array(given.get("scale", (1, 1)), "f8")
            arrays[key] = scaled @ np.array([[cos, -sin], [sin, cos]]) + given.get("offset", (0, 0))


def _morph(document: Document, arrays: dict[str, Any], targets: Any, weights: Any) -> None:
    for weight, target in zip(weights, targets, strict=False):
        for key in target.keys() & arrays.keys() if weight else ():
            moves = float(weight) * document.array(target[key])
            arrays[key] = arrays[key] + np.pad(moves, [(0, 0), (0, arrays[key].shape[1] - moves.shape[1])])
    for key in arrays.keys() & {"NORMAL", "TANGENT"} if any(weights) else ():
        arrays[key] = np.hstack([units(arrays[key][:, :3], 0), arrays[key][:, 3:]])


def _skinning(arrays: dict[str, Any], joints: NDArray[np.float64]) -> NDArray[np.float64]:
    """Each vertex's 3x4 matrix: the weighted mean of its joints'."""
    sets = [key.removeprefix("JOINTS") for key in arrays if key.startswith("JOINTS_")]
    which, weights = (np.hstack([arrays[kind + number] for number in sets]) for kind in ("JOINTS", "WEIGHTS"))
    which, weights = np.where(weights > 0, which, 0).astype(np.intp), weights.astype("f8")
    if which.max(initial=0) >= len(joints):
        raise Malformed(f"a vertex names joint {which.max()}, counting from 0, and its skin has {len(joints)}")
    weights[~weights.any(axis=1), 0] = 1
    weights /= weights.sum(axis=1, keepdims=True)
    return np.asarray(sum(joints[j, :3] * w[:, None, None] for j, w in zip(which.T, weights.T, strict=True)))


def _primitive(document: Document, primitive: Any, placed: Placed, weights: Any) -> Mesh:
    arrays = {key: document.array(index) for key, index in primitive["attributes"].items()}
    if len({len(array) for array in arrays.values()}) > 1:
        raise Malformed("the attributes of a primitive differ in their counts")
    _morph(document, arrays, primitive.get("targets", ()), weights)
    if "material" in primitive and "TEXCOORD_0" in arrays and document.root.get("materials"):
        _transform_uvs(arrays, document.item("materials", primitive["material"]))
    named: Any = {
        _NAMES.get(key, key.replace("TEXCOORD_", "uv").lstrip("_").lower()): array for key, array in arrays.items()
    }
    count, mode = len(named["position"]), primitive.get("mode", _TRIANGLES)
    indices = document.array(primitive["indices"]).ravel() if "indices" in primitive else np.arange(count)
    faces, lines = check_faces(_faces(indices, mode), count, "loading a mesh"), _lines(indices, mode)
    check_vertices(lines, count, "line")
    matrix = placed.matrix
    if placed.joints is not None and "JOINTS_0" in arrays:  # joints place a skinned mesh, and its node does not
        (named, faces), matrix = moved(named, faces, _skinning(arrays, placed.joints)), np.eye(4)
    if (kept := measured(named["position"], faces, lines)) is not None:
        numbers = np.cumsum(kept, dtype=np.uint32) - np.uint32(1)
        named, faces, lines = {name: array[kept] for name, array in named.items()}, numbers[faces], numbers[lines]
    if "normal" not in named and len(faces):
        origins, faces, normals = faceted(named["position"], faces)
        named = {name: array.take(origins, axis=0) for name, array in named.items()}
        return Mesh._made({**named, "normal": normals}, faces, ()).transformed(matrix)
    return Mesh._from_file(named, faces, (), lines).transformed(matrix)


def _scene(document: Document) -> Mesh:
    if not str(version := document.root["asset"]["version"]).startswith("2"):
        raise Malformed(f"it is glTF {version}; export it as glTF 2.0")
    for name in document.root.get("extensionsRequired", ()):
        if not any(word in name for word in _READABLE):
            raise Malformed(f"it needs the extension {name}, which is not read; export it without that")
    surfaces: list[tuple[str, Any, Placed, Any]] = []
    lines: list[tuple[str, Any, Placed, Any]] = []
    total = primitives = 0
    for placed in Nodes(document).placed():
        node, mesh = placed.node, document.item("meshes", placed.node["mesh"])
        name = str(node.get("name") or mesh.get("name") or f"mesh {node['mesh']}")
        for number, primitive in enumerate(mesh["primitives"]):
            within(primitives := primitives + 1, _MAX_PRIMITIVES, "primitives")
            if "POSITION" not in primitive.get("attributes", ()):
                continue
            if (mode := natural(primitive.get("mode", _TRIANGLES), "a mode")) > _FAN:
                raise Malformed(f"a primitive has the mode {mode}, and they run from 0 to {_FAN}")
            accessors = [*primitive["attributes"].values(), *[primitive.get("indices")] * ("indices" in primitive)]
            accessors += [index for target in primitive.get("targets", ()) for index in target.values()]
            within(total := total + sum(map(document.count, accessors)), MAX_ITEMS, "indices and attribute values")
            weights = node.get("weights", mesh.get("weights", ()))
            part = name + f"/{number}" * (len(mesh["primitives"]) > 1)
            (lines if mode in _LINE_MODES else surfaces).append((part, primitive, placed, weights))
    if not surfaces and not lines:
        raise Malformed("its scene has no triangles, lines or points")
    if surfaces and lines:
        message = f"{len(lines)} primitives of lines were left out from among the triangles"
        warnings.warn(message, RhiWarning, stacklevel=4)
    scene = Mesh._merged([(name, _primitive(document, p, at, w)) for name, p, at, w in surfaces or lines])
    if tile := document.root.get("extensions", {}).get("CESIUM_RTC"):
        return scene.transformed(translation(tile["center"]) @ _Z_UP)
    return scene


def read(data: bytes, folder: Path) -> Mesh:
    try:
        return _scene(Document(data, folder))
    except KeyError as error:
        raise Malformed(f"{error} is missing or unknown where glTF needs it") from None
    except (TypeError, ValueError, AttributeError, IndexError, OverflowError) as error:
        raise Malformed(f"a value in it is not what glTF says: {error}") from None
