"""The way to the page: numbered batches of operations out, and answers back.

One page owns the link at a time. Its messages arrive on the kernel's shell-channel thread, and take effect in `poll`.
A dropped connection loses messages, so each side numbers its own, and keeps them until the other has them.
"""

import itertools
import json
import threading
import time
from collections import deque
from collections.abc import Callable
from functools import partial
from importlib.resources import files
from typing import Any, NamedTuple

import anywidget

from ...spec.errors import RhiError
from ..base import Bytes, Future
from ..kernel_channel import divert

# The server drops messages from about 1,000 a second, so only this many go out before the page has done one.
_WINDOW, _WINDOW_BYTES = 32, 32 << 20
BATCH_BYTES, _BATCH_OPERATIONS = 4 << 20, 4096
_PING_SECONDS, SILENCE_SECONDS = 1.0, 15.0
_REPLACED_SECONDS = 3.0  # of silence, once another page has turned up
Outcome = Callable[[dict[str, Any], bytearray], None]


def gone(message: str) -> RhiError:
    expected = "a page that answers"
    return RhiError("device-lost", "waiting for the page", expected, message, reason="unknown", message=message)


class _Batch(NamedTuple):
    number: int
    size: int
    buffers: list[Any]


class _Widget(anywidget.AnyWidget):
    _esm = files(__package__).joinpath("page.js").read_text("utf-8")

    def __init__(self) -> None:
        super().__init__()
        self.inbox: deque[tuple[dict[str, Any], list[memoryview]]] = deque()
        divert(self.model_id, self._receive)

    def _receive(self, message: dict[str, Any], buffers: list[memoryview]) -> None:
        self.inbox.append((message, buffers))


