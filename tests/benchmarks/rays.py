"""Rays from numpy to numpy, and builds, against Embree on one thread."""

from functools import partial

import forgeax_lab as fx

from ..support import scenes
from .harness import Row, wait


def rows(dev, peer):
    if scenes.data_file("stanford-bunny.obj"):
        name, (vertices, faces) = "bunny", scenes.outside_mesh("stanford-bunny.obj")
    else:
        torus = fx.Mesh.torus(segments=264)
        name, vertices, faces = "torus", torus.positions, torus.faces
    tlas, embree = dev.tlas([dev.blas(vertices, faces)]), scenes.Embree(vertices, faces)
    tolerance = 1e-4 * scenes.bounding_sphere(vertices)[1]

    def agree(hits, expected):
        return scenes.agreement(hits, expected, tolerance) > 0.9999

    for kind, make in (("primary", scenes.primary_rays), ("random", scenes.random_rays)):
        rays = make(vertices, 1_000_000)
        yield Row(
            f"{name}, 1 M {kind} rays",
            partial(tlas.trace, *rays),
            partial(embree.trace, *rays),
            agree,
            1,
            peer_name="embreex",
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
