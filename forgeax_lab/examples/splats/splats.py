"""Sort and draw splats."""

import math
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ...lab.buffer import Buffer
from ...lab.device import Device
from ...mesh.camera import OrbitCamera
from ...rhi import CommandEncoder, RenderBundleEncoder, RenderPassEncoder
from ...rhi.extension import runtime
from ...spec import flags as f
from ...spec.errors import brief, invalid
from ...spec.presentation import Presentable
from ...wgsl.link import packaged

Frame: TypeAlias = Any  # a canvas's, whose class lies in the layer above
# The rotation is a quaternion with w last, and the colour's last number is the opacity.
SPLAT = np.dtype([("position", "f4", 3), ("scale", "f4", 3), ("rotation", "f4", 4), ("color", "f4", 4)])


def source(*names: str) -> str:
    return packaged(__package__, *names, own=False)


@dataclass(frozen=True)
class Support:
    """Whether splats can be lifted and sorted on a device. Static ones draw either way."""

    supported: bool
    reason: str | None = None

    def __bool__(self) -> bool:
        return self.supported


def support(device: Device) -> Support:
    if device.caps.compute and runtime(device).backend.executes:
        return Support(True)
    return Support(False, "backend-has-no-compute")


class Splats(Presentable):
    """Gaussians, from an array of `SPLAT` records or as a count for a kernel to fill in `buffer`.

    With compute they are sorted on the device for each view; without it, by numpy.
    """

    def __init__(self, device: Device, splats: int | NDArray[np.void]) -> None:
        records = np.zeros(splats, SPLAT) if isinstance(splats, (int, np.integer)) and splats > 0 else splats
        if not isinstance(records, np.ndarray) or records.dtype != SPLAT or records.ndim != 1 or not len(records):
            raise invalid("making splats", "a count, or an array of fx.splats.SPLAT records", f"got {brief(splats)}")
        self.device, self.sorts_on_device = device, bool(support(device))
        usage = None if self.sorts_on_device else f.VERTEX | f.COPY_DST
        self.buffer: Buffer = device.buffer(records, label="splats", usage=usage)
        self._sorted = device.zeros(len(records), SPLAT, label="sorted splats", usage=usage)
        state: dict[str, Any] = {"blend": "alpha", "depth_write": False, "depth_compare": "always"}
        self._draw = device.pipeline(source("draw"), topology="triangle-strip", label="splats", **state)
        if self.sorts_on_device:
            self._depths = device.zeros(len(records), label="splat depths")
            self._order = device.zeros(len(records), "u4", label="splat order")
            shared = {"splats": self.buffer, "depths": self._depths, "order": self._order, "sorted": self._sorted}
            self._measure, self._gather = (
                device.kernel(source("splat", "order"), entry_point=name).bind(shared) for name in ("measure", "gather")
            )
        else:
            self._records = records.copy()

    def __len__(self) -> int:
        return len(self.buffer)

    def sort(self, camera: OrbitCamera, encoder: CommandEncoder) -> None:
        """Record the sort from back to front, before the pass that draws."""
        row, count = camera.view[2], len(self)
        if self.sorts_on_device:
            self._measure(depth_row=row, threads=count, encoder=encoder)
            self._depths.argsort(out=self._order, encoder=encoder)
            self._gather(threads=count, encoder=encoder)
        else:
            order = np.argsort(self._records["position"] @ row[:3], kind="stable")
            self._sorted.write(self._records[order], encoder=encoder)

    def draw(
        self, render_pass: RenderPassEncoder | RenderBundleEncoder, camera: OrbitCamera, size: tuple[int, int]
    ) -> None:
        """Draw them as last sorted. Many faint layers add up better in rgba16float: use a canvas with `hdr=True`."""
        focal = size[1] / 2 / math.tan(camera.fov_y / 2)
        seen = {"view": camera.view, "focal": (focal, focal), "size": size}
        self._draw.draw(render_pass, vertices=4, instances=self._sorted, camera=seen)

    def __call__(self, frame: Frame) -> None:
        """Sort and draw one frame: `canvas.draw(splats)`."""
        self.sort(frame.camera, frame.encoder)
        with frame.render_pass() as drawing:
            self.draw(drawing, frame.camera, frame.size)
