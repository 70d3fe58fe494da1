"""BLASes, TLASes and hits."""

from collections.abc import Iterator
from functools import partial
from itertools import takewhile

import numpy as np

from ...rays.hits import COLUMNS, AllHits, Hits
from ...rays.statistics import TreeStatistics, statistics, summary
from ...rhi import Blas, Tlas
from ...rhi.extension import about
from .. import pictures
from ..document import Beside, Block, Document, Note, Picture, Section, facts, table
from ..sampling import PATIENCE
from ..units import count_text, size_text, value_text
from .base import contents, describer, heading
from .places import bounds_text, point_text

_WALKED_ITEMS = 100_000
_DRAWN_BOXES = 64
_CAUSES = {
    "triangle": "no area, a NaN, an infinity or an index past the end",
    "instance": "no active triangle, or no finite box",
}


def _shape(structure: Blas | Tlas, noun: str) -> Iterator[Block]:
    head = summary(structure, PATIENCE)
    if head.inactive:
        yield Note(f"{count_text(head.inactive, noun)} inactive, with {_CAUSES[noun]}: no ray hits them.", warning=True)
    if head.bounds is None:
        return
    if head.items > _WALKED_ITEMS:
        yield facts(bounds=bounds_text(head.bounds))
        yield Note("This tree is too large to walk for a repr; statistics() reads all of it.")
        return
    memory = size_text(about(structure).allocation.nbytes)
    yield _tree(statistics(structure, PATIENCE), memory=memory, traversal="compute shaders")


def _tree(tree: TreeStatistics, **more: str) -> Block:
    level = int(np.argmax([len(boxes) for boxes in takewhile(lambda boxes: len(boxes) <= _DRAWN_BOXES, tree.levels)]))
    edges = [pictures.box_edges(boxes) for boxes in (tree.levels[0], tree.levels[level])]
    measures = facts(
        bounds=bounds_text(tree.levels[0][0]),
        nodes=f"{tree.nodes:,}",
        depth=tree.depth,
        SAH_cost=f"{tree.sah_cost:.1f}",
        **more,
    )
    depths = Picture(partial(pictures.bars, tree.leaf_depths), f"leaves by depth, 0 to {tree.depth}", pictures.SPARK[0])
    outline = Picture(partial(pictures.wireframe, edges), f"the boxes at depth {level}", 220)
    return Beside([outline, Section("Tree", [measures, depths])])


@describer.register
def _(tree: TreeStatistics) -> Document:
    document = Document("TreeStatistics", "", f"{count_text(tree.items, 'item')}, {tree.inactive:,} inactive")
    if tree.levels:
        sizes = ", ".join(f"{count:,} with {size}" for size, count in enumerate(tree.leaf_sizes) if count)
        document.blocks.append(_tree(tree, nodes_by_leaves=sizes))
    return document


def _structure(structure: Blas | Tlas, size: str, noun: str) -> Document:
    document = heading(structure, f"{size}, {structure.preference}")
    if structure.is_built:
        document.blocks += contents(structure, lambda: _shape(structure, noun))
    else:
        document.marks.append("not built")
    return document


@describer.register
def _(blas: Blas) -> Document:
    seen, rows, geometries = about(blas), [], count_text(blas.geometry_count, "geometry", "geometries")
    document = _structure(blas, f"{count_text(blas.triangle_count, 'triangle')} in {geometries}", "triangle")
    for number, (g, count) in enumerate(zip(seen.descriptor["geometries"][:12], seen.counts, strict=False)):
        indices, opaque = g["index"]["format"] if g["index"] else "none", "yes" if g["opaque"] else "no"
        rows.append((number, f"{count:,}", f"{g['vertex_count']:,}", indices, opaque))
    listed = table(("#", "triangles", "vertices", "indices", "opaque"), rows, blas.geometry_count)
    document.blocks.append(Section("Geometries", [listed], open=False))
    return document


@describer.register
def _(tlas: Tlas) -> Document:
    seen, count = about(tlas), tlas.instance_count
    instances, room = seen.instances, f" (room for {tlas.max_instances:,})" * (count != tlas.max_instances)
    of = f" of {count_text(len(instances.blases), 'BLAS', 'BLASes')}" if instances else ""
    document = _structure(tlas, count_text(count, "instance") + of + room, "instance")
    if instances is not None:
        builds = zip(instances.blases, seen.blas_builds, strict=True)
        if any(blas.is_destroyed or about(blas).build != build for blas, build in builds):
            document.marks.append("a BLAS has changed: build this again")
        columns = zip(instances.which, instances.transforms, instances.custom_indices, instances.masks, strict=True)
        rows = (
            (n, instances.blases[which].title, point_text(matrix[:, 3]), custom, f"{mask:#04x}")
            for n, (which, matrix, custom, mask) in enumerate(columns)
        )
        listed = table(("#", "BLAS", "at", "custom index", "mask"), rows, count, 12)
        document.blocks.append(Section("Instances", [listed], open=False))
    return document


@describer.register
def _(hits: Hits) -> Document:
    rays = Hits(hits.rows.reshape(-1))
    step = -(-len(rays) // 250_000) or 1
    sample = rays[::step]
    distances = sample.t[sample.hit]
    share = f", {'about ' * (step > 1)}{len(distances) / len(sample):.1%} hit" if len(rays) else ""
    shape = f" in {hits.shape}" * (len(hits.shape) > 1)
    document = Document("Hits", "", count_text(len(rays), "ray") + shape + share)
    document.marks += ["the driver's own ray tracing"] * (hits.evidence != "portable-compute")
    first = rays[:6]
    rows = ((index, *(value_text(getattr(first, name)[index]) for name in COLUMNS)) for index in range(len(first)))
    document.blocks.append(table(("ray", *COLUMNS), rows, len(rays)))
    if len(distances) > 20:
        caption = f"t, from {float(distances.min()):.4g} to {float(distances.max()):.4g}"
        counts = np.histogram(distances.astype("f8"), 40)[0]
        document.blocks.append(Picture(partial(pictures.bars, counts), caption, pictures.SPARK[0]))
    return document


@describer.register
def _(hits: AllHits) -> Document:
    counts = hits.count.ravel()
    document = Document("AllHits", "", f"{count_text(len(hits.flat), 'hit')} of {count_text(len(counts), 'ray')}")
    rows = (
        (ray, count, value_text(hits[np.unravel_index(ray, hits.count.shape)].t)) for ray, count in enumerate(counts)
    )
    document.blocks.append(table(("ray", "count", "t"), rows, len(counts), 6))
    return document
