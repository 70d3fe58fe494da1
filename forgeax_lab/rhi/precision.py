"""Positions that float32 would spoil, such as map coordinates, where its steps are half a metre."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

_ROUNDING = 2.0**-24  # of a float32, as a share of its size
_SHARE, _LENGTH = 2.0**-14, 2.0**-12  # what rounding may cost: a share of the mesh, and a quarter of a millimetre
_VISIBLE = 0.05  # of the distance between neighbours


def bounds_of(positions: NDArray[Any]) -> NDArray[Any]:
    """The low and the high corner."""
    columns = positions.T if len(positions) else np.zeros((3, 1), positions.dtype)
    return np.array([[column.min() for column in columns], [column.max() for column in columns]])


def is_far(bounds: NDArray[Any]) -> bool:
    """Whether float32 is too coarse for what lies in this box."""
    low, high = bounds.tolist()
    size = max(b - a for a, b in zip(low, high, strict=True))
    return bool(max(-min(low), max(high)) * _ROUNDING > min(size * _SHARE or _LENGTH, _LENGTH))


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


def collapse(positions: NDArray[Any], faces: NDArray[Any] | None = None) -> float:
    """How far float32 would move these positions, if that is enough to show and nearer the origin it would not be."""
    if positions.dtype == np.float32 or not (origin := origin_of(positions)).any():
        return 0.0
    error, best = (float(np.abs(points - points.astype("f4")).max()) for points in (positions, positions - origin))
    if faces is not None and len(faces):
        spacing = np.median(np.linalg.norm(positions[faces[:, 0]] - positions[faces[:, 1]], axis=1))
    else:
        spacing = np.ptp(bounds_of(positions), axis=0).max() / np.sqrt(len(positions))
    return error if error > _VISIBLE * spacing > best else 0.0
