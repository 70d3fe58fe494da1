"""Bring bytes back from the device, through pooled staging buffers."""

import os
from collections import deque
from collections.abc import Callable, Sequence
from concurrent import futures
from functools import cache, partial
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from ...backends.base import Future
from ...spec import commands as op, descriptors as d, flags as f
from ...spec.commands import Command
from ...spec.descriptors import Fields, fields
from ...spec.formats import Format
from ...wgsl.semantics.types import round_up
from ..base.core import Core
from ..base.runtime import Runtime
from ..pipelines.faults import Collection
from ..resources.buffer import Buffer
from ..resources.copies import row_bytes
from ..resources.texture import Extent

# A large read goes in pieces, so that the host copies one out while the device fills the next, and staging memory
# stays bounded whatever the size.
PIECE_BYTES = 4 << 20
_IN_FLIGHT = 4
# One core cannot copy as fast as a GPU's link delivers. With few cores, threads would only get in each other's way.
_COPIERS = 4 if (os.cpu_count() or 1) >= 6 else 0
_POOLED = _IN_FLIGHT + _COPIERS + 2  # of one size: all that a streamed read has at a time
Check = Callable[[str], None]


class Staging:
    def __init__(self, core: Runtime, size: int) -> None:
        self.size, self._backend = size, core.backend
        self._raw = cast(Core, core).allocate("buffer", fields(d.BUFFER, size=size, usage=f.MAP_READ | f.COPY_DST))
        self._id = core.backend.address(self._raw)

    def fill(self, commands: Sequence[Command], size: int) -> Future[None]:
        """Submit commands that fill its first bytes, behind the observers' backs, and map those."""
        return self._backend.submit_and_map(self._backend.encode(commands), self._id, size)

    def map(self, size: int) -> Future[None]:
        return self._backend.map(self._id, f.MAP_READ, 0, size)

    def take(self, size: int) -> bytes:
        """The mapped bytes. It is unmapped afterwards."""
        data = bytes(self._backend.mapped(self._id, 0, size))
        self._backend.unmap(self._id)
        return data

    def copy_out(self, piece: "_Piece", memory: NDArray[np.uint8]) -> None:
        """For a copier thread: being a method, it keeps the mapping alive whatever happens to the read."""
        piece.take(memory)


@cache
def _copiers() -> futures.ThreadPoolExecutor:
    return futures.ThreadPoolExecutor(_COPIERS, "forgeax-lab copy")


class _Piece(NamedTuple):
    """`size` bytes that `copy(staging)` puts at the start of a staging buffer, for `take` to copy out."""

    size: int
    copy: Callable[[Any], list[Command]]
    take: Callable[[NDArray[np.uint8]], None]


class _Overtaken(Exception):
    """Another thread has submitted or written between two pieces of a read."""


