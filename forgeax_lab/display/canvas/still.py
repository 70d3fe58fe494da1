"""The picture that a saved notebook keeps of a live widget.

It is an output of its own, which the live widget hides. Replacing the widget's output instead would rebuild its view.
It is a plain PNG, because an export may drop the pictures in HTML. A mark in the PNG lets a style sheet find it.
"""

import time
from collections.abc import Callable

import numpy as np
from IPython.display import display
from numpy.typing import NDArray

from ..marks import Mark
from ..pictures import png

_SETTLED_SECONDS = 1.0
# While the picture moves, it is renewed this often, and in at most 1% of the time.
_MOVING_SECONDS, _REST = 5.0, 100


def opaque_png(pixels: NDArray[np.uint8]) -> bytes:
    return png(pixels, level=1, opaque=True)


class Still:
    """`style` is the CSS that hides it."""

    def __init__(self, name: str) -> None:
        self._name, self._mark = f"fx-still-{name}", Mark("Source", name)
        self.style = f"{self._mark.selector} {{ display: none !important }}"
        self.pixels: NDArray[np.uint8] | None = None
        self.is_shown, self.not_before = False, 0.0

    def due(self, changed_at: float) -> float | None:
        """When to renew it, if it is behind."""
        return None if self.pixels is None else min(changed_at + _SETTLED_SECONDS, self.not_before)

    def publish(self, pixels: NDArray[np.uint8], text: str, new_output: bool = False) -> None:
        before, self.pixels = self.pixels, pixels
        if new_output or before is None or not np.array_equal(before, pixels):
            self.publish_png(lambda: opaque_png(pixels), text, new_output)

    def publish_png(self, encode: Callable[[], bytes], text: str, new_output: bool = False) -> None:
        started = time.monotonic()
        try:
            marked = self._mark.on(encode())
            display({"image/png": marked, "text/plain": text}, raw=True, display_id=self._name, update=not new_output)
            self.is_shown = True
        finally:
            self.not_before = started + max(_MOVING_SECONDS, _REST * (time.monotonic() - started))
