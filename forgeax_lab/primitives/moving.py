"""Copy rows from one column to another."""

import numpy as np
from numpy.typing import NDArray

from ..rhi import Buffer, CommandEncoder
from ..rhi.extension import serial_of, upload
from .column import Column
from .workspace import workspace


def move(
    encoder: CommandEncoder,
    source: Column,
    destination: Column,
    *,
    gather: Buffer | None = None,
    scatter: Buffer | None = None,
) -> None:
    """Copy the source's rows. One of the two sides may have its rows picked by a buffer of indices."""
    source = apart(encoder, source, destination.buffer)
    job = {"count": source.words, "width": source.width, "source": source.offset, "destination": destination.offset}
    job |= {"source_stride": source.stride % 2**32, "destination_stride": destination.stride % 2**32}
    entry, picks = ("gather", gather) if gather is not None else ("copy" if scatter is None else "scatter", scatter)
    buffers = {"source": source.buffer, "destination": destination.buffer, "picks": picks}
    workspace(source.buffer).kernels("move").run(encoder, entry, source.words, job=job, **buffers)


def apart(encoder: CommandEncoder, column: Column, written: Buffer, name: str = "copy", own: bool = False) -> Column:
    """The column, or a copy of it if it lies in a buffer that the same dispatch would write."""
    if serial_of(column.buffer) != serial_of(written):
        return column
    move(encoder, column, copy := column.packed_in(workspace(written).scratch(name, 4 * column.words, own)))
    return copy


def uploaded(
    encoder: CommandEncoder, beside: Buffer, name: str, values: NDArray[np.generic], own: bool = False
) -> Buffer:
    """Working memory on the device of `beside`, which begins with these values at this point among the commands."""
    buffer = workspace(beside).scratch(name, values.nbytes, own)
    upload(encoder, np.ascontiguousarray(values).reshape(-1).view(np.uint8), buffer, 0)
    return buffer
