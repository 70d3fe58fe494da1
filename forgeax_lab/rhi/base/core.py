"""The books that the RHI keeps for each open device."""

import os
import weakref
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from ...backends.base import Backend
from ...spec.errors import Record
from ...spec.limits import Limits
from .runtime import Runtime
from .weak import Members

if TYPE_CHECKING:
    from ..commands.recording import Recording
    from ..pipelines.library import PipelineLibrary
    from ..resources.buffer import Buffer
    from .handle import Allocation

_cores: "Members[Core]" = Members()
forked_from_gpu = False


class Core(Runtime):
    """What a device's handles share. `spare` is the limits with the slots for hidden bindings."""

    library: "PipelineLibrary"

    def __init__(self, backend: Backend, features: frozenset[str], limits: Limits, spare: Mapping[str, int]) -> None:
        super().__init__(backend, features, limits)
        self.backend_limits = spare
        # While these two are unchanged and zero, what was checked at recording still holds at submit.
        self.destroyed_count = 0
        self.mapped_count = 0
        self.write_count = 0
        self.unsubmitted: Members[Recording] = Members()
        self.allocations: Members[Allocation] = Members()
        self.signatures: weakref.WeakValueDictionary[Any, Any] = weakref.WeakValueDictionary()
        self.good_targets: set[Any] = set()
        self.free_chunks: list[Buffer] = []
        self.warned: set[str] = set()
        self._close = weakref.finalize(self, backend.close)
        self._close.atexit = False
        _cores.add(self)

    def release(self) -> None:
        """Commands go first, and then the backend lets go. It can be repeated."""
        with self.lock:
            for recording in self.unsubmitted:
                recording.raw = None
            self.free_chunks.clear()
            self.reader.clear()
            self.faults.clear()
            self._close()


def open_runtimes() -> list[Runtime]:
    return [core for core in _cores if core.lost is None]


FORKED = (
    "this process was forked from one that had opened a device, and the driver's threads did not come along. "
    "Use multiprocessing.get_context('spawn'), and open a device in each worker"
)


def _after_fork() -> None:
    global forked_from_gpu
    for core in _cores:
        if core.backend.executes:
            forked_from_gpu = True
            core._make_locks()
            core.lost = Record(reason="unknown", message=FORKED)
            core._close.detach()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
