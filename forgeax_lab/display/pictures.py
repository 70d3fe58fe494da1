"""Small PNG pictures for reprs, drawn with Pillow: matplotlib would take longer to import than a repr may take."""

import io
from collections.abc import Sequence
from functools import cache
from importlib.metadata import distribution
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from ..images.texels import as_shaders_see
from ..spec.formats import Format

# Mid tones, which read on a light and on a dark page.
PALETTE = ("#2f81d6", "#e8803a", "#3aa76d", "#b569cf", "#d65563", "#2bb0b5")
_GREY = "#88888866"
_MAGENTA = (255, 0, 255, 255)
_SCALE = 2  # pixels for each CSS pixel
SPARK = (260, 64)


def png(image: NDArray[np.uint8] | Image.Image, level: int = 6, opaque: bool = False) -> bytes:
    file, picture = io.BytesIO(), image if isinstance(image, Image.Image) else Image.fromarray(image)
    (picture.convert("RGB") if opaque else picture).save(file, "PNG", compress_level=level)
    return file.getvalue()


def blank(width: int, height: int) -> tuple[Image.Image, ImageDraw.ImageDraw]:
    image = Image.new("RGBA", (width * _SCALE, height * _SCALE))
    return image, ImageDraw.Draw(image)


@cache
def font(size: int) -> ImageFont.FreeTypeFont:
    """matplotlib's, found without importing it. Pillow's own has little beyond ASCII."""
    package = Path(str(distribution("matplotlib").locate_file("matplotlib")))
    return ImageFont.truetype(package / "mpl-data/fonts/ttf/DejaVuSans.ttf", size)


def finite_range(values: NDArray[Any]) -> tuple[float, float]:
    finite = values if (good := np.isfinite(values)).all() else values[good]
    return (float(finite.min()), float(finite.max())) if finite.size else (0.0, 0.0)


