"""The canvas."""

import contextvars
import inspect
import os
import time
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from typing import TYPE_CHECKING, Any, TypeVar

import ipywidgets
import numpy as np
from numpy.typing import NDArray

from ...lab.device import Device
from ...lab.tapes import Tape
from ...lab.texture import Texture
from ...mesh.camera import OrbitCamera
from ...rhi.extension import Runtime, locks, owned_by, parse, runtime, warn_user
from ...spec import descriptors as d, flags as f
from ...spec.errors import RhiError, ShaderFault, brief, invalid, refused
from ...tape.capture import Capture
from ...timing.stamping import is_timing_a_frame
from ...wgsl.reflection import Binding
from ..notebook.cells import cells
from ..notebook.leftovers import registry
from ..tracebacks import short_traceback
from .accumulate import Accumulator
from .context import CanvasContext
from .controls import Controls
from .frame import Clock, Frame
from .inputs import Inputs
from .live import LivePicture
from .options import DOING, fixed, parse_float_format, parse_limit, parse_pace, parse_size
from .painter import painter
from .saving import save
from .still import opaque_png

if TYPE_CHECKING:
    from .timeline import Timeline

Draw = TypeVar("Draw", bound=Callable[..., object])
T = TypeVar("T")
_DT = 1 / 60
_LONGEST_HEAD_START = 0.04
_LARGEST_DRAG = 8192
_FLAWS_SECONDS = 1.0  # between two counts of a live mean's flawed samples


