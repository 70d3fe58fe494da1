"""How fast frames may go to a page.

A confirmation costs JupyterLab about as much as a small frame, so only some frames ask for one. Their round trips show
whether a queue is building anywhere on the way: then the gap between frames grows, and otherwise it shrinks.
"""

import math
import time

_QUEUE_SECONDS = 0.02  # how much longer than the shortest a round trip may be
_STALL_SECONDS = 0.05  # one trip may be this late from a delayed TCP acknowledgement alone
_MOST_UNCONFIRMED = 24
# A dropped connection loses frames and confirmations, so a page that owes one is asked again: after a second, then
# more rarely, and not for ever, since a server keeps a kernel that talks.
_PROBE_SECONDS, _RAREST_PROBE_SECONDS, _GIVE_UP_SECONDS = 1.0, 10.0, 300.0


class Flow:
    def __init__(self) -> None:
        self.sent = 0
        self.restart()

    def restart(self) -> None:
        """Forget the frames in flight: a page that was reloaded never confirms them."""
        self._confirmed = self._asked = self.sent
        self._asked_at: dict[int, float] = {}
        self._window, self._shortest, self._slow = 2, math.inf, False
        self._gap = self._last = self._probed_at = 0.0

    def send(self, started: float, last: bool = False) -> bool:
        """Count a frame that was begun at `started`, and say whether the page should confirm it.

        It always should for the `last` for a while, whose loss no later frame would show.
        """
        self.sent, self._last = self.sent + 1, started
        if asks := last or self.sent - self._asked >= self._window // 2:
            self._asked, self._asked_at[self.sent] = self.sent, time.monotonic()
        return asks

    def confirm(self, index: int) -> None:
        asked_at, self._confirmed = self._asked_at.get(index), max(self._confirmed, index)
        for earlier in [one for one in list(self._asked_at) if one <= index]:
            self._asked_at.pop(earlier, None)
        if asked_at is None or asked_at < self._probed_at:
            return
        trip = time.monotonic() - asked_at
        self._shortest = min(self._shortest, trip)
        was_slow, self._slow = self._slow, trip > self._shortest + _QUEUE_SECONDS
        if not self._slow:
            self._gap, self._window = self._gap * 0.8, min(self._window + 4, _MOST_UNCONFIRMED)
        elif was_slow or trip > self._shortest + _STALL_SECONDS:
            self._gap = min(max(self._gap, 1 / 60) * 1.15, trip / 2)
            self._window = max(2, self._window * 3 // 4)

    @property
    def has_given_up(self) -> bool:
        return self._probed_at > min(list(self._asked_at.values()), default=math.inf) + _GIVE_UP_SECONDS

    def probe_at(self) -> float | None:
        """When to ask the page whether it has every frame, if it owes a confirmation."""
        if not (asked := list(self._asked_at.values())) or self.has_given_up:
            return None
        late = self._probed_at - min(asked)
        return max(min(asked), self._probed_at) + min(max(late / 4, _PROBE_SECONDS), _RAREST_PROBE_SECONDS)

    def probe(self) -> int:
        """Count a probe, and give the index of the last frame."""
        self._probed_at = time.monotonic()
        return self.sent

    def room_at(self) -> float | None:
        """When the next frame may be begun, or None until the page has confirmed one."""
        return self._last + self._gap if self.sent - self._confirmed < self._window else None
