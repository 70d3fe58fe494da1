import numpy as np
import pytest
from PIL import Image

import forgeax_lab as fx
from forgeax_lab.lab.vertices import mesh_buffers

from ..support.checks import raises
from ..support.shaders import FILL, POINTS, TEXTURED, TRIANGLE

rng = np.random.default_rng(0)
QUAD = np.array([[-1, -1], [0, -1], [-1, 1], [0, 1]], "f8")  # the left half
LEFT_HALF = np.tile(np.arange(8) < 4, (8, 1))


def test_a_triangle_in_two_lines():
    image = fx.device().pipeline(TRIANGLE).render(vertices=3, size=(64, 64)).read()
    row, column = np.mgrid[:64, :64]
    assert (image[row > column] == (255, 0, 0, 255)).all()
    assert (image[row < column] == (0, 0, 0, 255)).all()


@pytest.mark.parametrize(
    ("topology", "arguments"),
    [
        ("triangle-strip", lambda dev: {"vertices": QUAD}),
        (
            "triangle-strip",
            lambda dev: {"vertices": QUAD, "indices": dev.buffer(np.array([0, 1, 2, 65535, 1, 2, 3], "u2"))},
        ),
        ("triangle-list", lambda dev: {"vertices": dev.buffer(QUAD), "indices": [[0, 1, 2], [2, 1, 3]]}),
        ("triangle-list", lambda dev: {"vertices": QUAD[[0, 1, 2, 2, 1, 3]], "indirect": dev.buffer([6, 1, 0, 0])}),
        (
            "triangle-strip",
            lambda dev: {"vertices": np.array([(7, p) for p in QUAD], [("id", "i4"), ("position", "f8", 2)])},
        ),
    ],
)
def test_ways_to_give_vertices(dev, topology, arguments):
    image = dev.pipeline(POINTS, topology=topology).render(size=(8, 8), **arguments(dev)).read()
    assert np.array_equal(image[..., 1] == 255, LEFT_HALF)


def test_instance_fields_match_by_name(dev):
    dots = dev.pipeline(
        """
        struct Out { @builtin(position) at: vec4f, @location(0) tint: vec4f }
        @vertex fn v(@location(0) tint: vec4f, @location(1) centre: vec2f) -> Out {
            return Out(vec4(centre, 0, 1), tint);
        }
        @fragment fn f(in: Out) -> @location(0) vec4f { return in.tint; }""",
        topology="point-list",
    )
    rows = np.array(
        [((-0.5, 0.5), (9, 8, 7, 255)), ((0.5, -0.5), (1, 2, 3, 255))], [("centre", "f4", 2), ("tint", "u1", 4)]
    )
    image = dots.render(vertices=1, instances=rows, size=(2, 2)).read()
    assert image[..., :3].tolist() == [[[9, 8, 7], [0, 0, 0]], [[0, 0, 0], [1, 2, 3]]]


def test_a_textured_cube_shows_its_front_upright(dev):
    picture = rng.integers(0, 256, (8, 8, 3), "u1")
    cube = dev.pipeline(TEXTURED).bind(tex=dev.texture(picture), samp=dev.sampler("nearest"))
    mvp = fx.perspective(np.pi / 2) @ fx.look_at((0, 0, 1), (0, 0, 0))  # the front face fills the view
    assert np.array_equal(cube.render(fx.Mesh.cube(), mvp=mvp, size=(8, 8)).read()[..., :3], picture)


def test_a_mesh_uploads_once(dev):
    cube, mesh = (
        dev.pipeline(TEXTURED).bind(tex=dev.texture(size=(1, 1)), samp=dev.sampler(), mvp=np.eye(4)),
        fx.Mesh.cube(),
    )
    cube.render(mesh)
    first = mesh_buffers(dev, mesh, 0)
    cube.render(mesh, samples=4)
    assert mesh_buffers(dev, mesh, 0) is first


def test_a_missing_vertex_input(dev):
    with raises("rhi-descriptor-invalid", "did you mean 'position'"):
        dev.pipeline(POINTS.replace("position:", "positio:").replace("vec4(position", "vec4(positio")).render(
            fx.Mesh.cube()
        )


@pytest.mark.parametrize(("blend", "red"), [(None, 0.5), ("alpha", 0.5 * 0.25 + 0.2 * 0.75), ("add", 0.7)])
def test_blending_in_the_passs_format(dev, blend, red):
    target = dev.texture(size=(2, 2), format="rgba16float")
    assert (
        dev.pipeline(FILL, blend=blend).render(vertices=3, color=(0.5, 0, 0, 0.25), target=target, clear=(0.2, 0, 0))
        is target
    )
    np.testing.assert_allclose(target.read()[..., 0], red, atol=1e-3)


