"""The books that the RHI keeps for each open device."""

import os
import weakref
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from ...backends.base import Backend, Raw
from ...spec.descriptors import Fields
from ...spec.errors import Record, RhiError
from ...spec.limits import Limits
from .batch import Batch
from .pool import Pool
from .runtime import Runtime
from .weak import Members

if TYPE_CHECKING:
    from ..commands.recording import Recording
    from ..pipelines.library import PipelineLibrary
    from ..resources.buffer import Buffer
    from .handle import Allocation

_KEPT_BYTES, _KEPT_BYTES_ON_A_CPU = 1 << 30, 256 << 20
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
        self.batch = Batch(self)
        self.pool = Pool(_KEPT_BYTES_ON_A_CPU if backend.may_block else _KEPT_BYTES)
        self._close = weakref.finalize(self, backend.close)
        self._close.atexit = False
        _cores.add(self)

    def _catch_up(self) -> None:
        self.batch.submit()

    def allocate(self, kind: str, descriptor: Fields) -> Raw:
        """A new buffer or texture. The pool's memory is given back before it is refused for want of any."""
        try:
            return self.backend.create(kind, descriptor)
        except RhiError as error:
            if error.code != "oom" or not self.pool.give_back():
                raise
        self.flush(doing := f"making room for a {kind}")
        self.wait(self.backend.work_done(), doing)
        return self.backend.create(kind, descriptor)

    def release(self) -> None:
        """Commands go first, and then the backend lets go. It can be repeated."""
        with self.lock:
            for recording in self.unsubmitted:
                recording.raw = None
            self.batch.drop()
            self.pool.most_bytes = 0
            self.pool.give_back()
            self.pool.dirty.clear()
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
