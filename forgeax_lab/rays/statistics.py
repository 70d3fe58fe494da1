"""Read a built structure back and measure its tree."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..rhi import Blas, Tlas
from ..rhi.extension import about, check_live, runtime
from ..spec.errors import invalid
from ..spec.presentation import Presentable
from . import format
from .arena import Place

_KEPT_LEVELS = 8
_MOST_READ = 256  # BLASes, for the bounds of one TLAS


@dataclass(frozen=True, eq=False)
class Summary:
    """`inactive` counts the items that no ray can hit: with no area, a NaN, an infinity or an index past the end."""

    items: int
    inactive: int
    bounds: NDArray[np.floating[Any]] | None  # (low, high), or None if nothing is active


@dataclass(frozen=True, eq=False, repr=False)
class TreeStatistics(Presentable, Summary):
    """`sah_cost` is the expected number of nodes and items that a random ray through the bounds would test."""

    nodes: int
    sah_cost: float
    leaf_depths: NDArray[np.int64]  # how many leaves lie at each depth
    leaf_sizes: NDArray[np.int64]  # how many nodes hold 0 to 4 items directly
    levels: tuple[NDArray[np.floating[Any]], ...]  # the boxes of the top levels, each (n, 2, 3)

    @property
    def depth(self) -> int:
        return len(self.leaf_depths) - 1


def read_cells(structure: Blas | Tlas, start: int, cells: int, timeout: float | None) -> NDArray[np.uint32]:
    doing = f"inspecting {structure.title}"
    check_live(structure, doing)
    if not structure.is_built or not isinstance(place := about(structure).place, Place):
        hint = "submit its build first, on a backend that runs shaders"
        raise invalid(doing, "a structure that a device has built", hint)
    out = np.empty((cells, 4), np.uint32)
    offset = (place.header + start) * format.CELL
    runtime(structure).reader.read_buffer(place.arena.buffer, offset, out.reshape(-1).view(np.uint8), doing, timeout)
    return out


def _in_place(structure: Blas | Tlas, boxes: NDArray[np.float32]) -> NDArray[np.floating[Any]]:
    return boxes + structure.origin if isinstance(structure, Blas) and structure.origin.any() else boxes


def summary(structure: Blas | Tlas, timeout: float | None = None) -> Summary:
    """What the header says."""
    header = read_cells(structure, 0, 3, timeout)
    items, inactive = int(header[0, 1]), int(header[0, 2])
    if items == inactive:
        return Summary(items, inactive, None)
    bounds = _in_place(structure, header[1:, :3].view(np.float32))
    return Summary(items, inactive, _narrowed(structure, bounds, timeout) if isinstance(structure, Tlas) else bounds)


def _narrowed(tlas: Tlas, bounds: NDArray[Any], timeout: float | None) -> NDArray[Any]:
    """Far from the origin, the device widens a TLAS's box by metres. Its BLASes' own boxes say more."""
    instances = about(tlas).instances
    if instances is None or not instances.is_far or len(instances.blases) > _MOST_READ:
        return bounds
    if tuple(0 if blas.is_destroyed else about(blas).build for blas in instances.blases) != about(tlas).blas_builds:
        return bounds
    boxes = [summary(blas, timeout).bounds for blas in instances.blases]
    placed = np.array([np.full((2, 3), np.nan) if box is None else box for box in boxes])[instances.which]
    terms = instances.transforms[:, None, :, :3] * placed[:, :, None]
    low, high = (ends.sum(axis=2) + instances.transforms[:, :, 3] for ends in (terms.min(axis=1), terms.max(axis=1)))
    return np.clip([np.nanmin(low, axis=0), np.nanmax(high, axis=0)], *bounds)


def _area(boxes: NDArray[np.floating[Any]]) -> float:
    size = boxes[..., 1, :].astype(np.float64) - boxes[..., 0, :]
    return float((size * np.roll(size, 1, axis=-1)).sum())


def statistics(structure: Blas | Tlas, timeout: float | None = None) -> TreeStatistics:
    """Walk the whole tree, level by level."""
    head = summary(structure, timeout)
    nodes = read_cells(structure, format.HEADER, format.NODE * max(head.items - 1, 1), timeout)
    nodes = nodes.reshape(-1, format.NODE, 4)
    root = about(structure).place.header + format.HEADER
    levels = [] if head.bounds is None else [head.bounds[None]]
    open_nodes, depths, count, area = np.zeros(len(levels), np.int64), [0], 0, sum(map(_area, levels))
    sizes = np.zeros(5, np.int64)
    while open_nodes.size:
        count += open_nodes.size
        cells = nodes[open_nodes]
        steps = ((cells[:, 0, 3:] >> np.array([0, 10, 20], "u4") & 0x3FF) << 21).view(np.float32)
        counts = np.ascontiguousarray(cells[:, 1:3, :3]).view(np.uint8).reshape(-1, 2, 3, 4).transpose(0, 3, 1, 2)
        boxes = (cells[:, 0, :3].view(np.float32)[:, None, None] + counts * steps[:, None, None]).reshape(-1, 2, 3)
        children = cells[:, 3].reshape(-1)
        real = children != 0
        sizes += np.bincount((cells[:, 3] > format.ADDRESS).sum(axis=1), minlength=5)
        boxes, children = boxes[real], children[real]
        area += _area(boxes)
        levels += [_in_place(structure, boxes)] * (len(levels) < _KEPT_LEVELS)
        depths.append(int((children > format.ADDRESS).sum()))
        open_nodes = (children[children <= format.ADDRESS].astype(np.int64) - root) // format.NODE
    cost = area / whole if levels and (whole := _area(levels[0])) else 0.0
    return TreeStatistics(head.items, head.inactive, head.bounds, count, cost, np.array(depths), sizes, tuple(levels))
