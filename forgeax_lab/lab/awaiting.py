"""Blocking calls as awaitables, so that a cell's event loop runs meanwhile."""

import asyncio
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")
_WAKE_SECONDS = 0.05  # an interrupt reaches an await only when its loop wakes


async def in_thread(function: Callable[..., T], /, *arguments: object, **options: object) -> T:
    task = asyncio.ensure_future(asyncio.to_thread(function, *arguments, **options))
    while not task.done():
        await asyncio.wait([task], timeout=_WAKE_SECONDS)
    return task.result()
