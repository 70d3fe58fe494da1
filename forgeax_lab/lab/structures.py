"""BLASes and TLASes from arrays."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeAlias, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import rhi
from ..mesh.camera import OrbitCamera
from ..mesh.foreign import Trimesh
from ..mesh.mesh import Mesh, as_mesh, check_faces, check_positions, check_surface, faces_in_order
from ..rays.hits import Hits
from ..rays.inputs import PerRay, Rays
from ..rays.statistics import TreeStatistics, statistics
from ..rays.trace import gather, trace_all, trace_into
from ..rhi import Buffer, CommandEncoder
from ..rhi.extension import about, check_instances, need_ray_query, runtime
from ..spec.aliases import Descriptor
from ..spec.errors import invalid
from ..spec.precision import deformation, origin_for
from ..spec.presentation import present

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from .device import Device

Surfaces: TypeAlias = Mesh | Trimesh | Sequence[Mesh | Trimesh] | ArrayLike | Buffer  # meshes, or vertices
Faces: TypeAlias = ArrayLike | Buffer
Placement: TypeAlias = rhi.Instance | rhi.Blas | Descriptor
Placements: TypeAlias = Placement | Sequence[Placement]


def _build(structure: Blas | Tlas, entry: dict[str, Any], encoder: CommandEncoder | None) -> None:
    entries = ([entry], []) if isinstance(structure, Blas) else ([], [entry])
    with structure.device._recording_into(encoder, f"building {structure.title}") as recorder:
        recorder.build_acceleration_structures(*entries)


class _Tree:
    """Ways to see a built structure."""

    def statistics(self) -> TreeStatistics:
        """Read the tree back: its bounds, depth, SAH cost, and how many items are inactive."""
        return statistics(cast("Blas | Tlas", self))

    def plot(self, kind: str = "boxes", level: int | None = None, ax: Axes | None = None) -> Axes:
        """Draw the "boxes" level by level, or of one `level`, or a histogram of "depth" or "leaf-size"."""
        return present("plot", self, kind=kind, level=level, ax=ax)


class Blas(_Tree, rhi.Blas):
    """A tree of boxes over triangles."""

    device: Device
    _inputs: tuple[dict[str, Any], ...] = ()
    _faces: tuple[NDArray[np.uint32] | None, ...] = ()  # of each geometry, unless a buffer gave them

    def update(self, vertices: Surfaces | None = None, *, encoder: CommandEncoder | None = None) -> None:
        """Build again from new vertices, from meshes with the same faces, or from what the vertex buffer holds now.
        Each TLAS over it needs `update` too.
        """
        doing = f"updating {self.title}"
        if not self._inputs:
            raise invalid(doing, "a BLAS from dev.blas", "use encoder.build_acceleration_structures")
        inputs = self._inputs
        if vertices is not None:
            parts = self._new_vertices(vertices, doing)
            inputs = tuple(self._input(number, part, doing) for number, part in enumerate(parts))
        _build(self, {"blas": self, "geometries": inputs}, encoder)
        self._inputs = inputs

    def _faces_of(self, number: int, doing: str) -> NDArray[np.uint32] | None:
        geometry = about(self).descriptor["geometries"][number]
        return self._faces[number] if geometry["index"] else faces_in_order(geometry["vertex_count"], doing)

    def _new_vertices(self, given: Surfaces, doing: str) -> list[Buffer | NDArray[Any]]:
        meshes = _meshes(given, doing)
        if (count := len(meshes) or 1) != len(self._inputs):
            raise invalid(doing, f"a mesh for each geometry, of which it has {len(self._inputs)}", f"got {count}")
        for number, mesh in enumerate(meshes):
            faces = self._faces_of(number, doing)
            if faces is None or not (mesh.faces is faces or np.array_equal(mesh.faces, faces)):
                hint = "make a new BLAS with dev.blas, or give mesh.positions to keep the faces that it has"
                raise invalid(doing, "a mesh with the faces that were given at creation", hint)
        return [mesh.positions for mesh in meshes] or [_checked(given, doing)]

    def _input(self, number: int, vertices: Buffer | NDArray[Any], doing: str) -> dict[str, Any]:
        origin = self.origin
        if isinstance(vertices, Buffer) and origin.any():
            hint = f"float32 cannot hold its coordinates, near {origin.tolist()}, and a buffer has no more"
            raise invalid(doing, "an array of vertices, as at creation", hint)
        given, count = _vertices(self.device, _less(vertices, origin), doing)
        if count != (expected := about(self).descriptor["geometries"][number]["vertex_count"]):
            raise invalid(doing, f"{expected} vertices, as at creation", f"got {count}")
        if not isinstance(vertices, Buffer) and (error := deformation(vertices, self._faces_of(number, doing), origin)):
            hint = f"these are so far away that they round by up to {error:.2g}; make a new BLAS with dev.blas"
            raise invalid(doing, f"vertices near its origin, {origin.tolist()}", hint)
        return {**self._inputs[number], **given}

    def destroy(self) -> None:
        super().destroy()
        self._inputs = self._faces = ()


class Tlas(_Tree, rhi.Tlas):
    """A tree of boxes over instances of BLASes. It binds by name to an `acceleration_structure`."""

    device: Device

    def update(self, instances: Placements | None = None, *, encoder: CommandEncoder | None = None) -> None:
        """Build again, with new instances or with the present ones."""
        if instances is None and (old := about(self).instances) is not None:
            placed = {"blas": [old.blases[index] for index in old.which], "transform": old.transforms}
            instances = {**placed, "custom_index": old.custom_indices, "mask": old.masks}
        _build(self, {"tlas": self, "instances": instances}, encoder)

    def trace(
        self,
        origins: PerRay,
        directions: PerRay,
        *,
        t_min: PerRay = 0.0,
        t_max: PerRay = np.inf,
        mask: int = 0xFF,
        any_hit: bool = False,
        all_hits: bool = False,
        out: Buffer | None = None,
        encoder: CommandEncoder | None = None,
    ) -> Any:
        """The nearest hit of each ray, as `Hits`. Origins and directions are (..., 3) arrays or buffers.

        One value may serve all rays. Directions are not normalised: `t` counts their lengths. `any_hit` stops at the
        first hit found, as shadows need, and `all_hits` gives `AllHits`. With `out`, a buffer of `Hits.dtype`, the
        hits stay on the device, and `encoder` records the work.
        """
        rays = Rays(self, origins, directions, t_min, t_max, mask, any_hit)
        if all_hits and (any_hit or out is not None):
            raise invalid("tracing rays", "all_hits without any_hit or out", "got both")
        if out is not None:
            return trace_into(rays, out, encoder)
        if encoder is not None:
            hint = "the hits exist only after the submit; give a buffer"
            raise invalid("tracing rays", "out= together with encoder=", hint)
        return trace_all(rays) if all_hits else Hits(gather(rays, "trace", "hits", Hits.dtype))

    def steps(
        self,
        origins: PerRay,
        directions: PerRay,
        *,
        t_min: PerRay = 0.0,
        t_max: PerRay = np.inf,
        mask: int = 0xFF,
        any_hit: bool = False,
    ) -> NDArray[np.uint32]:
        """How many nodes and triangles `trace` tests for each ray."""
        return gather(Rays(self, origins, directions, t_min, t_max, mask, any_hit), "steps", "counts", np.dtype("u4"))

    def trace_on_driver(
        self,
        origins: PerRay,
        directions: PerRay,
        *,
        t_min: PerRay = 0.0,
        t_max: PerRay = np.inf,
        mask: int = 0xFF,
        any_hit: bool = False,
    ) -> Hits:
        """Build this scene again with the driver's own ray tracing, and trace there. It needs the extra `native`."""
        from ..rays.driver import re_execute

        return re_execute(Rays(self, origins, directions, t_min, t_max, mask, any_hit))

    def plot_steps(
        self, camera: OrbitCamera | None = None, size: tuple[int, int] = (320, 240), ax: Axes | None = None
    ) -> Axes:
        """A heat map of `steps`, as a canvas's camera sees the scene, or one that shows all of it. Returns the axes."""
        return present("plot_steps", self, camera, size, ax)


