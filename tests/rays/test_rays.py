import numpy as np
import pytest

import forgeax_lab as fx

from ..support import scenes
from ..support.checks import raises

DOWN = (0, -1, 0)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["stanford-bunny.obj", "spot_triangulated.obj"])
@pytest.mark.parametrize("rays", [scenes.random_rays, scenes.primary_rays])
def test_a_million_rays_agree_with_embree(dev, name, rays):
    pytest.importorskip("embreex")
    scenes.needed_file(name)
    vertices, faces = scenes.outside_mesh(name)
    origins, directions = rays(vertices, 1_000_000)
    hits = dev.tlas([fx.Instance(dev.blas(vertices, faces))]).trace(origins, directions)
    expected = scenes.Embree(vertices, faces).trace(origins, directions)
    assert 0.2 < hits.hit.mean() < 0.8
    assert scenes.agreement(hits, expected, 1e-4 * scenes.bounding_sphere(vertices)[1]) > 0.9999


def test_instances_agree_with_a_brute_force(dev):
    rng = np.random.default_rng(1)
    meshes = [fx.Mesh.torus(segments=10), fx.Mesh.cube(0.5)]
    blases = [dev.blas(mesh) for mesh in meshes]
    transforms = [
        fx.translation(rng.uniform(-1, 1, 3))
        @ fx.rotation(rng.normal(size=3), rng.uniform(0, 6))
        @ fx.scaling(rng.uniform(0.5, 2, 3) * rng.choice([-1, 1], 3))
        for _ in range(12)
    ]
    tlas = dev.tlas([fx.Instance(blases[n % 2], m, custom_index=100 + n) for n, m in enumerate(transforms)])
    parts = [scenes.placed(meshes[n % 2], m) for n, m in enumerate(transforms)]
    owner, primitive = np.array([(n, p) for n, part in enumerate(parts) for p in range(len(part))]).T
    origins, directions = scenes.random_rays(np.concatenate(parts).reshape(-1, 3), 3000)
    hits = tlas.trace(origins, 3 * directions)

    t, u, v, front = scenes.brute_force(np.concatenate(parts), origins, 3 * directions)
    hit, nearest = np.isfinite(t).any(axis=1), t.argmin(axis=1)
    pick = np.flatnonzero(hit), nearest[hit]
    mirrored = np.array([np.linalg.det(m) < 0 for m in transforms])[owner[pick[1]]]
    assert np.array_equal(hits.hit, hit)
    assert 0.2 < hit.mean() < 0.8
    np.testing.assert_allclose(hits.t, t.min(axis=1), rtol=1e-4)
    assert np.array_equal(hits.instance[hit], owner[pick[1]])
    assert np.array_equal(hits.custom_index[hit], 100 + owner[pick[1]])
    assert np.array_equal(hits.primitive[hit], primitive[pick[1]])
    assert np.array_equal(hits.front_face[hit], front[pick] ^ mirrored)
    np.testing.assert_allclose(hits.barycentrics[hit], np.stack([u[pick], v[pick]], axis=1), atol=2e-3)
    assert set(hits.primitive[~hit]) == {-1}


@pytest.fixture
def floors(dev):
    """Three floors at heights 0, 1 and 2, with masks 1, 2 and 4."""
    heights = [fx.translation((0, y, 0)) for y in range(3)]
    return dev.tlas(
        {"blas": dev.blas(fx.Mesh.plane()), "transform": heights, "mask": [1, 2, 4], "custom_index": 2**24 - 1}
    )


def test_masks_and_ranges(floors):
    origin = (0.1, 5, 0.2)
    assert [floors.trace(origin, DOWN, mask=mask).instance[0] for mask in (255, 3, 1, 8)] == [2, 1, 0, -1]
    assert floors.trace(origin, DOWN, t_min=[0, 3.5, 4.5, 5.5]).t.tolist() == [3, 4, 5, np.inf]
    assert floors.trace(origin, DOWN, t_max=[2.5, 3.5], any_hit=True).hit.tolist() == [False, True]
    assert floors.trace(origin, DOWN).custom_index[0] == 2**24 - 1


@pytest.mark.slow
def test_one_row_for_each_ray(dev, floors):
    assert len(floors.trace(np.empty((0, 3)), np.empty((0, 3)))) == 0
    heights = np.linspace(3, 9, 1_100_000).reshape(1000, 1100)  # more than one batch
    origins = np.stack([0 * heights + 0.1, heights, 0 * heights], axis=-1)
    np.testing.assert_allclose(floors.trace(origins, DOWN).t, heights - 2, rtol=1e-6)
    out = floors.trace(dev.buffer(origins, layout="array<vec3f>"), DOWN, out=dev.zeros(heights.shape, fx.Hits.dtype))
    np.testing.assert_allclose(fx.Hits(out.read()).t, heights - 2, rtol=1e-6)
    with raises("rhi-descriptor-invalid", "(5,) origins", "(4,) directions"):
        floors.trace(np.ones((5, 3)), np.ones((4, 3)))


def test_an_empty_tlas_and_a_single_triangle(dev):
    assert not dev.tlas([]).trace((0, 0, 0), DOWN).hit.any()
    hits = dev.tlas([dev.blas([(0, 0, 0), (0, 0, 1), (1, 0, 0)])]).trace((0.25, 2, 0.5), DOWN)
    assert (hits.t[0], hits.barycentrics[0].tolist(), hits.front_face[0]) == (2, [0.5, 0.25], True)


