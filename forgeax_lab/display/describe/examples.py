"""Splats, and the pictures of the path tracer."""

from functools import partial

import numpy as np

from ...examples.illumination import Illumination
from ...examples.splats import Splats
from .. import pictures
from ..document import Document, Note, Picture
from ..units import count_text
from .base import describe, describer
from .worlds import with_lane


@describer.register
def _(splats: Splats) -> Document:
    summary = f"{count_text(len(splats), 'splat')}, sorted {'on the device' if splats.sorts_on_device else 'by numpy'}"
    return Document("Splats", "", summary, describe(splats.buffer).blocks[:1])


@describer.register
def _(image: Illumination) -> Document:
    height, width = image.object.shape
    step = -(-max(height, width) // 512)
    picture = np.rint(255 * image.radiance[::step, ::step].clip(0, 1) ** (1 / 2.2)).astype(np.uint8)
    document = Document("Illumination", "", f"{width} x {height}, {count_text(image.samples, 'path')} a pixel")
    png = partial(pictures.png, pictures.enlarged(picture, 256))
    document.blocks.append(Picture(png, "radiance from 0 to 1, with a gamma of 2.2"))
    if image.unfinished:
        document.blocks.append(Note(f"{100 * image.unfinished:.2g}% of the paths ended early and bring no more light."))
    return with_lane(document, image)
