"""Mesh files, against trimesh."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import trimesh

import forgeax_lab as fx

from ..support.scenes import data_file
from .harness import Row


def theirs(path):
    return trimesh.load(path, process=False, force="mesh")


def agree(ours, peer):
    return np.allclose(ours.positions[ours.faces], peer.triangles, atol=1e-6)


def rows(dev, peer):
    with tempfile.TemporaryDirectory() as folder:
        paths = [path for name in ("stanford-bunny.obj", "spot_triangulated.obj") if (path := data_file(name))]
        for size, segments in (("small", 16), ("large", 500)):
            torus = fx.Mesh.torus(segments=segments)
            mesh = trimesh.Trimesh(torus.positions, torus.faces, process=False)
            for name, options in (
                ("obj", {}),
                ("ply", {}),
                ("text.ply", {"encoding": "ascii"}),
                ("stl", {}),
                ("glb", {"include_normals": True}),
                ("bare.glb", {"include_normals": False}),  # ours works out flat normals, and trimesh leaves them out
            ):
                if options.get("include_normals"):
                    mesh.vertex_normals = torus.normals
                mesh.export(path := Path(folder, f"{size}.{name}"), **options)
                paths.append(path)
        for path in paths:
            yield Row(
                f"load {path.name}", partial(fx.load_mesh, path), partial(theirs, path), agree, 2, peer_name="trimesh"
            )
