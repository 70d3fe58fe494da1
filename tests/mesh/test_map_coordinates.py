"""A 10 cm grid where float32 has steps of half a metre."""

import numpy as np
import pytest

import forgeax_lab as fx

from ..support import mesh_files as files
from ..support.checks import raises

AT, MM, DOWN = np.array([512345.678, 5412345.321, 300.0]), 1e-3, (0, 0, -1)
_CELLS = np.stack(np.meshgrid(np.arange(21), np.arange(21)), axis=-1).reshape(-1, 2)
LOCAL = np.column_stack([_CELLS / 10, np.random.default_rng(0).uniform(0, 0.05, len(_CELLS))])
FACES = (np.flatnonzero((_CELLS < 20).all(axis=1))[:, None] + (0, 1, 22, 0, 22, 21)).reshape(-1, 3)
TARGETS = np.einsum("ijk,j->ik", LOCAL[FACES], (0.5, 0.3, 0.2))
ABOVE = TARGETS + np.array([0, 0, 2])
TURN = fx.rotation((1, 2, 3), 1)


def assert_on_target(hits):
    assert np.array_equal(hits.primitive, np.arange(len(FACES)))
    assert np.abs(hits.t - 2).max() < MM and np.abs(hits.barycentrics - (0.3, 0.2)).max() < MM / 0.1


def stored(format):
    points = LOCAL + AT
    rows = [" ".join(map(repr, point)) for point in points.tolist()]
    if format == "obj":
        return "".join([f"v {row}\n" for row in rows] + [f"f {a} {b} {c}\n" for a, b, c in FACES + 1]).encode()
    if format == "stl":
        loops = ("".join(f"vertex {rows[corner]}\n" for corner in face) for face in FACES)
        return ("solid\n" + "".join(f"facet\nouter loop\n{x}endloop\nendfacet\n" for x in loops) + "endsolid").encode()
    if format == "glb":
        made = files.gltf(attributes={"POSITION": 2}, indices=3)
        made.accessor(LOCAL), made.accessor(FACES.ravel(), "u2")
        made.root["nodes"][0]["translation"] = AT.tolist()
        return made.binary()
    head = f"ply\nformat binary_little_endian 1.0\nelement vertex {len(points)}\n"
    head += "".join(f"property double {axis}\n" for axis in "xyz")
    head += f"element face {len(FACES)}\nproperty list int int vertex_indices\nend_header\n"
    return head.encode() + points.astype("<f8").tobytes() + np.insert(FACES, 0, 3, axis=1).astype("<i4").tobytes()


@pytest.mark.parametrize("format", ["obj", "ply", "stl", "glb"])
def test_files_keep_their_shape(dev, tmp_path, format):
    (path := tmp_path / f"site.{format}").write_bytes(stored(format))
    mesh = fx.load_mesh(path)
    assert np.abs(mesh.positions[mesh.faces] - (LOCAL + AT)[FACES]).max() < 1e-6
    assert_on_target(dev.tlas([dev.blas(mesh)]).trace(ABOVE + AT, DOWN))


def test_meshes_keep_their_shape():
    near, far = fx.Mesh(LOCAL, FACES), fx.Mesh(LOCAL + AT, FACES)
    home = far.transformed(fx.translation(-AT))
    assert (near.positions.dtype, far.positions.dtype, home.positions.dtype) == ("f4", "f8", "f4")
    assert np.allclose(home.positions, LOCAL, atol=1e-6) and np.allclose(far.normals, near.normals, atol=1e-4)
    turned = near.transformed(fx.translation(AT)).transformed(TURN)
    assert np.abs(turned.positions - (LOCAL + AT) @ TURN[:3, :3].T).max() < 1e-6
    assert np.array_equal(fx.Mesh.merge({"near": near, "far": far}).part("far").positions, LOCAL + AT)


