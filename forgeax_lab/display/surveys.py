"""The columns of a buffer that is too large to read, as the device finds them."""

import numpy as np
from numpy.typing import NDArray

from ..lab.buffer import Buffer
from ..lab.operands import unbindable
from ..primitives.column import NUMBERS, Column, column_of
from ..primitives.survey import Survey
from ..rhi.extension import about, runtime
from .arrays import columns
from .units import value_text

_MOST_COLUMNS = 32


def device_columns(buffer: Buffer) -> dict[str, Column] | None:
    """What `columns` would make of its values, if a kernel can go through them, and no tape or timer would note it."""
    layout, core, found = about(buffer).layout, runtime(buffer), list[Column]()
    if unbindable(buffer) or not core.backend.executes or any(one.hears_work for one in core.observers[:]):
        return None
    for leaf in layout.element.leaves:
        shape, column = layout.outer + leaf.shape, column_of(buffer, layout, leaf)
        if column is None or leaf.dtype not in NUMBERS or not column.words:
            return None
        if len(shape) == 2 and 1 < shape[1] <= 4:
            stride = shape[1] if column.is_packed else column.stride
            found += [Column(buffer, shape[0], 1, stride, column.offset + at, leaf.dtype) for at in range(shape[1])]
        else:
            found.append(column)
    names = columns(np.empty((0, *layout.shape[1:]), layout.dtype)) if layout.shape else ()
    return dict(zip(names, found, strict=True)) if len(names) == len(found) <= _MOST_COLUMNS else None


def statistics_of(survey: Survey) -> tuple[str, str, str, int, int]:
    """As `statistics` gives them for an array."""
    if not survey.finite:
        return "-", "-", "-", survey.nan, survey.inf
    least, most = map(survey.dtype.type, survey.ends)
    mean = np.clip(survey.total / survey.finite, *survey.ends)
    return value_text(least), value_text(mean), value_text(most), survey.nan, survey.inf


def outline(survey: Survey) -> NDArray[np.float64]:
    """A short column with the same extremes in each stretch, and a NaN where that has a value that is not finite."""
    return np.stack([survey.least, survey.most, np.where(survey.odd, np.nan, survey.least)], 1).ravel()
