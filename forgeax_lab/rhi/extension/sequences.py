"""Commands that a feature records for itself, and adds to a caller's."""

from collections.abc import Callable

from ...spec.commands import Command
from ..commands.encoder import CommandEncoder
from ..commands.recording import Recording
from ..commands.render_pass import RenderPassEncoder
from ..device.device import Device

_KEPT_VALUE_BYTES = 1 << 14


def _unlisted(device: Device) -> CommandEncoder:
    encoder = CommandEncoder(device, {})
    device._core.unsubmitted.discard(encoder._recording)
    return encoder


class Replayable:
    """What `record(encoder)` records, to be appended to any number of encoders. Its values are uploaded once."""

    def __init__(self, device: Device, record: Callable[[CommandEncoder], None]) -> None:
        encoder = _unlisted(device)
        self._recording = encoder._recording
        self._recording.chunk_bytes = _KEPT_VALUE_BYTES
        record(encoder)
        encoder._check_open("recording a sequence")
        self._commands = self._recording.expanded()

    def append_to(self, encoder: CommandEncoder) -> None:
        encoder._check_open("appending a sequence")
        encoder._commands += self._commands
        encoder._recording.effects += self._recording.effects


def substituted(recording: Recording, code: str, record: Callable[[CommandEncoder, Command], None]) -> list[Command]:
    """The commands, with what `record(encoder, command)` records in place of each that has this opcode."""
    if not any(command[0] is code for command in recording.commands):  # an opcode is always the same object
        return recording.commands
    encoder = _unlisted(recording.device)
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
