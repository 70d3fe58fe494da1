"""Edit a shader without moving any of its lines, so that the compiler's positions still point at the user's text."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple


class Edit(NamedTuple):
    """Replace `length` characters at `offset`, all on one line, with `text`."""

    offset: int
    length: int
    text: str


@dataclass(frozen=True)
class Rewritten:
    code: str
    edits: tuple[Edit, ...] = ()

    def original_offset(self, offset: int) -> int:
        """Where a position in `code` lay before the edits. One in the appendix lies past the original's end."""
        for edit in self.edits:
            if offset <= edit.offset:
                break
            offset = max(edit.offset, offset - len(edit.text) + edit.length)
        return offset


def rewrite(source: str, edits: Iterable[Edit], appendix: str = "") -> Rewritten:
    """Apply edits that do not overlap, and add declarations at the end: WGSL does not mind their order."""
    ordered = tuple(sorted(edits))
    parts, end = [], 0
    for offset, length, text in ordered:
        parts += [source[end:offset], text]
        end = offset + length
    return Rewritten("".join([*parts, source[end:], "\n" * bool(appendix), appendix]), ordered)
