"""From polygons, whose corners may each have values of their own, to triangles over vertices."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..mesh import Mesh, check_positions
from .source import Malformed, within

Indices = NDArray[np.intp]
_MAX_CONCAVE = 20_000  # corners; cutting ears may take time that grows with their square


def counting(counts: Indices) -> Indices:
    """0, 1, ... counts[0] - 1, then 0, 1, ... counts[1] - 1, and so on."""
    return np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)


def _ears(points: NDArray[np.float64], normal: NDArray[np.float64]) -> Indices:
    from mapbox_earcut import triangulate_float64

    within(len(points), _MAX_CONCAVE, "corners in a concave polygon")
    flat = np.delete(points, np.abs(normal).argmax(), axis=1).copy()
    triangles = triangulate_float64(flat, np.array([len(flat)], "u4")).reshape(-1, 3)
    return np.sort(triangles, axis=1).astype(np.intp)  # in the outline's order, which is its winding


def triangulate(positions: NDArray[Any], corners: Indices, counts: Indices) -> Indices:
    """Rows of three places in `corners`: for each polygon in turn, two triangles fewer than it has corners."""
    if (counts == 3).all():
        return np.arange(len(corners)).reshape(-1, 3)
    firsts, rows = np.cumsum(counts) - counts, np.cumsum(counts - 2) - (counts - 2)
    apex = np.repeat(firsts, counts - 2)
    second = apex + counting(counts - 2) + 1
    triangles = np.stack([apex, second, second + 1], axis=1)
    a, b, c = positions.astype("f8")[corners[triangles.T]]
    areas = np.cross(b - a, c - a)
    normals = np.add.reduceat(areas, rows)
    # A fan covers its polygon exactly if none of its triangles faces the other way.
    folded = np.logical_or.reduceat((areas * np.repeat(normals, counts - 2, axis=0)).sum(axis=1) < 0, rows)
    for polygon in np.flatnonzero(folded):
        first, count, row = firsts[polygon], counts[polygon], rows[polygon]
        ears = first + _ears(positions[corners[first : first + count]].astype("f8"), normals[polygon])
        triangles[row : row + count - 2] = first  # corners in a line leave triangles with no area
        triangles[row : row + min(len(ears), count - 2)] = ears[: count - 2]
    return triangles


def assemble(
    positions: NDArray[Any],
    corners: Indices,
    counts: Indices,
    of_vertices: Mapping[str, NDArray[Any]],
    of_corners: Mapping[str, tuple[NDArray[Any], Indices]],
    parts: Sequence[tuple[str, int]] = (),
) -> Mesh:
    """A mesh of polygons with `counts` corners each. `parts` names where each run of polygons begins.

    `of_corners` has, for each attribute, a table and a row of it for each corner. A vertex whose corners disagree is
    split; its copies come after the file's own vertices, which keep their numbers.
    """
    if (counts < 3).any():
        face = int((counts < 3).argmax())
        raise Malformed(f"face {face} has {counts[face]} corners; is the file cut short?")
    if corners.size and not 0 <= corners.min() <= corners.max() < len(positions):
        worst = corners.min() if corners.min() < 0 else corners.max()
        raise Malformed(f"a face names vertex {worst}, counting from 0, and there are {len(positions):,}")
    positions = check_positions(positions, "loading a mesh")
    triangles, attributes = triangulate(positions, corners, counts), dict(of_vertices)
    if of_corners and corners.size:
        kind = corners
        for table, rows in of_corners.values():
            _, examples, kind = np.unique(kind * len(table) + rows, return_index=True, return_inverse=True)
        vertices = corners[examples]
        copies = np.diff(vertices, prepend=-1) == 0
        numbers = np.where(copies, len(positions) + np.cumsum(copies) - 1, vertices)
        origins = np.concatenate([np.arange(len(positions)), vertices[copies]])
        positions, corners = positions[origins], numbers[kind]
        attributes = {name: values[origins] for name, values in attributes.items()}
        for name, (table, rows) in of_corners.items():
            attributes[name] = np.zeros((len(positions), table.shape[1]))
            attributes[name][numbers] = table[rows[examples]]
    starts = np.concatenate([[0], np.cumsum(counts - 2)])
    return Mesh._from_file(positions, corners[triangles], attributes, [(name, int(starts[at])) for name, at in parts])


def from_top_left(uv: NDArray[Any]) -> NDArray[Any]:
    """OBJ and PLY count v from the bottom."""
    return uv * (1, -1) + (0, 1)
