"""Points and boxes as text, with the digits that map coordinates need."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray


def point_text(point: NDArray[Any], decimals: int | None = None) -> str:
    """Without `decimals`: six digits, and at least thousandths."""
    values = point.tolist() if decimals is None else [round(value, decimals) + 0.0 for value in point.tolist()]
    digits = (max(6, len(str(int(abs(value)))) + (3 if decimals is None else decimals)) for value in values)
    return "[" + ", ".join(f"{value:.{min(count, 15)}g}" for value, count in zip(values, digits, strict=True)) + "]"


def bounds_text(bounds: NDArray[Any]) -> str:
    """A low and a high corner, to five digits of the box's size."""
    size = float(np.ptp(bounds.astype("f8"), axis=0).max())
    return " to ".join(point_text(corner, 4 - math.floor(math.log10(size)) if size else None) for corner in bounds)
