"""A bounded log of a run's events."""

import time
from dataclasses import dataclass
from typing import Self


@dataclass(frozen=True)
class Log:
    """An event is twice its name's index, plus 1 for an end. `micros` has the CPU's time since the one before."""

    budget: int
    names: tuple[str, ...]
    events: tuple[int, ...]
    micros: tuple[int, ...]
    dropped: int

    @property
    def complete(self) -> bool:
        return not self.dropped

    def is_nested(self) -> bool:
        """Whether each begin has its end, in order."""
        waiting: list[int] = []
        for event in self.events:
            if not event & 1:
                waiting.append(event)
            elif not waiting or waiting.pop() != event - 1:
                return False
        return not waiting

    def count(self, name: str) -> int:
        return self.events.count(2 * self.names.index(name)) if name in self.names else 0


class Profile:
    """Each begin and each end of a frame, a phase, a pass or a light's step is one event. Past the budget, events are
    counted and not kept.
    """

    def __init__(self, budget: int = 0) -> None:
        self._budget, self._dropped, self._last = budget, 0, time.perf_counter_ns() // 1000
        self._names: dict[str, int] = {}
        self._open: list[int] = []
        self._events: list[int] = []
        self._micros: list[int] = []

    def span(self, name: str) -> Self:
        self._open.append(2 * self._names.setdefault(name, len(self._names)))
        return self

    def _note(self, event: int) -> None:
        if len(self._events) >= self._budget:
            self._dropped += 1
        else:
            before, self._last = self._last, time.perf_counter_ns() // 1000
            self._events.append(event)
            self._micros.append(self._last - before)

    def __enter__(self) -> None:
        self._note(self._open[-1])

    def __exit__(self, *_: object) -> None:
        self._note(self._open.pop() + 1)

    def log(self) -> Log:
        return Log(self._budget, tuple(self._names), tuple(self._events), tuple(self._micros), self._dropped)
