"""Where, and by how much, a result differs from its reference."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..rhi.extension import parse
from ..spec import descriptors as d
from ..spec.aliases import Data
from ..spec.errors import brief, invalid, suggest
from ..spec.presentation import Presentable, present
from ..wgsl.host.convert import as_array, as_pixels
from .texture import Texture

if TYPE_CHECKING:
    from matplotlib.axes import Axes

DOING = "comparing with a reference"
_RTOL = {2: 2e-3, 4: 1e-5, 8: 1e-12}  # by a float's bytes
_ATOL_SAMPLE = 10_000


@dataclass(frozen=True, eq=False)
class Field:
    """One array of a comparison. `error` is infinite where only one side is NaN or infinite."""

    got: NDArray[Any]
    want: NDArray[Any]
    error: NDArray[np.float64]
    mask: NDArray[np.bool_]
    atol: float
    rtol: float

    @cached_property
    def count(self) -> int:
        return int(np.count_nonzero(self.mask))


class Miss(NamedTuple):
    field: str
    at: tuple[int, ...]
    got: Any
    want: Any
    error: float


@dataclass(frozen=True, eq=False, repr=False)
class Diff(Presentable):
    """True if every value is within its tolerance. `fields` has one entry, "", unless the data is records."""

    fields: Mapping[str, Field]
    label: str = ""

    @property
    def count(self) -> int:
        """How many values differ."""
        return sum(field.count for field in self.fields.values())

    @property
    def size(self) -> int:
        return sum(field.mask.size for field in self.fields.values())

    @property
    def ok(self) -> bool:
        return not self.count

    def __bool__(self) -> bool:
        return self.ok

    @property
    def max_error(self) -> float:
        return max(float(field.error.max(initial=0)) for field in self.fields.values())

    @property
    def mask(self) -> NDArray[np.bool_]:
        """Where they differ. For records, which rows do."""
        if "" in self.fields:
            return self.fields[""].mask
        return np.any([f.mask.any(axis=tuple(range(1, f.mask.ndim))) for f in self.fields.values()], axis=0)

    def worst(self, count: int = 8) -> list[Miss]:
        """The largest differences that are beyond the tolerance."""
        found = []
        for name, field in self.fields.items():
            places = np.flatnonzero(field.mask)
            if len(places) > count:
                places = np.sort(places[np.argpartition(-field.error.ravel()[places], count)[:count]])
            for place in places:
                at = tuple(map(int, np.unravel_index(place, field.mask.shape)))
                found.append(Miss(name, at, field.got[at].item(), field.want[at].item(), float(field.error[at])))
        return sorted(found, key=lambda miss: -miss.error)[:count]

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the differences with matplotlib, and return the axes."""
        return present("plot", self, ax=ax)


def _pairs(got: NDArray[Any], want: Any, path: str) -> Iterator[tuple[str, NDArray[Any], NDArray[Any]]]:
    if not isinstance(want, Mapping):
        want = as_array(want, DOING, "reference")
    names = tuple(want) if isinstance(want, Mapping) else want.dtype.names
    if bool(names) != bool(got.dtype.names) or names == ():
        raise invalid(DOING, "records on both sides or on neither", f"got {brief(got)} and {brief(want)}")
    if names is None:
        yield path, got, want
    for name in names or ():
        if name not in (known := got.dtype.names or ()):
            raise invalid(DOING, "the result's own fields", f"got {brief(name)}; {suggest(name, known)}")
        yield from _pairs(got[name], want[name], f"{path}.{name}".lstrip("."))


