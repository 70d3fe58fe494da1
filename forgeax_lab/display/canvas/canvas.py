"""The canvas: the widget and its public methods.

`Drawing` makes its frames, `Accumulator` keeps their mean, `Feed` sends them to pages, and `Keeper` puts one in the
notebook's file. `Turns` runs them on the painter's thread.
"""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, TypeVar

import ipywidgets
import numpy as np
from numpy.typing import DTypeLike, NDArray

from ...backends.kernel_channel import divert
from ...lab.device import Device
from ...lab.tapes import Tape
from ...mesh.camera import OrbitCamera
from ...rhi.extension import owned_by, parse, runtime, warn_user
from ...spec import descriptors as d, flags as f
from ...spec.aliases import FilePath
from ...spec.errors import ShaderFault, invalid, refused
from ...wgsl.reflection import Binding
from ..notebook.cells import Live, cells
from ..notebook.leftovers import registry
from .accumulate import Accumulator
from .context import CanvasContext
from .controls import Controls, Wish
from .drawing import Drawing
from .feed import Feed
from .inputs import Event
from .options import DOING, fixed, parse_float_format, parse_limit, parse_pace, parse_size
from .patches import Pixels, opaque_png
from .saving import save
from .still import Keeper
from .tone import Tone, parse_tone
from .turns import Turns
from .widget import Widget

if TYPE_CHECKING:
    from .timeline import Timeline

Draw = TypeVar("Draw", bound=Callable[..., object])
_LONGEST_HEAD_START = 0.04
_LARGEST_DRAG = 8192


