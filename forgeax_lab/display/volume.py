"""A widget to look through a volume."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import ipywidgets
import numpy as np
from numpy.typing import NDArray

from ..lab.projection import for_scalar, level_view
from ..lab.texture import Texture
from ..mesh.camera import OrbitCamera
from ..rhi.extension import about
from ..spec.formats import Format
from ..wgsl.link import packaged
from .canvas.canvas import Canvas
from .canvas.frame import Frame
from .explorer import TextureExplorer

_MODES = ("max", "mean", "cloud")  # in the order of volume.wgsl
_SIZE = (384, 384)
_FLIP = np.array([1, -1, -1])  # from the camera's axes to a texture's: row 0 is on top, and slice 0 in front


class VolumeExplorer(TextureExplorer):
    """The slices of a volume, and above them `view`, a canvas that looks through all of it. Drag it to orbit.

    `mode` shows each ray's "max" or "mean", or a "cloud" whose texels glow and absorb by their value and `density`.
    `mip`, `channel`, `exposure` and `fit` apply to both. The view fits the whole volume's range, and a slice its own.
    """

    children: Sequence[ipywidgets.Widget]

    def __init__(self, texture: Texture) -> None:
        super().__init__(texture)
        narrow = {"layout": {"width": "20em"}}
        self.layer.value, self.layer.description = texture.size[2] // 2, "slice"
        self.mode = ipywidgets.Dropdown(options=_MODES, description="mode", **narrow)
        self.density = ipywidgets.FloatLogSlider(10, min=0, max=3, description="density", disabled=True, **narrow)
        self.mode.observe(lambda change: setattr(self.density, "disabled", change.new != "cloud"), "value")
        shader = for_scalar(packaged(__package__, "volume"), about(texture).format.scalar)
        self._pipeline = texture.device.pipeline(shader, label="volume")
        self._camera: OrbitCamera | None = None  # of the last frame
        self._extremes, self._caption = np.empty(0), ipywidgets.Label()
        self.view = Canvas(texture.device, _SIZE, update_mode="ondemand")
        self.view._buttons = False
        self._extent = np.array(texture.size) / max(texture.size)
        self.view.camera.fit([-self._extent / 2, self._extent / 2])
        self.view.draw(self._draw_view)
        side = ipywidgets.VBox([self.mode, self.density, self._caption])
        self.children = [ipywidgets.HBox([self.view, side], layout={"flex_flow": "row wrap"}), *self.children]

    def _fit_if_needed(self, texels: NDArray[Any], format: Format) -> None:
        """No one slice decides that."""

    def _draw_view(self, frame: Frame) -> None:
        mip, camera, format = self.mip.value, frame.camera, about(self.texture).format
        moved, self._camera = self._camera not in (None, camera), replace(camera)
        if not moved:  # so a drag does not go through the volume thrice
            ends = [self.texture.project(0, mode, mip=mip) for mode in ("min", "max")]
            self._extremes = np.concatenate([end.read() for end in ends])[..., : format.channels]
            super()._fit_if_needed(self._extremes, format)
        black, white, _, how = self._shading(self._extremes, format)
        size, channel = np.array(about(self.texture).mip_size(mip)), self.channel.value
        pick = (
            ["rgba".index(channel)] * 3
            if channel in tuple("rgba")
            else [0, 0, 0]
            if format.channels == 1
            else [0, 1, 2]
        )
        scale = _FLIP * size / self._extent
        view: dict[str, Any] = {
            "rays": scale[:, None] * camera.rays / max(size),
            "eye": scale * camera.eye + size / 2,
            "pick": pick,
        }
        view |= {"black": black, "span": white - black, "size": frame.size, "mode": _MODES.index(self.mode.value)}
        view |= {"density": self.density.value / max(size), "slice": self.layer.value + 0.5}
        with frame.render_pass() as drawing:
            self._pipeline.draw(drawing, vertices=3, volume=level_view(self.texture, mip), view=view)
        self._caption.value = how

    def __repr__(self) -> str:
        return f"VolumeExplorer of {self.texture.title}"
