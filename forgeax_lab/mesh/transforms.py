"""4x4 matrices, `[row, column]`, so that `M @ v` is WGSL's `M * v`. They are right-handed, and angles are radians."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..spec.errors import brief, invalid
from ..wgsl.host.convert import convert

Matrix = NDArray[np.float64]


def _numbers(value: ArrayLike, shape: tuple[int, ...], doing: str, name: str) -> NDArray[np.float64]:
    array = convert(value, np.dtype("f8"), doing, name)
    if array.shape != shape or not np.isfinite(array).all():
        expected = "three finite numbers" if shape else "a finite number"
        raise invalid(doing, f"{expected} for {name}", f"got {brief(value)}")
    return array


def _unit(vector: NDArray[np.float64], doing: str, expected: str) -> NDArray[np.float64]:
    length = math.hypot(*vector)
    if not length:
        raise invalid(doing, expected, "they give no direction")
    return vector / length


def translation(offset: ArrayLike) -> Matrix:
    matrix = np.eye(4)
    matrix[:3, 3] = _numbers(offset, (3,), "making a translation", "offset")
    return matrix


def scaling(factors: ArrayLike) -> Matrix:
    """Scale by one factor, or by one for each axis."""
    given = _numbers(factors, (3,) * (np.ndim(factors) > 0), "making a scaling", "factors")
    return np.diag([*np.broadcast_to(given, 3), 1.0])


def rotation(axis: ArrayLike, angle: float) -> Matrix:
    """Turn counter-clockwise, as seen from the tip of `axis`."""
    doing = "making a rotation"
    x, y, z = unit = _unit(_numbers(axis, (3,), doing, "axis"), doing, "an axis whose components are not all zero")
    turn = float(_numbers(angle, (), doing, "angle"))
    cos, sin = math.cos(turn), math.sin(turn)
    matrix, cross = np.eye(4), np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    matrix[:3, :3] = cos * np.eye(3) + sin * cross + (1 - cos) * np.outer(unit, unit)
    return matrix


def look_at(eye: ArrayLike, target: ArrayLike = (0, 0, 0), up: ArrayLike = (0, 1, 0)) -> Matrix:
    """From the world to a camera at `eye` that looks along its own -z towards `target`."""
    doing = "making a view matrix"
    eye, target, up = (_numbers(v, (3,), doing, name) for name, v in (("eye", eye), ("target", target), ("up", up)))
    back = _unit(eye - target, doing, "eye and target to differ")
    right = _unit(np.cross(up, back), doing, "an up= that is not along the line of sight")
    matrix = np.eye(4)
    matrix[:3, :3] = right, np.cross(back, right), back
    matrix[:3, 3] = -matrix[:3, :3] @ eye
    return matrix


def perspective(fov_y: float, aspect: float = 1.0, near: float = 0.1, far: float = 100.0) -> Matrix:
    """From the camera to clip space, with depth 0 at `near` and 1 at `far`."""
    doing = "making a perspective matrix"
    given = {"fov_y": fov_y, "aspect": aspect, "near": near, "far": far}
    fov_y, aspect, near, far = (float(_numbers(value, (), doing, name)) for name, value in given.items())
    if not 0 < fov_y < math.pi:
        hint = f"got {fov_y:g}; for degrees, use np.radians({fov_y:g})"
        raise invalid(doing, "a fov_y in radians, between 0 and pi", hint)
    if aspect <= 0 or not 0 < near < far:
        raise invalid(doing, "aspect > 0 and 0 < near < far", f"got aspect {aspect:g}, near {near:g} and far {far:g}")
    focal, depth = 1 / math.tan(fov_y / 2), far / (near - far)
    return np.array([[focal / aspect, 0, 0, 0], [0, focal, 0, 0], [0, 0, depth, near * depth], [0, 0, -1, 0]])


def orthographic(left: float, right: float, bottom: float, top: float, near: float = 0.0, far: float = 100.0) -> Matrix:
    """From the camera to clip space with no perspective, and with depth 0 at `near` and 1 at `far`."""
    doing = "making an orthographic matrix"
    given = {"left": left, "right": right, "bottom": bottom, "top": top, "near": near, "far": far}
    low, high = np.reshape([_numbers(value, (), doing, name) for name, value in given.items()], (3, 2)).T
    if (low == high).any():
        raise invalid(doing, "a box with some width, height and depth", f"got {brief(tuple(given.values()))}")
    matrix = np.diag([*((2, 2, -1) / (high - low)), 1])
    matrix[:3, 3] = -(low + high * np.array([1, 1, 0])) / (high - low)
    return matrix
