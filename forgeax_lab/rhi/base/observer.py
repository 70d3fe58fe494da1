"""How a feature hears of a device's work."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from ...backends.base import Bytes, Encoded
from ...spec.commands import Command
from ...spec.descriptors import Fields

if TYPE_CHECKING:
    from ..commands.recording import Recording
    from ..resources.buffer import Buffer

Encode = Callable[[Sequence[Command]], Encoded]


class Observer:
    """Put one in `runtime(device).observers`, and take it out again. It hears of every thread's work, but not of
    the copies behind a read.

    All but `interrupted` are called with the device's lock held, after the checks and just before the backend acts.
    """

    keeps_work = False  # to run it elsewhere, so that the lab's own shaders had better need no feature
    hears_work = True  # with False it needs only `interrupted`, and kernel calls may still be gathered

    def encoding(self, recording: "Recording", encode: Encode, commands: Sequence[Command]) -> Encoded:
        """Return what `encode` makes of these commands, or of them and more, such as timestamps.

        Nothing checks what is added and no tape has it, so it must change none of the caller's resources. The newest
        observer is asked first. A recording may be encoded several times, so count work in `submitting`.
        """
        return encode(commands)

    def submitting(self, recordings: Sequence["Recording"]) -> None:
        """Each has `commands`, and `chunks` with the values and small writes that ride along, until it is submitted."""

    def writing_buffer(self, buffer: "Buffer", offset: int, data: Bytes, mapped: bool = False) -> None:
        """A write through the queue or a mapping. `data` is valid only during this call."""

    def writing_texture(self, place: Fields, data: Bytes, layout: Fields, size: tuple[int, int, int]) -> None: ...

    def interrupted(self) -> None:
        """Ctrl-C has ended a wait for this device."""
