"""Where the numbers that a primitive works on lie in a buffer."""

import math
from typing import Any, NamedTuple

import numpy as np

from ..rhi import Buffer
from ..wgsl.host.layout import Layout, Leaf

NUMBERS = frozenset(map(np.dtype, ("f4", "i4", "u4")))  # what the kernels compute with
WORD = np.dtype("u4")


class Column(NamedTuple):
    """`rows` runs of `width` words, `stride` words apart, from the word `offset` on."""

    buffer: Buffer
    rows: int
    width: int = 1
    stride: int = 1
    offset: int = 0
    dtype: np.dtype[Any] = WORD

    @property
    def words(self) -> int:
        return self.rows * self.width

    @property
    def is_packed(self) -> bool:
        return self.width == self.stride or self.rows == 1

    def packed_in(self, buffer: Buffer) -> "Column":
        """As many rows, side by side from the start of another buffer."""
        return Column(buffer, self.rows, self.width, self.width, 0, self.dtype)


def column_of(buffer: Buffer, layout: Layout, leaf: Leaf) -> Column | None:
    """One field's numbers in numpy's order, if they lie in evenly spaced runs of whole words."""
    axes = [(math.prod(layout.outer), layout.element.stride), *zip(leaf.shape, leaf.strides, strict=True)]
    axes, width = [axis for axis in axes if axis[0] != 1], leaf.dtype.itemsize
    while len(axes) > 1 and axes[-1][1] == width:
        width *= axes.pop()[0]
    rows, stride = axes.pop() if axes else (1, width)
    while axes and axes[-1][1] == rows * stride:
        rows *= axes.pop()[0]
    if axes or (width | stride | leaf.offset) & 3:
        return None
    return Column(buffer, rows, width // 4, stride // 4, leaf.offset // 4, leaf.dtype)
