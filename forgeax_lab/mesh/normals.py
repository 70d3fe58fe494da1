"""Normals for meshes that come without."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

_BLOCK = 8192  # faces whose working arrays stay in the cache
_HASH = np.array([0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F, 0x165667B19E3779F9], "u8")


def face_areas(a: NDArray[Any], b: NDArray[Any], c: NDArray[Any]) -> NDArray[np.float64]:
    """The normal of each triangle with these corners, as long as twice its area."""
    (x, y, z), (u, v, w) = (np.subtract(corner.T, a.T, dtype="f8", order="C") for corner in (b, c))
    return np.array([y * w - z * v, z * u - x * w, x * v - y * u]).T


def are_sound(normals: NDArray[Any]) -> NDArray[np.bool_]:
    """Which have a direction. Files write zeros or NaN for one that they lack."""
    squares = np.einsum("ij,ij->i", normals, normals)
    return np.asarray((squares > 0) & (squares < np.inf))


def units(vectors: NDArray[Any], otherwise: ArrayLike = (0, 1, 0)) -> NDArray[Any]:
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
    result = vectors / np.where(lengths > 0, lengths, 1)[:, None]
    if not (lengths > 0).all():
        result = np.where(lengths[:, None] > 0, result, otherwise)
    return np.asarray(result)


def distinct(rows: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """The rows without repeats, and which of those each row is."""
    rows = np.ascontiguousarray(rows + rows.dtype.type(0))  # which makes -0 into 0
    keys = rows.view(f"V{rows.shape[1] * rows.itemsize}").ravel()
    _, examples, which = np.unique(keys, return_index=True, return_inverse=True)
    return rows[examples], which


def averaged(areas: NDArray[np.float64], keys: NDArray[np.intp], count: int) -> NDArray[np.float32]:
    """For each of `count` keys, the area-weighted normal of the triangles that have it at one of their corners."""
    sums = np.stack([np.bincount(keys.ravel(), areas[:, k].repeat(3), count) for k in range(3)], axis=1)
    return units(sums).astype("f4")


def flat_normals(positions: NDArray[Any], faces: NDArray[Any]) -> NDArray[np.float32]:
    """Each face's unit normal."""
    normals = np.empty(faces.shape, np.float32)
    for first in range(0, len(faces), _BLOCK):
        block = slice(first, first + _BLOCK)
        for axis, column in enumerate(units(face_areas(*positions.take(faces[block].T, axis=0))).T):
            normals[block, axis] = column  # quicker than rows of three
    return normals


def faceted(positions: NDArray[Any], faces: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any], NDArray[np.float32]]:
    """Give each face its own normal. The results: which vertex each new one is a copy of, the faces and the normals.

    Vertices keep their numbers, and are copied only for a face whose normal differs from that of their first.
    """
    normals, corners = flat_normals(positions, faces), faces.astype(np.intp)
    firsts = np.full(len(positions), faces.size - 1)
    np.minimum.at(firsts, corners.ravel(), np.arange(faces.size))
    owners, keys = firsts // 3, (normals + np.float32(0)).view("u4") @ _HASH
    differs = keys.take(owners).take(corners) != keys[:, None]
    places, renumbered = np.flatnonzero(differs), faces.copy()
    origins = np.concatenate([np.arange(len(positions)), corners[differs]])
    renumbered[differs] = np.arange(len(positions), len(origins), dtype=faces.dtype)
    return origins, renumbered, normals.take(np.concatenate([owners, places // 3]), axis=0)
