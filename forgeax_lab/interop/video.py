"""Video frames for a `texture_external` binding."""

import os
from collections.abc import Iterable, Iterator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ..rhi.extension import runtime
from ..spec.aliases import FilePath
from ..spec.errors import RhiError, VideoError, brief, invalid
from ..spec.presentation import Presentable
from ..wgsl.host.convert import as_array, as_pixels
from . import LabDevice

VideoSource: TypeAlias = FilePath | Iterable[ArrayLike]
DOING = "opening a video"


def import_av(doing: str) -> Any:
    try:
        import av
    except ImportError:
        hint = "pip install 'forgeax-lab[video]'"
        raise RhiError("feature-not-enabled", doing, "PyAV to be installed", hint) from None
    return av


def _decoded(path: FilePath) -> Iterator[tuple[float | None, Any]]:
    av, doing = import_av(DOING), f"decoding {os.fspath(path)!r}"
    try:
        # An open file, and no protocol: a playlist could otherwise name other files, or the network.
        with (
            open(os.path.expanduser(path), "rb") as file,
            av.open(file, container_options={"protocol_whitelist": "none"}) as container,
        ):
            if not container.streams.video:
                raise VideoError("video-decode-failed", doing, "a video stream", "it has none")
            stream, count = container.streams.video[0], 0
            for packet in container.demux(stream):
                count += bool(packet.size)
                for frame in packet.decode():
                    yield frame.time, np.rot90(frame.to_ndarray(format="rgba"), round(frame.rotation / 90))
            if count < stream.frames and container.format.name.startswith("mov"):
                hint = f"it ends after {count}; is it cut short?"
                raise VideoError("video-decode-failed", doing, f"{stream.frames} frames", hint)
    except (OSError, av.FFmpegError) as error:
        raise VideoError("video-decode-failed", doing, "a whole video file", str(error.strerror or error)) from None


class Video(Presentable):
    """Frames from a file or an iterable of images, copied one at a time into `texture`, which is rgba8unorm.

    Bind `texture`, or what `at` returns, to a `texture_external` or a `texture_2d<f32>`.
    Iterating steps through the frames.
    """

    path = "copy"

    def __init__(self, device: LabDevice, source: VideoSource, fps: float, loop: bool) -> None:
        if not isinstance(source, (str, os.PathLike, Iterable)) or isinstance(source, bytes):
            raise invalid(DOING, "a path, or an iterable of images", f"got {brief(source)}")
        if not fps > 0:
            raise invalid(DOING, "a positive fps", f"got {fps:g}")
        self._device, self._fps, self._loops = device, fps, loop
        self._source: Any = source
        self.texture: Any = None
        self._rewind()
        self._length: float | None = None
        if self._next is None:
            raise VideoError("video-decode-failed", DOING, "at least one frame", "it has none")
        self._upload(self._take())

    def _rewind(self) -> None:
        is_file = isinstance(self._source, (str, os.PathLike))
        self._frames = _decoded(self._source) if is_file else ((None, image) for image in self._source)
        self.index, self.time, self._next = -1, 0.0, next(self._frames, None)
        self._origin = self._next[0] or 0.0 if self._next else 0.0

    def _next_time(self) -> float:
        stamp = self._next[0] if self._next else None
        return (self.index + 1) / self._fps if stamp is None else stamp - self._origin

    def _take(self) -> Any:
        assert self._next is not None
        self.time, self.index, image = self._next_time(), self.index + 1, self._next[1]
        if not isinstance(self._source, (str, os.PathLike)):
            image = np.array(as_array(as_pixels(image), "reading a video frame", "the frame"))  # a camera reuses it
        self._next = next(self._frames, None)
        return image

    def _upload(self, image: Any) -> None:
        device, (height, width) = self._device, (*image.shape, 0, 0)[:2]
        if max(height, width) > (most := device.limits.max_texture_dimension_2d):
            hint = f"a frame of {width} x {height} cannot be copied into a texture, and this device cannot import it"
            expected = f"at most {most} pixels a side"
            runtime(device).report(VideoError("video-upload-unsupported", "uploading a video frame", expected, hint))
        elif self.texture is None or self.texture.is_destroyed or self.texture.size[:2] != (width, height):
            self.texture = device.texture(image, format="rgba8unorm", label="video")
        else:
            self.texture.write(image)

    @property
    def _can_rewind(self) -> bool:
        return not isinstance(self._source, Iterator)

    def at(self, seconds: float) -> Any:
        """The texture, with the frame that shows at this time. Going back decodes from the start."""
        image = None
        while True:
            wanted = (seconds % self._length if self._length else seconds) + 1e-9
            if 0 <= wanted < self.time and self._can_rewind:
                self._rewind()
            while self._next is not None and self._next_time() <= wanted:
                image = self._take()
            if self._next is not None or self._length or not (self._loops and self._can_rewind):
                break
            self._length = self.time + (self.time / self.index if self.index and self.time else 1 / self._fps)
        if image is not None:
            self._upload(image)
        return self.texture

    def __iter__(self) -> Iterator[Any]:
        if self.index > 0 and self._can_rewind:
            self.at(0)
        yield self.texture
        while self._next is not None:
            self._upload(self._take())
            yield self.texture
