"""Encoders, passes, command buffers and bundles, as trees of commands."""

import inspect
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

from ...rhi import CommandBuffer, CommandEncoder, ComputePassEncoder, Handle, RenderBundle, RenderPassEncoder
from ...rhi.extension import Pass, Recorder, Recording, handles_in
from ...spec import commands as op
from ...spec.commands import Command
from ..document import Block, Document, Note, Section, Table
from ..units import count_text
from .base import describe, heading, plain

_SHOWN = 120
_ENDS = (*op.PASS_ENDS.values(), op.POP_DEBUG_GROUP)


@cache
def _parameters(code: str) -> tuple[str, ...]:
    """The names of a command's arguments, which are those of the method that records it."""
    kinds = CommandEncoder, ComputePassEncoder, RenderPassEncoder
    method = next((getattr(kind, code) for kind in kinds if hasattr(kind, code)), None)
    return tuple(inspect.signature(method).parameters)[1:] if method else ()


def named_arguments(code: str, arguments: Sequence[Any]) -> str:
    """A command's arguments as they would be passed by keyword."""
    if code == op.BUILD_ACCELERATION_STRUCTURES:
        arguments = [tuple(structure for structure, _ in builds) for builds in arguments]
    pairs = zip(_parameters(code), arguments, strict=False)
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
    document = heading(handle, f"{state}, {count_text(count, 'command')}")
    document.blocks += _tree(enumerate(commands[:_SHOWN]))
    if len(commands) > _SHOWN:
        document.blocks.append(Note(f"The first {_SHOWN} of {len(commands):,} commands."))
    elif count and not commands:
        document.blocks.append(Note("It has let go of its commands, so that it keeps no memory alive."))
    return document


@describe.register(Recorder)
@describe.register(CommandBuffer)
@describe.register(RenderBundle)
def _(handle: Recorder | CommandBuffer | RenderBundle) -> Document:
    return _document(handle, handle._recording, handle._recording.commands, handle._recording.state)


@describe.register
def _(current: Pass) -> Document:
    if current._encoder is None:
        return heading(current, "ended; its encoder has the commands")
    commands = current._commands
    start = next(index for index in range(len(commands) - 1, -1, -1) if commands[index][0] in op.PASS_ENDS)
    return _document(current, current._recording, commands[start + 1 :], "open")
