import codecs

import numpy as np
import pytest
import trimesh
from hypothesis import given, settings
from hypothesis import strategies as st

import forgeax_lab as fx

from .support import mesh_files as files
from .support.checks import raises
from .support.scenes import needed_file

INVALID = "rhi-descriptor-invalid"


@pytest.fixture
def load(tmp_path):
    def load_bytes(name, data):
        (tmp_path / name).write_bytes(data)
        return fx.load_mesh(tmp_path / name)

    return load_bytes


def corners(mesh, name="position"):
    return mesh.attributes[name][mesh.faces]


@pytest.mark.parametrize("name", files.FILES)
def test_every_format_gives_the_faces_in_order(load, name):
    mesh = load("Odd näme #1 %20.v2." + name.upper(), files.FILES[name])
    assert np.array_equal(corners(mesh), files.TRIANGLES)
    assert (corners(mesh, "normal") == (0, 0, 1)).all()


@pytest.mark.parametrize("name", files.TEXT)
@pytest.mark.parametrize("ending", [b"\r\n", b"\r", b" \t\n"])
def test_text_as_other_systems_save_it(load, name, ending):
    clean, saved = (
        load(name, files.TEXT[name]),
        load(name, codecs.BOM_UTF8 + files.TEXT[name].replace(b"\n", ending).rstrip()),
    )
    assert saved.parts == clean.parts
    assert all(np.array_equal(corners(saved, key), corners(clean, key)) for key in clean.attributes)


@pytest.mark.parametrize("name", sorted(files.FILES.keys() - {"a.obj"}))
def test_a_file_cut_anywhere_is_refused_by_name(load, name):
    whole = files.FILES[name].removesuffix(b" Vertex part\n").rstrip(b"\n")
    for length in range(0, len(whole), 3):
        with raises(INVALID, name):
            load(name, whole[:length])


@pytest.mark.parametrize(
    "end", [b"v 1 0", b"vt 0 1\n", b"f 1/1/1 2/2/1", b"3/3/1 4/", b"f 2/1 -1/2 3", b"wing\nv 2", b"\nf"]
)
def test_an_obj_cut_in_a_line_or_before_its_faces(load, end):
    with raises(INVALID, "cut.obj", "cut short"):
        load("cut.obj", files.OBJ[: files.OBJ.index(end) + len(end)])


@settings(max_examples=400)
@given(
    st.sampled_from(sorted(files.FILES)),
    st.lists(
        st.tuples(st.floats(0, 1), st.sampled_from([b"", b"9", b"-", b"/", b"\n", b"\xff", b"e99"])),
        min_size=1,
        max_size=3,
    ),
)
def test_a_damaged_file_is_a_mesh_or_an_error(tmp_path_factory, name, edits):
    data, path = bytearray(files.FILES[name]), tmp_path_factory.getbasetemp() / name
    for share, piece in edits:
        data[int(share * len(data)) : int(share * len(data)) + 1] = piece
    path.write_bytes(data)
    outcome = fx.attempt(fx.load_mesh, path)
    assert np.isfinite(outcome.value.normals).all() if outcome else name in str(outcome.error)


def test_obj_seams_parts_and_uv_origin(load):
    mesh = load("a.obj", files.OBJ)
    assert dict(mesh.parts) == {"square": range(2), "wing": range(2, 3)}
    assert np.array_equal(mesh.positions[:5], files.POINTS) and len(mesh.positions) == 7
    assert corners(mesh, "uv")[[0, 2]].tolist() == [[[0, 1], [1, 1], [1, 0]], [[0, 1], [1, 1], [0, 0]]]
    assert np.array_equal(corners(mesh.part("wing")), files.TRIANGLES[2:])


def test_obj_colours_and_continued_lines(load):
    mesh = load("a.obj", b"g caf\xe9\n v 0 0 0 1 0 0\nv\t1 0 \\\n0 0 1 0 # green\nv 0 1e0 +0 0 0 1\nf 1// 2// 3//")
    assert mesh.attributes["color"].tolist() == [[1, 0, 0, 1], [0, 1, 0, 1], [0, 0, 1, 1]]


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        (b"0.5", b"0,5", "'0,5'"),
        (b"-1/2", b"9/2", "line 17 names v 9"),
        (b"-1/2", b"-9/2", "v -9"),
        (b"0.5", b"nan", "finite"),
    ],
)
def test_obj_errors_name_the_cause(load, old, new, words):
    with raises(INVALID, "a.obj", words):
        load("a.obj", files.OBJ.replace(old, new))


