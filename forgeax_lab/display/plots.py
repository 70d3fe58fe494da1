"""Plots on matplotlib. Each takes `ax=` and returns the axes."""

from collections.abc import Callable
from functools import partial, singledispatch
from typing import Any, TypeAlias

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

from ..lab.buffer import Buffer
from ..lab.diff import Diff
from ..lab.texture import Texture
from ..primitives.column import Column
from ..primitives.counting import bins_of, counted
from ..primitives.survey import survey
from ..rhi.extension import about, parse
from ..spec.errors import invalid
from . import pictures
from .arrays import columns, is_image
from .describe.diffs import pooled
from .document import clip
from .sampling import texture_sample
from .surveys import device_columns
from .units import count_text

KINDS = ("line", "hist", "scatter", "image")
_COLORS = (*pictures.PALETTE, "#8c6d4f", "#b5b52b", "#888888", "#f09ac8")
_MOST_SERIES, _BINS = 12, 64
_READ_BYTES = 8 << 20
_LINE_POINTS, _SCATTER_POINTS = 4000, 50_000
Style: TypeAlias = Any  # the value of a keyword that is passed on to matplotlib


def literal(text: object) -> str:
    """Text that matplotlib will not read as mathematics, or leave out of a legend for its first underscore."""
    plain = clip(text, 80).replace("$", r"\$")
    return " " * plain.startswith("_") + plain


def axes(ax: Axes | None, size: tuple[float, float] = (6.4, 3.2)) -> Axes:
    if ax is None:
        ax = plt.subplots(figsize=size, layout="constrained")[1]
        ax.spines[["top", "right"]].set_visible(False)
    return ax


def series_colors(count: int) -> list[Any]:
    """So many colours, no two alike."""
    if count <= len(_COLORS):
        return list(_COLORS[:count])
    return list(map(tuple, plt.colormaps["turbo"].resampled(4 * count)(np.linspace(0.05, 0.95, count))))


