"""Bring back what checked shaders report, to whoever submitted them."""

import os
import sys
import threading
import warnings
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from types import FrameType
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ...spec import commands as op, descriptors as d, flags as f
from ...spec.commands import Command
from ...spec.errors import RhiWarning, ShaderFault
from ...spec.presentation import present
from ...wgsl.editor import Site
from ...wgsl.faults import REPORT_BYTES, fault_of
from .hidden import Internal

if TYPE_CHECKING:
    from ..base.core import Core
    from ..device.device import Device
    from .stage import Stage

PACKAGE = str(Path(__file__).parents[2]) + os.sep
NOBODY = object()  # the owner of the lab's own reads, which must not take anyone's fault
_DRIVERS = ("threading", "asyncio", "IPython", "ipykernel", "comm")  # what calls the lab's own drawing, as for %%wgsl


class _Thread(threading.local):
    def __init__(self) -> None:
        self.owner: object = threading.current_thread()


_thread = _Thread()


def current_owner() -> object:
    return _thread.owner


@contextmanager
def owned_by(owner: object) -> Iterator[None]:
    """In this block, the calling thread submits and reads as `owner`, such as a canvas."""
    before, _thread.owner = _thread.owner, owner
    try:
        yield
    finally:
        _thread.owner = before


def user_frame() -> FrameType:
    """The innermost frame outside the lab."""
    frame = sys._getframe(1)
    while frame.f_back and frame.f_code.co_filename.startswith(PACKAGE):
        frame = frame.f_back
    return frame


class Report:
    """The buffer in which one pipeline, used at one place in Python, reports its first fault."""

    def __init__(self, device: "Device", name: str, stage: "Stage", sites: Sequence[Site], caller: FrameType) -> None:
        usage = f.STORAGE | f.COPY_SRC | f.COPY_DST
        self.buffer = Internal.create(device, "buffer", d.BUFFER, size=REPORT_BYTES, usage=usage)
        self.group: Command | None = None
        self.detours: weakref.WeakKeyDictionary[Any, dict[int, Any]] = weakref.WeakKeyDictionary()
        self.code, self.instruction, self._line = caller.f_code, caller.f_lasti, caller.f_lineno
        self._package = str(caller.f_globals.get("__name__")).partition(".")[0]
        self._name, self._sites, self._file = name, sites, stage.module._source.file
        self._module, self._entry = stage.module._tree, stage.module._tree.entry_points[stage.entry.name]
        self.raised = 0  # a copy that was made before the last fault was raised shows that fault again

    def fault(self, data: bytes) -> ShaderFault:
        doing = f"in {self._name}"
        if self._package not in _DRIVERS:
            doing += f", called at {present('place', self.code.co_filename, self._line)}"
        return fault_of(data, self._sites, self._module, self._entry, doing, self._file)


class Collection:
    """Reports on their way back, in the bytes of a read."""

    def __init__(self, faults: "Faults", waiting: dict[Report, int]) -> None:
        self._faults, self._waiting = faults, waiting
        self._seen = [(report, submit, report.raised) for report, submit in waiting.items()]
        self.size = REPORT_BYTES * len(self._seen)
        self.found: list[ShaderFault] = []

    def copy(self, staging: object, start: int = 0) -> list[Command]:
        return [
            (op.COPY_BUFFER_TO_BUFFER, report.buffer, 0, staging, start + REPORT_BYTES * at, REPORT_BYTES)
            for at, (report, _, _) in enumerate(self._seen)
        ]

    def take(self, memory: NDArray[np.uint8]) -> None:
        whole = memory.tobytes()
        for at, (report, submit, raised) in enumerate(self._seen):
            if self._waiting.get(report) == submit:
                del self._waiting[report]
            if any(data := whole[REPORT_BYTES * at : REPORT_BYTES * (at + 1)]) and report.raised == raised:
                report.raised += 1
                self._faults.core.backend.write_buffer(report.buffer._id, 0, bytes(REPORT_BYTES))
                self.found.append(report.fault(data))

    def raise_first(self) -> None:
        """The later faults may well follow from it, so it only mentions them."""
        if self.found:
            first, *later = self.found
            first.detail["later"] = later
            for fault in later[:4]:
                first.hint += f"\nafter it: [{fault.code}] {fault.doing}, in line {fault.line}"
            raise first


class Faults:
    """For each owner, the reports of submitted work that nobody has looked at, with the number of its last submit."""

    def __init__(self, core: "Core") -> None:
        self.core = core
        self._waiting: dict[object, dict[Report, int]] = {}

    def note(self, reports: Iterable[Report], owner: object = None) -> None:
        self._waiting.setdefault(owner or _thread.owner, {}).update(dict.fromkeys(reports, self.core.submit_count))

    def collection(self) -> Collection | None:
        """What the calling owner's next read should bring along. It inherits the work of threads that are done."""
        owner = _thread.owner
        if not self._waiting or owner is NOBODY:
            return None
        for other, reports in list(self._waiting.items()):
            if not reports:
                del self._waiting[other]
            elif other is not owner and isinstance(owner, threading.Thread) and _is_done(other):
                self._waiting.setdefault(owner, {}).update(self._waiting.pop(other))
        return Collection(self, self._waiting[owner]) if owner in self._waiting else None

    def fetch(self, doing: str) -> Collection | None:
        """Wait for the calling owner's checked work, if there is any, and bring back its reports."""
        self.core.flush(doing)
        with self.core.lock:
            collection = self.collection()
        if collection is not None:
            self.core.reader.begin(collection, doing)()
        return collection

    def check(self, doing: str = "waiting for a shader's checks") -> None:
        if (self._waiting or self.core.batch.encoder) and (collection := self.fetch(doing)) is not None:
            collection.raise_first()

    def watch(self, doing: str) -> Callable[[Any], None]:
        """For a wait that ends later: a function to call then, which raises a fault of the work submitted so far."""
        core = self.core
        if (collection := self.collection()) is None:
            return lambda _: None
        if core.backend.blocker() is not None:  # asking now would block, and so would asking behind later work
            last = core.submit_count
            return lambda _: self.check(doing) if core.submit_count == last or not core.backend.blocker() else None
        landings = [core.reader.begin(collection, doing)]

        def finish(_: object) -> None:
            if landings:
                landings.pop()()
                collection.raise_first()

        return finish

    def forget(self, owner: object) -> None:
        self._waiting.pop(owner, None)

    def clear(self) -> None:
        self._waiting.clear()


def _is_done(owner: object) -> bool:
    """Whether it is a thread that has ended, or a pool's worker between two jobs."""
    if not isinstance(owner, threading.Thread):
        return False
    frame = sys._current_frames().get(owner.ident or 0) if owner.is_alive() else None
    return frame is None or frame.f_globals.get("__name__") == "concurrent.futures.thread"


def warn_user(message: str) -> None:
    """Warn at the user's line that led here."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_code.co_filename.startswith(PACKAGE):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, RhiWarning, stacklevel=level)
