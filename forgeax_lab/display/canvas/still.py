"""The picture that a saved notebook keeps of a live widget.

It is an output of its own, which the live widget hides. Replacing the widget's output instead would rebuild its view.
It is a plain PNG, because an export may drop the pictures in HTML. A mark in the PNG lets a style sheet find it.
"""

import time
from collections.abc import Callable
from typing import TypeVar

import numpy as np
from IPython.display import display

from ...rhi.extension import owned_by, runtime
from ..marks import Mark
from .drawing import Drawing
from .feed import Feed
from .patches import Pixels, opaque_png
from .widget import Widget

T = TypeVar("T")
_SETTLED_SECONDS = 1.0
# While the picture moves, it is renewed this often, and in at most 1% of the time.
_MOVING_SECONDS, _REST = 5.0, 100


class Still:
    """`style` is the CSS that hides it."""

    def __init__(self, name: str) -> None:
        self._name, self._mark = f"fx-still-{name}", Mark("Source", name)
        self.style = f"{self._mark.selector} {{ display: none !important }}"
        self.pixels: Pixels | None = None
        self.is_shown, self.not_before = False, 0.0

    def due(self, changed_at: float) -> float | None:
        """When to renew it, if it is behind."""
        return None if self.pixels is None else min(changed_at + _SETTLED_SECONDS, self.not_before)

    def publish(self, pixels: Pixels, text: str, new_output: bool = False) -> None:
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


class Keeper:
    """Renews a canvas's still and its timeline's: when a cell ends, and from the frames that pages get in between."""

    def __init__(self, widget: Widget, drawing: Drawing, feed: Feed) -> None:
        self._widget, self._drawing, self._feed, self.still = widget, drawing, feed, Still(widget._name)
        self.used_by_cell, self._index_kept = False, 0
        widget._still_style = self.still.style

    def due(self) -> float | None:
        feed = self._feed
        behind = feed.presenting.unread or (feed.shown is not None and feed.shown is not self.still.pixels)
        return self.still.due(feed.changed_at) if behind else None

    def renew(self) -> None:
        feed, still = self._feed, self.still
        if feed.presenting.unread and (texture := feed.picture()) is not None:
            feed.presenting.unread, core = False, runtime(texture)
            core.faults.check()
            still.pixels = feed.shown = np.empty((0, 0, 4), np.uint8)  # the kernel never sees these
            still.publish_png(lambda: core.wait(core.backend.png(texture), "keeping a picture"), repr(self._widget))
        elif feed.shown is not None:
            still.publish(feed.shown, repr(self._widget))
        feed.presenting.unread = False
        if self._drawing.timeline is not None:
            self._drawing.timeline._keep(ends_cell=False)

    def note_repainted(self) -> None:
        """The picture has changed with no new frame."""
        self.used_by_cell, self._index_kept = True, -1

    def after_cell(self, shown: bool) -> None:
        is_ours = self.used_by_cell or not self._feed.watchers  # or else `renew` follows the page's frames
        wanted = shown or (self.still.pixels is not None and is_ours and self._drawing.index != self._index_kept)
        if wanted and (pixels := self.snapshot()) is not None:
            self.still.publish(pixels, self.text(), new_output=shown)
            self._index_kept = self._drawing.index
        if (timeline := self._drawing.timeline) is not None:
            timeline._wants_output |= shown
            if wanted or timeline._wants_output:
                self._when_free(self._keep_timeline)
        self.used_by_cell = False

    def _keep_timeline(self) -> None:
        drawing = self._drawing
        assert drawing.timeline is not None
        if drawing.timeline._latest is None and drawing.can_draw:
            drawing.check_scene()
            drawing.render(0.0, again=True)
        drawing.timeline._keep(ends_cell=True)

    def snapshot(self) -> Pixels | None:
        def take() -> Pixels | None:
            pixels = self._feed.pixels()
            self._drawing.count_flaws()
            return pixels

        return self._when_free(take)

    def _when_free(self, work: Callable[[], T]) -> T | None:
        """A picture is left out of the file rather than waited for long."""
        if (reservation := self._drawing.lock).take(timeout=1):
            try:
                with owned_by(self._drawing.owner):
                    return work()
            except Exception as error:
                self._drawing.fail(error)
            finally:
                reservation.release()
        return None

    def text(self) -> str:
        return "\n".join(filter(None, (repr(self._widget), self._widget._note, self._widget._status)))