class Canvas(LivePicture):
    """A picture that a function draws, again and again, in the notebook. It is an ipywidget.

    It animates while a page shows it, rests when the picture stops changing, and wakes when a widget is touched or a
    cell is run. `step` and `read` work with no page at all.

    With `accumulate`, it shows the mean of up to that many frames, and starts again when the camera, the size, a
    widget, the draw function or what it draws changes. With `hdr`, frames are drawn into floats: `rgba32float` if they
    accumulate and have one sample, `rgba16float` if not, or whichever of the two `hdr` names.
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
        hdr: bool | str = False,
        update_mode: str = "continuous",
        max_fps: float = 60,
        overlay: bool = False,
    ) -> None:
        self._depth, self._samples = parse(d.BOOL, depth, DOING, "depth"), parse(d.U32, samples, DOING, "samples")
        if self._samples not in (1, 4):
            raise invalid(DOING, "1 or 4 samples", f"got {samples}")
        self._context, self._inputs = CanvasContext(parse_size(size)), Inputs()
        self._unreserved = locks.Reservation(locks.ranked(locks.Rank.DEVICE), lambda: None)  # until it has a device
        if device is not None:
            usage = f.RENDER_ATTACHMENT | f.TEXTURE_COPY_DST | (0 if srgb else f.STORAGE_BINDING)
            self._context.configure(device=device, format="rgba8unorm-srgb" if srgb else "rgba8unorm", usage=usage)
        limit = parse_limit(accumulate)
        is_gl = device is not None and runtime(device).backend.compatibility  # which may not draw into rgba32float
        floats = parse_float_format(hdr, bool(limit) and not is_gl, self._samples)
        self._mean = Accumulator(self._context, limit, floats) if limit or floats else None
        self._floats, self._flaws_at, self._has_warned = floats, 0.0, False
        self._function: Callable[..., object] | None = None
        self._drawn: Texture | None = None  # the texture that the present function last drew into
        self._takes_frame, self._used_by_cell = True, False
        self._time, self._index, self._index_kept = 0.0, 0, 0
        self._last_clock: tuple[float, int] | None = None  # the last frame's time and index
        self._viewpoint: OrbitCamera | None = None  # and its camera
        self._outdated = False  # whether an input has changed since
        self._checked_in = cells.turn  # when the mean was last known to be of the present scene
        self._single_steps = False  # whether the last thing asked of it was one step
        self._controls: dict[str, Controls] = {}
        self._panel: Any = None
        self._timeline: Timeline | None = None
        self.error: Exception | None = None
        pace = parse_pace(update_mode, max_fps)
        super().__init__(overlay)
        self._pacing.continuous, self._pacing.interval = pace
        super().add_event_handler(self._inputs.handle, "*")
        self.size = size

    @property
    def size(self) -> tuple[int, int]:
        """(width, height) in pixels. Dragging the corner changes it too."""
        return self._context.physical_size

    @size.setter
    def size(self, size: tuple[int, int]) -> None:
        with self._lock:
            self._context._resize(parse_size(size))
            self._page_size = width, height = self.size
            self._size_info.set_physical_size(width, height, 1.0)
            self._inputs.height, self._inputs.camera.aspect, self._unseen = height, width / height, True
        self._poke()

    @property
    def camera(self) -> OrbitCamera:
        return self._inputs.lend_camera()

    hdr = fixed("hdr", lambda self: self._floats, "The float format that frames are drawn into, if there is one.")
    depth = fixed("depth", lambda self: self._depth, "Whether a frame's pass has a depth buffer.")
    samples = fixed("samples", lambda self: self._samples, "How many samples a frame's pass has for each pixel.")
    srgb = fixed("srgb", lambda self: self._context._configured["format"].endswith("srgb"), "Whether it is sRGB.")

    @property
    def accumulate(self) -> int:
        """After how many frames the mean rests. A higher number goes on from the frames so far."""
        return self._mean.limit if self._mean else 0

    @accumulate.setter
    def accumulate(self, accumulate: bool | int) -> None:
        if (limit := parse_limit(accumulate)) and self._mean is not None and self._mean.limit:
            self._mean.limit, self._mean.reached = limit, min(self._mean.reached, limit)
            self._poke()
        elif limit != self.accumulate:
            hint = f"make a new canvas with accumulate={accumulate}"
            raise invalid("setting a canvas's accumulate", "a canvas that accumulates before and after", hint)

    @property
    def max_fps(self) -> float:
        return 1 / self._pacing.interval

    @max_fps.setter
    def max_fps(self, max_fps: float) -> None:
        self.set_update_mode(self.update_mode, max_fps=max_fps)

    @property
    def update_mode(self) -> str:
        return "continuous" if self._pacing.continuous else "ondemand"

    @update_mode.setter
    def update_mode(self, update_mode: str) -> None:
        self.set_update_mode(update_mode)

    @property
    def device(self) -> Device:
        return self._context._configured["device"]

    @property
    def _lock(self) -> locks.Reservation:
        return self._unreserved if (core := self._runtime()) is None else core.reservation

    def _runtime(self) -> Runtime | None:
        return None if (configuration := self._context._configuration) is None else runtime(configuration["device"])

    def add_event_handler(self, *arguments: Any, order: float = 0) -> Callable[..., Any]:
        """Call a function with each event of the types named after it, as in rendercanvas. It is also a decorator."""
        self._inputs.wheel_matters |= "wheel" in arguments
        return super().add_event_handler(*arguments, order=order)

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

    def timeline(self) -> "Timeline":
        """Time each frame's passes on the GPU, and show them beside the canvas."""
        from .timeline import Timeline  # which loads matplotlib

        if self._timeline is None:
            self._timeline = Timeline(self.device)
            self._timeline._wants_output = self._still.is_shown
            self._arrange()
            self._poke()
        return self._timeline

    def _arrange(self) -> None:
        if self._panel is not None:
            row = [*[self] * (not self.get_closed()), *[self._timeline] * bool(self._timeline)]
            self._panel.children[0].children = row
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

    @property
    def skipped(self) -> int:
        """How many samples, over all pixels, are left out of the mean because they were NaN or infinite."""
        with self._lock, owned_by(self._owner):
            return self._mean.flaws().skipped if self._mean else 0

    def request_draw(self, draw_function: Callable[[], object] | None = None) -> None:
        """Ask for one more frame. A `draw_function`, as in wgpu-py, takes no argument and submits by itself."""
        if draw_function is not None:
            self._use(draw_function, takes_frame=False)
        self._pacing.requested = True
        painter.wake(self)

    def set_update_mode(self, update_mode: str, *, min_fps: float | None = None, max_fps: float | None = None) -> None:
        """ "continuous" animates; "ondemand" draws only after input, a cell or `request_draw`."""
        self._pacing.continuous, self._pacing.interval = parse_pace(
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
            # A loop of single steps is spared the check, which would double its cost.
            if not (n == 1 and self._single_steps and self._checked_in == cells.turn):
                self._check_scene()
            self._step(n, dt)
            self._single_steps = n == 1

    def _step(self, n: int, dt: float, again: bool = False) -> None:
        try:
            for _ in range(n):
                self._render(dt, again)
        finally:
            if self._mean is not None and n:
                self._mean.reached = self._mean.count
                self._mean.witness.forget()
        self._viewpoint = self._inputs.viewpoint()  # the function may have moved the camera itself
        self._unseen, self._painted_at, self._used_by_cell = True, None, True
        painter.wake(self)
        runtime(self.device).faults.check()

    def _check_scene(self, conclusive: bool = True) -> None:
        """Start the mean again if the scene has changed. Where nothing can tell, any cell counts as a change.

        A check from the side while a cell runs is not `conclusive`, since the cell may yet change the scene.
        """
        mean, turn = self._mean, cells.turn
        if mean is not None and mean.limit and mean.begin(self._inputs.viewpoint()):
            core, same = runtime(self.device), None
            if not (
                core.observers_of(Capture) or is_timing_a_frame(self.device)
            ):  # a tape or a timer would take it for a frame
                same = mean.witness.agrees(mean.target(), lambda clock: self._draw(mean.target(), clock))
            if same is False or (same is None and conclusive and self._checked_in != turn):
                mean.stale = True
        if conclusive:
            self._checked_in, self._single_steps = turn, False

    def _catch_up(self) -> None:
        """Draw what it takes for the picture to show the present scene, from as many frames as it had."""
        self._process_events()
        if self._mean is not None and self._mean.limit:
            self._check_scene()
            if (missing := max(self._mean.reached, 1) - self._mean.begin(self._inputs.viewpoint())) > 0:
                self._step(missing, _DT)
        elif self._drawn is not self._context.get_current_texture():
            self._step(1, _DT)
        elif self._outdated or self._viewpoint != self._inputs.viewpoint():
            self._step(1, 0.0, again=True)

    def capture(self) -> Tape:
        """Draw the next frame, and return it as a tape."""
        with self._lock:
            with owned_by(self._owner):
                self._check_scene()
            with self.device.capture() as tape:
                self.step()
        return tape

    def force_draw(self) -> None:
        self.step()

    def read(self, *, hdr: bool = False) -> NDArray[Any]:
        """The last frame as (height, width, 4) uint8. If there is none, or it is out of date, it draws first.

        `hdr=True` gives the float32 values behind it, on a canvas that accumulates or has `hdr`.
        """
        self._check_open("reading a canvas")
        if hdr and self._mean is None:
            raise invalid("reading a canvas", "one with accumulate= or hdr=True", "this one has only 8-bit pixels")
        with self._lock:
            if self._function is not None:
                with owned_by(self._owner):
                    self._catch_up()
            return self._read(hdr)

    def _read(self, hdr: bool = False) -> NDArray[Any]:
        self._used_by_cell = True
        if self._count_flaws() and not self._has_warned:
            self._has_warned = True
            warn_user(self._note)
        return self._mean.read() if hdr and self._mean else self._context.get_current_texture().read()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.asarray(self.read(), dtype)

    def save(self, path: str | os.PathLike[str], frames: int | None = None, fps: float = 30) -> None:
        """Write the last frame to a PNG file, or draw `frames` more into a GIF, an animated PNG or a WebP."""

        def next_frame(dt: float) -> NDArray[np.uint8]:
            if not dt:
                return self.read()
            self.step(dt=dt)
            return self._read()

        with self._lock:
            save(path, frames, fps, self.size, next_frame)

    def pause(self) -> None:
        """Stop drawing. `step` still works."""
        self._paused = True
        with self._lock:  # a frame that has begun ends first
            self._poke()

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
                self.error, self._status, self._has_warned = None, "", False
                if self._mean is not None:
                    self._mean.reached = 0
        self.reset()
        return function

    def _render(self, dt: float, again: bool = False) -> bool:
        """Draw the next frame, or the last one `again`, and say whether it depends on the clock."""
        assert self._function is not None
        self._process_events()
        now, index = self._last_clock if again and self._last_clock else (self._time, self._index)
        self._outdated, self._viewpoint, timeline = False, self._inputs.viewpoint(), self._timeline
        with timeline.timer.frame() if timeline else nullcontext() as receipt:
            runtime(self.device).check("drawing a canvas")
            timed = True
            if self._takes_frame:
                mean = self._mean
                clock = now, dt, index, mean.begin(self._viewpoint) if mean else 0
                target = mean.target() if mean else self._context.get_current_texture()
                timed = self._draw(target, clock, mean)._read_the_clock or bool(mean and mean.limit)
            else:
                self._function()
            self._drawn = self._context.get_current_texture()
        if timeline and receipt:
            timeline._note(receipt)
        if self._inputs.wheel_matters and not self._zooms:
            self._zooms = True
        if index == self._index:
            self._last_clock, self._time, self._index = (now, index), now + dt, index + 1
        return timed

    def _draw(self, target: Texture, clock: Clock, mean: Accumulator | None = None) -> Frame:
        assert self._function is not None
        frame = Frame(self._context, target, self._inputs, clock, self._depth, self._samples)
        with frame.encoder:
            self._function(frame)
            if mean:
                mean.add(frame.encoder)
        if mean:
            mean.note_added(clock)
        return frame

    def _count_flaws(self) -> bool:
        """Say under the canvas what is wrong with the mean's samples, if anything is. A tape is spared the counting."""
        if self._mean is not None and not runtime(self.device).observers_of(Capture):
            with owned_by(self._owner):
                self._note, self._flaws_at = str(self._mean.flaws()), time.monotonic()
        return bool(self._note)

    def _wants_frames(self) -> bool:
        configured = self._context._configuration is not None
        return configured and self._function is not None and not self._paused and self.error is None

    def _render_live(self, dt: float) -> bool:
        self._process_events()
        mean, viewpoint = self._mean, self._inputs.viewpoint()
        if mean is not None and mean.limit:
            if mean.begin(viewpoint):
                mean.witness.keep(mean.target())  # now, while it is from before whatever cell comes next
            running = cells.running
            if not mean.is_done(viewpoint) if running else self._checked_in != cells.turn:
                self._check_scene(conclusive=not running)
        done = bool(mean and mean.is_done(viewpoint))
        timed = not done and self._render(dt)
        if not timed or time.monotonic() > self._flaws_at + _FLAWS_SECONDS:
            self._count_flaws()
        if done and self._timeline is not None:
            self._timeline._show()
        return timed

    def _picture(self) -> Texture | None:
        if self._context._configuration is None:
            return None
        is_new = self._drawn is not self._context.get_current_texture()  # a new size or function has no picture yet
        if self._function and self.error is None and (is_new or (self._paused and self._outdated and self._watchers)):
            self._render(0.0 if self._paused else self._pacing.interval, again=self._paused)
        return self._context.get_current_texture()

    def _in_page(self) -> Texture | None:
        configured = self._context._configuration is not None
        return self._picture() if configured and self._watchers == {runtime(self.device).backend.page} else None

    def _caption(self) -> str:
        mean = f"mean of {self.accumulated:,}" if self._mean and self._mean.limit else ""
        return "; ".join(filter(None, (super()._caption(), mean)))

    def _renew_still(self) -> None:
        super()._renew_still()
        if self._timeline is not None:
            self._timeline._keep(ends_cell=False)

    def _poke(self, later: bool = False) -> None:
        if self._watchers and not self._wants_frames() and ("look",) not in self._orders.copy():
            self._orders.append(("look",))
        super()._poke(later)

    def _obey(self, order: str, *arguments: Any) -> None:
        if order == "look":  # no frame is coming that would take the input
            self._process_events()
            self._outdated |= self._viewpoint != self._inputs.viewpoint()
            self._unseen |= self._paused and self._outdated
        elif order == "resize":
            configured = self._context._configuration is not None
            most = min(_LARGEST_DRAG, self.device.limits.max_texture_dimension_2d if configured else _LARGEST_DRAG)
            self.size = min(arguments[0], most), min(arguments[1], most)
        elif order == "play":
            self.play()
        else:
            self.pause()
            if order == "step" and self._function is not None:
                self.step()

    def _input_changed(self) -> float:
        if isinstance(self.error, ShaderFault):  # another value may well cure it
            self.play()
        self._outdated = True
        self.reset()
        return min(0.01 + 4 * self._cost, _LONGEST_HEAD_START) if self._watchers and self._wants_frames() else 0.0

    def _resume(self) -> None:
        if self.error is not None:
            self.play()

    def _after_cell(self, shown: bool) -> None:
        if self.get_closed():
            return
        used, live = self._used_by_cell, bool(self._watchers)
        self._poke()
        wanted = shown or (self._still.pixels is not None and (used or not live) and self._index != self._index_kept)
        if wanted and (pixels := self._snapshot()) is not None:
            self._still.publish(pixels, self._text(), new_output=shown)
            self._index_kept = self._index
        if (timeline := self._timeline) is not None:
            timeline._wants_output |= shown
            if wanted or timeline._wants_output:
                self._when_free(lambda: self._keep_timeline(timeline))
        self._used_by_cell = False

    def _keep_timeline(self, timeline: "Timeline") -> None:
        if timeline._latest is None and self._function is not None and self.error is None:
            self._check_scene()
            self._render(0.0, again=True)
        timeline._keep(ends_cell=True)

    def _snapshot(self) -> NDArray[np.uint8] | None:
        def take() -> NDArray[np.uint8] | None:
            pixels = self._pixels()
            self._count_flaws()
            return pixels

        return self._when_free(take)

    def _when_free(self, work: Callable[[], T]) -> T | None:
        """For the pictures in a notebook's file, which are left out rather than waited for long."""
        if (reservation := self._lock).take(timeout=1):
            try:
                with owned_by(self._owner):
                    return work()
            except Exception as error:
                self._fail(error)
            finally:
                reservation.release()
        return None

    def _text(self) -> str:
        return "\n".join(filter(None, (repr(self), self._note, self._status)))

    def _function_name(self) -> str:
        return f"{getattr(self._function, '__qualname__', type(self._function).__name__)}()"

    def _fail(self, error: Exception) -> None:
        self.error = error
        self._status = "\n".join(short_traceback(error, color=False))
        if (configuration := self._context._configuration) is not None:
            if not isinstance(error, RhiError):
                error = refused("drawing a canvas", "the draw function to return", f"it raised {error!r}", error=error)
            try:
                runtime(configuration["device"]).report(error, shown=True)
            except Exception as failure:
                self._status += f"\nAn on_error listener failed too: {failure!r}"

    def _rc_set_logical_size(self, width: float, height: float) -> None:
        self.size = round(width), round(height)

    def _rc_close(self) -> None:
        # A closed widget in a box would keep a reloaded page from getting any widget back.
        for box in list(registry().values()):
            if isinstance(box, ipywidgets.Box) and self in box.children:
                box.children = [child for child in box.children if child is not self]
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
        if cells.show(self):  # this text is never renewed, so it leaves the frame to the picture's own
            return {**data, "text/plain": f"Canvas: {self.size[0]} x {self.size[1]}"}, {}
        if (pixels := self._snapshot()) is not None:
            data["image/png"] = opaque_png(pixels)
        return {**data, "text/plain": self._text()}, {}
