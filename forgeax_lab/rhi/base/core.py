"""The state that a device's handles share, and waiting for the GPU."""

import os
import threading
import time
import warnings
import weakref
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import TYPE_CHECKING, Any, TypeVar

from ...backends.base import Backend, Call, Future
from ...spec.commands import Command
from ...spec.errors import Record, RhiError, RhiWarning
from ...spec.limits import Limits
from . import locks
from .weak import Members

if TYPE_CHECKING:
    from ..commands.readback import Reader
    from ..commands.recording import Recording
    from ..device.device import Device
    from ..pipelines.faults import Faults
    from ..pipelines.library import PipelineLibrary
    from ..resources.acceleration import RayProvider
    from ..resources.buffer import Buffer
    from .handle import Allocation

T = TypeVar("T")
Encode = Callable[["Recording", Sequence[Command]], Any]

# How much longer a wait gives work that the user has already interrupted, before the device counts as lost.
STUCK_SECONDS = 3.0
_yield: Callable[[], None] = getattr(os, "sched_yield", lambda: time.sleep(0))
_cores: "Members[Core]" = Members()
forked_from_gpu = False
abandoned: list[Future[None]] = []  # the work for which devices were given up


def wait_for(
    future: Future[T], poll: Callable[[], None], give_up: Callable[[float], None] | None = None, spin: float = 0.0
) -> T:
    """Poll until `future` comes, without sleeping for `spin` seconds.

    Ctrl-C ends the wait, and so does `give_up(seconds)` if it raises."""
    start = time.perf_counter()
    while not future.done:
        poll()
        if future.done:
            break
        elapsed = time.perf_counter() - start
        if elapsed < spin:
            _yield()
            continue
        if give_up is not None:
            give_up(elapsed)
        time.sleep(min(elapsed / 32, 0.002))
    if future.error is not None:
        raise future.error
    return future.value  # type: ignore[return-value]


def _weakly(method: Callable[..., Any]) -> Callable[..., Any]:
    reference = weakref.WeakMethod(method)
    return lambda *arguments: alive(*arguments) if (alive := reference()) else None


class _Ready:
    """Holds a device's lock from a moment at which a call need not wait. It waits for that without the lock."""

    __slots__ = ("_call", "_core", "_doing", "_timeout")

    def __init__(self, core: "Core", doing: str, timeout: float | None, call: Call) -> None:
        self._core, self._doing, self._timeout, self._call = core, doing, timeout, call

    def __enter__(self) -> None:
        core = self._core
        while True:
            try:
                core.lock.acquire()
                if core.lost is not None or (blocker := core.backend.blocker(self._call)) is None:
                    return
            except KeyboardInterrupt:
                with suppress(RuntimeError):  # it came before the lock did
                    core.lock.release()
                core.note_interrupt()
                raise
            core.lock.release()
            core.wait(blocker, self._doing, self._timeout)

    @property
    def __exit__(self) -> Callable[..., Any]:
        return self._core.lock.__exit__  # which is C, so that Ctrl-C cannot come between the block and the release


class _PerThread(threading.local):
    encode: "Encode | None" = None


