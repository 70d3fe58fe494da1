"""The canvas."""

import contextvars
import inspect
import os
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from typing import Any, TypeVar

import ipywidgets
import numpy as np
from numpy.typing import NDArray

from ...lab.device import Device
from ...lab.tapes import Tape
from ...lab.texture import Texture
from ...mesh.camera import OrbitCamera
from ...rhi.arguments import parse
from ...rhi.faults import owned_by
from ...spec import descriptors as d
from ...spec import flags as f
from ...spec.errors import RhiError, ShaderFault, brief, invalid, refused
from ...wgsl.reflection import Binding
from ..notebook.cells import cells
from ..tracebacks import short_traceback
from .accumulate import Accumulator
from .context import CanvasContext
from .controls import Controls
from .frame import Frame
from .inputs import Inputs
from .live import LivePicture
from .painter import painter
from .saving import save
from .still import opaque_png
from .timeline import Timeline

Draw = TypeVar("Draw", bound=Callable[..., object])
DOING = "making a canvas"
_ACCUMULATED = 1024  # frames, after which `accumulate=True` rests
_LONGEST_HEAD_START = 0.04


class Canvas(LivePicture):
    """A picture that a function draws, again and again, in the notebook. It is an ipywidget.

    It animates while a page shows it, rests when the picture stops changing, and wakes when a widget is touched or a
    cell is run. `step` and `read` work with no page at all.

    With `accumulate`, it shows the mean of up to that many frames, and starts again when the camera, the size, a widget
    or the draw function changes. With `hdr`, frames are drawn into `rgba16float`.
    """

    def __init__(
        self,
        device: Device | None = None,
        size: tuple[int, int] = (640, 480),
        *,
        depth: bool = False,
        samples: int = 1,
        srgb: bool = False,
        accumulate: bool | int = False,
        hdr: bool = False,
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
        limit = _ACCUMULATED if accumulate is True else parse(d.U32, accumulate, DOING, "accumulate")
        hdr = parse(d.BOOL, hdr, DOING, "hdr")
        self._mean = Accumulator(self._context, limit, hdr) if limit or hdr else None
        self._function: Callable[..., object] | None = None
        self._drawn: Texture | None = None  # the texture that the present function last drew into
        self._takes_frame, self._used_by_cell = True, False
        self._time, self._index, self._index_kept = 0.0, 0, 0
        self._controls: dict[str, Controls] = {}
        self._panel: Any = None
        self._timeline: Timeline | None = None
        self.error: Exception | None = None
        pace = _pace(update_mode, max_fps)
        super().__init__(overlay)
        self._pacing.continuous, self._pacing.interval = pace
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
            self._inputs.height, self.camera.aspect, self._unseen = height, width / height, True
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

    def controls(self, binding: Binding, /, **fields: Any) -> Controls:
        """Widgets for a uniform, shown under the canvas. Pass the result as that binding.

        A field takes `(low, high)` or `(low, high, step)`, a first value, a list of choices, a bool, a colour or a
        widget. Asking again for the same binding replaces its widgets, and keeps the positions of unchanged ones.
        """
        made = Controls(binding, fields)
        self._set_controls({**self._controls, binding.name: made})
        return made

    def _set_controls(self, controls: Mapping[str, Controls]) -> None:
        for name in controls.keys() & self._controls.keys():
            if controls[name] is not self._controls[name]:
                controls[name]._continue_from(self._controls[name])
        self._controls = dict(controls)
        self._arrange()
        cells.observe_inputs()

    def timeline(self) -> Timeline:
        """Time each frame's passes on the GPU, and show them beside the canvas."""
        if self._timeline is None:
            self._timeline = Timeline(self.device)
            self._arrange()
            self._poke()
        return self._timeline

    def _arrange(self) -> None:
        if self._panel is not None:
            self._panel.children[0].children = [self, *[self._timeline] * bool(self._timeline)]
            self._panel.children = [self._panel.children[0], *self._controls.values()]

    def reset(self) -> None:
        """Start accumulating again from the next frame."""
        if self._mean is not None:
            self._mean.stale = True
        self._poke()

    @property
    def accumulated(self) -> int:
        """How many frames the picture is the mean of."""
        return self._mean.count if self._mean else min(self._index, 1)

    def request_draw(self, draw_function: Callable[[], object] | None = None) -> None:
        """Ask for one more frame. A `draw_function`, as in wgpu-py, takes no argument and submits by itself."""
        if draw_function is not None:
            self._use(draw_function, takes_frame=False)
        self._pacing.requested = True
        painter.wake(self)

    def set_update_mode(self, update_mode: str, *, min_fps: float | None = None, max_fps: float | None = None) -> None:
        """ "continuous" animates; "ondemand" draws only after input, a cell or `request_draw`."""
        self._pacing.continuous, self._pacing.interval = _pace(
            update_mode, 1 / self._pacing.interval if max_fps is None else max_fps
        )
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
        with self._lock, owned_by(self._owner):
            for _ in range(n):
                self._render(dt)
            self._unseen, self._painted_at, self._used_by_cell = True, None, True
            painter.wake(self)
            self.device._core.faults.check()

    def capture(self) -> Tape:
        """Draw the next frame, and return it as a tape."""
        with self._lock, self.device._core.lock, self.device.capture() as tape:
            self.step()
        return tape

    def force_draw(self) -> None:
        self.step()

    def read(self, *, hdr: bool = False) -> NDArray[Any]:
        """The last frame as (height, width, 4) uint8. If there is none yet, it draws the first.

        `hdr=True` gives the float32 values behind it, on a canvas that accumulates or has `hdr`.
        """
        self._check_open("reading a canvas")
        if hdr and self._mean is None:
            raise invalid("reading a canvas", "one with accumulate= or hdr=True", "this one has only 8-bit pixels")
        with self._lock:
            if self._function is not None and self._drawn is not self._context.get_current_texture():
                self.step()
            self._used_by_cell = True
            return (
                self._mean.mean(self._mean.last) if hdr and self._mean else self._context.get_current_texture()
            ).read()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.asarray(self.read(), dtype)

    def save(self, path: str | os.PathLike[str], frames: int | None = None, fps: float = 30) -> None:
        """Write the last frame to a PNG file, or draw `frames` more into a GIF, an animated PNG or a WebP."""

        def next_frame(dt: float) -> NDArray[np.uint8]:
            if dt:
                self.step(dt=dt)
            return self.read()

        with self._lock:
            save(path, frames, fps, self.size, next_frame)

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

    def _check_open(self, doing: str) -> None:
        if self.get_closed():
            raise refused(doing, "an open canvas", "it was closed; make a new one")

    def _use(self, function: Draw, takes_frame: bool) -> Draw:
        try:
            inspect.signature(function).bind(*[None] * takes_frame)
        except TypeError:
            expected = "a function of one argument, the frame" if takes_frame else "a function of no arguments"
            raise invalid(
                "giving a canvas its draw function", expected, f"got {brief(function)} that cannot be called so"
            ) from None
        if self._mean is not None and not takes_frame:
            raise invalid(
                "giving a canvas its draw function",
                "@canvas.draw, with accumulate= or hdr=",
                "request_draw's function draws straight into the picture",
            )
        with self._lock:
            if function != self._function:
                self._function, self._takes_frame, self._drawn = function, takes_frame, None
                self._cell = contextvars.copy_context()  # so that its prints go to the cell that defined it
                self.error, self._status = None, ""
        self.reset()
        return function

    def _render(self, dt: float) -> bool:
        """Draw one frame, and say whether it depends on the clock."""
        assert self._function is not None
        self._process_events()
        with self.device._core.lock, self._timeline.timer.frame() if self._timeline else nullcontext() as receipt:
            self.device._core.check("drawing a canvas")
            timed = True
            if self._takes_frame:
                mean = self._mean
                clock = self._time, dt, self._index, mean.begin(self.camera) if mean else 0
                target = mean.target() if mean else self._context.get_current_texture()
                frame = Frame(self._context, target, self._inputs, clock, self._depth, self._samples)
                with frame.encoder:
                    self._function(frame)
                    if mean:
                        mean.add(frame.encoder)
                if mean:
                    mean.count = mean.last = mean.count + 1
                timed = frame._read_the_clock or bool(mean and mean.limit)
            else:
                self._function()
            self._drawn = self._context.get_current_texture()
        if self._timeline and receipt:
            self._timeline._note(receipt)
        self._time, self._index = self._time + dt, self._index + 1
        return timed

    def _wants_frames(self) -> bool:
        configured = self._context._configuration is not None
        return configured and self._function is not None and not self._paused and self.error is None

    def _render_live(self, dt: float) -> bool:
        self._process_events()
        if self.device._core.capture is not None:  # a cell is capturing its own work
            return True
        return False if self._mean and self._mean.is_done(self.camera) else self._render(dt)

    def _picture(self) -> Texture | None:
        if self._context._configuration is None:
            return None
        if self._function and self.error is None and self._drawn is not self._context.get_current_texture():
            self._render(0.0 if self._paused else self._pacing.interval)  # a new size or function has no picture yet
        return self._context.get_current_texture()

    def _in_page(self) -> Texture | None:
        configured = self._context._configuration is not None
        return self._picture() if configured and self._watchers == {self.device._core.backend.page} else None

    def _caption(self) -> str:
        return super()._caption() + f"; mean of {self.accumulated:,}" * bool(self._mean and self._mean.limit)

    def _obey(self, order: str, *arguments: Any) -> None:
        if order == "resize":
            self.size = arguments
        elif order == "play":
            self.play()
        else:
            self.pause()
            if order == "step" and self._function is not None:
                self.step()

    def _input_changed(self) -> float:
        if isinstance(self.error, ShaderFault):  # another value may well cure it
            self.play()
        self.reset()
        return min(0.01 + 4 * self._cost, _LONGEST_HEAD_START) if self._watchers and self._wants_frames() else 0.0

    def _resume(self) -> None:
        if self.error is not None:
            self.play()

    def _after_cell(self, shown: bool) -> None:
        if self.get_closed():
            return
        # A cell may have changed the scene, unless it was there to step or read this canvas.
        used, live = self._used_by_cell, bool(self._watchers)
        self.reset() if live and not used else self._poke()
        wanted = shown or (self._still.pixels is not None and (used or not live) and self._index != self._index_kept)
        if wanted and (pixels := self._snapshot()) is not None:
            self._still.publish(pixels, f"{self!r}\n{self._status}".strip(), new_output=shown)
            self._index_kept = self._index
        self._used_by_cell = False

    def _snapshot(self) -> NDArray[np.uint8] | None:
        """The picture for a notebook's file. It is left out rather than waited for long."""
        if self._lock.acquire(timeout=1):
            try:
                with owned_by(self._owner):
                    return self._pixels()
            except Exception as error:
                self._fail(error)
            finally:
                self._lock.release()
        return None

    def _fail(self, error: Exception) -> None:
        self.error = error
        self._status = "\n".join(short_traceback(error, color=False))
        if (configuration := self._context._configuration) is not None:
            if not isinstance(error, RhiError):
                error = refused("drawing a canvas", "the draw function to return", f"it raised {error!r}", error=error)
            try:
                configuration["device"]._core.report(error, shown=True)
            except Exception as failure:
                self._status += f"\nAn on_error listener failed too: {failure!r}"

    def _rc_set_logical_size(self, width: float, height: float) -> None:
        self.size = round(width), round(height)

    def _rc_close(self) -> None:
        super()._rc_close()
        with self._lock:
            self._function = self._shown = self._drawn = None
            self._mean = None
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
        """The widget with its controls. A cell adds the picture as an output of its own when it ends."""
        if self.get_closed():
            return {"text/plain": repr(self)}
        if self._panel is None:
            self._panel = ipywidgets.VBox([ipywidgets.HBox(layout={"flex_flow": "row wrap"})])
            self._arrange()
        data = self._panel._repr_mimebundle_(**options)
        if not cells.show(self) and (pixels := self._snapshot()) is not None:
            data["image/png"] = opaque_png(pixels)
        return {**data, "text/plain": f"{self!r}\n{self._status}".strip()}, {}


def _pace(update_mode: str, max_fps: float) -> tuple[bool, float]:
    mode = parse(("continuous", "ondemand"), update_mode, DOING, "update_mode")
    if (fps := parse(d.REAL, max_fps, DOING, "max_fps")) <= 0:
        raise invalid(DOING, "a positive max_fps", f"got {fps:g}")
    return mode == "continuous", 1 / fps


def _size(size: Any) -> tuple[int, int]:
    width, height, layers = parse(d.EXTENT, size, DOING, "size")
    if not width or not height or layers != 1 or len(size) == 1:
        raise invalid(DOING, "a size of (width, height), each at least 1", f"got {brief(size)}")
    return width, height
