"""The picture that a saved notebook keeps of a canvas.

It is an output of its own, which a live canvas hides. Replacing the widget's output instead would rebuild its view.
"""

import time
from base64 import b64encode
from collections.abc import Callable
from typing import Any

import numpy as np
from IPython.display import display
from markupsafe import Markup
from numpy.typing import NDArray

from ..pictures import png

_SETTLED_SECONDS = 1.0
# While the picture moves, it is renewed this often, and in at most 1% of the time.
_MOVING_SECONDS, _REST = 5.0, 100


def opaque_png(pixels: NDArray[np.uint8]) -> bytes:
    return png(pixels, level=1, opaque=True)


class Still:
    def __init__(self, name: str) -> None:
        self._name = f"fx-still-{name}"
        self.pixels: NDArray[np.uint8] | None = None
        self._not_before = 0.0

    def due(self, changed_at: float) -> float | None:
        """When to renew it, if it is behind."""
        return None if self.pixels is None else min(changed_at + _SETTLED_SECONDS, self._not_before)

    def publish(self, pixels: NDArray[np.uint8], text: str, new_output: bool = False) -> None:
        before, self.pixels = self.pixels, pixels
        if new_output or before is None or not np.array_equal(before, pixels):
            self.publish_png(lambda: opaque_png(pixels), text, new_output)

    def publish_png(self, encode: Callable[[], bytes], text: str, new_output: bool = False) -> None:
        started = time.monotonic()
        try:
            data = b64encode(encode()).decode()
            html = Markup('<img class="{}" alt="{}" src="data:image/png;base64,{}">').format(
                self._name, text, Markup(data)
            )
            bundle: dict[str, Any] = {"text/html": str(html), "image/png": data, "text/plain": text}
            display(bundle, raw=True, display_id=self._name, update=not new_output)
        finally:
            self._not_before = started + max(_MOVING_SECONDS, _REST * (time.monotonic() - started))
