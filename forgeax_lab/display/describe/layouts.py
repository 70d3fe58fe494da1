"""A struct's bytes, with its padding drawn."""

import math
from collections.abc import Sequence
from functools import partial
from itertools import takewhile

import numpy as np

from ...wgsl.host.layout import Element
from .. import pictures
from ..document import Beside, Block, Picture, Section, table

_DRAWN_BYTES, _ROW_BYTES, _CELL = 256, 16, 14


def _owners(element: Element) -> list[int]:
    """For each of the first bytes, the number of the field that it belongs to, or -1 for padding."""
    owners = np.full(_DRAWN_BYTES + 8, -1)
    for number, leaf in enumerate(element.leaves):
        owners[leaf.starts(_DRAWN_BYTES)[:, None] + np.arange(leaf.dtype.itemsize)] = number
    return owners[: min(element.stride, _DRAWN_BYTES)].tolist()


def fitted(path: Sequence[str], room: float) -> tuple[str, int]:
    """A field's name and a font size that fit so many pixels. A name that must be cut keeps its start and says so."""
    last = "".join(path[-1:])[:64]
    for name in (".".join(path)[:200], last):
        for size in (20, 18, 16):
            if pictures.font(size).getlength(name) <= room:
                return name, size
    cuts = (last[:length] + "…" for length in range(len(last) - 1, 0, -1))
    return next((cut for cut in cuts if pictures.font(16).getlength(cut) <= room), "…"), 16


def _draw(element: Element) -> bytes:
    owners = _owners(element)
    image, draw = pictures.blank(_ROW_BYTES * _CELL, -(-len(owners) // _ROW_BYTES) * (_CELL + 4))
    width, height = image.width // _ROW_BYTES, 2 * (_CELL + 4)
    for at, owner in enumerate(owners):
        x, y = at % _ROW_BYTES * width, at // _ROW_BYTES * height
        box = [x, y + 1, x + width - (3 if at % 4 == 3 else 0), y + height - 3]
        if owner < 0:
            draw.line([box[0], box[3], box[2], box[1]], "#888888", 2)
        else:
            draw.rectangle(box, pictures.PALETTE[owner % len(pictures.PALETTE)])
    for owner in set(owners) - {-1}:
        at = owners.index(owner)
        row = owners[at : at - at % _ROW_BYTES + _ROW_BYTES]
        room = len(list(takewhile(owner.__eq__, row))) * width - 10
        name, size = fitted(element.leaves[owner].path, room)
        place = at % _ROW_BYTES * width + 4, at // _ROW_BYTES * height + height // 2 - 1
        draw.text(place, name, "white", pictures.font(size), "lm")
    return pictures.png(image)


def layout_section(title: str, element: Element, open: bool) -> Section:
    sizes = [math.prod(leaf.shape) * leaf.dtype.itemsize for leaf in element.leaves]
    rows = (
        (leaf.offset, ".".join(leaf.path) or "(element)", leaf.type_text, size)
        for leaf, size in zip(element.leaves, sizes, strict=True)
    )
    blocks: list[Block] = [table(("offset", "field", "type", "bytes"), rows, most=64)]
    if element.stride:
        caption = "16 bytes a row; hatched bytes are padding"
        caption += f"; the first {_DRAWN_BYTES}" * (element.stride > _DRAWN_BYTES)
        blocks.append(Picture(partial(_draw, element), caption, _ROW_BYTES * _CELL))
    padding = element.stride - sum(sizes)
    return Section(f"{title} ({element.stride} bytes, {padding} of them padding)", [Beside(blocks)], open)
