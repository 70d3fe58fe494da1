"""When a canvas draws its next frame."""

import time

from ..notebook.cells import cells

# A poke may overtake the change that caused it, so a canvas stays awake this long after one.
_AWAKE_SECONDS = 0.5
# A poke from the page does overtake it. The frame waits this long, unless the change itself comes first.
_LATER_SECONDS = 0.1
# While a cell runs, drawing takes at most a quarter of the time.
_REST_DURING_CELLS = 3
# A picture that has stopped changing is drawn again only to see whether it still has, each time twice as late.
_REST_WHEN_STILL, _STILL_SECONDS = 100, 2.0


class Pacing:
    """`continuous` draws frame after frame while the picture moves; otherwise only a poke or a request draws."""

    def __init__(self) -> None:
        self.continuous, self.interval = True, 1 / 60
        self._awake_until = self._started = self._cost = self._next = 0.0
        self.requested = self._animating = self._poked = False

    def poke(self, later: bool = False) -> None:
        now = time.monotonic()
        if not later:
            self._next, self._poked = min(self._next, self._started + self.interval / 4), True
        elif self._started >= self._awake_until:
            self._next = now + _LATER_SECONDS
        self._awake_until = now + _AWAKE_SECONDS

    def begin_frame(self) -> bool:
        """Whether something asked for this frame, as opposed to the clock."""
        asked, self._poked, self.requested = self._poked, False, False
        return asked

    def note_frame(self, started: float, asked: bool, changed: bool, timed: bool) -> None:
        self._started, self._cost = started, time.monotonic() - started
        # A change that was asked for is no sign of animation, and a frame to find out would only delay its way.
        self._animating = self.continuous and (timed or (changed and (self._animating or not asked)))
        due = self._next if started - self.interval < self._next <= started else started  # lateness must not add up
        self._next = due + (self.interval if self._animating else max(self.interval, _LATER_SECONDS))
        if asked:  # the answer to an input gets the way to itself
            self._next = max(self._next, started + self.interval + 2 * min(self._cost, self.interval))
        if self._poked:
            self.poke()
        if self.continuous and (changed or timed):
            self._awake_until = time.monotonic() + _AWAKE_SECONDS

    def due(self) -> float | None:
        rested = self._started + self._cost * (1 + _REST_DURING_CELLS * cells.running)
        if self.requested:
            return max(rested, self._started + self.interval)
        if self._started < self._awake_until:
            return max(rested, self._next)
        rest = max(_STILL_SECONDS, self._cost * _REST_WHEN_STILL, 2 * (self._started - self._awake_until))
        return self._started + rest if self.continuous else None
