"""What a real frame needs of the short form. Each picture is held against geometry worked out by hand."""

import numpy as np
import pytest

import forgeax_lab as fx

from ..support.checks import raises

QUAD = """
@group(0) @binding(0) var<uniform> box: vec4f;
override z = 0.5;
@vertex fn place(@builtin(vertex_index) i: u32) -> @builtin(position) vec4f {
    return vec4(mix(box.xy, box.zw, vec2(f32(i & 1u), f32(i >> 1u))), z, 1.0);
}"""
PAINT = """
@group(0) @binding(1) var<uniform> color: vec4f;
override gain = 1.0;
@fragment fn paint() -> @location(0) vec4f { return color * gain; }"""
TWO = """struct Out { @location(0) a: vec4f, @location(1) b: vec4f }
@fragment fn main(@location(0) uv: vec2f) -> Out { if uv.x > 0.5 { discard; } return Out(vec4(1.0), vec4(0.2)); }"""
ALL, LEFT, WHITE = (-1, -1, 1, 1), (-1, -1, 0, 1), (1, 1, 1, 1)


def quad(dev, **options):
    return dev.pipeline(QUAD, PAINT, topology="triangle-strip", **options)


def test_two_sources_share_out_their_constants(dev):
    picture = quad(dev, constants={"z": 0.25, "gain": 0.2}).render(vertices=4, box=LEFT, color=WHITE, size=(2, 1))
    assert picture.read().tolist() == [[[51] * 4, [0, 0, 0, 255]]]
    with raises("rhi-descriptor-invalid", "'gian'"):
        quad(dev, constants={"gian": 1})


@pytest.mark.parametrize("clash", [PAINT.replace("binding(1)", "binding(0)"), PAINT.replace("color", "box")])
def test_two_sources_must_agree_on_a_binding(dev, clash):
    with raises("rhi-descriptor-invalid", "one name, place and type", "box"):
        dev.pipeline(QUAD, clash)


def test_a_stencil_masks_a_later_draw(dev):
    mark = quad(dev, write_mask="", depth_write=False, stencil={"pass_op": "replace", "reference": 3})
    inside = quad(dev, stencil={"compare": "equal", "reference": 3})
    target, depth = dev.texture(size=(4, 1)), dev.texture(size=(4, 1), format="depth24plus-stencil8")
    for start, expected in ((None, [255, 255, 0, 0]), (3, [255] * 4)):
        with dev.encoder() as enc, enc.render_pass(target, depth=depth, clear_stencil=start) as drawing:
            mark.draw(drawing, vertices=4, box=LEFT, color=(0, 1, 0, 1))
            inside.draw(drawing, vertices=4, box=ALL, color=(1, 0, 0, 1))
        assert target.read()[0, :, 0].tolist() == expected and not target.read()[..., 1].any()
    assert not inside.render(vertices=4, box=ALL, color=WHITE).read()[..., 0].any()
    with raises("rhi-descriptor-invalid", "a pass with a stencil", "depth32float"):
        inside.render(
            vertices=4, box=ALL, color=WHITE, size=(4, 1), depth=dev.texture(size=(4, 1), format="depth32float")
        )
    with raises("rhi-descriptor-invalid", "'compare'"):
        quad(dev, stencil={"comprae": "equal"})


def test_depth_bias_moves_depth_by_whole_steps(dev):
    depth = dev.texture(size=(1, 1), format="depth32float")
    with dev.encoder() as enc, enc.render_pass(None, depth=depth) as drawing:
        dev.pipeline(QUAD, topology="triangle-strip", depth_bias=1024).draw(drawing, vertices=4, box=ALL)
    assert depth.read().item() - 0.5 == pytest.approx(1024 * 2.0**-24, rel=0.01)  # an f32's step between 0.5 and 1


def test_alpha_to_coverage_draws_a_share_of_the_samples(dev):
    picture = quad(dev, alpha_to_coverage=True).render(vertices=4, box=ALL, color=(1, 1, 1, 0.5), size=(8, 8))
    assert picture.read()[..., 0].mean() == pytest.approx(127.5, abs=10)


@pytest.mark.parametrize("samples", [1, 4])
def test_each_target_has_its_own_clear_blend_and_mask(dev, samples):
    both = dev.pipeline(TWO, blend=[None, "add"], write_mask=["g", "rgba"])
    a, b = both.render(size=(2, 1), format=["rgba8unorm"] * 2, clear=[(1, 0, 0), (0, 0, 0.4, 0)], samples=samples)
    assert a.read().tolist() == [[[255, 255, 0, 255], [255, 0, 0, 255]]]
    assert b.read().tolist() == [[[51, 51, 153, 51], [0, 0, 102, 0]]]
    both.render(target=[a, b], clear=[(0, 0, 0, 0), None], samples=samples)
    assert (a.read()[0, 0].tolist(), b.read()[0, 0].tolist()) == ([0, 255, 0, 0], [102, 102, 204, 102])
    with raises("rhi-descriptor-invalid", "one for each of 2 targets"):
        both.render(target=[a, b], clear=[WHITE] * 3)


@pytest.mark.parametrize(
    ("type", "place", "layers", "layer"),
    [
        ("cube", "vec3(0.0, -1.0, 0.0)", 6, 3),
        ("2d_array", "vec2(0.5), 0", 1, 0),
        ("cube_array", "vec3(1.0, 0.0, 0.0), 1", 12, 6),
    ],
)
def test_the_shader_chooses_a_textures_view(dev, type, place, layers, layer):
    look = dev.pipeline(f"""
        @group(0) @binding(0) var image: texture_{type}<f32>;
        @group(0) @binding(1) var how: sampler;
        @fragment fn main() -> @location(0) vec4f {{ return textureSample(image, how, {place}); }}""")
    image = dev.texture(np.arange(1, layers + 1, dtype="u1").reshape(-1, 1, 1, 1) * np.ones((2, 2, 4), "u1"))
    for bound in (look.bind(image=image), look):
        given = {} if bound is not look else {"image": image}
        assert bound.render(how=dev.sampler(), size=(1, 1), **given).read().tolist() == [[[layer + 1] * 4]]


