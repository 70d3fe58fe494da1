"""numpy's methods on a buffer, which run on the device. docs/primitives.md has the rules that they share."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from ..rhi import CommandEncoder
from ..spec.aliases import Data
from . import assigning, ordering, summing
from .arraylike import Readable
from .indexing import Index
from .operands import Call, Out, Result

if TYPE_CHECKING:
    from .buffer import Buffer

Axis: TypeAlias = int | tuple[int, ...] | None


class Numerics(Readable):
    """`field=` picks one field of records. With a buffer for `out=`, the result stays on the device."""

    def __array_function__(self, function: Callable[..., Any], types: object, args: tuple, kwargs: dict) -> Any:
        """numpy's functions return arrays, even those whose methods return buffers."""
        if function is np.histogram and args and args[0] is self:
            return self.histogram(*args[1:], **kwargs)
        if function in (np.cumsum, np.argsort, np.compress):
            args, kwargs = tuple(map(_on_host, args)), {name: _on_host(value) for name, value in kwargs.items()}
        return super().__array_function__(function, types, args, kwargs)

    def sum(
        self,
        axis: Axis = None,
        dtype: DTypeLike | None = None,
        out: Out = None,
        *,
        field: str | None = None,
        encoder: CommandEncoder | None = None,
        **options: object,
    ) -> Result:
        """The sum of the values. Integers are added in 64 bits."""
        return summing.total(Call(self, "summing", field, encoder), "sum", axis, dtype, out, options)

    def mean(
        self,
        axis: Axis = None,
        dtype: DTypeLike | None = None,
        out: Out = None,
        *,
        field: str | None = None,
        encoder: CommandEncoder | None = None,
        **options: object,
    ) -> Result:
        """The mean of the values."""
        return summing.total(Call(self, "averaging", field, encoder), "mean", axis, dtype, out, options)

    def min(
        self,
        axis: Axis = None,
        out: Out = None,
        *,
        field: str | None = None,
        encoder: CommandEncoder | None = None,
        **options: object,
    ) -> Result:
        """The least value, or NaN if there is one."""
        return summing.extreme(Call(self, "finding the least of", field, encoder), "min", axis, out, options)

    def max(
        self,
        axis: Axis = None,
        out: Out = None,
        *,
        field: str | None = None,
        encoder: CommandEncoder | None = None,
        **options: object,
    ) -> Result:
        """The greatest value, or NaN if there is one."""
        return summing.extreme(Call(self, "finding the greatest of", field, encoder), "max", axis, out, options)

    def argmin(
        self,
        axis: int | None = None,
        out: Out = None,
        *,
        field: str | None = None,
        encoder: CommandEncoder | None = None,
        **options: object,
    ) -> Result:
        """The flat index of the first least value, or of the first NaN."""
        return summing.extreme(Call(self, "finding the least of", field, encoder), "argmin", axis, out, options)

    def argmax(
        self,
        axis: int | None = None,
        out: Out = None,
        *,
        field: str | None = None,
        encoder: CommandEncoder | None = None,
        **options: object,
    ) -> Result:
        """The flat index of the first greatest value, or of the first NaN."""
        return summing.extreme(Call(self, "finding the greatest of", field, encoder), "argmax", axis, out, options)

    def cumsum(
        self,
        axis: int | None = None,
        dtype: DTypeLike | None = None,
        out: Out = None,
        *,
        field: str | None = None,
        encoder: CommandEncoder | None = None,
    ) -> Result:
        """A buffer of the running sums. Those of integers have 64 bits, unless `dtype` or `out` has 32."""
        return summing.cumsum(Call(self, "scanning", field, encoder), axis, dtype, out)

    def histogram(
        self,
        bins: int | ArrayLike | str = 10,
        range: tuple[float, float] | None = None,
        density: bool | None = None,
        weights: ArrayLike | None = None,
        *,
        field: str | None = None,
        out: Buffer | None = None,
        encoder: CommandEncoder | None = None,
    ) -> tuple[Result, NDArray[Any]]:
        """The counts and the edges of the bins, as `np.histogram` gives them. `out` takes the counts."""
        return summing.histogram(Call(self, "counting", field, encoder), bins, range, density, weights, out)

    def sort(
        self,
        axis: int = -1,
        kind: str | None = None,
        order: str | list[str] | None = None,
        *,
        stable: bool | None = None,
        field: str | None = None,
        encoder: CommandEncoder | None = None,
    ) -> None:
        """Sort in place, stably, with NaN last. Records move whole, into the order of their `field`."""
        ordering.sort(Call(self, "sorting", field, encoder), axis, kind, order, stable)

    def argsort(
        self,
        axis: int | None = -1,
        kind: str | None = None,
        order: str | list[str] | None = None,
        *,
        stable: bool | None = None,
        field: str | None = None,
        out: Buffer | None = None,
        encoder: CommandEncoder | None = None,
    ) -> Buffer:
        """A buffer of the u32 indices that would sort the values. Equal values keep their order."""
        return ordering.argsort(Call(self, "sorting", field, encoder), axis, kind, order, stable, out)

    def compress(
        self,
        condition: ArrayLike,
        axis: int | None = None,
        out: Buffer | None = None,
        *,
        count: Buffer | None = None,
        field: str | None = None,
        encoder: CommandEncoder | None = None,
    ) -> Buffer:
        """A buffer of the values, or with `axis=0` the rows, whose `condition` is not zero.

        With a buffer for `count`, nothing waits: that gets their number, and `out` has room for them all.
        """
        return ordering.compress(Call(self, "compressing", field, encoder), condition, axis, out, count)

    def copy(
        self, *, field: str | None = None, out: Buffer | None = None, encoder: CommandEncoder | None = None
    ) -> Buffer:
        """A buffer with the same values, or with those of one field side by side."""
        return assigning.copy(Call(self, "copying", field, encoder), out)

    def fill(self, value: Data, *, field: str | None = None, encoder: CommandEncoder | None = None) -> None:
        """Set every value, vector or record to `value`."""
        assigning.assign(Call(self, "filling", field, encoder), ..., value)

    def __setitem__(self, index: Index, value: Data) -> None:
        """Assign as numpy does. Only the rows that the first index picks are touched."""
        field, index = (index, ...) if isinstance(index, str) else (None, index)
        assigning.assign(Call(self, "assigning to", field, None), index, value)


def _on_host(value: object) -> object:
    return value.read() if isinstance(value, Numerics) else value
