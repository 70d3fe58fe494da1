"""Drawing a canvas's frames with the user's function."""

import contextvars
import inspect
import time
from collections.abc import Callable
from contextlib import nullcontext
from typing import TYPE_CHECKING

from ...lab.texture import Texture
from ...mesh.camera import OrbitCamera
from ...rhi.extension import locks, owned_by, runtime
from ...spec.errors import RhiError, brief, invalid, refused
from ...tape.capture import Capture
from ..notebook.cells import cells
from ..tracebacks import short_traceback
from .accumulate import Accumulator
from .context import CanvasContext
from .frame import Clock, Frame
from .inputs import Inputs
from .widget import Widget

if TYPE_CHECKING:
    from .timeline import Timeline

_DT = 1 / 60
_FLAWS_SECONDS = 1.0  # between two counts of a live mean's flawed samples


class Drawing:
    """The draw function, its clock and its last frame. The widget brings the events, and shows what goes wrong."""

    def __init__(
        self, widget: Widget, context: CanvasContext, mean: Accumulator | None, depth: bool, samples: int
    ) -> None:
        self._widget, self.context, self.mean, self.depth, self.samples = widget, context, mean, depth, samples
        self.inputs, self.cell = Inputs(), contextvars.copy_context()
        self.owner = object()  # of its shaders' faults, whichever thread draws
        self.on_step: Callable[[], None] = lambda: None  # after frames that a caller asked for
        self.function: Callable[..., object] | None = None
        self.timeline: Timeline | None = None
        self.time, self.index, self._takes_frame, self._flaws_at = 0.0, 0, True, 0.0
        self._drawn: Texture | None = None  # the texture that the present function last drew into
        self._last_clock: tuple[float, int] | None = None  # the last frame's time and index
        self._viewpoint: OrbitCamera | None = None  # and its camera
        self.outdated = False  # whether an input has changed since
        self._unreserved = locks.Reservation(locks.ranked(locks.Rank.DEVICE), lambda: None)  # until it has a device

    @property
    def lock(self) -> locks.Reservation:
        """Whoever draws a frame, or changes what a frame is drawn with, has this."""
        return self._unreserved if (core := self.context._runtime) is None else core.reservation

    @property
    def can_draw(self) -> bool:
        return self.function is not None and self._widget.error is None

    def wants_frames(self) -> bool:
        return self.context._configuration is not None and self.can_draw and not self._widget._paused

    def use(self, function: Callable[..., object], takes_frame: bool) -> None:
        doing = "giving a canvas its draw function"
        try:
            inspect.signature(function).bind(*[None] * takes_frame)
        except TypeError:
            expected = "a function of one argument, the frame" if takes_frame else "a function of no arguments"
            raise invalid(doing, expected, f"got {brief(function)} that cannot be called so") from None
        if self.mean is not None and not takes_frame:
            hint = "request_draw's function draws straight into the picture"
            raise invalid(doing, "@canvas.draw, with accumulate= or hdr=", hint)
        with self.lock:
            if function != self.function:
                self.function, self._takes_frame, self._drawn = function, takes_frame, None
                self.cell = contextvars.copy_context()  # so that its prints go to the cell that defined it
                self._widget.error, self._widget._status = None, ""
                if self.mean is not None:
                    self.mean.reached, self.mean.has_warned = 0, False

    def render(self, dt: float, again: bool = False) -> bool:
        """Draw the next frame, or the last one `again`, and say whether it depends on the clock."""
        assert self.function is not None
        self._widget._process_events()
        now, index = self._last_clock if again and self._last_clock else (self.time, self.index)
        self.outdated, self._viewpoint, timeline = False, self.inputs.viewpoint(), self.timeline
        with timeline.timer.frame() if timeline else nullcontext() as receipt:
            runtime(self.context._device).check("drawing a canvas")
            timed, mean = True, self.mean
            if self._takes_frame:
                clock = now, dt, index, mean.begin(self._viewpoint) if mean else 0
                target = mean.target() if mean else self.context.get_current_texture()
                timed = self._draw(target, clock, mean)._read_the_clock or bool(mean and mean.limit)
            else:
                self.function()
            self._drawn = self.context.get_current_texture()
        if timeline and receipt:
            timeline._note(receipt)
        if self.inputs.wheel_matters and not self._widget._zooms:
            self._widget._zooms = True
        if index == self.index:
            self._last_clock, self.time, self.index = (now, index), now + dt, index + 1
        return timed

    def _draw(self, target: Texture, clock: Clock, mean: Accumulator | None = None) -> Frame:
        assert self.function is not None
        frame = Frame(self.context, target, self.inputs, clock, self.depth, self.samples)
        with frame.encoder:
            self.function(frame)
            if mean:
                mean.add(frame.encoder)
        if mean:
            mean.note_added(clock)
        return frame

    def render_live(self, dt: float) -> bool:
        """Draw a frame for a page, and say whether the next may differ even if this one looks like the last."""
        self._widget._process_events()
        done = self.mean is not None and self.mean.rests(self.inputs.viewpoint(), self._draw)
        timed = not done and self.render(dt)
        if not timed or time.monotonic() > self._flaws_at + _FLAWS_SECONDS:
            self.count_flaws()
        if done and self.timeline is not None:
            self.timeline._show()
        return timed

    def step(self, n: int, dt: float) -> None:
        # A loop of single steps is spared the check, which would double its cost.
        if (mean := self.mean) and not (n == 1 and mean.single_steps and mean.checked_in == cells.turn):
            self.check_scene()
        self._step(n, dt)
        if mean:
            mean.single_steps = n == 1

    def _step(self, n: int, dt: float, again: bool = False) -> None:
        try:
            for _ in range(n):
                self.render(dt, again)
        finally:
            if self.mean is not None and n:
                self.mean.reached = self.mean.count
                self.mean.witness.forget()
        self._viewpoint = self.inputs.viewpoint()  # the function may have moved the camera itself
        self.on_step()
        runtime(self.context._device).faults.check()

    def check_scene(self) -> None:
        if self.mean is not None:
            self.mean.check(self.inputs.viewpoint(), self._draw)

    def take_input(self) -> None:
        self._widget._process_events()
        self.outdated |= self._viewpoint != self.inputs.viewpoint()

    def catch_up(self) -> None:
        """Draw what it takes for the picture to show the present scene, from as many frames as it had."""
        self.take_input()
        if self.mean is not None and self.mean.limit:
            self.check_scene()
            if (missing := max(self.mean.reached, 1) - self.mean.begin(self.inputs.viewpoint())) > 0:
                self._step(missing, _DT)
        elif self.is_blank():
            self._step(1, _DT)
        elif self.outdated:
            self._step(1, 0.0, again=True)

    def is_blank(self) -> bool:
        """A new size or function has no picture yet."""
        return self._drawn is not self.context.get_current_texture()

    def count_flaws(self) -> None:
        """Say under the canvas what is wrong with the mean's samples, if anything is. A tape is spared the counting."""
        if self.mean is not None and not runtime(self.context._device).observers_of(Capture):
            with owned_by(self.owner):
                self._widget._note, self._flaws_at = str(self.mean.flaws()), time.monotonic()

    def fail(self, error: Exception) -> None:
        self._widget.error, self._widget._status = error, "\n".join(short_traceback(error, color=False))
        if (core := self.context._runtime) is not None:
            if not isinstance(error, RhiError):
                error = refused("drawing a canvas", "the draw function to return", f"it raised {error!r}", error=error)
            try:
                core.report(error, shown=True)
            except Exception as failure:
                self._widget._status += f"\nAn on_error listener failed too: {failure!r}"

    def close(self) -> None:
        self.function = self._drawn = self.mean = None
        self.context.unconfigure()
