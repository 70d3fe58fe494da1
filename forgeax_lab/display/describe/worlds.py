"""Worlds, and what was traced in them."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from ...lab.world import World, WorldView
from ...rays.seam import WorldHits
from .. import pictures
from ..document import Beside, Document, Note, Picture, Section, facts, table
from ..units import count_text
from .base import describer
from .places import bounds_text

if TYPE_CHECKING:
    from ...examples.illumination import Illumination

_DRAWN_OBJECTS = 200


def with_lane(document: Document, subject: "World | WorldHits | Illumination") -> Document:
    document.summary += f", by {subject.traversal}"
    if reason := getattr(subject, "traversal_fallback", None):
        document.marks.append(f"fallback: {reason}")
    if subject.caveat:
        document.blocks.append(Note(subject.caveat, warning=True))
    return document


@describer.register
def _(world: World) -> Document:
    measures = facts(
        bounds=bounds_text(world.bounds),
        triangles=f"{sum(len(mesh.faces) for mesh in world.meshes):,}",
        field=world.grid and " x ".join(map(str, world.grid.size)) + ", clipped" * world.grid.clipped,
        bindings=", ".join(world.bindings),
    )
    boxes = partial(pictures.wireframe, [pictures.box_edges(WorldView(world).boxes[:_DRAWN_OBJECTS])])
    scene = Beside([Picture(boxes, "the objects' boxes", 220), Section("Scene", [measures])])
    return with_lane(Document("World", "", count_text(len(world.meshes), "object"), [scene]), world)


@describer.register
def _(hits: WorldHits) -> Document:
    counts = np.bincount(hits.status.ravel(), minlength=len(hits.statuses))
    rows = ((number, hits.statuses[number], f"{count:,}") for number, count in enumerate(counts) if count)
    listed = table(("status", "meaning", "rays"), rows)
    return with_lane(Document("WorldHits", "", count_text(hits.status.size, "ray"), [listed]), hits)