@pytest.mark.parametrize("turn", range(8))
@pytest.mark.parametrize("way", [1, -1])
def test_a_concave_polygon_is_covered_once(load, turn, way):
    outline = np.roll([(0, 0), (3, 0), (3, 3), (2, 3), (2, 1), (1, 1), (1, 3), (0, 3)], turn, axis=0)[::way]
    mesh = load("u.obj", "".join(f"v {x} {y} 0\n" for x, y in outline).encode() + b"f 1 2 3 4 5 6 7 8\n")
    a, b, c = corners(mesh).swapaxes(0, 1)
    areas = np.cross(b - a, c - a)[:, 2] * way / 2
    assert (areas >= 0).all() and areas.sum() == 7


@pytest.mark.parametrize("format", ["ascii", "binary_big_endian"])
def test_ply_attributes_and_points(load, dev, format):
    mesh = load("a.ply", files.ply(format, [(0, 1, 2), (1, 4, 2)]))
    assert mesh.attributes["uv"][4].tolist() == [1, 0.5] and mesh.attributes["uv"][0].tolist() == [0, 1]
    assert np.allclose(mesh.attributes["color"], (1, 0.2, 0, 1)) and (mesh.attributes["confidence"] == 0.5).all()
    cloud = load("a.ply", files.ply(format, []))
    code = """@vertex fn v(@location(0) position: vec3f) -> @builtin(position) vec4f {
        return vec4(position.xy / 3.1 + 0.01, 0, 1); }
        @fragment fn f() -> @location(0) vec4f { return vec4(1.0); }"""
    assert (dev.pipeline(code, topology="point-list").render(cloud, size=(32, 32)).read()[..., 0] > 0).sum() == 5
    with raises(INVALID, "point-list"):
        dev.pipeline(code).render(cloud)


def test_ply_values_of_corners_and_faces(load):
    head = (
        "ply\nformat ascii 1.0\nelement vertex 4\nproperty float "
        "x\nproperty float y\nproperty float z\nelement face 2\n"
    )
    head += "property list uchar int vertex_index\nproperty list uchar float texcoord\n"
    head += "property uchar red\nproperty uchar green\nproperty uchar blue\nend_header\n"
    mesh = load(
        "a.ply",
        (
            head + "0 0 0\n1 0 0\n1 1 0\n0 1 0\n3 0 1 2 6 0 0 1 0 1 1 255 0 0\n3 0 2 3 6 .5 .5 1 1 0 1 0 0 255\n"
        ).encode(),
    )
    assert corners(mesh, "uv")[:, 0].tolist() == [[0, 1], [0.5, 0.5]]
    assert corners(mesh, "color")[:, 1].tolist() == [[1, 0, 0, 1], [0, 0, 1, 1]]


def test_gltf_nodes_agree_with_trimesh(load, tmp_path):
    made = files.gltf()
    made.root["meshes"][0]["primitives"][0]["attributes"]["NORMAL"] = made.accessor([(0, 0, 1)] * 5)
    matrix = (fx.translation((1, 2, 3)) @ fx.rotation((1, 1, 0), 1)).T.ravel().tolist()
    made.root["nodes"] = [
        {"children": [1, 2], "scale": [1, 2, 3], "rotation": [0.5, -0.5, 0.5, 0.5], "translation": [5, 0, 0]},
        {"name": "moved", "mesh": 0, "matrix": matrix},
        {"name": "mirrored", "mesh": 0, "scale": [-1, 1, 1]},
        {"name": "not in the scene", "mesh": 0},
    ]
    mesh, scene = load("a.glb", made.binary()), trimesh.load(tmp_path / "a.glb", process=False)
    assert list(mesh.parts) == ["moved", "mirrored"]
    for name in mesh.parts:
        transform, geometry = scene.graph[name]
        theirs = scene.geometry[geometry].copy().apply_transform(transform)
        assert np.allclose(mesh.part(name).positions, theirs.vertices, atol=1e-5)
        assert np.allclose(mesh.part(name).normals, theirs.face_normals[0], atol=1e-5)
    assert np.allclose(fx.Mesh(mesh.positions, mesh.faces).normals, mesh.normals, atol=1e-5)


