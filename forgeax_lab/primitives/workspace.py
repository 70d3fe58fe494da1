"""What the primitives keep for each device: sizes that suit it, compiled kernels and working memory."""

import struct
import threading
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..rhi import Buffer, CommandEncoder, Device
from ..rhi.extension import read, runtime
from ..spec import flags as f
from ..wgsl.link import packaged
from .column import WORD, Column
from .kernels import Kernels, constant_buffer

_KEPT_BYTES = 128 << 20  # of one working buffer
_COLUMN = struct.Struct("7I")  # the uniform of shaders/column.wgsl
_USAGE = f.STORAGE | f.COPY_SRC | f.COPY_DST
# A software driver may end a thread's loops after 65,535 rounds in all. Some kernels take a dozen for each number.
_MOST_FOR_A_THREAD = 2048


class Tuning(NamedTuple):
    threads: int  # in a workgroup
    groups: int  # that share a column
    items: int  # that a thread takes from a tile
    scan_words: int  # the same for a scan, in words of workgroup memory
    first_run: int  # of the merge sort
    merged: int  # items that one thread merges
    radix_from: int  # items, below which merging is faster
    lanes: int  # threads that rank a radix sort's items together, or 0 for each alone
    ranked_words: int = 12  # that each of them takes from a tile


# A CPU wants less work, few barriers and short code to compile, and a GPU more threads.
ON_CPU = Tuning(threads=8, groups=64, items=16, scan_words=11, first_run=16, merged=32, radix_from=40_000, lanes=0)
ON_GPU = Tuning(threads=256, groups=1024, items=16, scan_words=7, first_run=64, merged=4, radix_from=700_000, lanes=32)


class _Own(threading.local):
    def __init__(self) -> None:
        self.buffers: dict[str, Buffer] = {}


class Workspace:
    """The queue runs primitives one after another, so they share their working memory."""

    def __init__(self, device: Device) -> None:
        self.device = device
        self.tuning = ON_CPU if device.adapter_info.software else ON_GPU
        self.has_subgroups = "subgroups" in device.features
        self._kernels: dict[tuple[Any, ...], Kernels] = {}
        self._shared: dict[str, Buffer] = {}
        self._own = _Own()
        # A call that is repeated uploads nothing, and finds its bind groups again.
        self.constant = lru_cache(maxsize=64)(partial(constant_buffer, device, "constant"))

    @property
    def lanes_file(self) -> str:
        """A tape gets the plain kernels, so that it replays on any device."""
        is_kept = any(observer.keeps_work for observer in runtime(self.device).observers[:])
        return "subgroups" if self.has_subgroups and not is_kept else "no_subgroups"

    def kernels(self, *files: str, dtype: np.dtype[Any] = WORD, **constants: int) -> Kernels:
        """These files of shaders/, for numbers of one type. They may size arrays by the constants."""
        if (found := self._kernels.get(key := (files, dtype, *constants.items()))) is None:
            constants = {"THREADS": self.tuning.threads, **constants}
            constants |= {"FLOAT": dtype.kind == "f", "SIGNED": dtype.kind == "i"}
            source = packaged(__package__, *(f"shaders/{name}" for name in (*files, "order")))
            lines = (f"const {name} = {_literal(value)};\n" for name, value in constants.items())
            found = self._kernels[key] = Kernels(self.device, files[-1], source.changed(source + "".join(lines)))
        return found

    def over(
        self, column: Column, items: int, *files: str, options: int = 0, groups: int = 0, **constants: int
    ) -> tuple[Kernels, int, dict[str, Any]]:
        """Kernels that go through a column in tiles, the threads for that, and the column's bindings."""
        threads, count = self.tuning.threads, column.words
        tiles = -(-count // (threads * items))
        each = min(-(-tiles // (groups or self.tuning.groups)), _MOST_FOR_A_THREAD // items)
        each = max(each, -(-tiles // 65535))
        groups, dense = -(-tiles // each), column.is_packed and not column.offset
        job = self.constant(_COLUMN.pack(count, column.offset, column.width, column.stride, each, groups, options))
        kernels = self.kernels(*files, "column", dtype=column.dtype, ITEMS=items, DENSE=dense, **constants)
        return kernels, groups * threads, {"column": job, "words": column.buffer}

    def scratch(self, name: str, size: int, own: bool = False, usage: int = _USAGE) -> Buffer:
        """Memory for the commands of one primitive. A very large one goes with them.

        A thread's `own` is touched by no other, so it lasts from a submit to a read.
        """
        kept = self._own.buffers if own else self._shared
        if (buffer := kept.get(name)) is None or buffer.size < size:
            size = size if size > _KEPT_BYTES else 1 << (size - 1).bit_length()
            buffer = Buffer(self.device, {"label": f"{name} (internal)", "size": size, "usage": usage})
            if size <= _KEPT_BYTES:
                kept[name] = buffer
        return buffer


def _literal(value: int) -> str:
    return str(value).lower() if isinstance(value, bool) else f"{value}u"


def workspace(buffer: Buffer) -> Workspace:
    return runtime(buffer).kept(Workspace)


def fetch(encoder: CommandEncoder, buffer: Buffer, dtype: np.dtype[Any], count: int = 1) -> Callable[[], NDArray[Any]]:
    """Have a buffer's first values come back with these commands, which spares a read its own submit.

    After the submit, the function that this returns waits for them.
    """
    values = np.empty(count, dtype)
    staging = workspace(buffer).scratch("results", values.nbytes, own=True, usage=f.MAP_READ | f.COPY_DST)
    encoder.copy_buffer_to_buffer(buffer, 0, staging, 0, values.nbytes)

    def wait() -> NDArray[Any]:
        read(staging, 0, values.view(np.uint8))
        return values

    return wait
