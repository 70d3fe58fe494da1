"""trimesh's meshes, known by what they have: the library is not imported."""

from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from ..wgsl.host.convert import Given


class Trimesh(Protocol):
    @property
    def vertices(self) -> ArrayLike: ...

    @property
    def faces(self) -> ArrayLike: ...


def is_trimesh(value: object) -> bool:
    return all(hasattr(type(value), name) for name in ("vertices", "faces", "visual"))


def _known_normals(mesh: Given) -> Any:
    """Asking for `vertex_normals` would compute absent ones, and slowly where there is no scipy."""
    return getattr(mesh, "_cache", {"vertex_normals": None})["vertex_normals"]


def fingerprint(mesh: Given) -> tuple[int, ...]:
    """It changes when the mesh is edited. trimesh keeps these hashes until then, and `kind` notices new colours."""
    return hash(mesh), hash(mesh.visual.kind), hash(mesh.visual), id(_known_normals(mesh))


def arrays_of(mesh: Given) -> tuple[Any, Any, dict[str, Any]]:
    """Its positions, faces and attributes."""
    visual, positions, faces = mesh.visual, np.asarray(mesh.vertices), np.asarray(mesh.faces).reshape(-1, 3)
    attributes = {} if (normals := _known_normals(mesh)) is None else {"normal": normals}
    if (uv := getattr(visual, "uv", None)) is not None:
        attributes["uv"] = np.asarray(uv) * (1, -1) + (0, 1)  # its origin is bottom left
    if visual.kind == "vertex":
        attributes["color"] = visual.vertex_colors
    elif visual.kind == "face":
        corners = {name: array[faces.ravel()] for name, array in attributes.items()}
        return positions[faces.ravel()], None, {**corners, "color": np.repeat(visual.face_colors, 3, axis=0)}
    return positions.reshape(-1, 3), faces, attributes