def sparkline(columns: Sequence[NDArray[Any]]) -> bytes:
    """A line for each column, on one scale. Where there are more values than pixels, each pixel shows their range.

    A line breaks where nothing is finite, and a strip at the foot marks every place with a NaN or an infinity.
    """
    image, draw = blank(*SPARK)
    width, height = image.width - 8, image.height - 14
    draw.line([(0, image.height - 1), (image.width, image.height - 1)], _GREY)
    traces = []
    for column in columns:
        starts = np.unique(np.arange(width) * len(column) // width)
        x, odd = 4 + starts * width / max(len(column) - 1, 1), ~np.isfinite(column)
        for at in x[np.logical_or.reduceat(odd, starts)]:
            half = min(max(width / len(starts) / 2, 1), 8)
            draw.rectangle([at - half, image.height - 6, at + half, image.height], _MAGENTA)
        finite = np.where(odd, np.nan, column) if odd.any() else column
        ends = np.stack([np.fmin.reduceat(finite, starts), np.fmax.reduceat(finite, starts)], 1)
        traces.append((x.repeat(2), ends.ravel().astype("f8")))
    low, high = finite_range(np.concatenate([values for _, values in traces]))
    for (x, values), color in zip(traces, PALETTE, strict=False):
        y = 4 + height * (1 - (values - low) / (high - low) if high > low else values * 0 + 0.5)
        for stretch in np.ma.clump_unmasked(np.ma.masked_invalid(y)):
            points = list(zip(x[stretch].tolist(), y[stretch].tolist(), strict=True))
            draw.line(points, color, 3 if len(x) < 400 else 2)
            radius = 4 if len(x) <= 64 else 1
            for at_x, at_y in points if len(x) <= 64 or len(points) == 2 else ():
                draw.ellipse([at_x - radius, at_y - radius, at_x + radius, at_y + radius], color)
    return png(image)


def bars(counts: NDArray[Any]) -> bytes:
    image, draw = blank(*SPARK)
    step = image.width / len(counts)
    for index, count in enumerate(counts):
        if count:
            top = (image.height - 3) * (1 - count / counts.max())
            draw.rectangle([index * step, top, max(index * step, (index + 1) * step - 2), image.height], PALETTE[0])
    draw.line([(0, image.height - 1), (image.width, image.height - 1)], _GREY)
    return png(image)


_CORNERS = np.array([[(corner >> axis) & 1 for axis in range(3)] for corner in range(8)])
_EDGES = [(corner, corner | 1 << axis) for corner in range(8) for axis in range(3) if not corner >> axis & 1]
_VIEW = np.array([[0.866, 0, -0.5], [0.171, -0.94, 0.296]])


def projected(points: NDArray[Any]) -> NDArray[np.float64]:
    """Points as seen from the front, above and to the right, with y down."""
    return points.astype("f8") @ _VIEW.T


def wireframe(groups: Sequence[NDArray[Any]], size: tuple[int, int] = (220, 170)) -> bytes:
    """Line segments, (n, 2, 3) in each group."""
    image, draw = blank(*size)
    flat = list(map(projected, groups))
    every = np.concatenate(flat).reshape(-1, 2)
    low, high = every.min(axis=0), every.max(axis=0)
    zoom = ((np.array(image.size) - 8) / np.maximum(high - low, 1e-30)).min()
    for segments, color in zip(flat, (_GREY, *PALETTE)[len(flat) == 1 :], strict=False):
        for segment in ((segments - (low + high) / 2) * zoom + np.array(image.size) / 2).reshape(-1, 4).tolist():
            draw.line(segment, color, 1 if len(segments) > 200 else 2)
    return png(image)


def box_edges(boxes: NDArray[Any]) -> NDArray[Any]:
    """The 12 edges of each of (n, 2, 3) boxes."""
    corners = boxes[:, _CORNERS, np.arange(3)]
    return corners[:, _EDGES].reshape(-1, 2, 3)


class Shading(NamedTuple):
    """How values become colours: `black` and `white` are the ends of the scale, and `how` says so in words."""

    black: float
    white: float
    opaque: bool
    how: str


def _is_bytes(texels: NDArray[Any], format: Format) -> bool:
    return texels.dtype == np.uint8 and "unorm" in format.name


def needs_fitting(texels: NDArray[Any], format: Format) -> bool:
    """Whether these are data rather than colours, and best shown from their least to their greatest."""
    if format.sample_type in ("uint", "sint", "depth"):
        return True
    if texels.shape[-1] > 2 or _is_bytes(texels, format):
        return False
    least, most = finite_range(as_shaders_see(texels, format))
    return least < 0 or most > 1


def shading(texels: NDArray[Any], format: Format, fit: bool, exposure: float = 0.0) -> Shading:
    """The scale that `fit`s these texels, or else the one from 0 to 1, brightened by `exposure` stops."""
    black, white, notes = 0.0, 2.0**-exposure, []
    if fit or exposure or not _is_bytes(texels, format):
        least, most = finite_range(as_shaders_see(texels[..., :3], format))
        if fit:
            black, white = least, most if most > least else least + max(1, abs(least))
        if fit or exposure:
            digits = 10 if format.scalar != "f32" else 6
            notes.append(f"{black:.{digits}g} is black and {white:.{digits}g} white")
        elif least < 0 or most > 1:
            notes.append(f"values from {least:.4g} to {most:.4g}, clipped to 0 to 1")
    opaque = format.scalar != "f32"
    if not opaque and texels.shape[-1] == 4 and not texels[..., 3].any() and texels.any():
        opaque = True
        notes.append("alpha is always 0, and is ignored")
    return Shading(black, white, opaque, "; ".join(notes))


def displayable(texels: NDArray[Any], format: Format, scale: Shading | None = None) -> tuple[NDArray[np.uint8], str]:
    """Texels as an RGBA picture, and a few words on how values became colours."""
    black, white, opaque, how = scale or shading(texels, format, needs_fitting(texels, format))
    if _is_bytes(texels, format) and (black, white) == (0, 1):
        colors = texels
    else:
        values = as_shaders_see(texels, format)
        with np.errstate(all="ignore"):
            values[..., :3] = np.subtract(values[..., :3], black, dtype="f8") / (white - black)
            colors = np.rint(np.nan_to_num(values).clip(0, 1) * 255).astype(np.uint8)
    picture, channels = np.full((*texels.shape[:2], 4), (0, 0, 0, 255), np.uint8), texels.shape[-1]
    picture[..., : 3 if channels == 1 else channels] = colors
    if opaque:
        picture[..., 3] = 255
    if texels.dtype.kind == "f" and (broken := np.isnan(texels).any(axis=-1)).any():
        picture[broken], how = _MAGENTA, f"{how}; NaN is magenta".lstrip("; ")
    return picture, how


def enlarged(picture: NDArray[np.uint8], side: int = 128) -> NDArray[np.uint8]:
    """A tiny picture with each pixel repeated, so that a browser does not blur it."""
    times = max(1, side // max(picture.shape[:2]))
    return picture.repeat(times, axis=0).repeat(times, axis=1)
