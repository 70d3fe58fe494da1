import copy
import io

import numpy as np
import pytest
from PIL import Image

import forgeax_lab as fx

from ..support.checks import raises

rng = np.random.default_rng(0)
FLAT = """@group(0) @binding(0) var<uniform> paint: vec4f;  // a colour, and a depth
    @vertex fn v(@builtin(vertex_index) i: u32) -> @builtin(position) vec4f {
        return vec4(vec2(f32(i & 1u), f32(i >> 1u)) * 4.0 - 1.0, paint.w, 1.0);
    }
    @fragment fn f() -> @location(0) vec4f { return vec4(paint.rgb, 1.0); }"""


def test_mips_follow_level_0(dev):
    texture, images = dev.texture(np.zeros((2, 4, 4, 1)), mipmaps=True), rng.random((2, 4, 4, 1))
    texture.write(images)
    assert np.allclose(texture.read(2).ravel(), images.mean((1, 2, 3)))
    texture.write(np.ones((4, 4)), layer=1)
    assert np.allclose(texture.read(2).ravel(), [images[0].mean(), 1])

    texture.write(np.full((2, 1, 1), 7.0), mip=2)  # from here on they are the user's
    texture.write(images)
    assert texture.read(2).ravel().tolist() == [7, 7]
    texture.generate_mipmaps()
    assert np.allclose(texture.read(2).ravel(), images.mean((1, 2, 3)))


@pytest.mark.parametrize("samples", [1, 4])
def test_mips_follow_a_render(dev, samples):
    target = dev.texture(size=(8, 8), mipmaps=True)
    dev.pipeline(FLAT).render(vertices=3, paint=(0, 1, 0, 0), target=target, samples=samples)
    assert target.read(3).tolist() == [[[0, 255, 0, 255]]]


@pytest.mark.parametrize("shape", [(4, 4, 4), (24, 32, 40), (5, 7, 3), (1, 2, 4)])
def test_a_scalar_volume(dev, shape):
    values = rng.random(shape).astype("f4")
    volume = dev.texture(values, dimension="3d", mipmaps=True)
    assert (volume.size, volume.format) == (shape[::-1], "r32float")
    assert np.array_equal(volume.read()[..., 0], values)
    volume.write(2 * values)
    assert np.isclose(volume.read(volume.mip_level_count - 1).item(), 2 * values.mean(dtype="f8"))
    volume.write(np.zeros(shape[1:]), layer=0)
    assert np.array_equal(volume.read()[..., 0], 2 * values * (np.arange(shape[0]) > 0)[:, None, None])


def test_shapes_that_are_no_image(dev):
    assert dev.texture(np.zeros(9), dimension="1d").size == (9, 1, 1)
    assert dev.texture(np.zeros((9, 3)), dimension="1d").read().shape == (1, 9, 4)
    assert dev.texture(np.zeros((1, 4, 4, 4)), dimension="3d").format == "rgba32float"
    with raises("rhi-descriptor-invalid", 'dimension="3d"'):
        dev.texture(np.zeros((24, 32, 40)))


@pytest.mark.parametrize("usage", [None, "TEXTURE_BINDING|COPY_DST"])
def test_an_unwritten_mip_of_a_volume_is_zero(dev, usage):
    options = {"size": (16, 16, 16), "dimension": "3d", "format": "r32float", "mipmaps": True, "usage": usage}
    for _ in range(4):
        used = dev.texture(**options)
        for mip in range(5):
            used.write(np.ones((16 >> mip,) * 3 + (1,)), mip)
        used.read(), used.destroy(), dev.queue.on_submitted_work_done_sync()
        new = dev.texture(**options)
        assert not new.read(1, layer=2).any() and not new.read(1).any()


@pytest.mark.parametrize(("orientation", "turns"), [(1, 0), (3, 2), (6, -1), (8, 1)])
def test_a_photo_is_upright(dev, orientation, turns):
    stored, file, exif = rng.integers(0, 256, (2, 3, 3), "u1"), io.BytesIO(), Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(stored).save(file, "PNG", exif=exif)
    for texture in (dev.texture(Image.open(file)), dev.video([Image.open(file)]).texture):
        assert np.array_equal(texture.read()[..., :3], np.rot90(stored, turns))


def test_palettes_and_a_clear_colour(dev):
    frame = Image.new("RGB", (1, 1), (10, 200, 30))
    assert dev.video([frame.quantize()]).texture[0, 0].tolist() == [10, 200, 30, 255]
    frame.info["transparency"] = (10, 200, 30)
    assert dev.texture(frame)[0, 0, 3] == 0


