import io

import ipywidgets
import numpy as np
import pytest
from hypothesis import given, strategies as st
from PIL import Image, ImageSequence

import forgeax_lab as fx
from forgeax_lab.display.canvas.patches import changed_box, patch

from ...support.checks import raises
from ...support.shaders import FILL, TRIANGLE


def test_steps_are_deterministic_with_no_page(dev):
    canvas, fill, seen = fx.Canvas(dev, size=(6, 4), depth=True, samples=4), dev.pipeline(FILL), []

    @canvas.draw
    def _(frame):
        seen.append((frame.index, frame.time, frame.dt, frame.size))
        with frame.render_pass() as rp:
            fill.draw(rp, vertices=3, color=(frame.time, 0, 0, 1))

    canvas.step(3, dt=0.1)
    image = canvas.read()
    assert (image.shape, image.dtype) == ((4, 6, 4), np.uint8)
    assert (image == (51, 0, 0, 255)).all()
    assert seen == [(n, pytest.approx(n / 10), 0.1, (6, 4)) for n in range(3)]


@pytest.mark.parametrize(("srgb", "byte"), [(False, 64), (True, 137)])
def test_reading_draws_the_first_frame(dev, srgb, byte):
    canvas = fx.Canvas(dev, size=(2, 2), srgb=srgb)
    canvas.draw(lambda frame: frame.render_pass(clear=(0.25, 0.25, 0.25)).end())
    assert canvas.read()[0, 0].tolist() == [byte] * 3 + [255]
    assert canvas._repr_mimebundle_()[0]["image/png"].startswith(b"\x89PNG")


def test_the_long_form_context(dev):
    canvas, triangle = fx.Canvas(size=(4, 4)), dev.pipeline(TRIANGLE)
    context = canvas.get_context("wgpu")
    with raises("webgpu-runtime-error", "configure"):
        context.get_current_texture()
    context.configure(device=dev, format="bgra8unorm")
    canvas.request_draw(lambda: triangle.render(vertices=3, target=context.get_current_texture()))
    assert canvas.read()[3, 0].tolist() == [255, 0, 0, 255]


def test_an_error_in_a_step_is_raised_and_draws_nothing(dev):
    canvas = fx.Canvas(dev, size=(2, 2))

    @canvas.draw
    def _(frame):
        frame.render_pass(clear=(1, 1, 1)).end()
        raise KeyError("mine")

    with pytest.raises(KeyError):
        canvas.step()
    assert not canvas.get_context().get_current_texture().read().any()


LOOK = """
struct Look { gloss: f32, steps: u32, flat: u32, mode: i32, tint: vec4f, offset: vec2f, place: mat3x3f }
@group(0) @binding(0) var<uniform> look: Look;
@group(0) @binding(1) var<storage, read_write> out: Look;
@compute @workgroup_size(1) fn main() { out = look; }"""


def test_controls_reach_the_shader_even_after_bind(dev):
    canvas, copy = fx.Canvas(dev), dev.kernel(LOOK)
    look = canvas.controls(
        copy.bindings["look"], gloss=(2, 4), flat=True, mode=["a", "b"], tint="blue", offset=[1, (0, 8)]
    )
    out = dev.zeros(layout=copy.bindings["out"])
    bound = copy.bind(look=look, out=out)
    with raises("rhi-descriptor-invalid", "place"):
        bound(threads=1)
    look["place"], look["steps"] = np.tri(3), 500
    look.widgets["mode"][0].label = "b"
    bound(threads=1)
    wanted = {
        "gloss": 3,
        "steps": 500,
        "flat": 1,
        "mode": 1,
        "tint": (0, 0, 1, 1),
        "offset": (1, 4),
        "place": np.tri(3),
    }
    assert fx.diff(out, wanted) and look.value.keys() == wanted.keys()
    assert [type(child).__name__ for child in look.children][:5] == [
        "FloatSlider",
        "IntSlider",
        "Checkbox",
        "Dropdown",
        "ColorPicker",
    ]
    again = canvas.controls(copy.bindings["look"], gloss=(0, 1))
    assert (again["steps"], again["gloss"]) == (500, 0.5)


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"glos": 1}, "'gloss'"),
        ({"gloss": (1, 0)}, "low, high"),
        ({"steps": (-1, 4)}, "negative"),
        ({"steps": 0.5}, "whole"),
        ({"tint": "blurple"}, "colour"),
        ({"offset": [1]}, "list of 2"),
        ({"gloss": "a"}, "numbers"),
    ],
)
def test_wrong_controls(dev, fields, words):
    with raises("rhi-descriptor-invalid", words):
        fx.Canvas(dev).controls(fx.reflect(LOOK).bindings["look"], **fields)


