import numpy as np
import pytest

import forgeax_lab as fx

from .support.checks import raises
from .support.shaders import FILL, TRIANGLE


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
