"""An open device as features see it: its backend, its locks, and waiting for the GPU."""

import os
import threading
import time
import weakref
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import TYPE_CHECKING, Any, TypeVar

from ...backends.base import Backend, Call, Future, WgpuObject
from ...spec.errors import RhiError
from ...spec.limits import Limits
from . import locks
from .health import Health
from .observer import Observer

if TYPE_CHECKING:
    from ..commands.readback import Reader
    from ..device.device import Device
    from ..pipelines.faults import Faults
    from ..resources.acceleration import RayProvider

T = TypeVar("T")
_yield: Callable[[], None] = getattr(os, "sched_yield", lambda: time.sleep(0))
abandoned: list[Future[None]] = []  # the work for which devices were given up


def wait_for(
    future: Future[T], poll: Callable[[], None], give_up: Callable[[float], None] | None = None, spin: float = 0.0
) -> T:
    """Poll until `future` is settled, without sleeping for `spin` seconds.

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

    def __init__(self, core: "Runtime", doing: str, timeout: float | None, call: Call) -> None:
        self._core, self._doing, self._timeout, self._call = core, doing, timeout, call

    def __enter__(self) -> None:
        core = self._core
        while True:
            try:
                core.lock.acquire()
                if core.is_behind and core.lost is None and core.backend.blocker() is None:
                    core._catch_up()
                call = "submit" if core.is_behind else self._call
                if core.lost is not None or (blocker := core.backend.blocker(call)) is None:
                    if not core.is_behind or core.lost is not None:
                        return
                    blocker = Future[None]().settle()  # the work has ended just now
            except BaseException as error:
                with suppress(RuntimeError):  # Ctrl-C came before the lock did
                    core.lock.release()
                if isinstance(error, KeyboardInterrupt):
                    core.note_interrupt()
                raise
            core.lock.release()
            core.wait(blocker, self._doing, self._timeout)

    @property
    def __exit__(self) -> Callable[..., Any]:
        return self._core.lock.__exit__  # which is C, so that Ctrl-C cannot come between the block and the release


class Runtime(Health):
    """`lock` is held wherever a check and the backend call that relies on it must stay together.

    A job that runs a user's function or waits for the GPU takes `reservation` instead. `locks.py` has the rules.
    """

    # How much longer a wait gives work that the user has already interrupted, before the device counts as lost.
    STUCK_SECONDS = 3.0
    device: "Device"  # the first one, of which others may be views
    reader: "Reader"
    faults: "Faults"
    rays: "RayProvider"

    def __init__(self, backend: Backend, features: frozenset[str], limits: Limits) -> None:
        super().__init__()
        self.backend, self.features, self.limits = backend, features, limits
        self.submit_count = 0
        # Whether work may be held back until `ready` or `flush` is called, and whether some is.
        self.may_defer, self.is_behind = backend.executes and not backend.compatibility, False
        self.observers: list[Observer] = []
        self._kept: dict[Any, Any] = {}
        self._interrupted: Future[None] | None = None
        self._make_locks()
        backend.on_error, backend.on_lost, backend.wait = _weakly(self.report), _weakly(self.lose), _weakly(self.wait)

    def kept(self, make: "Callable[[Any], T]") -> T:
        """What `make(device)` gave the first time. It lasts as long as the device, and its views share it."""
        return self._kept[make] if make in self._kept else self._kept.setdefault(make, make(self.device))

    def observers_of(self, kind: type[T]) -> list[T]:
        return [observer for observer in self.observers[:] if isinstance(observer, kind)]

    def _make_locks(self) -> None:
        self.lock = locks.ranked(locks.Rank.DEVICE)
        self._make_reservation()

    def _make_reservation(self) -> None:
        self.reservation = locks.Reservation(self.lock, _weakly(self.note_interrupt))

    def evict(self, why: RhiError) -> None:
        """Go on without a thread that is stuck in a user's function, with the reservation and the `context`."""
        stuck = self.reservation
        self._make_locks() if self.backend.compatibility else self._make_reservation()
        stuck.void = why

    def wait(self, future: Future[T], doing: str = "waiting for earlier work", timeout: float | None = None) -> T:
        """Wait for the backend. It raises TimeoutError after `timeout` seconds."""

        def give_up(elapsed: float) -> None:
            if timeout is not None and elapsed > timeout:
                raise TimeoutError(f"{doing}: the GPU is still busy after {timeout:g} s")
            if elapsed > self.STUCK_SECONDS and self._interrupted is not None and not self._interrupted.done:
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
        for observer in self.observers[:]:
            observer.interrupted()
        if self.lost is None and (self._interrupted is None or self._interrupted.done):
            self._interrupted = self.backend.work_done()

    def take_turn(self, doing: str, timeout: float | None = None, call: Call = "submit") -> None:
        """Wait now for whatever the backend's next call would wait for."""
        self.flush(doing, timeout)
        if (blocker := self.backend.blocker(call)) is not None and self.lost is None:
            self.wait(blocker, doing, timeout)

    def ready(self, doing: str, timeout: float | None = None, call: Call = "submit") -> "_Ready | threading.RLock":
        """`lock`, for a block with a backend call that comes after all earlier work, and might wait for the GPU."""
        return _Ready(self, doing, timeout, call) if self.backend.may_block or self.is_behind else self.lock

    def flush(self, doing: str, timeout: float | None = None) -> None:
        """Submit the work that was held back."""
        if self.is_behind:
            with _Ready(self, doing, timeout, "write"):
                pass

    def _catch_up(self) -> None:
        raise NotImplementedError

    def lend(self) -> WgpuObject:
        """The wgpu-py device, or None. A borrower's submits cannot be seen, so no work is held back from now on."""
        if (native := self.backend.native()) is not None:
            with self.lock:
                self.may_defer = False
            self.flush("lending the device")
        return native

    def settle(self) -> None:
        """Wait for interrupted work, and for a page to answer. Afterwards the device either works or is lost."""
        with suppress(RhiError):
            if self._interrupted is not None and self.lost is None:
                self.wait(self._interrupted, "waiting for interrupted work")
            if self.lost is None and not (future := self.backend.roll_call()).done:
                self.wait(future, "looking for the device")
