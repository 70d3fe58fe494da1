"""What a canvas sends to its pages, and when."""

import time

from ...lab.texture import Texture
from ...rhi.extension import runtime
from ..notebook.cells import cells
from ..units import time_text
from .drawing import Drawing
from .flow import Flow
from .pacing import Pacing
from .patches import Box, Pixels, changed_box, opaque_png, patch
from .presenting import Presenting
from .widget import Widget

_LONGEST_STEP = 0.25  # seconds of animation in one frame, however long the wait for it was
_LOSSLESS_AFTER = 0.3  # seconds without a change, after which the picture is sent again without loss
_LOSSLESS_PIXELS = 100_000  # at a time, so that input never waits long behind a PNG


class Feed:
    """Knows which pages are looking, what they have, and whether they have room for more."""

    def __init__(self, widget: Widget, drawing: Drawing) -> None:
        self._widget, self._drawing = widget, drawing
        self.pacing, self.flow, self.presenting = Pacing(), Flow(), Presenting()
        self.watchers: set[str] = set()
        self.unseen = False  # whether the texture has a frame that was not read back for the page
        self.shown: Pixels | None = None
        self._lossy: Box | None = None
        self.painted_at: float | None = None
        self.changed_at = self.cost = 0.0

    def _next_draw(self) -> float | None:
        return self.pacing.due() if self._drawing.wants_frames() else None

    def frame_due(self) -> float | None:
        if not self.watchers or (room := self.flow.room_at()) is None:
            return None
        times = [0.0 if self.unseen else None, self._next_draw(), self._lossy and self.changed_at + _LOSSLESS_AFTER]
        return min((max(due, room) for due in times if due is not None), default=None)

    def probe_due(self) -> float | None:
        return self.flow.probe_at() if self.watchers else None

    def start_over(self) -> None:
        """For a page that has nothing yet."""
        if self.watchers:
            cells.observe_inputs()
            self.shown, self._lossy, self.painted_at, self.unseen = None, None, None, True
            self.pacing.poke()

    def picture(self) -> Texture | None:
        drawing, paused = self._drawing, self._widget._paused
        if drawing.context._configuration is None:
            return None
        if drawing.can_draw and (drawing.is_blank() or (paused and drawing.outdated and self.watchers)):
            drawing.render(0.0 if paused else self.pacing.interval, again=paused)
        return drawing.context.get_current_texture()

    def pixels(self) -> Pixels | None:
        return None if (texture := self.picture()) is None else texture.read()

    def send_exactly(self, page: str) -> None:
        """For the save button, while the page has only a JPEG of the picture."""
        if (pixels := self.pixels()) is not None:
            self._widget.send({"download": page}, [opaque_png(pixels)])

    def send_frame(self, started: float) -> None:
        due = self._next_draw()
        unseen, self.unseen, timed, asked = self.unseen, False, False, False
        if draws := due is not None and due <= started and not unseen:
            asked = self.pacing.begin_frame()
            dt = self.pacing.interval if self.painted_at is None else min(started - self.painted_at, _LONGEST_STEP)
            timed, self.painted_at = self._drawing.render_live(dt), started
        texture = self.picture() if draws or unseen else None
        # A device that is in the only page that is looking shows the texture there.
        if texture is not None and self.watchers == {runtime(texture).backend.page}:
            return self._present(texture, started, draws, asked or unseen, timed)
        if (pixels := self.shown if texture is None else texture.read()) is None:
            return
        if draws:
            self._note_cost(started)
        box = None if pixels is self.shown else changed_box(pixels, self.shown)
        if box is not None:
            same_size = self.shown is not None and self.shown.shape == pixels.shape
            self.shown, self._lossy = pixels, box.around(self._lossy if same_size else None)
            self._send_patch(pixels, box, False, started, asked)
            self.changed_at = time.monotonic()
        elif self._lossy and started >= self.changed_at + _LOSSLESS_AFTER:
            strip, self._lossy = self._lossy.split(_LOSSLESS_PIXELS)
            self._send_patch(pixels, strip, True, started)
        elif draws and self._widget.overlay and not timed:
            self._widget.send({"overlay": self._caption()})
        if draws:
            self.pacing.note_frame(started, asked, box is not None, timed)

    def _note_cost(self, started: float) -> None:
        self.cost += (time.monotonic() - started - self.cost) * (0.2 if self.cost else 1)

    def _present(self, texture: Texture, started: float, draws: bool, asked: bool, timed: bool) -> None:
        core, presenting, self._lossy = runtime(texture), self.presenting, None
        header = self._count_frame(started, last=False)
        with core.ready("showing a frame"):
            core.backend.present(texture, self._widget._name, header)
        core.backend.poll()
        if draws:
            self._note_cost(started)
        if presenting.should_check(asked):
            core.faults.check()
        if presenting.should_look(asked, timed):
            before, self.shown = self.shown, texture.read()
            presenting.saw(changed_box(self.shown, before) is not None)
        if asked or timed or presenting.moves:
            self.changed_at = time.monotonic()
        if draws:
            self.pacing.note_frame(started, asked, asked or presenting.moves, timed)

    def _send_patch(self, pixels: Pixels, box: Box, lossless: bool, started: float, urgent: bool = False) -> None:
        (header, data), exact = patch(pixels, box, lossless), self._lossy is None
        self._widget.send({**header, "urgent": urgent, "exact": exact, **self._count_frame(started, exact)}, [data])

    def _count_frame(self, started: float, last: bool) -> dict[str, object]:
        confirm = self.flow.send(started, last)
        return {"index": self.flow.sent, "confirm": confirm, "overlay": self._caption() if self._widget.overlay else ""}

    def _caption(self) -> str:
        parts = [f"{time_text(self.cost * 1e9)} a frame in the kernel (wall clock)"] if self.cost else []
        if (mean := self._drawing.mean) and mean.limit:
            parts.append(f"mean of {mean.count:,}")
        return "; ".join(parts)