@pytest.mark.parametrize("way", ["arrays", "instance", "turned", "brought home", "beside another"])
def test_rays_are_right_to_a_millimetre(dev, way):
    vertices, matrix = {
        "instance": (LOCAL, fx.translation(AT) @ TURN),
        "turned": (LOCAL + AT, TURN),
        "brought home": (LOCAL + AT, fx.translation(-AT)),
    }.get(way, (LOCAL + AT, np.eye(4)))
    blas = dev.blas(vertices, FACES)
    tlas = dev.tlas([fx.Instance(blas, matrix)] + [dev.blas(fx.Mesh.cube())] * (way == "beside another"))
    origins, down = (ABOVE + vertices[0] - LOCAL[0]) @ matrix[:3, :3].T + matrix[:3, 3], matrix[:3, :3] @ DOWN
    assert_on_target(tlas.trace(origins, down))
    tlas.update()
    assert_on_target(tlas.trace(origins, down, all_hits=True).flat)
    assert tlas.trace(origins[7], down).primitive == 7
    if way in ("arrays", "brought home"):
        assert np.allclose(np.ptp(tlas.statistics().bounds, axis=0), np.ptp(LOCAL, axis=0), rtol=0, atol=0.03)
    assert np.allclose(blas.statistics().bounds, (vertices.min(axis=0), vertices.max(axis=0)), rtol=0, atol=MM)


def test_float32_vertices_that_are_far_take_precise_rays(dev):
    corner = np.array([512345, 5412345, 300])
    tlas = dev.tlas([dev.blas((corner + np.array([(0, 0, 0), (4, 0, 0), (0, 4, 4)])).astype("f4"))])
    assert tlas.trace(corner + np.array([1, 1.234, 5]), DOWN).t == pytest.approx(5 - 1.234, abs=1e-5)


def test_updates_tapes_and_shaders(dev):
    blas = dev.blas(LOCAL + AT + 1, FACES)
    blas.update(LOCAL + AT)
    tlas, out = (
        dev.tlas([fx.Instance(blas, fx.translation((0, 0, 1)))]),
        dev.zeros(len(FACES), fx.Hits.dtype, label="out"),
    )
    with dev.capture() as tape:
        tlas.trace(ABOVE + AT + (0, 0, 1), DOWN, out=out)
    assert_on_target(fx.Hits(out.read()))
    assert_on_target(fx.Hits(np.asarray(tape.replay(dev).read("out")).view(fx.Hits.dtype).ravel()))
    probe = dev.kernel("""enable wgpu_ray_query;
        @group(0) @binding(0) var scene: acceleration_structure;
        @group(0) @binding(1) var<storage, read_write> seen: vec4f;
        @compute @workgroup_size(1) fn main() {
            var query: ray_query;
            rayQueryInitialize(&query, scene, RayDesc(0u, 255u, 0, 99, vec3(512346.5, 5412346, 310), vec3(0, 0, -1)));
            rayQueryProceed(&query);
            let hit = rayQueryGetCommittedIntersection(&query);
            seen = vec4(hit.object_to_world[3] - hit.world_to_object[3], hit.t);
        }""")
    probe(scene=tlas, seen=(seen := dev.zeros(4)), threads=1)
    assert seen.read().tolist() == [0, 0, 2, tlas.trace((512346.5, 5412346, 310), DOWN).t[0]]
    with raises("rhi-descriptor-invalid", "new BLAS"):
        dev.blas(LOCAL, FACES).update(LOCAL + AT)
    with raises("rhi-descriptor-invalid", "array of vertices"):
        blas.update(dev.buffer(LOCAL))
    assert "[512345.678, 5412345.321, 300" in repr(blas)


def test_the_driver_is_given_the_same_scene(dev):
    pytest.importorskip("slangpy")
    assert_on_target(dev.tlas([dev.blas(LOCAL + AT, FACES)]).trace_on_driver(ABOVE + AT, DOWN))


@pytest.mark.parametrize("lane", ["ray-query", "global-sdf"])
def test_a_world_is_the_same_far_away(dev, lane):
    room, images, distances = fx.illumination.room(), [], []
    directions = np.random.default_rng(1).normal(size=(500, 3))
    for at in (0 * AT, AT):
        objects = [(mesh, fx.translation(at) @ matrix) for mesh, matrix in room.objects]
        objects[::2] = [mesh.transformed(matrix) for mesh, matrix in objects[::2]]
        world, camera = dev.world(objects, traversal=lane, resolution=40), fx.OrbitCamera(at + 0.013, 3.3, 0, 0)
        distances.append(world.trace(at + np.array([0.31, 0.42, 0.23]), directions).t)
        images.append(fx.illumination.render(world, room.albedo, room.emission, camera, size=(24, 24), samples=16))
    assert np.isfinite(distances[0]).mean() > 0.6 and np.allclose(*distances, rtol=0, atol=MM)
    assert np.isclose(images[0].radiance, images[1].radiance, atol=1e-3).mean() > 0.97
    assert "5412344.121" in repr(world)


