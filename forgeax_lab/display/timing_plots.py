"""Plots of timings, comparisons, sweeps and frames."""

from collections.abc import Callable, Iterable

import numpy as np
from matplotlib.axes import Axes

from ..rhi.extension import parse
from ..spec.caps import AdapterInfo
from ..spec.errors import invalid
from ..timing.compare import Comparison
from ..timing.frames import FrameTiming, spans
from ..timing.result import Timing
from ..timing.sweep import Sweep
from .describe.timings import histogram, ratio_text
from .pictures import PALETTE
from .plots import axes, legend, literal, plot, series_colors
from .ticks import label_log_axis, label_values
from .units import count_text, number_text, time_text, time_unit

DOING = "plotting times"
_RATES = {"bytes": ("bytes_per_second", "GB/s"), "items": ("items_per_second", "billion items/s")}
_MOST_PASSES = 40
_Value = Callable[[Timing, float], float]  # what is plotted for one of a timing's times


def _where(adapters: Iterable[AdapterInfo | None]) -> str:
    names = {literal(a.device) + ", a CPU" * a.software: None for a in adapters if a}
    if len(names) == 1:
        return f"on {next(iter(names))}"
    return f"on {len(names)} adapters" + ", with a CPU" * any("a CPU" in name for name in names)


def _unit(ax: Axes, ns: float) -> tuple[float, str]:
    """One unit for everything on these axes, so that a second timing is drawn to the same scale."""
    return vars(ax).setdefault("_fx_unit", time_unit(ns))


def _interval(timing: Timing) -> tuple[float, float]:
    """NaN, which is not drawn, if there are too few samples for one."""
    return timing.ci if np.isfinite(timing.ci).all() else (np.nan, np.nan)


def _distribution(ax: Axes, timing: Timing, kind: str, name: str = "", among: int = 0) -> None:
    (scale, unit), (edges, beyond) = _unit(ax, timing.median), histogram(timing.ns)
    taken = vars(ax).setdefault("_fx_spans", [])
    color = series_colors(max(among, len(taken) + 1))[len(taken)]
    time_axis = ax.yaxis if kind == "samples" else ax.xaxis
    taken.append((max(edges[0], 0) / scale, edges[-1] / scale))
    label = f"{literal(name)}: " * bool(name) + f"median {time_text(timing.median)}"
    if kind == "hist":
        ax.hist(timing.ns / scale, (edges / scale).tolist(), color=color, rwidth=0.92, alpha=0.7)
        ax.axvline(timing.median / scale, color=color, label=label)
        if np.isfinite(ends := _interval(timing)).all():
            ax.axvspan(*np.clip(ends, edges[0], edges[-1]) / scale, color=color, alpha=0.2, linewidth=0, gid="ci")
        ax.set_ylabel("samples")
    elif kind == "ecdf":
        ax.ecdf(timing.ns / scale, color=color, label=label)
        ax.set(xlim=(np.min(taken), np.max(taken)), ylabel="share of samples")
    else:
        slow = timing.ns > edges[-1]
        ax.plot(np.flatnonzero(~slow), timing.ns[~slow] / scale, ".", markersize=3, color=color, label=label)
        ax.plot(np.flatnonzero(slow), np.full(slow.sum(), edges[-1] / scale), "^", markersize=4, color=color)
        ax.set_xlabel(f"sample {_where([timing.adapter])}")
    time_axis.set_label_text(f"GPU time ({unit})" + f" {_where([timing.adapter])}" * (kind != "samples"))
    notes = [f"{beyond} slower, up to {time_text(timing.max)}"] * bool(beyond)
    notes += [f"{sum(timing.rejected.values())} rejected"] * bool(timing.rejected)
    for note in notes + [f"each the mean of {timing.repeats} runs"] * (timing.repeats > 1):
        ax.plot([], [], " ", label=note)
    ax.legend(fontsize=8, loc="lower right" if kind == "ecdf" else "upper right", edgecolor="none")


