"""Meshes, rays, and answers from outside the lab: Embree, and a brute force in float64."""

import os
from pathlib import Path

import numpy as np


def data_file(name):
    """A file of the outside test data, or None where there is none."""
    path = Path(os.environ.get("FORGEAX_LAB_TEST_DATA", "/nonexistent"), name)
    return path if path.exists() else None


def needed_file(name):
    import pytest

    return data_file(name) or pytest.skip("FORGEAX_LAB_TEST_DATA does not have it")


def outside_mesh(name):
    import trimesh

    mesh = trimesh.load(data_file(name), process=False, force="mesh")
    return np.asarray(mesh.vertices, "f4"), np.asarray(mesh.faces, "u4")


def bounding_sphere(vertices):
    low, high = vertices.min(axis=0).astype("f8"), vertices.max(axis=0).astype("f8")
    return (low + high) / 2, np.linalg.norm(high - low) / 2


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def random_rays(vertices, count, seed=0):
    """From the bounding sphere to uniform points in the bounding box."""
    rng = np.random.default_rng(seed)
    centre, radius = bounding_sphere(vertices)
    origins = centre + radius * unit(rng.normal(size=(count, 3)))
    targets = rng.uniform(vertices.min(axis=0), vertices.max(axis=0), (count, 3))
    return origins.astype("f4"), unit(targets - origins).astype("f4")


def primary_rays(vertices, count):
    """From a pinhole 2.5 bounding radii from the centre, row by row."""
    centre, radius = bounding_sphere(vertices)
    x, y = np.meshgrid(*[np.linspace(-0.28, 0.28, round(count**0.5))] * 2)
    directions = unit(np.stack([x, -y, -np.ones_like(x)], axis=-1).reshape(-1, 3))
    return np.tile(centre + np.array([0, 0, 2.5 * radius]), (len(directions), 1)).astype("f4"), directions.astype("f4")


class Embree:
    def __init__(self, vertices, faces):
        from embreex import mesh_construction, rtcore_scene

        self.scene = rtcore_scene.EmbreeScene()
        self.mesh = mesh_construction.TriangleMesh(self.scene, np.asarray(vertices, "f4"), np.asarray(faces, "i4"))

    def trace(self, origins, directions):
        """A dict with primID (-1 on a miss), tfar, u and v."""
        return self.scene.run(origins, directions, output=1)


def agreement(hits, embree, tolerance):
    """The share of rays on which hit, primitive and distance all agree."""
    hit = embree["primID"] >= 0
    close = np.abs(np.where(hit, hits.t, 0) - np.where(hit, embree["tfar"], 0)) <= tolerance
    return float(((hits.hit == hit) & (hits.primitive == embree["primID"]) & close).mean())


def brute_force(triangles, origins, directions):
    """Möller-Trumbore in float64, for every ray and triangle: t (inf on a miss), u, v, and whether it is the front."""
    a, b, c = np.asarray(triangles, "f8").transpose(1, 0, 2)[:, None]
    origins, directions = (np.asarray(rays, "f8")[:, None] for rays in (origins, directions))
    across, offset = np.cross(directions, c - a), origins - a
    determinant, up = ((b - a) * across).sum(-1), np.cross(offset, b - a)
    with np.errstate(all="ignore"):
        u, v, t = ((x * y).sum(-1) / determinant for x, y in ((offset, across), (directions, up), (c - a, up)))
        inside = (u >= 0) & (v >= 0) & (u + v <= 1) & (t >= 0)
    return np.where(inside, t, np.inf), u, v, determinant > 0


def placed(mesh, transform):
    """A mesh's triangles in the world, in float64."""
    return (mesh.positions.astype("f8") @ transform[:3, :3].T + transform[:3, 3])[mesh.faces]
