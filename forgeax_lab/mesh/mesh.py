"""The mesh."""

from collections.abc import Mapping
from functools import cached_property
from types import MappingProxyType
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ..rhi.arguments import parse
from ..spec import descriptors as d
from ..spec.errors import invalid
from ..spec.presentation import Presentable
from ..wgsl.convert import as_array, convert, gpu_dtype
from . import shapes
from .vertex_layout import ATTRIBUTE_FORMATS

_PLURALS = {"normals": "normal", "uvs": "uv", "tangents": "tangent", "colors": "color"}


def check_positions(positions: Any, doing: str) -> NDArray[np.float32]:
    array = convert(positions, np.dtype("f4"), doing, "positions")
    if array.ndim != 2 or array.shape[1] != 3:
        raise invalid(doing, "positions of shape (vertices, 3)", f"got shape {array.shape}")
    if not np.isfinite(array).all():
        row = int(np.flatnonzero(~np.isfinite(array).all(axis=1))[0])
        raise invalid(doing, "finite positions", f"vertex {row} is {array[row].tolist()}")
    return array


def check_faces(faces: Any, vertex_count: int, doing: str) -> NDArray[np.uint32]:
    array = convert(faces, np.dtype("u4"), doing, "faces")
    if array.shape[1:] != (3,) and (array.ndim != 1 or array.size % 3):
        raise invalid(doing, "faces of shape (triangles, 3)", f"got shape {array.shape}; split polygons into triangles")
    array = array.reshape(-1, 3)
    if array.size and array.max() >= vertex_count:
        row = int(np.flatnonzero((array >= vertex_count).any(axis=1))[0])
        hint = f"face {row} is {array[row].tolist()}" + "; do they count from 1?" * bool(array.min())
        raise invalid(doing, f"indices below {vertex_count}, the number of vertices", hint)
    return array


def _frozen(array: NDArray[Any]) -> NDArray[Any]:
    array = np.array(array, order="C")
    array.flags.writeable = False
    return array


def _attribute(name: str, value: Any, count: int, doing: str) -> NDArray[Any]:
    array = as_array(value, doing, name)
    if name == "color" and array.ndim == 2:
        array = array / 255 if array.dtype == np.uint8 else array
        array = np.insert(array, 3, 1, axis=1) if array.shape[1] == 3 else array
    allowed: list[tuple[int, ...]]
    if name in ATTRIBUTE_FORMATS:
        scalar, width = ATTRIBUTE_FORMATS[name].split("x")
        dtype, allowed = np.dtype(scalar), [(count, int(width))]
    else:
        dtype, allowed = (
            np.dtype(gpu_dtype(array.dtype, doing).kind + "4"),
            [(count,), *((count, n) for n in range(1, 5))],
        )
    if array.shape not in allowed:
        raise invalid(doing, f"shape {allowed[-1]} for {name}: a row for each vertex", f"got shape {array.shape}")
    return _frozen(convert(array, dtype, doing, name))


class Mesh(Presentable):
    """Triangles over vertices that have named attributes. Its arrays are read-only copies, so it uploads once."""

    def __init__(self, positions: Any, faces: Any = None, **attributes: Any) -> None:
        doing = "making a mesh"
        self._positions = _frozen(check_positions(positions, doing))
        count = len(self._positions)
        self._faces = _frozen(check_faces(np.arange(count) if faces is None else faces, count, doing))
        self._given = {"position": self._positions}
        for key, value in attributes.items():
            if (name := _PLURALS.get(key, key)) in self._given:
                raise invalid(doing, "each attribute once", f"{name} is given twice")
            if value is not None:
                self._given[name] = _attribute(name, value, count, doing)

    @property
    def positions(self) -> NDArray[np.float32]:
        return self._positions

    @property
    def faces(self) -> NDArray[np.uint32]:
        return self._faces

    def _areas(self) -> NDArray[np.float64]:
        """Each face's normal, as long as twice its area."""
        a, b, c = self._positions.astype(np.float64)[self._faces.T]
        return np.cross(b - a, c - a)

    @cached_property
    def normals(self) -> NDArray[np.float32]:
        """The given normals, or else area-weighted ones that are smooth wherever vertices coincide."""
        if "normal" in self._given:
            return self._given["normal"]
        _, welded = np.unique((self._positions + np.float32(0)).view("V12").ravel(), return_inverse=True)
        corners, areas = welded[self._faces].ravel(), self._areas()
        sums = np.stack([np.bincount(corners, areas[:, k].repeat(3), len(welded)) for k in range(3)], axis=1)[welded]
        lengths = np.linalg.norm(sums, axis=1, keepdims=True)
        return _frozen(np.where(lengths > 0, sums / np.maximum(lengths, 1e-300), (0, 1, 0)).astype("f4"))

    @property
    def attributes(self) -> Mapping[str, NDArray[Any]]:
        """Every attribute by the name that a shader's vertex input gives it."""
        return MappingProxyType({"position": self._positions, "normal": self.normals, **self._given})

    @property
    def bounds(self) -> NDArray[np.float32]:
        """The low and the high corner."""
        points = self._positions if len(self._positions) else np.zeros((1, 3), "f4")
        return np.stack([points.min(axis=0), points.max(axis=0)])

    @classmethod
    def _of(cls, arrays: shapes.Arrays) -> Self:
        positions, faces, normal, uv = arrays
        return cls(positions, faces, normal=normal, uv=uv)

    @classmethod
    def cube(cls, size: float = 1.0) -> Self:
        """A cube about the origin, with flat faces that each span the UV square."""
        return cls._of(shapes.cube(_length(size, "size")))

    @classmethod
    def plane(cls, size: float = 1.0) -> Self:
        """A square in y = 0 that faces up."""
        return cls._of(shapes.plane(_length(size, "size")))

    @classmethod
    def sphere(cls, radius: float = 0.5, segments: int = 48) -> Self:
        return cls._of(shapes.sphere(_length(radius, "radius"), _segments(segments)))

    @classmethod
    def torus(cls, radius: float = 0.35, thickness: float = 0.15, segments: int = 48) -> Self:
        """A ring about the y axis. `thickness` is the radius of its tube."""
        return cls._of(shapes.torus(_length(radius, "radius"), _length(thickness, "thickness"), _segments(segments)))


def _length(value: Any, name: str) -> float:
    if (length := parse(d.REAL, value, "making a mesh", name)) <= 0:
        raise invalid("making a mesh", f"a positive {name}", f"got {length:g}")
    return float(length)


def _segments(value: Any) -> int:
    if not 3 <= (count := parse(d.U32, value, "making a mesh", "segments")) <= 8192:
        raise invalid("making a mesh", "from 3 to 8192 segments", f"got {count}")
    return int(count)
