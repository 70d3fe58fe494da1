"""The points at which a replay can stand."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from ..spec import commands as op
from ..spec.commands import Command
from ..spec.presentation import Presentable

if TYPE_CHECKING:
    from .index import Entry, Pass


def written_by(item: "Pass | Command") -> "list[Entry]":
    """What a command between passes writes, or a pass's attachments."""
    if not isinstance(item, tuple):
        views = (a.get(key) for a in item.attachments for key in ("view", "resolve_target"))
        return [view.resource for view in views if view]
    if item[0] == op.BUILD_ACCELERATION_STRUCTURES:
        return [*(build["blas"] for build in item[1]), *(build["tlas"] for build in item[2])]
    return [*filter(None, [op.written_by(item)])]


@dataclass(eq=False, repr=False)
class Step(Presentable):
    """A point of a tape that is not a work: the start, the end, a write, copy or build, or a pass with no work.

    `order` is its place in `tape.steps`.
    """

    order: int
    command: str
    item: "Pass | Command" = ()

    @property
    def outputs(self) -> "list[Entry]":
        """What it writes."""
        return written_by(self.item) if self.item else []

    @property
    def source(self) -> "Entry | None":
        """What it copies from."""
        return op.read_by(self.item) if self.item and isinstance(self.item, tuple) else None

    @property
    def title(self) -> str:
        if not self.item:
            return f"the {self.command}"
        names = ", ".join(entry.label or entry.title for entry in self.outputs[:4])
        if self.source is not None:
            return f"copy {self.source.label or self.source.title} → {names}"
        return f"{self.command if isinstance(self.item, tuple) else self.item.label} {names}".strip()
