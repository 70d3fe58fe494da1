"""Encoders, passes, command buffers and bundles, as trees of commands."""

from collections.abc import Iterator, Sequence
from typing import Any

from ...rhi import CommandBuffer, Handle, RenderBundle
from ...rhi.extension import Pass, Recorder, Recording, about, handles_in, has_ended
from ...spec import commands as op
from ...spec.commands import Command
from ..document import Block, Document, Note, Section, Table
from ..units import count_text
from .base import describer, heading, plain

_SHOWN = 120
_ENDS = (*op.PASS_ENDS.values(), op.POP_DEBUG_GROUP)


def named_arguments(code: str, arguments: Sequence[Any]) -> str:
    """A command's arguments as they would be passed by keyword."""
    if code == op.BUILD_ACCELERATION_STRUCTURES:
        arguments = [tuple(structure for structure, _ in builds) for builds in arguments]
    pairs = zip(op.KINDS[code].arguments, arguments, strict=False)
    return ", ".join(f"{name}={plain(value)}" for name, value in pairs if not (isinstance(value, tuple) and not value))


def _tree(commands: Iterator[tuple[int, Command]], depth: int = 0) -> list[Block]:
    blocks: list[Block] = []
    rows: list[Sequence[object]] = []
    for index, command in commands:
        code = command[0]
        if code in _ENDS and depth:
            break
        if code in op.PASS_ENDS:
            targets = ", ".join(handle.title for handle in handles_in(command[1]))
            title = f"{code.split('_')[1]} pass {command[1]['label']}".strip() + f": {targets}" * bool(targets)
        elif code is op.PUSH_DEBUG_GROUP:
            title = command[1]
        else:
            rows.append((index, code, named_arguments(code, command[1:])))
            continue
        blocks += [Table((), rows), Section(title, _tree(commands, depth + 1) or [Note("empty")])]
        rows = []
    return [block for block in (*blocks, Table((), rows)) if not isinstance(block, Table) or block.rows]


def _document(handle: Handle, recording: Recording, commands: Sequence[Command], state: str) -> Document:
    count = len(commands) or recording.length * (recording.state in ("submitted", "discarded"))
    document = heading(handle, f"{state}, {count_text(count, 'command')}", *_tree(enumerate(commands[:_SHOWN])))
    if len(commands) > _SHOWN:
        document.blocks.append(Note(f"The first {_SHOWN} of {len(commands):,} commands."))
    elif count and not commands:
        document.blocks.append(Note("It has let go of its commands, so that it keeps no memory alive."))
    return document


@describer.register(Recorder)
@describer.register(CommandBuffer)
@describer.register(RenderBundle)
def _(handle: Recorder | CommandBuffer | RenderBundle) -> Document:
    recording = about(handle).recording
    return _document(handle, recording, recording.commands, recording.state)


@describer.register
def _(current: Pass) -> Document:
    if has_ended(current):
        return heading(current, "ended; its encoder has the commands")
    commands = (recording := about(current).recording).commands
    start = next(index for index in range(len(commands) - 1, -1, -1) if commands[index][0] in op.PASS_ENDS)
    return _document(current, recording, commands[start + 1 :], "open")