class Link:
    def __init__(self) -> None:
        self._widget: _Widget | None = None
        self._lock, self._tickets = threading.RLock(), itertools.count(1)
        self.released: deque[int] = deque()  # a finalizer may run at any moment, so it only appends
        self.listeners: dict[int, Callable[[dict[str, Any]], None]] = {}  # each device's, for its errors and its loss
        self.messages = self.bytes = 0
        self._reset()

    def _reset(self) -> None:
        self.page: str | None = None
        self._owner: str | None = None  # the widget's copy in that page, which is new when a notebook is opened again
        self._operations: list[Any] = []
        self._data = bytearray()
        self._waiting: dict[int, tuple[Outcome, bytearray]] = {}
        self._unconfirmed: deque[_Batch] = deque()
        self._unconfirmed_bytes = 0
        self._room: Future[None] = Future()
        self._sent, self._taken, self._doubt = 0, 0, False
        self._unanswered: float | None = None  # since when a ping is
        self._quiet = time.monotonic()  # since when nothing was heard or asked

    def _send(self, header: dict[str, Any], buffers: list[Any] | None = None) -> None:
        if self._widget is not None:
            self._widget.send({"to": self._owner, "taken": self._taken, **header}, buffers)

    def invite(self) -> None:
        """With no owner, make a new widget. A page cannot fetch one from before its time while a cell runs."""
        with self._lock:
            if self.page is None:
                self._dismiss()
                self._widget = _Widget()

    def _dismiss(self) -> None:
        if self._widget is not None:
            self._widget.close()
        self._widget = None

    def add(self, *operation: object, data: Bytes = None) -> None:
        """Queue an operation. With `data`, its last two arguments become that run's start and length."""
        with self._lock:
            if data is not None:
                start = len(self._data)
                self._data += memoryview(data)
                operation = (*operation, start, len(self._data) - start)
            self._operations.append(operation)

    def ask(self, outcome: Outcome, name: str, *arguments: object, data: Bytes = None) -> None:
        """Queue an operation that the page answers. `outcome` gets the reply and its bytes."""
        with self._lock:
            self._waiting[ticket := next(self._tickets)] = outcome, bytearray()
            self.add("ask", ticket, name, *arguments, data=data)

    @property
    def is_full(self) -> bool:
        return len(self._data) >= BATCH_BYTES or len(self._operations) >= _BATCH_OPERATIONS

    @property
    def has_queue(self) -> bool:
        return bool(self._operations)

    @property
    def has_room(self) -> bool:
        return len(self._unconfirmed) < _WINDOW and self._unconfirmed_bytes < _WINDOW_BYTES

    def room(self) -> Future[None]:
        """Settled in the first `poll` that leaves room for a batch."""
        with self._lock:
            if self._room.done:
                self._room = Future()
            return self._room

    def flush(self) -> None:
        """Send what is queued as one message, if a page has room for it."""
        with self._lock:
            if not (self._operations or self.released) or self.page is None or not self.has_room:
                return
            if self.released:
                self._operations.append(("release", [self.released.popleft() for _ in range(len(self.released))]))
            text, data = json.dumps(self._operations, separators=(",", ":")).encode(), self._data
            self._operations, self._data, self._sent = [], bytearray(), self._sent + 1
            self._unconfirmed.append(_Batch(self._sent, len(text) + len(data), [text, data] if data else [text]))
            self._unconfirmed_bytes += len(text) + len(data)
            self._send_batch(self._unconfirmed[-1])

    def _send_batch(self, batch: _Batch) -> None:
        confirm = batch.number % (_WINDOW // 2) == 0 or batch.size > _WINDOW_BYTES // _WINDOW
        self.messages, self.bytes = self.messages + 1, self.bytes + batch.size
        self._send({"batch": batch.number, "confirm": confirm}, batch.buffers)

    def poll(self) -> None:
        with self._lock:
            calls: list[Callable[[], None]] = []
            for _ in range(len(self._widget.inbox) if self._widget else 0):
                if self._widget is not None:
                    calls += self._handle(*self._widget.inbox.popleft())
            calls += self._watch()
            self.flush()
            if self.has_room:
                self._room.settle()
        for call in calls:  # they take the locks of sessions and devices
            call()

    def _watch(self) -> list[Callable[[], None]]:
        """Call for a page while there is none, and make sure that the owner is still there while it owes something."""
        now, most = time.monotonic(), min(SILENCE_SECONDS, _REPLACED_SECONDS) if self._doubt else SILENCE_SECONDS
        if not (self._waiting or self._doubt or not self.has_room):
            self._quiet, self._unanswered = now, None
        elif self._unanswered is not None and self.page and now > self._unanswered + most:
            return self._lose(f"the page has not answered for {most:g} s")
        elif now > self._quiet + _PING_SECONDS or (self._unanswered is None and (self._doubt or self.page is None)):
            self._quiet, self._unanswered = now, self._unanswered or now
            self._send({"ping": self._sent})
        return []

    def _catch_up(self, status: dict[str, Any]) -> None:
        """Messages keep their order, so whatever was sent before the page's status and is not there is lost."""
        if status["batch"] < status["expected"]:
            for batch in self._unconfirmed:
                if batch.number > status["batch"]:
                    self._send_batch(batch)
        if self._taken < status["sent"]:
            self._send({"again": True})

    def _handle(self, message: dict[str, Any], buffers: list[memoryview]) -> list[Callable[[], None]]:
        kind = message.get("type")
        if self.page is None and kind == "here" and self._waiting:
            self.page, self._owner = message["page"], message["from"]
        if self.page is None or message.get("from") != self._owner:
            self._doubt = self._doubt or (kind == "here" and self.page is not None)  # a second tab, or a reload
            return []
        self._quiet, self._unanswered, self._doubt = time.monotonic(), None, False
        if kind == "bye":
            return self._lose(message["why"])
        if kind == "status":
            self._catch_up(message)
        if message.get("number") != self._taken + 1:
            return []
        self._taken += 1
        while self._unconfirmed and self._unconfirmed[0].number <= message.get("done", 0):
            self._unconfirmed_bytes -= self._unconfirmed.popleft().size
        if kind in ("part", "reply") and (waiting := self._waiting.get(message["ticket"])):
            waiting[1].extend(buffers[0] if buffers else b"")
            if kind == "reply":
                outcome, data = self._waiting.pop(message["ticket"])
                return [lambda: outcome(message, data)]
        if kind in ("error", "lost") and (listener := self.listeners.get(message["device"])):
            return [lambda: listener(message)]
        return []

    def _lose(self, why: str) -> list[Callable[[], None]]:
        news = {"type": "lost", "reason": "unknown", "message": f"{why}. fx.device('browser') opens a new device"}
        calls = [partial(listener, news) for listener in self.listeners.values()]
        reply = {"error": {"kind": "gone", "message": news["message"]}}
        calls += [partial(outcome, reply, bytearray()) for outcome, _ in self._waiting.values()]
        self._dismiss()
        self.listeners.clear()
        self._reset()
        return calls  # type: ignore[return-value]


def settling(
    future: Future[Any], value: Callable[[Any, bytearray], Any], failure: Callable[[dict[str, Any]], RhiError]
) -> Outcome:
    """An outcome that settles `future`."""

    def outcome(reply: dict[str, Any], data: bytearray) -> None:
        if error := reply.get("error"):
            future.settle(error=gone(error["message"]) if error["kind"] == "gone" else failure(error))
        else:
            try:
                result = value(reply.get("value"), data)
            except RhiError as refusal:
                future.settle(error=refusal)
            else:
                future.settle(result)

    return outcome
