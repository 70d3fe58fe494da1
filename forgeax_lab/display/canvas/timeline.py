"""A canvas's passes on a timeline, while it runs."""

import time

import ipywidgets

from ...lab.device import Device
from ...timing.frames import FrameTiming
from ...timing.passes import PassTimer, Receipt

_SECONDS = 0.5  # between updates; each costs the page about as much as a frame


class Timeline(ipywidgets.HTML):
    """Shows the latest timed frame. `timer` is its `PassTimer`, and `frames` the last ones that it timed."""

    def __init__(self, device: Device) -> None:
        super().__init__("No frame has been timed yet.", layout={"margin": "0 12px"})
        self.timer, self._shown_at = PassTimer(device).enable(), 0.0

    @property
    def frames(self) -> list[FrameTiming]:
        return self.timer.frames

    def _note(self, receipt: Receipt) -> None:
        if (now := time.monotonic()) > self._shown_at + _SECONDS:
            self._shown_at, self.value = now, receipt.wait()._repr_html_()

    def __repr__(self) -> str:
        return repr(frames[-1]) if (frames := self.frames) else "Timeline: no frame has been timed yet"
