"""Tapes and replays."""

from ...lab.diff import diff
from ...tape.index import RESOURCES, Entry, Pass, Work
from ...tape.replay import Difference, Replay, ReplayView
from ...tape.steps import Step
from ...tape.tape import Tape, TapeView
from ..document import Block, Document, Note, Section, Table, facts, table
from ..units import count_text, size_text
from .base import describe, describer, plain
from .shaders import source_block

_SHOWN_PASSES = 12


def work_text(work: Work) -> str:
    return f"{work.command}({', '.join(map(plain, work.arguments))})"


def place_text(step: Work | Step) -> str:
    if isinstance(step, Work):
        return f"after work {step.index}"
    return ("at " if step.command in ("start", "end") else "after ") + step.title


def _works(one: Pass, most: int) -> Table:
    rows = ((work.index, work_text(work), work.pipeline.label or work.pipeline.title) for work in one.works)
    return table((), rows, len(one.works), most)


def pass_title(one: Pass) -> str:
    return one.label + ": " * bool(one.views) + ", ".join(view.resource.title for view in one.views)


@describer.register
def _(tape: Tape) -> Document:
    if (view := TapeView(tape)).given is None:
        return Document("Tape", "", "capturing")
    works, passes = count_text(len(tape.works), "work"), count_text(len(tape.passes), "pass", "passes")
    document = Document("Tape", "", f"{works} in {passes}, from {tape.adapter.device}")
    document.marks += ["incomplete"] * bool(tape.missing)
    document.blocks += [Note(f"Not captured: {what}.", warning=True) for what in tape.missing[:8]]
    if (more := len(tape.missing) - 8) > 0:
        document.blocks.append(Note(f"tape.missing lists {more:,} more.", warning=True))
    for one in tape.passes[:_SHOWN_PASSES]:
        document.blocks.append(Section(pass_title(one), [_works(one, 8) if one.works else Note("no work")]))
    if len(tape.passes) > _SHOWN_PASSES:
        document.blocks.append(Note(f"The first {_SHOWN_PASSES} of {len(tape.passes):,} passes."))
    resources = [entry for entry in tape.objects if entry.kind in RESOURCES]
    rows = (
        (e.id, e.kind, e.label, plain(e.descriptor.get("size", "")), e.descriptor.get("format", "")) for e in resources
    )
    title = f"Resources ({len(resources):,}, with {size_text(sum(view.blobs.sizes.values()))} of contents)"
    listed = table(("id", "kind", "label", "size", ""), rows, len(resources), 24)
    document.blocks.append(Section(title, [listed], open=False))
    return document


@describer.register
def _(one: Pass) -> Document:
    return Document("Pass", "", pass_title(one), [_works(one, 40)])


def work_blocks(work: Work) -> list[Block]:
    state = {key: plain(value) for key, value in work.pipeline.descriptor.items() if key not in ("label", "layout")}
    return [
        facts(in_pass=work.in_pass.label, outputs=", ".join(entry.title for entry in work.outputs)),
        table(("binding", "resource"), ((name, entry.title) for name, entry in work.bindings.items())),
        Section(work.pipeline.title, [facts(**state)], open=False),
    ]


@describer.register
def _(work: Work) -> Document:
    modules = dict.fromkeys(work.shaders.values())
    sources = [Section(module.title, [source_block(module.descriptor["code"])], open=False) for module in modules]
    return Document("Work", "", f"{work.index}: {work_text(work)}", [*work_blocks(work), *sources])


@describer.register
def _(step: Step) -> Document:
    return Document("Step", "", step.title)


@describer.register
def _(entry: Entry) -> Document:
    rows = [(key, plain(value)) for key, value in entry.descriptor.items() if key not in ("label", "code")]
    code = [source_block(entry.descriptor["code"])] if entry.kind == "ShaderModule" else []
    return Document(entry.kind, entry.label, f"object {entry.id} of a tape", [Table((), rows), *code])


@describer.register
def _(replay: Replay) -> Document:
    view, tape = ReplayView(replay), replay.tape
    at = "in mid-tape" if (step := view.at) is None else place_text(step)
    summary = f"{count_text(len(tape.works), 'work')} on {replay.device.adapter_info.device}, {at}"
    faults = (Note(f"{fault.doing}: {fault.hint.splitlines()[0]}", warning=True) for fault in replay.faults[:4])
    document = Document("Replay", "", summary, [*faults])
    if (output := tape.output) and not (step and TapeView(tape).index.lacks(output, step)):
        document.blocks.append(Section(output.title, describe(view.typed(output)).blocks))
    return document


@describer.register
def _(found: Difference) -> Document:
    document = describe(diff(found.ours, found.theirs, atol=0))
    place = f"mip {found.mip} of " * bool(found.mip) + f"{found.resource.title} after {found.work.title}"
    document.kind, document.summary = "Difference", f"first in {place}; {document.summary}"
    return document
