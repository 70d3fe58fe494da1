"""Index a buffer as numpy does, and read only the rows that are asked for."""

from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..rhi.extension import PIECE_BYTES, about, runtime
from ..spec import flags as f
from ..wgsl.host.layout import Layout

if TYPE_CHECKING:
    from .buffer import Buffer

Index: TypeAlias = Any  # whatever numpy takes between an array's brackets
_BYTES_A_COPY = 8192  # reading this many more bytes takes about as long as asking for one more range


def _scattered(buffer: "Buffer", rows: NDArray[np.intp]) -> NDArray[Any]:
    """These rows, which rise."""
    whole = about(buffer).layout
    width = whole.nbytes // whole.outer[0]
    if width > PIECE_BYTES // 4:
        return np.concatenate([buffer._rows(row, row + 1) for row in rows.tolist()])
    if (rows[-1] - rows[0]) * width <= len(rows) * _BYTES_A_COPY or buffer.usage & f.MAP_READ:
        return buffer._rows(int(rows[0]), int(rows[-1]) + 1)[rows - rows[0]]
    part = Layout(whole.element, (len(rows), *whole.outer[1:]))
    memory = runtime(buffer).reader.read_ranges(buffer, rows * width, width, "reading a buffer")
    part.unpack(memory.reshape(-1), out := np.empty(part.shape, part.dtype))
    return out


def picked_rows(layout: Layout, first: Index) -> range | NDArray[np.intp] | None:
    """The rows that the first of some indices picks, or None if it is one for numpy to work out."""
    if not layout.outer or not isinstance(first, (slice, int, np.integer, list, np.ndarray)) or isinstance(first, bool):
        return None
    count = layout.outer[0]
    if isinstance(first, slice):
        return range(count)[first]
    chosen = np.asarray(first)
    if chosen.shape == (count,) and chosen.dtype == bool:
        chosen = np.flatnonzero(chosen)
    if chosen.dtype.kind not in "iu" or not chosen.size:
        return None
    np.broadcast_to(0, count)[chosen]  # for numpy's IndexError
    if isinstance(first, (int, np.integer)):
        return range(row := int(first) % count, row + 1)
    return chosen.astype(np.intp) % count


def index_buffer(buffer: "Buffer", index: Index) -> Any:
    first, *rest = index if isinstance(index, tuple) and index else (index,)
    if (rows := picked_rows(layout := about(buffer).layout, first)) is None:
        return buffer.read()[index]
    if not isinstance(rows, range):
        wanted, places = np.unique(rows, return_inverse=True)
        return _scattered(buffer, wanted)[places.reshape(rows.shape), *rest]
    if not isinstance(first, slice):
        return buffer._rows(rows.start, rows.stop)[0, *rest]
    low, high = (min(rows[0], rows[-1]), max(rows[0], rows[-1]) + 1) if rows else (0, 0)
    if abs(rows.step) * layout.nbytes <= _BYTES_A_COPY * layout.outer[0] or not rows:
        return buffer._rows(low, high)[:: rows.step, *rest]
    return _scattered(buffer, np.arange(low, high, abs(rows.step)))[:: np.sign(rows.step), *rest]
