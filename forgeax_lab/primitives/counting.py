"""Count a column's numbers into bins."""

import struct
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..rhi import Buffer, CommandEncoder
from .column import WORD, Column
from .moving import apart, uploaded
from .workspace import fetch, workspace

_NEAR = (256, 2000)  # sizes of the workgroup's own table of bins
_LARGEST = float(np.finfo("f4").max)


class Bins(NamedTuple):
    """Edges as the keys of shaders/order.wgsl, and the uniform that goes with them."""

    keys: NDArray[np.uint32]
    uniform: bytes


def _keys_from(edges: NDArray[np.float64], dtype: np.dtype[Any]) -> NDArray[np.int64]:
    """For each edge, the key of the least number of this type that is not below it."""
    if dtype.kind != "f":
        least = np.iinfo(dtype).min
        return (np.ceil(edges).clip(least - 1, least + 2**32) - least).astype(np.int64)
    with np.errstate(over="ignore", under="ignore"):
        nearest = edges.astype(dtype)
    size = (nearest.view("u4") & 0x7FFFFFFF).astype(np.int64)
    return 2**31 + np.where(np.signbit(nearest), -size, size) + (nearest < edges)


def bins_of(edges: NDArray[Any], dtype: np.dtype[Any]) -> Bins:
    """From edges that rise and are not NaN. As in numpy, the last bin includes its upper edge."""
    edges = edges.astype(np.float64)
    keys = _keys_from(edges, dtype)
    if dtype.kind == "f":
        last = 2**32 - int(_keys_from(-edges[-1:], dtype)[0])
    else:
        last = int(_keys_from(np.floor(edges[-1:]), dtype)[0])
    reachable = int(np.searchsorted(keys[:-1], min(last, 2**32 - 1), "right"))
    if last < 0 or not reachable:
        keys, last, reachable = np.ones_like(keys), 0, 1
    low, high = (min(max(float(edge), -_LARGEST), _LARGEST) for edge in (edges[0], edges[-1]))
    scale = min((len(edges) - 1) / (high - low or 1), _LARGEST)
    uniform = struct.pack("2I2f", reachable, min(last, 2**32 - 1), low, scale)
    return Bins(keys.clip(0, 2**32 - 1).astype(np.uint32), uniform)


def histogram(encoder: CommandEncoder, column: Column, bins: Bins, counts: Buffer) -> None:
    """Write a u32 for each bin to `counts`, which is cleared first."""
    space, column = workspace(counts), apart(encoder, column, counts)
    near = next((size for size in _NEAR if len(bins.keys) - 1 <= size), 0)
    edges = space.constant(bins.keys.tobytes()) if near else uploaded(encoder, counts, "edges", bins.keys)
    encoder.clear_buffer(counts)
    kernels, threads, bindings = space.over(column, space.tuning.items // 2, "histogram", NEAR=near)
    kernels.run(encoder, "count", threads, bins=space.constant(bins.uniform), edges=edges, counts=counts, **bindings)


def counted(column: Column, bins: Bins) -> NDArray[np.intp]:
    """Count now, and wait for the result."""
    space, size = workspace(column.buffer), len(bins.keys) - 1
    encoder, counts = space.device.create_command_encoder(), space.scratch("counts", 4 * size)
    histogram(encoder, column, bins, counts)
    wait = fetch(encoder, counts, WORD, size)
    space.device.queue.submit([encoder.finish()])
    return wait().astype(np.intp)
