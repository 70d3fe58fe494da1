"""Commands that a feature records for itself, and adds to a caller's."""

from collections.abc import Callable

from ...spec.commands import Command
from ..base.handle import own
from ..commands.encoder import CommandEncoder
from ..commands.recording import Recording
from ..commands.render_pass import RenderPassEncoder
from ..device.device import Device

_KEPT_VALUE_BYTES = 1 << 14


class Script:
    """What an encoder records until `close`, to be appended to any number of others. Its values are uploaded once."""

    def __init__(self, encoder: CommandEncoder) -> None:
        self._recording = recording = encoder._recording
        recording.core.unsubmitted.discard(recording)
        recording.chunk_bytes = _KEPT_VALUE_BYTES

    def close(self, encoder: CommandEncoder) -> None:
        encoder._check_open(doing := "ending a recording")
        encoder._check_balanced(doing)
        with encoder._core.ready(doing, call="write"):
            self._recording.upload()
        self._recording.state = "recorded"

    def append_to(self, encoder: CommandEncoder, times: int = 1) -> None:
        encoder._check_open(doing := "running recorded steps")
        if gone := self._recording.destroyed():
            own(encoder._core, gone, gone._kind, doing, "one of their resources")
        encoder._recording.extend(self._recording, times)


class Replayable(Script):
    """A script of what `record(encoder)` records."""

    def __init__(self, device: Device, record: Callable[[CommandEncoder], None]) -> None:
        super().__init__(encoder := CommandEncoder(device, {}))
        record(encoder)
        self.close(encoder)


def substituted(recording: Recording, code: str, record: Callable[[CommandEncoder, Command], None]) -> list[Command]:
    """The commands, with what `record(encoder, command)` records in place of each that has this opcode."""
    if not any(command[0] is code for command in recording.commands):  # an opcode is always the same object
        return recording.commands
    encoder = CommandEncoder(recording.device, {})
    recording.core.unsubmitted.discard(encoder._recording)
    encoder._recording.chunks, encoder._recording.effects = recording.chunks, recording.effects
    for command in recording.commands:
        if command[0] is code:
            record(encoder, command)
            encoder._check_open(code)
        else:
            encoder._commands.append(command)
    return encoder._commands


def after_submit(encoder: CommandEncoder, call: Callable[[], None]) -> None:
    """Have `call` made if the encoder's commands are accepted by a submit."""
    encoder._recording.effects.append(lambda changes: changes.afterwards.append(call))


def after_pass(drawing: RenderPassEncoder, call: Callable[[], None]) -> None:
    drawing._then = call


def lower_again(device: Device, thread: int) -> None:
    """Encode a thread's finished recordings anew, for observers that have come or gone since."""
    for recording in device._core.unsubmitted:
        if recording.state == "finished" and recording.thread == thread:
            recording.lower()