def test_a_mesh_that_would_collapse_is_not_drawn(dev):
    pipeline = dev.pipeline("""@group(0) @binding(0) var<uniform> at: vec3f;
        @vertex fn v(@location(0) position: vec3f) -> @builtin(position) vec4f { return vec4(position - at, 1); }
        @fragment fn f() -> @location(0) vec4f { return vec4(1.0); }""")
    with raises("rhi-descriptor-invalid", "mesh.transformed(fx.translation((-512346.678, -5412346.321, -300.025)))"):
        pipeline.render(fx.Mesh(LOCAL + AT, FACES), at=AT)
    coarse = fx.Mesh(LOCAL + 9000, FACES)
    assert coarse.positions.dtype == "f8" and pipeline.render(coarse, at=(9001, 9001, 8999.5), size=(8, 8)).read().all()


def box(size, at=(0, 0, 0)):
    return fx.Mesh.cube().transformed(fx.translation(at) @ fx.scaling(size))


@pytest.mark.parametrize("stray", [(0, 0, 0), (1, 1, -9999), (1, 1, -3.4028235e38)])
@pytest.mark.parametrize(("at", "unit"), [(AT, 1), (0 * AT, 1), (np.array([9.1, 48.7, 0]), 1e-5)])
def test_a_vertex_that_no_face_uses_changes_nothing(dev, stray, at, unit):
    points, origins, down = np.vstack([stray, LOCAL * unit + at]), ABOVE * unit + at, np.multiply(DOWN, unit)
    mesh, clean = fx.Mesh(points, FACES + 1), fx.Mesh(points[1:], FACES)
    assert np.allclose(mesh.bounds, clean.bounds, rtol=0, atol=1e-6 * unit)
    blas = dev.blas(points, FACES + 1)
    blas.update(points)
    for built in (blas, dev.blas(mesh)):
        assert_on_target(dev.tlas([built]).trace(origins, down))
    for lane in ("ray-query", "global-sdf"):
        ours, expected = (dev.world(m, traversal=lane, resolution=16).trace(origins, down) for m in (mesh, clean))
        assert ours.hit.all() and np.allclose(ours.t, expected.t, atol=MM)


@pytest.mark.parametrize("at", [AT, 0 * AT])
def test_small_triangles_keep_their_shape_beside_a_huge_one(dev, at):
    points = np.vstack([LOCAL, [(0, 0, -5), (2**25, 0, -5), (0, 2**25, -5)]]) + at
    blas = dev.blas(points, np.vstack([FACES, len(LOCAL) + np.arange(3)]))
    assert_on_target(dev.tlas([blas]).trace(ABOVE + at, DOWN))


def test_rounding_is_judged_by_each_triangle(dev):
    pipeline = dev.pipeline("""
        @vertex fn v(@location(0) position: vec3f) -> @builtin(position) vec4f { return vec4(position, 1); }
        @fragment fn f() -> @location(0) vec4f { return vec4(1.0); }""")
    ground = box(2000)
    site = fx.Mesh.merge([ground, box((0.2, 0.1, 3), (0, 0, 1002))])
    for mesh in (site, box(20)):
        far, blas = mesh.transformed(fx.translation(AT)), dev.blas(mesh)
        with raises("rhi-descriptor-invalid", "new BLAS"):
            blas.update(far.positions)
        assert np.allclose(blas.statistics().bounds, mesh.bounds, atol=MM)
        with raises("rhi-descriptor-invalid", "mesh.transformed"):
            pipeline.render(far)
    blas = dev.blas(ground)
    blas.update(ground.positions + AT)
    assert dev.tlas([blas]).trace(AT, DOWN).t[0] == pytest.approx(1000, abs=MM)
    apart = [fx.Mesh(LOCAL + AT, FACES), fx.Mesh.cube()]
    for refused in (
        lambda: dev.blas(apart),
        lambda: dev.blas(fx.Mesh.merge(apart)),
        lambda: dev.world(fx.Mesh.merge(apart)),
        lambda: dev.world(fx.Mesh.merge(apart), traversal="global-sdf"),
        lambda: pipeline.render(fx.Mesh.merge([*apart, fx.Mesh(LOCAL - AT, FACES)])),
    ):
        with raises("rhi-descriptor-invalid", "a mesh of each place"):
            refused()
    assert np.abs(dev.world(apart).trace(ABOVE + AT, DOWN).t - 2).max() < MM


