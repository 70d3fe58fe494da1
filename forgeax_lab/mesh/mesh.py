"""The mesh."""

from __future__ import annotations

import weakref
from collections.abc import Mapping, Sequence
from functools import cached_property
from types import MappingProxyType
from typing import Any, Self, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..rhi.extension import parse
from ..spec import descriptors as d
from ..spec.errors import brief, invalid
from ..spec.precision import is_far, lies_far, used_bounds
from ..spec.presentation import Presentable, View
from ..wgsl.host.convert import as_array, convert, gpu_dtype
from . import foreign, joining, shapes
from .foreign import Trimesh
from .joining import Attributes
from .normals import are_sound, averaged, distinct, face_areas
from .vertex_layout import ATTRIBUTE_FORMATS

_PLURALS = {"normals": "normal", "uvs": "uv", "tangents": "tangent", "colors": "color"}
Starts = Sequence[tuple[str, int]]  # each part's name and first face
_NO_LINES = np.empty((0, 2), "u4")


def check_positions(positions: object, doing: str) -> NDArray[np.floating[Any]]:
    """As float32 if their type fits in that, and else as float64."""
    given = as_array(positions, doing, "positions")
    given = convert(given, np.dtype("f4" if np.can_cast(given.dtype, "f4") else "f8"), doing, "positions")
    array = convert(given, np.dtype("f4"), doing, "positions")
    if array.ndim != 2 or array.shape[1] != 3:
        raise invalid(doing, "positions of shape (vertices, 3)", f"got shape {array.shape}")
    if not np.isfinite(array).all():
        row = int(np.flatnonzero(~np.isfinite(array).all(axis=1))[0])
        raise invalid(doing, "finite positions", f"vertex {row} is {array[row].tolist()}")
    return given


def narrowed(positions: NDArray[np.floating[Any]], faces: NDArray[Any] | None) -> NDArray[np.floating[Any]]:
    """As float32, unless they are so far from the origin that float32 would spoil them."""
    return positions if positions.dtype == np.float32 or lies_far(positions, faces) else positions.astype("f4")


def faces_in_order(vertex_count: int, doing: str) -> NDArray[np.uint32]:
    if vertex_count % 3:
        cure = "give faces, or for a point cloud fx.Mesh(positions, faces=[])"
        hint = f"got {vertex_count} vertices and no faces; {cure}"
        raise invalid(doing, "faces, or a multiple of 3 vertices: three for each triangle", hint)
    return np.arange(vertex_count, dtype="u4").reshape(-1, 3)


def check_faces(faces: object, vertex_count: int, doing: str) -> NDArray[np.uint32]:
    array = convert(faces, np.dtype("u4"), doing, "faces")
    if array.shape[1:] != (3,) and (array.ndim != 1 or array.size % 3):
        raise invalid(doing, "faces of shape (triangles, 3)", f"got shape {array.shape}; split polygons into triangles")
    array = array.reshape(-1, 3)
    if array.size and array.max() >= vertex_count:
        row = int(np.flatnonzero((array >= vertex_count).any(axis=1))[0])
        hint = f"face {row} is {array[row].tolist()}" + "; do they count from 1?" * bool(array.min())
        raise invalid(doing, f"indices below {vertex_count}, the number of vertices", hint)
    return array


def _frozen(array: NDArray[Any], is_ours: bool = False) -> NDArray[Any]:
    """A read-only copy. An array that no user has needs none, unless it is a view that would keep more alive."""
    owner = array if array.base is None else array.base
    is_whole = isinstance(owner, np.ndarray) and owner.base is None and owner.nbytes == array.nbytes
    array = np.asarray(array, order="C") if is_ours and is_whole else np.array(array, order="C")
    array.flags.writeable = False
    return array


def _needs_doubles(array: NDArray[Any]) -> bool:
    """Whether float32 is too coarse for some column, as it is for times and for map coordinates."""
    if array.dtype.kind != "f" or array.itemsize <= 4 or not array.size:
        return False
    columns = (column[np.isfinite(column)] for column in array.reshape(len(array), -1).T)
    return any(column.size and is_far(np.array([[column.min()], [column.max()]])) for column in columns)


def _attribute(name: str, value: object, count: int, doing: str) -> NDArray[Any]:
    array = as_array(value, doing, name)
    if name == "color" and array.ndim == 2:
        array = array / 255 if array.dtype == np.uint8 else array
        array = np.insert(array, 3, 1, axis=1) if array.shape[1] == 3 else array
    allowed: list[tuple[int, ...]]
    if name in ATTRIBUTE_FORMATS:
        scalar, width = ATTRIBUTE_FORMATS[name].split("x")
        dtype, allowed = np.dtype(scalar), [(count, int(width))]
    else:
        dtype = np.dtype(gpu_dtype(array.dtype, doing).kind + "4")
        allowed = [(count,), *((count, n) for n in range(1, 5))]
    if array.shape not in allowed:
        raise invalid(doing, f"shape {allowed[-1]} for {name}: a row for each vertex", f"got shape {array.shape}")
    if name not in ATTRIBUTE_FORMATS and _needs_doubles(array):
        dtype = np.dtype("f8")
    return convert(array, dtype, doing, name)


