"""Move meshes' arrays, join them, and name the parts."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..spec.errors import invalid
from .vertex_layout import UV_SETS

Attributes = Mapping[str, NDArray[Any]]


def _units(vectors: NDArray[Any], before: NDArray[Any]) -> NDArray[Any]:
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return np.where(lengths > 0, vectors / np.maximum(lengths, 1e-300), before)


def moved(attributes: Attributes, faces: NDArray[Any], affine: NDArray[Any]) -> tuple[Attributes, NDArray[Any]]:
    linear, result = affine[:, :3], dict(attributes)
    sign = -1 if np.linalg.det(linear) < 0 else 1
    result["position"] = attributes["position"] @ linear.T + affine[:, 3]
    if (normals := attributes.get("normal")) is not None:
        cofactors = np.cross(linear[[1, 2, 0]], linear[[2, 0, 1]])  # unlike the inverse, they exist for a flattening
        result["normal"] = _units(normals @ cofactors.T * sign, normals)
    if (tangents := attributes.get("tangent")) is not None:
        result["tangent"] = np.hstack([_units(tangents[:, :3] @ linear.T, tangents[:, :3]), tangents[:, 3:] * sign])
    return result, faces if sign > 0 else faces[:, [0, 2, 1]]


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


def joined(pieces: Sequence[tuple[Attributes, NDArray[Any]]]) -> tuple[Attributes, NDArray[Any]]:
    examples = {name: array for attributes, _ in pieces for name, array in attributes.items()}
    firsts = np.cumsum([0, *(len(attributes["position"]) for attributes, _ in pieces)], dtype="u4")
    return (
        {
            name: np.concatenate([_or_stand_in(given, name, like) for given, _ in pieces])
            for name, like in examples.items()
        },
        np.concatenate([faces + first for (_, faces), first in zip(pieces, firsts, strict=False)]),
    )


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