@plot.register
def _(timing: Timing, ax: Axes | None = None, kind: str = "hist") -> Axes:
    kind = parse(("hist", "ecdf", "samples"), kind, DOING, "kind")
    shared = ax is not None
    _distribution(ax := axes(ax), timing, kind, timing.label * shared)
    if not ax.get_title():
        name = f"{literal(timing.label)}: " * bool(timing.label and not shared)
        ax.set_title(name + count_text(len(timing), "sample"))
    return ax


@plot.register
def _(comparison: Comparison, ax: Axes | None = None, kind: str = "bars") -> Axes:
    kind, timings = parse(("bars", "hist", "ecdf", "samples"), kind, DOING, "kind"), comparison.timings
    ax = axes(ax, (6.4, 1.2 + 0.45 * len(timings)) if kind == "bars" else (6.4, 3.2))
    if kind != "bars":
        for name, timing in timings.items():
            _distribution(ax, timing, kind, name, len(timings))
        return ax
    medians = np.array([timing.median for timing in timings.values()])
    (scale, unit), ends = time_unit(medians.max()), np.array([_interval(t) for t in timings.values()]).T
    colors = ["#888888", *[PALETTE[0]] * len(comparison.ratios)]
    bars = ax.barh(range(len(medians)), medians / scale, xerr=np.abs(ends - medians) / scale, color=colors)
    ax.bar_label(bars, ["baseline", *map(ratio_text, comparison.ratios.values())], padding=4, fontsize=9)
    ax.set_yticks(range(len(medians)), list(map(literal, timings)))
    ax.set_xlim(0, 1.6 * np.nanmax([*ends, medians]) / scale or 1)
    ax.set_xlabel(f"median GPU time ({unit}) {_where(t.adapter for t in timings.values())}")
    ax.invert_yaxis()
    return ax


def _heat_map(ax: Axes, sweep: Sweep, x: str, y: str, value: _Value, label: str) -> None:
    columns, rows = sweep.parameters[x], sweep.parameters[y]
    grid = np.full((len(rows), len(columns)), np.nan)
    for row in sweep:
        at = rows.index(row.point.get(y)), columns.index(row.point.get(x))
        grid[at] = value(row.timing, row.timing.median) if row.timing else np.nan
        if grid.size <= 120:
            text = number_text(grid[at]) if row.timing else "failed"
            box = {"fc": "white", "alpha": 0.7, "lw": 0, "pad": 1}
            ax.text(*at[::-1], text, ha="center", va="center", fontsize=8, bbox=box)
    wide = np.nanmax(grid) > 10 * np.nanmin(grid) > 0
    image = ax.imshow(grid, norm="log" if wide else None, aspect="auto", origin="lower")
    bar = ax.figure.colorbar(image, ax=ax, label=label, format=lambda number, _: number_text(number, 8))
    if wide:
        label_log_axis(bar.ax.yaxis)
    ax.set_xticks(range(len(columns)), list(map(literal, columns)))
    ax.set_yticks(range(len(rows)), list(map(literal, rows)))
    ax.set(xlabel=literal(x), ylabel=literal(y))


def _scaling(ax: Axes, sweep: Sweep, x: str, value: _Value, label: str) -> None:
    values, lines = sweep.parameters[x], dict[str, list[list[float]]]()
    numeric = all(isinstance(v, (int, float)) and v > 0 for v in values)
    others = [name for name, known in sweep.parameters.items() if name != x and len(known) > 1]
    mixed = len({row.adapter for row in sweep if row.timing}) > 1
    for row in sweep:
        if timing := row.timing:
            name = ", ".join([f"{other}={row.point.get(other)}" for other in others] + [timing.adapter.device] * mixed)
            place = row[x] if numeric else values.index(row.point.get(x))
            heights = (value(timing, ns) for ns in (timing.median, *_interval(timing)))
            lines.setdefault(name, []).append([place, *heights])
    drawn = len(ax.lines)  # by an earlier plot on these axes
    for (name, points), color in zip(lines.items(), series_colors(drawn + len(lines))[drawn:], strict=True):
        at, middle, low, high = np.array(sorted(points)).T
        ax.plot(at, middle, "o-", color=color, markersize=4, label=literal(name))
        ax.fill_between(at, low, high, color=color, alpha=0.2, linewidth=0)
    if numeric:
        ax.set_xscale("log")
        label_values(ax.xaxis, [number for line in ax.lines for number in np.ravel(line.get_xdata())])
    else:
        ax.set_xticks(range(len(values)), list(map(literal, values)))
    ax.set(yscale="log", xlabel=literal(x), ylabel=label)
    label_log_axis(ax.yaxis)
    if len(lines) > 1:
        legend(ax, len(lines), fontsize=9)