def test_gltf_accessors_modes_and_morphs(load):
    made = files.gltf()
    strided = made.accessor(
        files.POINTS,
        bufferView=made.view(np.pad(files.POINTS, [(0, 0), (1, 1)]).astype("f4"), byteStride=20),
        byteOffset=4,
    )
    sparse = {
        "count": 1,
        "indices": {"bufferView": made.view(np.array([3], "u1")), "componentType": 5121},
        "values": {"bufferView": made.view(np.array([0, 0, 4], "f4"))},
    }
    lift, uv = made.accessor(np.zeros((5, 3)), sparse=sparse), made.accessor([(255, 51)] * 5, "u1", normalized=True)
    strip = {"attributes": {"POSITION": strided, "TEXCOORD_0": uv}, "mode": 5, "targets": [{"POSITION": lift}]}
    fan = {"attributes": {"POSITION": 1, "TEXCOORD_0": uv, "TEXCOORD_1": made.accessor(np.ones((5, 2)))}, "mode": 6}
    made.root["meshes"] = [{"name": "m", "primitives": [strip, fan, {**fan, "mode": 1}], "weights": [0.5]}]
    with pytest.warns(fx.RhiWarning, match="lines"):
        mesh = load("a.gltf", made.text())
    assert mesh.faces.tolist() == [[0, 1, 2], [1, 3, 2], [2, 3, 4], [6, 7, 5], [7, 8, 5], [8, 9, 5]]
    assert mesh.positions[3].tolist() == [0, 1, 2]
    assert np.allclose(mesh.attributes["uv1"], [(1, 0.2)] * 5 + [(1, 1)] * 5)


def test_gltf_side_files(load, tmp_path):
    made = files.gltf()
    with raises(INVALID, "a.gltf", "side file.bin"):
        load("a.gltf", made.text("side%20file.bin"))
    (tmp_path / "side file.bin").write_bytes(made.data[:-1])
    with raises(INVALID, "side file.bin", "cut short"):
        fx.load_mesh(tmp_path / "a.gltf")
    (tmp_path / "side file.bin").write_bytes(made.data)
    assert len(fx.load_mesh(str(tmp_path / "a.gltf")).faces) == 3
    for uri in (str(tmp_path / "side file.bin"), f"../{tmp_path.name}/side file.bin", "https://example.invalid/a.bin"):
        with raises(INVALID, "outside its folder"):
            load("a.gltf", made.text(uri))


@pytest.mark.parametrize(
    ("change", "code", "words"),
    [
        ({"nodes": [{"children": [0]}]}, INVALID, "not a tree"),
        ({"extensionsRequired": ["KHR_draco_mesh_compression"]}, INVALID, "KHR_draco"),
        ({"nodes": [{"mesh": -1}]}, INVALID, "meshes"),
        ({"accessors": [{"componentType": 5126, "type": "VEC3", "count": 10**12}] * 2}, "limit-exceeded", "a.gltf"),
    ],
)
def test_gltf_refusals(load, change, code, words):
    made = files.gltf()
    made.root |= change
    with raises(code, words):
        load("a.gltf", made.text())


def test_wrong_paths(tmp_path):
    for path, words in ((tmp_path / "none.obj", "no file"), ("a.fbx", ".obj"), (3, "path")):
        with raises(INVALID, words):
            fx.load_mesh(path)


@pytest.mark.parametrize("name", ["stanford-bunny.obj", "spot_triangulated.obj"])
def test_real_files_agree_with_trimesh_in_every_format(name, tmp_path):
    theirs, ours = trimesh.load(needed_file(name), process=False), fx.load_mesh(needed_file(name))
    assert np.allclose(corners(ours), theirs.triangles, atol=1e-7)
    if "uv" in ours.attributes:
        assert np.allclose(corners(ours, "uv") * (1, -1) + (0, 1), theirs.visual.uv[theirs.faces], atol=1e-6)
    for suffix in ("ply", "stl", "glb"):
        theirs.export(tmp_path / f"copy.{suffix}")
        assert np.allclose(corners(fx.load_mesh(tmp_path / f"copy.{suffix}")), theirs.triangles, atol=1e-7)


def test_quads_enclose_the_same_cow():
    quads, triangles = (fx.load_mesh(needed_file(f"spot_{kind}.obj")) for kind in ("quadrangulated", "triangulated"))
    assert len(quads.faces) == 5856
    assert np.linalg.det(corners(quads)).sum() == pytest.approx(np.linalg.det(corners(triangles)).sum(), rel=2e-3)
