"""The arguments of one of a buffer's numpy methods: what the device can do with them, and where the result goes."""

import math
from contextlib import AbstractContextManager
from functools import lru_cache
from typing import TYPE_CHECKING, Any, TypeAlias, cast

import numpy as np
from numpy.typing import NDArray

from .. import rhi
from ..primitives.column import NUMBERS, Column, column_of
from ..rhi import CommandEncoder
from ..rhi.extension import about, check_open, check_readable, own, runtime
from ..spec import flags as f
from ..spec.errors import RhiError, brief, invalid, suggest
from ..wgsl.host.layout import Element, Layout, Leaf, layout_of_array, layout_of_type
from ..wgsl.semantics.types import Array

if TYPE_CHECKING:
    from .buffer import Buffer
    from .numerics import Numerics

Option: TypeAlias = Any  # an argument that numpy checks, such as an axis
Out: TypeAlias = "Buffer | NDArray[Any] | None"
Result: TypeAlias = Any  # a numpy scalar or array, or the buffer that was given as `out`
_READ_BYTES = 1 << 15  # so few are read as fast as their sum is, and need no kernel compiled


@lru_cache(maxsize=256)
def plain_layout(dtype: np.dtype[Any], shape: tuple[int, ...]) -> Layout:
    """An array as it is, even of 64-bit numbers."""
    if dtype.kind not in "fiu" or dtype.itemsize != 8:
        return layout_of_array(dtype, shape)
    return Layout(Element(str(dtype), (Leaf((), dtype, 0, (), ()),), dtype.itemsize, dtype), shape)


def with_rows(layout: Layout, outer: tuple[int, ...]) -> Layout:
    """Another number of the same elements."""
    if isinstance(layout.type, Array):
        return layout_of_type(Array(layout.type.element, None), outer)
    return Layout(layout.element, outer)


def is_alike(a: Layout, b: Layout) -> bool:
    """Whether the same bytes mean the same values."""
    one, other = a.element, b.element
    return a.dtype == b.dtype and (
        (one.leaves, one.stride) == (other.leaves, other.stride) or (one.is_tight and other.is_tight)
    )


def leaf_of(layout: Layout, field: str, doing: str) -> Leaf:
    leaves = {".".join(leaf.path): leaf for leaf in layout.element.leaves if leaf.path}
    if not leaves:
        raise invalid(doing, "a buffer of records, for field=", f"this one holds {layout.dtype}")
    if not isinstance(field, str) or field not in leaves:
        raise invalid(doing, "the name of a field of numbers", f"got {brief(field)}; {suggest(field, leaves)}")
    return leaves[field]


def field_in(values: NDArray[Any], field: str | None) -> NDArray[Any]:
    for name in field.split(".") if field else ():
        values = values[name]
    return values


def unbindable(buffer: rhi.Buffer) -> str | None:
    """Why no kernel can work on this buffer, if none can."""
    core = runtime(buffer)
    if not about(buffer).descriptor["usage"] & f.STORAGE:
        return f"{buffer.title} lacks the usage STORAGE"
    if buffer.size > (most := core.limits.max_storage_buffer_binding_size):
        return f"{buffer.title} is larger than the {most} bytes that a kernel can bind"
    return None if buffer.device.caps.compute else "this device has no compute shaders"


