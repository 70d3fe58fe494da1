"""Plots of acceleration structures."""

from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from ..lab.structures import Blas, Tlas
from ..mesh.camera import OrbitCamera
from ..rays.statistics import summary
from ..rhi.extension import parse
from ..spec import descriptors as d
from ..spec.aliases import Size
from ..spec.errors import invalid
from . import pictures
from .plots import axes, literal, plot
from .units import count_text

DOING = "plotting a structure"
_PANELS = 6


def _boxes(ax: Axes, levels: tuple[NDArray[np.floating[Any]], ...], level: int) -> None:
    for boxes, color in ((levels[0], "#88888866"), (levels[level], pictures.PALETTE[0])):
        edges = pictures.projected(pictures.box_edges(boxes)) * (1, -1)
        ax.add_collection(LineCollection(list(edges), colors=color, linewidths=max(0.15, len(boxes) ** -0.25)))
    ax.autoscale()
    ax.set_aspect("equal")
    ax.set_axis_off()
    ax.set_title(f"level {level}: {count_text(len(levels[level]), 'box', 'boxes')}", fontsize=10)


@plot.register(Blas)
@plot.register(Tlas)
def _(structure: Blas | Tlas, ax: Axes | None = None, kind: str = "boxes", level: int | None = None) -> Any:
    kind, tree = parse(("boxes", "depth", "leaf-size"), kind, DOING, "kind"), structure.statistics()
    title = f"{literal(structure.title)}, SAH cost {tree.sah_cost:.1f}"
    if kind != "boxes":
        ax, counts = axes(ax), tree.leaf_depths if kind == "depth" else tree.leaf_sizes
        ax.bar(np.arange(len(counts)), counts, color=pictures.PALETTE[0])
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
        labels = ("depth", "leaves") if kind == "depth" else ("leaves directly in a node", "nodes")
        ax.set(xlabel=labels[0], ylabel=labels[1], title=title)
        return ax
    if not tree.levels:
        raise invalid(DOING, "a structure with something in it", f"{structure.title} is empty")
    if level is None and ax is None:
        count = min(len(tree.levels), _PANELS)
        rows, across = -(-count // 3), min(count, 3)
        figure, grid = plt.subplots(rows, across, figsize=(3 * across, 2.8 * rows), layout="constrained", squeeze=False)
        figure.suptitle(title)
        for number, panel in enumerate(grid.flat):
            _boxes(panel, tree.levels, number) if number < count else panel.remove()
        return grid.ravel()[:count]
    level = min(len(tree.levels) - 1, 3) if level is None else parse(d.U32, level, DOING, "level")
    if level >= len(tree.levels):
        raise invalid(DOING, f"a level below {len(tree.levels)}", f"got {level}")
    _boxes(ax := axes(ax, (4.8, 4)), tree.levels, level)
    return ax


def plot_steps(tlas: Tlas, camera: OrbitCamera | None, size: Size, ax: Axes | None) -> Axes:
    width, height, _ = parse(d.EXTENT, size, DOING, "size")
    if camera is None:
        camera = OrbitCamera(aspect=width / max(height, 1))
        if (bounds := summary(tlas).bounds) is not None:
            camera.fit(bounds)
    steps = tlas.steps(camera.eye, camera.pixel_directions((width, height)))
    ax = axes(ax, (5.6, 3.8))
    ax.figure.colorbar(ax.imshow(steps, cmap="inferno"), ax=ax, label="nodes and triangles tested")
    ax.set_axis_off()
    ax.set_title(f"{literal(tlas.title)}: {steps.mean():.1f} steps a ray")
    return ax
