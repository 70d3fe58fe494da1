"""Numbers as people read them."""

from collections.abc import Iterable
from itertools import islice

import numpy as np
from numpy.typing import ArrayLike


def size_text(nbytes: float) -> str:
    for unit in ("B", "KiB", "MiB", "GiB"):
        if nbytes < 1024 or unit == "GiB":
            break
        nbytes /= 1024
    return f"{nbytes:.4g} {unit}"


def time_unit(ns: float) -> tuple[float, str]:
    """How many nanoseconds the unit that suits `ns` has, and its name."""
    return next(((scale, name) for scale, name in ((1e9, "s"), (1e6, "ms"), (1e3, "µs")) if ns >= scale), (1.0, "ns"))


def time_text(ns: float) -> str:
    scale, name = time_unit(ns)
    return f"{ns / scale:.4g} {name}"


def rate_text(rate: float, noun: str) -> str:
    prefixes = (1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k")
    scale, prefix = next((step for step in prefixes if rate >= step[0]), (1, ""))
    return f"{rate / scale:.4g} {prefix}{' ' * bool(prefix and noun != 'B')}{noun}/s"


def count_text(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def number_text(value: float, digits: int = 3) -> str:
    """A number to so many significant digits, with an exponent only where it would be very long without."""
    rounded = float(f"{value:.{digits}g}")
    return f"{rounded:,.15g}"


def some(texts: Iterable[str], most: int) -> list[str]:
    """The first texts, and then how many are left out."""
    remaining = iter(texts)
    shown, rest = list(islice(remaining, most)), sum(1 for _ in remaining)
    return shown + [f"… and {rest:,} more"] * bool(rest)


def value_text(value: ArrayLike) -> str:
    """A number, or a short view of a small array or record."""
    array = np.asarray(value)
    if array.dtype.names and not array.ndim:
        return "{" + ", ".join(some((f"{name}: {value_text(array[name])}" for name in array.dtype.names), 4)) + "}"
    if not array.ndim:
        return f"{array.item():.6g}" if array.dtype.kind == "f" else str(array.item())
    return "[" + ", ".join([*map(value_text, array[:4]), *["…"] * (len(array) > 4)]) + "]"
