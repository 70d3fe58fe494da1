"""The lights and the cluster grid, in view space. Both are integers, so that the CPU's membership equals the GPU's."""

import math
from functools import cache, lru_cache

import numpy as np
from numpy.typing import NDArray

from ...spec.records import digest
from .profile import Profile

GRID = (16, 9, 64)
CLUSTERS, CAPACITY = math.prod(GRID), 1 << 20
UNITS = 512  # to a metre
NEAR, FAR, SLOPES = 0.5, 32.0, (0.8, 0.45)  # the slopes are the view's half width and height at a depth of 1
_GOLDEN = (math.sqrt(5) - 1) / 2


@cache
def cluster_boxes() -> NDArray[np.int64]:
    """The low and high corner of each cluster, x first and then y from the top. Slices thicken with depth."""
    offsets = np.array([[(corner >> axis) & 1 for corner in range(8)] for axis in range(3)])
    z, y, x = np.indices(GRID[::-1]).reshape(3, -1, 1) + offsets[:, None]
    depth = NEAR * (FAR / NEAR) ** (z / GRID[2])
    across, up = (2 * x / GRID[0] - 1) * SLOPES[0] * depth, (1 - 2 * y / GRID[1]) * SLOPES[1] * depth
    corners = (np.stack([across, up, depth], -1) * UNITS).round(6)
    return np.stack([np.floor(corners.min(axis=1)), np.ceil(corners.max(axis=1))], axis=1).astype(np.int64)


def lights_at(count: int, frame: int, profile: Profile) -> NDArray[np.int64]:
    """A row of x, y, depth and radius for each light. Each reaches about 60% of the clusters, so that 128 fit the
    index list and 256 do not.
    """
    rows = []
    for light in range(count):
        with profile.span("place a light"):
            turn, spread = 2 * math.pi * (light * _GOLDEN + frame / 240), math.sqrt((light + 0.5) / count)
            place = 4.5 * spread * math.cos(turn), -0.9 + 0.2 * math.sin(3 * turn), 5.5 + 3.5 * spread * math.sin(turn)
        with profile.span("pack a light"):
            rows.append([round(UNITS * number) for number in (*place, 1.0 + math.hypot(*place) * 0.92)])
    return np.array(rows, np.int64)


def membership(lights: NDArray[np.int64]) -> tuple[NDArray[np.uint32], NDArray[np.uint32]]:
    """Where each cluster's lights begin, with the total last; and those lights, as far as they fit."""
    low, high = cluster_boxes().swapaxes(0, 1)
    distances = sum(
        (np.clip(lights[:, axis], low[:, axis, None], high[:, axis, None]) - lights[:, axis]) ** 2 for axis in range(3)
    )
    reached = distances <= lights[:, 3] ** 2
    return np.append(0, reached.sum(axis=1).cumsum()).astype("u4"), np.nonzero(reached)[1][:CAPACITY].astype("u4")


def outcome(starts: NDArray[np.uint32], indices: NDArray[np.uint32]) -> tuple[str, bool]:
    """A membership's SHA-256, and whether it overflowed."""
    return digest(np.concatenate([starts, indices]).astype("<u4")), bool(starts[-1] > CAPACITY)


@lru_cache(16)
def outcome_on_cpu(count: int, frames: int) -> tuple[str, bool]:
    """That of a run's last frame."""
    return outcome(*membership(lights_at(count, frames - 1, Profile())))
