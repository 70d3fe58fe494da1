"""The lab's one sort. It is stable. It merges few items, and sorts many by their digits."""

from typing import Any

import numpy as np

from ..rhi import Buffer, CommandEncoder
from .column import WORD, Column
from .moving import move
from .workspace import Workspace, workspace

_TEAMS = 8  # in a workgroup of the radix sort
_SERIAL_ITEMS = 4112  # that a thread sorts alone: no power of two, with which its neighbours would share cache lines
_RADIX_BYTES = 32 << 10  # of workgroup memory


def sort_pairs(encoder: CommandEncoder, pairs: Buffer, spare: Buffer, count: int, index_bits: int = 32) -> Buffer:
    """Sort 64-bit keys whose lowest `index_bits` rise already, and return the one of the two buffers that has them."""
    return _sort(encoder, (pairs, spare), count, "pairs", WORD, index_bits)


def sort(encoder: CommandEncoder, buffer: Buffer, count: int, dtype: np.dtype[Any]) -> None:
    """Sort a buffer's first numbers in place."""
    spare = workspace(buffer).scratch("sort", 4 * count)
    if _sort(encoder, (buffer, spare), count, "words", dtype, 0) is spare:
        move(encoder, Column(spare, count), Column(buffer, count))


def argsort(encoder: CommandEncoder, column: Column, order: Buffer) -> None:
    """Write the indices that would sort the column, as u32."""
    space, count = workspace(order), column.words
    pairs, spare = space.scratch("sort", 8 * count), space.scratch("copy", 8 * count)
    kernels, _, bindings = space.over(column, 1, "sort/number")
    kernels.run(encoder, "number", count, pairs=pairs, **bindings)
    move(encoder, Column(sort_pairs(encoder, pairs, spare, count), count, stride=2), Column(order, count))


def _sort(
    encoder: CommandEncoder, buffers: tuple[Buffer, Buffer], count: int, items: str, dtype: np.dtype[Any], low: int
) -> Buffer:
    space = workspace(buffers[0])
    has_room = not space.tuning.lanes or space.device.limits.max_compute_workgroup_storage_size >= _RADIX_BYTES
    if count >= space.tuning.radix_from and has_room:
        return _by_digits(space, encoder, buffers, count, items, dtype, low)
    kernels, run = space.kernels(f"sort/{items}", "sort/merge", dtype=dtype, MERGED=space.tuning.merged), 0
    source, destination = buffers
    while run < count:
        entry, threads = ("merge", -(-count // space.tuning.merged)) if run else ("runs", count)
        job = {"count": count, "run": run or space.tuning.first_run}
        kernels.run(encoder, entry, threads, job=job, source=source, destination=destination)
        source, destination, run = destination, source, 2 * run or space.tuning.first_run
    return source


def _by_digits(
    space: Workspace,
    encoder: CommandEncoder,
    buffers: tuple[Buffer, Buffer],
    count: int,
    items: str,
    dtype: np.dtype[Any],
    low: int,
) -> Buffer:
    tuning, words = space.tuning, 1 + (items == "pairs")
    files = space.lanes_file, "group", f"sort/{items}", "sort/radix"
    if tuning.lanes:
        threads = group = _TEAMS * tuning.lanes
        bits, taken = threads.bit_length() - 1, tuning.ranked_words // words
        each = -(-count // (threads * taken * tuning.groups)) * threads * taken
        sizes = {"THREADS": threads, "BITS": bits, "LANES": tuning.lanes, "ITEMS": taken}
        kernels = space.kernels(*files, "sort/tiled", dtype=dtype, **sizes)
    else:
        threads, group, bits, each = 1, tuning.threads, 8, _SERIAL_ITEMS
        kernels = space.kernels(*files, "sort/serial", dtype=dtype, BITS=bits)
    parts = -(-count // each)
    table, (source, destination) = space.scratch("digits", (4 << bits) * (parts + 1)), buffers
    for shift in range(low, 32 * words, bits):
        job = {"count": count, "shift": shift, "each": each, "parts": parts}
        kernels.run(encoder, "count", parts * threads, job=job, source=source, table=table)
        kernels.run(encoder, "add_up", group << bits, job=job, table=table)
        kernels.run(encoder, "scatter", parts * threads, job=job, source=source, destination=destination, table=table)
        source, destination = destination, source
    return source
