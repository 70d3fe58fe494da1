"""A scene that rays can be traced in on any device that computes, by ray query or by a distance field."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from itertools import product
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NoReturn, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..mesh.foreign import Trimesh
from ..mesh.mesh import Mesh, as_mesh, check_surface
from ..mesh.normals import face_areas, units
from ..rays import field
from ..rays.inputs import HOST_BATCH, PerRay, RayArrays
from ..rays.seam import ENABLE, LANES, WorldHits, world_traversal_wgsl
from ..rays.sources import shader_source
from ..rhi.extension import affine, inverses_of, parse
from ..spec import descriptors as d
from ..spec.aliases import Field
from ..spec.errors import RhiError, brief, invalid
from ..spec.precision import in_use, origin_for, split, used_bounds
from ..spec.presentation import Presentable, View
from ..wgsl.host.convert import convert
from ..wgsl.link import Source
from .kernel import Kernel

if TYPE_CHECKING:
    from .device import Device

Objects: TypeAlias = Mesh | Trimesh | Sequence[Mesh | Trimesh | tuple[Mesh | Trimesh, ArrayLike | None]]
DOING = "making a world"
_TOO_LARGE = "scene-exceeds-ray-query-limits"


def _placed(objects: object) -> tuple[list[Mesh], NDArray[np.float64]]:
    wanted = "a list of meshes with triangles, or of (mesh, transform)"
    listed = [objects] if isinstance(as_mesh(objects), Mesh) else objects
    if not isinstance(listed, (list, tuple)) or not listed:
        raise invalid(DOING, wanted, f"got {brief(objects)}")
    meshes, transforms = [], []
    for number, item in enumerate(listed):
        mesh, transform = item if isinstance(item, (list, tuple)) and len(item) == 2 else (item, None)
        if not isinstance(mesh := as_mesh(mesh), Mesh):
            raise invalid(DOING, wanted, f"objects[{number}] has {brief(mesh)}")
        meshes.append(check_surface(mesh, DOING, f"objects[{number}]"))
        transforms.append(affine(transform, DOING, f"objects[{number}]", many=False))
    cure = "Leave it out, or flatten the mesh itself with mesh.transformed(transform)"
    inverses_of(stacked := np.stack(transforms), DOING, "objects", cure)
    return meshes, stacked


def _region(region: ArrayLike | None) -> NDArray[np.float64] | None:
    if region is None:
        return None
    box = convert(region, np.dtype("f8"), DOING, "region")
    if box.shape != (2, 3) or not np.isfinite(box).all() or (box[0] >= box[1]).any():
        raise invalid(DOING, "a low and a high corner for region", f"got {brief(region)}")
    return box


def _shape(device: Device, mesh: Mesh) -> field.Shape:
    origin, used = origin_for([(mesh.positions, mesh.faces)], DOING), in_use(len(mesh.positions), mesh.faces)
    positions, faces = (mesh.positions[used] - origin).astype("f4"), (used.cumsum() - 1).astype("u4")[mesh.faces]
    has_area = face_areas(*positions[faces.T]).any(axis=1)
    indices = device.buffer(np.concatenate([faces[has_area], faces[~has_area]]))
    solid = field.is_solid(positions, faces)
    return field.Shape(device.buffer(positions), indices, origin, int(has_area.sum()), solid)


class World(Presentable):
    """Placed meshes behind `traceWorld`.

    `traversal` is the lane in use, `traversal_fallback` the reason if that is not the ray query that was preferred,
    and `caveat` says how the lane can be wrong.
    """

    def __init__(
        self,
        device: Device,
        objects: Objects,
        traversal: str,
        resolution: int,
        region: ArrayLike | None,
        max_steps: int,
    ) -> None:
        self.device = device
        self.meshes, self.transforms = _placed(objects)
        traversal = parse(("auto", *LANES), traversal, DOING, "traversal")
        max_steps, region = parse(d.U32, max_steps, DOING, "max_steps"), _region(region)
        if not field.MIN_RESOLUTION <= parse(d.U32, resolution, DOING, "resolution") <= field.MAX_RESOLUTION:
            expected = f"a resolution from {field.MIN_RESOLUTION} to {field.MAX_RESOLUTION}"
            raise invalid(DOING, expected, f"got {resolution}")
        self._distinct = {mesh: number for number, mesh in enumerate(dict.fromkeys(self.meshes))}
        self._which = [self._distinct[mesh] for mesh in self.meshes]
        boxes = [used_bounds(mesh.positions, mesh.faces) for mesh in self._distinct]
        corners = np.array([list(product(*box.T, [1])) for box in boxes])[self._which]
        corners = corners @ self.transforms.transpose(0, 2, 1)
        self._boxes = np.stack([corners.min(axis=1), corners.max(axis=1)], axis=1)
        self.bounds = np.stack([self._boxes[:, 0].min(axis=0), self._boxes[:, 1].max(axis=0)])
        self.traversal_fallback: str | None = None
        self.grid: field.Grid | None = None
        bindings = self._structures() if traversal == "ray-query" else None
        if traversal == "auto":
            bindings = self._structures_if_possible()
        self.traversal = "ray-query" if bindings else "global-sdf"
        self.bindings = MappingProxyType(bindings or self._field(int(resolution), region, max_steps))

    def __copy__(self) -> Self:
        """A world never changes, so it is its own copy."""
        return self

    def __reduce__(self) -> NoReturn:
        hint = "a world lives on its device; keep its meshes and transforms, and call dev.world again"
        raise invalid("copying or pickling a world", "plain data", hint)

    def _structures_if_possible(self) -> dict[str, Any] | None:
        caps = self.device.caps.ray_query
        self.traversal_fallback = _TOO_LARGE if caps else caps.reason
        triangles = sum(len(mesh.faces) for mesh in self._distinct)
        if not caps or triangles > caps.max_blas_primitive_count or len(self.meshes) > caps.max_tlas_instance_count:
            return None
        try:
            bindings = self._structures()
        except RhiError as error:
            if error.code != "oom":
                raise
            return None
        self.traversal_fallback = None
        return bindings

    def _structures(self) -> dict[str, Any]:
        blases = [self.device.blas(mesh, label="world mesh") for mesh in self._distinct]
        starts = np.cumsum([0, *(blas.triangle_count for blas in blases)])
        instances = {"blas": [blases[number] for number in self._which], "custom_index": starts[self._which]}
        normals = np.concatenate([units(face_areas(*mesh.positions[mesh.faces.T]), 0) for mesh in self._distinct])
        return {
            "world_tlas": self.device.tlas({**instances, "transform": self.transforms}, label="world"),
            "world_normals": self.device.buffer(normals, "array<vec3f>", label="world normals"),
        }

    def _field(self, resolution: int, region: NDArray[np.float64] | None, max_steps: int) -> dict[str, Any]:
        device, self.grid = self.device, field.grid_over(self.bounds, region, resolution)
        shapes = [_shape(device, mesh) for mesh in self._distinct]
        samples = device.zeros(self.grid.size[::-1], [("distance", "f4"), ("object", "u4")], label="world field")
        placed = zip(self._which, self.transforms, self._boxes, strict=True)
        field.compose(device, self.grid, (field.Part(shapes[n], matrix, box) for n, matrix, box in placed), samples)
        grid = {**self.grid._asdict(), "clipped": int(self.grid.clipped), "max_steps": max_steps}
        grid["origin"], grid["rest"] = split(self.grid.origin)
        return {"world_grid": grid, "world_field": samples}

    @property
    def caveat(self) -> str | None:
        if self.grid is None:
            return None
        return (
            f"Traced in a distance field with voxels of {self.grid.voxel:.3g}: open meshes, thin solids and edges are "
            "hit early, by up to about a voxel, and a ray can leak past a tip, speck or ribbon that it would cross in "
            "under 0.4 voxels."
        )

    def shader(self, source: str, group: int = 1) -> str:
        """The source with `traceWorld` added after it, so that its lines keep their numbers."""
        text, seam = parse(d.TEXT, source, "adding traceWorld", "source"), world_traversal_wgsl(self.traversal, group)
        directive = f"{ENABLE} " * seam.startswith(ENABLE)
        return Source.of(source).changed(f"{directive}{text}\n{seam.removeprefix(ENABLE)}")

    def kernel(self, source: str, group: int = 1, **options: Field) -> Kernel:
        """`dev.kernel` of a shader that calls `traceWorld`, with this world bound in `group`."""
        return self.device.kernel(self.shader(source, group), **options).bind(self.bindings)

    @cached_property
    def _tracer(self) -> Kernel:
        return self.kernel(shader_source("world_trace"), label="world.trace (internal)")

    def trace(self, origins: PerRay, directions: PerRay, *, t_min: PerRay = 0.0, t_max: PerRay = np.inf) -> WorldHits:
        """`traceWorld` for rays given as `tlas.trace` takes them."""
        rays = RayArrays(self.device, origins, directions, t_min, t_max, precise=True)
        layout, found = self._tracer.bindings["hits"], []
        for first, end in rays.batches(HOST_BATCH):
            rows = np.zeros((end - first, 12), np.float32)
            rows[:, :3], rows[:, 8:11] = split(rays.array("origins", first, end))
            for name, columns in (("t_min", 3), ("directions", slice(4, 7)), ("t_max", 7)):
                rows[:, columns] = rays.array(name, first, end)
            hits = self.device.zeros(end - first, layout=layout)
            self._tracer(rays=self.device.buffer(rows.tobytes()), hits=hits, threads=end - first)
            found.append(hits.read())
        rows = np.concatenate(found or [self.device.zeros(1, layout=layout).read()[:0]])
        return WorldHits(rows.reshape(rays.shape), self.traversal, self.caveat)


class WorldView(View):
    boxes: NDArray[np.float64]  # each object's lowest and highest corner
