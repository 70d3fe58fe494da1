"""Work that is held back for a moment, so that one submit serves many calls.

A submit costs ten times what recording a dispatch does. So calls that follow each other closely are gathered, and
`Runtime.ready` submits them before anything that could tell. A thread submits what a loop leaves behind.
"""

import threading
import time
from typing import TYPE_CHECKING

from ...spec import commands as op
from ...spec.errors import RhiError

if TYPE_CHECKING:
    from ..commands.compute_pass import ComputePassEncoder
    from ..commands.encoder import CommandEncoder
    from ..device.device import Device
    from .core import Core

_MOST_CALLS, _GROWTH = 256, 4
# A software driver cannot be interrupted within a submit, so there a batch also has a limit on its workgroups.
_MOST_WORKGROUPS_ON_A_CPU = 1 << 14
_SLOW_SECONDS = 0.02
_IDLE_TICKS = 20


class _Thread(threading.local):
    submits = 0


_thread = _Thread()


def note_submit() -> None:
    _thread.submits += 1


def thread_submits() -> int:
    """How many submits the calling thread has made, or batches it has begun."""
    return _thread.submits


def next_size(size: int, seconds: float, most: int) -> int:
    """How much to put in a submit: more than in the last, unless the device made that one wait."""
    return 1 if seconds > _SLOW_SECONDS else min(size * _GROWTH, most)


class Batch:
    """One device's gathered calls. They are one thread's, and all fields but `soon` are guarded by the device's lock.

    A loop's first batches are small, so that the GPU starts at once.
    """

    GAP = 300e-6  # the seconds within which a call counts as following another
    LONGEST = 2e-3  # and those for which one is held back

    def __init__(self, core: "Core") -> None:
        self._core = core
        self.encoder: CommandEncoder | None = None
        self._pass: ComputePassEncoder | None = None
        self._owner: object = None  # of the calls' faults
        self._thread = 0
        self.soon = self.due = 0.0  # until when the next call is gathered, and when this batch goes
        self.calls = self.workgroups = 0  # how many more it takes
        self._size, self._is_watched = 1, False

    def pass_for(self, owner: object, device: "Device") -> "ComputePassEncoder | None":
        """Where a call goes, unless someone has to hear of it at once, or its submit might be refused."""
        core = self._core
        if not core.may_defer or core.mapped_count or (core.observers and any(o.hears_work for o in core.observers[:])):
            return None
        if self.encoder is None:
            self._open(device.create_command_encoder(), owner)
        return self._pass if self._owner is owner and self._thread == threading.get_ident() else None

    def _open(self, encoder: "CommandEncoder", owner: object) -> None:
        self._core.unsubmitted.discard(encoder._recording)
        self._pass, self._thread = encoder.begin_compute_pass(), threading.get_ident()
        self.encoder, self._owner, self._core.is_behind = encoder, owner, True
        note_submit()
        self.calls, self.due = self._size, time.perf_counter() + self.LONGEST
        self.workgroups = _MOST_WORKGROUPS_ON_A_CPU if self._core.backend.may_block else 1 << 62
        if self._size > 1 and not self._is_watched:
            self._is_watched = True
            threading.Thread(target=self._watch, name="forgeax-lab batch", daemon=True).start()

    def send(self) -> None:
        """Submit it because it is full."""
        size, start = self._size, time.perf_counter()
        self._core.flush("submitting")
        self.soon = (now := time.perf_counter()) + self.GAP
        self._size = next_size(size, now - start, _MOST_CALLS)

    def submit(self) -> None:
        """With the lock held, and the backend ready. Ctrl-C leaves all of it for the next time."""
        if self.calls == self._size:  # no call has joined it
            self.drop()
        core, encoder = self._core, self.encoder
        commands = core.pool.clears()
        try:
            if encoder is not None:
                commands += (*encoder._recording.expanded(), (op.END_COMPUTE_PASS,))
            raw = core.backend.encode(commands) if commands else None
        except RhiError as error:
            error.doing = "submitting earlier kernel calls, none of which has run"
            self.drop()
            raise
        if encoder is not None:
            core.submit_count += 1
            core.faults.note(encoder._recording.reports, self._owner)
        self.encoder, self._size, core.is_behind = None, 1, False
        core.pool.dirty.clear()
        if raw is not None:
            core.backend.submit([raw])
        if encoder is not None:
            encoder._discard()

    def drop(self) -> None:
        if (encoder := self.encoder) is not None:
            self.encoder = None
            encoder._discard()

    def _watch(self) -> None:
        core, idle = self._core, 0
        while idle < _IDLE_TICKS or not self._retire():
            time.sleep(self.LONGEST)
            idle = idle + 1 if self.encoder is None else 0
            if self.encoder is not None and time.perf_counter() > self.due:
                try:
                    core.flush("submitting")
                except RhiError as error:
                    if core.lost is None:
                        core.report(error)

    def _retire(self) -> bool:
        with self._core.lock:
            self._is_watched = self.encoder is not None and self._core.lost is None
            return not self._is_watched
