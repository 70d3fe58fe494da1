"""What rays hit."""

from typing import Any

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
COLUMNS = ("hit", "t", "instance", "custom_index", "geometry", "primitive", "barycentrics", "front_face")


class Hits(Presentable):
    """One row for each ray, in the rays' own shape. On a miss `t` is infinite and the indices are -1."""

    dtype = HIT_DTYPE

    def __init__(self, rows: NDArray[Any]) -> None:
        if getattr(rows, "dtype", None) != HIT_DTYPE:
            raise invalid("making Hits", "an array of Hits.dtype", f"got {brief(rows)}")
        self.rows = rows

    @property
    def shape(self) -> tuple[int, ...]:
        return self.rows.shape

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, rays: Any) -> "Hits":
        return Hits(np.asarray(self.rows[rays]))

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
