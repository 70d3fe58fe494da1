"""A table that reaches every value of an array, a page at a time."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

import ipywidgets
import numpy as np
from numpy.typing import NDArray

from .. import html
from ..document import Document, Table

PAGE = 16
_CELL, _COLUMNS = 8, 12  # the most numbers in one cell, and fields side by side


def _text(value: NDArray[Any]) -> str:
    return "[" + ", ".join(map(_text, value)) + "]" if value.ndim else str(value).removesuffix(".0")


def _fits(dtype: np.dtype[Any], shape: tuple[int, ...]) -> bool:
    return not dtype.base.names and math.prod((*shape, *dtype.shape)) <= _CELL


def _count(dtype: np.dtype[Any], shape: tuple[int, ...] = ()) -> int:
    """How many lines a value takes."""
    if _fits(dtype, shape):
        return 1
    if shape := (*shape, *dtype.shape):
        return shape[0] * _count(dtype.base, shape[1:])
    return sum(_count(dtype[name]) for name in dtype.names or ())


def _lines(value: Any, path: str, skip: int) -> Iterator[tuple[str, str]]:
    """The path and the text of each small part of a value, after the first `skip`."""
    if _fits(value.dtype, value.shape):
        yield path, _text(value)
    elif value.shape:
        first, skip = divmod(skip, _count(value.dtype, value.shape[1:]) or 1)
        for index in range(first, len(value)):
            yield from _lines(value[index], f"{path}[{index}]", skip * (index == first))
    else:
        for name in value.dtype.names:
            if skip < (count := _count(value.dtype[name])):
                yield from _lines(value[name], f"{path}.{name}".removeprefix("."), skip)
            skip = max(0, skip - count)


@dataclass(frozen=True)
class Rows:
    """`read(start, stop)` gives some of `count` rows, each of this dtype and shape."""

    count: int
    read: Callable[[int, int], NDArray[Any]]
    dtype: np.dtype[Any]
    shape: tuple[int, ...] = ()
    is_single: bool = False  # one value, which needs no row number

    @staticmethod
    def single(value: NDArray[Any]) -> "Rows":
        return Rows(1, lambda *_: value[None], value.dtype, value.shape, is_single=True)

    @property
    def columns(self) -> tuple[str, ...]:
        """The fields, if a whole record fits on a line."""
        names = () if self.shape or self.is_single else self.dtype.names or ()
        return names if len(names) <= _COLUMNS and all(_fits(self.dtype[name], ()) for name in names) else ()

    @property
    def lines_a_row(self) -> int:
        return 1 if self.columns else _count(self.dtype, self.shape)

    def table(self, first: int) -> Table:
        start, skip = divmod(first, self.lines_a_row or 1)
        rows = enumerate(self.read(start, min(self.count, start + PAGE // (self.lines_a_row or 1) + 2)), start)
        if self.columns:
            records = ((index, *(_text(row[name]) for name in self.columns)) for index, row in rows)
            return Table(("", *self.columns), list(islice(records, PAGE)))
        paths = ((row, "" if self.is_single else f"[{index}]", skip * (index == start)) for index, row in rows)
        return Table((), list(islice((line for path in paths for line in _lines(*path)), PAGE)))


class Pages(ipywidgets.VBox):
    """`first` is the first line that `table` shows. `guard` runs each redrawing, which may read from a device."""

    def __init__(self, guard: Callable[[Any, Callable[[], None]], None]) -> None:
        self._title, self._rows = "", Rows(0, lambda *_: np.empty(0), np.dtype("f4"))
        self.table = ipywidgets.HTML()
        self.first = ipywidgets.BoundedIntText(0, max=0, layout={"width": "15em"})
        buttons = [ipywidgets.Button(description=word, layout={"width": "auto"}) for word in ("Previous", "Next")]
        for button, step in zip(buttons, (-PAGE, PAGE), strict=True):
            button.on_click(lambda _, step=step: setattr(self.first, "value", self.first.value + step))
        self.first.observe(lambda _: guard(self.table, self._draw), "value")
        self._controls = ipywidgets.HBox([self.first, *buttons], layout={"display": "none"})
        super().__init__([self._controls, self.table])

    def show(self, title: str, rows: Rows) -> None:
        """It keeps its place as long as the title stays."""
        is_new, self._title, self._rows = title != self._title, title, rows
        lines = rows.count * rows.lines_a_row
        self._controls.layout.display = None if lines > PAGE else "none"
        with self.first.hold_trait_notifications():
            self.first.max = last = max(lines - 1, 0) * (lines > PAGE)
            self.first.value = 0 if is_new else min(self.first.value, last)
        self.first.description = "from row" if rows.lines_a_row == 1 else "from line"
        self._draw()

    def clear(self) -> None:
        self._controls.layout.display, self.table.value = "none", ""

    def _draw(self) -> None:
        table, first = self._rows.table(self.first.value), self.first.value
        lines = self._rows.count * self._rows.lines_a_row
        summary = f"{first:,} to {first + len(table.rows) - 1:,} of {lines:,}" * (lines > PAGE)
        self.table.value = html.render(Document(self._title, "", summary, [table]))
