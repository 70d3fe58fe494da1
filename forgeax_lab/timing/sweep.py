"""The result of a sweep: a row for each point of a grid."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..spec.caps import AdapterInfo
from ..spec.errors import brief, invalid, suggest
from .export import Exportable, Span, where
from .result import Timing

# The columns beside a point's own.
COLUMNS = (
    "median_ns",
    "ci_low_ns",
    "ci_high_ns",
    "min_ns",
    "samples",
    "rejected",
    "repeats",
    "bytes_per_second",
    "items_per_second",
    "adapter",
    "backend",
    "software",
    "worker",
    "error",
)
Value = None | bool | int | float | str | tuple[bool | int | float | str | None, ...]


def recorded_value(value: object, nested: bool = False) -> Value:
    """A value as a row keeps it: plain data, or else its name."""
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, (tuple, list, np.ndarray)) and not nested:
        return tuple(recorded_value(item, True) for item in value)  # type: ignore[misc]
    if value is None or isinstance(value, (bool, int, str)) or (isinstance(value, float) and math.isfinite(value)):
        return value
    return str(getattr(value, "__name__", None) or str(value).split("\n")[0][:80])


@dataclass(frozen=True, eq=False)
class Row:
    """One point. It has a `timing` or an `error`; `worker` names the machine and the process that ran it."""

    point: dict[str, Value]
    timing: Timing | None
    error: str | None
    adapter: AdapterInfo | None
    worker: str

    def __getitem__(self, name: str) -> Any:
        return self.point[name] if name in self.point else self._cells()[name]

    def __repr__(self) -> str:
        if self.timing is None:
            return f"Row({self.point}, error {self.error!r})"
        low, high = self.timing.ci
        interval = f"95% interval {low:g} to {high:g}" if math.isfinite(high) else "too few samples for an interval"
        return f"Row({self.point}, median {self.timing.median:g} ns, {interval})"

    def _cells(self) -> dict[str, Any]:
        measured = self.timing._summary() if self.timing else where(self.adapter)
        return {**self.point, **measured, "worker": self.worker, "error": self.error}


@dataclass(frozen=True, eq=False, repr=False)
class Sweep(Exportable):
    """Rows in the grid's order."""

    rows: tuple[Row, ...]
    interrupted: bool = False

    def __len__(self) -> int:
        return len(self.rows)

    def __iter__(self) -> Iterator[Row]:
        return iter(self.rows)

    def __getitem__(self, index: int) -> Row:
        return self.rows[index]

    @property
    def parameters(self) -> dict[str, list[Value]]:
        """Each parameter's values, in the order of the grid."""
        names = {name: None for row in self.rows for name in row.point}
        return {name: list({row.point.get(name): None for row in self.rows}) for name in names}

    def where(self, **fixed: object) -> "Sweep":
        """The rows at which the parameters have these values."""
        known, fixed = self.parameters, {name: recorded_value(value) for name, value in fixed.items()}
        for name, value in fixed.items():
            if name not in known or value not in known[name]:
                nearest = suggest(value, known[name]) if name in known else suggest(name, known)
                hint = f"got {name}={brief(value)}; {nearest}"
                raise invalid("choosing rows of a sweep", "its own parameters and values", hint)
        rows = (row for row in self.rows if all(row.point.get(name) == value for name, value in fixed.items()))
        return Sweep(tuple(rows), self.interrupted)

    def best(self, **fixed: object) -> Row:
        """The row with the least median, among those with these values. `ties` says which may be as fast."""
        rows = self.where(**fixed).rows
        if not (timed := [(row.timing.median, number) for number, row in enumerate(rows) if row.timing]):
            hint = f"all failed: {rows[0].error}" if rows else "there are none"
            raise invalid("choosing the best row", "one that has a time", hint)
        return rows[min(timed)[1]]

    def ties(self, **fixed: object) -> "Sweep":
        """The best row, and those that its samples cannot tell from it: their intervals reach into its own."""
        best = self.best(**fixed).timing
        assert best is not None
        most = best.ci[1]
        rows = tuple(row for row in self.where(**fixed) if row.timing and row.timing.ci[0] <= most)
        return Sweep(rows, self.interrupted)

    def _table(self) -> Iterator[dict[str, Any]]:
        return (row._cells() for row in self.rows)

    def _spans(self) -> Iterator[Span]:
        for row in self.rows:
            for track, name, start, ns in row.timing._spans() if row.timing else ():
                yield f"{row.point} on {track}", name, start, ns
