import copy
import pickle

import numpy as np
import pytest

import forgeax_lab as fx

from ..support import scenes
from ..support.checks import raises

LANES = ("ray-query", "global-sdf")
SIZE, SAMPLES, BOUNCES = (40, 40), 1024, 2


def slabs(transforms, origins, directions):
    """The nearest of some transformed unit cubes, in float64: its distance, number (-1 on a miss) and normal."""
    best, which, normal = np.full(len(origins), np.inf), np.full(len(origins), -1), np.zeros_like(origins)
    for number, inverse in enumerate(np.linalg.inv(transforms)):
        o, d = origins @ inverse[:3, :3].T + inverse[:3, 3], directions @ inverse[:3, :3].T
        with np.errstate(all="ignore"):
            enter, leave = (-np.copysign(0.5, d) - o) / d, (np.copysign(0.5, d) - o) / d
        t = enter.max(axis=1)
        hit = (t <= leave.min(axis=1)) & (t > 0) & (t < best)
        best[hit], which[hit], normal[hit] = t[hit], number, scenes.unit(inverse[:3, :3])[enter[hit].argmax(axis=1)]
    return best, which, -normal * np.sign((normal * directions).sum(axis=1, keepdims=True))


@pytest.fixture(scope="module")
def reference():
    """The room by a path tracer in numpy, which samples the hemisphere in another way: radiance and objects."""
    room, rng = fx.illumination.room(), np.random.default_rng(5)
    transforms = np.array([transform for _, transform in room.objects])
    directions = np.repeat(room.camera.pixel_directions(SIZE).reshape(-1, 3), SAMPLES, axis=0)
    origins, path = np.tile(room.camera.eye, (len(directions), 1)), np.arange(len(directions))
    radiance, carried, seen = np.zeros_like(directions), np.ones_like(directions), []
    for _ in range(BOUNCES + 1):
        t, which, normal = slabs(transforms, origins, directions)
        seen.append(which)
        path, origins, directions, t, normal, carried, which = (
            column[which >= 0] for column in (path, origins, directions, t, normal, carried, which)
        )
        radiance[path] += carried * room.emission[which]
        carried = carried * room.albedo[which]
        origins = origins + t[:, None] * directions + 1e-9 * normal
        tangent = scenes.unit(np.cross(normal, (0.3, 0.5, 0.8)))
        square, angle = rng.random((len(t), 1)), 2 * np.pi * rng.random((len(t), 1))
        around = np.cos(angle) * tangent + np.sin(angle) * np.cross(normal, tangent)
        directions = np.sqrt(square) * around + np.sqrt(1 - square) * normal
    return radiance.reshape(*SIZE, SAMPLES, 3).mean(axis=2), seen[0][::SAMPLES].reshape(SIZE)


def wall_errors(dev, reference, lane, without=None):
    room = fx.illumination.room()
    kept = [number for number, name in enumerate(room.names) if name != without]
    world = dev.world([room.objects[number] for number in kept], traversal=lane)
    image = fx.illumination.render(
        world, room.albedo[kept], room.emission[kept], room.camera, size=SIZE, samples=SAMPLES, bounces=BOUNCES
    )
    assert (image.traversal, image.traversal_fallback) == (lane, None)
    assert ("leak" in repr(image)) == (lane == "global-sdf")
    assert image.unfinished < 0.02
    radiance, seen = reference
    means = ((name, image.radiance[seen == n].mean(), radiance[seen == n].mean()) for n, name in enumerate(room.names))
    return {name: float(abs(ours / expected - 1)) for name, ours, expected in means}


@pytest.mark.slow
@pytest.mark.parametrize(("lane", "tolerance"), [("ray-query", 0.02), ("global-sdf", 0.15)])
def test_illumination_agrees_with_a_cpu_reference_until_a_wall_is_removed(dev, reference, lane, tolerance):
    errors = wall_errors(dev, reference, lane)
    assert max(errors.values()) < tolerance, errors
    assert max(wall_errors(dev, reference, lane, without="back").values()) > tolerance


