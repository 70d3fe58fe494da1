"""Take a widget's messages while a cell runs. This is the only module that uses ipykernel's private names.

A kernel handles a page's messages between cells. Its shell-channel thread sees each one as it arrives, so the
messages of a diverted widget are handled there, at once. Handlers must not block: that thread delivers cells too.
Only some versions of ipykernel have that thread as it is used here. On the others, nothing is diverted.
"""

import asyncio
import weakref
from collections import deque
from collections.abc import Callable
from functools import cache
from typing import Any, TypeAlias

# The page keeps each message until it gets an idle status for it. Sent at once, that status would make a running cell
# look finished, and hold up the next message to the page for a TCP delayed acknowledgement.
_STATUS_SECONDS, _STATUS_BATCH = 1.0, 200
_OLDEST, _FIRST_UNKNOWN = (7, 4), (8,)
Kernel: TypeAlias = Any  # ipykernel's, which is imported only in a notebook


class _Tap:
    def __init__(self, kernel: Kernel) -> None:
        self.handlers: dict[tuple[str, str], weakref.WeakMethod[Any]] = {}
        self._in_order, self._touched = asyncio.Lock(), False
        self._kernel, self._loop = kernel, kernel.shell_channel_thread.io_loop
        self._unanswered: deque[dict[str, Any]] = deque()
        self._loop.add_callback(kernel.shell_stream.on_recv, self._receive, copy=False)

    async def _receive(self, frames: list[Any]) -> None:
        session = self._kernel.session
        parts, handler = session.feed_identities(frames, copy=False)[1], None
        if self.handlers and session.unpack(parts[1].bytes).get("msg_type") == "comm_msg":
            content = session.unpack(parts[4].bytes)
            reference = self.handlers.get((content.get("comm_id"), content.get("data", {}).get("method")))
            handler = reference and reference()
        if handler and content["data"]["method"] == "custom":
            message = session.deserialize(parts, copy=False)  # which checks the signature
            if not self._unanswered:
                self._loop.call_later(_STATUS_SECONDS, self._acknowledge)
            self._unanswered.append(message["header"])
            handler(content["data"]["content"], message["buffers"])
            return
        async with self._in_order:
            try:
                self._touched = True
                if handler:
                    session.deserialize(parts, content=False, copy=False)  # without `content`, it may be read again
                    if head_start := handler(content["comm_id"], content["data"]["state"]):
                        await asyncio.sleep(head_start)
            finally:
                await self._kernel.shell_channel_thread_main(frames)

    def _acknowledge(self) -> None:
        # While the user is at work, they wait for a quieter second if they can.
        waits = self._kernel._main_asyncio_lock.locked() or (self._touched and len(self._unanswered) < _STATUS_BATCH)
        self._touched = False
        for _ in range(0 if waits else min(len(self._unanswered), _STATUS_BATCH)):
            self._kernel._publish_status("idle", "shell", {"header": self._unanswered.popleft()})
        if self._unanswered:
            self._loop.call_later(_STATUS_SECONDS, self._acknowledge)


_tap = cache(_Tap)


def _kernel() -> Kernel:
    from IPython import get_ipython

    return getattr(get_ipython(), "kernel", None)


def obstacle() -> str | None:
    """Why no message can be taken while a cell runs, or None if they can."""
    if (kernel := _kernel()) is None:
        return "this is not a notebook's kernel"
    import ipykernel

    if not _OLDEST <= ipykernel.version_info[:2] < _FIRST_UNKNOWN:
        return (
            f"that needs ipykernel 7.4 or a later 7.x, and this kernel has {ipykernel.__version__}. "
            "Run pip install 'ipykernel>=7.4,<8' and restart it, or leave backend out to use the kernel's GPU or CPU"
        )
    return "this kernel has no shell-channel thread" if getattr(kernel, "shell_channel_thread", None) is None else None


def _register(key: tuple[str, str], method: Callable[..., object]) -> bool:
    if obstacle():
        return False
    handlers = _tap(_kernel()).handlers
    handlers[key] = weakref.WeakMethod(method, lambda _: handlers.pop(key, None))
    return True


def divert(comm_id: str, method: Callable[[dict[str, Any], list[memoryview]], None]) -> bool:
    """Give a comm's custom messages to a bound method, for as long as its object lives. False if it cannot."""
    return _register((comm_id, "custom"), method)


def preview(comm_id: str, method: Callable[[str, dict[str, Any]], float]) -> None:
    """Show a widget's new state to a bound method first. It returns for how many seconds the kernel should wait."""
    _register((comm_id, "update"), method)