class Reader:
    """Reads for one device. Callers have checked the ranges; no view of mapped memory leaves this class.

    The device's lock is free while a read waits, so the source is checked again before each piece.
    """

    def __init__(self, core: Core) -> None:
        self._core = core
        self._free: dict[int, list[Staging]] = {}

    @property
    def nbytes(self) -> int:
        return sum(size * len(pool) for size, pool in list(self._free.items()))

    def clear(self) -> None:
        self._free.clear()

    def read_buffer(
        self, buffer: Buffer, offset: int, out: NDArray[np.uint8], doing: str, timeout: float | None = None
    ) -> None:
        """Fill `out` with the bytes from `offset`."""

        def piece(start: int) -> _Piece:
            part = out[start : start + PIECE_BYTES]
            skip = (offset + start) % 4
            size = skip + part.size + 3 & -4
            return _Piece(
                size,
                lambda staging: [(op.COPY_BUFFER_TO_BUFFER, buffer, offset + start - skip, staging, 0, size)],
                lambda memory: np.copyto(part, memory[skip : skip + part.size]),
            )

        if not (buffer._usage & f.MAP_READ and out.size):
            self._fetch([*map(piece, range(0, out.size, PIECE_BYTES))], buffer._check_readable, doing, timeout)
        else:  # it cannot be copied from, but it can be mapped
            buffer._check_readable(doing)
            mapping = buffer.map_async(f.MapMode.READ, 0, round_up(offset + out.size, 4))
            try:
                mapping.sync_wait(timeout)
                out[:] = np.frombuffer(buffer.read_mapped(), np.uint8)[offset : offset + out.size]
            finally:
                buffer.unmap()

    def read_ranges(self, buffer: Buffer, offsets: NDArray[np.intp], width: int, doing: str) -> NDArray[np.uint8]:
        """A row of `width` bytes from each offset. The buffer is not one to map."""
        skips, pitch = offsets % 4, round_up(width + 3, 4)
        rows, each = np.empty((len(offsets), pitch), np.uint8), max(1, min(PIECE_BYTES // pitch, 4096))
        ranges = np.stack([offsets - skips, skips + width + 3 & -4], axis=1).tolist()

        def piece(first: int) -> _Piece:
            part, places = rows[first : first + each], list(enumerate(ranges[first : first + each]))
            return _Piece(
                part.size,
                lambda staging: [
                    (op.COPY_BUFFER_TO_BUFFER, buffer, at, staging, n * pitch, size) for n, (at, size) in places
                ],
                lambda memory: np.copyto(part, memory.reshape(part.shape)),
            )

        self._fetch([*map(piece, range(0, len(rows), each))], buffer._check_readable, doing, None)
        if not skips.any():
            return rows[:, :width].copy()
        return np.take_along_axis(rows, skips[:, None] + np.arange(width), axis=1)

    def read_texture(
        self, source: Fields, format: Format, size: Extent, doing: str, timeout: float | None = None
    ) -> NDArray[np.uint8]:
        """A region's bytes, as (images, rows of blocks, bytes of a row)."""
        row, step = row_bytes(format, size[0]), format.block[1]
        pitch, out = round_up(row, 256), np.empty((size[2], size[1] // step, row), np.uint8)
        x, y, z = source["origin"]
        if not out.size:
            return out
        rows = min(out.shape[1], max(1, PIECE_BYTES // pitch)) if format.is_color else out.shape[1]
        images = max(1, PIECE_BYTES // (pitch * rows)) if rows == out.shape[1] else 1

        def piece(image: int, first: int) -> _Piece:
            part = out[image : image + images, first : first + rows]
            start = fields(d.TEXEL_TEXTURE, **{**source, "origin": (x, y + first * step, z + image)})
            depth, height, _ = part.shape
            extent = size[0], height * step, depth
            end = partial(fields, d.TEXEL_BUFFER, bytes_per_row=pitch, rows_per_image=height)
            return _Piece(
                pitch * height * depth,
                lambda staging: [(op.COPY_TEXTURE_TO_BUFFER, start, end(buffer=staging), extent)],
                lambda memory: np.copyto(part, memory.reshape(depth, height, pitch)[..., :row]),
            )

        pieces = [piece(i, first) for i in range(0, size[2], images) for first in range(0, out.shape[1], rows)]
        self._fetch(pieces, source["texture"]._check_live, doing, timeout)
        return out

    def read_grid(
        self, source: Fields, format: Format, size: tuple[int, int], step: int, doing: str, timeout: float | None
    ) -> NDArray[np.uint8]:
        """Every `step`-th texel each way of an uncompressed colour region, as (1, rows, bytes of a row)."""
        (x, y, z), row = source["origin"], row_bytes(format, size[0])
        pitch, texel = round_up(row, 256), f"V{format.block_bytes}"
        out, each = np.empty([-(-side // step) for side in size[::-1]], texel), max(1, PIECE_BYTES // pitch)

        def copy(number: int, staging: Staging) -> Command:
            start = fields(d.TEXEL_TEXTURE, **{**source, "origin": (x, y + number * step, z)})
            offset = number % each * pitch
            end = fields(d.TEXEL_BUFFER, buffer=staging, offset=offset, bytes_per_row=pitch, rows_per_image=1)
            return op.COPY_TEXTURE_TO_BUFFER, start, end, (size[0], 1, 1)

        def piece(first: int) -> _Piece:
            part = out[first : first + each]
            return _Piece(
                pitch * len(part),
                lambda staging: [copy(first + number, staging) for number in range(len(part))],
                lambda memory: np.copyto(part, memory.reshape(-1, pitch)[:, :row].view(texel)[:, ::step]),
            )

        self._fetch([*map(piece, range(0, len(out), each))], source["texture"]._check_live, doing, timeout)
        return out.view(np.uint8)[None]

    def begin(self, collection: Collection, doing: str) -> Callable[[], None]:
        """Ask for the shaders' reports alone, and return the function that waits for them and takes them."""
        with self._core.ready(doing):
            self._core.check(doing)
            staging, future = self._start(collection)

        def land() -> None:
            memory = self._land(collection, staging, future, doing, None)
            with self._core.lock:
                collection.take(memory)
            self._recycle(staging)

        return land

    def _fetch(self, pieces: Sequence[_Piece], check: Check, doing: str, timeout: float | None) -> None:
        """The shaders' reports ride behind the last piece, unless the read is only a glance, with a timeout."""
        self._core.flush(doing, timeout)
        with self._core.lock:
            check(doing)
            reports = self._core.faults.collection() if timeout is None and pieces else None
        if reports is not None:
            last, landed = pieces[-1], list[NDArray[np.uint8]]()
            start = last.size + 3 & -4

            def take(memory: NDArray[np.uint8]) -> None:
                last.take(memory[: last.size])
                landed.append(memory[start:].copy())

            with_reports = _Piece(start + reports.size, lambda to: last.copy(to) + reports.copy(to, start), take)
            pieces = [*pieces[:-1], with_reports]
        if len(pieces) == 1:
            self._at_once(pieces, check, doing, timeout)
        elif pieces:
            try:
                self._stream(pieces, check, doing, timeout)
            except _Overtaken:
                self._at_once(pieces, check, doing, timeout)
        if reports is not None:
            with self._core.lock:
                reports.take(landed[-1])
            reports.raise_first()

    def _at_once(self, pieces: Sequence[_Piece], check: Check, doing: str, timeout: float | None) -> None:
        """One submit, which nothing can come between, and staging memory for all of it."""
        backend = self._core.backend
        with self._core.lock:  # while a software driver is still at the earlier work
            check(doing)
            places = [(piece, self._staging(piece.size)) for piece in pieces]
            commands = backend.encode([command for piece, to in places for command in piece.copy(to)])
        with self._core.ready(doing, timeout):
            check(doing)
            if len(places) == 1:
                piece, to = places[0]
                flying = [(piece, to, backend.submit_and_map(commands, to._id, piece.size))]
            else:
                backend.submit([commands])
                flying = [(piece, to, to.map(piece.size)) for piece, to in places]
        for piece, staging, future in flying:
            piece.take(self._land(piece, staging, future, doing, timeout))
            self._recycle(staging)

    def _stream(self, pieces: Sequence[_Piece], check: Check, doing: str, timeout: float | None) -> None:
        core, seen = self._core, set[tuple[int, int]]()
        flying: deque[tuple[_Piece, Staging, Future[None]]] = deque()
        copying: deque[tuple[futures.Future[None], Staging]] = deque()
        waiting = deque(pieces)
        try:
            while waiting or flying or copying:
                if copying and (copying[0][0].done() or len(copying) > _COPIERS or not (waiting or flying)):
                    copying[0][0].result()
                    self._recycle(copying.popleft()[1])
                elif waiting and len(flying) < _IN_FLIGHT:
                    with core.ready(doing, timeout):
                        check(doing)
                        seen.add((core.submit_count, core.write_count))
                        if len(seen) > 1:
                            raise _Overtaken
                        flying.append((piece := waiting.popleft(), *self._start(piece)))
                else:
                    piece, staging, future = flying.popleft()
                    memory = self._land(piece, staging, future, doing, timeout)
                    if _COPIERS:
                        copying.append((_copiers().submit(staging.copy_out, piece, memory), staging))
                    else:
                        piece.take(memory)
                        self._recycle(staging)
        finally:
            futures.wait([copy for copy, _ in copying])

    def _staging(self, size: int) -> Staging:
        size = max(4096, 1 << (size - 1).bit_length()) if size <= 2 * PIECE_BYTES else size
        pool = self._free.get(size)
        return pool.pop() if pool else Staging(self._core, size)

    def _start(self, piece: _Piece | Collection) -> tuple[Staging, Future[None]]:
        staging = self._staging(piece.size)
        return staging, staging.fill(piece.copy(staging), piece.size)

    def _land(
        self, piece: _Piece | Collection, staging: Staging, future: Future[None], doing: str, timeout: float | None
    ) -> NDArray[np.uint8]:
        self._core.wait(future, doing, timeout)
        with self._core.lock:
            self._core.check(doing)
            return np.frombuffer(self._core.backend.mapped(staging._id, 0, piece.size), np.uint8)

    def _recycle(self, staging: Staging) -> None:
        with self._core.lock:
            if self._core.lost is None:
                self._core.backend.unmap(staging._id)
                if staging.size <= 2 * PIECE_BYTES and len(pool := self._free.setdefault(staging.size, [])) < _POOLED:
                    pool.append(staging)
