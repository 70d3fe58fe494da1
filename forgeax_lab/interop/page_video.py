"""A video that the page decodes, whose frames are imported with no copy."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from ..rhi import Device, ExternalTexture
from ..rhi.extension import runtime
from .video import Video, VideoSource

if TYPE_CHECKING:
    from ..backends.browser.device import BrowserBackend
    from ..backends.browser.wire import Remote

_MOST_BYTES = 256 << 20
_INTO_A_FRAME = 1e-3  # seconds; a seek to a frame's very start may round to the one before


class PageFrame:
    """A source for `import_external_texture`. It closes when its video moves on, and what was imported expires."""

    def __init__(self, raw: "Remote", size: tuple[int, int]) -> None:
        self._raw, self.size, self.closed = raw, size, False
        self.importers: list[ExternalTexture] = []

    def close(self) -> None:
        self.closed = True
        for texture in self.importers:
            if not texture.is_destroyed:
                texture.destroy()
        self.importers.clear()

    def __repr__(self) -> str:
        return f"PageFrame: {self.size[0]} x {self.size[1]}" + ", closed" * self.closed


class PageVideo(Video):
    """`texture` is an external texture of `frame`, and expires at the next `at`."""

    path = "zero-copy"

    def __init__(self, device: Device, element: "Remote", facts: list[float], fps: float, loop: bool) -> None:
        self._device, self._element, self._fps, self._loops = device, element, fps, loop
        self._size, self.duration = (int(facts[0]), int(facts[1])), facts[2]
        self.frame: PageFrame | None = None
        self.at(0)

    @classmethod
    def open(cls, device: Device, source: VideoSource, fps: float, loop: bool) -> "PageVideo | None":
        """None where the copy path must serve: for arrays, a large file, or one that the page cannot play."""
        if runtime(device).backend.page is None or not isinstance(source, (str, os.PathLike)):
            return None
        path = Path(source).expanduser()
        if not os.access(path, os.R_OK) or not path.is_file() or not 0 < path.stat().st_size <= _MOST_BYTES:
            return None
        element, future = _page(device).open_video(path.read_bytes())
        facts = runtime(device).wait(future, "opening a video")
        return cls(device, element, facts, fps, loop) if facts and fps > 0 else None

    def at(self, seconds: float) -> Any:
        seconds = min(max(seconds % self.duration if self._loops else seconds, 0), self.duration)
        with runtime(self._device).lock:
            if self.frame is None or self.frame.closed or seconds != self.time:
                if self.frame is not None:
                    self.frame.close()
                raw = _page(self._device).video_frame(self._element, seconds + _INTO_A_FRAME)
                self.frame = PageFrame(raw, self._size)
                self.texture = self._device.import_external_texture(source=self.frame, label="video")
                self.time, self.index = seconds, int(seconds * self._fps + 1e-6)
        return self.texture

    def __iter__(self) -> Iterator[Any]:
        """A page does not tell its frames' times, so this steps by `fps`."""
        return (self.at(number / self._fps) for number in range(max(1, round(self.duration * self._fps))))


def _page(device: Device) -> "BrowserBackend":
    return cast("BrowserBackend", runtime(device).backend)
