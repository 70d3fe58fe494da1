"""Other libraries at work on our data. Each says whether it shares the device's memory or goes through the CPU."""

from collections.abc import Mapping
from typing import Any, Literal, TypeAlias

import numpy as np

from ..backends.native import borrowers
from ..rhi.extension import about, own, runtime
from ..spec import flags as f
from ..spec.errors import brief, invalid, refused, suggest
from ..spec.presentation import Presentable
from ..wgsl.host.convert import as_array
from . import LabBuffer, LabDevice, LabTexture

Mode = Literal["shared", "download-outputs"]
Foreign: TypeAlias = Any  # an object of the other library's, which need not be installed


class Attachment(Presentable):
    """`mode` is "shared" or "download-outputs", and `reason` says why."""

    library: str
    mode: Mode
    reason: str


class Pygfx(Attachment):
    """pygfx on our device, if it has not taken another yet. It keeps its first device for good."""

    library = "pygfx"

    def __init__(self, device: LabDevice) -> None:
        self._device, self._gfx = device, borrowers.import_pygfx()
        self._native = runtime(device).lend()
        if self._native is not None and device.caps.float32_filterable:  # which pygfx needs
            borrowers.offer(self._native)
        self._copies: list[tuple[Any, Any]] = []
        self._renderer: Any = None
        self._target: Any = None

    @property
    def mode(self) -> Mode:  # type: ignore[override]
        return "shared" if self._native is not None and borrowers.pygfx_device() is self._native else "download-outputs"

    @property
    def reason(self) -> str:  # type: ignore[override]
        if self.mode == "shared":
            return "pygfx's device is this very one"
        cure = "to share, restart the kernel and attach it to fx.device() before it draws"
        return f"pygfx has a device of its own; {cure}"

    def buffer(self, buffer: LabBuffer) -> Foreign:
        """A `pygfx.Buffer` of a buffer's rows, which are up to four 32-bit numbers each."""
        doing, gfx = "giving pygfx a buffer", self._gfx
        layout = about(own(runtime(self._device), buffer, "Buffer", doing, "buffer")).layout
        width = layout.shape[1] if len(layout.shape) == 2 else 1
        is_plain = layout.element.is_tight and not layout.dtype.names and layout.dtype.itemsize == 4
        if not is_plain or len(layout.shape) not in (1, 2) or width > 4:
            cure = "pygfx reads vec3 unpadded, so write it as array<f32>"
            hint = f"{buffer.title} is {layout.dtype} of shape {layout.shape}; {cure}"
            raise invalid(doing, "tightly packed rows of 1 to 4 numbers of 32 bits", hint)
        if self.mode != "shared":
            self._copies.append((made := gfx.Buffer(buffer.read()), buffer))
            return made
        format = f"{width}x" * (width > 1) + layout.dtype.str[1:]
        return borrowers.backed(gfx.Buffer(nbytes=buffer.size, nitems=layout.shape[0], format=format), buffer.export())

    def texture(self, texture: LabTexture) -> Foreign:
        """A `pygfx.Texture` of a 2d texture, to use as a map."""
        own(runtime(self._device), texture, "Texture", "giving pygfx a texture", "texture")
        space = "tex-srgb" if texture.format.endswith("-srgb") else "srgb"
        if self.mode != "shared":
            self._copies.append((made := self._gfx.Texture(texture.read(), dim=2, colorspace=space), texture))
            return made
        made = self._gfx.Texture(dim=2, size=texture.size, format=texture.format, colorspace=space)
        return borrowers.backed(made, texture.export())

    def sync(self) -> None:
        """Bring pygfx's copies up to date. `render` does this, and when sharing there is nothing to do."""
        for copy, source in self._copies:
            copy.set_data(source.read())

    def render(self, scene: Foreign, camera: Foreign, size: tuple[int, int] = (640, 480)) -> Any:
        """Draw a pygfx scene, and return one of our textures with the picture. The next call of this size reuses it."""
        gfx, device = self._gfx, self._device
        if self._renderer is None or self._target.size[:2] != tuple(size) or self._target.is_destroyed:
            self._target = device.texture(size=size, format="rgba8unorm-srgb", label="pygfx")
            if self.mode == "shared":
                theirs = self.texture(self._target)
            else:
                theirs = gfx.Texture(dim=2, size=self._target.size, format="rgba8unorm-srgb", usage=f.TEXTURE_COPY_SRC)
            self._renderer = gfx.renderers.WgpuRenderer(theirs, pixel_ratio=1)
        with runtime(device).lock:
            runtime(device).check("rendering with pygfx")
            self.sync()
            self._renderer.render(scene, camera)
        if self.mode != "shared":
            self._target.write(borrowers.pygfx_pixels(self._renderer.target))
        return self._target


class Onnx(Attachment):
    """An onnxruntime session, whose outputs are uploaded into buffers."""

    library, mode = "onnxruntime", "download-outputs"
    reason = "onnxruntime cannot be given a wgpu device, so its outputs pass through the CPU"

    def __init__(self, device: LabDevice, session: Foreign) -> None:
        self._device, self.session = device, session
        self._buffers: dict[str, Any] = {}

    def run(self, feeds: Mapping[str, Any]) -> dict[str, Any]:
        """A buffer for each output. Feeds are arrays or buffers, and the next run reuses the buffers."""
        doing, wanted = "running an ONNX model", {given.name: given.type for given in self.session.get_inputs()}
        for name in feeds.keys() ^ wanted.keys():
            fault = "missing" if name in wanted else f"unknown; {suggest(name, wanted)}"
            raise invalid(doing, f"the inputs {', '.join(wanted)}", f"{name!r} is {fault}")
        given = {
            name: as_array(one, doing, name) if "string" not in wanted[name] else one for name, one in feeds.items()
        }
        arrays = {name: np.asarray(given[name], "f4" if wanted[name] == "tensor(float)" else None) for name in feeds}
        try:
            results = self.session.run(None, arrays)
        except Exception as error:
            raise refused(doing, "onnxruntime to accept the inputs", str(error), error=error) from None
        for output, values in zip(self.session.get_outputs(), results, strict=True):
            kept = self._buffers.get(output.name)
            if kept is not None and not kept.is_destroyed and kept.shape == values.shape:
                kept.write(values)
            else:
                self._buffers[output.name] = self._device.buffer(values, label=output.name)
        return dict(self._buffers)


def attach(device: LabDevice, library: object) -> Any:
    if getattr(library, "__name__", library) == "pygfx":
        return Pygfx(device)
    if hasattr(library, "get_outputs") and hasattr(library, "run"):
        return Onnx(device, library)
    raise invalid("attaching a library", '"pygfx", or an onnxruntime.InferenceSession', f"got {brief(library)}")