def _meshes(given: Surfaces, doing: str) -> list[Mesh]:
    """The meshes that were given, or none if these are vertices."""
    if isinstance(one := as_mesh(given), Mesh):
        return [check_surface(one, doing, "this one")]
    if isinstance(given, (list, tuple)) and all(isinstance(as_mesh(mesh), Mesh) for mesh in given):
        return [check_surface(as_mesh(mesh), doing, f"mesh {number}") for number, mesh in enumerate(given)]
    return []


def _checked(vertices: Any, doing: str) -> Buffer | NDArray[Any]:
    return vertices if isinstance(vertices, Buffer) else check_positions(vertices, doing)


def _less(vertices: Any, origin: NDArray[np.float64]) -> Any:
    return vertices - origin if origin.any() else vertices


def _vertices(device: Device, vertices: Any, doing: str) -> tuple[dict[str, Any], int]:
    """A build entry's vertex fields, and the number of vertices."""
    buffer = vertices if isinstance(vertices, Buffer) else device.buffer(vertices, label="BLAS vertices")
    content = about(buffer).content
    first = content.rows().leaves[0] if content and content.outer else None
    if content is None or first is None or first.offset or first.dtype != np.float32 or first.shape not in ((3,), (4,)):
        hint = f"{buffer.title} has others; make it with dev.buffer(positions)"
        raise invalid(doing, "rows that begin with three float32", hint)
    return {"vertex_buffer": buffer, "vertex_stride": content.rows().stride}, content.outer[0]


