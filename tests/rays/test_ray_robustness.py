"""Scenes and rays that break a careless builder or traversal."""

import numpy as np
import pytest

import forgeax_lab as fx

from ..support import scenes
from ..support.checks import raises

BUILDS = [{"preference": "fast-trace"}, {"preference": "fast-build"}, {"update_mode": "refit"}]


def soup(count, size=0.3, seed=0):
    rng = np.random.default_rng(seed)
    return (rng.uniform(-1, 1, (count, 1, 3)) + rng.normal(size=(count, 3, 3)) * size).astype("f4")


def tlas_of(dev, triangles, **options):
    return dev.tlas([dev.blas(triangles.reshape(-1, 3), **options)])


def assert_exact(tlas, triangles, origins, directions, share=1.0):
    t = scenes.brute_force(triangles, origins, directions)[0]
    assert np.isfinite(t).any()
    assert (
        np.isclose(tlas.trace(origins, directions).t, t.min(axis=1), rtol=1e-4, atol=1e-6 * t[t < np.inf].max()).mean()
        >= share
    )
    assert (tlas.trace(origins, directions, any_hit=True).hit == np.isfinite(t).any(axis=1)).mean() >= share
    assert (tlas.trace(origins, directions, all_hits=True).count == np.isfinite(t).sum(axis=1)).mean() >= share


@pytest.mark.slow
@pytest.mark.parametrize("options", BUILDS)
@pytest.mark.parametrize(("scale", "offset"), [(1e-3, 0), (1, 0), (1e4, 0), (1, 1e4), (1e-3, -30), (1e4, 1e8)])
def test_scales_and_far_scenes(dev, options, scale, offset):
    triangles = (soup(300) * scale + offset).astype("f4")
    rays = scenes.random_rays(triangles.reshape(-1, 3), 2000)
    assert_exact(tlas_of(dev, triangles, **options), triangles, *rays, share=0.999)


@pytest.mark.parametrize("count", [1, 2, 3, 4, 5, 63, 64, 65, 257, 1025])
def test_every_small_size(dev, count):
    triangles = soup(count)
    assert_exact(tlas_of(dev, triangles), triangles, *scenes.random_rays(triangles.reshape(-1, 3), 500))


def test_rays_along_the_axes_and_within_the_planes_of_boxes(dev):
    cube = fx.Mesh.cube()
    tlas = dev.tlas([dev.blas(cube)])
    across = np.stack(np.meshgrid(*[np.linspace(-0.75, 0.75, 13)] * 2), axis=-1).reshape(-1, 2)
    for axis in range(3):
        for sign in (1.0, -1.0):
            hits = tlas.trace(np.insert(across, axis, -2 * sign, axis=1), sign * np.eye(3)[axis])
            assert np.array_equal(hits.t, np.where(np.abs(across).max(axis=1) <= 0.5, 1.5, np.inf))


@pytest.mark.parametrize("options", BUILDS)
def test_degenerate_duplicate_and_coincident_triangles(dev, options):
    plain = soup(100)
    mixed = np.concatenate([plain, plain[:40], plain[:, [0, 0, 0]], plain[:, [0, 1, 1]]])
    rays = scenes.random_rays(plain.reshape(-1, 3), 500)
    assert_exact(tlas_of(dev, mixed, **options), mixed[:140], *rays)
    same = np.repeat(plain[:1], 3000, axis=0)
    assert_exact(tlas_of(dev, same, **options), same, *scenes.random_rays(plain[0], 40))
    assert not tlas_of(dev, np.zeros((500, 3, 3)), **options).trace((0, 0, 1), (0, 0, -1)).hit.any()


@pytest.mark.parametrize("options", BUILDS[:2])
def test_trees_deeper_than_the_stack(dev, options):
    """Each triangle is a little smaller than the last and overlaps it, and the instances are nested likewise."""
    sizes = 0.85 ** np.arange(90)
    triangles = (np.array([(-1, -1, 1), (3, -1, 1.1), (-1, 3, 0.9)]) * sizes[:, None, None]).astype("f4")
    triangles = np.concatenate([triangles * np.float32(1 + 0.01 * n) for n in range(4)])
    blas = dev.blas(triangles.reshape(-1, 3), **options)
    assert blas.statistics().depth > 9
    rng = np.random.default_rng(2)
    origins, directions = np.tile([0, 0, -1e-7], (20, 1)), np.insert(rng.uniform(0, 0.5, (20, 2)), 2, 1, axis=1)
    assert_exact(dev.tlas([blas]), triangles, origins, directions)
    scales = 0.7 ** np.arange(40)
    tlas = dev.tlas({"blas": blas, "transform": [fx.scaling(s) for s in scales], "mask": [1, 2] * 20}, **options)
    assert set(tlas.trace((0, 0, 0), directions, all_hits=True).count) == {40 * 360}
    assert set(tlas.trace((0, 0, 0), directions, all_hits=True, mask=2).count) == {20 * 360}