def test_the_field_is_the_least_of_the_objects_distances(dev):
    ball, centres = fx.Mesh.sphere(1.0, 96), np.array([(0, 0, 0), (1.5, 0.5, 0)])
    world = dev.world([(ball, fx.translation(at) @ fx.scaling((-1, 1, 1))) for at in centres], traversal="global-sdf")
    grid, samples = world.grid, world.bindings["world_field"].read()
    assert max(grid.size) == 128
    points = grid.origin + grid.voxel * np.moveaxis(np.indices(samples.shape)[::-1], 0, -1)
    each = (np.linalg.norm(points[..., None, :] - centres, axis=-1) - 1) / grid.voxel
    exact, near = each.min(axis=-1), np.abs(each.min(axis=-1)) < 1.7
    np.testing.assert_allclose(samples["distance"][near], exact[near], atol=0.06)
    assert np.array_equal(samples["distance"][~near] < 0, exact[~near] < 0)
    assert (samples["distance"] <= exact + 0.3)[exact > 0].all()
    clear = near & (np.abs(each[..., 0] - each[..., 1]) > 0.2)
    assert np.array_equal(samples["object"][clear], each.argmin(axis=-1)[clear])


@pytest.mark.parametrize("scale", [1e-3, 1e4])
def test_the_lanes_agree(dev, scale):
    place = fx.scaling(scale) @ fx.translation((30, 0, 0)) @ fx.rotation((1, 2, 3), 1)
    objects = [(fx.Mesh.torus(), place), (fx.Mesh.plane(), place @ fx.translation((0, -0.3, 0)))]
    exact, rough = (dev.world(objects, traversal=lane) for lane in LANES)
    rays = scenes.random_rays(exact.bounds, 20_000)
    a, b = exact.trace(*rays), rough.trace(*rays)
    assert (a.caveat, 0.3 < a.hit.mean() < 0.9) == (None, True)
    assert (b.hit | ~a.hit).mean() > 0.998  # not even the plane, which has no inside, leaks
    assert (a.object == b.object).mean() > 0.96
    both = a.hit & (a.object == b.object)
    assert np.median(np.abs(a.t[both] - b.t[both])) < rough.grid.voxel
    assert np.median((a.normal[both] * b.normal[both]).sum(axis=1)) > 0.98


def test_every_status(dev):
    cube, down = fx.Mesh.cube(), (0, -2, 0)
    world = dev.world([cube], traversal="global-sdf", resolution=32)
    hits = world.trace([(0, 9, 0), (3, 9, 0), (0, 0, 0), (np.nan, 9, 0)], down)
    assert (hits.status.tolist(), hits.object.tolist()) == ([1, 0, 2, 0], [0, -1, -1, -1])
    assert (hits.t[0], *hits.normal[0]) == pytest.approx((4.25, 0, 1, 0), abs=1e-3)
    assert not world.trace((0, 9, 0), [down, (0, 0, 0)], t_max=[4.2, 9]).status.any()
    assert world.trace(np.empty((0, 3)), down).t.shape == (0,)
    assert "negative start" in repr(hits)
    assert (
        dev.world([cube], traversal="global-sdf", resolution=32, max_steps=2).trace((9, 0.51, 0), (-1, 0, 0)).status
        == 3
    )
    part = dev.world([cube], traversal="global-sdf", resolution=32, region=[(0, 0, 0), (1, 1, 1)])
    assert part.trace([(0.2, 0.9, 0.2), (0.2, 9, 0.2), (0.8, 0.9, 0.8)], down).status.tolist() == [1, 5, 5]
    assert part.trace((0.2, 0.2, 0.2), down).status == 2
    ask = dev.kernel(
        fx.world_traversal_wgsl("global-sdf")
        + """@group(0) @binding(0) var<storage, read_write> status: u32;
        @compute @workgroup_size(1) fn main() { status = traceWorld(vec3(0, 9, 0), vec3(0, -1, 0), 0, 99).status; }"""
    ).bind(world.bindings)
    status = dev.zeros(1, "u4")
    ask(status=status, threads=1)
    assert status[0] == 1
    ask(status=status, world_field=dev.buffer(bytes(8)), threads=1)
    assert status[0] == 4


