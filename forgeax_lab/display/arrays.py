"""An array's values as named columns, for tables and plots."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .units import value_text


def columns(values: NDArray[Any], name: str = "") -> dict[str, NDArray[Any]]:
    """A flat column for each field, and for each component where the last axis is a short vector."""
    if values.dtype.names:
        return {
            key: column
            for field in values.dtype.names
            for key, column in columns(values[field], f"{name}.{field}".lstrip(".")).items()
        }
    if values.ndim == 2 and 1 < values.shape[1] <= 4:
        return {f"{name}.{axis}".lstrip("."): values[:, index] for index, axis in enumerate("xyzw"[: values.shape[1]])}
    return {name: values.reshape(math.prod(values.shape))}


def is_image(values: NDArray[Any]) -> bool:
    return (values.ndim == 2 and values.shape[1] > 4) or (
        values.ndim == 3 and values.shape[2] <= 4 and min(values.shape[:2]) > 4
    )


def statistics(column: NDArray[Any]) -> tuple[str, str, str, int, int]:
    """The least, mean and greatest of the finite values, and how many are NaN and infinite."""
    finite = column if (good := np.isfinite(column)).all() else column[good]
    nan = int(np.count_nonzero(np.isnan(column))) if finite.size < column.size else 0
    least, mean, most = map(value_text, (finite.min(), finite.mean(dtype="f8"), finite.max())) if finite.size else "---"
    return least, mean, most, nan, column.size - finite.size - nan
