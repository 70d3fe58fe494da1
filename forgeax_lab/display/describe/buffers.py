"""Buffers."""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...lab.buffer import Buffer
from ...primitives.survey import Survey, survey
from ...rhi.extension import about
from ...spec.flags import flag_names
from .. import pictures
from ..arrays import columns, statistics
from ..document import Beside, Block, Document, Note, Picture, Section, Table, table
from ..sampling import buffer_sample
from ..surveys import device_columns, outline, statistics_of
from ..units import size_text, value_text
from .base import contents, describer, heading
from .layouts import layout_section

_ROWS, _COLUMNS = 8, 8
_RECORDS_ACROSS, _FIELDS = 4, 64
_SURVEY_SECONDS = 5


def _records_table(values: NDArray[Any], total: int) -> list[Block]:
    """For a struct with too many fields for a line: a row for each, and a column for each of the first records."""
    shown, names = values[:_RECORDS_ACROSS], values.dtype.names or ()
    rows = ((name, *map(value_text, shown[name])) for name in names)
    more = [Note(f"The first {len(shown)} of {total:,} rows.")] * (total > len(shown))
    return [table(("field", *map(str, range(len(shown)))), rows, len(names), _FIELDS), *more]


def values_table(values: NDArray[Any], total: int) -> Table:
    """The first rows of an array, with a column for each field or for each step along the second axis."""
    values = np.atleast_1d(values)
    if values.dtype.names:
        names = values.dtype.names
        rows: Any = ([value_text(row[name]) for name in names] for row in values)
    elif values.ndim == 1:
        width, lines = min(_COLUMNS, len(values)), []
        for start in range(0, len(values), _COLUMNS)[:4]:
            lines.append((start, *map(value_text, values[start : start + width]), *[""] * width)[: 1 + width])
        return Table((), lines, max(0, total - 4 * _COLUMNS))
    else:
        names = (*map(str, range(values.shape[1])[:_COLUMNS]), *["…"] * (values.shape[1] > _COLUMNS))
        rows = ([*map(value_text, row[:_COLUMNS]), "…"][: len(names)] for row in values)
    return table(("", *names), ((index, *row) for index, row in enumerate(rows)), total, _ROWS)


def _sparkline(series: dict[str, NDArray[Any]], part: str) -> Picture:
    lines = dict(list(series.items())[: len(pictures.PALETTE)])
    ranges = [pictures.finite_range(column) for column in lines.values() if np.isfinite(column).any()]
    names = ", ".join(lines) + f" ({len(lines)} of {len(series)} columns)" * (len(series) > len(lines))
    span = f"from {np.min(ranges):.4g} to {np.max(ranges):.4g}" if ranges else "with no finite value"
    caption = f"{names} {span}" + " in the sample" * bool(part)
    caption += "; magenta where not finite" * any(not np.isfinite(column).all() for column in lines.values())
    return Picture(partial(pictures.sparkline, list(lines.values())), caption.strip(), pictures.SPARK[0])


def _statistics(measured: list[tuple[Any, ...]], part: str) -> Section:
    """Each of `measured` is a name, a size and its `statistics`. `part` says which values were seen, if not all."""

    def amount(count: int, size: int) -> str:
        if not part:
            return f"{count:,}"
        return f"{100 * count / size:.3g}% of those read" if count else "none seen"

    measured.sort(key=lambda row: not any(row[-2:]))  # so that a long table cannot hide them
    rows = [
        (name or "all", *finite, amount(nan, size), amount(inf, size)) for name, size, *finite, nan, inf in measured
    ]
    broken = any(measured[0][-2:])
    header = ("", *(f"{name} seen" if part else name for name in ("min", "mean", "max")), "NaN", "inf")
    note = Note("The min, mean and max are of the finite values.")
    title = f"Statistics of a sample: {part}" if part else "Statistics"
    return Section(title, [table(header, rows, most=16), *[note] * broken], open=broken)


def _surveys(buffer: Buffer) -> dict[str, Survey] | None:
    """A read has just shown the GPU to be idle, so this waits only for work of its own."""
    try:
        return {name: survey(column, _SURVEY_SECONDS) for name, column in (device_columns(buffer) or {}).items()}
    except TimeoutError:
        return None


def _contents(buffer: Buffer) -> Iterator[Block]:
    if buffer.map_state != "unmapped" or not math.prod(buffer.shape):
        return
    sample = buffer_sample(buffer)
    head = np.atleast_1d(sample.head)
    series = {name: column for name, column in columns(sample.values).items() if column.size}
    if surveys := _surveys(buffer) if sample.part else None:
        series, part = {name: outline(one) for name, one in surveys.items()}, ""
        measured = [(name, one.size, *statistics_of(one)) for name, one in surveys.items()]
    else:
        measured, part = [(name, len(column), *statistics(column)) for name, column in series.items()], sample.part
    wide = len(head.dtype.names or ()) > _COLUMNS
    first, *notes = _records_table(head, sample.total) if wide else [values_table(head, sample.total)]
    yield Beside([first, _sparkline(series, part)] if sample.values.size > 1 else [first])
    yield from notes
    if sample.values.size > 1 or any(len(column) > 4 for column in series.values()):
        yield _statistics(measured, part)


@describer.register
def _(buffer: Buffer) -> Document:
    layout = (seen := about(buffer)).layout
    if layout.type is not None:
        kind = str(layout.type)
    else:
        kind = "records" if layout.dtype.names else str(layout.dtype) if layout is seen.content else "bytes"
    document = heading(buffer, f"{kind}, shape {layout.shape}, {size_text(buffer.size)}")
    document.marks += [buffer.map_state] * (buffer.map_state != "unmapped")
    document.blocks += contents(buffer, lambda: _contents(buffer))
    if layout.type is not None or layout.dtype.names:
        document.blocks.append(layout_section("Memory layout", layout.element, open=False))
    document.blocks.append(Section("Usage", [Note(flag_names(buffer.usage))], open=False))
    return document
