"""Reduce a column to one value, scan it, or keep the rows that it marks."""

from collections.abc import Callable
from typing import Any

from ..rhi import Buffer, CommandEncoder
from .column import Column
from .kernels import Kernels
from .moving import move
from .workspace import workspace

_STATE_BYTES = 16


def _fold_parts(
    encoder: CommandEncoder, column: Column, items: int, fold: str, *more: str, **constants: int
) -> tuple[Kernels, int, dict[str, Any]]:
    space = workspace(column.buffer)
    files = space.lanes_file, "group", f"folds/{fold}", "reduce", *more
    kernels, threads, bindings = space.over(column, items, *files, **constants)
    bindings["parts"] = space.scratch("parts", _STATE_BYTES * threads // space.tuning.threads, own=True)
    kernels.run(encoder, "fold_parts", threads, **bindings)
    return kernels, threads, bindings


def reduce(encoder: CommandEncoder, column: Column, result: Buffer, fold: str, **constants: int) -> None:
    """Write as many words of a fold's answer as `result` holds. The folds are in shaders/folds."""
    kernels, _, bindings = _fold_parts(encoder, column, workspace(result).tuning.items, fold, **constants)
    kernels.run(encoder, "fold_all", 1, result=result, **bindings)


def total(encoder: CommandEncoder, column: Column, result: Buffer, mean: bool = False) -> None:
    """The sum as an f32 or in 64 bits, or else the mean as an f32."""
    reduce(encoder, column, result, "floats" if column.dtype.kind == "f" else "wide", options=int(mean))


def extreme(encoder: CommandEncoder, column: Column, result: Buffer, greatest: bool, index: bool) -> None:
    """The least or greatest value, or else the index of the first such."""
    reduce(encoder, column, result, "extreme", options=greatest + 2 * index)


def cumsum(encoder: CommandEncoder, column: Column, running: Buffer, wide: bool) -> None:
    """Running sums of the column's own type, or for integers `wide` ones of 64 bits."""
    fold = "floats" if column.dtype.kind == "f" else "wide" if wide else "narrow"
    items = workspace(running).tuning.scan_words // (1 + wide) | 1  # an odd run meets no bank of memory twice
    kernels, threads, bindings = _fold_parts(encoder, column, items, fold, "scan", "cumsum", COUNTS=False)
    kernels.run(encoder, "scan", threads, running=running, **bindings)


def compress(
    encoder: CommandEncoder, condition: Column, rows: Column, count: Buffer
) -> Callable[[CommandEncoder, Buffer], None]:
    """Count the rows whose condition is not zero. The function that this returns records their copy into a buffer."""
    items, options = workspace(count).tuning.scan_words, {"COUNTS": True, "ONE_WORD": rows.width == 1}
    kernels, threads, bindings = _fold_parts(encoder, condition, items, "narrow", "scan", "compress", **options)
    kernels.run(encoder, "fold_all", 1, result=count, **bindings)
    bindings |= {"rows": {"offset": rows.offset, "stride": rows.stride}, "source": rows.buffer}

    def keep(later: CommandEncoder, kept: Buffer) -> None:
        if rows.width == 1:
            return kernels.run(later, "scan", threads, kept=kept, **bindings)
        places = workspace(kept).scratch("picks", 4 * condition.words)
        kernels.run(later, "scan", threads, kept=places, **bindings)
        move(later, rows._replace(rows=condition.words), rows.packed_in(kept), scatter=places)

    return keep
