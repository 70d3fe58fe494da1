"""Commands that are recorded once and run many times."""

import time
from types import TracebackType
from typing import TYPE_CHECKING, NoReturn

from ..rhi import CommandEncoder
from ..rhi.extension import Script, about, discard, next_size, own, parse, runtime, thread_submits
from ..spec import descriptors as d
from ..spec.aliases import Field
from ..spec.errors import refused
from .encoder import Encoder

if TYPE_CHECKING:
    from .device import Device

_COMMANDS_A_SUBMIT = 1024


class Steps(Encoder):
    """An encoder for a `with` block, whose commands are kept for `run`. Values stay as they were recorded."""

    device: "Device"

    def __init__(self, device: "Device", label: str) -> None:
        super().__init__(device, {"label": label})
        self._script = Script(self)
        runtime(self).flush("recording steps")  # so that a call which would be gathered counts as a submit
        self._submits = thread_submits()

    def __exit__(self, kind: type | None, error: BaseException | None, traceback: TracebackType | None) -> None:
        try:
            if error is None and thread_submits() != self._submits:
                hint = "something ran at once, and would not run again; pass encoder= to it, or do it before the block"
                raise refused(f"recording {self.title}", "calls that record into the steps", hint)
            if error is None:
                self._script.close(self)
        finally:
            if about(self).recording.state == "open":
                discard(self)

    def finish(self, /, **descriptor: Field) -> NoReturn:
        """Steps are run, and not finished."""
        raise refused(f"finishing {self.title}", "an encoder to submit once", "call run() after the with block")

    def run(self, times: int = 1, *, encoder: CommandEncoder | None = None) -> None:
        """Submit the commands so many times over, or append them to `encoder`."""
        doing, recording = f"running {self.title}", about(self).recording
        left = parse(d.U32, times, doing, "times")
        if recording.state != "recorded":
            problem = "call run() after the with block" if recording.state == "open" else "its with block failed"
            raise refused(doing, "steps that were recorded to their end", problem)
        if encoder is not None:
            return self._script.append_to(own(runtime(self), encoder, "CommandEncoder", doing, "encoder"), left)
        size, most = 1, max(1, _COMMANDS_A_SUBMIT // max(1, len(recording.commands)))
        while left > 0:
            start = time.perf_counter()
            with self.device.encoder(self.label) as part:
                self._script.append_to(part, min(size, left))
            left, size = left - size, next_size(size, time.perf_counter() - start, most)
