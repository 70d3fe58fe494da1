"""`traceWorld`: one WGSL function over two ways of finding what a ray meets."""

from string import Template
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..rhi.arguments import parse
from ..spec import descriptors as d
from ..spec.presentation import Presentable
from .kernels import shader_source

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

    def __init__(self, rows: NDArray[Any], traversal: str, caveat: str | None) -> None:
        self.traversal, self.caveat = traversal, caveat
        self.status: NDArray[np.uint32] = rows["status"]
        self.hit: NDArray[np.bool_] = self.status == STATUSES.index("hit")
        self.t = np.where(self.hit, rows["t"], np.float32(np.inf))
        self.object = np.where(self.hit, rows["object"].astype(np.int32), -1)
        self.normal: NDArray[np.float32] = rows["normal"]
