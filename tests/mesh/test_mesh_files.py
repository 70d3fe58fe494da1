import codecs
import copy
import pickle

import numpy as np
import pytest
import trimesh
from hypothesis import given, settings, strategies as st

import forgeax_lab as fx

from ..support import mesh_files as files
from ..support.checks import raises
from ..support.scenes import needed_file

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


@pytest.mark.slow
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
    lifted = files.POINTS + np.outer(np.arange(5) == 3, (0, 0, 2))
    assert np.array_equal(corners(mesh)[:3], lifted[[(0, 1, 2), (1, 3, 2), (2, 3, 4)]])
    assert np.array_equal(corners(mesh)[3:], files.POINTS[[(1, 2, 0), (2, 3, 0), (3, 4, 0)]])
    assert np.array_equal(mesh.positions[:5], lifted)
    assert np.allclose(corners(mesh, "uv1"), [[(1, 0.2)]] * 3 + [[(1, 1)]] * 3)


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


def face_normals(mesh):
    return trimesh.Trimesh(mesh.positions, mesh.faces, process=False).face_normals[:, None]


SQUARE = b"v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\n"


@pytest.mark.parametrize(
    "text",
    [
        SQUARE + b"f 1//1 2//2 3//3 4//4\n",
        SQUARE + b"f 1/1/1 2/2/2 3/3/3 4/4/4\n",
        SQUARE + b"vn -1.#IND00 -1.#IND00 1.#QNAN0\nvn 1.#INF00 0 0\nvn -nan(ind) 0 0\nf 1//1 2//2 3//3 4//1\n",
        SQUARE.replace(b"v 1 0 0", "v\xa01\xa00\u202f0".encode()) + "f\xa01 2 3 4\n".encode(),
        SQUARE.replace(b"v 1 1", codecs.BOM_UTF8 + b"v 1 1") + b"f 1 2 3 4#no space\n",
        SQUARE + b"vt 0 0\ns off\nf 1/1 2/1\nf 3/1\nf 1/1 2/1 3/1 4/1\n",
        b"# saved in C:\\models\\\nv nan nan nan\n" + SQUARE + b"f 2 3 4 5\n",
    ],
)
def test_obj_as_exporters_and_editors_leave_it(load, text):
    mesh = load("a.obj", text)
    assert np.array_equal(corners(mesh), files.TRIANGLES[:2]) and (corners(mesh, "normal") == (0, 0, 1)).all()


def test_an_obj_vertex_is_never_dropped(load):
    with raises(INVALID, "the v lines"):
        load("a.obj", SQUARE.replace(b"v 1 0 0", b"v\xa01 0 0") + b"f 1 2 3\n")


def test_obj_names_keep_their_hashes(load):
    names = b"o Material#1", b"o Material #25 # a comment", b"o plain #comment"
    mesh = load("a.obj", SQUARE + b"".join(name + b"\nf 1 2 3\n" for name in names))
    assert list(mesh.parts) == ["Material#1", "Material #25", "plain"]


def test_points_and_lines(load, dev):
    cloud = load("a.obj", SQUARE + b"vn 1 0 0\n" * 4)
    assert (cloud.positions.tolist(), len(cloud.faces)) == (files.POINTS[:4].tolist(), 0)
    assert (cloud.normals == (1, 0, 0)).all() and len(load("a.obj", SQUARE + b"p 1 2 3 4\n").positions) == 4
    wire = load("a.obj", SQUARE + b"vt 0 0\nl 1 2 3\nl -1/1 1/1\n")
    assert wire.lines.tolist() == [[0, 1], [1, 2], [3, 0]]
    assert fx.Mesh.merge([cloud, wire.transformed(fx.scaling(2))]).lines.tolist() == [[4, 5], [5, 6], [7, 4]]
    edges = b"element edge 1\nproperty int vertex1\nproperty int vertex2\nend_header"
    assert load("a.ply", files.ply("ascii", []).replace(b"end_header", edges) + b"4 2\n").lines.tolist() == [[4, 2]]
    for mode, lines in ((1, [[0, 2], [3, 4]]), (3, [[0, 2], [2, 3], [3, 4]]), (2, [[0, 2], [2, 3], [3, 4], [4, 0]])):
        made = files.gltf(mode=mode, indices=2)
        made.accessor([0, 2, 3, 4], "u2")
        assert load("a.glb", made.binary()).lines.tolist() == lines
    code = """@vertex fn v(@location(0) position: vec3f) -> @builtin(position) vec4f {
        return vec4(position.xy - 0.47, 0, 1); }
        @fragment fn f() -> @location(0) vec4f { return vec4(1.0); }"""
    lit = dev.pipeline(code, topology="line-list").render(wire, size=(32, 32)).read()[..., 0] > 0
    assert (lit[23, 10:22].all(), lit[9:22, 8].all(), lit[9:22, 24].all(), lit[:22, 10:22].any()) == (1, 1, 1, 0)


