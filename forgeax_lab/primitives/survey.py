"""What a repr or a plot says of a whole column."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..rhi.extension import read
from .column import Column
from .workspace import workspace

_STRETCHES, _ITEMS = 1024, 8
_STATE = np.dtype([*((name, "u4") for name in ("least", "most", "nan", "inf")), ("small", "f4"), ("large", "f4")])


class Survey(NamedTuple):
    """Of each of some equal stretches, the `least` and `most` finite value or else NaN, and whether any is `odd`."""

    least: NDArray[np.float64]
    most: NDArray[np.float64]
    odd: NDArray[np.bool_]
    total: float  # of the finite values
    size: int
    nan: int
    inf: int
    dtype: np.dtype[Any]

    @property
    def finite(self) -> int:
        return self.size - self.nan - self.inf

    @property
    def ends(self) -> tuple[float, float]:
        return float(np.fmin.reduce(self.least)), float(np.fmax.reduce(self.most))


def _numbers(keys: NDArray[np.uint32], dtype: np.dtype[Any]) -> NDArray[np.float64]:
    """Undo `ordered` of shaders/order.wgsl."""
    if dtype.kind != "f":
        return keys.astype(np.float64) + np.iinfo(dtype).min
    signed = keys.astype(np.int64) - 2**31
    return np.sign(signed) * np.abs(signed).clip(0, 0x7F800000).astype("u4").view("f4").astype(np.float64)


def survey(column: Column, timeout: float | None = None) -> Survey:
    """Go through all of the column on the device, and wait for that."""
    space = workspace(column.buffer)
    files = "no_subgroups", "group", "folds/survey", "reduce"
    kernels, threads, bindings = space.over(column, _ITEMS, *files, groups=_STRETCHES)
    found = np.empty(threads // space.tuning.threads, _STATE)
    parts = space.scratch("parts", found.nbytes, own=True)
    kernels.run(None, "fold_parts", threads, parts=parts, **bindings)
    read(parts, 0, found.view(np.uint8), timeout)
    has_finite = found["least"] <= found["most"]
    least, most = (np.where(has_finite, _numbers(found[end], column.dtype), np.nan) for end in ("least", "most"))
    total = float(found["small"].sum(dtype="f8") + found["large"].sum(dtype="f8") * 2.0**64)
    nan, inf = int(found["nan"].sum()), int(found["inf"].sum())
    return Survey(least, most, found["nan"] + found["inf"] > 0, total, column.words, nan, inf, column.dtype)
