"""Share a machine's GPUs out among worker processes."""

import itertools
import os
import platform
import sqlite3
import threading
from contextlib import suppress

from ..spec.errors import RhiError
from .providers import ADAPTER_SETTING, CORE, Native, provider_for
from .software.cache import cache_dir

_lock = threading.Lock()
_held: list[sqlite3.Connection] = []


def _take(name: str) -> bool:
    """Lock a file until the process ends, unless another has. SQLite's lock is the one that every system has."""
    folder = cache_dir() / "claims"
    folder.mkdir(parents=True, exist_ok=True)
    connection = sqlite3.connect(folder / f"{platform.node()}-{name}", timeout=0, check_same_thread=False)
    try:
        connection.execute("BEGIN IMMEDIATE")
    except sqlite3.OperationalError as error:
        connection.close()
        if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
            raise
        return False
    _held.append(connection)
    return True


def claim_adapter(backend: object) -> None:
    """Have `fx.device(backend)` in this process be the GPU, among equals, that the fewest workers have claimed."""
    with _lock, suppress(RhiError):  # which opening the device will raise
        provider = provider_for(backend)
        if _held or not isinstance(provider, Native) or CORE not in provider.kinds:
            return
        from .native.selection import wished

        indices = [adapter.index for adapter in wished(provider.kinds, provider.wish, provider.origin)]
        if len(indices) > 1:
            seats = ((index, turn) for turn in itertools.count() for index in indices)
            os.environ[ADAPTER_SETTING] = str(next(index for index, turn in seats if _take(f"{index}-{turn}")))
