"""Whether a shader that declares one type would read a buffer's content as it was meant."""

import math
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from ..semantics.types import Array, DataType, Struct, runtime_array
from .layout import Element, Layout, Leaf, element_of, layout_of_type

# Patterns repeat with the strides, so a prefix of this many bytes decides.
_WINDOW = 1 << 16
_MATRIX = 0x80


def _cells(layout: Layout, length: int) -> NDArray[np.uint8]:
    """For each of the first `length` bytes, a code for the scalar that starts there, or 0."""
    element = layout.element
    cells = np.zeros(length, np.uint8)
    for leaf in element.leaves:
        starts = leaf.starts(length, (math.prod(layout.outer),), (element.stride,))
        cells[starts] = "fiu".index(leaf.dtype.kind) * 16 + leaf.dtype.itemsize + _MATRIX * leaf.is_matrix
    return cells


def _count(element: Element) -> int:
    return sum(math.prod(leaf.shape) for leaf in element.leaves)


def _places(leaves: tuple[Leaf, ...]) -> dict[tuple[str, ...], int]:
    return {leaf.path: leaf.offset for leaf in leaves}


def shader_element(type: DataType) -> Element:
    return element_of(type.element if isinstance(type, Array) else type)


def _rows_line_up(content: Layout, wanted: Element, is_open: bool, strict: bool) -> bool:
    """Whether the elements of the shader's array begin where rows do. A long row may hold several."""
    sides, element = [side for side in content.outer if side != 1], content.element
    rows = [element.stride * math.prod(sides[axis:]) for axis in range(1, len(sides))]
    rows += [element.stride] * (_count(element) > 1)
    if _count(wanted) == 1 or wanted.stride in rows:
        return True
    if not strict:  # pairs may be packed into a vec4 by hand, and bytes into anything
        is_alike = all(leaf.dtype == content.dtype for leaf in wanted.leaves)
        return not (rows and is_alike and rows[-1] % wanted.stride and wanted.stride % rows[-1])
    if not rows or wanted.stride == content.nbytes:
        return not is_open or content.nbytes % wanted.stride == 0 or content.nbytes < wanted.stride
    return rows[-1] % wanted.stride == 0 and rows[-1] // element.stride * _count(element) > 4


@lru_cache(maxsize=4096)
def matches(content: Layout, type: DataType, strict: bool) -> bool:
    """Compare scalar types, offsets and strides.

    Long-form programs pack bytes by hand, so without `strict` only a certain mistake counts: the same numbers with
    other padding, or integers where the shader has only floats and the reverse.
    """
    if content.type == type or not content.nbytes:
        return True
    tail, wanted = runtime_array(type), shader_element(type)
    if isinstance(type, Array) and not _rows_line_up(content, wanted, tail is not None, strict):
        return False
    length = min(content.nbytes, _WINDOW if tail else min(type.size, _WINDOW))
    shader = _cells(layout_of_type(type, (length // tail[1].stride + 1,) if tail else ()), length)
    actual = _cells(content, length)
    plain = content.dtype.names is None
    itemsize = content.element.stride
    rows = {itemsize * math.prod(content.outer[axis:]) for axis in range(len(content.outer) + 1)}
    scalars, given = shader & ~np.uint8(_MATRIX), actual & ~np.uint8(_MATRIX)

    if not strict:
        kinds = {leaf.dtype.kind == "f" for leaf in wanted.leaves}
        if plain and itemsize == 4 and kinds == {content.dtype.kind != "f"} and content.dtype.kind != "u":
            return False
        if plain and itemsize == 4 and all(leaf.dtype.itemsize == 8 for leaf in wanted.leaves):
            return False  # 64-bit data that was narrowed on its way
        counts = {row // itemsize * _count(content.element) for row in rows if row > itemsize or not plain}
        same_numbers = _count(wanted) in counts and (tail is None or not isinstance(type, Struct))
        return not same_numbers or bool((given[scalars != 0] != 0).all() and _fits(wanted, rows, scalars, given))

    if plain and len(content.shape) == 1:
        shader = scalars  # a flat array has no rows and columns to confuse
    if ((shader & _MATRIX) > (actual & _MATRIX)).any() or (scalars != given)[scalars != 0].any():
        return False
    ours, theirs = _places(content.element.leaves), _places(wanted.leaves)
    if not plain and ours.keys() == theirs.keys() and ours != theirs:
        return False
    return _fits(wanted, rows, scalars, given)


def _fits(wanted: Element, rows: set[int], scalars: NDArray[np.uint8], given: NDArray[np.uint8]) -> bool:
    """Values may lie in the shader's padding only if the rows were padded by hand to its stride."""
    return wanted.stride in rows or not given[scalars == 0].any()