class Core:
    """One open device. `lock` is held wherever a check and the backend call that relies on it must stay together.

    A job that runs a user's function or waits for the GPU takes `reservation` instead. `locks.py` has the rules.
    """

    device: "Device"
    reader: "Reader"
    faults: "Faults"
    library: "PipelineLibrary"
    rays: "RayProvider"

    def __init__(
        self,
        backend: Backend,
        features: frozenset[str],
        limits: Limits,
        backend_limits: Mapping[str, int] | None = None,
    ) -> None:
        self.backend = backend
        self.features = features
        self.limits = limits
        self.backend_limits = backend_limits or limits  # with the spare slots for hidden bindings
        self._make_locks()
        self.lost: Record | None = None
        self.error_listeners: list[Callable[[RhiError], None]] = []
        self.loss_listeners: list[Callable[[Record], None]] = []
        self.on_unheard: Callable[[RhiError], None] = lambda error: warnings.warn(str(error), RhiWarning, stacklevel=1)
        # While these two are unchanged and zero, what was checked at recording still holds at submit.
        self.destroyed_count = 0
        self.mapped_count = 0
        self.submit_count = self.write_count = 0
        self.unsubmitted: Members[Recording] = Members()
        self.allocations: Members[Allocation] = Members()
        self.signatures: weakref.WeakValueDictionary[Any, Any] = weakref.WeakValueDictionary()
        self.good_targets: set[Any] = set()
        self.good_textures: dict[tuple[Any, ...], Any] = {}  # what checking a texture or a view came to
        self.free_chunks: list[Buffer] = []
        self.warned: set[str] = set()
        self.capture: Any = None  # hears of each write and submit, while a tape is captured
        self.sampler: Any = None  # what `timing` keeps for this device
        self.rescue: Callable[[], None] | None = None  # tells a job on another thread of Ctrl-C
        self._per_thread = _PerThread()
        self._interrupted: Future[None] | None = None
        backend.on_error, backend.on_lost, backend.wait = _weakly(self.report), _weakly(self.lose), _weakly(self.wait)
        self._close = weakref.finalize(self, backend.close)
        self._close.atexit = False
        _cores.add(self)

    def _make_locks(self) -> None:
        self.lock = locks.ranked(locks.Rank.DEVICE)
        self._make_reservation()

    def _make_reservation(self) -> None:
        self.reservation = locks.Reservation(self.lock, _weakly(self.note_interrupt))

    def evict(self, why: RhiError) -> None:
        """Go on without a thread that is stuck in a user's function, with the reservation and the `context`."""
        stuck, self.rescue = self.reservation, None
        self._make_locks() if self.backend.compatibility else self._make_reservation()
        stuck.void = why

    @property
    def encode(self) -> Encode | None:
        """The pass timer's, inside a frame of the calling thread."""
        return self._per_thread.encode

    @encode.setter
    def encode(self, encode: Encode | None) -> None:
        self._per_thread.encode = encode

    def check(self, doing: str) -> None:
        if self.lost is not None:
            raise RhiError("device-lost", doing, "a device that is still open", self.lost.message, **self.lost)

    def wait(self, future: Future[T], doing: str = "waiting for earlier work", timeout: float | None = None) -> T:
        """Wait for the backend. It raises TimeoutError after `timeout` seconds."""

        def give_up(elapsed: float) -> None:
            if timeout is not None and elapsed > timeout:
                raise TimeoutError(f"{doing}: the GPU is still busy after {timeout:g} s")
            if elapsed > STUCK_SECONDS and self._interrupted is not None and not self._interrupted.done:
                abandoned.append(self._interrupted)
                self.lose(
                    "unknown",
                    "work that was interrupted has still not ended, as happens with an endless shader loop. "
                    "fx.device() opens a new device. "
                    "On a software adapter the loop keeps a core busy, or all of them, until you restart Python",
                )
            self.check(doing)

        poll = self._poll_alone if self.backend.compatibility else self.backend.poll
        try:
            return wait_for(future, poll, give_up, self.backend.spin_seconds)
        except KeyboardInterrupt:
            if future.cancel is not None:
                future.cancel()
            self.note_interrupt()
            raise

    def context(self) -> AbstractContextManager[Any]:
        """On OpenGL, `lock`. That has one context, and wgpu aborts the process if a thread waits long for it."""
        return self.lock if self.backend.compatibility else nullcontext()

    def _poll_alone(self) -> None:
        with self.context():
            self.backend.poll()

    def note_interrupt(self) -> None:
        """The user has given up on the work so far. Any thread that still waits for it soon does too."""
        if (rescue := self.rescue) is not None:
            rescue()
        if self.lost is None and (self._interrupted is None or self._interrupted.done):
            self._interrupted = self.backend.work_done()

    def take_turn(self, doing: str, timeout: float | None = None, call: Call = "submit") -> None:
        """Wait now for whatever the backend's next call would wait for."""
        if (blocker := self.backend.blocker(call)) is not None and self.lost is None:
            self.wait(blocker, doing, timeout)

    def ready(self, doing: str, timeout: float | None = None, call: Call = "submit") -> "_Ready | threading.RLock":
        """`lock`, for a block with a backend call that might otherwise wait for the GPU."""
        return _Ready(self, doing, timeout, call) if self.backend.may_block else self.lock

    def settle(self) -> None:
        """Wait for interrupted work, and for a page to answer. Afterwards the device either works or is lost."""
        with suppress(RhiError):
            if self._interrupted is not None and self.lost is None:
                self.wait(self._interrupted, "waiting for interrupted work")
            if self.lost is None and not (future := self.backend.roll_call()).done:
                self.wait(future, "looking for the device")

    def report(self, error: RhiError, shown: bool = False) -> None:
        """Pass on an error that no call owns. Unless it is `shown` to the user, someone has to hear of it."""
        for listener in list(self.error_listeners):
            listener(error)
        if not (self.error_listeners or shown):
            self.on_unheard(error)

    def lose(self, reason: str, message: str) -> None:
        """End the device, and tell its listeners."""
        if self.lost is not None:
            return
        self.lost = Record(reason=reason, message=message)
        try:
            for listener in list(self.loss_listeners):
                listener(self.lost)
        finally:
            self.release()

    def release(self) -> None:
        """Commands go first, and then the backend lets go. It can be repeated."""
        with self.lock:
            for recording in self.unsubmitted:
                recording.raw = None
            self.free_chunks.clear()
            self.reader.clear()
            self.faults.clear()
            self._close()


def open_cores() -> list[Core]:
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