class Call:
    """One call. `obstacle` says why it has to go through the host, once something has shown that."""

    def __init__(
        self, buffer: "rhi.Buffer | Numerics", doing: str, field: str | None, encoder: CommandEncoder | None
    ) -> None:
        self.buffer = buffer = cast("Buffer", buffer)
        self.doing, self.field, self.encoder = f"{doing} {buffer.title}", field, encoder
        check_readable(buffer, self.doing)
        if encoder is not None:
            check_open(own(runtime(buffer), encoder, "CommandEncoder", self.doing, "encoder"), self.doing)
        self.layout = layout = about(buffer).layout
        self.leaf = None if layout.dtype.names else layout.element.leaves[0]
        if field is not None:
            self.leaf = leaf_of(layout, field, self.doing)
        self.shape = layout.outer + (self.leaf.shape if self.leaf else ())
        self.size = math.prod(self.shape)
        self.obstacle = unbindable(buffer) if self.size else "it is empty"

    def need(self, condition: object, obstacle: str) -> None:
        if not condition:
            self.obstacle = self.obstacle or obstacle

    def only(self, axis: object, options: dict[str, Any]) -> None:
        """The device goes through all the values in order, and knows none of numpy's further options."""
        is_flat = axis is None or (len(self.shape) == 1 and axis.__class__ is int and axis in (0, -1))
        if not is_flat or options:
            self.need(False, f"the device does not take {next(iter(options), 'axis')}=")

    def gives_values(self, out: object) -> None:
        """Say that the result is for the host, unless `out` is a buffer."""
        if not isinstance(out, rhi.Buffer):
            if self.encoder is not None:
                hint = "the result does not exist until the encoder is submitted; pass a buffer for it, and read that"
                raise invalid(self.doing, "a buffer for out=, with encoder=", hint)
            self.need(out is None and self.layout.nbytes > _READ_BYTES, "the host is as fast")

    def column(self, dtypes: frozenset[np.dtype[Any]] | None = NUMBERS) -> Column | None:
        """The numbers, if the device can do the job."""
        if self.leaf is None:
            names = ", ".join(".".join(leaf.path) for leaf in self.layout.element.leaves)
            raise invalid(self.doing, "field=, since it holds records", f"its fields are {names}")
        if dtypes is not None and self.leaf.dtype not in dtypes:
            self.need(False, f"the device works on float32, int32 and uint32, and these are {self.leaf.dtype}")
        if self.obstacle is not None:
            return None
        column = column_of(self.buffer, self.layout, self.leaf)
        self.need(column, "these numbers do not lie evenly and in order, in whole words")
        return column

    def target(self, out: object, size: int | None, *dtypes: str, name: str = "out") -> "Buffer | None":
        """`out` if it is a buffer, of `size` values. The device writes only these dtypes, and only side by side."""
        if not isinstance(out, rhi.Buffer):
            if out is not None and not isinstance(out, np.ndarray):
                raise invalid(self.doing, f"a buffer for {name}", f"got {brief(out)}")
            self.need(out is None, f"{name} is an array on the host")
            return None
        buffer: Buffer = own(runtime(self.buffer), out, "Buffer", self.doing, name)
        layout = about(buffer).layout
        if size is not None and math.prod(layout.shape) != size:
            hint = f"{buffer.title} has the shape {layout.shape}"
            raise invalid(self.doing, f"{size} {'value' if size == 1 else 'values'} in {name}", hint)
        if dtypes and not (layout.element.is_tight and layout.dtype.str[1:] in dtypes):
            wanted = " or ".join(np.dtype(dtype).name for dtype in dtypes)
            self.need(False, f"the device writes {wanted} with no padding to {name}, and it has {layout.element.name}")
        if (obstacle := unbindable(buffer)) is not None:
            self.need(False, obstacle)
        return buffer

    def recording(self) -> AbstractContextManager[CommandEncoder]:
        return self.buffer.device._recording_into(self.encoder, self.doing)

    def refusal(self) -> RhiError:
        hint = f"{self.obstacle}; without encoder=, it goes through the host"
        return invalid(self.doing, "work that the device can do alone, with encoder=", hint)

    def read(self) -> NDArray[Any]:
        """The values, for numpy to do the job."""
        if not self.size:
            return np.empty(self.shape, self.leaf.dtype if self.leaf else self.layout.dtype)
        if self.encoder is not None:
            raise self.refusal()
        return field_in(self.buffer.read(), self.field)

    def deliver(self, values: NDArray[Any], out: "Buffer | None", layout: Layout | None = None) -> "Buffer":
        """Put numpy's result into `out`, or else into a new buffer."""
        if out is None:
            out = self.buffer._new(layout or plain_layout(values.dtype, values.shape))
        elif values.size != math.prod(out.shape):
            raise invalid(self.doing, f"the shape {values.shape} for out", f"{out.title} has {out.shape}")
        if values.size:
            out.write(values.reshape(out.shape), encoder=self.encoder)
        return out
