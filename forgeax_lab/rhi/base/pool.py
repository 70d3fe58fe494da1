"""Keep the memory of dropped buffers and textures for the next ones that are made alike.

A driver takes milliseconds to allocate a large one. The queue runs in order, so memory can be given out again while
earlier work still uses it. It is zeroed at the start of the next submit.
"""

import weakref
from collections.abc import Callable, Hashable
from dataclasses import dataclass

from ...backends.base import Address, Raw
from ...spec.commands import Command

Clear = Callable[["Spare"], list[Command]]
_MOST_KEPT = 64


@dataclass(eq=False)
class Spare:
    """A backend's buffer or texture. `clear(spare)` gives the commands that zero it."""

    key: Hashable
    nbytes: int
    _raw: Raw
    _id: Address
    clear: Clear


class Pool:
    """A finalizer may run at any moment, so each change is one step on a dict, and there is no lock."""

    def __init__(self, most_bytes: int) -> None:
        self.most_bytes = most_bytes
        self._idle: dict[Spare, None] = {}  # the oldest first
        self.dirty: dict[Spare, None] = {}  # those in use that are still to be zeroed

    @property
    def nbytes(self) -> int:
        return sum(spare.nbytes for spare in list(self._idle))

    def take(self, key: Hashable) -> Spare | None:
        for spare in reversed(list(self._idle)):
            if spare.key == key and self._idle.pop(spare, self) is None:
                self.dirty[spare] = None
                return spare
        return None

    def expect(self, spare: Spare, token: object) -> Callable[[], object]:
        """Keep `spare` once `token` is dropped, unless the result is called first."""
        finalizer = weakref.finalize(token, self._keep, spare)
        finalizer.atexit = False
        return finalizer.detach

    def _keep(self, spare: Spare) -> None:
        self.dirty.pop(spare, None)
        if spare.nbytes <= self.most_bytes // 2:
            self._idle[spare] = None
            excess = self.nbytes - self.most_bytes
            for old in list(self._idle):
                if excess <= 0 and len(self._idle) <= _MOST_KEPT:
                    break
                self._idle.pop(old, None)
                excess -= old.nbytes

    def clears(self) -> list[Command]:
        return [command for spare in list(self.dirty) for command in spare.clear(spare)]

    def give_back(self) -> bool:
        """Free all that is idle, and say whether there was any."""
        had = bool(self._idle)
        self._idle.clear()
        return had