class Mesh(Presentable):
    """Triangles over vertices that have named attributes. Its arrays are read-only copies, so it uploads once.

    Without `faces`, every three vertices are a triangle. With `faces=[]` it is a point cloud. A Trimesh in
    place of `positions` brings its faces, normals, UVs and colours.
    """

    _lines: NDArray[np.uint32] = _frozen(_NO_LINES)

    def __init__(
        self, positions: ArrayLike | Trimesh, faces: ArrayLike | None = None, **attributes: ArrayLike | None
    ) -> None:
        if foreign.is_trimesh(positions):
            if faces is not None:
                raise invalid("making a mesh", "no faces beside a Trimesh", "it has its own; pass its vertices instead")
            positions, faces, its = foreign.arrays_of(positions)
            attributes = its | {_PLURALS.get(key, key): value for key, value in attributes.items()}
        self._set(positions, faces, attributes, is_ours=False)

    def _set(self, positions: object, faces: ArrayLike | None, attributes: Mapping[str, Any], is_ours: bool) -> None:
        doing = "making a mesh"
        self._starts: Starts = ()
        count = len(positions := check_positions(positions, doing))
        faces = faces_in_order(count, doing) if faces is None else check_faces(faces, count, doing)
        self._faces = _frozen(faces, is_ours)
        self._positions = _frozen(narrowed(positions, faces), is_ours)
        self._given = {"position": self._positions}
        for key, value in attributes.items():
            if (name := _PLURALS.get(key, key)) in self._given:
                raise invalid(doing, "each attribute once", f"{name} is given twice")
            if value is not None:
                self._given[name] = _frozen(_attribute(name, value, count, doing), is_ours)

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy is made anew from the arrays, so that its own are read-only too."""
        return self._made, (self._given, self._faces, self._starts, self._lines)

    @property
    def positions(self) -> NDArray[np.floating[Any]]:
        """float32, or float64 where float32 would lose the shape, as it does in map coordinates."""
        return self._positions

    @property
    def faces(self) -> NDArray[np.uint32]:
        return self._faces

    @property
    def lines(self) -> NDArray[np.uint32]:
        """The two vertices of each line segment in the mesh's file."""
        return self._lines

    @cached_property
    def normals(self) -> NDArray[np.float32]:
        """The given normals, or else area-weighted ones that are smooth wherever vertices coincide."""
        return self._given["normal"] if "normal" in self._given else self._smooth_normals()

    def _smooth_normals(self) -> NDArray[np.float32]:
        points, welded = distinct(self._positions)
        return _frozen(averaged(face_areas(*self._positions[self._faces.T]), welded[self._faces], len(points))[welded])

    @property
    def attributes(self) -> Mapping[str, NDArray[Any]]:
        """Every attribute by the name that a shader's vertex input gives it."""
        return MappingProxyType({"position": self._positions, "normal": self.normals, **self._given})

    @property
    def bounds(self) -> NDArray[np.floating[Any]]:
        """The low and the high corner of the vertices that faces and lines use, or of all in a point cloud."""
        return used_bounds(self._positions, self._faces, self._lines)

    @cached_property
    def parts(self) -> Mapping[str, range]:
        """The faces of each object in the file, or of each mesh that was merged, by name."""
        return MappingProxyType(joining.part_ranges(self._starts, len(self._faces)))

    def part(self, name: str) -> Self:
        """One of `parts` as a mesh of its own, with only the vertices that it uses."""
        span = self.parts[parse(tuple(self.parts), name, "taking a part of a mesh", "name")]
        used, faces = np.unique(self._faces[span.start : span.stop], return_inverse=True)
        return self._made({key: array[used] for key, array in self._given.items()}, faces.reshape(-1, 3), [(name, 0)])

    def transformed(self, matrix: ArrayLike) -> Self:
        """A copy moved by a 4x4 or 3x4 matrix. Normals and tangents turn with it, and a mirror keeps faces outward."""
        doing = "transforming a mesh"
        affine = convert(matrix, np.dtype("f8"), doing, "matrix")
        if affine.shape not in ((4, 4), (3, 4)) or not np.isfinite(affine).all():
            raise invalid(doing, "a finite 4x4 or 3x4 matrix", f"got {brief(matrix)}")
        if not np.allclose(affine[3:], (0, 0, 0, 1), atol=1e-5):
            raise invalid(doing, "a last row of (0, 0, 0, 1)", f"got {affine[3].tolist()}; is it transposed?")
        if (affine[:3] == np.eye(3, 4)).all():
            return self
        return self._made(*joining.moved(self._given, self._faces, affine[:3]), self._starts, self._lines)

    @classmethod
    def merge(cls, meshes: Sequence[Mesh | Trimesh] | Mapping[str, Mesh | Trimesh]) -> Self:
        """One mesh whose `parts` are these. A UV set that a part lacks repeats its last, and a colour is white."""
        listed = isinstance(meshes, (list, tuple))
        given = list(enumerate(meshes)) if listed else list(meshes.items()) if isinstance(meshes, Mapping) else []
        named = [(key, as_mesh(mesh)) for key, mesh in given]
        if not named or not all(isinstance(mesh, Mesh) for _, mesh in named):
            raise invalid("merging meshes", "a list or dict of one or more meshes", f"got {brief(meshes)}")
        return cls._merged([(f"part {key}" if listed else str(key), mesh) for key, mesh in named])

    @classmethod
    def _merged(cls, named: Sequence[tuple[str, Mesh]]) -> Self:
        if len(named) == 1:  # its arrays are read-only, so they are shared
            only = cls.__new__(cls)
            vars(only).update({key: value for key, value in vars(named[0][1]).items() if key != "parts"})
            only._starts = [(named[0][0], 0)]
            return only
        meshes = [mesh for _, mesh in named]
        normals = any("normal" in mesh._given for mesh in meshes)
        attributes = joining.joined([mesh.attributes if normals else mesh._given for mesh in meshes])
        firsts = np.cumsum([0, *(len(mesh.positions) for mesh in meshes[:-1])], dtype="u4")
        faces = np.concatenate([mesh.faces + first for mesh, first in zip(meshes, firsts, strict=True)])
        lines = np.concatenate([mesh.lines + first for mesh, first in zip(meshes, firsts, strict=True)])
        starts = np.cumsum([0, *(len(mesh.faces) for mesh in meshes[:-1])]).tolist()
        return cls._made(attributes, faces, [(name, at) for (name, _), at in zip(named, starts, strict=True)], lines)

    @classmethod
    def _made(cls, attributes: Attributes, faces: NDArray | None, starts: Starts, lines: NDArray = _NO_LINES) -> Self:
        mesh, others = cls.__new__(cls), {name: array for name, array in attributes.items() if name != "position"}
        mesh._set(attributes["position"], faces, others, is_ours=True)
        mesh._starts, mesh._lines = starts, _frozen(lines.astype("u4"))
        return mesh

    @classmethod
    def _from_file(
        cls, attributes: Attributes, faces: NDArray | None, starts: Starts, lines: NDArray = _NO_LINES
    ) -> Self:
        """Files leave normals out for some faces, or write zeros or NaN for them. Those are computed."""
        mesh = cls._made(attributes, faces, starts, lines)
        if (given := mesh._given.get("normal")) is not None and not (sound := are_sound(given)).all():
            mesh._given["normal"] = _frozen(np.where(sound[:, None], given, mesh._smooth_normals()))
        return mesh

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

    @classmethod
    def cylinder(cls, radius: float = 0.5, height: float = 1.0, segments: int = 48) -> Self:
        """A closed cylinder about the y axis."""
        radius = _length(radius, "radius")
        return cls._of(shapes.frustum(radius, radius, _length(height, "height"), _segments(segments)))

    @classmethod
    def cone(cls, radius: float = 0.5, height: float = 1.0, segments: int = 48) -> Self:
        """A closed cone about the y axis, with its tip up."""
        return cls._of(shapes.frustum(0, _length(radius, "radius"), _length(height, "height"), _segments(segments)))