@pytest.mark.parametrize(
    ("format", "old", "new"),
    [
        ("ascii", b"\n2.0 ", b"\nnan "),
        ("ascii", b"\n2.0 ", b"\n-1.#IND "),
        ("binary_big_endian", np.array([2, 0.5], ">f4").tobytes(), np.array([np.nan, np.inf], ">f4").tobytes()),
    ],
)
def test_a_cloud_leaves_out_what_was_not_measured(load, format, old, new):
    cloud = load("a.ply", files.ply(format, []).replace(old, new))
    assert np.array_equal(cloud.positions, files.POINTS[:4]) and cloud.attributes["uv"][2].tolist() == [0.5, 0]
    with raises(INVALID, "vertex 4 is [nan"):
        load("a.ply", files.ply(format).replace(old, new))


@pytest.mark.parametrize("tail", [b"\n", bytes(50), b"\x1a" * 100, b"endsolid made by a program\n" * 9, bytes(4096)])
def test_bytes_after_a_binary_stl(load, tail):
    assert np.array_equal(corners(load("a.stl", files.stl(True) + tail)), files.TRIANGLES)


@pytest.mark.parametrize("count", [0, 2])
def test_an_stl_whose_count_is_too_low_loses_no_facet(load, count):
    data = bytearray(files.stl(True))
    data[80] = count
    assert np.array_equal(corners(load("a.stl", data)), files.TRIANGLES)


@pytest.mark.parametrize("name", [*files.FILES, "side.bin"])
def test_what_a_download_left_instead_is_named(load, tmp_path, name):
    pointer = b"version https://git-lfs.github.com/spec/v1\noid sha256:" + b"0" * 64 + b"\nsize 12345\n"
    for data, words in ((pointer, "Git LFS pointer"), (b"\n\n<!DOCTYPE html>\n<html>", "web page")):
        (tmp_path / name).write_bytes(data)
        with raises(INVALID, name, words):
            load("side.gltf", files.gltf().text(name)) if name == "side.bin" else fx.load_mesh(tmp_path / name)


def test_obj_smoothing_groups(load):
    """Three faces of a cube meet at its corner, which is the first of each."""
    vertices = b"v 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 1\nv 0 0 0\nvn 0 -1 0\n"

    def at_corner(*groups, last=b"f 5 2 3\n"):
        faces = zip(groups, (b"f 1 3 4\n", b"f 1 4 2\n", last), strict=True)
        mesh = load("a.obj", vertices + b"".join(b"s %b\n" % group * bool(group) + face for group, face in faces))
        return corners(mesh, "normal")[:, 0]

    half, all_three = 0.5**0.5, np.full((3, 3), 3**-0.5)
    for groups in ((b"off", b"", b""), (b"0", b"0", b"OFF"), (b"1", b"2", b"3"), (b"", b"off", b"")):
        assert np.allclose(at_corner(*groups), np.eye(3))
    assert np.allclose(at_corner(b"", b"", b""), all_three) and np.allclose(at_corner(b"4", b"", b"4"), all_three)
    assert np.allclose(at_corner(b"1", b"off", b"1"), [(half, 0, half), (0, 1, 0), (half, 0, half)])
    assert np.allclose(at_corner(b"off", b"", b"", last=b"f 5//1 2//1 3//1\n"), [(1, 0, 0), (0, 1, 0), (0, -1, 0)])


