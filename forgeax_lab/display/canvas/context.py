"""The canvas's textures, behind WebGPU's canvas context."""

from ...lab.device import Device
from ...lab.texture import Texture
from ...rhi import Adapter, TextureView
from ...rhi.extension import Runtime, parse, runtime, takes
from ...spec import descriptors as d, flags as f
from ...spec.aliases import Field
from ...spec.descriptors import Fields
from ...spec.errors import brief, invalid, refused


class CanvasContext:
    """Gives the texture that a canvas shows. Unlike a browser's, it keeps its pixels from one frame to the next."""

    def __init__(self, size: tuple[int, int]) -> None:
        self.physical_size = size
        self._configuration: Fields | None = None
        self._textures: dict[str, Texture] = {}
        self._last_view: TextureView | None = None

    def __repr__(self) -> str:
        state = self._configuration["format"] if self._configuration else "not configured"
        return f"CanvasContext: {self.physical_size[0]} x {self.physical_size[1]}, {state}"

    def get_preferred_format(self, adapter: Adapter | None = None) -> str:
        return "rgba8unorm"

    def get_configuration(self) -> dict[str, Field] | None:
        chosen = self._configuration
        return None if chosen is None else {key: chosen[key] for key in d.CANVAS_CONFIGURATION}

    @takes(d.CANVAS_CONFIGURATION)
    def configure(self, /, **configuration: Field) -> None:
        """Choose the device and the format."""
        doing = "configuring a canvas"
        checked = parse(d.CANVAS_CONFIGURATION, configuration, doing)
        if not isinstance(checked["device"], Device):
            raise invalid(doing, "a device, such as fx.device()", f"got {brief(checked['device'])}")
        self._change(self.physical_size, checked)

    def _change(self, size: tuple[int, int], configuration: Fields | None = None) -> None:
        """Take this size, and perhaps a new configuration. What the device refuses changes nothing."""
        before, self.physical_size = (self.physical_size, self._configuration, self._textures), size
        if configuration is not None:
            self._configuration, self._textures = configuration, {}
        try:
            if self._configuration is not None:
                self.get_current_texture()
        except BaseException:
            self.physical_size, self._configuration, self._textures = before
            raise

    def unconfigure(self) -> None:
        self._configuration, self._textures, self._last_view = None, {}, None

    @property
    def _configured(self) -> Fields:
        if self._configuration is None:
            hint = "pass a device to fx.Canvas, or call configure(device=...)"
            raise refused("using a canvas", "a configured context", hint)
        return self._configuration

    @property
    def _device(self) -> Device:
        return self._configured["device"]

    @property
    def _runtime(self) -> Runtime | None:
        return None if (chosen := self._configuration) is None else runtime(chosen["device"])

    def get_current_texture(self) -> Texture:
        chosen = self._configured
        usage = chosen["usage"] | f.TEXTURE_BINDING | f.TEXTURE_COPY_SRC
        return self._texture("canvas", usage=usage, format=chosen["format"], view_formats=chosen["view_formats"])

    def _view(self, texture: Texture) -> TextureView:
        """The same view for each frame, so that its bind groups are cached too."""
        if self._last_view is None or self._last_view.texture is not texture:
            self._last_view = texture.create_view()
        return self._last_view

    def _texture(self, label: str, **descriptor: Field) -> Texture:
        texture = self._textures.get(label)
        if texture is None or texture.size[:2] != self.physical_size or texture.is_destroyed:
            descriptor |= {"label": label, "size": self.physical_size}
            texture = self._textures[label] = Texture(self._device, descriptor)
        return texture
