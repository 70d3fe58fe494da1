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
    """Put one in `runtime(device).observers`, and take it out again. It hears of every thread's work.

    All but `interrupted` are called with the device's lock held, after the checks and just before the backend acts.
    """

    def encoding(self, recording: "Recording", encode: Encode, commands: Sequence[Command]) -> Encoded:
        """Give the backend's command buffer. `encode` may be given other commands than these."""
        return encode(commands)

    def submitting(self, recordings: Sequence["Recording"]) -> None: ...

    def writing_buffer(self, buffer: "Buffer", offset: int, data: Bytes, mapped: bool = False) -> None: ...

    def writing_texture(self, place: Fields, data: Bytes, layout: Fields, size: tuple[int, int, int]) -> None: ...

    def interrupted(self) -> None:
        """Ctrl-C has ended a wait for this device."""
