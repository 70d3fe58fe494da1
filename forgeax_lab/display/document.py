"""A description of an object, apart from how it is rendered. Every string in it is plain text."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice

MAX_ROWS = 40
MAX_TEXT = 200
MAX_CELL = 400


@dataclass(frozen=True)
class Strong:
    """A table cell that stands out."""

    text: str

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Bar:
    """A table cell that draws a span. Its start and length are shares of the cell's width."""

    start: float
    length: float

    def __str__(self) -> str:
        return "·" * round(24 * self.start) + "█" * max(1, round(24 * self.length))


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[object]]
    omitted: int = 0


@dataclass(frozen=True)
class Code:
    """WGSL. `marked` is a (line, column, length) to point at."""

    source: str
    first_line: int = 1
    marked: tuple[int, int, int] | None = None


@dataclass(frozen=True)
class Picture:
    """`png` is called only by a renderer that shows pictures. `width` is in CSS pixels."""

    png: Callable[[], bytes]
    caption: str
    width: int | None = None
    has_alpha: bool = False

    @cached_property
    def data(self) -> bytes:
        return self.png()

    def __str__(self) -> str:
        return self.caption


@dataclass(frozen=True)
class Note:
    text: str
    warning: bool = False


@dataclass(frozen=True)
class Flow:
    """Boxes joined by arrows, each with a title and some lines."""

    steps: Sequence[tuple[str, Sequence[str]]]


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence["Block"]
    open: bool = True


@dataclass(frozen=True)
class Beside:
    """Blocks side by side, where there is room."""

    blocks: Sequence["Block"]


Block = Table | Code | Picture | Note | Flow | Section | Beside


@dataclass
class Document:
    """`marks` are warnings for the headline, such as "destroyed"."""

    kind: str
    label: str = ""
    summary: str = ""
    blocks: list[Block] = field(default_factory=list)
    marks: list[str] = field(default_factory=list)


def table(
    header: Sequence[str], rows: Iterable[Sequence[object]], total: int | None = None, most: int = MAX_ROWS
) -> Table:
    """The first rows, and how many are left out. `total` spares counting a long iterable."""
    remaining = iter(rows)
    shown = list(islice(remaining, most))
    return Table(header, shown, sum(1 for _ in remaining) if total is None else total - len(shown))


def facts(**values: object) -> Table:
    """A two-column table of whatever is not None. Underscores in the names become spaces."""
    return Table((), [(name.replace("_", " "), value) for name, value in values.items() if value is not None])


def clip(text: object, most: int = MAX_TEXT) -> str:
    """Bounded text with no control characters but line breaks."""
    whole = str(text)
    short = whole if len(whole) <= most else whole[: most - 1] + "…"
    return short if short.isprintable() else "".join(c if c.isprintable() or c == "\n" else " " for c in short)
