"""Decide whether a matrix is evidence of GPU timing. It needs no GPU, and trusts no hash that it can work out."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from ...spec.errors import brief, invalid
from ...spec.presentation import Presentable
from ...spec.records import digest
from . import lights
from .records import MOST_FRAMES, PLAN, SETTLE_MS, Matrix, Record, Reference, event_budget

NEEDED = 16
Problem = tuple[str, str, str]  # a code, what was expected, and a hint
_LAST = ("software-adapter",)  # any other problem says more


@dataclass(frozen=True)
class Blocker:
    code: str
    expected: str
    hint: str
    accepted_gpu: int


@dataclass(frozen=True, repr=False)
class Verdict(Presentable):
    """True if accepted. `rejected` has the code of each record's first problem."""

    accepted_gpu: int
    blocker: Blocker | None
    rejected: dict[str, str]

    @property
    def accepted(self) -> bool:
        return self.blocker is None

    def __bool__(self) -> bool:
        return self.accepted


def _problems(record: Record) -> Iterator[Problem]:
    workload, log, carrier = record.workload, record.profile, record.carrier
    if record.sha256 != record.own_digest() or record.profile_sha256 != digest(log):
        yield "hash-mismatch", "the SHA-256 of the record and of its profile", "it was changed after it was made"
    planned = PLAN.get(record.name) == (record.kind, workload.lights) and 2 <= workload.frames <= MOST_FRAMES
    if not planned or (workload.grid, workload.capacity) != (lights.GRID, lights.CAPACITY):
        yield "workload-mismatch", "one of the matrix's 20 workloads", f"got {workload}"
    if not log.complete or not log.is_nested() or log.count("frame") != workload.frames:
        hint = f"{log.dropped:,} were dropped, under a budget of {log.budget:,}"
        yield "profile-incomplete", "every event of every frame", hint
    if not len(log.events) <= log.budget <= event_budget(carrier.backend_kind):
        yield "profile-over-budget", "the backend's budget of events", f"got {len(log.events):,} of {log.budget:,}"
    if record.kind == "refusal":
        is_as_named = (carrier.backend_kind == "null") == ("null" in record.name)
        if record.reason != "timestamp-query-unsupported" or record.ticks or not is_as_named:
            yield "refusal-missing", "timestamp-query-unsupported, and no ticks", f"got {record.reason}"
        return
    if not carrier.executes:
        yield "no-gpu", "a backend that runs shaders", f"got {carrier.adapter.summary}"
    wanted, overflows = lights.outcome_on_cpu(workload.lights, workload.frames)
    if record.membership_sha256 != wanted or record.overflow != overflows or overflows != (workload.lights == 256):
        expected = "the CPU's membership, overflowing only at 256 lights"
        yield "membership-mismatch", expected, "the hashes or the overflow differ"
    if record.kind == "cpu-control":
        if record.ticks:
            yield "control-has-ticks", "no GPU time for membership on the CPU", f"it has {len(record.ticks)}"
        return
    if record.references != (Reference("cpu-membership", wanted), Reference("timing-off-pixels", record.pixels_sha256)):
        yield "reference-mismatch", "the CPU's membership, and the same pixels with timing off", "a hash differs"
    if record.reason or len(record.ticks) != workload.frames or not (record.period or 0) > 0:
        yield "timing-incomplete", "a time for every frame", f"it has {len(record.ticks)}: {record.reason}"
    if not all(0 < begin < end for begin, end in record.ticks) or any(a[1] > b[0] for a, b in pairwise(record.ticks)):
        yield "ticks-not-positive", "ticks that rise through every pass and frame", "some are zero, equal or reversed"
    if record.settle_ms > SETTLE_MS:
        expected = f"times within {SETTLE_MS:g} ms of the last frame's end"
        yield "settle-exceeded", expected, f"they took {record.settle_ms:g} ms"
    if carrier.adapter.software:
        yield "software-adapter", "a hardware GPU", f"{carrier.adapter.device} is a CPU; run the matrix on a GPU"


def _among(records: tuple[Record, ...]) -> Iterator[tuple[Record, Problem]]:
    names, runs = Counter(record.name for record in records), [record for record in records if record.kind == "gpu"]
    copies = Counter(record.ticks for record in runs)
    for record in records:
        if names[record.name] > 1 or (record.ticks and copies[record.ticks] > 1):
            yield record, ("duplicate-record", "a run of its own for each record", "its name or its ticks stand twice")
        has_other_carrier = record.kind != "refusal" and runs and record.carrier != runs[0].carrier
        if record.source != records[0].source or has_other_carrier:
            yield record, ("mixed-provenance", "one source and one carrier", "it was made elsewhere")
        alike = [run for run in runs if run.workload.lights == record.workload.lights]
        if record.kind == "gpu" and len({end - begin for run in alike for begin, end in run.ticks}) < 2:
            yield record, ("durations-not-distinct", "two distinct durations for each count of lights", "all are equal")


def validate(matrix: Matrix) -> Verdict:
    """Accept only 16 sound records of a hardware GPU, with sound controls and refusals beside them."""
    if not isinstance(matrix, Matrix) or len(matrix.records) > 5 * len(PLAN):
        raise invalid("validating a matrix", "the result of run_matrix or load_matrix", f"got {brief(matrix)}")
    found = {record.name: problem for record in matrix.records if (problem := next(_problems(record), None))}
    for record, problem in _among(matrix.records):
        if found.get(record.name, _LAST)[0] in _LAST:
            found[record.name] = problem
    accepted = sum(record.kind == "gpu" and record.name not in found for record in matrix.records)
    for name in [name for name in PLAN if all(record.name != name for record in matrix.records)]:
        found[name] = "record-missing", "all 20 records", "it is not there"
    blockers = (Blocker(code, expected, f"{name}: {hint}", accepted) for name, (code, expected, hint) in found.items())
    blocker = min(blockers, key=lambda one: one.code in _LAST, default=None)
    assert blocker or accepted == NEEDED
    return Verdict(accepted, blocker, {name: problem[0] for name, problem in found.items()})
