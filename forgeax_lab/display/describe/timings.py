"""Timings, comparisons, sweeps and frames."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np
from numpy.typing import NDArray

from ...timing.compare import Comparison, Ratio
from ...timing.frames import FrameTiming, spans
from ...timing.observer import ACCEPTED_RISE, ObserverCost
from ...timing.passes import PassTimer, Receipt, ReceiptView, TimerView
from ...timing.result import Timing
from ...timing.sweep import Sweep
from .. import pictures
from ..document import MAX_ROWS, Bar, Beside, Block, Document, Note, Picture, Strong, facts, table
from ..units import count_text, rate_text, time_text
from .base import describe, describer
from .devices import adapter_marks

_STOPPED = {
    "count": None,
    "converged": "once the median was precise",
    "budget": "at its time budget",
    "interrupted": "by Ctrl-C",
}


def histogram(ns: NDArray[np.float64]) -> tuple[NDArray[np.float64], int]:
    """Bin edges for the bulk of the samples, and how many lie beyond them. One slow sample must not flatten the
    rest.
    """
    first, third, high = np.quantile(ns, [0.25, 0.75, 0.95], method="lower")
    bulk = ns[ns <= max(third + 3 * (third - first), high + (high - ns.min()) / 2)]
    low, high, distinct = bulk.min(), bulk.max(), np.unique(bulk)
    tick = float(np.diff(distinct).min()) if len(distinct) > 1 else max(low / 100, 1.0)
    # Whole timer steps in each bin, or the bars would alternate in height.
    width = tick * np.ceil((high - low + tick) / tick / np.clip(2 * np.sqrt(len(bulk)), 10, 50))
    return low - tick / 2 + width * np.arange((high - low + tick / 2) // width + 2), len(ns) - len(bulk)


def _interval(timing: Timing) -> str:
    return " to ".join(map(time_text, timing.ci)) if math.isfinite(timing.ci[1]) else "too few samples"


def _rates(timing: Timing) -> str:
    rates = (timing.bytes_per_second, "B"), (timing.items_per_second, "items")
    return ", ".join(rate_text(rate, noun) for rate, noun in rates if rate)


def _marks(timing: Timing) -> list[str]:
    return adapter_marks(timing.adapter) + ["interrupted"] * timing.interrupted


def _cautions(timing: Timing) -> Iterator[str]:
    if timing.rejected:
        yield "Rejected samples: " + ", ".join(f"{n} {why}" for why, n in timing.rejected.items()) + "."
    if timing.zeros:
        yield f"{count_text(timing.zeros, 'sample')} began and ended on one tick: too short for this timer."
    if timing.repeats > 1:
        yield f"Each sample is the mean of {timing.repeats:,} runs; a timer step is {time_text(timing.resolution_ns)}."
    elif timing.median < 20 * timing.resolution_ns:
        yield f"The work spans only a few timer steps of {time_text(timing.resolution_ns)}."
    if timing.floor_ns and timing.median * timing.repeats < 3 * timing.floor_ns:
        yield "Much of this is the cost of a pass; repeats= would spread that over several runs."
    if drift := timing.drift:
        yield f"It drifted: the last third was {abs(drift):.1%} {'slower' if drift > 0 else 'faster'} than the first."
    if len(modes := timing.modes) > 1:
        yield "There are several modes: " + ", ".join(f"{share:.0%} near {time_text(ns)}" for ns, share in modes) + "."


@describer.register
def _(timing: Timing) -> Document:
    summary = f"median {time_text(timing.median)} of GPU time, {count_text(len(timing), 'sample')}"
    edges, beyond = histogram(timing.ns)
    caption = f"{time_text(max(edges[0], 0))} to {time_text(edges[-1])}" + f"; {beyond} slower" * bool(beyond)
    rows = {
        "95% interval": _interval(timing),
        "middle half": " to ".join(map(time_text, timing.quantile([0.25, 0.75]))),
        "min to max": f"{time_text(timing.min)} to {time_text(timing.max)}",
        "outliers": len(timing.outliers) or None,
        "rate": _rates(timing) or None,
        "an empty pass": None if timing.floor_ns is None else time_text(timing.floor_ns),
        "CPU time to record": time_text(timing.record_ns),
        "stopped": _STOPPED[timing.stopped],
        "shader checks": "on" if timing.checks else "off",
        "adapter": timing.adapter.device,
    }
    picture = Picture(partial(pictures.bars, np.histogram(timing.ns, edges)[0]), caption, pictures.SPARK[0])
    blocks: list[Block] = [Beside([facts(**rows), picture]), *(Note(text, warning=True) for text in _cautions(timing))]
    return Document("Timing", timing.label, summary, blocks, _marks(timing))


def ratio_text(ratio: Ratio) -> str:
    if ratio.high is None or not ratio.differs:
        return ratio.verdict
    ends = (ratio.low, ratio.high) if ratio.ratio > 1 else (1 / ratio.high, 1 / ratio.low)
    return f"{ratio.verdict} ({ends[0]:.4g} to {ends[1]:.4g})"


@describer.register
def _(comparison: Comparison) -> Document:
    first, longest, rows = comparison[comparison.baseline], max(t.median for t in comparison.timings.values()), []
    for name, timing in comparison.timings.items():
        ratio = comparison.ratios.get(name)
        ends = f" ({ratio.low:.4g} to {ratio.high:.4g})" if ratio and ratio.high else ""
        interval = "" if ratio is None else f"{ratio.ratio:.4g}{ends}"
        verdict = "baseline" if ratio is None else Strong(ratio.verdict) if ratio.differs else ratio.verdict
        bar, checks = Bar(0, timing.median / (longest or 1)), "on" if timing.checks else "off"
        rows.append((name, time_text(timing.median), bar, interval, verdict, _rates(timing), checks))
    header = "", "median", "", f"time / baseline ({100 * comparison.confidence:.10g}% interval)", "", "", "checks"
    summary = f"{count_text(len(first), 'round')} on {first.adapter.device}"
    document = Document("Comparison", "", summary, [table(header, rows)], _marks(first))
    if any(ratio.high is None for ratio in comparison.ratios.values()):
        needed = f"{comparison.rounds_needed} or more with good samples"
        document.blocks.append(Note(f"The rounds were too few for a verdict, which takes {needed}.", warning=True))
    for name, timing in list(comparison.timings.items())[:6]:
        document.blocks += [Note(f"{name}: {text}") for text in _cautions(timing)]
    return document


@describer.register
def _(sweep: Sweep) -> Document:
    names, adapters = list(sweep.parameters), {row.adapter: None for row in sweep if row.adapter}
    failed = sum(row.timing is None for row in sweep)
    marks = list({mark: None for adapter in adapters for mark in adapter_marks(adapter)})
    marks += [f"{failed} failed"] * bool(failed) + ["interrupted"] * sweep.interrupted
    rows = []
    for row in sweep.rows[:MAX_ROWS]:
        result = (time_text(t.median), _interval(t), _rates(t)) if (t := row.timing) else ("failed", "", row.error)
        where = row.adapter.device if row.adapter and len(adapters) > 1 else ""
        rows.append((*(row.point.get(name, "") for name in names), *result, where))
    summary = count_text(len(sweep), "point") + " on " * bool(adapters) + ", ".join(one.device for one in adapters)
    summary += ", with shader checks" * any(row.timing and row.timing.checks for row in sweep)
    blocks: list[Block] = [table((*names, "median", "95% interval", "", ""), rows, len(sweep))]
    if failed < len(sweep) and (others := len(sweep.ties()) - 1):
        text = f"The samples cannot tell the fastest point from {count_text(others, 'other')}; ties() lists them."
        blocks.append(Note(text))
    return Document("Sweep", "", summary, blocks, marks)


@describer.register
def _(frame: FrameTiming) -> Document:
    summary = f"frame {frame.index}, {frame.status}" + ", with shader checks" * frame.checks
    document = Document("FrameTiming", "", summary, [], [*filter(None, [frame.reason]), *adapter_marks(frame.adapter)])
    whole, starts = frame.envelope_ns or 1, {one.order: start for one, start, _ in spans(frame)}
    rows: list[tuple[object, ...]] = []
    for one in frame.passes[:MAX_ROWS]:
        if one.ns is None:
            rows.append((one.name, one.kind, f"{one.reason} {one.fault or ''}", ""))
        else:
            bar = Bar(starts[one.order] / whole, one.ns / whole)
            rows.append((one.name, one.kind, time_text(one.ns) + " (one tick)" * one.is_zero, bar))
    document.blocks.append(table(("pass", "kind", "GPU time", ""), rows, len(frame.passes)))
    if frame.sum_ns is not None:
        names = "sum", "union", "envelope", "overlap"
        totals = (f"{name} {time_text(getattr(frame, name + '_ns'))}" for name in names)
        document.blocks.append(Note(", ".join(totals)))
    if frame.last_good:
        document.blocks.append(Note(f"last_good is frame {frame.last_good.index}."))
    return document


@describer.register
def _(receipt: Receipt) -> Document:
    if (view := ReceiptView(receipt)).result:
        return describe(view.result)
    return Document("Receipt", "", f"frame {receipt.index}, {view.state}; wait() gives its times")


@describer.register
def _(timer: PassTimer) -> Document:
    if (view := TimerView(timer)).options is None:
        return Document("PassTimer", "", "off; enable() turns it on")
    passes, flying, retained = view.options
    counts = {"in_flight": f"{len(view.flying)} of {flying}", "retained": f"{len(view.retained)} of {retained}"}
    return Document("PassTimer", "", "on", [facts(passes_a_frame=passes, **counts)])


@describer.register
def _(cost: ObserverCost) -> Document:
    refusal = "not accepted on a software adapter" if cost.adapter.software else f"above {ACCEPTED_RISE:.0%}"
    summary = f"{cost.rise:+.1%}, {'accepted' if cost.accepted else refusal}"
    rows = (
        (pair, time_text(off), time_text(on), f"{on / off - 1:+.1%}")
        for pair, (off, on) in enumerate(zip(cost.off_ns, cost.on_ns, strict=True))
    )
    listed, note = table(("pair", "timer off", "timer on", ""), rows), "The 95th percentile of a frame's wall time."
    return Document("ObserverCost", "", summary, [listed, Note(note)], adapter_marks(cost.adapter))
