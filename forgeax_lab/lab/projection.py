"""Reduce a volume along one axis, on the device."""

from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from ..images.regions import region
from ..rhi import CommandEncoder, TextureView
from ..rhi.extension import about, bindable, check_live, parse, runtime
from ..spec.errors import brief, invalid
from ..wgsl.link import Source, packaged
from ..wgsl.semantics.types import round_up

if TYPE_CHECKING:
    from .device import Device
    from .kernel import Kernel
    from .texture import Texture

_MODES = ("max", "min", "mean", "sum")  # in the order of project.wgsl
_KINDS = {"f32": "float", "u32": "uint", "i32": "sint"}


@cache
def for_scalar(shader: Source, scalar: str) -> Source:
    return shader.changed(f"{shader}\nalias T = {scalar};")


def level_view(volume: "Texture", mip: int) -> TextureView:
    return bindable(volume).create_view(base_mip_level=mip, mip_level_count=1)


def _kernels(device: "Device") -> dict[str, "Kernel"]:
    return {}


def project(
    volume: "Texture", axis: int, mode: str, mip: int, encoder: CommandEncoder | None = None, step: int = 1
) -> "Texture":
    """With `step`, only every n-th line each way is reduced."""
    doing, device, format = f"projecting {volume.title}", volume.device, about(volume).format
    check_live(volume, doing)
    if volume.dimension != "3d":
        raise invalid(doing, "a volume", f'it is {volume.dimension}; make it with dimension="3d"')
    if isinstance(axis, bool) or not isinstance(axis, (int, np.integer)) or not 0 <= axis <= 2:
        raise invalid(doing, "an axis of 0 (depth), 1 (height) or 2 (width)", f"got {brief(axis)}")
    mode, mip = parse(_MODES, mode, doing, "mode"), region(volume, mip, None, doing, None)[0]["mip_level"]
    sides, steps = list(about(volume).mip_size(mip)[::-1]), [(0, 0, 1), (0, 1, 0), (1, 0, 0)]
    count, along = sides.pop(axis), steps.pop(axis)
    (height, width), (down, across) = (-(-side // step) for side in sides), np.array(steps) * step
    layout, channels = {1: ("r", 1), 2: ("rg", 2)}.get(format.channels, ("rgba", 4))
    kind, pitch = _KINDS[format.scalar if mode in ("max", "min") else "f32"], round_up(width * channels, 64)
    if (kernel := (kernels := runtime(device).kept(_kernels)).get(format.scalar)) is None:
        shader = for_scalar(packaged(__package__, "project"), format.scalar)
        kernel = kernels[format.scalar] = device.kernel(shader, label="projection (internal)")
    words = device.zeros(height * pitch, "u4", label="projection (internal)")
    image = device.texture(size=(width, height), format=f"{layout}32{kind}", label=f"{mode} along axis {axis}")
    lines = {"across": across, "down": down, "along": along, "count": count, "size": (width, height), "pitch": pitch}
    lines |= {"channels": channels, "mode": _MODES.index(mode)}
    with device._recording_into(encoder, doing) as recorder:
        kernel(volume=level_view(volume, mip), image=words, lines=lines, threads=(width, height), encoder=recorder)
        recorder.copy_buffer_to_texture({"buffer": words, "bytes_per_row": 4 * pitch}, {"texture": image}, image.size)
    return image