def test_absent_gltf_normals_are_flat(load):
    ball = trimesh.creation.icosphere(1)
    made = files.gltf(attributes={"POSITION": 2}, indices=3)
    made.accessor(ball.vertices), made.accessor(ball.faces.ravel(), "u2")
    made.root["nodes"][0]["scale"] = [-1, 2, 3]
    made.root["meshes"][0]["primitives"] += [{"attributes": {"NORMAL": 2}}, {"attributes": {}}]
    mesh = load("a.glb", made.binary())
    assert np.allclose(mesh.positions[:42], ball.vertices * (-1, 2, 3), atol=1e-6) and len(mesh.faces) == 80
    assert np.allclose(corners(mesh, "normal"), face_normals(mesh), atol=1e-5)
    assert ((corners(mesh, "normal") * corners(mesh)).sum(axis=2) > 0).all()


@pytest.mark.parametrize("mirror", [1, -1])
def test_a_skin_poses_its_mesh(load, mirror):
    """A figure in centimetres with z up, whose armature stands it upright, and whose second joint is bent."""
    made, bind = files.gltf(), np.array([fx.translation((0, 0, -10)), fx.translation((-1, 0, 0))])
    second = np.array([0, 51, 102, 0, 255])
    made.root["meshes"][0]["primitives"][0]["attributes"] |= {
        "NORMAL": made.accessor([(0, 0, 1)] * 5),
        "JOINTS_0": made.accessor([(0, 9, 9, 9)] * 5, "u1"),
        "WEIGHTS_0": made.accessor(np.outer(255 - second, (1, 0, 0, 0)), "u1", normalized=True),
        "JOINTS_1": made.accessor([(0, 0, 1, 0)] * 5, "u1"),
        "WEIGHTS_1": made.accessor(np.outer(second, (0, 0, 1, 0)), "u1", normalized=True),
    }
    made.root["skins"] = [{"joints": [2, 3], "inverseBindMatrices": made.accessor(bind.swapaxes(1, 2))}]
    made.root["nodes"] = [
        {"children": [1, 2], "scale": [0.01 * mirror, 0.01, 0.01], "rotation": [-(0.5**0.5), 0, 0, 0.5**0.5]},
        {"mesh": 0, "skin": 0, "translation": [99, 99, 99]},
        {"children": [3], "translation": [0, 0, 10]},
        {"translation": [1, 0, -10], "rotation": [0, np.sin(0.25), 0, np.cos(0.25)]},
    ]
    mesh = load("a.glb", made.binary())
    armature = fx.rotation((1, 0, 0), -np.pi / 2) @ fx.scaling((0.01 * mirror, 0.01, 0.01))
    bent = armature @ fx.translation((1, 0, 0)) @ fx.rotation((0, 1, 0), 0.5) @ bind[1]
    points, share = np.insert(files.POINTS, 3, 1, axis=1), second[:, None] / 255
    assert np.allclose(mesh.positions, ((1 - share) * points @ armature.T + share * points @ bent.T)[:, :3], atol=1e-8)
    assert np.allclose(mesh.normals[[0, 4]], [(0, 1, 0), (mirror * np.sin(0.5), np.cos(0.5), 0)], atol=1e-6)
    assert (face_normals(mesh)[..., 1] > 0.5).all()


def test_texture_transforms_place_the_uvs(load):
    def texture(**transform):
        return {"index": 0, "extensions": {"KHR_texture_transform": transform}}

    made, uv = files.gltf(material=0), files.POINTS[:, :2] / 2
    quantised = made.accessor(np.rint(uv * 4096), "u2", normalized=True)
    made.root["meshes"][0]["primitives"][0]["attributes"] |= {"TEXCOORD_0": quantised, "TEXCOORD_1": made.accessor(uv)}
    made.root["materials"] = [
        {
            "emissiveTexture": texture(scale=[3, 3]),
            "occlusionTexture": texture(texCoord=1, offset=[0, 1], rotation=np.pi / 2, scale=[0.5, 0.25]),
            "pbrMetallicRoughness": {"baseColorTexture": texture(scale=[65535 / 4096] * 2)},
        }
    ]
    mesh = load("a.gltf", made.text())
    assert np.allclose(mesh.attributes["uv"], uv, atol=1e-6)
    # The extension's own example turns the image a quarter into its lower left, so u runs up from the bottom.
    assert np.allclose(mesh.attributes["uv1"], np.stack([uv[:, 1] / 4, 1 - uv[:, 0] / 2], axis=1), atol=1e-6)


