"""Rays from numpy to numpy, and builds, against Embree on one thread."""

from functools import partial

import numpy as np

from ..support import scenes
from . import ray_scenes
from .harness import Row, wait


def rows(dev, peer):
    scene = ray_scenes.model()
    name, vertices, faces, _ = scene
    tlas, embree = scene.on(dev), scenes.Embree(vertices, faces)
    tolerance = 1e-4 * scenes.bounding_sphere(vertices)[1]

    def agree(hits, expected):
        if isinstance(expected, dict):
            return scenes.agreement(hits, expected, tolerance) > 0.9999
        return np.mean(hits.hit == (expected >= 0)) > 0.9999

    for kind, *rays, any_hit in ray_scenes.ray_sets(scene, tlas, 1_000_000):
        theirs = partial(embree.scene.run, *rays, query="OCCLUDED") if any_hit else partial(embree.trace, *rays)
        yield Row(
            f"{name}, {kind} ray, numpy to numpy",
            partial(tlas.trace, *rays, any_hit=any_hit),
            theirs,
            agree,
            1,
            len(rays[0]),
            "embreex",
        )

    few = scenes.random_rays(vertices, 16)

    def build():
        blas = dev.blas(vertices, faces)
        wait(dev)
        return blas

    yield Row(
        f"{name}, BLAS from numpy",
        build,
        lambda: scenes.Embree(vertices, faces).trace(*few),  # Embree builds at its first ray
        lambda blas, expected: agree(dev.tlas([blas]).trace(*few), expected),
        peer_name="embreex",
    )
