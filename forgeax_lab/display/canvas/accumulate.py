"""The mean of a canvas's frames, kept in float32, and whether it is still of the present scene."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...lab.encoder import Encoder
from ...lab.pipeline import Pipeline
from ...lab.texture import Texture
from ...mesh.camera import OrbitCamera
from ...rhi.extension import runtime
from ...spec import flags as f
from ...tape.capture import Capture
from ...timing.stamping import is_timing_a_frame
from ...wgsl.link import packaged
from ..notebook.cells import cells
from .context import CanvasContext
from .frame import Clock
from .tone import Tone
from .witness import Witness

Redraw = Callable[[Texture, Clock], object]
_USAGE = f.RENDER_ATTACHMENT | f.TEXTURE_BINDING | f.TEXTURE_COPY_SRC


class Flaws(NamedTuple):
    """How many of a mean's samples were left out, and how many were clipped."""

    skipped: int = 0
    clipped: int = 0

    def __str__(self) -> str:
        skipped = f"Samples that were NaN or infinite, and are left out of the picture: {self.skipped:,}."
        cure = 'With samples=1, hdr="rgba32float" keeps them.'
        clipped = f"Samples that rgba16float clipped to 65,504: {self.clipped:,}. {cure}"
        return " ".join([skipped] * bool(self.skipped) + [clipped] * bool(self.clipped))


class Accumulator:
    """Frames are drawn into `target`, in the `hdr` format if there is one. With a `limit` of 0 each stands alone."""

    def __init__(self, context: CanvasContext, limit: int, hdr: str | None, tone: Tone) -> None:
        self._context, self.limit, self._hdr, self.tone = context, limit, hdr, tone
        self.count, self.last, self.stale = 0, 0, False  # `last` outlives a new start, and names the latest mean
        self.reached = 0  # how many frames a picture that is read should have, even after a new start
        self.witness = Witness()
        self.checked_in = cells.turn  # when it was last known to be of the present scene
        self.single_steps = False  # whether the last thing asked of it since was one step
        self.has_warned = False  # of its flaws
        self._pipelines: dict[str, Pipeline] = {}
        self._seen: tuple[object, ...] = ()
        self._flaws: Flaws | None = Flaws()

    def begin(self, viewpoint: OrbitCamera) -> int:
        """How many frames the mean has. It starts again if they showed something else."""
        seen = self.target(), viewpoint
        if self.stale or seen != self._seen or not self.limit:
            self.count, self.stale, self._seen, self.witness = 0, False, seen, Witness()
        return self.count

    def check(self, viewpoint: OrbitCamera, draw: Redraw, conclusive: bool = True) -> None:
        """Start again if the scene has changed. Where nothing can tell, any cell counts as a change.

        A check from the side while a cell runs is not `conclusive`, since the cell may yet change the scene.
        """
        turn = cells.turn
        if self.limit and self.begin(viewpoint):
            device, same = self._context._device, None
            # A tape or a timer would take it for a frame.
            if not (runtime(device).observers_of(Capture) or is_timing_a_frame(device)):
                same = self.witness.agrees(self.target(), lambda clock: draw(self.target(), clock))
            if same is False or (same is None and conclusive and self.checked_in != turn):
                self.stale = True
        if conclusive:
            self.checked_in, self.single_steps = turn, False

    def rests(self, viewpoint: OrbitCamera, draw: Redraw) -> bool:
        """Before each live frame: whether it has all its frames, after a check if a cell calls for one."""
        if not self.limit:
            return False
        if count := self.begin(viewpoint):
            self.witness.keep(self.target())  # now, while it is from before whatever cell comes next
        running = cells.running
        if count < self.limit if running else self.checked_in != cells.turn:
            self.check(viewpoint, draw, conclusive=not running)
        return self.limit <= self.begin(viewpoint)

    def target(self) -> Texture:
        shown = self._context.get_current_texture()
        usage = shown.usage | f.TEXTURE_COPY_DST | f.STORAGE_BINDING * bool(self._hdr)
        return self._context._texture("canvas frame", format=self._hdr or shown.format, usage=usage)

    def _mean(self, count: int) -> Texture:
        return self._context._texture(f"canvas mean {count % 2}", format="rgba32uint", usage=_USAGE)

    def _tally(self, count: int) -> Texture:
        return self._context._texture(f"canvas tally {count % 2}", format="rg32uint", usage=_USAGE)

    def _pipeline(self, entry: str) -> Pipeline:
        device, made = self._context._device, self._pipelines.get(entry)
        if made is None or made.device is not device:
            source, constants = packaged(__package__, "accumulate"), {"half": self._hdr == "rgba16float"}
            made = device.pipeline(source, fragment_entry_point=entry, constants=constants, label="accumulate")
            self._pipelines[entry] = made
        return made

    def add(self, encoder: Encoder) -> None:
        count, shown = self.count, self._context.get_current_texture()
        so_far: dict[str, Any] = {"before": self._mean(count), "tally": self._tally(count), "count": count}
        with encoder.render_pass([shown, self._mean(count + 1), self._tally(count + 1)], label="accumulate") as drawing:
            tone = self.tone.uniform(shown.format)
            self._pipeline("fold").draw(drawing, vertices=3, frame=self.target(), tone=tone, **so_far)

    def show(self) -> None:
        """Make the picture again from the latest mean, as after a change of `tone`."""
        shown = self._context.get_current_texture()
        tone = self.tone.uniform(shown.format)
        self._pipeline("show").render(vertices=3, target=shown, before=self._mean(self.last), tone=tone)

    def note_added(self, clock: Clock) -> None:
        """Call this once what `add` recorded was submitted."""
        self.count = self.last = self.count + 1
        self.reached, self.witness.latest = max(self.reached, self.count), clock
        self._flaws = None if self._hdr else Flaws()  # 8 bits hold no flaw

    def read(self) -> NDArray[np.float32]:
        return self._mean(self.last).read().view(np.float32)

    def flaws(self) -> Flaws:
        """Those of the latest mean. They are counted on the GPU when they are first asked for."""
        if self._flaws is None:
            tally = self._tally(self.last)
            row = tally.device.texture(size=(tally.width, 1), format=tally.format, usage=_USAGE, label="canvas flaws")
            self._pipeline("total").render(vertices=3, target=row, clear=(0, 0, 0, 0), tally=tally)
            self._flaws = Flaws(*map(int, row.read().sum(axis=(0, 1), dtype="u8")))
        return self._flaws
