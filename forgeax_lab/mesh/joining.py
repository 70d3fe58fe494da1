"""Move meshes' arrays, join them, and name the parts."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..spec.errors import invalid
from .normals import units
from .vertex_layout import UV_SETS

Attributes = Mapping[str, NDArray[Any]]


def _times(matrices: NDArray[Any], vectors: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(vectors @ matrices.T if matrices.ndim == 2 else np.einsum("nij,nj->ni", matrices, vectors))


def moved(attributes: Attributes, faces: NDArray[Any], affine: NDArray[Any]) -> tuple[Attributes, NDArray[Any]]:
    """By one 3x4 matrix, or by one for each vertex."""
    linear, result = affine[..., :3], dict(attributes)
    sign = np.where(np.linalg.det(linear) < 0, -1, 1)[..., None]
    result["position"] = _times(linear, attributes["position"]) + affine[..., 3]
    if (normals := attributes.get("normal")) is not None:
        # Unlike the inverse, the cofactors exist for a flattening.
        cofactors = np.cross(linear[..., [1, 2, 0], :], linear[..., [2, 0, 1], :])
        result["normal"] = units(_times(cofactors, normals) * sign, normals)
    if (tangents := attributes.get("tangent")) is not None:
        result["tangent"] = np.hstack([units(_times(linear, tangents[:, :3]), tangents[:, :3]), tangents[:, 3:] * sign])
    if (sign > 0).all():
        return result, faces
    mirrored = sign < 0 if affine.ndim == 2 else sign[faces].sum(axis=1) < 0
    return result, np.where(mirrored, faces[:, [0, 2, 1]], faces)


def _or_stand_in(attributes: Attributes, name: str, like: NDArray[Any]) -> NDArray[Any]:
    if name in UV_SETS:  # as on the draw path: the nearest set before it, or else the first that there is
        at = UV_SETS.index(name)
        name = next((other for other in (*UV_SETS[at::-1], *UV_SETS[at:]) if other in attributes), name)
    if name not in attributes:
        return np.full((len(attributes["position"]), *like.shape[1:]), name == "color", like.dtype)
    if attributes[name].shape[1:] != like.shape[1:]:
        hint = f"got rows of shape {like.shape[1:]} and {attributes[name].shape[1:]}"
        raise invalid("merging meshes", f"one shape for {name} in every part", hint)
    return attributes[name]


def joined(pieces: Sequence[Attributes]) -> Attributes:
    examples = {name: array for attributes in pieces for name, array in attributes.items()}
    return {
        name: np.concatenate([_or_stand_in(given, name, like) for given in pieces]) for name, like in examples.items()
    }


def part_ranges(starts: Sequence[tuple[str, int]], face_count: int) -> dict[str, range]:
    """The faces from each start to the next. A part with none is left out, and a repeated name gains a number."""
    ranges: dict[str, range] = {}
    repeats: Counter[str] = Counter()
    for (name, first), (_, stop) in zip([("", 0), *starts], [*starts, ("", face_count)], strict=True):
        if stop > first:
            key = name = name or "default"
            while key in ranges:
                repeats[name] += 1
                key = f"{name} ({repeats[name] + 1})"
            ranges[key] = range(first, stop)
    return ranges
