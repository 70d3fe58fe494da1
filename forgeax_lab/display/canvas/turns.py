"""A canvas's turns on the painter's thread."""

import time
from collections import deque
from collections.abc import Callable
from contextlib import nullcontext
from functools import partial

from rendercanvas.core.events import valid_event_types

from ...rhi.extension import owned_by
from ...spec.errors import RhiError, refused
from ...tape.capture import Capture
from ..notebook.cells import cells
from .drawing import Drawing
from .feed import Feed
from .inputs import Event
from .painter import painter
from .rescue import Rescue, Stopped
from .still import Keeper
from .widget import Widget

_PUT_OFF_SECONDS = 0.02  # after which it tries again, when another job had the device


class Turns:
    """Each turn takes the device, follows the orders that other threads have left, and does one thing that is due."""

    def __init__(self, widget: Widget, drawing: Drawing, feed: Feed, keeper: Keeper) -> None:
        self._widget, self._drawing, self._feed, self._keeper = widget, drawing, feed, keeper
        self._orders: deque[Callable[[], None]] = deque()
        self._not_before, self.hears_during_cells = 0.0, False
        drawing.on_step = self._stepped

    def wake(self) -> None:
        painter.wake(self)

    def order(self, work: Callable[[], None]) -> None:
        self._orders.append(work)
        self.wake()

    def poke(self, later: bool = False) -> None:
        if self._feed.watchers and not self._drawing.wants_frames() and self._look not in self._orders.copy():
            self._orders.append(self._look)
        self._feed.pacing.poke(later)
        self.wake()

    def _stepped(self) -> None:
        self._feed.unseen, self._feed.painted_at, self._keeper.used_by_cell = True, None, True
        self.wake()

    def _look(self) -> None:
        """Take the input, since no frame is coming that would."""
        self._drawing.take_input()
        self._feed.unseen |= self._widget._paused and self._drawing.outdated

    def receive(self, message: Event) -> None:
        flow, watchers = self._feed.flow, self._feed.watchers
        match message.get("type"):
            case "shown":
                flow.confirm(message["index"])
                self.wake()
            case "views":
                (watchers.add if message["visible"] else watchers.discard)(message["page"])
                flow.restart()
                self.order(self._feed.start_over)
            case "poke":
                self.poke(later=True)
            case "save":
                self.order(partial(self._feed.send_exactly, message["page"]))
            case kind if kind in valid_event_types and kind != "close":
                event = {key: tuple(value) if isinstance(value, list) else value for key, value in message.items()}
                event["event_type"], event["time_stamp"] = event.pop("type"), event.pop("timestamp")
                self._widget.submit_event(event)
                if flow.has_given_up:
                    flow.restart()
                    self.order(self._feed.start_over)
                self.poke()

    def due(self) -> float | None:
        if self._widget.get_closed() or (cells.running and not self.hears_during_cells):
            return None
        times = [0.0 if self._orders else None, self._feed.frame_due(), self._keeper.due(), self._feed.probe_due()]
        return min((max(due, self._not_before) for due in times if due is not None), default=None)

    def paint(self) -> None:
        if not (reservation := self._drawing.lock).take(timeout=0):
            return self._put_off()
        rescue = Rescue(core := self._drawing.context._runtime, self._abandon)
        try:
            if self._widget.get_closed() or (core is not None and core.observers_of(Capture)):
                return self._put_off()
            with owned_by(self._drawing.owner), nullcontext() if core is None else core.context(), rescue:
                self._drawing.cell.run(self._do_what_is_due)
        except (Exception, Stopped) as error:
            rescue.end()
            if not rescue.abandoned:
                self._give_up(error if isinstance(error, Exception) else self._stuck(rescue))
        finally:
            reservation.release()

    def _do_what_is_due(self) -> None:
        while self._orders:
            self._orders.popleft()()
        now = time.monotonic()
        if (due := self._feed.probe_due()) is not None and due <= now:
            self._widget.send({"probe": self._feed.flow.probe()})
        elif (due := self._keeper.due()) is not None and due <= now:
            self._keeper.renew()
        elif (due := self._feed.frame_due()) is not None and due <= now:
            self._feed.send_frame(now)

    def _put_off(self) -> None:
        self._not_before = time.monotonic() + _PUT_OFF_SECONDS

    def _give_up(self, error: Exception) -> None:
        self._feed.unseen = self._feed.presenting.unread = False  # or it would be due again at once
        self._drawing.fail(error)

    def _stuck(self, rescue: Rescue) -> RhiError:
        name = getattr(self._drawing.function, "__qualname__", type(self._drawing.function).__name__)
        hint = f"{name}() was still running after the stop button, and was stopped; mend it and go on"
        return refused("drawing a canvas", "the draw function to return", hint).with_traceback(rescue.place)

    def _abandon(self, rescue: Rescue) -> None:
        self._drawing.cell = self._drawing.cell.copy()  # the stuck thread is still inside it
        self._give_up(self._stuck(rescue))
        if (core := self._drawing.context._runtime) is not None:
            core.evict(self._stuck(rescue))
        rescue.leave()
        painter.new_thread()
