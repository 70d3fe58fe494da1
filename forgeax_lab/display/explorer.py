"""A widget to look into a texture."""

import math
from collections.abc import Callable
from typing import Any

import ipywidgets
import numpy as np
from numpy.typing import ArrayLike, NDArray
from traitlets import Bunch

from ..lab.texture import Texture
from ..rhi.extension import about, check_live, runtime
from ..spec.errors import refused
from ..spec.formats import Format
from . import pictures
from .canvas.canvas import Canvas
from .canvas.frame import Frame
from .canvas.inputs import Event
from .sampling import texels_caption, texture_sample

_VIEW = (512, 384)
_PATIENCE = 5.0
_ALL = "all"
_EVENTS = "pointer_move", "pointer_down", "pointer_up", "wheel", "double_click"


def _checkers(width: int, height: int) -> NDArray[np.uint16]:
    return np.where((np.arange(height)[:, None] // 8 + np.arange(width) // 8) % 2, 110, 140).astype("u2")[..., None]


class TextureExplorer(ipywidgets.VBox):
    """A texture with its `mip`, `layer`, `channel`, `exposure` and `fit` widgets. Scroll to zoom, and drag to pan.

    Black is 0 and white is 2 ** -exposure, unless `fit` spreads the whole mip's values between them.
    `readout` shows the texel under the pointer. The picture follows the texture as cells change it.
    """

    def __init__(
        self,
        texture: Texture,
        on_click: Callable[[int, int], None] | None = None,
        before_drawing: Callable[[], None] = lambda: None,
    ) -> None:
        check_live(texture, f"exploring {texture.title}")
        if not runtime(texture).backend.executes:
            raise refused(f"exploring {texture.title}", "a backend with pixels", "this one runs nothing")
        self.texture, self._on_click, self._before_drawing = texture, on_click, before_drawing
        self._pressed: tuple[float, float] | None = None
        narrow = {"layout": {"width": "20em"}}
        self.mip = ipywidgets.IntSlider(0, max=texture.mip_level_count - 1, description="mip", **narrow)
        self.layer = ipywidgets.IntSlider(0, max=texture.size[2] - 1, description="layer", **narrow)
        format = about(texture).format
        names = "rgba"[: format.channels] if format.is_color else "r"
        self.channel = ipywidgets.Dropdown(options=[_ALL, *names], description="channel", **narrow)
        darkest = -16 if format.scalar == "f32" else -32
        self.exposure = ipywidgets.FloatSlider(0, min=darkest, max=12, step=0.25, description="exposure", **narrow)
        self.fit = ipywidgets.Checkbox(False, description="fit the range", **narrow)
        self._scale_chosen = False  # until the user has, the texels decide whether to fit
        self.exposure.observe(self._choose_scale, "value")
        self.fit.observe(self._choose_scale, "value")
        self.readout, self._scale = ipywidgets.Label("Point at a texel."), ipywidgets.Label()
        self.mip.disabled, self.layer.disabled = not self.mip.max, not self.layer.max
        self._centre, self._zoom = np.array([0.5, 0.5]), 1.0
        self._pointer: NDArray[np.float64] | None = None
        fit = min(_VIEW[0] / texture.width, _VIEW[1] / texture.height)
        size = max(round(texture.width * fit), 32), max(round(texture.height * fit), 32)
        self.canvas = Canvas(texture.device, size, update_mode="ondemand")
        self.canvas._buttons = False
        self.canvas.add_event_handler(self._handle, *_EVENTS)
        self.canvas.draw(self._draw)
        side = ipywidgets.VBox([self.mip, self.layer, self.channel, self.exposure, self.fit])
        row = ipywidgets.HBox([self.canvas, side], layout={"flex_flow": "row wrap"})
        super().__init__([row, self.readout, self._scale])

    def _choose_scale(self, change: Bunch) -> None:
        """An exposure and a fitted range are two scales, so choosing one clears the other."""
        if abs(change.new - change.old) < 1e-9:  # a page's slider sends its own rounding back
            return
        self._scale_chosen = True
        if abs(change.new) > 1e-9:
            (self.fit if change.owner is self.exposure else self.exposure).value = False

    def _channel(self, texels: NDArray[Any]) -> NDArray[Any]:
        return texels if self.channel.value == _ALL else texels[..., ["rgba".index(self.channel.value)]]

    def _fit_if_needed(self, texels: NDArray[Any], format: Format) -> None:
        if not self._scale_chosen:
            self.fit.value, self._scale_chosen = pictures.needs_fitting(texels, format), False

    def _shading(self, overview: NDArray[Any], format: Format) -> pictures.Shading:
        """It comes from the whole mip, so that a texel keeps its colour wherever the view goes."""
        self._fit_if_needed(overview, format)
        return pictures.shading(self._channel(overview), format, self.fit.value, self.exposure.value)

    def _place(self, pixels: ArrayLike) -> NDArray[np.float64]:
        """From the canvas's pixels to shares of the texture's width and height."""
        return self._centre + (np.asarray(pixels) / self.canvas.size - 0.5) / self._zoom

    def _handle(self, event: Event) -> None:
        kind, at = event["event_type"], np.array([event["x"], event["y"]], "f8")
        drags = kind == "pointer_move" and event["buttons"]
        anchor = self._place(self._pointer if drags and self._pointer is not None else at)
        if kind == "wheel":
            closest = max(max(self.texture.size[:2]) / 4, 1)
            self._zoom = float(np.clip(self._zoom * math.exp(np.clip(-event["dy"] / 400, -2, 2)), 1, closest))
        elif kind == "double_click":
            self._zoom = 1.0
        self._centre = np.clip(self._centre + anchor - self._place(at), 0.5 / self._zoom, 1 - 0.5 / self._zoom)
        self._pointer = at
        if kind == "pointer_down":
            self._pressed = event["x"], event["y"]
        elif kind == "pointer_up" and self._pressed and math.dist(at, self._pressed) < 3 and self._on_click:
            size = np.array(self.texture.size[:2])
            self._on_click(*(self._place(at.astype(int) + 0.5) * size).astype(int).clip(0, size - 1).tolist())

    def _sample(self, window: tuple[int, int, int, int]) -> tuple[NDArray[Any], Format, int]:
        layer = min(self.layer.value, about(self.texture).mip_size(self.mip.value)[2] - 1)
        return texture_sample(self.texture, self.mip.value, layer, max(self.canvas.size), _PATIENCE, window)

    def _draw(self, frame: Frame) -> None:
        self._before_drawing()
        *size, self.layer.max = np.array(about(self.texture).mip_size(self.mip.value)) - (0, 0, 1)
        shares = [self._place(np.arange(frame.size[axis])[:, None] + 0.5)[:, axis] for axis in (0, 1)]
        x, y = ((share * side).astype(int).clip(0, side - 1) for share, side in zip(shares, size, strict=True))
        whole = 0, 0, int(size[0]), int(size[1])
        window = int(x[0]), int(y[0]), int(x[-1] - x[0] + 1), int(y[-1] - y[0] + 1)
        overview, format, coarse = self._sample(whole)
        texels, _, step = (overview, format, coarse) if window == whole else self._sample(window)
        picture, how = pictures.displayable(self._channel(texels), format, self._shading(overview, format))
        rows, columns = (y - y[0]) // step, (x - x[0]) // step
        picture = picture.view("u4")[..., 0].take(rows, 0).take(columns, 1)[..., None].view("u1")
        if (alpha := picture[..., 3:].astype("u2")).min() < 255:
            picture = ((picture[..., :3] * alpha + _checkers(*frame.size) * (255 - alpha)) // 255).astype("u1")
        frame.texture.write(picture)
        how += f" (going by 1 texel in {coarse} each way)" * bool(how and coarse > 1)
        shown = f"{size[0]} x {size[1]}, {self.texture.format}", texels_caption(self.texture, step), how
        self._scale.value = "; ".join(filter(None, shown))
        if self._pointer is not None:
            column, row = np.clip(self._pointer.astype(int), 0, np.array(frame.size) - 1)
            texel = self._sample((int(x[column]), int(y[row]), 1, 1))[0][0, 0]
            self.readout.value = f"x {x[column]}, y {y[row]}: " + ", ".join(map(str, texel))

    def __repr__(self) -> str:
        return f"TextureExplorer of {self.texture.title}"
