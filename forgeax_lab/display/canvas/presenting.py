"""What a canvas knows of its picture when the page presents it, and no pixel comes to the kernel."""

import time

# Pixels are read back only to learn whether a picture that does not read the clock is moving.
_AFTER_INPUT, _WHILE_MOVING = 1.0, 5.0


class Presenting:
    def __init__(self) -> None:
        self.moves, self.unread = True, False
        self._changes, self._look_at = 0, time.monotonic() + _AFTER_INPUT
        self._check_at = 0.0

    def should_check(self, asked: bool) -> bool:
        """Whether to wait for the shaders' reports after this frame, since no read brings them."""
        if due := asked or time.monotonic() >= self._check_at:
            self._check_at = time.monotonic() + _AFTER_INPUT
        return due

    def should_look(self, asked: bool, timed: bool) -> bool:
        """Call this for each frame."""
        if asked or timed:
            self._changes, self._look_at = 0, time.monotonic() + _AFTER_INPUT
        self.unread = self.unread or asked or timed or self.moves
        return time.monotonic() >= self._look_at

    def saw(self, changed: bool) -> None:
        """One change may be an input's. It takes two in a row to be movement."""
        self.moves, self.unread, self._changes = changed, False, (self._changes + 1) * changed
        if self._changes > 1:
            self._changes, self._look_at = 0, time.monotonic() + _WHILE_MOVING