def test_a_world_picks_its_lane_and_says_why(dev):
    cube = fx.Mesh.cube()
    world = dev.world(cube)
    assert (world.traversal, world.traversal_fallback) == ("ray-query", None)
    world = fx.device(ray_query=False).world(cube, resolution=16)
    assert (world.traversal, world.traversal_fallback) == ("global-sdf", "adapter-lacks-feature")
    assert "adapter-lacks-feature" in world._repr_html_()
    assert world.trace((0, 2, 0), (0, -1, 0)).t[0] == pytest.approx(1.5, abs=1e-3)
    with raises("feature-not-enabled", "adapter-lacks-feature"):
        fx.device(ray_query=False).world(cube, traversal="ray-query")
    null = fx.request_adapter(backend=fx.Null()).request_device()
    world = null.world(cube, resolution=8)
    assert world.traversal_fallback == "backend-has-no-ray-query"
    with raises("feature-not-enabled", "runs shaders"):
        world.trace((0, 2, 0), (0, -1, 0))


@pytest.mark.slow
def test_a_scene_past_the_limits_takes_the_field(other):
    cube = fx.Mesh.cube()
    copies = other.caps.ray_query.max_blas_primitive_count // 12 + 1
    specks = fx.Mesh(cube.positions, np.concatenate([cube.faces, np.zeros((12 * copies, 3), "u4")]))
    world = other.world([specks], resolution=16)
    assert (world.traversal, world.traversal_fallback) == ("global-sdf", "scene-exceeds-ray-query-limits")
    assert world.trace((0, 2, 0), (0, -1, 0)).t[0] == pytest.approx(1.5, abs=1e-3)


def test_a_world_stays_on_its_device(dev):
    world = dev.world(fx.Mesh.cube())
    assert copy.copy(world).trace((0, 2, 0), (0, -1, 0)).t[0] == 1.5
    for clone in (copy.deepcopy, pickle.dumps):
        with raises("rhi-descriptor-invalid", "dev.world again"):
            clone(world)


def test_bad_worlds(dev):
    cube = fx.Mesh.cube()
    for objects, options, words in (
        ([], {}, "list of meshes"),
        ([cube.positions], {}, "objects[0]"),
        ([(cube, fx.scaling((1, 0, 1)))], {}, "singular"),
        ([cube], {"resolution": 129}, "128"),
        ([cube], {"traversal": "sdf"}, "global-sdf"),
        ([cube], {"region": [(0, 0, 0), (1, -1, 1)]}, "high corner"),
    ):
        with raises("rhi-descriptor-invalid", words):
            dev.world(objects, **options)
    with pytest.raises(fx.RhiError, match="nowhere") as caught:
        dev.world(cube).kernel("@compute @workgroup_size(1) fn main() {\n  traceWorld(nowhere);\n}")
    assert "line 2" in str(caught.value)


@pytest.mark.parametrize("voxels", [0.001, 0.25, 0.7, 1, 1.3, 1.7])
@pytest.mark.parametrize("turn", [np.eye(4), fx.rotation((1, 0, 1), 0.9) @ fx.scaling((-1, 1, 1))])
def test_no_ray_passes_through_a_thin_floor(dev, voxels, turn):
    """The floor is part of one mesh with a thick block, which stays its own size."""
    voxel, rng, cube = 16 / 59, np.random.default_rng(4), fx.Mesh.cube()
    floor = cube.transformed(fx.translation((0, rng.uniform(0, voxel), 0)) @ fx.scaling((10, voxels * voxel, 10)))
    scene = fx.Mesh.merge([floor, cube.transformed(fx.translation((3, 0, 3)) @ fx.scaling(3))])
    world = dev.world([(scene, turn)], traversal="global-sdf", resolution=64, region=[(-8, -8, -8), (8, 8, 8)])
    targets = rng.uniform(-4.8, 4.8, (20_000, 3)) * (1, 0, 1) + floor.bounds.mean(axis=0)
    origins = rng.uniform(-3, 3, targets.shape) * (1, 0, 1) + np.outer(rng.choice([-3, 3], len(targets)), (0, 1, 0))
    assert world.trace(origins @ turn[:3, :3].T, (targets - origins) @ turn[:3, :3].T, t_max=1.2).hit.all()
    hits = world.trace(np.array([(-2, 3, -2), (3, 3, 3)]) @ turn[:3, :3].T, -turn[:3, 1])
    early = (3 - np.array([floor.bounds[1, 1], 1.5]) - hits.t) / voxel
    assert -0.3 < early[0] < 0.8 and abs(early[1]) < 0.01


