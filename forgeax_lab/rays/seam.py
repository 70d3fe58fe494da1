"""`traceWorld`: one WGSL function over two ways of finding what a ray meets."""

from functools import cached_property
from string import Template
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..rhi.extension import parse
from ..spec import descriptors as d
from ..spec.presentation import Presentable
from .hits import RayIndex
from .sources import shader_source

LANES = ("ray-query", "global-sdf")
STATUSES = ("miss", "hit", "negative start", "step budget", "missing field", "outside region")
ENABLE = "enable wgpu_ray_query;"


def world_traversal_wgsl(traversal: str, group: int = 1) -> str:
    """WGSL to put before a shader. It declares `traceWorld`, and a world's two bindings in `group`."""
    doing = "writing traceWorld"
    traversal, group = parse(LANES, traversal, doing, "traversal"), parse(d.U32, group, doing, "group")
    lane = Template(shader_source(f"world_{traversal.replace('-', '_')}")).substitute(group=group)
    return f"{ENABLE}\n" * (traversal == "ray-query") + f"{shader_source('world')}\n{lane}\n"


class WorldHits(Presentable):
    """What `traceWorld` gave for each ray. Without a hit, `t` is infinite and `object` is -1.

    `status` indexes `WorldHits.statuses`, and `caveat` says how the lane that was used can be wrong.
    """

    statuses = STATUSES
    traversal: str
    caveat: str | None

    def __init__(self, rows: NDArray[Any], traversal: str, caveat: str | None) -> None:
        self._rows, self.traversal, self.caveat = rows, traversal, caveat

    @property
    def shape(self) -> tuple[int, ...]:
        return self._rows.shape

    def __len__(self) -> int:
        return len(self._rows)

    def __bool__(self) -> bool:
        return bool(self.hit)

    def __getitem__(self, rays: RayIndex) -> "WorldHits":
        return WorldHits(np.asarray(self._rows[rays]), self.traversal, self.caveat)

    @property
    def status(self) -> NDArray[np.uint32]:
        return self._rows["status"]

    @cached_property
    def hit(self) -> NDArray[np.bool_]:
        """Whether `status` is 1. A ray that gave up has no hit either, so only `status == 0` shows a clear path."""
        return np.equal(self.status, STATUSES.index("hit"))

    @cached_property
    def t(self) -> NDArray[np.float32]:
        """The distance, in lengths of the ray's direction."""
        return np.where(self.hit, self._rows["t"], np.float32(np.inf))

    @cached_property
    def object(self) -> NDArray[np.int32]:
        """The object's place in the world's list."""
        return np.where(self.hit, self._rows["object"].astype(np.int32), -1)

    @property
    def normal(self) -> NDArray[np.float32]:
        """The surface's unit normal, on the side that faces the ray."""
        return self._rows["normal"]
