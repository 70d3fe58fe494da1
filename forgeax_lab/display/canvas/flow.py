"""How fast frames may go to a page.

A confirmation costs JupyterLab about as much as a small frame, so only some frames ask for one. Their round trips show
whether a queue is building anywhere on the way: then the gap between frames grows, and otherwise it shrinks.
"""

import math
import time

_QUEUE_SECONDS = 0.02  # how much longer than the shortest a round trip may be
_STALL_SECONDS = 0.05  # one trip may be this late from a delayed TCP acknowledgement alone
_MOST_UNCONFIRMED = 24


class Flow:
    def __init__(self) -> None:
        self.sent = 0
        self.restart()

    def restart(self) -> None:
        """Forget the frames in flight: a page that was reloaded never confirms them."""
        self._confirmed = self._asked = self.sent
        self._asked_at: dict[int, float] = {}
        self._window, self._shortest, self._slow = 2, math.inf, False
        self._gap = self._last = 0.0

    def send(self, started: float) -> bool:
        """Count a frame that was begun at `started`, and say whether the page should confirm it."""
        self.sent, self._last = self.sent + 1, started
        if asks := self.sent - self._asked >= self._window // 2:
            self._asked, self._asked_at[self.sent] = self.sent, time.monotonic()
        return asks

    def confirm(self, index: int) -> None:
        if (asked_at := self._asked_at.pop(index, None)) is None:
            return
        self._confirmed, trip = max(self._confirmed, index), time.monotonic() - asked_at
        self._shortest = min(self._shortest, trip)
        was_slow, self._slow = self._slow, trip > self._shortest + _QUEUE_SECONDS
        if not self._slow:
            self._gap, self._window = self._gap * 0.8, min(self._window + 4, _MOST_UNCONFIRMED)
        elif was_slow or trip > self._shortest + _STALL_SECONDS:
            self._gap = min(max(self._gap, 1 / 60) * 1.15, trip / 2)
            self._window = max(2, self._window * 3 // 4)

    def room_at(self) -> float | None:
        """When the next frame may be begun, or None until the page has confirmed one."""
        return self._last + self._gap if self.sent - self._confirmed < self._window else None