def test_orthographic_maps_its_box_to_clip_space():
    corners = fx.orthographic(-1, 3, 2, 4, 1, 11) @ np.array([(-1, 2, -1, 1), (3, 4, -11, 1)]).T
    assert np.allclose(corners.T, [(-1, -1, 0, 1), (1, 1, 1, 1)])
    with raises("rhi-descriptor-invalid", "some width"):
        fx.orthographic(1, 1, 0, 1)


def test_a_shadow_map_puts_the_shadow_where_the_light_says(dev):
    place = """
        struct View { camera: mat4x4f, light: mat4x4f }
        @group(0) @binding(0) var<uniform> view: View;
        struct Out { @builtin(position) at: vec4f, @location(0) lit: vec4f }
        @vertex fn main(@location(0) position: vec3f) -> Out {
            return Out(view.camera * vec4(position, 1.0), view.light * vec4(position, 1.0));
        }"""
    shade = """
        @group(0) @binding(1) var shadows: texture_depth_2d;
        @group(0) @binding(2) var compare: sampler_comparison;
        @fragment fn main(@location(0) lit: vec4f) -> @location(0) vec4f {
            return vec4(textureSampleCompare(shadows, compare, lit.xy * vec2(0.5, -0.5) + 0.5, lit.z));
        }"""
    corners = np.array([(-1, 0, -1), (1, 0, -1), (-1, 0, 1), (1, 0, 1)])
    floor, roof = (fx.Mesh(at, [(0, 2, 1), (1, 2, 3)]) for at in (2 * corners, corners / 2 + (0, 1, 0)))
    light = fx.orthographic(-3, 3, -3, 3, 0, 10) @ fx.look_at((3, 3, 0), (0, 0, 0))
    camera = fx.orthographic(-2, 2, -2, 2, 0, 10) @ fx.look_at((0, 5, 0), (0, 0, 0), (0, 0, -1))
    shadows = dev.texture(size=(512, 512), format="depth32float")
    caster = dev.pipeline(place, depth_bias=4, depth_bias_slope_scale=2.0)
    with dev.encoder() as enc, enc.render_pass(None, depth=shadows) as drawing:
        for mesh in (floor, roof):
            caster.draw(drawing, mesh, view={"camera": light, "light": light})
    given = {"view": {"camera": camera, "light": light}, "compare": dev.sampler(compare="less")}
    picture = dev.pipeline(place, shade).render(floor, shadows=shadows, size=(16, 16), **given)
    expected = np.full((16, 16), 255)
    expected[6:10, 2:6] = 0  # light at 45 degrees moves the roof's shadow by its height
    assert (picture.read()[..., 0] == expected).all()


SKY = "@fragment fn main() -> @location(0) vec4f { return vec4(0.0, 0.0, 1.0, 1.0); }"


@pytest.mark.parametrize(("test", "sky_test"), [("less", None), ("less", "less-equal"), ("greater", "greater-equal")])
def test_a_fragment_shader_alone_lies_behind_a_scene(dev, test, sky_test):
    sky, thing, target = (
        dev.pipeline(SKY, depth_compare=sky_test),
        quad(dev, depth_compare=test),
        dev.texture(size=(2, 1)),
    )
    draws = [sky.draw, thing.bind(box=LEFT, color=WHITE).draw]
    with (
        dev.encoder() as enc,
        enc.render_pass(target, depth=dev.texture(size=(2, 1), format="depth32float")) as drawing,
    ):
        for draw in draws[:: -1 if sky_test else 1]:
            draw(drawing, vertices=3 if draw is draws[0] else 4)
    assert target.read().tolist() == [[[255] * 4, [0, 0, 255, 255]]]


def test_render_gives_depth_for_a_shader_with_no_colours_and_can_be_recorded(dev):
    caster = dev.pipeline(QUAD, topology="triangle-strip").bind(box=LEFT)
    assert caster.render(vertices=4, size=(2, 1)).read().ravel().tolist() == [0.5, 1]
    for name in ("target", "depth"):
        with dev.record() as steps:
            caster.render(
                vertices=4, encoder=steps, **{name: (made := dev.texture(size=(2, 1), format="depth32float"))}
            )
        assert not made.read().any()
        steps.run()
        assert made.read().ravel().tolist() == [0.5, 1]


def test_a_list_of_none_keeps_depth_too(dev):
    depth = dev.texture(size=(1, 1), format="depth32float")
    target = quad(dev).render(vertices=4, box=ALL, color=WHITE, size=(1, 1), depth=depth)
    far = quad(dev, constants={"z": 0.8})
    assert far.render(vertices=4, box=ALL, color=(0, 0, 0, 0), target=target, depth=depth, clear=[None]).read().all()


def test_options_that_would_do_nothing_are_refused(dev):
    with raises("rhi-descriptor-invalid", "depth steps"):
        quad(dev, depth_bias=0.005)
    with raises("rhi-descriptor-invalid", "0 to 255"):
        quad(dev, stencil={"reference": 300})
    with raises("rhi-descriptor-invalid", "a pass with depth"):
        quad(dev, depth_bias=2).render(vertices=4, box=ALL, color=WHITE, depth=False)