def test_large_meshes_with_needles_and_specks_are_not_refused(dev):
    planet = fx.Mesh.sphere(1, 200).transformed(fx.scaling(6.371e6))
    hall = fx.Mesh.merge([box(50_000.1), box(0.001, (20_000.1, 0, 0))])
    for mesh, reach in ((planet, 6.371e6), (hall, 25_000.05)):
        assert dev.tlas([dev.blas(mesh)]).trace((0, 0, 0), (0.001, 1, 0)).t[0] == pytest.approx(reach, rel=1e-3)


def test_integer_millimetres_are_kept(dev):
    points, origins = (np.rint(1000 * (values + AT)).astype("i8") for values in (LOCAL, ABOVE))
    mesh = fx.Mesh(points, FACES)
    assert mesh.positions.dtype == "f8" and np.array_equal(mesh.positions, points)
    for scene in (dev.tlas([dev.blas(points, FACES)]), dev.world(mesh)):
        assert np.abs(scene.trace(origins, DOWN).t - 2000).max() < 1.5


def test_attributes_keep_doubles_that_they_need(dev, tmp_path):
    times = [345678901.12, 345678905.5, np.nan]
    head = "ply\nformat ascii 1.0\nelement vertex 3\n"
    head += "".join(f"property double {name}\n" for name in ("x", "y", "z", "gps_time", "share"))
    rows = "".join(f"{x} {y} 0 {time} 0.1\n" for x, y, time in zip((-1, 3, -1), (-1, -1, 3), times, strict=True))
    (path := tmp_path / "scan.ply").write_text(f"{head}end_header\n{rows}")
    scan = fx.Mesh.merge([fx.load_mesh(path).transformed(TURN)] * 2)
    assert np.array_equal(scan.attributes["gps_time"], times * 2, equal_nan=True)
    assert scan.attributes["share"].dtype == "f4"
    pipeline = dev.pipeline("""@vertex fn v(@location(0) position: vec3f, @location(1) time: f32)
            -> @builtin(position) vec4f { return vec4(position.xy, 0, time / 345678901); }
        @fragment fn f() -> @location(0) vec4f { return vec4(1.0); }""")
    mesh = fx.Mesh(fx.load_mesh(path).positions, time=np.full(3, times[0]))
    assert pipeline.render(mesh, size=(8, 8)).read().all()


@pytest.mark.parametrize("listed", ["extensionsUsed", "extensionsRequired"])
def test_a_tile_is_placed_at_its_centre(tmp_path, listed):
    made = files.gltf(attributes={"POSITION": 2}, indices=3)
    made.accessor(LOCAL[:, [0, 2, 1]] * (1, 1, -1)), made.accessor(FACES.ravel(), "u2")
    made.root |= {listed: ["CESIUM_RTC"], "extensions": {"CESIUM_RTC": {"center": AT.tolist()}}}
    (path := tmp_path / "tile.glb").write_bytes(made.binary())
    mesh = fx.load_mesh(path)
    assert np.abs(mesh.positions[mesh.faces] - (LOCAL + AT)[FACES]).max() < 1e-6


def test_a_small_fine_mesh_a_little_way_off_is_still_drawn(dev):
    ball, back = fx.Mesh.sphere(0.08, 256).transformed(fx.translation((500, 0, 0))), (500, 0, 0)
    pipeline = dev.pipeline(f"""
        @vertex fn v(@location(0) position: vec3f) -> @builtin(position) vec4f {{
            return vec4((position - vec3f{back}).xy / 0.08, 0.5, 1);
        }}
        @fragment fn f() -> @location(0) vec4f {{ return vec4(1.0); }}""")
    assert abs(pipeline.render(ball, size=(64, 64)).read()[..., 0].mean() / 255 - np.pi / 4) < 0.01
