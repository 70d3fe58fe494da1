"""A world's signed distance field, composed on the device from its meshes."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..primitives.kernels import internal_buffer
from ..rhi import Buffer, CommandEncoder, Device
from .sources import kernels_of

MAX_RESOLUTION, MIN_RESOLUTION = 128, 8
_MARGIN = 2  # voxels around a scene, and around each object: at least the shader's BAND
_LANES = 16


class Grid(NamedTuple):
    """Samples `voxel` apart, from `origin` on. It is `clipped` if some of the scene lies outside."""

    origin: NDArray[np.float64]
    voxel: float
    size: tuple[int, ...]
    clipped: bool


class Shape(NamedTuple):
    """A mesh on the device, measured from `origin`. The first `surfaces` of its triangles are those with an area."""

    vertices: Buffer
    indices: Buffer
    origin: NDArray[np.float64]
    surfaces: int
    solid: bool


class Part(NamedTuple):
    """One placed mesh. `bounds` are in the world."""

    shape: Shape
    transform: NDArray[np.float64]
    bounds: NDArray[np.float64]


def grid_over(scene: NDArray[np.float64], region: NDArray[np.float64] | None, resolution: int) -> Grid:
    """Cubic voxels, with `resolution` samples along the longest axis of the region, or else of the scene."""
    low, high = scene if region is None else region
    voxel = float((high - low).max() or 1) / (resolution - 1 - 2 * _MARGIN)
    size = np.ceil((high - low) / voxel - 1e-9).astype(int) + 1 + 2 * _MARGIN
    clipped = bool((scene[0] < low).any() or (scene[1] > high).any())
    return Grid(low - _MARGIN * voxel, voxel, tuple(size.tolist()), clipped)


def is_solid(positions: NDArray[np.floating[Any]], faces: NDArray[np.uint32]) -> bool:
    """Whether a mesh is closed and faces outward. Each edge of a closed one is also run backwards, so an
    antisymmetric hash of the edges' ends sums to zero.
    """
    points = positions.astype(np.float64) - positions.mean(axis=0, dtype=np.float64)
    extent = float(np.abs(points).max()) or 1.0
    cells = np.rint(points / extent * 2**20).astype(np.int64).view(np.uint64)  # joins seams that differ by rounding
    hashes = []
    for factors in np.random.default_rng(0).integers(0, 2**64, (2, 3), np.uint64):
        mixed = cells @ (factors | np.uint64(1))
        hashes.append((mixed ^ mixed >> np.uint64(29))[faces])
    g, h = hashes
    if (g * np.roll(h, 1, axis=1) - h * np.roll(g, 1, axis=1)).sum():
        return False
    a, b, c = points[faces.T] / extent
    return bool(np.einsum("ij,ij->", a, np.cross(b, c)) > 1e-9)


def compose(device: Device, grid: Grid, parts: Iterable[Part], field: Buffer) -> None:
    """Fill `field` with the least of the parts' distances, in voxels, and the number of the part that has it."""
    kernels, count = kernels_of(device, "field"), int(np.prod(grid.size))
    widths = {"nearness": 4, "backs": 4, "crossings": 4, "squares": 8}
    shared: dict[str, Any] = {name: internal_buffer(device, name, width * count) for name, width in widths.items()}
    shared |= {"size": grid.size, "field": field}
    encoder = CommandEncoder(device, {})
    kernels.run(encoder, "clear", count, **shared)
    edges: list[tuple[int, dict[str, Any]]] = []
    for number, part in enumerate(parts):
        box = (part.bounds - grid.origin) / grid.voxel + [[-_MARGIN], [_MARGIN + 1]]
        low, high = np.clip(box, 0, grid.size).astype(np.uint32)
        if (low < high).all():
            shape, linear, triangles = part.shape, part.transform[:, :3], part.shape.indices.size // 12
            to_grid = np.column_stack([linear, linear @ shape.origin + part.transform[:, 3] - grid.origin]) / grid.voxel
            values = {"to_grid": to_grid, "low": low, "high": high, "triangles": triangles, "surfaces": shape.surfaces}
            outward = np.sign(np.linalg.det(linear)) * shape.solid
            own = {"part": {**values, "object": number, "outward": outward}, **shared}
            mesh = {"vertices": shape.vertices, "indices": shape.indices}
            edges.append((3 * triangles, {**own, **mesh}))
            kernels.run(encoder, "scatter", triangles * _LANES, **mesh, **own)
            kernels.run(encoder, "measure", int(np.prod((high - low)[:2])), **own)
            kernels.run(encoder, "compose", int(np.prod(high - low)), **own)
    for threads, bindings in edges:
        kernels.run(encoder, "cover", threads, **bindings)
    kernels.run(encoder, "sink", count, **shared)
    for axis in range(3):
        kernels.run(encoder, "spread", count, sweep={"axis": axis}, **shared)
    device.queue.submit([encoder.finish()])
