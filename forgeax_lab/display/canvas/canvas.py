"""The canvas."""

import contextvars
import inspect
import threading
import time
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from ...lab.device import Device
from ...mesh.camera import OrbitCamera
from ...rhi.arguments import parse
from ...spec import descriptors as d
from ...spec import flags as f
from ...spec.errors import RhiError, brief, invalid, refused
from .. import pictures
from ..tracebacks import short_traceback
from ..units import time_text
from .context import CanvasContext
from .frame import Frame
from .inputs import Inputs
from .pacing import Pacing
from .painter import painter
from .stream import Stream

Draw = TypeVar("Draw", bound=Callable[..., object])
DOING = "making a canvas"
_LONGEST_STEP = 0.25  # seconds of animation in one frame, however long the wait for it was
_STILL_AFTER = 0.2  # seconds without a change, after which the picture is sent again without loss


class Canvas(Stream):
    """A picture that a function draws, again and again, in the notebook. It is an ipywidget.

    It animates while a page shows it, rests when the picture stops changing, and wakes when a widget is touched or a
    cell is run. `step` and `read` work with no page at all.
    """

    def __init__(
        self,
        device: Device | None = None,
        size: tuple[int, int] = (640, 480),
        *,
        depth: bool = False,
        samples: int = 1,
        srgb: bool = False,
        update_mode: str = "continuous",
        max_fps: float = 60,
        overlay: bool = False,
    ) -> None:
        self._depth, self._samples = parse(d.BOOL, depth, DOING, "depth"), parse(d.U32, samples, DOING, "samples")
        if self._samples not in (1, 4):
            raise invalid(DOING, "1 or 4 samples", f"got {samples}")
        self._context, self._inputs = CanvasContext(_size(size)), Inputs()
        if device is not None:
            usage = f.RENDER_ATTACHMENT | f.TEXTURE_COPY_DST | (0 if srgb else f.STORAGE_BINDING)
            self._context.configure(device=device, format="rgba8unorm-srgb" if srgb else "rgba8unorm", usage=usage)
        self._pacing = Pacing(True, 60)
        self._lock = threading.RLock()
        self._function: Callable[..., object] | None = None
        self._takes_frame, self._paused, self._unseen, self._lossless = True, False, False, False
        self._cell = contextvars.copy_context()
        self._time, self._index = 0.0, 0
        self._painted_at: float | None = None
        self._changed_at, self._cost = 0.0, 0.0
        self._shown: NDArray[np.uint8] | None = None
        self.overlay = overlay
        self.error: Exception | None = None
        self._set_pace(update_mode, max_fps)
        super().__init__()
        self.add_event_handler(self._inputs.handle, "*")
        self.size = size

    @property
    def size(self) -> tuple[int, int]:
        """(width, height) in pixels. Dragging the corner changes it too."""
        return self._context.physical_size

    @size.setter
    def size(self, size: tuple[int, int]) -> None:
        with self._lock:
            self._page_size = self._context.physical_size = width, height = _size(size)
            self._size_info.set_physical_size(width, height, 1.0)
            self._inputs.height, self.camera.aspect = height, width / height
        self._poke()

    @property
    def camera(self) -> OrbitCamera:
        return self._inputs.camera

    @property
    def device(self) -> Device:
        return self._context._configured["device"]

    def draw(self, function: Draw) -> Draw:
        """Use `function(frame)` to draw each frame. It is a decorator; a new function replaces the old one."""
        return self._use(function, takes_frame=True)

    def request_draw(self, draw_function: Callable[[], object] | None = None) -> None:
        """Ask for one more frame. A `draw_function`, as in wgpu-py, takes no argument and submits by itself."""
        if draw_function is not None:
            self._use(draw_function, takes_frame=False)
        self._pacing.requested = True
        painter.wake(self)

    def set_update_mode(self, update_mode: str, *, min_fps: float | None = None, max_fps: float | None = None) -> None:
        """ "continuous" animates; "ondemand" draws only after input, a cell or `request_draw`."""
        self._set_pace(update_mode, 1 / self._pacing.interval if max_fps is None else max_fps)
        self._poke()

    def get_context(self, context_type: str = "wgpu") -> CanvasContext:
        """WebGPU's canvas context, for the long form."""
        parse(("wgpu", "webgpu"), context_type, "getting a canvas context", "context_type")
        self._check_open("getting a canvas context")
        return self._context

    def step(self, n: int = 1, dt: float = 1 / 60) -> None:
        """Draw `n` frames now, `dt` seconds apart whatever the clock says. An error in them is raised here."""
        doing = "stepping a canvas"
        n, dt = parse(d.U32, n, doing, "n"), parse(d.REAL, dt, doing, "dt")
        self._check_open(doing)
        if self._function is None:
            raise refused(doing, "a draw function", "decorate one with @canvas.draw")
        with self._lock:
            for _ in range(n):
                self._render(dt)
            self._unseen, self._painted_at = True, None
        painter.wake(self)

    def force_draw(self) -> None:
        self.step()

    def read(self) -> NDArray[np.uint8]:
        """The last frame as (height, width, 4) uint8. If there is none yet, it draws the first."""
        self._check_open("reading a canvas")
        with self._lock:
            if self._function is not None and self._drawn is not self._context.get_current_texture():
                self.step()
            return self._context.get_current_texture().read()

    def pause(self) -> None:
        """Stop drawing. `step` still works."""
        with self._lock:
            self._paused = True

    def play(self) -> None:
        """Go on after `pause`, or after an error."""
        self._paused, self._painted_at, self.error, self._status = False, None, None, ""
        self._poke()

    @property
    def paused(self) -> bool:
        return self._paused

    _drawn: object = None  # the texture that the present function last drew into

    def _check_open(self, doing: str) -> None:
        if self.get_closed():
            raise refused(doing, "an open canvas", "it was closed; make a new one")

    def _set_pace(self, update_mode: str, max_fps: float) -> None:
        mode = parse(("continuous", "ondemand"), update_mode, DOING, "update_mode")
        if (fps := parse(d.REAL, max_fps, DOING, "max_fps")) <= 0:
            raise invalid(DOING, "a positive max_fps", f"got {fps:g}")
        self._pacing.continuous, self._pacing.interval = mode == "continuous", 1 / fps

    def _use(self, function: Draw, takes_frame: bool) -> Draw:
        try:
            inspect.signature(function).bind(*[None] * takes_frame)
        except TypeError:
            expected = "a function of one argument, the frame" if takes_frame else "a function of no arguments"
            raise invalid(
                "giving a canvas its draw function", expected, f"got {brief(function)} that cannot be called so"
            ) from None
        with self._lock:
            if function != self._function:
                self._function, self._takes_frame, self._drawn = function, takes_frame, None
                self._cell = contextvars.copy_context()  # so that its prints go to the cell that defined it
                self.error, self._status = None, ""
        self._poke()
        return function

    def _render(self, dt: float) -> bool:
        """Draw one frame, and say whether it depends on the clock."""
        assert self._function is not None
        self._process_events()
        with self.device._core.lock:
            self.device._core.check("drawing a canvas")
            timed = True
            if self._takes_frame:
                frame = Frame(self._context, self._inputs, (self._time, dt, self._index), self._depth, self._samples)
                with frame.encoder:
                    self._function(frame)
                timed = frame._read_the_clock
            else:
                self._function()
            self._drawn = self._context.get_current_texture()
        self._time, self._index = self._time + dt, self._index + 1
        return timed

    def _next_draw(self) -> float | None:
        playing = self._function is not None and not self._paused and self.error is None
        return self._pacing.due() if playing else None

    def _due(self) -> float | None:
        if not self._watchers or not self._has_room() or self._context._configuration is None:
            return None
        if self._unseen:
            return 0.0
        times = [
            self._next_draw(),
            None if self._lossless or self._shown is None else self._changed_at + _STILL_AFTER,
        ]
        return min((due for due in times if due is not None), default=None)

    def _paint(self) -> None:
        with self._lock:
            try:
                if not self.get_closed():
                    self._cell.run(self._paint_frame)
            except Exception as error:
                self._fail(error)

    def _paint_frame(self) -> None:
        started, due = time.monotonic(), self._next_draw()
        draws = due is not None and due <= started
        unseen, self._unseen, timed = self._unseen, False, False
        if draws and not (unseen and self._drawn):
            self._pacing.requested = False
            dt = self._pacing.interval if self._painted_at is None else min(started - self._painted_at, _LONGEST_STEP)
            timed, self._painted_at = self._render(dt), started
        pixels = self._context.get_current_texture().read() if draws or unseen else self._shown
        if pixels is None:
            return
        changed = self._shown is None or not _same(pixels, self._shown)
        still = not changed and not self._lossless and started >= self._changed_at + _STILL_AFTER
        if draws:
            self._cost += (time.monotonic() - started - self._cost) * (0.2 if self._cost else 1)
        if changed or still:
            self._send_frame(
                pixels,
                still,
                f"{time_text(self._cost * 1e9)} to draw and read back (wall clock)" if self.overlay else "",
            )
            self._shown, self._lossless, self._changed_at = pixels, still, time.monotonic()
        if draws:
            self._pacing.note_frame(started, changed or timed)

    def _fail(self, error: Exception) -> None:
        self.error, self._unseen, self._lossless = error, False, True
        self._status = "\n".join(short_traceback(error, color=False))
        if (configuration := self._context._configuration) is not None:
            if not isinstance(error, RhiError):
                error = refused("drawing a canvas", "the draw function to return", f"it raised {error!r}", error=error)
            try:
                configuration["device"]._core.report(error, shown=True)
            except Exception as failure:
                self._status += f"\nAn on_error listener failed too: {failure!r}"

    def _poke(self) -> None:
        self._pacing.poke()
        painter.wake(self)

    def _page_is_ready(self) -> None:
        painter.wake(self)

    def _views_changed(self) -> None:
        self._shown, self._painted_at = None, None
        self._unseen = self._drawn is not None
        self._poke()

    def _page_resized(self, width: int, height: int) -> None:
        if (size := (min(max(width, 1), 8192), min(max(height, 1), 8192))) != self.size:
            self.size = size

    def _rc_set_logical_size(self, width: float, height: float) -> None:
        self.size = round(width), round(height)

    def _rc_close(self) -> None:
        super()._rc_close()
        with self._lock:
            self._function = self._shown = self._drawn = None
            self._context.unconfigure()

    def __repr__(self) -> str:
        extras = (
            ["depth"] * self._depth
            + ["4 samples"] * (self._samples > 1)
            + ["paused"] * self._paused
            + ["closed"] * self.get_closed()
        )
        return ", ".join([f"Canvas: {self.size[0]} x {self.size[1]}", f"frame {self._index}", *extras])

    def _repr_mimebundle_(self, **options: Any) -> Any:
        """The widget, with a still picture for wherever widgets do not run."""
        if self.get_closed():
            return {"text/plain": repr(self)}
        data, metadata = super()._repr_mimebundle_(**options) or ({}, {})
        try:
            if self._context._configuration is not None and self.error is None:
                data["image/png"] = pictures.png(np.ascontiguousarray(self.read()[..., :3]))
        except Exception as error:
            self._fail(error)
        return {**data, "text/plain": f"{self!r}\n{self._status}".strip()}, metadata


def _size(size: Any) -> tuple[int, int]:
    width, height, layers = parse(d.EXTENT, size, DOING, "size")
    if not width or not height or layers != 1 or len(size) == 1:
        raise invalid(DOING, "a size of (width, height), each at least 1", f"got {brief(size)}")
    return width, height


def _same(a: NDArray[np.uint8], b: NDArray[np.uint8]) -> bool:
    """A moving picture nearly always differs in a few of its rows, which spares comparing the rest."""
    return a.shape == b.shape and np.array_equal(a[::16], b[::16]) and np.array_equal(a, b)
