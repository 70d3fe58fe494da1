"""From polygons, whose corners may each have values of their own, to triangles over vertices."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..mesh import Mesh, check_positions, narrowed
from ..normals import are_sound, averaged, distinct, face_areas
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


def check_vertices(indices: NDArray[Any], count: int, what: str) -> None:
    if indices.size and not 0 <= indices.min() <= indices.max() < count:
        worst = indices.min() if indices.min() < 0 else indices.max()
        raise Malformed(f"a {what} names vertex {worst}, counting from 0, and there are {count:,}")


def measured(positions: NDArray[Any], *users: NDArray[Any]) -> NDArray[np.bool_] | None:
    """Which vertices to keep, if not all. Scanners write NaN where they saw nothing, and nothing then uses it."""
    if np.isfinite(positions).all():
        return None
    kept = np.asarray(np.isfinite(positions).all(axis=1))
    if not all(kept[indices].all() for indices in users):
        return None  # so that the error gives the vertex the file's own number
    if not kept.any():
        raise Malformed("none of its vertices is finite")
    return kept


def _grouped_normals(
    positions: NDArray[Any], corners: Indices, counts: Indices, triangles: Indices, groups: Indices
) -> tuple[NDArray[np.float32], Indices]:
    """A table, and a row for each corner. Polygons of one smoothing group share normals, and group 0 is flat."""
    keys, group = np.repeat(-1 - np.arange(len(counts)), counts), np.repeat(groups, counts)
    if groups.any():
        keys = np.where(group > 0, distinct(positions)[1][corners] + group * len(positions), keys)
    used, keys = np.unique(keys, return_inverse=True)
    areas, at = face_areas(*positions[corners[triangles.T]]), keys[triangles]
    table, rows = distinct(averaged(areas, at, len(used)))
    return table, rows[keys]


def assemble(
    positions: NDArray[Any],
    corners: Indices,
    counts: Indices,
    of_vertices: Mapping[str, NDArray[Any]],
    of_corners: Mapping[str, tuple[NDArray[Any], Indices]],
    parts: Sequence[tuple[str, int]] = (),
    lines: NDArray[Any] | None = None,
    groups: Indices | None = None,
) -> Mesh:
    """A mesh of polygons with `counts` corners each. `parts` names where each run of polygons begins.

    `of_corners` has, for each attribute, a table and a row of it for each corner. A vertex whose corners disagree is
    split; its copies come after the file's own vertices, which keep their numbers. Corners that have no normal get
    one from their polygon's smoothing group in `groups`.
    """
    lines = np.empty((0, 2), np.intp) if lines is None else lines.astype(np.intp)
    check_vertices(corners, len(positions), "face")
    check_vertices(lines, len(positions), "line")
    attributes, of_corners = dict(of_vertices), dict(of_corners)
    starts = np.concatenate([[0], np.cumsum(np.maximum(counts - 2, 0))])
    if not (whole := counts >= 3).all():  # some programs write a loose edge as a face
        lines = np.concatenate([lines, corners[np.repeat(counts == 2, counts)].reshape(-1, 2)])
        used = np.repeat(whole, counts)
        of_corners = {name: (table, rows[used]) for name, (table, rows) in of_corners.items()}
        corners, counts, groups = corners[used], counts[whole], None if groups is None else groups[whole]
    if (kept := measured(positions, corners, lines)) is not None:
        numbers = np.cumsum(kept) - 1
        positions, corners, lines = positions[kept], numbers[corners], numbers[lines]
        attributes = {name: values[kept] for name, values in attributes.items()}
    positions = narrowed(check_positions(positions, "loading a mesh"), corners)
    triangles = triangulate(positions, corners, counts)
    if groups is not None and corners.size:
        table, rows = of_corners.get("normal", (np.zeros((1, 3)), np.zeros_like(corners)))
        if not (sound := are_sound(table)[rows]).all():
            made, which = _grouped_normals(positions, corners, counts, triangles, groups)
            of_corners["normal"] = np.concatenate([table, made]), np.where(sound, rows, len(table) + which)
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
    named = [(name, int(starts[at])) for name, at in parts]
    return Mesh._from_file({**attributes, "position": positions}, corners[triangles], named, lines)


def from_top_left(uv: NDArray[Any]) -> NDArray[Any]:
    """OBJ and PLY count v from the bottom."""
    return uv * (1, -1) + (0, 1)
