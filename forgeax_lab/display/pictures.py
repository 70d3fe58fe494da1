"""Small PNG pictures for reprs, drawn with Pillow: matplotlib would take longer to import than a repr may take."""

import io
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from ..spec.formats import Format

# Mid tones, which read on a light and on a dark page.
PALETTE = ("#2f81d6", "#e8803a", "#3aa76d", "#b569cf", "#d65563", "#2bb0b5")
_GREY = "#88888866"
_SCALE = 2  # pixels for each CSS pixel
SPARK = (260, 64)


def png(image: NDArray[np.uint8] | Image.Image, level: int = 6, opaque: bool = False) -> bytes:
    file, picture = io.BytesIO(), image if isinstance(image, Image.Image) else Image.fromarray(image)
    (picture.convert("RGB") if opaque else picture).save(file, "PNG", compress_level=level)
    return file.getvalue()


def blank(width: int, height: int) -> tuple[Image.Image, ImageDraw.ImageDraw]:
    image = Image.new("RGBA", (width * _SCALE, height * _SCALE))
    return image, ImageDraw.Draw(image)


def finite_range(values: NDArray[Any]) -> tuple[float, float]:
    finite = values[np.isfinite(values)]
    return (float(finite.min()), float(finite.max())) if finite.size else (0.0, 0.0)


def sparkline(columns: Sequence[NDArray[Any]]) -> bytes:
    """A line for each column, on one scale. Where there are more values than pixels, each pixel shows their range."""
    image, draw = blank(*SPARK)
    low, high = finite_range(np.concatenate([column.astype("f8") for column in columns]))
    width, height = image.width - 8, image.height - 8
    draw.line([(0, image.height - 1), (image.width, image.height - 1)], _GREY)
    for column, color in zip(columns, PALETTE, strict=False):
        good = np.isfinite(column)
        x = 4 + np.flatnonzero(good) * width / max(len(column) - 1, 1)
        y = 4 + height * (1 - (column[good].astype("f8") - low) / (high - low) if high > low else np.full(len(x), 0.5))
        if len(x) > width:
            starts = np.flatnonzero(np.diff(x.astype(int), prepend=-1))
            x, y = (
                x[starts].repeat(2),
                np.stack([np.minimum.reduceat(y, starts), np.maximum.reduceat(y, starts)], 1).ravel(),
            )
        points = list(zip(x.tolist(), y.tolist(), strict=True))
        draw.line(points, color, 3 if len(points) < 200 else 2)
        for at_x, at_y in points if len(column) <= 32 else ():
            draw.ellipse([at_x - 4, at_y - 4, at_x + 4, at_y + 4], color)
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


def displayable(texels: NDArray[Any], format: Format, exposure: float = 0.0) -> tuple[NDArray[np.uint8], str]:
    """Texels as an RGBA picture, and a few words on how values became colours. `exposure` is in stops."""
    how, channels = "", texels.shape[-1]
    if texels.dtype == np.uint8 and "unorm" in format.name and not exposure:
        colors = texels
    else:
        values, low, high = texels.astype(np.float32), 0.0, 1.0
        if "norm" in format.name and texels.dtype.kind != "f":
            values /= np.iinfo(texels.dtype).max
        least, most = finite_range(values[..., :3])
        if format.sample_type in ("uint", "sint", "depth") or (channels < 3 and (least < 0 or most > 1)):
            low, high = least, least + (most - least or 1) / 2**exposure
            how = f"{low:.6g} is black and {high:.6g} white"
        elif exposure:
            high, how = 2**-exposure, f"0 is black and {2**-exposure:.4g} white"
        elif least < 0 or most > 1:
            how = f"values from {least:.4g} to {most:.4g}, clipped to 0 to 1"
        with np.errstate(all="ignore"):
            values[..., :3] = (values[..., :3] - low) * (1 / (high - low))
            colors = np.rint(np.nan_to_num(values).clip(0, 1) * 255).astype(np.uint8)
        if format.scalar != "f32" and channels == 4:
            colors[..., 3] = 255
    picture = np.full((*texels.shape[:2], 4), (0, 0, 0, 255), np.uint8)
    picture[..., : 3 if channels == 1 else channels] = colors
    if texels.dtype.kind == "f" and (broken := np.isnan(texels).any(axis=-1)).any():
        picture[broken], how = (255, 0, 255, 255), f"{how}; NaN is magenta".lstrip("; ")
    if not picture[..., 3].any() and picture.any():
        picture[..., 3], how = 255, f"{how}; alpha is 0 everywhere, and is ignored".lstrip("; ")
    return picture, how


def enlarged(picture: NDArray[np.uint8], side: int = 128) -> NDArray[np.uint8]:
    """A tiny picture with each pixel repeated, so that a browser does not blur it."""
    times = max(1, side // max(picture.shape[:2]))
    return picture.repeat(times, axis=0).repeat(times, axis=1)
