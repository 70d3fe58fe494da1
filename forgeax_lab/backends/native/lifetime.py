"""When native objects may be released.

Releasing a queue waits for its work. On Lavapipe, so does releasing a view or a pipeline. Nothing can interrupt such a
wait, and behind an endless shader it would never end.
"""

import atexit
import os
from collections.abc import Callable
from typing import Any

from ..base import Future, WgpuObject
from . import private
from .interrupts import resend_dropped_interrupts

resend_dropped_interrupts()
atexit.register(private.stop_releasing)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=private.stop_releasing)


class Activity:
    """Whether a device's submitted work has ended, and what waits for that to be released."""

    def __init__(self) -> None:
        self.idle: Future[None] = Future[None]().settle()
        self.dropped: list[Any] = []

    def release_if_idle(self) -> None:
        if self.dropped and self.idle.done:
            self.dropped.clear()


class Guarded:
    """A wgpu-py object that outlives this wrapper for as long as the device is busy."""

    __slots__ = ("_activity", "_internal", "inner")

    def __init__(self, inner: WgpuObject, activity: Activity) -> None:
        self.inner, self._activity, self._internal = inner, activity, private.address(inner)

    def __del__(self) -> None:
        if not self._activity.idle.done:
            self._activity.dropped.append(self.inner)


_closing: list[tuple[Activity, Callable[[], None]]] = []


def close_when_idle(activity: Activity, poll: Callable[[], None]) -> None:
    """Keep `poll`, and with it the device, until its work has ended. Each call looks at earlier devices too."""
    _closing.append((activity, poll))
    for _, other in list(_closing):
        other()
    _closing[:] = [entry for entry in _closing if not entry[0].idle.done]
