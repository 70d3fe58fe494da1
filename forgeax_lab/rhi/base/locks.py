"""The order of the lab's locks, and the reservation that long jobs take instead of one.

A thread takes locks only in rising rank. It holds none while a user's function runs or while it waits for the GPU, so
a lock is always free again soon. A backend's own locks come after all of these.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import IntEnum
from typing import Any

_RETRY_SECONDS = 0.001


class Rank(IntEnum):
    SESSION = 1  # one session's state
    DEVICE = 2  # a check, with the backend call that relies on it
    PAINTER = 3  # the list of canvases that want a frame


def ranked(rank: Rank) -> threading.RLock:
    """A lock of this rank. Checking would slow every command, so only the tests put one here that does."""
    return threading.RLock()


class Reservation:
    """Keeps a device's long jobs apart: a canvas's frames, a measurement, the start of a capture.

    They run users' functions and wait for the GPU. That blocks nobody else, since submitting, writing and reading
    need no reservation. A thread that waits for one lets go of the device's lock, so the two cannot deadlock, and
    Ctrl-C ends its wait.
    """

    def __init__(self, lock: threading.RLock, on_interrupt: Callable[[], None]) -> None:
        self._held, self._unlocked, self._on_interrupt = threading.RLock(), threading.Condition(lock), on_interrupt
        self._waiting: set[int] = set()
        self.void: Exception | None = None  # for those who still wait, once it is given up and replaced

    def take(self, timeout: float) -> bool:
        """For a job that can be put off. With no `timeout` it gives way to whoever waits. `release` ends it."""
        if not timeout:
            return not self._waiting and self._held.acquire(blocking=False)
        with self._queueing():
            return self._held.acquire(timeout=timeout)

    @contextmanager
    def _queueing(self) -> Iterator[None]:
        try:
            self._waiting.add(threading.get_ident())
            yield
        except KeyboardInterrupt:
            self._on_interrupt()
            raise
        finally:
            self._waiting.discard(threading.get_ident())

    def release(self) -> None:
        self._held.release()

    def __enter__(self) -> None:
        if not self._held.acquire(blocking=False):
            with self._queueing(), self._unlocked:
                while not self._held.acquire(blocking=False):
                    if self.void is not None:
                        raise self.void
                    self._unlocked.wait(_RETRY_SECONDS)

    @property
    def __exit__(self) -> Callable[..., Any]:
        return self._held.__exit__  # which is C, so that Ctrl-C cannot come between the block and the release
