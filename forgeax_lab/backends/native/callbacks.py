"""wgpu-native's map and work-done callbacks, as futures."""

import itertools
from types import TracebackType
from typing import Any

from ...spec.errors import refused
from ..base import Future
from .private import Native, ffi, lib

_SUCCESS = 1  # of both WGPUMapAsyncStatus and WGPUQueueWorkDoneStatus
_tickets = itertools.count(1)
_waiting: dict[Any, Future[None]] = {}
# Ctrl-C may land inside a callback, where cffi cannot raise it. It waits here for `poll` to raise.
interrupts: list[BaseException] = []


def _settle(status: int, message: Native, ticket: Native, _: object) -> None:
    future = _waiting.get(ticket)
    if future is not None:
        if status == _SUCCESS:
            future.settle()
        else:
            text = ffi.string(message.data, message.length).decode() if message.data else f"status {status}"
            future.settle(error=refused("waiting for the GPU", "the request to be granted", text))
        _waiting.pop(ticket, None)


def _interrupted(_: type, error: BaseException, traceback: TracebackType | None) -> None:
    interrupts.append(error)
    if traceback is not None:
        arguments = traceback.tb_frame.f_locals
        _settle(arguments["status"], arguments["message"], arguments["ticket"], None)


MAPPED = ffi.callback("WGPUBufferMapCallback", _settle, onerror=_interrupted)
WORK_DONE = ffi.callback("WGPUQueueWorkDoneCallback", _settle, onerror=_interrupted)
_MODE, _NULL, _POINTER = lib.WGPUCallbackMode_AllowProcessEvents, ffi.NULL, ffi.typeof("void *")


def expect(callback: Native) -> tuple[Future[None], tuple[Any, ...]]:
    """A new future, and the C callback info that will settle it."""
    ticket = ffi.cast(_POINTER, next(_tickets))
    future: Future[None] = Future()
    _waiting[ticket] = future
    return future, (_NULL, _MODE, callback, ticket, _NULL)
