"""Adapters, devices and what belongs to them."""

from collections.abc import Iterable, Mapping

from ...backends.null import Ledger
from ...backends.stub import Profile
from ...rhi import Adapter, Device, Inspection, Memory, PipelineLibrary, Prepared, Promise, Queue, Session
from ...rhi.extension import runtime
from ...spec.caps import AdapterInfo, Caps, RayQueryCaps
from ...spec.limits import DEFAULT_LIMITS, Limits
from ..document import Beside, Block, Document, Note, Section, Strong, Table, facts, table
from ..units import count_text, size_text, some, time_text
from .base import describe, describer, heading


def adapter_marks(info: AdapterInfo) -> list[str]:
    return ["software: a CPU stands in for the GPU"] * info.software + ["defective"] * bool(info.defect)


def _identity(kind: str, label: str, info: AdapterInfo) -> Document:
    document = Document(kind, label, f"{info.device} via {info.backend_type}", [], adapter_marks(info))
    if info.defect:
        document.blocks.append(Note(f"Do not trust this adapter's results: {info.defect}.", warning=True))
    return document


def _limits(limits: Mapping[str, int]) -> Table:
    def shown(name: str, value: int) -> str:
        return size_text(value) if name.endswith("-size") else f"{value:,}"

    rows = []
    for name, value in limits.items():
        here, default = shown(name, value), DEFAULT_LIMITS[name]
        rows.append((name, here if value == default else Strong(here), shown(name, default)))
    return Table(("limit", "here", "WebGPU's default"), rows)


def _abilities(features: Iterable[str], limits: Mapping[str, int]) -> list[Block]:
    names, changed = sorted(features), sum(value != DEFAULT_LIMITS[name] for name, value in limits.items())
    return [
        Section(f"Features ({len(names)})", [Note(", ".join(names) or "none")], open=False),
        Section(f"Limits ({changed} differ from WebGPU's defaults)", [_limits(limits)], open=False),
    ]


def _rays(caps: RayQueryCaps) -> str:
    if not caps:
        return f"no ({caps.reason})"
    most = f"{caps.max_blas_primitive_count:,} triangles and {caps.max_tlas_instance_count:,} instances"
    return f"in {caps.implementation} shaders, up to {most}"


def _caps(caps: Caps) -> list[Block]:
    rows = [
        (name, Strong("yes") if value is True else "no" if value is False else value)
        for name, value in vars(caps).items()
        if name != "ray_query"
    ]
    half = -(-len(rows) // 2)
    return [Beside([Table((), rows[:half]), Table((), rows[half:])]), Table((), [("ray_query", _rays(caps.ray_query))])]


@describer.register
def _(device: Device) -> Document:
    document, caps = _identity("Device", device.label, device.adapter_info), device.caps
    if device.lost:
        document.marks.append("lost")
        document.blocks.append(Note(f"This device has ended: {device.lost.message}.", warning=True))
    if caps.stub:
        document.marks.append("stub: no evidence of pixels or GPU time")
    period, memory = caps.timestamp_period_nanoseconds, describe(device.memory)
    document.blocks += [
        facts(
            driver=device.adapter_info.description,
            ray_queries=_rays(caps.ray_query),
            timestamps=f"ticks of {time_text(period)}" if period else "no",
        ),
        Section("Capabilities", _caps(caps), open=False),
        *_abilities(device.features, device.limits),
        Section(f"Memory ({memory.summary})", memory.blocks, open=False),
    ]
    return document


@describer.register
def _(adapter: Adapter) -> Document:
    document = _identity("Adapter", "", info := adapter.info)
    document.blocks.append(facts(vendor=info.vendor or None, driver=info.description, type=info.adapter_type))
    document.blocks += _abilities(adapter.features, adapter.limits)
    return document


@describer.register
def _(profile: Profile) -> Document:
    return Document("Profile", profile.name, profile.backend_kind, _abilities(profile.features, profile.limits))


@describer.register
def _(caps: Caps) -> Document:
    return Document("Caps", blocks=_caps(caps))


@describer.register
def _(limits: Limits) -> Document:
    return Document("Limits", blocks=[_limits(limits)])


@describer.register
def _(memory: Memory) -> Document:
    rows = ((row.kind, row.label, size_text(row.nbytes)) for row in memory)
    summary = f"{size_text(memory.nbytes)} in {count_text(len(memory), 'resource')}"
    summary += f", and {size_text(memory.kept)} kept for reuse" * bool(memory.kept)
    return Document("Memory", "", summary, [table(("kind", "label", "size"), rows, len(memory), 20)])


@describer.register
def _(queue: Queue) -> Document:
    return heading(queue, f"{count_text(runtime(queue).submit_count, 'submit')} on {queue.device.adapter_info.device}")


@describer.register
def _(promise: Promise) -> Document:
    return Document(type(promise).__name__, "", f"{promise.doing}: {'done' if promise.done else 'pending'}")


@describer.register
def _(session: Session) -> Document:
    state = session.state
    document = Document("Session", "", state + (f", generation {session.generation}" if session.generation else ""))
    if state == "ready":
        document.blocks.append(facts(adapter=session.device.adapter_info.summary))
    if session.error is not None:
        document.blocks.append(Note(str(session.error), warning=True))
    return document


@describer.register
def _(ledger: Ledger) -> Document:
    names = ", ".join(some((name or "(unnamed)" for name in ledger.frame_pass_names), 20))
    counts = {**vars(ledger), "frame_pass_names": names}
    return Document("Ledger", "", "what the null device was given", [Table((), list(counts.items()))])


@describer.register
def _(library: PipelineLibrary) -> Document:
    document = describe(library.inspect(runtime_requests=True))
    document.kind = "PipelineLibrary"
    return document


@describer.register
def _(seen: Inspection) -> Document:
    summary = f"{count_text(seen.shaders, 'shader')} and {count_text(seen.pipelines, 'pipeline')} alive"
    counts = facts(hits=seen.hits, creations=seen.creations, failures=seen.failures, pending=seen.pending)
    document = Document("Inspection", "", summary, [counts])
    if seen.runtime_requests is not None:
        rows = []
        for row in seen.runtime_requests:
            took = time_text((row.finished - row.started) * 1e9) if row.finished else ""
            rows.append((row.sequence, row.kind, row.label, row.outcome, took, "kept" if row.recipe else "gone"))
        blocks: list[Block] = [Table(("#", "kind", "label", "outcome", "wall time", "recipe"), rows)]
        if not seen.complete:
            lost = f"{count_text(seen.overwritten, 'row')} overwritten, and a recipe goes with its pipeline"
            blocks.append(Note(f"Incomplete evidence: {lost}.", warning=True))
        document.blocks.append(Section("Runtime misses", blocks, open=False))
    return document


@describer.register
def _(prepared: Prepared) -> Document:
    kept = count_text(len(prepared.identities), "shader or pipeline", "shaders and pipelines")
    return Document("Prepared", "", kept, marks=["released"] * prepared.is_released)