def legend(ax: Axes, count: int, **options: Style) -> None:
    """A long legend goes beside the axes, where it hides nothing."""
    beside: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1, 1), "ncols": -(-count // 16), "fontsize": 8}
    ax.legend(frameon=False, **options | (beside if count > 5 else {}))


@singledispatch
def plot(subject: object, ax: Axes | None = None, **options: Style) -> Axes:
    raise NotImplementedError(type(subject))


def _kind_for(values: NDArray[Any]) -> str:
    if values.dtype.names:
        return "line"
    if values.ndim == 2 and values.shape[1] in (2, 3) and values.dtype.kind == "f":
        return "scatter"
    if is_image(values) and values.shape[2:] != (2,):
        return "image"
    if values.ndim > 2:
        return "hist"
    if values.ndim == 1 and len(values) > _LINE_POINTS:  # a long run with no order in it is better counted than traced
        head = np.nan_to_num(values[:_LINE_POINTS].astype("f8"), posinf=0, neginf=0)
        return "hist" if np.diff(head).var() > 1.8 * head.var() > 0 else "line"
    return "line"


def _line(ax: Axes, name: str, column: NDArray[Any], options: dict[str, Any]) -> None:
    x = np.arange(len(column))
    if len(column) > 4 * _LINE_POINTS:  # keep each stretch's extremes, so that no spike is lost
        starts = x[:: len(column) // _LINE_POINTS]
        extremes = np.stack([np.fmin.reduceat(column, starts), np.fmax.reduceat(column, starts)], 1)
        x, column = starts.repeat(2), extremes.ravel()
    style: dict[str, Style] = {"label": literal(name), "marker": "o" if len(column) <= 64 else None, "markersize": 4}
    ax.plot(x, column, **style | options)


def _own_colors(count: int, options: dict[str, Any]) -> list[dict[str, Any]]:
    """For each series, a colour if matplotlib's cycle would come round, and the user has chosen none."""
    if count <= len(plt.rcParams["axes.prop_cycle"]) or {"c", "color"} & options.keys():
        return [{}] * count
    return [{"color": color} for color in series_colors(count)]


def _hist(series: int, ax: Axes, name: str, column: NDArray[Any], options: dict[str, Any]) -> None:
    style: dict[str, Style] = {"bins": _BINS, "label": literal(name), "histtype": "step" if series > 1 else "bar"}
    ax.hist(column[np.isfinite(column)].astype("f8"), **style | options)


def _draw_series(
    ax: Axes, kind: str, series: dict[str, Any], draw: Callable[..., None], options: dict[str, Any]
) -> str:
    """Lines or histograms. It returns the words for a title that say what is left out."""
    drawn = list(series.items())[:_MOST_SERIES]
    for (name, column), color in zip(drawn, _own_colors(len(drawn), options), strict=True):
        draw(ax, name, column, color | options)
    ax.set(xlabel="index" if kind == "line" else "value", ylabel="value" if kind == "line" else "count")
    if len(series) > 1:
        legend(ax, len(drawn), ncols=min(len(series), 4))
    return f" (the first {len(drawn)} of {len(series)} columns)" * (len(series) > len(drawn))


def _titled(ax: Axes, title: str, broken: int) -> Axes:
    ax.set_title(title + f" ({broken:,} NaN or infinite, not drawn)" * bool(broken))
    return ax


def _counted_on_device(series: dict[str, Column], label: str, ax: Axes, options: dict[str, Any]) -> Axes:
    surveys = {name: survey(column) for name, column in series.items()}

    def draw(ax: Axes, name: str, column: Column, style: dict[str, Any]) -> None:
        ends = np.array(surveys[name].ends if surveys[name].finite else (), "f8")
        edges = np.histogram_bin_edges(ends, style.get("bins", _BINS), style.get("range")).astype("f8")
        counts = counted(column, bins_of(edges, column.dtype))
        _hist(len(series), ax, name, edges[:-1], style | {"bins": edges, "weights": counts})

    title = literal(label) + _draw_series(ax, "hist", series, draw, options)
    return _titled(ax, title, sum(one.nan + one.inf for one in surveys.values()))


def _series_to_count(buffer: Buffer, kind: object, field: object, options: dict[str, Any]) -> dict[str, Column] | None:
    """Its columns, if the plot is a histogram that is better counted on the device."""
    if buffer.size <= _READ_BYTES or "weights" in options or isinstance(options.get("bins"), str):
        return None
    if kind is None and field is None:
        has_one_axis = len(buffer.shape) == 1
        like = buffer[: _LINE_POINTS + 1] if has_one_axis else np.broadcast_to(np.empty((), buffer.dtype), buffer.shape)
        kind = _kind_for(like)
    series = device_columns(buffer) if kind == "hist" else None
    if series is None or field is None:
        return series
    parts = ((name.partition("."), column) for name, column in series.items() if buffer.dtype.names)
    return {rest: column for (first, _, rest), column in parts if first == field}


def plot_array(
    values: NDArray[Any], label: str, ax: Axes | None, kind: str | None, field: str | None, options: dict[str, Any]
) -> Axes:
    doing, title = "plotting a buffer", ""
    if field is not None:
        values = values[parse(values.dtype.names or (), field, doing, "field")]
    kind = _kind_for(values) if kind is None else parse(KINDS, kind, doing, "kind")
    series = columns(values)
    has_pixels = values.ndim == 2 or (values.ndim == 3 and values.shape[2] in (1, 3, 4))
    if kind == "image" and (values.dtype.names or not has_pixels):
        raise invalid(doing, "shape (height, width) or (height, width, 1, 3 or 4) for an image", f"got {values.shape}")
    if kind == "scatter" and len(series) < 2:
        raise invalid(doing, "two or more columns for a scatter plot", f"got shape {values.shape}")
    ax = axes(ax, (4.8, 4) if kind in ("image", "scatter") else (6.4, 3.2))
    if kind == "image":
        colored = values.ndim == 3 and values.shape[2] > 1
        image = ax.imshow(values.astype("f4").clip(0, 1) if colored and values.dtype.kind == "f" else values, **options)
        if not colored:
            ax.figure.colorbar(image, ax=ax)
        elif values.dtype.kind == "f" and ((ends := pictures.finite_range(values))[0] < 0 or ends[1] > 1):
            ax.set_xlabel(f"values from {ends[0]:.4g} to {ends[1]:.4g}, clipped to 0 to 1")
    elif kind == "scatter":
        (x_name, x), (y_name, y), *others = series.items()
        step = -(-len(x) // _SCATTER_POINTS) or 1
        colors = {"c": others[0][1][::step]} if others and not {"c", "color"} & options.keys() else {}
        size = float(np.clip(4000 / max(len(x), 1), 1, 24))
        points = ax.scatter(x[::step], y[::step], **{"s": size, "linewidths": 0, **colors, **options})
        if colors:
            ax.figure.colorbar(points, ax=ax, label=literal(others[0][0]))
        ax.set(xlabel=literal(x_name), ylabel=literal(y_name))
        title += f" (1 point in {step})" * (step > 1)
    else:
        title += _draw_series(ax, kind, series, _line if kind == "line" else partial(_hist, len(series)), options)
    broken = sum(int((~np.isfinite(column)).sum()) for column in series.values())
    return _titled(ax, literal(label) + title, broken)


@plot.register
def _(
    buffer: Buffer, ax: Axes | None = None, kind: str | None = None, field: str | None = None, **options: Style
) -> Axes:
    if series := _series_to_count(buffer, kind, field, options):
        return _counted_on_device(series, buffer.label, axes(ax), options)
    return plot_array(buffer.read(), buffer.label, ax, kind, field, options)


@plot.register
def _(texture: Texture, ax: Axes | None = None, mip: int = 0, layer: int = 0, **options: Style) -> Axes:
    texels, format, step = texture_sample(texture, mip, layer, 2048, None)
    ax, (width, height, _) = axes(ax, (4.8, 4)), about(texture).mip_size(mip)
    options = {"extent": (0, width, height, 0), **options}
    if texels.shape[-1] == 1:
        ax.figure.colorbar(ax.imshow(texels[..., 0].astype("f8"), **options), ax=ax)
    else:
        picture, how = pictures.displayable(texels, format)
        ax.imshow(picture, **options)
        ax.set_xlabel(how)
    ax.set_title(literal(texture.label) + f" (1 texel in {step} each way)" * (step > 1))
    return ax


@plot.register
def _(diff: Diff, ax: Axes | None = None) -> Axes:
    first = next(iter(diff.fields.values()))
    if len(diff.fields) == 1 and is_image(first.error):
        ax, (height, width) = axes(ax, (4.8, 4)), first.error.shape[:2]
        colors = plt.colormaps["inferno"].with_extremes(bad="cyan")
        errors, _ = pooled(first.error, 256)
        image = ax.imshow(errors, colors, vmin=0, extent=(0, width, height, 0), interpolation="nearest")
        ax.figure.colorbar(image, ax=ax, label="error" + " (cyan: NaN or infinite)" * (diff.max_error == np.inf))
    else:
        ax = axes(ax)
        worst = set(sorted(diff.fields, key=lambda name: -diff.fields[name].count)[:_MOST_SERIES])
        drawn = [item for item in diff.fields.items() if item[0] in worst]
        for (name, field), color in zip(drawn, _own_colors(len(drawn), {}), strict=True):
            rest = tuple(range(1, field.error.ndim))
            errors = np.atleast_1d(field.error.max(axis=rest, initial=0))
            wrong = np.flatnonzero(field.mask.any(axis=rest))
            _line(ax, name, errors, {"marker": None, **color})
            wrong = wrong[:: len(wrong) // 2000 + 1]
            ax.plot(wrong, np.minimum(errors[wrong], pictures.finite_range(errors)[1]), "x", color=pictures.PALETTE[4])
        ax.set(xlabel="row (x: beyond the tolerance)", ylabel="largest error")
        if len(diff.fields) > 1:
            cut = f"the worst {len(drawn)} of {len(diff.fields)}" * (len(drawn) < len(diff.fields))
            legend(ax, len(drawn), title=cut)
    counts = f"{diff.count:,} of {count_text(diff.size, 'value')} differ"
    ax.set_title(f"{literal(diff.label)}: " * bool(diff.label) + counts)
    return ax
