"""Keeping a page supplied with frames: the part of a canvas that runs on the painter's thread."""

import contextvars
import time
from collections import deque
from contextlib import nullcontext
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...rhi.extension import Runtime, locks, owned_by, runtime
from ...spec.errors import RhiError, refused
from ...tape.capture import Capture
from ..notebook.cells import Live, cells
from ..units import time_text
from .pacing import Pacing
from .painter import painter
from .patches import Box, changed_box, patch
from .presenting import Presenting
from .rescue import Rescue, Stopped
from .still import Still, opaque_png
from .stream import Stream

_LONGEST_STEP = 0.25  # seconds of animation in one frame, however long the wait for it was
_LOSSLESS_AFTER = 0.3  # seconds without a change, after which the picture is sent again without loss
_PUT_OFF_SECONDS = 0.02  # after which it tries again, when another job had the device
_LOSSLESS_PIXELS = 100_000  # at a time, so that input never waits long behind a PNG


class LivePicture(Stream, Live):
    """Decides when to draw, read back and send. A subclass says what a frame is."""

    def __init__(self, overlay: bool) -> None:
        cells.follow()
        self.overlay = overlay
        self._pacing, self._not_before = Pacing(True, 60), 0.0
        self._cell = contextvars.copy_context()
        self._orders: deque[tuple[Any, ...]] = deque()
        self._unseen = False  # whether the texture has a frame that was not read back for the page
        self._shown: NDArray[np.uint8] | None = None
        self._lossy: Box | None = None
        self._painted_at: float | None = None
        self._changed_at = self._cost = 0.0
        self._presenting = Presenting()
        self._owner = object()  # of its shaders' faults, whichever thread draws
        super().__init__()
        self._still = Still(self._name)
        self._still_style = self._still.style
        cells.live.add(self)

    @property
    def _lock(self) -> locks.Reservation:
        """Whoever draws a frame, or changes what a frame is drawn with, has this."""
        raise NotImplementedError

    def _runtime(self) -> Runtime | None:
        raise NotImplementedError

    def _wants_frames(self) -> bool:
        raise NotImplementedError

    def _render_live(self, dt: float) -> bool:
        """Draw one frame, and say whether the next may differ even if this one looks like the last."""
        raise NotImplementedError

    def _picture(self) -> Any:
        raise NotImplementedError

    def _pixels(self) -> NDArray[np.uint8] | None:
        return None if (texture := self._picture()) is None else texture.read()

    def _in_page(self) -> Any:
        """The picture's texture, if its device is in the only page that is looking."""
        raise NotImplementedError

    def _obey(self, order: str, *arguments: Any) -> None:
        raise NotImplementedError

    def _fail(self, error: Exception) -> None:
        raise NotImplementedError

    def _function_name(self) -> str:
        raise NotImplementedError

    def _order(self, *order: Any) -> None:
        self._orders.append(order)
        painter.wake(self)

    def _poke(self, later: bool = False) -> None:
        self._pacing.poke(later)
        painter.wake(self)

    def _page_is_ready(self) -> None:
        painter.wake(self)

    def _next_draw(self) -> float | None:
        return self._pacing.due() if self._wants_frames() else None

    def _next_frame(self) -> float | None:
        if not self._watchers or (room := self._flow.room_at()) is None:
            return None
        times = [0.0 if self._unseen else None, self._next_draw(), self._lossy and self._changed_at + _LOSSLESS_AFTER]
        return min((max(due, room) for due in times if due is not None), default=None)

    def _still_due(self) -> float | None:
        behind = self._presenting.unread or (self._shown is not None and self._shown is not self._still.pixels)
        return self._still.due(self._changed_at) if behind else None

    def _probe_due(self) -> float | None:
        return self._flow.probe_at() if self._watchers else None

    def _due(self) -> float | None:
        if self.get_closed() or (cells.running and not self._hears_during_cells):
            return None
        times = [0.0 if self._orders else None, self._next_frame(), self._still_due(), self._probe_due()]
        return min((max(due, self._not_before) for due in times if due is not None), default=None)

    def _paint(self) -> None:
        if not (reservation := self._lock).take(timeout=0):
            return self._put_off()
        rescue = Rescue(core := self._runtime(), self._abandon)
        try:
            if self.get_closed() or (core is not None and core.observers_of(Capture)):
                return self._put_off()
            with owned_by(self._owner), nullcontext() if core is None else core.context():
                try:
                    rescue.listen()
                    self._cell.run(self._do_what_is_due)
                finally:
                    rescue.end()
        except (Exception, Stopped) as error:
            rescue.end()
            if not rescue.abandoned:
                self._give_up(error if isinstance(error, Exception) else self._stuck(rescue))
        finally:
            rescue.leave()
            reservation.release()

    def _give_up(self, error: Exception) -> None:
        self._unseen = self._presenting.unread = False  # or it would be due again at once
        self._fail(error)

    def _stuck(self, rescue: Rescue) -> RhiError:
        hint = f"{self._function_name()} was still running after the stop button, and was stopped; mend it and go on"
        return refused("drawing a canvas", "the draw function to return", hint).with_traceback(rescue.place)

    def _abandon(self, rescue: Rescue) -> None:
        self._cell = self._cell.copy()  # the stuck thread is still inside it
        self._give_up(self._stuck(rescue))
        if (core := self._runtime()) is not None:
            core.evict(self._stuck(rescue))
        rescue.leave()
        painter.replace_thread()

    def _put_off(self) -> None:
        self._not_before = time.monotonic() + _PUT_OFF_SECONDS

    def _do_what_is_due(self) -> None:
        while self._orders:
            if (order := self._orders.popleft())[0] == "save":
                self._send_exactly(order[1])
            elif order != ("refresh",):
                self._obey(*order)
            elif self._watchers:
                cells.observe_inputs()
                self._shown, self._lossy, self._painted_at, self._unseen = None, None, None, True
                self._pacing.poke()
        now = time.monotonic()
        if (due := self._probe_due()) is not None and due <= now:
            self.send({"probe": self._flow.probe()})
        elif (due := self._still_due()) is not None and due <= now:
            self._renew_still()
        elif (due := self._next_frame()) is not None and due <= now:
            self._paint_frame(now)

    def _send_exactly(self, page: str) -> None:
        """For the save button, while the page has only a JPEG of the picture."""
        if (pixels := self._pixels()) is not None:
            self.send({"download": page}, [opaque_png(pixels)])

    def _renew_still(self) -> None:
        if self._presenting.unread and (texture := self._picture()) is not None:
            self._presenting.unread, core = False, runtime(texture)
            core.faults.check()
            self._still.pixels = self._shown = np.empty((0, 0, 4), np.uint8)  # the kernel never sees these
            self._still.publish_png(lambda: core.wait(core.backend.png(texture), "keeping a picture"), repr(self))
        elif self._shown is not None:
            self._still.publish(self._shown, repr(self))
        self._presenting.unread = False

    def _paint_frame(self, started: float) -> None:
        due = self._next_draw()
        unseen, self._unseen, timed, asked = self._unseen, False, False, False
        if draws := due is not None and due <= started and not unseen:
            asked = self._pacing.begin_frame()
            dt = self._pacing.interval if self._painted_at is None else min(started - self._painted_at, _LONGEST_STEP)
            timed, self._painted_at = self._render_live(dt), started
        if (draws or unseen) and (texture := self._in_page()) is not None:
            return self._present(texture, started, draws, asked or unseen, timed)
        if (pixels := self._pixels() if draws or unseen else self._shown) is None:
            return
        if draws:
            self._note_cost(started)
        box = None if pixels is self._shown else changed_box(pixels, self._shown)
        if box is not None:
            same_size = self._shown is not None and self._shown.shape == pixels.shape
            self._shown, self._lossy = pixels, box.around(self._lossy if same_size else None)
            self._send_patch(pixels, box, False, started, asked)
            self._changed_at = time.monotonic()
        elif self._lossy and started >= self._changed_at + _LOSSLESS_AFTER:
            strip, self._lossy = self._lossy.split(_LOSSLESS_PIXELS)
            self._send_patch(pixels, strip, True, started)
        elif draws and self.overlay and not timed:
            self.send({"overlay": self._caption()})
        if draws:
            self._pacing.note_frame(started, asked, box is not None, timed)

    def _note_cost(self, started: float) -> None:
        self._cost += (time.monotonic() - started - self._cost) * (0.2 if self._cost else 1)

    def _present(self, texture: Any, started: float, draws: bool, asked: bool, timed: bool) -> None:
        confirm, presenting, self._lossy = self._flow.send(started), self._presenting, None
        header = {"index": self._flow.sent, "confirm": confirm, "overlay": self._caption() if self.overlay else ""}
        with runtime(texture).ready("showing a frame"):
            runtime(texture).backend.present(texture, self._name, header)
        runtime(texture).backend.poll()
        if draws:
            self._note_cost(started)
        if presenting.should_check(asked):
            runtime(texture).faults.check()
        if presenting.should_look(asked, timed):
            before, self._shown = self._shown, texture.read()
            presenting.saw(changed_box(self._shown, before) is not None)
        if asked or timed or presenting.moves:
            self._changed_at = time.monotonic()
        if draws:
            self._pacing.note_frame(started, asked, asked or presenting.moves, timed)

    def _send_patch(
        self, pixels: NDArray[np.uint8], box: Box, lossless: bool, started: float, urgent: bool = False
    ) -> None:
        header, data = patch(pixels, box, lossless)
        header |= {"urgent": urgent, "exact": self._lossy is None, "overlay": self._caption() if self.overlay else ""}
        self._send_frame(header, data, started)

    def _caption(self) -> str:
        return f"{time_text(self._cost * 1e9)} a frame in the kernel (wall clock)" if self._cost else ""