def test_a_wide_floor_a_rod_and_a_line_in_the_field(dev):
    cube, rng = fx.Mesh.cube(), np.random.default_rng(6)
    rods = [(cube, fx.translation((x, 1.5, x / 3)) @ fx.scaling((0.01, 2, 0.01))) for x in np.linspace(-4, 4, 9)]
    line = fx.Mesh([(1, 1, -4), (2, 1.5, -3.75), (4, 2.5, -3.25)])
    world = dev.world([(cube, fx.scaling((10, 0.02, 10))), *rods, line], traversal="global-sdf")
    hits = world.trace(np.insert(rng.uniform(-4.9, 4.9, (2000, 2)), 1, -1, axis=1), (0, 1, 0))
    assert (hits.object == 0).all() and np.abs(hits.t - 0.99).max() < 0.6 * world.grid.voxel
    starts = [matrix[:3, 3] + (0, 0, 1) for _, matrix in rods]
    assert world.trace(starts, (0, 0, -1)).object.tolist() == list(range(1, 10))
    assert world.trace((2, 3, -3.75), (0, -1, 0)).object == 0


def test_no_ray_passes_through_a_small_block_on_wide_ground(dev):
    ground = (fx.Mesh.plane(200), fx.translation((0, -2, 0)))
    y, z = np.meshgrid(np.linspace(-0.9, 1.99, 40), np.linspace(-1.99, 1.99, 40))
    world = dev.world([ground, fx.Mesh.cube(4)], traversal="global-sdf")
    assert world.trace(np.stack([0 * y - 20, y, z], axis=-1), (1, 0, 0)).hit.all()


@pytest.mark.parametrize("size", [2.5, 4, (3, 12, 5), (4, 4, 90)])
@pytest.mark.parametrize("turn", [np.eye(4), fx.rotation((1, 2, 3), 1)])
def test_the_field_keeps_a_solids_edges(dev, size, turn):
    """A voxel is 1. The last block reaches out of the region."""
    rng, place = np.random.default_rng(7), fx.translation((0.37, 0.52, -0.81)) @ turn
    block = place @ fx.scaling(size)
    region = [(-21.5,) * 3, (21.5,) * 3]
    world = dev.world([(fx.Mesh.cube(), block)], traversal="global-sdf", resolution=48, region=region)
    half = np.broadcast_to(size, 3) / 2
    near_edges = (rng.uniform(-2, 2, (20_000, 3)) * half.clip(0, 4)).clip(0.15 - half, half - 0.15)
    directions = scenes.unit(rng.normal(size=near_edges.shape))
    starts = near_edges - 11 * directions
    outside = (np.abs(starts) > half + 1.5).any(axis=1)
    origins, directions = starts[outside] @ place[:3, :3].T + place[:3, 3], directions[outside] @ place[:3, :3].T
    hits = world.trace(origins, directions)
    assert hits.hit.all() and (hits.t < slabs(block[None], origins, directions)[0] + 0.4).mean() > 0.999
    met = (origins + hits.t[:, None] * directions - place[:3, 3]) @ place[:3, :3]
    assert np.linalg.norm((np.abs(met) - half).clip(0), axis=1).max() < 1.1


def test_world_hits_are_indexed_as_hits_are(dev):
    origins = np.array([[(0, 2, 0), (5, 2, 0)], [(0, 3, 0), (0, 4, 0)]])
    hits = dev.world(fx.Mesh.cube()).trace(origins, (0, -1, 0))
    assert (hits.shape, len(hits), hits[1].t.tolist(), hits[0, 1].object) == ((2, 2), 2, [2.5, 3.5], -1)
    assert hits[hits.hit].normal.tolist() == [[0, 1, 0]] * 3 and "1 ray" in repr(hits[0, 0])


def test_a_flattened_object_is_told_a_cure_that_works(dev):
    plane, flat = fx.Mesh.plane(), fx.scaling((1, 0, 1))
    with raises("rhi-descriptor-invalid", "mesh.transformed(transform)"):
        dev.world([(plane, flat)])
    assert dev.world([plane.transformed(flat)]).trace((0.1, 2, 0.2), (0, -1, 0)).t[0] == 2