_converted: dict[int, tuple[tuple[int, ...], Mesh, weakref.ref[Any]]] = {}  # by identity: a Trimesh's hash changes


def as_mesh(value: object) -> Any:
    """A Trimesh as a Mesh, which stays the same one until it is edited. Anything else is left as it is."""
    if isinstance(value, Mesh) or not foreign.is_trimesh(value):
        return value
    key, now, trimesh = id(value), foreign.fingerprint(value), cast(Trimesh, value)
    if (known := _converted.get(key)) is None or known[0] != now:
        forget = _converted.pop
        known = _converted[key] = now, Mesh(trimesh), weakref.ref(value, lambda _: forget(key, None))
    return known[1]


def check_surface(mesh: Mesh, doing: str, name: str) -> Mesh:
    """Rays can meet only triangles."""
    if not len(mesh.faces):
        has = "lines" if len(mesh.lines) else "points"
        hint = f"{name} has only {has}, which no ray can hit; give it faces, or place a small mesh at each point"
        raise invalid(doing, "a mesh with triangles", hint)
    return mesh


def _length(value: object, name: str) -> float:
    if (length := parse(d.REAL, value, "making a mesh", name)) <= 0:
        raise invalid("making a mesh", f"a positive {name}", f"got {length:g}")
    return float(length)


def _segments(value: object) -> int:
    if not 3 <= (count := parse(d.U32, value, "making a mesh", "segments")) <= 8192:
        raise invalid("making a mesh", "from 3 to 8192 segments", f"got {count}")
    return int(count)


class MeshView(View):
    given: Mapping[str, NDArray[Any]]  # the attributes that were not computed