def closed_mesh(name):
    if name == "spot":
        scenes.needed_file("spot_triangulated.obj")
        return scenes.outside_mesh("spot_triangulated.obj")
    import trimesh

    mesh = trimesh.creation.icosphere(4) if name == "ball" else trimesh.creation.box().subdivide().subdivide()
    return np.asarray(mesh.vertices, "f4"), np.asarray(mesh.faces, "u4")


@pytest.mark.parametrize("name", ["ball", "box", "spot"])
@pytest.mark.parametrize("matrix", [np.eye(4), fx.rotation((1, 2, 3), 1) @ fx.scaling((-300, 2, 70))])
def test_no_ray_escapes_through_an_edge_or_a_vertex(dev, name, matrix):
    vertices, faces = closed_mesh(name)
    tlas = dev.tlas([fx.Instance(dev.blas(vertices, faces), matrix)])
    corners = vertices[faces].astype("f8")
    edges = [corners + share * (np.roll(corners, 1, axis=1) - corners) for share in (0, 0.5, 0.25, 1 / 3)]
    targets = np.concatenate(edges).reshape(-1, 3) @ matrix[:3, :3].T
    for inside in np.array([(0, 0, 0), (0.01, 0.03, 0.2)]) @ matrix[:3, :3].T:
        assert tlas.trace(inside, targets - inside).hit.all()
        count = tlas.trace(inside, targets - inside, all_hits=True).count
        assert (count % 2 == 1).all() if name == "spot" else (count == 1).all()


def test_all_hits_come_nearest_first(dev):
    heights = [fx.translation((0, y, 0)) for y in (1, 3, 0, 2)]
    tlas = dev.tlas({"blas": dev.blas(fx.Mesh.plane()), "transform": heights})
    hits = tlas.trace([[(0, 5, 0), (9, 5, 0)], [(0.1, 1.5, 0.1), (0.1, 1.5, -0.1)]], (0, -1, 0), all_hits=True)
    assert hits.count.tolist() == [[4, 0], [2, 2]]  # three of these rays run through a diagonal or the centre
    assert (hits[0, 0].t.tolist(), hits[0, 0].instance.tolist(), len(hits[0, 1])) == ([2, 3, 4, 5], [1, 3, 0, 2], 0)
    assert hits.ray.tolist() == [0, 0, 0, 0, 2, 2, 3, 3]


@pytest.mark.parametrize("options", BUILDS)
def test_what_only_the_device_can_see_is_inactive_and_counted(dev, options):
    triangles = soup(200)
    vertices, faces = triangles.reshape(-1, 3).copy(), np.arange(600, dtype="u4").reshape(-1, 3)
    vertices[[0, 4, 8], [0, 1, 2]] = np.nan, np.inf, -np.inf
    faces[[3, 4], [0, 2]] = 600, 2**32 - 1
    with raises("rhi-descriptor-invalid", "vertex 0"):
        dev.blas(vertices, faces)
    with raises("rhi-descriptor-invalid", "face 3"):
        dev.blas(triangles.reshape(-1, 3), faces)
    blas = dev.blas(dev.buffer(vertices), dev.buffer(faces), **options)
    assert (blas.statistics().inactive, "5 triangles inactive" in repr(blas)) == (5, True)
    nothing = dev.blas(dev.buffer(np.full((300, 3), np.nan)), **options)
    rays = scenes.random_rays(triangles.reshape(-1, 3), 500)
    assert_exact(dev.tlas([nothing, blas]), triangles[5:], *rays)
    assert not dev.tlas([nothing]).trace(*rays).hit.any()


def test_unsound_rays_miss(dev):
    tlas, up = dev.tlas([dev.blas(fx.Mesh.cube())]), (0, 1, 0)
    assert tlas.trace((0, 0, 0), up).hit.all()
    assert not tlas.trace((0, 0, 0), [(0, 0, 0), (np.nan, 1, 0), (np.inf, 1, 0)]).hit.any()
    assert not tlas.trace([(np.nan, 0, 0), (0, -np.inf, 0)], up).hit.any()
    assert not tlas.trace((0, 0, 0), up, t_min=[np.nan, 0, 2], t_max=[9, np.nan, 0.1]).hit.any()
    assert tlas.trace((0, 0, 0), [(0, 1e-20, 0), (0, 1e20, 0)]).t == pytest.approx([5e19, 5e-21], rel=1e-5, abs=0)


