"""A canvas's passes on a timeline, while it runs."""

import io
import secrets
import time
from typing import Any

import ipywidgets
from matplotlib.figure import Figure

from ...lab.device import Device
from ...timing.frames import FrameTiming
from ...timing.passes import PassTimer, Receipt
from ..notebook.cells import cells
from ..timing_plots import plot
from .still import Still

_SECONDS = 0.5  # between updates; each costs the page about as much as a frame
_MOST_ROWS = 30


def _png(frame: FrameTiming) -> bytes:
    rows = min(len({one.name for one in frame.passes}), _MOST_ROWS)
    figure, file = Figure((6.4, 1.3 + 0.3 * rows), layout="constrained"), io.BytesIO()
    plot(frame, ax=figure.subplots())
    figure.savefig(file, format="png", dpi=100)
    return file.getvalue()


class Timeline(ipywidgets.HTML):
    """Shows the latest timed frame. `timer` is its `PassTimer`, and `frames` the last ones that it timed."""

    def __init__(self, device: Device) -> None:
        super().__init__("No frame has been timed yet.", layout={"margin": "0 12px"})
        self.timer, self._shown_at = PassTimer(device).enable(), 0.0
        self._still = Still(secrets.token_hex(8))
        self._latest: Receipt | None = None
        self._shown: Receipt | None = None
        self._kept: Receipt | None = None  # the frame that a saved notebook has
        self._wants_output = False

    @property
    def frames(self) -> list[FrameTiming]:
        return self.timer.frames

    def _note(self, receipt: Receipt) -> None:
        self._latest = receipt
        if time.monotonic() > self._shown_at + _SECONDS:
            self._show()

    def _show(self) -> None:
        if (latest := self._latest) is not None and latest is not self._shown:
            self._shown, self._shown_at = latest, time.monotonic()
            self.value = f"{latest.wait()._repr_html_()}<style>{self._still.style}</style>"

    def _keep(self, ends_cell: bool) -> None:
        """Give a saved notebook a plot of the latest frame: when a cell ends, and now and then in between."""
        if self._latest is None:
            return
        is_due = ends_cell or time.monotonic() > self._still.not_before
        if new_output := ends_cell and self._wants_output:
            self._wants_output = False
        if new_output or (is_due and self._still.is_shown and self._kept is not self._latest):
            self._kept = self._latest
            self._show()
            if timed := [frame for frame in self.frames if frame.envelope_ns is not None]:
                self._still.publish_png(lambda: _png(timed[-1]), repr(timed[-1]), new_output)

    def __repr__(self) -> str:
        return repr(frames[-1]) if (frames := self.frames) else "Timeline: no frame has been timed yet"

    def _repr_mimebundle_(self, **options: object) -> Any:
        self._wants_output |= cells.running
        return super()._repr_mimebundle_(**options)
