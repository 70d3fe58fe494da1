"""Frames as an MP4 file that browsers and players show."""

from collections.abc import Iterable
from fractions import Fraction
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

from ..spec.errors import invalid
from .video import import_av

_BT709, _SRGB, _LIMITED = 1, 13, 1  # FFmpeg's numbers for the primaries and the matrix, the transfer, and the range


def write_mp4(
    file: BinaryIO, frames: Iterable[NDArray[np.uint8]], size: tuple[int, int], fps: float, doing: str
) -> None:
    """H.264 in 4:2:0, whose sides are even: an odd one repeats its last pixels. Each frame is encoded as it comes."""
    av, (width, height) = import_av(doing), size
    try:
        with av.open(file, "w", format="mp4") as container:
            stream = container.add_stream("libx264", Fraction(fps).limit_denominator(1001), options={"crf": "18"})
            codec = stream.codec_context
            codec.width, codec.height, codec.pix_fmt = width + width % 2, height + height % 2, "yuv420p"
            codec.color_primaries, codec.colorspace, codec.color_trc, codec.color_range = (
                _BT709,
                _BT709,
                _SRGB,
                _LIMITED,
            )
            for pixels in frames:
                even = np.pad(pixels[..., :3], ((0, height % 2), (0, width % 2), (0, 0)), "edge")
                frame = av.VideoFrame.from_ndarray(even, format="rgb24")
                container.mux(
                    stream.encode(frame.reformat(format="yuv420p", dst_colorspace="ITU709", dst_color_range="MPEG"))
                )
            container.mux(stream.encode())
    except av.FFmpegError as error:
        raise invalid(doing, "frames that H.264 can hold", f"got {size} at {fps:g} a second: {error}") from None
