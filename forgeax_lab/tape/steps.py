"""The points at which a replay can stand."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ..spec import commands as op
from ..spec.commands import Command
from ..spec.presentation import Presentable

if TYPE_CHECKING:
    from .index import Entry, Pass

# Where each command outside a pass has what it writes.
_WRITTEN = {
    op.CLEAR_BUFFER: 1,
    op.COPY_BUFFER_TO_BUFFER: 3,
    op.RESOLVE_QUERY_SET: 4,
    op.COPY_BUFFER_TO_TEXTURE: 2,
    op.COPY_TEXTURE_TO_BUFFER: 2,
    op.COPY_TEXTURE_TO_TEXTURE: 2,
    "write_buffer": 1,
    "write_texture": 1,
}


def _resource(place: Any) -> "Entry":
    return place.get("texture") or place["buffer"] if isinstance(place, dict) else place


def written_by(item: "Pass | Command") -> "list[Entry]":
    """What a command between passes writes, or a pass's attachments."""
    if not isinstance(item, tuple):
        views = (a.get(key) for a in item.attachments for key in ("view", "resolve_target"))
        return [view.resource for view in views if view]
    if item[0] == op.BUILD_ACCELERATION_STRUCTURES:
        return [*(build["blas"] for build in item[1]), *(build["tlas"] for build in item[2])]
    return [_resource(item[_WRITTEN[item[0]]])] if item[0] in _WRITTEN else []


@dataclass(eq=False, repr=False)
class Step(Presentable):
    """A point of a tape that is not a work: the start, the end, a write, copy or build, or a pass with no work.

    `order` is its place in `tape.steps`.
    """

    order: int
    command: str
    _item: "Pass | Command" = ()

    @property
    def outputs(self) -> "list[Entry]":
        """What it writes."""
        return written_by(self._item) if self._item else []

    @property
    def source(self) -> "Entry | None":
        """What it copies from."""
        return _resource(self._item[1]) if isinstance(self._item, tuple) and self.command.startswith("copy") else None

    @property
    def title(self) -> str:
        if not self._item:
            return f"the {self.command}"
        names = ", ".join(entry.label or entry.title for entry in self.outputs[:4])
        if self.source is not None:
            return f"copy {self.source.label or self.source.title} → {names}"
        return f"{self.command if isinstance(self._item, tuple) else self._item.label} {names}".strip()
