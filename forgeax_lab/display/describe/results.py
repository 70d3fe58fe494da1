"""Timings, errors and outcomes."""

from functools import partial

import numpy as np
from numpy.typing import NDArray

from ...spec.errors import Outcome, RhiError, brief
from ...timing.result import Timing
from .. import pictures
from ..document import Beside, Code, Document, Note, Picture, Table, facts
from ..notebook.lines import as_in_the_cell
from ..units import count_text, time_text
from .base import describe
from .devices import adapter_marks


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


@describe.register
def _(timing: Timing) -> Document:
    summary = f"median {time_text(timing.median)} of GPU time, {count_text(len(timing), 'sample')}"
    document = Document(
        "Timing", timing.label, summary, [], adapter_marks(timing.adapter) + ["interrupted"] * timing.interrupted
    )
    edges, beyond = histogram(timing.ns)
    caption = f"{time_text(max(edges[0], 0))} to {time_text(edges[-1])}" + f"; {beyond} slower" * bool(beyond)
    numbers = facts(
        min_to_max=f"{time_text(timing.min)} to {time_text(timing.max)}",
        middle_half=" to ".join(map(time_text, timing.quantile([0.25, 0.75]))),
        CPU_time_to_record=time_text(timing.record_ns),
        adapter=timing.adapter.device,
    )
    document.blocks.append(
        Beside(
            [numbers, Picture(partial(pictures.bars, np.histogram(timing.ns, edges)[0]), caption, pictures.SPARK[0])]
        )
    )
    if timing.rejected:
        document.blocks.append(
            Note("Rejected samples: " + ", ".join(f"{n} {why}" for why, n in timing.rejected.items()), warning=True)
        )
    if timing.zeros:
        document.blocks.append(
            Note(
                f"{count_text(timing.zeros, 'sample')} began and ended on one tick: too short for this timer.",
                warning=True,
            )
        )
    return document


@describe.register
def _(error: RhiError) -> Document:
    placed, shift = as_in_the_cell(error)
    hint, *rest = placed.hint.split("\n")
    document = Document(
        type(error).__name__, "", error.doing, [Table((), [("expected", error.expected), ("hint", hint)])], [error.code]
    )
    message, source = (error.detail.get("compiler_messages") or [None])[0], error.detail.get("source")
    if message is not None and message.line_num and source:
        first = max(message.line_num - 2, 1)
        lines = source.split("\n")[first - 1 : message.line_num + 1]
        document.blocks.append(
            Code("\n".join(lines).rstrip(), first + shift, (message.line_num + shift, message.line_pos, message.length))
        )
    elif rest:
        document.blocks.append(Table((), [("", line) for line in rest[:20]]))
    return document


@describe.register
def _(outcome: Outcome) -> Document:
    if outcome.error is None:
        return Document("Outcome", "", f"ok: {brief(outcome.value)}")
    document = describe(outcome.error)
    document.kind = f"Outcome: {document.kind}"
    return document
