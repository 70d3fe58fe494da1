"""Worlds, and what was traced or rendered in them."""

from functools import partial

import numpy as np

from ...examples.illumination import Illumination
from ...lab.world import World, WorldView
from ...rays.seam import WorldHits
from .. import pictures
from ..document import Beside, Document, Note, Picture, Section, facts, table
from ..units import count_text
from .base import describe
from .places import bounds_text

_DRAWN_OBJECTS = 200


def _with_lane(document: Document, subject: World | WorldHits | Illumination) -> Document:
    document.summary += f", by {subject.traversal}"
    if reason := getattr(subject, "traversal_fallback", None):
        document.marks.append(f"fallback: {reason}")
    if subject.caveat:
        document.blocks.append(Note(subject.caveat, warning=True))
    return document


@describe.register
def _(world: World) -> Document:
    measures = facts(
        bounds=bounds_text(world.bounds),
        triangles=f"{sum(len(mesh.faces) for mesh in world.meshes):,}",
        field=world.grid and " x ".join(map(str, world.grid.size)) + ", clipped" * world.grid.clipped,
        bindings=", ".join(world.bindings),
    )
    boxes = partial(pictures.wireframe, [pictures.box_edges(WorldView(world).boxes[:_DRAWN_OBJECTS])])
    scene = Beside([Picture(boxes, "the objects' boxes", 220), Section("Scene", [measures])])
    return _with_lane(Document("World", "", count_text(len(world.meshes), "object"), [scene]), world)


@describe.register
def _(hits: WorldHits) -> Document:
    counts = np.bincount(hits.status.ravel(), minlength=len(hits.statuses))
    rows = ((number, hits.statuses[number], f"{count:,}") for number, count in enumerate(counts) if count)
    listed = table(("status", "meaning", "rays"), rows)
    return _with_lane(Document("WorldHits", "", count_text(hits.status.size, "ray"), [listed]), hits)


@describe.register
def _(image: Illumination) -> Document:
    height, width = image.object.shape
    step = -(-max(height, width) // 512)
    picture = np.rint(255 * image.radiance[::step, ::step].clip(0, 1) ** (1 / 2.2)).astype(np.uint8)
    document = Document("Illumination", "", f"{width} x {height}, {count_text(image.samples, 'path')} a pixel")
    document.blocks.append(
        Picture(partial(pictures.png, pictures.enlarged(picture, 256)), "radiance from 0 to 1, with a gamma of 2.2")
    )
    if image.unfinished:
        document.blocks.append(Note(f"{100 * image.unfinished:.2g}% of the paths ended early and bring no more light."))
    return _with_lane(document, image)
