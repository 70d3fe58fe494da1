"""Positions that float32 would spoil, such as map coordinates, where its steps are half a metre."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .errors import invalid

Geometry = tuple[NDArray[Any], NDArray[Any] | None]  # positions, and faces if they are known

_ROUNDING = 2.0**-24  # of a float32, as a share of its size
_SHARE, _LENGTH = 2.0**-14, 2.0**-12  # what rounding may cost: a share of the mesh, and a quarter of a millimetre
_UNSEEN = 2.0**-8  # a length that never shows in a large mesh, however small a triangle is
_PIXEL = 2.0**-10  # and a share that does not, in a small mesh that fills a picture
_VISIBLE, _COARSE, _FINE = 0.05, 2.0**-5, 2.0**-10  # see `_allowance`
_NEEDLE = 32  # a triangle's size is its shortest side, or its longest divided by this
_SAMPLE = 64  # faces


def bounds_of(positions: NDArray[Any]) -> NDArray[Any]:
    """The low and the high corner."""
    columns = positions.T if len(positions) else np.zeros((3, 1), positions.dtype)
    return np.array([[column.min() for column in columns], [column.max() for column in columns]])


def in_use(count: int, *users: NDArray[Any]) -> NDArray[np.bool_]:
    """Which of `count` vertices these faces or lines name."""
    used = np.zeros(count, bool)
    for indices in users:
        used[indices.ravel()] = True
    return used


def used_bounds(positions: NDArray[Any], *users: NDArray[Any] | None) -> NDArray[Any]:
    """The bounds of the vertices that these faces or lines name, or of all if there are none."""
    given = [indices for indices in users if indices is not None and indices.size]
    if not given or (used := in_use(len(positions), *given)).all():
        return bounds_of(positions)
    return bounds_of(positions.compress(used, axis=0))


def is_far(bounds: NDArray[Any]) -> bool:
    """Whether float32 is too coarse for what lies in this box."""
    low, high = bounds.tolist()
    size = max(b - a for a, b in zip(low, high, strict=True))
    return bool(max(-min(low), max(high)) * _ROUNDING > min(size * _SHARE or _LENGTH, _LENGTH))


def lies_far(positions: NDArray[Any], faces: NDArray[Any] | None = None) -> bool:
    """Whether float32 is too coarse for these vertices, or for those in use. A few faces rule most meshes out."""
    if is_far(bounds_of(positions)):
        return True
    if faces is None or not faces.size:
        return False
    some = positions.take(faces[:: len(faces) // _SAMPLE + 1].ravel(), axis=0)
    return is_far(bounds_of(some)) and is_far(used_bounds(positions, faces))


def origin_of(*parts: NDArray[Any]) -> NDArray[np.float64]:
    """The point from which a device should measure these positions. It is zero unless they are far."""
    low, high = bounds = bounds_of(np.concatenate([bounds_of(part) for part in parts])).astype("f8")
    centre = ((low + high) / 2).astype("f4").astype("f8")
    return np.where(is_far(bounds) & (np.abs(centre) > (high - low) / 4), centre, 0.0)


def split(points: NDArray[np.floating[Any]]) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """The nearest float32, and what is left over."""
    with np.errstate(over="ignore", invalid="ignore"):
        rounded = points.astype("f4")
        return rounded, (points - rounded).astype("f4")


def _allowance(size: Any) -> Any:
    """How far a corner may move: a twentieth of its triangle, and past 3 cm no more than a thousandth."""
    return np.maximum(np.minimum(_VISIBLE * size, _COARSE), _FINE * size)


def deformation(positions: NDArray[Any], faces: NDArray[Any] | None, origin: NDArray[np.float64]) -> float:
    """How far float32, measured from `origin`, may move a corner of a triangle that this would visibly deform, or 0.

    A corner that happens to round exactly counts too, since the rays that pass it do not.
    `faces` may be lines too. Without any, the vertices are taken to be spread evenly over a surface.
    """
    local = positions - origin if origin.any() else positions
    if local.dtype == np.float32 or not lies_far(local, faces):
        return 0.0
    extent = float(np.ptp(used_bounds(local, faces), axis=0).max())
    x, y, z = np.abs(local).T
    errors = np.maximum(np.maximum(x, y), z) * _ROUNDING
    errors[errors <= min(extent * _PIXEL or _LENGTH, _UNSEEN)] = 0
    if faces is None or not faces.size:
        return float(errors.max() * (errors.max() > _allowance(extent / np.sqrt(len(local)))))
    if not errors.any():
        return 0.0
    errors, corners = errors.take(faces.T).max(axis=0), local.take(faces.T, axis=0)
    sides = corners - np.roll(corners, 1, axis=0)
    lengths = np.sqrt(np.einsum("ijk,ijk->ij", sides, sides))
    sizes = np.maximum(lengths.min(axis=0), lengths.max(axis=0) / _NEEDLE)
    return float(errors[(errors > _allowance(sizes)) & (sizes > 0)].max(initial=0))


def origin_for(parts: Sequence[Geometry], doing: str) -> NDArray[np.float64]:
    """A point from which float32 holds the triangles of all these parts. Vertices that no face uses do not count."""
    if not any(lies_far(*part) for part in parts):
        return np.zeros(3)
    errors = []
    for origin in _origins(parts):
        errors.append(max(deformation(*part, origin) for part in parts))
        if not errors[-1]:
            return origin
    hint = (
        f"these lie so far apart that it would move corners by up to {min(errors):.2g}; make a mesh of each place, "
        "and give each its own BLAS in one TLAS, or its own entry in a world"
    )
    raise invalid(doing, "triangles that float32 can hold around one point", hint)


def _origins(parts: Sequence[Geometry]) -> Iterator[NDArray[np.float64]]:
    """The centre, and then what suits small triangles beside a few that reach far away."""
    yield origin_of(*(used_bounds(*part) for part in parts))
    used = [positions if faces is None else positions[in_use(len(positions), faces)] for positions, faces in parts]
    yield np.median(np.concatenate(used, dtype="f8"), axis=0).astype("f4").astype("f8")
    yield np.zeros(3)