@pytest.mark.parametrize("samples", [1, 4])
def test_accumulation_is_the_mean_and_starts_again(dev, samples):
    canvas, levels = (
        fx.Canvas(dev, size=(3, 2), accumulate=True, hdr=True, samples=samples),
        np.random.default_rng(0).integers(0, 64, 300) / 16,
    )
    canvas.draw(lambda frame: frame.render_pass(clear=(levels[frame.sample], levels[frame.sample] / 8, 0)).end())
    canvas.step(300)
    assert np.allclose(canvas.read(hdr=True), (levels.mean(), levels.mean() / 8, 0, 1), rtol=1e-5)
    assert canvas.read()[0, 0].tolist() == [255, round(levels.mean() / 8 * 255), 0, 255]
    look = canvas.controls(fx.reflect(LOOK).bindings["look"])
    for change in (
        canvas.reset,
        lambda: setattr(canvas.camera, "yaw", 2),
        lambda: setattr(canvas, "size", (2, 2)),
        lambda: look.__setitem__("gloss", 0.1),
    ):
        change()
        canvas.step(2)
        assert canvas.accumulated == 2 and canvas.read(hdr=True)[0, 0, 0] == levels[:2].mean()


@pytest.mark.parametrize("name", ["a.png", "b.GIF", "c.webp"])
def test_saving_pictures_and_animations(dev, tmp_path, name):
    canvas = fx.Canvas(dev, size=(4, 3))
    canvas.draw(lambda frame: frame.render_pass(clear=(frame.time, 0, 0)).end())
    canvas.save(tmp_path / name, frames=4, fps=5)
    with Image.open(tmp_path / name) as image:
        seen = [(one.convert("RGB").getpixel((0, 0))[0], one.info["duration"]) for one in ImageSequence.Iterator(image)]
    assert seen == [(51 * n, 200) for n in range(4)]
    canvas.save(tmp_path / name)
    canvas.draw(lambda frame: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        canvas.save(tmp_path / name, frames=2)
    with Image.open(tmp_path / name) as image:
        assert (np.asarray(image.convert("RGB")) == (153, 0, 0)).all()
    assert [path.name for path in tmp_path.iterdir()] == [name]


@given(st.integers(1, 70), st.integers(1, 70), st.lists(st.tuples(st.floats(0, 0.99), st.floats(0, 0.99)), max_size=4))
def test_a_patch_covers_every_change(width, height, places):
    before = np.zeros((height, width, 4), "u1")
    after = before.copy()
    for x, y in places:
        after[int(y * height), int(x * width), 1] = 9
    box = changed_box(after, before)
    while box:
        strip, box = box.split(100)
        header, data = patch(after, strip, lossless=True)
        before[header["at"][1] : strip.bottom, header["at"][0] : strip.right, :3] = Image.open(io.BytesIO(data))
    assert np.array_equal(before, after)


def test_a_closed_canvas_leaves_the_other_widgets_restorable(dev):
    canvas = fx.Canvas(dev, size=(2, 2))
    canvas._repr_mimebundle_()
    box = ipywidgets.VBox([canvas])
    canvas.close()
    assert canvas._panel.children[0].get_state()["children"] == box.get_state()["children"] == []


def test_a_size_past_the_limit_raises_at_its_line_and_changes_nothing(dev):
    canvas, wide = fx.Canvas(dev, size=(4, 3)), (dev.limits.max_texture_dimension_2d + 1, 2)
    canvas.draw(lambda frame: frame.render_pass(clear=(1, 0, 0)).end())
    for resize in (lambda: setattr(canvas, "size", wide), lambda: fx.Canvas(dev, size=wide)):
        with raises("limit-exceeded", "max-texture-dimension-2d"):
            resize()
    assert canvas.size == (4, 3) and canvas.read().shape == (3, 4, 4)
