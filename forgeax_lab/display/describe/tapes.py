"""Tapes and replays; attachments, videos and splats."""

from ...examples.splats import Splats
from ...interop.attachments import Attachment
from ...interop.video import Video
from ...lab.diff import diff
from ...tape.index import RESOURCES, Entry, Pass, Work
from ...tape.replay import Difference, Replay, ReplayView
from ...tape.steps import Step
from ...tape.tape import Tape, TapeView
from ..document import Block, Document, Note, Section, Table, facts, table
from ..units import count_text, size_text
from .base import describe, plain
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


@describe.register
def _(tape: Tape) -> Document:
    if TapeView(tape).given is None:
        return Document("Tape", "", "capturing")
    summary = (
        f"{count_text(len(tape.works), 'work')} in {count_text(len(tape.passes), 'pass', 'passes')}, "
        f"from {tape.adapter.device}"
    )
    document = Document("Tape", "", summary, marks=["incomplete"] * bool(tape.missing))
    document.blocks += [Note(f"Not captured: {what}.", warning=True) for what in tape.missing[:8]]
    if (more := len(tape.missing) - 8) > 0:
        document.blocks.append(Note(f"tape.missing lists {more:,} more.", warning=True))
    document.blocks += [
        Section(pass_title(one), [_works(one, 8) if one.works else Note("no work")])
        for one in tape.passes[:_SHOWN_PASSES]
    ]
    if len(tape.passes) > _SHOWN_PASSES:
        document.blocks.append(Note(f"The first {_SHOWN_PASSES} of {len(tape.passes):,} passes."))
    resources = [entry for entry in tape.objects if entry.kind in RESOURCES]
    rows = (
        (e.id, e.kind, e.label, plain(e.descriptor.get("size", "")), e.descriptor.get("format", "")) for e in resources
    )
    title = f"Resources ({len(resources):,}, with {size_text(sum(TapeView(tape).blobs.sizes.values()))} of contents)"
    document.blocks.append(
        Section(title, [table(("id", "kind", "label", "size", ""), rows, len(resources), 24)], open=False)
    )
    return document


@describe.register
def _(one: Pass) -> Document:
    return Document("Pass", "", pass_title(one), [_works(one, 40)])


def work_blocks(work: Work) -> list[Block]:
    state = {key: plain(value) for key, value in work.pipeline.descriptor.items() if key not in ("label", "layout")}
    return [
        facts(in_pass=work.in_pass.label, outputs=", ".join(entry.title for entry in work.outputs)),
        table(("binding", "resource"), ((name, entry.title) for name, entry in work.bindings.items())),
        Section(work.pipeline.title, [facts(**state)], open=False),
    ]


@describe.register
def _(work: Work) -> Document:
    sources = [
        Section(module.title, [source_block(module.descriptor["code"])], open=False)
        for module in dict.fromkeys(work.shaders.values())
    ]
    return Document("Work", "", f"{work.index}: {work_text(work)}", [*work_blocks(work), *sources])


@describe.register
def _(step: Step) -> Document:
    return Document("Step", "", step.title)


@describe.register
def _(entry: Entry) -> Document:
    rows = [(key, plain(value)) for key, value in entry.descriptor.items() if key not in ("label", "code")]
    code = [source_block(entry.descriptor["code"])] if entry.kind == "ShaderModule" else []
    return Document(entry.kind, entry.label, f"object {entry.id} of a tape", [Table((), rows), *code])


@describe.register
def _(replay: Replay) -> Document:
    at = "in mid-tape" if (step := ReplayView(replay).at) is None else place_text(step)
    document = Document(
        "Replay", "", f"{count_text(len(replay.tape.works), 'work')} on {replay.device.adapter_info.device}, {at}"
    )
    document.blocks += [
        Note(f"{fault.doing}: {fault.hint.splitlines()[0]}", warning=True) for fault in replay.faults[:4]
    ]
    if (output := replay.tape.output) and not (step and TapeView(replay.tape).index.lacks(output, step)):
        document.blocks.append(Section(output.title, describe(ReplayView(replay).typed(output)).blocks))
    return document


@describe.register
def _(found: Difference) -> Document:
    document = describe(diff(found.ours, found.theirs, atol=0))
    document.kind, document.summary = (
        "Difference",
        f"first in {f'mip {found.mip} of ' * bool(found.mip)}{found.resource.title} after {found.work.title}; "
        + document.summary,
    )
    return document


@describe.register
def _(attachment: Attachment) -> Document:
    return Document("Attachment", "", f"{attachment.library}: {attachment.mode}", [Note(attachment.reason)])


@describe.register
def _(video: Video) -> Document:
    blocks = describe(video.texture).blocks[:1] if video.texture else []
    return Document("Video", "", f"frame {video.index} at {video.time:.3f} s, by the {video.path} path", blocks)


@describe.register
def _(splats: Splats) -> Document:
    summary = f"{count_text(len(splats), 'splat')}, sorted {'on the device' if splats.sorts_on_device else 'by numpy'}"
    return Document("Splats", "", summary, describe(splats.buffer).blocks[:1])