def _field(
    got: NDArray[Any], want: NDArray[Any], atol: float | None, rtol: float | None, coarse: float | None
) -> Field:
    if want.ndim and want.shape != got.shape:
        cure = "; is one transposed?" if want.shape == got.shape[::-1] else ""
        raise invalid(DOING, f"a reference of shape {got.shape}, or one number", f"got shape {want.shape}{cure}")
    want = np.broadcast_to(want, got.shape)
    if atol is None and rtol is None and got.dtype.kind == "f":
        rtol = coarse or _RTOL[min(got.itemsize, want.itemsize if want.dtype.kind == "f" else 8, 8)]
        sizes = np.abs(want.flat[:: want.size // _ATOL_SAMPLE + 1].astype("f8"))
        sizes = sizes[(sizes > 0) & (sizes < np.inf)]
        atol = rtol / 10 * float(np.median(sizes)) if sizes.size else 0.0
    with np.errstate(all="ignore"):
        error = np.abs(np.atleast_1d(np.subtract(got, want, dtype="f8"))).reshape(got.shape)
        mask = np.asarray(error > (atol or 0) + rtol * np.abs(want, dtype="f8") if rtol else error > (atol or 0))
    if got.dtype.kind != "f" and not (atol or rtol):
        mask = np.asarray(got != want)  # float64 cannot tell large integers apart
    if (odd := ~np.isfinite(error)).any():
        mask[odd] = (got[odd] != want[odd]) & ~(np.isnan(got[odd]) & np.isnan(want[odd]))
        error[odd] = np.where(mask[odd], np.inf, 0)
    return Field(got, want, error, mask, atol or 0.0, rtol or 0.0)


def _like_images(got: NDArray[Any], want: NDArray[Any]) -> NDArray[Any]:
    """The channels that the reference has."""
    if got.ndim < 3:
        return got
    if want.shape == got.shape[:-1] and got.shape[-1] == 1:
        return got[..., 0]
    return got[..., :3] if want.shape == (*got.shape[:-1], 3) and got.shape[-1] == 4 else got


def _step(source: object, levels: NDArray[Any], floats: NDArray[Any]) -> float:
    """One level of `source` as a share of white, if it is a picture that `floats` from 0 to 1 stand for. Otherwise 0.

    An array does not say whether it is a picture, so it is one unless it compares sensibly as whole numbers.
    """
    if levels.dtype.kind not in "iu" or levels.itemsize > 2 or floats.dtype.kind != "f" or (floats > 2).any():
        return 0.0
    step = 1 / np.iinfo(levels.dtype).max
    if isinstance(source, Texture):
        return step * ("norm" in source.format)
    if hasattr(source, "get_context"):  # a canvas
        return step
    if levels.ndim <= levels.itemsize or (floats < -2).any():
        return 0.0
    return step * bool((levels > 2).any() or (levels < -2).any() or (floats != np.rint(floats)).any())


def _hdr_values(result: Any, reference: Any) -> tuple[Any, Any, float | None]:
    """An HDR canvas as its floats, unless the other side is integers. The third is the `rtol` of half precision."""
    sides = [result, reference]
    formats = [side.hdr if hasattr(side, "get_context") and hasattr(side, "hdr") else None for side in sides]
    if not any(formats) or isinstance(reference, Mapping):
        return result, reference, None
    if not all(formats):
        other = formats.index(None)
        if as_array(as_pixels(sides[other]), DOING, ("result", "reference")[other]).dtype.kind != "f":
            return result, reference, None
    result, reference = (side.read(hdr=True) if format else side for side, format in zip(sides, formats, strict=True))
    return result, reference, _RTOL[2] if "rgba16float" in formats else None


def diff(result: ArrayLike, reference: Data, *, atol: float | None = None, rtol: float | None = None) -> Diff:
    """Compare a buffer, texture, canvas or array with a reference. A value differs by more than `atol + rtol *
    |reference|`.

    Without either, integers must be equal, and float32 gets an `rtol` of 1e-5 and an `atol` of a millionth of the
    reference's median size. Floats from 0 to 1 may stand for an 8-bit picture, within one step. NaN equals NaN.
    A canvas with `hdr` is compared by its floats, unless the other side is integers.
    """
    atol = None if atol is None else parse(d.REAL, atol, DOING, "atol")
    rtol = None if rtol is None else parse(d.REAL, rtol, DOING, "rtol")
    if (atol or 0) < 0 or (rtol or 0) < 0:
        raise invalid(DOING, "tolerances of 0 or more", f"got atol={atol} and rtol={rtol}")
    fields = {}
    result, reference, coarse = _hdr_values(result, reference)
    for name, got, want in _pairs(as_array(as_pixels(result), DOING, "result"), as_pixels(reference), ""):
        step = 0.0
        if not name:
            got, want = _like_images(got, want), _like_images(want, got)
            if step := _step(result, got, want):
                got = np.maximum(got * step, -1)
            elif step := _step(reference, want, got):
                want = np.maximum(want * step, -1)
        allowed = step * (1 + 1e-6) if step and atol is None and rtol is None else atol
        fields[name] = _field(got, want, allowed, rtol, coarse)
    return Diff(fields, str(getattr(result, "label", "")))
