"""The session: from no device to a working one, and back."""

import asyncio
import itertools
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import Any, Generic, Literal, Protocol, Self

from ...backends.base import Backend, BackendAdapter, Future
from ...backends.providers import BackendChoice, provider_for
from ...spec import descriptors as d
from ...spec.aliases import Field
from ...spec.errors import Record, RhiError, SessionError, brief
from ...spec.limits import Limits
from ...spec.presentation import Presentable
from ..base import locks
from ..base.arguments import parse, takes
from ..base.runtime import wait_for
from ..commands.encoder import CommandEncoder
from .adapter import Adapter, D
from .device import Listener, Opened, check_listener
from .selection import find_adapter

State = Literal["idle", "pending", "ready", "failed", "device-lost"]
_generations = itertools.count(1)


class Surface(Protocol):
    def get_context(self) -> Any: ...


class Session(Presentable, Generic[D]):
    """Owns an adapter, a device and perhaps a surface.

    Each `start` has a generation number. Shutdown, failure and loss invalidate it before they release anything, so a
    result that comes late is released and touches nothing.
    """

    def __init__(self, backend: BackendChoice, assemble: Callable[[Opened], D]) -> None:
        self._provider, self._assemble = provider_for(backend), assemble
        self._lock, self._depth = locks.ranked(locks.Rank.SESSION), 0
        self._afterwards: list[Callable[[], object]] = []  # what must not run under the lock
        self._listeners: list[Callable[[State, int], None]] = []
        self._state: State = "idle"
        self._generation = 0
        self._started: Future[None] = Future()
        self._asking: list[BackendAdapter] = []  # adapters that still owe a device, to any generation
        self._source: BackendAdapter | None = None
        self._device: D | None = None
        self._context: Any = None
        self._frame: CommandEncoder | None = None
        self.error: RhiError | None = None

    @property
    def state(self) -> State:
        """idle, pending, ready, failed or device-lost."""
        self._poll()
        return self._state

    @property
    def generation(self) -> int:
        """The number of the present start, which no other start ever has. 0 while there is none."""
        return self._generation

    @property
    def device(self) -> D:
        return self._ready("getting the session's device")

    @property
    def limits(self) -> Limits | None:
        """The device's limits, once the session is ready."""
        return self.device.limits if self.state == "ready" else None

    def on_state(self, listener: Listener) -> Listener:
        """Call `listener(state, generation)` at each change of state."""
        self._listeners.append(check_listener(listener))
        return listener

    @takes(d.DEVICE)
    def start(self, surface: Surface | None = None, **request: Field) -> Self:
        """Begin to acquire a device, and return at once. `surface` is a canvas to configure for it."""
        parse(d.DEVICE, request, "starting a session")
        return self._start(surface, lambda adapter: request)

    def wait(self, timeout: float | None = None) -> D:
        """Block until the session is ready, and return its device. After a timeout it is still pending."""

        if self._state == "pending":
            wait_for(self._started, self._poll, self._impatience(timeout))
        if self.error is not None:
            raise self.error
        return self._ready("waiting for a session")

    def _impatience(self, timeout: float | None) -> Callable[[float], None]:
        most, why = self._provider.patience or (None, "")
        most = most if timeout is None else timeout

        def give_up(elapsed: float) -> None:
            if most is not None and elapsed > most:
                hint = "it is still pending" + f": {why}" * bool(why and self._source is None)
                raise SessionError("not-ready", "waiting for a session", f"an answer within {most:g} s", hint)

        return give_up

    def __await__(self) -> Generator[Any, None, D]:
        give_up, started = self._impatience(None), time.monotonic()
        while self.state == "pending":
            give_up(time.monotonic() - started)
            yield from asyncio.sleep(0.001).__await__()
        return self.wait()

    def begin_frame(self) -> CommandEncoder:
        """The encoder for one frame, which `end_frame` submits."""
        device = self._ready("beginning a frame")
        with self._lock:
            if self._frame is not None:
                raise SessionError("invalid-state", "beginning a frame", "no open frame", "call end_frame() first")
            if device.ledger is not None:
                device.ledger.begin_frame()
            self._frame = device.create_command_encoder(label="frame")
            return self._frame

    def end_frame(self) -> None:
        device, frame = self._ready("ending a frame"), self._frame
        if frame is None:
            raise SessionError("invalid-state", "ending a frame", "an open frame", "call begin_frame() first")
        try:
            device.queue.submit([frame.finish()])
        finally:
            with self._lock:
                if self._frame is frame and frame._recording.state != "open":
                    self._frame = None

    def shutdown(self) -> None:
        """Release everything and become idle. It can be repeated, and `start` works after it."""
        with self._changing():
            if self._state != "idle":
                self._end("idle", None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()

    @contextmanager
    def _changing(self) -> Iterator[None]:
        """Hold the lock. Listeners are told, and what has ended is released, once it is free again."""
        due: list[Callable[[], object]] = []
        try:
            with self._lock:
                self._depth += 1
                try:
                    yield
                finally:
                    self._depth -= 1
                    if not self._depth:
                        due, self._afterwards = self._afterwards, []
        finally:
            with ExitStack() as calls:  # each is made, even if one before it raises
                for call in reversed(due):
                    calls.callback(call)

    def _ready(self, doing: str) -> D:
        state, device = self.state, self._device
        if state != "ready" or device is None:
            cures = {"idle": "call start()", "pending": "call wait()"}
            cure = cures.get(state, "see .error, then shutdown() and start()")
            raise SessionError("not-ready", doing, "a session that is ready", f"it is {state}; {cure}")
        return device

    def _poll(self) -> None:
        self._provider.poll()
        for source in list(self._asking):
            source.poll()
        if (device := self._device) is not None and device.lost is not None:  # as after a fork, which tells nobody
            self._lost(self._generation, device.lost)

    def _start(self, surface: Surface | None, request: Callable[[Adapter[D]], dict[str, Any]]) -> Self:
        with self._changing():
            if self._state != "idle":
                hint = f"it is {self._state}; call shutdown() first"
                raise SessionError("busy", "starting a session", "an idle session", hint)
            self._generation = generation = next(_generations)
            self._started = Future()
            self._enter("pending", generation)
            self._afterwards.append(lambda: self._step(generation, lambda: self._acquire(generation, surface, request)))
        return self

    def _renew(self, request: Callable[[Adapter[D]], dict[str, Any]]) -> bool:
        """Start afresh, unless another thread has just done so."""
        with self._changing():
            if self._state in ("ready", "pending"):
                return False
            self.shutdown()
            self._start(None, request)
        return True

    def _step(self, generation: int, work: Callable[[], None], release: Callable[[], None] = lambda: None) -> None:
        """Do the next part of a start, unless that start is over. An error fails the session."""
        with self._changing():
            if generation != self._generation:
                release()
                return
            try:
                work()
            except Exception as error:
                if generation == self._generation:
                    fault = RhiError("internal-error", "starting a session", "no fault", repr(error), error=error)
                    self._end("failed", error if isinstance(error, RhiError) else fault)

    def _acquire(
        self, generation: int, surface: Surface | None, request: Callable[[Adapter[D]], dict[str, Any]]
    ) -> None:
        context = None if surface is None else _on_surface("checking", lambda: surface.get_context(), surface)

        def got_adapter(future: Future[BackendAdapter]) -> None:
            def open_device() -> None:
                self._source = source = wait_for(future, self._poll)
                adapter = Adapter(source, self._assemble)
                opening, _, assemble = adapter._open(request(adapter))
                self._asking.append(source)
                opening.then(lambda opened: got_device(source, opened, assemble))

            self._step(generation, open_device, lambda: future.value.release() if future.value else None)

        def got_device(source: BackendAdapter, future: Future[Backend], assemble: Callable[[Backend], D]) -> None:
            self._asking.remove(source)
            self._step(
                generation,
                lambda: self._become_ready(generation, assemble(wait_for(future, self._poll)), context),
                lambda: future.value.close() if future.value else None,
            )

        find_adapter(self._provider, d.fields(d.ADAPTER), lambda: generation == self._generation).then(got_adapter)

    def _become_ready(self, generation: int, device: D, context: Any) -> None:
        def fail(error: RhiError) -> None:
            self._step(generation, lambda: self._end("failed", error))

        self._device = device
        device._core.on_unheard = fail
        device.on_lost(lambda loss: self._lost(generation, loss))
        checked = Future[None]().settle()
        if context is not None:
            self._context = context
            texture = _on_surface(
                "configuring", lambda: (context.configure(device=device), context.get_current_texture())[1], context
            )
            checked = device._core.backend.check_surface(texture)

        def finish() -> None:
            _on_surface("validating", lambda: wait_for(checked, self._poll), context)
            self._enter("ready", generation)

        checked.then(lambda _: self._step(generation, finish))

    def _lost(self, generation: int, loss: Record) -> None:
        error = RhiError("device-lost", "using a session", "a device that is still open", loss.message, **loss)
        self._step(generation, lambda: self._end("device-lost", error))

    def _end(self, state: State, error: RhiError | None) -> None:
        generation, self._generation = self._generation, 0
        frame, context, device, source = self._frame, self._context, self._device, self._source
        self._frame = self._context = self._device = self._source = None
        self.error = error

        def release() -> None:
            if frame is not None:
                frame._discard()
            if context is not None:
                with suppress(RhiError):
                    context.unconfigure()
            if device is not None:
                cause = "was shut down" if error is None else f"failed ({error.hint})"
                device._core.lose("destroyed", f"its session {cause}; start one again, or call fx.device()")
                device._core.release()  # also when the loss came first, and is still telling its listeners
            if source is not None:
                source.release()

        self._afterwards.append(release)
        self._enter(state, generation)

    def _enter(self, state: State, generation: int) -> None:
        self._state = state
        if state != "pending":
            self._started.settle()
        self._afterwards += [partial(listener, state, generation) for listener in self._listeners]


def _on_surface(doing: str, work: Callable[[], Any], surface: object) -> Any:
    try:
        return work()
    except Exception as error:
        hint = f"{brief(surface)} failed: {getattr(error, 'hint', error)}"
        raise SessionError("surface-failed", f"{doing} the surface", "an open canvas", hint, error=error) from error
