"""Locks that note each breach of the rules in `rhi/base/locks.py`."""

import threading
import traceback

from forgeax_lab.rhi.base import locks, runtime


class _Held(threading.local):
    def __init__(self):
        self.locks = []


class Referee:
    """Give `ranked` and `wait_for` to the lab in place of its own, and call `user` from each user's function."""

    def __init__(self, monkeypatch):
        self.held, self.breaches, self.ranks = _Held(), [], set()
        wait_for = runtime.wait_for

        def checked_wait(answer, *arguments):
            if not answer.done:
                self.expect_none("a wait for the GPU")
            return wait_for(answer, *arguments)

        monkeypatch.setattr(locks, "ranked", lambda rank: _Lock(self, rank))
        monkeypatch.setattr(runtime, "wait_for", checked_wait)

    def breach(self, what):
        self.breaches.append(f"{what}\n{''.join(traceback.format_stack(limit=12))}")

    def expect_none(self, during="a user's function"):
        if self.held.locks:
            self.breach(f"{self.held.locks[-1].rank.name} is held during {during}")

    def user(self, *_):
        self.expect_none()


class _Lock:
    def __init__(self, referee, rank):
        self._referee, self.rank, self._inner = referee, rank, threading.RLock()

    def acquire(self, blocking=True, timeout=-1):
        held = self._referee.held.locks
        if self not in held and (later := [lock.rank.name for lock in held if lock.rank >= self.rank]):
            self._referee.breach(f"{self.rank.name} is taken after {later}")
        if got := self._inner.acquire(blocking, timeout):
            held.append(self)
            self._referee.ranks.add(self.rank)
        return got

    def release(self):
        self._inner.release()
        self._referee.held.locks.remove(self)

    __enter__ = acquire

    def __exit__(self, *_):
        self.release()

    def _is_owned(self):  # for threading.Condition
        return self in self._referee.held.locks
