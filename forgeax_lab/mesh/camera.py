"""A camera that orbits a point."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..wgsl.host.convert import as_array
from .transforms import look_at, perspective

_STEEPEST = math.pi / 2 - 1e-3


class Bounded(Protocol):
    @property
    def bounds(self) -> ArrayLike: ...


@dataclass
class OrbitCamera:
    """Drag to orbit, drag with the right button or Shift to pan, and scroll to zoom. Angles are radians."""

    target: Sequence[float] | NDArray[np.floating] = (0.0, 0.0, 0.0)
    distance: float = 3.0
    yaw: float = 0.6
    pitch: float = 0.4
    fov_y: float = math.radians(45)
    aspect: float = 1.0

    def __setattr__(self, name: str, value: object) -> None:
        if type(self) is OrbitCamera and name not in self.__dataclass_fields__:
            known = ", ".join(self.__dataclass_fields__)
            raise AttributeError(f"a camera's {name} cannot be set; set one of {known}, with angles in radians")
        super().__setattr__(name, value)

    @property
    def eye(self) -> NDArray[np.float64]:
        pitch = min(max(self.pitch, -_STEEPEST), _STEEPEST)
        away = (math.cos(pitch) * math.sin(self.yaw), math.sin(pitch), math.cos(pitch) * math.cos(self.yaw))
        return np.asarray(self.target, "f8") + self.distance * np.array(away)

    @property
    def view(self) -> NDArray[np.float64]:
        return look_at(self.eye, self.target)

    @property
    def projection(self) -> NDArray[np.float64]:
        return perspective(self.fov_y, self.aspect, self.distance / 100, self.distance * 100)

    @property
    def view_proj(self) -> NDArray[np.float64]:
        return self.projection @ self.view

    @property
    def rays(self) -> NDArray[np.float64]:
        """The 3x3 matrix that takes (x, y, 1), with x and y from -1 to 1 and y up, to a ray's direction from `eye`."""
        half = math.tan(self.fov_y / 2)
        return self.view[:3, :3].T * (half * self.aspect, half, -1)

    def pixel_directions(self, size: tuple[int, int]) -> NDArray[np.float64]:
        """The direction from `eye` through each pixel of an image of this (width, height), as (height, width, 3)."""
        x, y = np.meshgrid(*((np.arange(side) + 0.5) / side * 2 - 1 for side in size))
        return np.stack([x, -y, np.ones_like(x)], axis=-1) @ self.rays.T

    def fit(self, bounds: "ArrayLike | Bounded") -> None:
        """Look at all of a mesh, or of a box given as its low and high corner."""
        low, high = as_array(getattr(bounds, "bounds", bounds), "fitting a camera", "bounds").astype("f8")
        narrowest = math.atan(math.tan(self.fov_y / 2) * min(self.aspect, 1))
        self.target = tuple(((low + high) / 2).tolist())
        self.distance = float(np.linalg.norm(high - low)) / 2 / math.sin(narrowest) or 1.0


def drag(camera: OrbitCamera, dx: float, dy: float, pan: bool) -> None:
    """Follow the pointer, which moved by these shares of the canvas's height."""
    if pan:
        right, up = camera.view[:2, :3] * 2 * camera.distance * math.tan(camera.fov_y / 2)
        camera.target = tuple((np.asarray(camera.target) - dx * right + dy * up).tolist())
    else:
        camera.yaw -= dx * math.pi
        camera.pitch = min(max(camera.pitch + dy * math.pi, -_STEEPEST), _STEEPEST)


def zoom(camera: OrbitCamera, scrolled: float) -> None:
    camera.distance = min(max(camera.distance * math.exp(min(max(scrolled / 1000, -1), 1)), 1e-20), 1e20)