def test_the_long_form_builds_from_what_a_pass_wrote(dev):
    usage = fx.BufferUsage.BLAS_INPUT
    quad = np.full((5, 5), np.nan, "f4")  # a first vertex and a stride to skip
    quad[1:, :3] = fx.Mesh.plane().positions
    vertices = dev.create_buffer_with_data(data=quad, usage=usage | fx.BufferUsage.STORAGE)
    indices = dev.create_buffer_with_data(data=np.array([9, 0, 2, 3, 0, 3, 1], "u2"), usage=usage)
    wall = dev.create_buffer_with_data(data=np.array([(5, 0, 0), (5, 1, 0), (5, 0, 1)], "f4"), usage=usage)
    blas = dev.create_blas(
        geometries=[
            {"vertex_format": "float32x3", "vertex_count": 3},
            {"vertex_count": 4, "index": {"format": "uint16", "count": 6}},
        ]
    )
    tlas = dev.create_tlas(max_instances=4)
    lift = dev.kernel("""@group(0) @binding(0) var<storage, read_write> v: array<f32>;
        @compute @workgroup_size(5) fn main(@builtin(local_invocation_index) i: u32) { v[5 * i + 1] = 0.5; }""")
    geometries = [
        {"vertex_buffer": wall},
        {
            "vertex_buffer": vertices,
            "vertex_stride": 20,
            "first_vertex": 1,
            "index": {"buffer": indices, "first_index": 1},
        },
    ]
    with dev.encoder() as enc:
        lift(v=vertices, threads=5, encoder=enc)
        instances = [{"blas": blas, "transform": np.eye(3, 4).ravel(), "custom_index": 3, "mask": 1}]
        enc.build_acceleration_structures(
            [{"blas": blas, "geometries": geometries}], [{"tlas": tlas, "instances": instances}]
        )
    hits = tlas.trace([(-0.2, 2, 0.2), (0.2, 2, -0.2), (0, 0.1, 0.1)], [DOWN, DOWN, (1, 0, 0)])
    assert (hits.t.tolist(), hits.geometry.tolist(), hits.primitive.tolist()) == ([1.5, 1.5, 5], [1, 1, 0], [0, 1, 0])


def test_recorded_work_survives_the_arena_growing(dev, floors):
    out, enc = dev.zeros(1, fx.Hits.dtype), dev.encoder()
    floors.update({"blas": floors._instances.blases[0], "transform": fx.translation((0, -4, 0))}, encoder=enc)
    floors.trace((0.1, 5, 0.2), DOWN, out=out, encoder=enc)
    commands, before = enc.finish(), dev._core.rays.version
    count = floors._place.arena.buffer.size // 100
    big = dev.create_blas(geometries=[{"vertex_count": 3 * count}])
    assert dev._core.rays.version != before
    dev.queue.submit([commands])
    assert (out.read()["t"][0], floors.trace((0.1, 5, 0.2), DOWN).t[0], big.is_built) == (9, 9, False)


def test_a_tlas_must_follow_its_blases(dev):
    plane = fx.Mesh.plane()
    blas = dev.blas(plane, label="floor")
    tlas = dev.tlas([blas])
    blas.update(plane.positions + np.array([0, 1, 0]))
    with raises("rhi-descriptor-invalid", "'floor' was rebuilt"):
        tlas.trace((0, 5, 0), DOWN)
    tlas.update()
    assert tlas.trace((0.1, 5, 0), DOWN).t[0] == 4
    blas.destroy()
    with raises("destroy-after-destroy", "'floor'"):
        tlas.trace((0, 5, 0), DOWN)
    with raises("rhi-descriptor-invalid", "was built"):
        dev.create_tlas(max_instances=1).trace((0, 5, 0), DOWN)


@pytest.mark.parametrize(
    ("instance", "words"),
    [
        ({"transform": np.full((3, 4), np.nan)}, "12 finite"),
        ({"transform": np.eye(3)}, "(3, 3)"),
        ({"transform": fx.translation((1, 2, 3)).T}, "transposed"),
        ({"transform": fx.scaling((1, 0, 1))}, "singular"),
        ({"custom_index": 2**24}, "16777215"),
        ({"mask": 256}, "255"),
    ],
)
def test_bad_instances(dev, instance, words):
    with raises("rhi-descriptor-invalid", words):
        dev.tlas([fx.Instance(dev.blas(fx.Mesh.plane()), **instance)])


def test_withheld_ray_queries(dev):
    view = fx.device(ray_query=False)
    assert (bool(view.caps.ray_query), view.caps.ray_query.reason) == (False, "adapter-lacks-feature")
    assert dev.caps.ray_query.implementation == "compute"
    for use in (
        lambda: view.blas(fx.Mesh.cube()),
        lambda: view.create_tlas(max_instances=1),
        lambda: view.create_buffer(size=4, usage=fx.BufferUsage.BLAS_INPUT),
        lambda: view.create_shader_module(code="enable wgpu_ray_query;"),
        lambda: view.create_bind_group_layout(entries=[{"binding": 0, "visibility": 4, "acceleration_structure": {}}]),
        lambda: view.encoder().build_acceleration_structures([], []),
    ):
        with raises("feature-not-enabled", "adapter-lacks-feature"):
            use()
    shared = dev.buffer([1.0])
    view.queue.write_buffer(shared, 0, np.array([2.0]))
    assert shared[0] == 2
