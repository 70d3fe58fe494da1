"""When a canvas draws its next frame."""

import time

from IPython import get_ipython

from .painter import painter

# A poke may overtake the change that caused it, so a canvas stays awake this long after one.
_AWAKE_SECONDS = 0.5
# While a cell runs, drawing takes at most a quarter of the time.
_REST_DURING_CELLS = 3
# A picture that has stopped changing is drawn again only to see whether it still has: 1% of the time, once a second.
_REST_WHEN_STILL, _STILL_SECONDS = 100, 1.0


class _Cells:
    """Follows IPython's cells. Any of them may change what a draw function reads."""

    running = False

    def __init__(self) -> None:
        if shell := get_ipython():
            shell.events.register("pre_run_cell", self._begin)
            shell.events.register("post_run_cell", self._end)
            self.running = True

    def _begin(self, _: object) -> None:
        self.running = True

    def _end(self, _: object) -> None:
        self.running = False
        for canvas in painter.clients():
            canvas._poke()  # type: ignore[attr-defined]


cells = _Cells()


class Pacing:
    """`continuous` draws frame after frame while the picture moves; otherwise only a poke or a request draws."""

    def __init__(self, continuous: bool, max_fps: float) -> None:
        self.continuous, self.interval = continuous, 1 / max_fps
        self.requested = False
        self._awake_until = self._started = self._cost = 0.0

    def poke(self) -> None:
        self._awake_until = time.monotonic() + _AWAKE_SECONDS

    def note_frame(self, started: float, moving: bool) -> None:
        self._started, self._cost = started, time.monotonic() - started
        if moving and self.continuous:
            self.poke()

    def due(self) -> float | None:
        soonest = self._started + max(self.interval, self._cost * (1 + _REST_DURING_CELLS * cells.running))
        if self.requested or self._started < self._awake_until:
            return soonest
        return self._started + max(_STILL_SECONDS, self._cost * _REST_WHEN_STILL) if self.continuous else None