@pytest.mark.parametrize("options", BUILDS)
def test_updates_follow_the_vertices(dev, options):
    vertices = dev.buffer(soup(300).reshape(-1, 3))
    blas = dev.blas(vertices, **options)
    tlas = dev.tlas([blas] * 3, **options)
    for step in range(1, 5):
        triangles = soup(300, seed=step)
        if step == 3:
            blas.update(triangles.reshape(-1, 3))
        else:
            vertices.write(triangles.reshape(-1, 3))
            blas.update(vertices)
        shifts = np.random.default_rng(step).uniform(-2, 2, (2 if step == 2 else 3, 3))
        tlas.update({"blas": blas, "transform": [fx.translation(shift) for shift in shifts]})
        world = (triangles + shifts[:, None, None]).reshape(-1, 3, 3)
        assert_exact(tlas, world, *scenes.random_rays(world.reshape(-1, 3), 300, step))


@pytest.mark.slow
def test_the_driver_agrees_ray_by_ray(dev):
    pytest.importorskip("slangpy")
    blases = [dev.blas([fx.Mesh.torus(), fx.Mesh.cube(0.3)]), dev.blas(fx.Mesh.sphere(0.3))]
    places = [fx.translation((n - 1, 0, 0)) @ fx.rotation((1, 1, 0), n) @ fx.scaling((1, 2, n - 0.5)) for n in range(3)]
    tlas = dev.tlas([fx.Instance(blases[n % 2], m, 7 + n, 1 << n) for n, m in enumerate(places)])
    rays = scenes.random_rays(tlas.statistics().bounds, 20_000)
    for mask in (255, 5):
        ours, theirs = tlas.trace(*rays, mask=mask), tlas.trace_on_driver(*rays, mask=mask)
        same = ours.agrees_with(theirs)
        assert (ours.evidence, theirs.evidence) == ("portable-compute", "driver-re-execution")
        assert (same.mean() > 0.999, ours.hit.mean() > 0.1) == (True, True)
        assert np.array_equal(ours.custom_index[same], theirs.custom_index[same])
        assert np.array_equal(ours.front_face[same], theirs.front_face[same])
        np.testing.assert_allclose(ours.barycentrics[same], theirs.barycentrics[same], atol=5e-3)


def test_the_structure_can_be_seen(dev):
    mesh = fx.Mesh.torus()
    blas, quick = dev.blas(mesh), dev.blas(mesh, preference="fast-build")
    tree, tlas = blas.statistics(), dev.tlas([blas])
    np.testing.assert_allclose(tree.bounds, mesh.bounds, atol=0.01)
    assert tree.leaf_depths.sum() == len(mesh.faces)
    assert tree.sah_cost < quick.statistics().sah_cost
    through, past = tlas.steps([(0.35, 2, 0), (5, 2, 0)], (0, -1, 0))
    assert through > 4 > past
    assert sum(bar.get_height() for bar in blas.plot("depth").patches) == len(mesh.faces)
    assert blas.plot("leaf-size").patches
    assert blas.plot(level=2).collections
    assert tlas.plot_steps(size=(32, 24)).images[0].get_array().shape == (24, 32)


def test_corners_in_a_line_are_never_hit_and_slivers_stay(dev):
    rng = np.random.default_rng(3)
    start, step = rng.integers(-999, 999, (2, 300, 1, 3)) / 64
    lines = start + step * np.array([0, 3, 1])[:, None]
    lines[:100] = step[:100] * np.array([2.0**-30, 7, 300])[:, None]  # float32 cannot subtract these exactly
    targets = np.einsum("nk,ikj->inj", rng.dirichlet((1, 1, 1), 40), lines).reshape(-1, 3)
    origins = rng.normal(size=targets.shape) * 30
    blas = dev.blas(lines.reshape(-1, 3))
    assert (blas.statistics().inactive, "no area" in repr(blas)) == (300, True)
    assert not dev.tlas([blas]).trace(origins, targets - origins).hit.any()
    slivers = lines[100:].astype("f4")
    slivers[:, 2, 0] = np.nextafter(slivers[:, 2, 0], np.float32(99))
    assert dev.blas(slivers.reshape(-1, 3)).statistics().inactive == 0
    assert dev.blas(soup(50).reshape(-1, 3) * 1e-25).statistics().inactive == 0


def test_statistics_read_as_a_summary(dev):
    tree = dev.blas(fx.Mesh.cube()).statistics()
    assert "12 items, 0 inactive" in repr(tree) and "[-0.5, -0.5, -0.5] to [0.5, 0.5, 0.5]" in repr(tree)
    assert "array" not in repr(tree) and "<img" in tree._repr_html_()
    assert "1 item, 1 inactive" in repr(dev.blas(np.zeros((3, 3))).statistics())