@plot.register
def _(
    sweep: Sweep,
    ax: Axes | None = None,
    x: str | None = None,
    by: str | None = None,
    y: str | None = None,
    rate: str | None = None,
    kind: str | None = None,
    **fixed: object,
) -> Axes:
    sweep = sweep.where(**fixed)
    best, known = sweep.best(), sweep.parameters
    roles = {"x": x, "by": by, "y": y}
    given = [parse(tuple(known), name, DOING, role) for role, name in roles.items() if name is not None]
    free = sorted((name for name in known if name not in given), key=lambda name: -len(known[name]))
    x = x or (free.pop(0) if free else given[0])
    if kind is not None and parse(("lines", "heatmap"), kind, DOING, "kind") == "heatmap":
        y = y or by or (free.pop(0) if free else x)
    assert best.timing is not None
    if rate is None:
        scale, unit = time_unit(best.timing.median)
        value, label = lambda timing, ns: ns / scale, f"median GPU time ({unit})"
    elif all(getattr(row.timing, parse(tuple(_RATES), rate, DOING, "rate")) for row in sweep if row.timing):
        value, label = lambda timing, ns: getattr(timing, rate) / ns if ns else np.nan, _RATES[rate][1]
    else:
        raise invalid(DOING, f"cases that give {rate}=", "return fx.Case(record, bytes=..., items=...) from make")
    if y is None:
        _scaling(ax := axes(ax, (6.4, 3.6)), sweep, x, value, label)
    elif loose := [name for name in known if name not in (x, y) and len(known[name]) > 1]:
        hint = f"fix {loose[0]}, as in {loose[0]}={known[loose[0]][0]!r}"
        raise invalid(DOING, "two parameters that vary, for a heat map", hint)
    else:
        _heat_map(ax := axes(ax, (6.4, 3.6)), sweep, x, y, value, label)
    failed = sum(row.timing is None for row in sweep)
    note = f"; {count_text(failed, 'point')} failed" * bool(failed)
    ax.set_title(_where(row.adapter for row in sweep) + note, fontsize=10)
    return ax


@plot.register
def _(frame: FrameTiming, ax: Axes | None = None) -> Axes:
    if frame.envelope_ns is None:
        raise invalid(DOING, "a frame with a timed pass", f"it is {frame.status}: {frame.reason or 'it has no pass'}")
    (scale, unit), names = time_unit(frame.envelope_ns), list({one.name: None for one in frame.passes})[:_MOST_PASSES]
    ax = axes(ax, (6.4, 1.3 + 0.3 * len(names)))
    for one, start, ns in spans(frame):
        if one.name in names:
            color = PALETTE[one.kind == "render"]
            ax.barh(names.index(one.name), ns / scale, left=start / scale, color=color, edgecolor=color, linewidth=0.5)
    totals = {name: [one.ns for one in frame.passes if one.name == name and one.ns is not None] for name in names}
    labels = [f"{literal(name)}: {time_text(sum(ns)) if ns else 'no time'}" for name, ns in totals.items()]
    ax.set_yticks(range(len(names)), labels)
    ax.set(ylim=(len(names) - 0.4, -0.6), xlabel=f"GPU time ({unit}) {_where([frame.adapter])}")
    cut = f" (the first {len(names)} passes)" * any(one.name not in names for one in frame.passes)
    ax.set_title(f"frame {frame.index}{cut}" + f", {frame.status}: {frame.reason}" * bool(frame.reason))
    return ax
