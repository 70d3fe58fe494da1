"""Results that come later."""

import asyncio
from collections.abc import Callable, Generator
from functools import partial
from typing import Any, Generic, TypeVar

from ...backends.base import Future
from ...spec.presentation import Presentable
from .runtime import Runtime, wait_for

T = TypeVar("T")


def _time_out(doing: str, timeout: float | None, elapsed: float) -> None:
    if timeout is not None and elapsed > timeout:
        raise TimeoutError(f"{doing}: no answer after {timeout:g} s")


class Promise(Presentable, Generic[T]):
    """Wait with `sync_wait()`, or `await` it. `source` is a device's core, or a function that polls an adapter."""

    def __init__(
        self,
        source: Runtime | Callable[[], None],
        future: Future[Any],
        doing: str,
        finish: Callable[[Any], T] = lambda value: value,
    ) -> None:
        self._source, self._future, self.doing = source, future, doing
        self._finish: Callable[[Any], T] | None = finish
        self._value: Any = None

    @property
    def done(self) -> bool:
        """Whether a wait would return at once."""
        if not self._future.done:
            if not isinstance(self._source, Runtime):
                self._source()
            elif self._source.lost is not None:
                return True
            else:
                self._source.backend.poll()
        return self._future.done

    def sync_wait(self, timeout: float | None = None) -> T:
        """Block until the result is there. Ctrl-C ends the wait; `timeout` seconds end it with TimeoutError."""
        if self._finish is not None:
            if isinstance(self._source, Runtime):
                self._source.check(self.doing)
                value = self._source.wait(self._future, self.doing, timeout)
            else:
                value = wait_for(self._future, self._source, partial(_time_out, self.doing, timeout))
            self._value, self._finish = self._finish(value), None
        return self._value

    def __await__(self) -> Generator[Any, None, T]:
        while not self.done:
            yield from asyncio.sleep(0.001).__await__()
        return self.sync_wait()


class Fence(Promise[None]):
    """Done once the work that was submitted before it has ended."""
