"""The scenes and rays of the ray benchmarks."""

from typing import NamedTuple

import numpy as np

import forgeax_lab as fx

from ..support import scenes


class Scene(NamedTuple):
    name: str
    vertices: np.ndarray
    faces: np.ndarray
    transforms: np.ndarray

    def on(self, dev):
        return dev.tlas({"blas": dev.blas(self.vertices, self.faces), "transform": self.transforms})


def model():
    if scenes.data_file("stanford-bunny.obj"):
        return Scene("bunny", *scenes.outside_mesh("stanford-bunny.obj"), np.eye(4)[None])
    torus = fx.Mesh.torus(segments=264)
    return Scene("torus", torus.positions, torus.faces, np.eye(4)[None])


def subdivided(scene):
    from trimesh.remesh import subdivide

    vertices, faces = subdivide(*subdivide(scene.vertices, scene.faces))
    return scene._replace(name="1.1 M triangles", vertices=vertices.astype("f4"), faces=faces.astype("u4"))


def instanced(scene):
    """10,000 copies, turned at random, in a cube that they fill loosely."""
    rng, (centre, radius) = np.random.default_rng(0), scenes.bounding_sphere(scene.vertices)
    places = rng.uniform(-25 * radius, 25 * radius, (10_000, 3))
    transforms = [
        fx.translation(at) @ fx.rotation(rng.normal(size=3), rng.uniform(0, 7)) @ fx.translation(-centre)
        for at in places
    ]
    return scene._replace(name="10,000 instances", transforms=np.array(transforms))


def ray_sets(scene, tlas, count):
    """(kind, origins, directions, any_hit). Shadow and diffuse rays leave the primary hits, in their order."""
    bounds, rng = tlas.statistics().bounds, np.random.default_rng(1)
    centre, radius = scenes.bounding_sphere(bounds)
    yield "primary", *scenes.primary_rays(bounds, count), False
    origins, directions = scenes.primary_rays(bounds, 3 * count)
    hits = tlas.trace(origins, directions)
    chosen = np.flatnonzero(hits.hit)[:count]
    hits, directions = hits[chosen], directions[chosen]
    a, b, c = scene.vertices[scene.faces[hits.primitive].T]
    normals = scenes.unit(
        np.einsum("nij,nj->ni", scene.transforms[:, :3, :3].astype("f4")[hits.instance], np.cross(b - a, c - a))
    )
    normals *= -np.sign((normals * directions).sum(axis=1, keepdims=True))
    points = (origins[chosen] + hits.t[:, None] * directions + 1e-4 * radius * normals).astype("f4")
    yield "shadow", points, scenes.unit(centre + radius * np.array([2, 3, 2]) - points).astype("f4"), True
    yield (
        "diffuse",
        points,
        scenes.unit(normals + scenes.unit(rng.standard_normal(normals.shape, "f4"))).astype("f4"),
        False,
    )
    yield "random", *scenes.random_rays(bounds, count), False
