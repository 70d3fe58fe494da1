"""The mean of a canvas's frames, kept in float32."""

from dataclasses import replace

from ...lab.encoder import Encoder
from ...lab.pipeline import Pipeline
from ...lab.texture import Texture
from ...mesh.camera import OrbitCamera
from ...spec import flags as f
from ...wgsl.link import packaged
from .context import CanvasContext


class Accumulator:
    """Frames are drawn into `target`. With a `limit` of 0 each one stands alone."""

    def __init__(self, context: CanvasContext, limit: int, hdr: bool) -> None:
        self._context, self.limit, self._hdr = context, limit, hdr
        self.count, self.last, self.stale = 0, 0, False  # `last` outlives a new start, and names the latest mean
        self._fold: Pipeline | None = None
        self._seen: tuple[object, ...] = ()

    def begin(self, camera: OrbitCamera) -> int:
        """How many frames the mean has. It starts again if they showed something else."""
        seen = self.target(), replace(camera, target=tuple(camera.target))
        if self.stale or seen != self._seen or not self.limit:
            self.count, self.stale, self._seen = 0, False, seen
        return self.count

    def is_done(self, camera: OrbitCamera) -> bool:
        return 0 < self.limit <= self.begin(camera)

    def target(self) -> Texture:
        shown = self._context.get_current_texture()
        usage = shown.usage | f.STORAGE_BINDING * self._hdr
        return self._context._texture("canvas frame", format="rgba16float" if self._hdr else shown.format, usage=usage)

    def mean(self, count: int) -> Texture:
        usage = f.RENDER_ATTACHMENT | f.TEXTURE_BINDING | f.TEXTURE_COPY_SRC
        return self._context._texture(f"canvas mean {count % 2}", format="rgba32float", usage=usage)

    def add(self, encoder: Encoder) -> None:
        shown = self._context.get_current_texture()
        if self._fold is None or self._fold.device is not shown.device:
            self._fold = shown._device.pipeline(packaged(__package__, "accumulate"), label="accumulate")
        with encoder.render_pass([shown, self.mean(self.count + 1)], label="accumulate") as drawing:
            self._fold.draw(drawing, vertices=3, frame=self.target(), before=self.mean(self.count), count=self.count)
