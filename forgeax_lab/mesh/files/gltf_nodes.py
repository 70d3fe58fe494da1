"""Where a glTF's nodes put its meshes and the joints of its skins."""

from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..transforms import Matrix, scaling, translation
from .gltf_data import Document
from .source import MAX_ITEMS, Malformed, within


class Placed(NamedTuple):
    """A node that has a mesh. `matrix` takes that to the world, or else `joints` do, one for each of its skin's."""

    node: Any
    matrix: Matrix
    joints: NDArray[np.float64] | None = None


def _transform(node: Any) -> Matrix:
    if "matrix" in node:
        return np.array(node["matrix"], "f8").reshape(4, 4).T
    matrix = np.eye(4)
    if "rotation" in node:
        x, y, z, w = np.array(node["rotation"], "f8") / (np.linalg.norm(node["rotation"]) or 1)
        cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
        matrix[:3, :3] += 2 * (w * cross + cross @ cross)
    if "translation" in node:
        matrix = translation(node["translation"]) @ matrix
    return matrix @ scaling(node["scale"]) if "scale" in node else matrix


class Nodes:
    def __init__(self, document: Document) -> None:
        self._document = document
        self._joints, self._everywhere = cache(self._skin), cache(lambda: dict(self._walk(self._roots())))

    def _roots(self) -> list[int]:
        nodes = self._document.root["nodes"]
        return sorted(set(range(len(nodes))) - {child for node in nodes for child in node.get("children", ())})

    def _walk(self, tops: list[int]) -> Iterator[tuple[int, Matrix]]:
        """Each node from these down, depth first, with its transform to the world."""
        waiting, seen = [(index, np.eye(4)) for index in reversed(tops)], set()
        while waiting:
            index, above = waiting.pop()
            if index in seen:
                raise Malformed(f"nodes[{index}] is reached twice, so its nodes are not a tree")
            seen.add(index)
            node = self._document.item("nodes", index)
            yield index, (matrix := above @ _transform(node))
            waiting += [(child, matrix) for child in reversed(node.get("children", ()))]

    def _skin(self, index: int) -> NDArray[np.float64]:
        """The pose that the nodes have. A joint need not be in the scene."""
        skin = self._document.item("skins", index)
        joints = np.array([self._everywhere()[joint] for joint in skin["joints"]])
        if "inverseBindMatrices" not in skin:
            return joints
        return np.asarray(
            joints @ self._values(skin["inverseBindMatrices"])[: len(joints)].reshape(-1, 4, 4).swapaxes(1, 2)
        )

    def _values(self, accessor: int) -> NDArray[Any]:
        within(16 * self._document.count(accessor), MAX_ITEMS, "values in an accessor of transforms")
        return self._document.array(accessor)

    def _instances(self, attributes: Any) -> Iterator[Matrix]:
        """The transforms of EXT_mesh_gpu_instancing."""
        names = [name for name in ("translation", "rotation", "scale") if name.upper() in attributes]
        for row in zip(*(self._values(attributes[name.upper()]) for name in names), strict=True):
            yield _transform(dict(zip(names, row, strict=True)))

    def placed(self) -> Iterator[Placed]:
        """The meshes of the default scene."""
        document, root = self._document, self._document.root
        if not root.get("nodes"):
            yield from (Placed({"mesh": index}, np.eye(4)) for index in range(len(root.get("meshes", ()))))
            return
        tops = document.item("scenes", root.get("scene", 0)).get("nodes", []) if root.get("scenes") else self._roots()
        for index, matrix in self._walk(tops):
            if "mesh" not in (node := document.item("nodes", index)):
                continue
            if instancing := node.get("extensions", {}).get("EXT_mesh_gpu_instancing"):
                yield from (Placed(node, matrix @ own) for own in self._instances(instancing["attributes"]))
            else:
                yield Placed(node, matrix, self._joints(node["skin"]) if "skin" in node else None)