@pytest.mark.parametrize(("compare", "wins"), [("less", 0), ("less-equal", 0), ("greater", 1), ("greater-equal", 1)])
def test_depth_clears_to_the_far_end_of_its_test(dev, compare, wins):
    pipeline, paints = dev.pipeline(FLAT, depth_compare=compare), [(1, 0, 0, 0.25), (0, 1, 0, 0.75), (0, 0, 1, 0.5)]
    assert pipeline.render(vertices=3, paint=paints[0], depth=True)[0, 0, 0] == 255

    def draw(drawing):
        dev.pipeline(FLAT, depth_compare="always", depth_write=False).draw(drawing, vertices=3, paint=(1, 1, 1, 0.5))
        for paint in paints:
            pipeline.draw(drawing, vertices=3, paint=paint)

    draw(bundle := dev.create_render_bundle_encoder(color_formats=["rgba8unorm"], depth_stencil_format="depth32float"))
    for record in (draw, lambda drawing: drawing.execute_bundles([bundle.finish()])):
        target, depth = dev.texture(size=(1, 1)), dev.texture(size=(1, 1), format="depth32float")
        with dev.encoder() as encoder, encoder.render_pass(target, depth=depth) as drawing:
            record(drawing)
        assert [*target[0, 0, :3] // 255, depth.read().item()] == list(paints[wins])
    with dev.encoder() as encoder:
        encoder.render_pass(target, depth=depth, clear_depth=0.125).end()
    assert depth.read().item() == 0.125


def test_opengl_refuses_what_it_would_read_as_zeros():
    gl = fx.device("gl")
    assert gl.texture(np.full((1, 1), 0.5)).read().item() == 0.5

    def load(type, arguments, texture):
        gl.kernel(f"""@group(0) @binding(0) var t: {type}<f32>; @group(0) @binding(1) var<storage, read_write> o: f32;
            @compute @workgroup_size(1) fn main() {{ o = textureLoad(t, {arguments}, 0).x; }}""")(
            t=texture, o=(o := gl.zeros(1)), workgroups=1
        )
        return o[0]

    layers = gl.texture(np.arange(2.0).reshape(2, 1, 1, 1))
    assert load("texture_2d_array", "vec2(0), 1", layers) == 1
    for mistake in (
        lambda: load("texture_2d", "vec2(0)", layers.create_view(dimension="2d", base_array_layer=1)),
        lambda: load("texture_1d", "0", gl.texture(np.ones(4), dimension="1d")),
        gl.texture(size=(2, 2, 6)).read,
    ):
        with raises("feature-not-enabled", "OpenGL"):
            mistake()


@pytest.mark.parametrize("samples", [1, 4])
def test_a_mesh_is_drawn_over_a_photo(dev, samples):
    source = FLAT.replace("@builtin(vertex_index) i: u32", "@location(0) position: vec3f").replace(
        "vec2(f32(i & 1u), f32(i >> 1u)) * 4.0 - 1.0", "position.xy"
    )
    photo = dev.texture(np.full((8, 8, 3), 99, "u1"))
    dev.pipeline(source).render(fx.Mesh.cube(), paint=(1, 0, 0, 0.5), target=photo, clear=None, samples=samples)
    assert [photo[0, 0].tolist(), photo[4, 4].tolist()] == [[99, 99, 99, 255], [255, 0, 0, 255]]


def test_depth_is_kept_only_once_it_was_drawn(dev):
    target, depth = dev.texture(size=(1, 1)), dev.texture(size=(1, 1), format="depth32float")
    sky, near = (
        dev.pipeline(FLAT, depth_compare="always", depth_write=False),
        dev.pipeline(FLAT, depth_compare="greater"),
    )
    sky.render(vertices=3, paint=(0, 0, 1, 0.5), target=target, depth=depth)
    for paint in ((0, 1, 0, 0.5), (1, 0, 0, 0.25)):
        near.render(vertices=3, paint=paint, target=target, depth=depth, clear=None)
    assert (target[0, 0].tolist(), depth.read().item()) == ([0, 255, 0, 255], 0.5)
    with raises("rhi-descriptor-invalid", "depth32float"):
        dev.encoder().render_pass(target, depth=True)


def test_mips_follow_a_view_of_level_0_until_another_is_drawn(dev):
    texture = dev.texture(size=(4, 4), mipmaps=True)
    for mip, paint in ((0, (0, 1, 0, 0)), (1, (1, 0, 0, 0)), (0, (0, 0, 1, 0))):
        view = texture.create_view(base_mip_level=mip, mip_level_count=1)
        dev.pipeline(FLAT).render(vertices=3, paint=paint, target=view)
    assert [texture.read(mip)[0, 0].argmax() for mip in range(3)] == [2, 0, 1]


def test_a_list_of_images_and_a_diff_see_colours_too(dev):
    red = Image.new("RGB", (1, 1), "red").convert("CMYK")
    assert dev.texture([red, red]).read().reshape(2, 4).tolist() == [[255, 0, 0, 255]] * 2
    assert fx.diff(dev.texture(red), red)


def test_opengl_refuses_what_it_would_drop():
    gl = fx.device("gl")
    volume, chain = gl.texture(size=(2, 2, 2), dimension="3d"), gl.texture(np.zeros((4, 4, 4), "u1"), mipmaps=True)
    first, second = (chain.create_view(base_mip_level=mip, mip_level_count=1) for mip in (0, 1))

    def use(**bindings):
        declared = (
            f"@group(0) @binding({i}) var {name}: {type};" for i, (name, (type, _)) in enumerate(bindings.items())
        )
        body = "".join(f"_ = textureDimensions({name});" for name in bindings)
        kernel = gl.kernel("".join(declared) + f"@compute @workgroup_size(1) fn main() {{ {body} }}")
        kernel(**{name: resource for name, (_, resource) in bindings.items()}, workgroups=1)

    for mistake in (
        lambda: copy.copy(volume),
        lambda: use(a=("texture_storage_3d<rgba8unorm, write>", volume)),
        lambda: use(a=("texture_storage_2d<rgba8unorm, write>", first)),
        lambda: use(a=("texture_2d<f32>", first), b=("texture_2d<f32>", second)),
    ):
        with raises("feature-not-enabled", "OpenGL"):
            mistake()


def test_a_tape_with_depth_is_the_same_on_opengl(dev):
    with dev.capture() as tape:
        dev.pipeline(FLAT).render(vertices=3, paint=(0, 1, 0, 0.5), depth=True, size=(2, 2))
    assert tape.replay().first_difference(tape.replay(fx.device("gl"))) is None
