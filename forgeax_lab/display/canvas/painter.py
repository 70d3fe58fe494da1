"""One thread that draws every live canvas. It exists only while some canvas wants a frame."""

import atexit
import threading
import time
import weakref
from typing import Protocol

from ...rhi.extension import locks


class Client(Protocol):
    def due(self) -> float | None:
        """The `time.monotonic()` at which it wants to paint next, or None until it calls `wake` again."""

    def paint(self) -> None: ...


class Painter:
    def __init__(self) -> None:
        self._clients: weakref.WeakSet[Client] = weakref.WeakSet()
        self._changed = threading.Condition(locks.ranked(locks.Rank.PAINTER))
        self._thread: threading.Thread | None = None
        self._exiting = False
        atexit.register(self._stop)

    def wake(self, client: Client) -> None:
        with self._changed:
            self._clients.add(client)
            self._changed.notify()
            if self._thread is None and not self._exiting and client.due() is not None:
                self.new_thread()

    def new_thread(self) -> None:
        """It replaces one that is stuck, which ends if it ever wakes."""
        with self._changed:
            self._thread = threading.Thread(target=self._run, name="forgeax-lab canvas", daemon=True)
            self._thread.start()

    def _run(self) -> None:
        while self._paint_next() and self._thread is threading.current_thread():
            pass

    def _paint_next(self) -> bool:
        with self._changed:
            waiting = self._waiting()
            # Lingering a little spares a new thread for each frame that waits on the page.
            if self._exiting or (not waiting and not self._changed.wait(1.0) and not self._waiting()):
                self._thread = None
                return False
            if not waiting:
                return True
            due, client = min(waiting, key=lambda entry: entry[0])
            if (delay := due - time.monotonic()) > 0:
                del client, waiting  # a canvas that is dropped meanwhile must be free to go
                self._changed.wait(delay)
                return True
        client.paint()
        return True

    def _waiting(self) -> list[tuple[float, Client]]:
        return [(due, client) for client in self._clients if (due := client.due()) is not None]

    def _stop(self) -> None:
        with self._changed:
            self._exiting, thread = True, self._thread
            self._changed.notify()
        if thread is not None:
            thread.join(1.0)


painter = Painter()
