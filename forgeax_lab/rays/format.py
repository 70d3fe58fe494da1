"""What lies in the arena, in cells of 16 bytes. An address counts cells.

header    (root, items, inactive items, where to start) (low corner, -) (high corner, -) (-)
node      (low corner, three 10-bit step sizes) (low x, y, z, -) (high x, y, z, parent) (four children)
          Each word of a low or high has a byte for each child: its box, in steps from the corner.
triangle  (vertex 0, primitive) (vertex 1, geometry) (vertex 2, opaque)
instance  (BLAS root, mask << 24 | custom index, index, -), three rows of (inverse, anchor), three of the transform,
          (what rounding took from the anchor, -). The anchor is where the BLAS's origin lies in the world.

A structure is its header, then its nodes with the root first, then its items in the order in which they were given.
"""

from typing import NamedTuple

CELL = 16
HEADER, NODE, TRIANGLE, INSTANCE = 4, 4, 3, 8
TRIANGLE_LEAF, INSTANCE_LEAF, ADDRESS = 0x80000000, 0x40000000, 0x3FFFFFFF
# A stack entry has 25 bits for a node.
MAX_CELLS = 1 << 27
# A TLAS's header is bound as a uniform, so structures start on 256 bytes.
ALIGN = 256 // CELL


class Plan(NamedTuple):
    """The room for up to `capacity` items of `item_size` cells."""

    capacity: int
    item_size: int

    @property
    def items(self) -> int:
        """Where the items start, from the header."""
        return HEADER + NODE * max(self.capacity - 1, 1)

    @property
    def cells(self) -> int:
        return -(-(self.items + self.capacity * self.item_size) // ALIGN) * ALIGN


def largest_capacity(cells: int, item_size: int) -> int:
    return (cells - 2 * ALIGN) // (NODE + item_size)