def test_multisampling_softens_the_edge(dev):
    red = dev.pipeline(TRIANGLE).render(vertices=3, size=(16, 16), samples=4).read()[..., 0]
    assert ((red.diagonal() > 0) & (red.diagonal() < 255)).all()


@pytest.mark.parametrize(
    ("image", "format"),
    [
        (rng.integers(0, 256, (5, 7, 4), "u1"), "rgba8unorm"),
        (rng.normal(size=(5, 7, 4)), "rgba32float"),
        (rng.normal(size=(5, 7, 2)).astype("f2"), "rg32float"),
        (rng.integers(-9, 9, (5, 7, 1)), "r32sint"),
        (rng.integers(0, 256, (3, 5, 7, 4), "u1"), "rgba8unorm"),
        (rng.integers(0, 256, (1100, 1300, 4), "u1")[::-1], "rgba8unorm"),
    ],
)
def test_images_come_back(dev, image, format):
    texture = dev.texture(image)
    assert (texture.format, texture.size[:2]) == (format, image.shape[-2:-4:-1])
    np.testing.assert_allclose(texture.read(), image, rtol=1e-6)


def test_images_are_converted_with_their_meaning(dev):
    assert dev.texture([[[0.0, 0.5, 1.0]]], format="bgra8unorm").read().tolist() == [[[0, 128, 255, 255]]]
    assert dev.texture(np.full((1, 1, 3), 255, "u1"), format="rgba16float").read().tolist() == [[[1, 1, 1, 1]]]
    assert dev.texture(Image.new("RGB", (1, 1), (9, 99, 199)).quantize()).read().tolist() == [[[9, 99, 199, 255]]]
    with raises("rhi-descriptor-invalid", "from 0 to 1"):
        dev.texture(np.full((1, 1, 3), 255.0), format="rgba8unorm")
    with raises("rhi-descriptor-invalid", "moveaxis"):
        dev.texture(np.zeros((3, 8, 8)))


def test_mipmaps_are_means(dev):
    image = rng.random((12, 20, 4))
    texture = dev.texture(image, mipmaps=True)
    assert texture.mip_level_count == 5
    np.testing.assert_allclose(texture.read(mip=1), image.reshape(6, 2, 10, 2, 4).mean(axis=(1, 3)), atol=1e-5)
    np.testing.assert_allclose(texture.read(mip=4)[0, 0], image.mean(axis=(0, 1)), atol=1e-5)


def test_matrices():
    assert np.allclose(fx.rotation((0, 0, 2), np.pi / 2) @ (1, 0, 0, 1), (0, 1, 0, 1))
    assert np.allclose(fx.look_at((3, 0, 0), (0, 0, 0)) @ (0, 1, -2, 1), (2, 1, -3, 1))
    near, far = (fx.perspective(np.pi / 2, 2, 1, 9) @ (2 * z, z, -z, 1) for z in (1, 9))
    assert np.allclose([near[:3] / near[3], far[:3] / far[3]], [(1, 1, 0), (1, 1, 1)])
    with raises("rhi-descriptor-invalid", "np.radians(45)"):
        fx.perspective(45)


@pytest.mark.parametrize(
    ("mesh", "volume"),
    [
        (fx.Mesh.cube(2), 8),
        (fx.Mesh.sphere(1, 200), 4 / 3 * np.pi),
        (fx.Mesh.torus(2, 1, 200), 4 * np.pi**2),
        (fx.Mesh.cylinder(1, 2, 200), 2 * np.pi),
        (fx.Mesh.cone(1, 3, 200), np.pi),
        (fx.Mesh.merge([fx.Mesh.cube(), fx.Mesh.cube().transformed(fx.scaling((-1, 2, 3)))]), 7),
    ],
)
def test_shapes_are_closed_and_face_outwards(mesh, volume):
    a, b, c = mesh.positions.astype("f8")[mesh.faces.T]
    assert (np.cross(a, b) * c).sum() / 6 == pytest.approx(volume, rel=2e-3)
    assert ((np.cross(b - a, c - a) * mesh.normals[mesh.faces[:, 0]]).sum(axis=1) > 0).all()


def test_computed_normals_are_finite_and_smooth_across_seams():
    sphere = fx.Mesh.sphere()
    mesh = fx.Mesh([*sphere.positions, (9, 9, 9)], [*sphere.faces, (0, 0, 0)])
    assert np.isfinite(mesh.normals).all()
    assert np.abs(mesh.normals[:-1] - sphere.normals).max() < 0.03  # an open seam would be off by 0.065
