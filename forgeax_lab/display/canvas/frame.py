"""What a draw function is given."""

from numpy.typing import ArrayLike

from ...lab.texture import Texture
from ...mesh.camera import OrbitCamera
from ...rhi import RenderPassEncoder, TextureView
from ...spec import flags as f
from ...spec.aliases import Color, Field
from .context import CanvasContext
from .inputs import Inputs

Clock = tuple[float, float, int, int]  # a frame's time, dt, index and sample


class Frame:
    """One frame. What is recorded into `encoder` is submitted when the draw function returns."""

    def __init__(
        self, context: CanvasContext, texture: Texture, inputs: Inputs, clock: Clock, depth: bool, samples: int
    ) -> None:
        self.texture = texture
        self.encoder = texture.device.encoder("frame")
        self.size: tuple[int, int] = context.physical_size
        self.pointer, self.keys, self._inputs = inputs.pointer, inputs.keys, inputs
        self._context, self._clock, self._depth, self._samples = context, clock, depth, samples
        self._read_the_clock = False

    def __repr__(self) -> str:
        (now, _, index, _), (width, height) = self._clock, self.size
        return f"Frame {index} at {now:.3f} s: {width} x {height}, {self.texture.format}"

    def _tell(self, part: int) -> float:
        self._read_the_clock = True
        return self._clock[part]

    @property
    def camera(self) -> OrbitCamera:
        return self._inputs.lend_camera()

    @property
    def time(self) -> float:
        """Seconds of animation so far. It stands still while the canvas is paused or hidden."""
        return float(self._tell(0))

    @property
    def dt(self) -> float:
        """Seconds since the frame before."""
        return float(self._tell(1))

    @property
    def index(self) -> int:
        return int(self._tell(2))

    @property
    def sample(self) -> int:
        """How many frames an accumulating canvas has so far: a seed for this one's random numbers."""
        return self._clock[3]

    @property
    def view(self) -> TextureView:
        """The canvas's texture, as an attachment or, unless it is sRGB, as a storage texture."""
        return self._context._view(self.texture)

    def render_pass(self, clear: Color | ArrayLike | None = (0, 0, 0, 1), **descriptor: Field) -> RenderPassEncoder:
        """Begin a pass into the canvas, with its depth buffer and samples. `clear=None` draws over what is there."""
        context, options = self._context, {"sample_count": self._samples, "usage": f.RENDER_ATTACHMENT}
        depth = context._texture("canvas depth", format="depth32float", **options) if self._depth else None
        if self._samples == 1:
            return self.encoder.render_pass(self.view, clear=clear, depth=depth, **descriptor)
        many = context._texture("canvas samples", format=self.texture.format, **options)
        return self.encoder.render_pass(many, clear=clear, depth=depth, resolve=self.view, **descriptor)
