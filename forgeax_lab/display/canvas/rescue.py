"""Ending a frame that is stuck in Python. Ctrl-C reaches only the main thread, so it is passed on from there."""

import ctypes
import sys
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from types import TracebackType

from ...rhi.extension import Observer, Runtime

_HEED_SECONDS = 1.0  # after which a thread that has not stopped is left behind


class Stopped(KeyboardInterrupt):
    """Raised in the thread that draws."""


def _raise_in(thread: int, error: type[BaseException] | None) -> None:
    """It is raised at the thread's next Python instruction. None takes it back."""
    ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread), error and ctypes.py_object(error))


class Rescue(Observer):
    """Surrounds one frame. If that is still running a while after Ctrl-C, `Stopped` is raised in it.

    A thread that waits in C does not heed that until it wakes, so `abandon` is called to go on without it.
    """

    hears_work = False

    def __init__(self, core: Runtime | None, abandon: Callable[["Rescue"], None]) -> None:
        self._observers = [] if core is None else core.observers
        self._thread, self._abandon, self._lock = threading.get_ident(), abandon, threading.Lock()
        self._armed = self._ended = self.abandoned = False
        self.place: TracebackType | None = None  # where it was stuck

    def __enter__(self) -> None:
        self._observers.append(self)

    def leave(self) -> None:
        """Hear of the device no more. An abandoned thread that wakes repeats this."""
        with suppress(ValueError):
            self._observers.remove(self)

    def interrupted(self) -> None:
        if not self._armed:
            self._armed, timer = True, threading.Timer(Runtime.STUCK_SECONDS, self._stop)
            timer.daemon = True
            timer.start()

    def _stop(self) -> None:
        with self._lock:
            if self._ended:
                return
            for frame, line in traceback.walk_stack(sys._current_frames()[self._thread]):
                if frame.f_code is threading.Thread.run.__code__:
                    break
                self.place = TracebackType(self.place, frame, frame.f_lasti, line)
            _raise_in(self._thread, Stopped)
        time.sleep(_HEED_SECONDS)
        with self._lock:
            self.abandoned = not self._ended
        if self.abandoned:
            self._abandon(self)

    def end(self, *_: object) -> None:
        """No `Stopped` comes after this. It can be repeated."""
        with self._lock:
            self._ended = True
            if self.place is not None:
                _raise_in(self._thread, None)
        self.leave()

    __exit__ = end
