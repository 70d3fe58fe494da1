"""The membership matrix, conformance reports and counter diagnoses."""

from functools import partial

import numpy as np

from ...evidence.clustered import Matrix, Verdict, validate
from ...evidence.clustered.validator import NEEDED
from ...evidence.conformance import CaseReport, Parity, Report
from ...evidence.counters import Diagnosis
from ...spec.formats import FORMATS
from .. import pictures
from ..document import Document, Note, Picture, Section, Strong, Table, facts, table
from ..units import count_text, time_text
from .base import describe, describer
from .devices import adapter_marks


@describer.register
def _(verdict: Verdict) -> Document:
    summary = f"{'accepted' if verdict else 'blocked'}, with {verdict.accepted_gpu} of {NEEDED} GPU records"
    document = Document("Verdict", "", summary)
    if blocker := verdict.blocker:
        document.marks.append(blocker.code)
        document.blocks.append(facts(expected=blocker.expected, hint=blocker.hint))
    return document


@describer.register
def _(matrix: Matrix) -> Document:
    document = describe(verdict := validate(matrix))
    rows = (
        (
            record.name,
            record.workload.frames,
            time_text(float(np.median(record.ns))) if record.ticks else record.reason or "",
            f"{len(record.profile.events):,}",
            record.membership_sha256[:8] + " overflow" * record.overflow,
            verdict.rejected.get(record.name) or (Strong("accepted") if record.kind == "gpu" else "sound"),
        )
        for record in matrix.records
    )
    document.kind = "Matrix"
    for first in matrix.records[:1]:
        document.blocks.append(facts(adapter=first.carrier.adapter.summary, commit=first.source.commit or "unknown"))
    document.blocks.append(table(("record", "frames", "median GPU time", "events", "membership", ""), rows))
    return document


@describer.register
def _(report: Report) -> Document:
    counts, adapter = report.counts, report.carrier.adapter
    verdict = report.platform if report else "nothing" + ", being partial" * (not report.complete)
    tally = ", ".join(f"{counts[status]} {status}" for status in ("pass", "fail", "unsupported"))
    document = Document("Report", "", f"qualifies {verdict}: {tally}", [], adapter_marks(adapter))
    document.blocks.append(facts(adapter=adapter.summary, driver=adapter.description or None, defect=adapter.defect))
    for status, title in (("fail", "Failed"), ("pass", "Passed"), ("unsupported", "Unsupported")):
        if status == "unsupported":
            needs = [case.detail for case in report.cases if case.status == status]
            listed = table((), ((detail, count_text(needs.count(detail), "case")) for detail in dict.fromkeys(needs)))
        else:
            listed = table((), ((c.name, c.sha256[:8], c.detail) for c in report.cases if c.status == status), most=24)
        document.blocks.append(Section(title, [listed], open=status != "pass"))
    return document


def _result(case: CaseReport | None, difference: float | None) -> Picture | str:
    if case is None or difference is None:
        return case.status if case else ""
    caption = f"{case.status}, {case.sha256[:8]}" + f", off by {difference:.3g}" * bool(difference)
    if len(case.shape) != 3 or case.shape[0] != case.shape[1]:
        return caption
    format = FORMATS["rgba8unorm" if case.values.itemsize == 1 else "rgba32float"]
    return Picture(partial(pictures.png, pictures.displayable(case.values, format)[0], opaque=True), caption, 64)


@describer.register
def _(parity: Parity) -> Document:
    rows, same = {}, 0
    for name, cases in parity.cases.items():
        off = parity.difference(name)
        rows[name] = [_result(case, off.get(backend)) for backend, case in zip(parity.reports, cases, strict=True)]
        same += len(off) > 1 and not any(off.values())
    summary = f"{count_text(len(rows), 'case')}, {same} of them equal wherever they ran"
    adapters = Table((), [(name, report.carrier.adapter.summary) for name, report in parity.reports.items()])
    document = Document("Parity", "", summary, [adapters], ["a case fails"] * (not parity))
    for title, is_format in (("Cases", False), ("Texture formats", True)):
        listed = ((name, *cells) for name, cells in rows.items() if name.startswith("format") == is_format)
        document.blocks.append(Section(title, [table(("", *parity.reports), listed, most=120)], open=not is_format))
    return document


@describer.register
def _(diagnosis: Diagnosis) -> Document:
    summary = f"{'the counters work' if diagnosis else 'something is wrong'} on {diagnosis.adapter.device}"
    rows = []
    for row in diagnosis.rows:
        problem = (row.problem or "") + ", which the lab avoids" * row.avoided
        result = time_text((row.raw[1] - row.raw[0]) * (diagnosis.period or 0)) if len(row.raw) == 2 else "right"
        rows.append((row.name, ", ".join(map(str, row.raw)), problem or result))
    document = Document("Diagnosis", "", summary, [table(("probe", "raw", ""), rows)], adapter_marks(diagnosis.adapter))
    document.blocks += [Note(error, warning=True) for error in diagnosis.errors[:5]]
    return document
