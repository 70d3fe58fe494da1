"""What rays hit."""

from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..spec.errors import brief, invalid
from ..spec.presentation import Presentable

HIT_DTYPE = np.dtype(
    [
        ("t", "<f4"),
        *((name, "<i4") for name in ("instance", "custom_index", "geometry", "primitive")),
        ("front_face", "<u4"),
        ("barycentrics", "<f4", (2,)),
    ]
)
RayIndex: TypeAlias = Any  # whatever numpy takes as an index into the rays' shape
Evidence = Literal["portable-compute", "driver-re-execution"]
COLUMNS = ("hit", "t", "instance", "custom_index", "geometry", "primitive", "barycentrics", "front_face")


class Hits(Presentable):
    """One row for each ray, in the rays' own shape. On a miss `t` is infinite and the indices are -1.

    `evidence` says whether the lab's own shaders found them or the driver's ray tracing.
    """

    dtype = HIT_DTYPE

    def __init__(self, rows: NDArray[Any], evidence: Evidence = "portable-compute") -> None:
        if getattr(rows, "dtype", None) != HIT_DTYPE:
            raise invalid("making Hits", "an array of Hits.dtype", f"got {brief(rows)}")
        self.rows, self.evidence = rows, evidence

    @property
    def shape(self) -> tuple[int, ...]:
        return self.rows.shape

    def __len__(self) -> int:
        return len(self.rows)

    def __bool__(self) -> bool:
        return bool(self.hit)

    def __getitem__(self, rays: RayIndex) -> "Hits":
        return Hits(np.asarray(self.rows[rays]), self.evidence)

    @property
    def hit(self) -> NDArray[np.bool_]:
        return self.instance >= 0

    @property
    def t(self) -> NDArray[np.float32]:
        """The distance, in lengths of the ray's direction."""
        return self.rows["t"]

    @property
    def instance(self) -> NDArray[np.int32]:
        return self.rows["instance"]

    @property
    def custom_index(self) -> NDArray[np.int32]:
        return self.rows["custom_index"]

    @property
    def geometry(self) -> NDArray[np.int32]:
        return self.rows["geometry"]

    @property
    def primitive(self) -> NDArray[np.int32]:
        """The triangle's number within its geometry."""
        return self.rows["primitive"]

    @property
    def barycentrics(self) -> NDArray[np.float32]:
        """The weights of the triangle's vertices 1 and 2."""
        return self.rows["barycentrics"]

    @property
    def front_face(self) -> NDArray[np.bool_]:
        """Whether the ray sees the vertices run counter-clockwise, in the BLAS's own space."""
        return np.not_equal(self.rows["front_face"], 0)

    def agrees_with(self, other: "Hits", rtol: float = 1e-4, atol: float = 0.0) -> NDArray[np.bool_]:
        """For each ray, whether both miss, or hit the same triangle at nearly the same distance."""
        if not isinstance(other, Hits) or other.shape != self.shape:
            raise invalid("comparing hits", f"Hits of shape {self.shape}", f"got {brief(other)}")
        same = (self.instance == other.instance) & (self.geometry == other.geometry)
        return same & (self.primitive == other.primitive) & np.isclose(self.t, other.t, rtol, atol)


class AllHits(Presentable):
    """Every hit of each ray, nearest first.

    `count` has the rays' shape, and `[ray]` gives one ray's `Hits`. `flat` has them all, ray after ray, and `ray` the
    flat index of the ray that each belongs to.
    """

    count: NDArray[np.int64]
    flat: Hits
    ray: NDArray[np.intp]

    def __init__(self, count: NDArray[np.int64], rows: NDArray[Any]) -> None:
        self.count, self.ray = count, np.repeat(np.arange(count.size), count.ravel())
        self.flat = Hits(rows[np.lexsort((rows["primitive"], rows["instance"], rows["t"], self.ray))])
        self._ends = count.cumsum().reshape(count.shape)

    def __len__(self) -> int:
        return len(self.count)

    def __bool__(self) -> bool:
        return bool(self.count)

    def __getitem__(self, ray: RayIndex) -> Hits:
        end, count = self._ends[ray], self.count[ray]
        if np.ndim(end):
            expected = f"the index of one ray in {self.count.shape}"
            raise invalid("indexing AllHits", expected, "for many, use .flat and .ray")
        return self.flat[end - count : end]