def test_gltf_instances_and_a_nodes_own_morph_weights(load):
    made = files.gltf(targets=[{"POSITION": 2, "NORMAL": 2}])
    lift = made.accessor([(0, 0, 1)] * 5)
    made.root["meshes"][0]["primitives"][0]["attributes"]["NORMAL"] = lift
    made.root["meshes"][0]["weights"] = [1]
    places = {"TRANSLATION": made.accessor([(0, 0, 0), (5, 0, 0)]), "SCALE": made.accessor([(1, 1, 1), (2, 2, 2)])}
    made.root["nodes"][0] |= {"weights": [0.25], "extensions": {"EXT_mesh_gpu_instancing": {"attributes": places}}}
    mesh, lifted = load("a.glb", made.binary()), files.TRIANGLES + np.array([0, 0, 0.25])
    assert np.array_equal(corners(mesh), np.concatenate([lifted, 2 * lifted + (5, 0, 0)]))
    assert (mesh.normals == (0, 0, 1)).all()


@pytest.mark.parametrize("clone", [copy.copy, copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))])
def test_copies_of_what_was_shown_and_used(load, dev, clone):
    mesh = load("a.obj", files.OBJ + b"l 1 3\n")
    tlas = dev.tlas([dev.blas(mesh)])
    ray = (0.3, 0.6, 2), (0, 0, -1)
    results = tlas.trace(*ray), tlas.trace(*ray, all_hits=True), tlas.statistics(), dev.world(mesh).trace(*ray)
    for value in (mesh, *results):
        assert value._repr_html_() == clone(value)._repr_html_()
    other = clone(mesh)
    assert (other.parts, other.lines.tolist()) == (mesh.parts, [[0, 2]])
    for name, array in other.attributes.items():
        assert np.array_equal(array, mesh.attributes[name]) and not array.flags.writeable
    assert clone(results[0]).t.tolist() == clone(results[1])[0].t.tolist() == [2]


def test_free_form_surfaces_are_named(tmp_path):
    text = "v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\ncstype rat bspline\ndeg 1 1\nsurf 0 1 0 1 1 2 4 3\nend\n"
    (path := tmp_path / "hull.obj").write_text(text)
    with raises("rhi-descriptor-invalid", "NURBS"):
        fx.load_mesh(path)
    path.write_text(text + "f 1 2 3\n")
    with pytest.warns(fx.RhiWarning, match="NURBS"):
        assert fx.load_mesh(path).faces.tolist() == [[0, 1, 2]]


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be", "utf-32"])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.stl", "solid\nfacet\nouter loop\nvertex 0 0 0\nvertex 1 0 0\nvertex 0 1 0\nendloop\nendfacet\nendsolid\n"),
        ("a.ply", "ply\nformat ascii 1.0\nelement vertex 0\nend_header\n"),
    ],
)
def test_wide_text_is_named(tmp_path, encoding, name, text):
    (path := tmp_path / name).write_text(text, encoding)
    with raises("rhi-descriptor-invalid", "not UTF-8 text"):
        fx.load_mesh(path)


def test_no_mesh_shares_or_freezes_a_users_array():
    points, faces, weight = np.eye(3, dtype="f4"), np.array([[0, 1, 2]], "u4"), np.ones(3, "f4")
    mesh = fx.Mesh(points, faces, weight=weight)
    moved = mesh.transformed(fx.translation((1, 0, 0)))
    points[:], faces[:], weight[:] = 0, 0, 0
    for made in (mesh, moved, fx.Mesh.merge([mesh, moved]).part("part 1")):
        assert made.faces.tolist() == [[0, 1, 2]] and made.attributes["weight"].all() and made.positions.any()
        assert not any(array.flags.writeable for array in (made.faces, *made.attributes.values()))
