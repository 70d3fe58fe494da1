"""glTF 2.0 and GLB: the default scene, with each primitive placed by its nodes."""

import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...spec.errors import RhiWarning
from ..mesh import Mesh
from ..transforms import Matrix, scaling, translation
from .gltf_data import Document
from .source import MAX_ITEMS, Malformed, within

_POINTS, _TRIANGLES, _STRIP, _FAN = 0, 4, 5, 6
_NAMES = {
    "POSITION": "position",
    "NORMAL": "normal",
    "TANGENT": "tangent",
    "TEXCOORD_0": "uv",
    "COLOR_0": "color",
    "JOINTS_0": "skin_index",
    "WEIGHTS_0": "skin_weight",
}
_ABOUT_LOOKS = ("material", "texture", "lights", "quantization", "xmp")  # extensions that leave geometry readable
_MAX_PRIMITIVES = 100_000


def _transform(node: Any) -> Matrix:
    if "matrix" in node:
        return np.array(node["matrix"], "f8").reshape(4, 4).T
    matrix = np.eye(4)
    if "rotation" in node:
        x, y, z, w = np.array(node["rotation"], "f8") / np.linalg.norm(node["rotation"])
        cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
        matrix[:3, :3] += 2 * (w * cross + cross @ cross)
    return translation(node.get("translation", (0, 0, 0))) @ matrix @ scaling(node.get("scale", 1))


def _placed(document: Document) -> Iterator[tuple[Any, Matrix]]:
    """Each node that has a mesh, depth first, with its transform to the world."""
    root = document.root
    if not root.get("nodes"):
        yield from (({"mesh": index}, np.eye(4)) for index in range(len(root.get("meshes", ()))))
        return
    if root.get("scenes"):
        tops = document.item("scenes", root.get("scene", 0)).get("nodes", [])
    else:
        tops = sorted(set(range(len(root["nodes"]))) - {c for node in root["nodes"] for c in node.get("children", ())})
    waiting, seen = [(index, np.eye(4)) for index in reversed(tops)], set()
    while waiting:
        index, above = waiting.pop()
        if index in seen:
            raise Malformed(f"nodes[{index}] is reached twice, so its nodes are not a tree")
        seen.add(index)
        node = document.item("nodes", index)
        if "EXT_mesh_gpu_instancing" in node.get("extensions", ()):
            raise Malformed("it uses EXT_mesh_gpu_instancing; export it with a node for each instance")
        matrix = above @ _transform(node)
        if "mesh" in node:
            yield node, np.eye(4) if "skin" in node else matrix  # joints place a skinned mesh, and its node does not
        waiting += [(child, matrix) for child in reversed(node.get("children", ()))]


def _faces(indices: NDArray[Any], mode: int) -> NDArray[Any]:
    if mode in (_POINTS, _TRIANGLES):
        return indices[: len(indices) * bool(mode)]
    first = np.arange(max(len(indices) - 2, 0))
    odd = first % 2
    return indices[
        np.stack(
            [first, first + 1 + odd, first + 2 - odd] if mode == _STRIP else [first + 1, first + 2, 0 * first], axis=1
        )
    ]


def _primitive(document: Document, primitive: Any, weights: Any) -> Mesh:
    arrays = {key: document.array(index) for key, index in primitive["attributes"].items()}
    for weight, target in zip(weights, primitive.get("targets", ()), strict=False):
        for key in target.keys() & arrays.keys() if weight else ():
            moves = document.array(target[key])
            arrays[key] = arrays[key] + weight * np.pad(moves, [(0, 0), (0, arrays[key].shape[1] - moves.shape[1])])
    named = {
        _NAMES.get(key, key.replace("TEXCOORD_", "uv").lstrip("_").lower()): array for key, array in arrays.items()
    }
    positions = named.pop("position")
    indices = document.array(primitive["indices"]).ravel() if "indices" in primitive else np.arange(len(positions))
    return Mesh._from_file(positions, _faces(indices, primitive.get("mode", _TRIANGLES)), named, ())


def _scene(document: Document) -> Mesh:
    if not str(version := document.root["asset"]["version"]).startswith("2"):
        raise Malformed(f"it is glTF {version}; export it as glTF 2.0")
    for name in document.root.get("extensionsRequired", ()):
        if not any(word in name for word in _ABOUT_LOOKS):
            raise Malformed(f"it needs the extension {name}, which is not read; export it without that")
    found: list[tuple[str, Any, Any, Matrix]] = []
    total = lines = 0
    for node, matrix in _placed(document):
        mesh = document.item("meshes", node["mesh"])
        name = str(node.get("name") or mesh.get("name") or f"mesh {node['mesh']}")
        for number, primitive in enumerate(mesh["primitives"]):
            within(len(found) + lines + 1, _MAX_PRIMITIVES, "primitives")
            if primitive.get("mode", _TRIANGLES) not in (_POINTS, _TRIANGLES, _STRIP, _FAN):
                lines += 1
                continue
            accessors = [*primitive["attributes"].values(), *[primitive.get("indices")] * ("indices" in primitive)]
            accessors += [index for target in primitive.get("targets", ()) for index in target.values()]
            within(total := total + sum(map(document.count, accessors)), MAX_ITEMS, "indices and attribute values")
            weights = node.get("weights", mesh.get("weights", ()))
            found.append((name + f"/{number}" * (len(mesh["primitives"]) > 1), primitive, weights, matrix))
    if not found:
        raise Malformed("its scene has no triangles or points")
    if lines:
        warnings.warn(f"{lines} primitives of lines were left out: a mesh holds triangles", RhiWarning, stacklevel=4)
    return Mesh._merged(
        [(name, _primitive(document, p, weights).transformed(matrix)) for name, p, weights, matrix in found]
    )


def read(data: bytes, folder: Path) -> Mesh:
    try:
        return _scene(Document(data, folder))
    except KeyError as error:
        raise Malformed(f"{error} is missing or unknown where glTF needs it") from None
    except (TypeError, ValueError, AttributeError, IndexError, OverflowError) as error:
        raise Malformed(f"a value in it is not what glTF says: {error}") from None
