"""Generated shapes, as positions, faces, normals and UVs. Faces run counter-clockwise seen from outside."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Arrays = tuple[NDArray[Any], NDArray[Any], NDArray[Any], NDArray[Any]]


def _grid(columns: int, rows: int) -> tuple[NDArray[Any], NDArray[Any]]:
    """UVs from the top left, and two triangles for each cell."""
    u, v = np.meshgrid(np.linspace(0, 1, columns + 1), np.linspace(0, 1, rows + 1))
    corners = (np.arange(rows)[:, None] * (columns + 1) + np.arange(columns)).reshape(-1, 1)
    faces = corners + np.array([0, columns + 1, columns + 2, 0, columns + 2, 1])
    return np.stack([u.ravel(), v.ravel()], axis=1), faces.reshape(-1, 3)


def _circle(turns: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Sine and cosine, exactly the same at 0 and at 1 turn, so that a seam closes."""
    angle = 2 * np.pi * (turns % 1)
    return np.sin(angle).round(15), np.cos(angle).round(15)


def plane(size: float) -> Arrays:
    uv, faces = _grid(1, 1)
    positions = np.insert(uv - 0.5, 1, 0, axis=1) * size
    return positions, faces, np.tile((0.0, 1.0, 0.0), (4, 1)), uv


def cube(size: float) -> Arrays:
    uv, faces = _grid(1, 1)
    normals = np.repeat(np.concatenate([np.eye(3), -np.eye(3)]), 4, axis=0)
    down = np.where(normals[:, 1:2] == 0, (0, -1, 0), normals[:, [0, 2, 1]])
    uv = np.tile(uv, (6, 1))
    positions = normals / 2 + (uv[:, :1] - 0.5) * np.cross(normals, down) + (uv[:, 1:] - 0.5) * down
    return positions * size, np.concatenate([faces + 4 * side for side in range(6)]), normals, uv


def sphere(radius: float, segments: int) -> Arrays:
    uv, faces = _grid(segments, max(2, segments // 2))
    (sin_u, cos_u), (sin_v, cos_v) = _circle(uv[:, 0]), _circle(uv[:, 1] / 2)
    normals = np.stack([sin_v * sin_u, cos_v, sin_v * cos_u], axis=1)
    at_poles = (sin_v[faces] == 0).sum(axis=1) == 2
    return normals * radius, faces[~at_poles], normals, uv


def torus(radius: float, thickness: float, segments: int) -> Arrays:
    uv, faces = _grid(segments, max(3, segments // 2))
    (sin_u, cos_u), (sin_v, cos_v) = _circle(uv[:, 0]), _circle(uv[:, 1])
    normals = np.stack([sin_v * sin_u, cos_v, sin_v * cos_u], axis=1)
    return radius * np.stack([sin_u, 0 * sin_u, cos_u], axis=1) + thickness * normals, faces, normals, uv


def frustum(top: float, bottom: float, height: float, segments: int) -> Arrays:
    """Six rings from the top's centre to the bottom's. Each rim is two of them, so that its edge is sharp."""
    uv, faces = _grid(segments, 5)
    ring = np.arange(6).repeat(segments + 1)
    slant = np.array([height, bottom - top]) / np.hypot(height, bottom - top)
    radii, y = np.array([0, top, top, bottom, bottom, 0])[ring], np.where(ring < 3, height, -height) / 2
    out, up = np.array([(0, 1), (0, 1), slant, slant, (0, -1), (0, -1)])[ring].T
    sin_u, cos_u = _circle(uv[:, 0])
    positions = np.stack([radii * sin_u, y, radii * cos_u], axis=1)
    uv[:, 1] = ring >= 3
    caps = np.abs(up) == 1
    uv[caps] = 0.5 + positions[caps][:, [0, 2]] / (2 * bottom)
    corners = positions[faces]
    has_area = (corners != np.roll(corners, 1, axis=1)).any(axis=2).all(axis=1)
    return positions, faces[has_area], np.stack([out * sin_u, up, out * cos_u], axis=1), uv
