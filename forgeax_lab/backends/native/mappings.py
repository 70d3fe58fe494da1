"""Lavapipe maps memory for each bind group, and crashes when Linux allows the process no more mappings."""

import gc
import sys
from collections.abc import Callable
from pathlib import Path

from ...spec.errors import RhiError

_RESERVE = 4096  # for everything else in the process
_MOST_FOR_ONE = 4  # a buffer that allows indirect use has two bind groups of wgpu's own
_allowed = 1024  # creations until the next count


def _room() -> int:
    limit = int(Path("/proc/sys/vm/max_map_count").read_text())
    return (limit - _RESERVE - Path("/proc/self/maps").read_bytes().count(b"\n")) // _MOST_FOR_ONE


def make_room(doing: str, poll: Callable[[], None]) -> None:
    """Call this before creating a buffer or a bind group."""
    global _allowed
    if _allowed <= 0 and sys.platform == "linux":
        if (room := _room()) <= 0:
            gc.collect()
            poll()
            room = _room()
        if room <= 0:
            hint = (
                "Lavapipe needs one for each bind group and two for each dev.buffer, and Linux allows "
                "vm.max_map_count; drop some (see device.memory), or put many small arrays in one buffer"
            )
            raise RhiError("oom", doing, "a free memory mapping", hint)
        _allowed = max(room, _RESERVE // 2 // _MOST_FOR_ONE)
    _allowed -= 1