def _known_faces(device: Device, vertices: Any, faces: Any, doing: str) -> NDArray[np.uint32] | None:
    if isinstance(vertices if faces is None else faces, Buffer):
        return None
    count = _vertices(device, vertices, doing)[1] if isinstance(vertices, Buffer) else len(vertices)
    return faces_in_order(count, doing) if faces is None else check_faces(faces, count, doing).copy()


def blas_of(
    device: Device,
    vertices: Surfaces,
    faces: Faces | None,
    opaque: bool,
    encoder: CommandEncoder | None,
    options: Descriptor,
) -> Blas:
    doing = "creating a BLAS"
    need_ray_query(device, doing, "a BLAS")
    parts: list[tuple[Any, Any]] = [(mesh.positions, mesh.faces) for mesh in _meshes(vertices, doing)]
    if parts and faces is not None:
        raise invalid(doing, "a mesh, or vertices and faces", "got a mesh and faces")
    known = [indices for _, indices in parts]
    if not parts:
        vertices = _checked(vertices, doing)
        parts, known = [(vertices, faces)], [_known_faces(device, vertices, faces, doing)]
    origin = np.zeros(3)
    if not isinstance(vertices, Buffer):
        origin = origin_for([(positions, rows) for (positions, _), rows in zip(parts, known, strict=True)], doing)
    sizes, inputs = [], []
    for (positions, indices), rows in zip(parts, known, strict=True):
        entry, count = _vertices(device, _less(positions, origin), doing)
        size: dict[str, Any] = {"vertex_count": count, "opaque": opaque}
        if indices is not None:
            if not isinstance(indices, Buffer):
                indices = device.buffer(rows, label="BLAS indices")
            format, corners = about(indices).as_indices()
            size["index"], entry["index"] = {"format": format, "count": corners}, {"buffer": indices}
        sizes.append(size)
        inputs.append(entry)
    if origin.any():
        options = {**options, "origin": origin.tolist()}
    blas = Blas(device, {"geometries": sizes, **options})
    blas._inputs, blas._faces = tuple(inputs), tuple(known)
    blas.update(encoder=encoder)
    return blas


def tlas_of(
    device: Device,
    instances: Placements,
    max_instances: int | None,
    encoder: CommandEncoder | None,
    options: Descriptor,
) -> Tlas:
    doing = "creating a TLAS"
    need_ray_query(device, doing, "a TLAS")
    checked = check_instances(runtime(device), instances, doing, "instances")
    room = max(len(checked.which), 1) if max_instances is None else max_instances
    tlas = Tlas(device, {"max_instances": room, **options})
    _build(tlas, {"tlas": tlas, "instances": checked}, encoder)
    return tlas
