"""Comparisons with a reference."""

import math
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...lab.diff import Diff, Field
from .. import pictures
from ..arrays import is_image
from ..document import Beside, Block, Document, Note, Picture, Section, table
from ..units import count_text, value_text
from .base import describer

_SIDE = 150


def pooled(values: NDArray[Any], side: int) -> tuple[NDArray[Any], int]:
    """An image's greatest value in each square of n pixels, so that no lone one is lost; and n."""
    step = math.ceil(max(values.shape[:2]) / side)
    for axis in (0, 1):
        values = np.maximum.reduceat(values, np.arange(0, values.shape[axis], step), axis)
    return values.max(axis=2) if values.ndim == 3 else values, step


def _where(name: str, field: Field) -> Picture:
    of = f" of {name}" * bool(name)
    if not is_image(field.mask):
        rows = field.mask.reshape(len(field.mask), -1).sum(axis=1)
        counts = np.add.reduceat(rows, np.arange(0, len(rows), math.ceil(len(rows) / 128)))
        return Picture(partial(pictures.bars, counts), f"where, in rows 0 to {len(rows) - 1:,}{of}", pictures.SPARK[0])
    wrong, step = pooled(field.mask, _SIDE)
    grey = np.atleast_3d(field.want[::step, ::step])[..., :3].mean(axis=2)
    low, high = pictures.finite_range(grey)
    shade = 40 + 130 * np.nan_to_num((grey - low) / (high - low or 1)).clip(0, 1)
    picture = np.where(wrong[..., None], (255, 40, 90), shade[..., None]).astype(np.uint8)
    png = partial(pictures.png, pictures.enlarged(picture, 200))
    return Picture(png, f"the reference{of}, red where they differ", 200)


@describer.register
def _(diff: Diff) -> Document:
    values = count_text(diff.size, "value")
    if diff:
        summary = f"no difference in {values}"
    else:
        summary = f"{diff.count:,} of {values} differ ({100 * diff.count / diff.size:.3g}%)"
    document = Document("Diff", diff.label, f"{summary}; the largest error is {diff.max_error:.4g}")
    if not diff:
        document.marks.append("differs")
        rows = (
            (f"{m.field}{list(m.at)}", value_text(m.got), value_text(m.want), f"{m.error:.4g}") for m in diff.worst()
        )
        blocks: list[Block] = [table(("worst at", "got", "reference", "error"), rows, diff.count)]
        name, field = max(diff.fields.items(), key=lambda item: item[1].count)
        document.blocks.append(Beside(blocks + ([_where(name, field)] if field.mask.size > 1 else [])))
    if "" in diff.fields:
        field = diff.fields[""]
        document.blocks.append(Note(f"Allowed: {field.atol:.3g} + {field.rtol:.3g} x |reference|."))
    else:
        fields = (
            (name, f"{f.count:,}", f"{f.error.max(initial=0):.4g}", f"{f.atol:.3g}", f"{f.rtol:.3g}")
            for name, f in diff.fields.items()
        )
        document.blocks.append(Section("Fields", [table(("field", "differ", "largest error", "atol", "rtol"), fields)]))
    return document
