import json

import numpy as np
import pytest

import forgeax_lab as fx

from ..support.scenes import needed_file

NAMES = ["uv", *(f"uv{n}" for n in range(1, 8))]


def showing(dev, count, topology="triangle-list", place="position"):
    """A pipeline that reads `count` sets, and shows the one that `which` picks."""
    inputs = "".join(
        f", @location({location}) {name}: vec2f"
        for location, name in zip((2, *range(6, 13)), NAMES[:count], strict=False)
    )
    return dev.pipeline(
        f"""@group(0) @binding(0) var<uniform> which: u32;
        struct Out {{ @builtin(position) at: vec4f, @location(0) uv: vec2f }}
        @vertex fn v(@builtin(vertex_index) i: u32, @location(0) position: vec3f{inputs}) -> Out {{
            var sets = array({", ".join(NAMES[:count])});
            return Out(vec4({place}, 1.0), sets[which]);
        }}
        @fragment fn f(in: Out) -> @location(0) vec4f {{ return vec4(in.uv, 0.0, 1.0); }}""",
        topology=topology,
    )


def triangle(sets):
    points = np.array([(-1, -1, 0), (3, -1, 0), (-1, 3, 0)])
    return fx.Mesh(points, color=np.ones((3, 3)), **{NAMES[n]: points[:, :2] + 10 * (n + 1) for n in sets})


def drawn(pipeline, mesh, which):
    return pipeline.render(mesh, which=which, size=(2, 2), format="rgba32float").read()[..., :2]


CENTRES = np.array([[(-0.5, 0.5), (0.5, 0.5)], [(-0.5, -0.5), (0.5, -0.5)]])


@pytest.mark.parametrize("wanted", range(1, 9))
def test_every_pair_of_set_counts(dev, wanted):
    pipeline = showing(dev, wanted)
    for has in range(9):
        mesh = triangle(range(has))
        for which in range(wanted):
            assert np.allclose(
                drawn(pipeline, mesh, which), (CENTRES + 10 * min(which + 1, has)) * bool(has), atol=1e-4
            )


def test_a_gap_reads_the_set_before_it(dev):
    pipeline, mesh = showing(dev, 5), triangle([0, 3])
    assert [round(float(drawn(pipeline, mesh, which).mean())) for which in range(5)] == [10, 10, 10, 40, 40]


def test_a_real_file_with_two_sets(dev):
    path = needed_file("two-uv-sets/MorphStressTest.gltf")
    root, data = json.loads(path.read_text()), path.with_suffix(".bin").read_bytes()

    def column(index):
        accessor = root["accessors"][index]
        start = root["bufferViews"][accessor["bufferView"]].get("byteOffset", 0) + accessor.get("byteOffset", 0)
        return np.frombuffer(data, "<f4", 2 * accessor["count"], start).reshape(-1, 2)

    primitives = root["meshes"][0]["primitives"]
    sets = [np.concatenate([column(p["attributes"][f"TEXCOORD_{n}"]) for p in primitives]) for n in range(2)]
    assert not np.array_equal(*sets)
    mesh, count = fx.load_mesh(path), len(sets[0])
    pipeline = showing(dev, 3, "point-list", f"(f32(i) + 0.5) / {count} * 2 - 1, 0, 0")  # a pixel for each vertex
    for which in range(3):
        image = pipeline.render(mesh, which=which, size=(count, 1), format="rgba32float").read()
        assert np.allclose(image[0, :, :2], sets[min(which, 1)], atol=1e-6)