class Canvas(Widget, Live):
    """A picture that a function draws, again and again, in the notebook. It is an ipywidget.

    It animates while a page shows it, rests when the picture stops changing, and wakes when a widget is touched or a
    cell is run. `step` and `read` work with no page at all.

    With `accumulate`, it shows the mean of up to that many frames, and starts again when the camera, the size, a
    widget, the draw function or what it draws changes. With `hdr`, frames are drawn into floats: `rgba32float` if they
    accumulate and have one sample, `rgba16float` if not, or whichever of the two `hdr` names. `exposure` and
    `tone_map` turn those floats into the picture, and either implies `hdr`.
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
        exposure: float | None = None,
        tone_map: str | None = None,
        update_mode: str = "continuous",
        max_fps: float = 60,
        overlay: bool = False,
    ) -> None:
        depth, samples = parse(d.BOOL, depth, DOING, "depth"), parse(d.U32, samples, DOING, "samples")
        if samples not in (1, 4):
            raise invalid(DOING, "1 or 4 samples", f"got {samples}")
        self._context = CanvasContext(parse_size(size))
        if device is not None:
            usage = f.RENDER_ATTACHMENT | f.TEXTURE_COPY_DST | (0 if srgb else f.STORAGE_BINDING)
            self._context.configure(device=device, format="rgba8unorm-srgb" if srgb else "rgba8unorm", usage=usage)
        limit, tone = parse_limit(accumulate), parse_tone(exposure, tone_map, DOING)
        hdr = hdr or exposure is not None or tone_map is not None
        is_gl = device is not None and runtime(device).backend.compatibility  # which may not draw into rgba32float
        self._floats = parse_float_format(hdr, bool(limit) and not is_gl, samples)
        pace = parse_pace(update_mode, max_fps)
        cells.follow()
        super().__init__(overlay)
        mean = Accumulator(self._context, limit, self._floats, tone) if limit or self._floats else None
        self._drawing = Drawing(self, self._context, mean, depth, samples)
        self._feed = Feed(self, self._drawing)
        self._keeper = Keeper(self, self._drawing, self._feed)
        self._turns = Turns(self, self._drawing, self._feed, self._keeper)
        self._controls: dict[str, Controls] = {}
        self._panel: ipywidgets.VBox | None = None
        self._feed.pacing.continuous, self._feed.pacing.interval = pace
        self.on_msg(lambda widget, message, buffers: widget._receive(message, buffers))
        self._turns.hears_during_cells = divert(self.model_id, self._receive)
        super().add_event_handler(self._drawing.inputs.handle, "*")
        cells.live.add(self)
        self.size = size

    @property
    def size(self) -> tuple[int, int]:
        """(width, height) in pixels. Dragging the corner changes it too."""
        return self._context.physical_size

    @size.setter
    def size(self, size: tuple[int, int]) -> None:
        with self._drawing.lock:
            self._context._change(parse_size(size))
            self._page_size = width, height = self.size
            self._size_info.set_physical_size(width, height, 1.0)
            self._drawing.inputs.height, self._drawing.inputs.camera.aspect = height, width / height
            self._feed.unseen = True
        self._turns.poke()

    @property
    def camera(self) -> OrbitCamera:
        return self._drawing.inputs.lend_camera()

    hdr = fixed("hdr", lambda it: it._floats, "The float format that frames are drawn into, if there is one.")
    depth = fixed("depth", lambda it: it._drawing.depth, "Whether a frame's pass has a depth buffer.")
    samples = fixed("samples", lambda it: it._drawing.samples, "How many samples a frame's pass has for each pixel.")
    srgb = fixed("srgb", lambda it: it._context._configured["format"].endswith("srgb"), "Whether it is sRGB.")

    @property
    def accumulate(self) -> int:
        """After how many frames the mean rests. A higher number goes on from the frames so far."""
        return mean.limit if (mean := self._drawing.mean) else 0

    @accumulate.setter
    def accumulate(self, accumulate: bool | int) -> None:
        if (limit := parse_limit(accumulate)) and (mean := self._drawing.mean) and mean.limit:
            mean.limit, mean.reached = limit, min(mean.reached, limit)
            self._turns.poke()
        elif limit != self.accumulate:
            hint = f"make a new canvas with accumulate={accumulate}"
            raise invalid("setting a canvas's accumulate", "a canvas that accumulates before and after", hint)

    @property
    def exposure(self) -> float:
        """In stops: colours are multiplied by 2 ** exposure. Setting it draws no frame, and keeps the mean."""
        return self._tone.exposure

    @exposure.setter
    def exposure(self, exposure: float) -> None:
        self._set_tone(exposure, self.tone_map, "setting a canvas's exposure")

    @property
    def tone_map(self) -> str | None:
        """The curve from linear light to sRGB: "aces", "reinhard" or "clip". None shows values as they are."""
        return self._tone.curve

    @tone_map.setter
    def tone_map(self, tone_map: str | None) -> None:
        self._set_tone(self.exposure, tone_map, "setting a canvas's tone_map")

    @property
    def _tone(self) -> Tone:
        return mean.tone if (mean := self._drawing.mean) else Tone()

    def _set_tone(self, exposure: float, curve: str | None, doing: str) -> None:
        self._check_open(doing)
        with self._drawing.lock, owned_by(self._drawing.owner):
            if (tone := parse_tone(exposure, curve, doing)) == self._tone:
                return
            if not self._floats or (mean := self._drawing.mean) is None:
                raise invalid(doing, "a canvas that draws floats", "make a new canvas with hdr=True")
            mean.tone = tone
            if self._context._configuration is not None and not self._drawing.is_blank():
                mean.show()
                self._feed.unseen = True
                self._keeper.note_repainted()
        self._turns.poke()

    @property
    def max_fps(self) -> float:
        return 1 / self._feed.pacing.interval

    @max_fps.setter
    def max_fps(self, max_fps: float) -> None:
        self.set_update_mode(self.update_mode, max_fps=max_fps)

    @property
    def update_mode(self) -> str:
        return "continuous" if self._feed.pacing.continuous else "ondemand"

    @update_mode.setter
    def update_mode(self, update_mode: str) -> None:
        self.set_update_mode(update_mode)

    @property
    def device(self) -> Device:
        return self._context._device

    def add_event_handler(self, *arguments: str | Callable[[Event], object], order: float = 0) -> Callable[..., Any]:
        """Call a function with each event of the types named after it, as in rendercanvas. It is also a decorator."""
        self._drawing.inputs.wheel_matters |= "wheel" in arguments
        return super().add_event_handler(*arguments, order=order)

    def draw(self, function: Draw) -> Draw:
        """Use `function(frame)` to draw each frame. It is a decorator; a new function replaces the old one."""
        self._drawing.use(function, takes_frame=True)
        self.reset()
        return function

    def controls(self, binding: Binding, /, **fields: Wish) -> Controls:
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

        if self._drawing.timeline is None:
            self._drawing.timeline = Timeline(self.device)
            self._drawing.timeline._wants_output = self._keeper.still.is_shown
            self._arrange()
            self._turns.poke()
        return self._drawing.timeline

    def _arrange(self) -> None:
        if self._panel is not None:
            row = [*[self] * (not self.get_closed()), *[self._drawing.timeline] * bool(self._drawing.timeline)]
            self._panel.children[0].children = row
            self._panel.children = [self._panel.children[0], *self._controls.values()]

    def reset(self) -> None:
        """Start accumulating again from the next frame."""
        if self._drawing.mean is not None:
            self._drawing.mean.stale = True
        self._turns.poke()

    @property
    def accumulated(self) -> int:
        """How many frames the picture is the mean of."""
        return mean.count if (mean := self._drawing.mean) else min(self._drawing.index, 1)

    @property
    def skipped(self) -> int:
        """How many samples, over all pixels, are left out of the mean because they were NaN or infinite."""
        with self._drawing.lock, owned_by(self._drawing.owner):
            return mean.flaws().skipped if (mean := self._drawing.mean) else 0

    def request_draw(self, draw_function: Callable[[], object] | None = None) -> None:
        """Ask for one more frame. A `draw_function`, as in wgpu-py, takes no argument and submits by itself."""
        if draw_function is not None:
            self._drawing.use(draw_function, takes_frame=False)
            self.reset()
        self._feed.pacing.requested = True
        self._turns.wake()

    def set_update_mode(self, update_mode: str, *, min_fps: float | None = None, max_fps: float | None = None) -> None:
        """ "continuous" animates; "ondemand" draws only after input, a cell or `request_draw`."""
        pacing = self._feed.pacing
        pacing.continuous, pacing.interval = parse_pace(update_mode, self.max_fps if max_fps is None else max_fps)
        self._turns.poke()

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
        if self._drawing.function is None:
            raise refused(doing, "a draw function", "decorate one with @canvas.draw")
        with self._drawing.lock, owned_by(self._drawing.owner):
            self._drawing.step(n, dt)

    def capture(self) -> Tape:
        """Draw the next frame, and return it as a tape."""
        with self._drawing.lock:
            with owned_by(self._drawing.owner):
                self._drawing.check_scene()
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
        if hdr and self._drawing.mean is None:
            raise invalid("reading a canvas", "one with accumulate= or hdr=True", "this one has only 8-bit pixels")
        with self._drawing.lock:
            if self._drawing.function is not None:
                with owned_by(self._drawing.owner):
                    self._drawing.catch_up()
            return self._read(hdr)

    def _read(self, hdr: bool = False) -> NDArray[Any]:
        self._keeper.used_by_cell, mean = True, self._drawing.mean
        self._drawing.count_flaws()
        if mean and self._note and not mean.has_warned:
            mean.has_warned = True
            warn_user(self._note)
        return mean.read() if hdr and mean else self._context.get_current_texture().read()

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.asarray(self.read(), dtype)

    def save(self, path: FilePath, frames: int | None = None, fps: float = 30) -> None:
        """Write the last frame to a PNG or a JPEG, or its floats to an EXR or an HDR file. With `frames`, draw that
        many more into a GIF, an animated PNG, a WebP or an MP4.
        """

        def next_frame(dt: float) -> Pixels:
            self.step(dt=dt)
            return self._read()

        with self._drawing.lock:
            save(path, frames, fps, self.size, lambda hdr: self.read(hdr=hdr), next_frame)

    def pause(self) -> None:
        """Stop drawing. `step` still works."""
        self._paused = True
        with self._drawing.lock:  # a frame that has begun ends first
            self._turns.poke()

    def play(self) -> None:
        """Go on after `pause`, or after an error."""
        self._paused, self._feed.painted_at, self.error, self._status = False, None, None, ""
        self._turns.poke()

    @property
    def paused(self) -> bool:
        return self._paused

    def _check_open(self, doing: str) -> None:
        if self.get_closed():
            raise refused(doing, "an open canvas", "it was closed; make a new one")

    def _receive(self, message: Event, buffers: object) -> None:
        """The page's messages arrive on a thread that must not wait, so they only leave orders for the painter."""
        if (kind := message.get("type")) in ("play", "pause", "step"):
            self._turns.order(lambda: self._press(kind))
        elif kind == "resize":
            size = [max(round(message[side]), 1) for side in ("width", "height")]
            self._turns.order(lambda: self._drag_to(*size))
        else:
            self._turns.receive(message)

    def _press(self, button: str) -> None:
        self.play() if button == "play" else self.pause()
        if button == "step" and self._drawing.function is not None:
            self.step()

    def _drag_to(self, width: int, height: int) -> None:
        core = self._context._runtime
        most = min(_LARGEST_DRAG, core.limits.max_texture_dimension_2d if core else _LARGEST_DRAG)
        self.size = min(width, most), min(height, most)

    def _input_changed(self) -> float:
        if isinstance(self.error, ShaderFault):  # another value may well cure it
            self.play()
        self._drawing.outdated = True
        self.reset()
        is_coming = self._feed.watchers and self._drawing.wants_frames()
        return min(0.01 + 4 * self._feed.cost, _LONGEST_HEAD_START) if is_coming else 0.0

    def _resume(self) -> None:
        if self.error is not None:
            self.play()

    def _after_cell(self, shown: bool) -> None:
        if not self.get_closed():
            self._turns.poke()
            self._keeper.after_cell(shown)

    def _rc_set_logical_size(self, width: float, height: float) -> None:
        self.size = round(width), round(height)

    def _rc_close(self) -> None:
        # A closed widget in a box would keep a reloaded page from getting any widget back.
        for box in list(registry().values()):
            if isinstance(box, ipywidgets.Box) and self in box.children:
                box.children = [child for child in box.children if child is not self]
        self._feed.watchers.clear()
        ipywidgets.DOMWidget.close(self)
        with self._drawing.lock:
            self._feed.shown = None
            self._drawing.close()

    def __repr__(self) -> str:
        words = {"depth": self.depth, "4 samples": self.samples > 1, "paused": self.paused, "closed": self.get_closed()}
        words |= {f"exposure {self.exposure:+g}": self.exposure, f"tone map {self.tone_map}": self.tone_map}
        extras = "".join(f", {word}" for word, holds in words.items() if holds)
        return f"Canvas: {self.size[0]} x {self.size[1]}, frame {self._drawing.index}{extras}"

    def _repr_mimebundle_(self, **options: object) -> Any:
        """The widget with its controls. A cell adds the picture as an output of its own when it ends."""
        if self.get_closed():
            return {"text/plain": repr(self)}
        if self._panel is None:
            self._panel = ipywidgets.VBox([ipywidgets.HBox(layout={"flex_flow": "row wrap"})])
            self._arrange()
        data = self._panel._repr_mimebundle_(**options)
        if cells.show(self):  # this text is never renewed, so it leaves the frame to the picture's own
            return {**data, "text/plain": f"Canvas: {self.size[0]} x {self.size[1]}"}, {}
        if (pixels := self._keeper.snapshot()) is not None:
            data["image/png"] = opaque_png(pixels)
        return {**data, "text/plain": self._keeper.text()}, {}
