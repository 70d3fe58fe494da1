"""The mean of a canvas's frames, against numpy in float64."""

import numpy as np
import pytest

import forgeax_lab as fx

from ...support.checks import raises
from ...support.frames import COVER
from ...support.shaders import FILL
from ...support.watching import until, watch

SHOW = f"""{COVER}
@group(0) @binding(0) var image: texture_2d<u32>;
@fragment fn show(@builtin(position) at: vec4f) -> @location(0) vec4f {{
    return bitcast<vec4f>(textureLoad(image, vec2u(at.xy), 0));
}}"""


def accumulated(dev, frames, **options):
    canvas, show = fx.Canvas(dev, size=frames.shape[2:0:-1], **{"accumulate": True, **options}), dev.pipeline(SHOW)

    @canvas.draw
    def _(frame):
        with frame.render_pass() as rp:
            show.draw(rp, vertices=3, image=dev.texture(frames[frame.sample].view("u4")))

    canvas.step(len(frames))
    return canvas


def test_a_bright_sample_counts_in_full(dev):
    frames = np.zeros((8, 2, 3, 4), "f4")
    frames[3, 0, 0], frames[0, 1, 1], frames[7, 1, 2], frames[:, 0, 1] = 1e6, 1e30, -1e6, 1e-9
    mean = accumulated(dev, frames, hdr=True).read(hdr=True)
    assert mean[0, 0, 0] == pytest.approx(125_000)
    np.testing.assert_allclose(mean, frames.mean(axis=0, dtype="f8"), rtol=1e-6)


@pytest.mark.parametrize(("backend", "hdr"), [(None, True), (None, "rgba16float"), ("gl", True)])
def test_samples_that_are_no_numbers_are_left_out_and_counted(backend, hdr):
    if not (opened := fx.attempt(fx.device, backend)).ok:
        pytest.skip("there is no OpenGL adapter")
    frames = np.random.default_rng(0).integers(0, 64, (8, 3, 4, 4)).astype("f4") / 64
    frames[0, 0, 0, 1] = frames[4, 0, 1] = frames[7, 0, 1, 3] = frames[:, 2, 3] = np.nan
    frames[2, 1, 1, 0] = np.inf if (backend, hdr) == (None, True) else np.nan
    canvas, good = accumulated(opened.value, frames, hdr=hdr), np.isfinite(frames).all(axis=3, keepdims=True)
    with pytest.warns(fx.RhiWarning, match="NaN or infinite.*: 12"):
        mean = canvas.read(hdr=True)
    with np.errstate(invalid="ignore"):
        np.testing.assert_allclose(mean, np.where(good, frames, 0).sum(0, "f8") / good.sum(0), rtol=1e-5)
    assert canvas.skipped == (~good).sum() == 12 and canvas.read()[2, 3].tolist() == [255, 0, 255, 255]
    assert "left out" in canvas._repr_mimebundle_()[0]["text/plain"]
    frames[:] = 0.5
    canvas.reset()
    canvas.step(2)
    assert (canvas.read(hdr=True) == 0.5).all() and not canvas.skipped
    assert "left out" not in canvas._repr_mimebundle_()[0]["text/plain"]


@pytest.mark.parametrize("options", [{"hdr": "rgba16float"}, {"hdr": True, "samples": 4}])
def test_half_precision_says_what_it_clipped(dev, options):
    frames = np.zeros((8, 1, 2, 4), "f4")
    frames[3, 0, 0] = 1e6
    with pytest.warns(fx.RhiWarning, match="clipped to 65,504: 1.*rgba32float"):
        assert accumulated(dev, frames, **options).read(hdr=True)[0, 0, 0] == pytest.approx(65504 / 8)


def test_a_frame_can_still_be_blended(dev):
    canvas, add = fx.Canvas(dev, size=(2, 2), accumulate=True, hdr=True), dev.pipeline(FILL, blend="add")

    @canvas.draw
    def _(frame):
        with frame.render_pass() as rp:
            add.draw(rp, vertices=3, instances=3, color=(1e5, 0, 0, 1))

    assert canvas.read(hdr=True)[0, 0, 0] == 3e5


def test_wrong_formats(dev):
    with raises("rhi-descriptor-invalid", "samples=1"):
        fx.Canvas(dev, hdr="rgba32float", samples=4)
    with raises("rhi-descriptor-invalid", "rgba16float"):
        fx.Canvas(dev, hdr="float")


@pytest.mark.parametrize("options", [{"hdr": True}, {"hdr": True, "accumulate": False, "srgb": True}])
def test_floats_are_compared_with_the_values_behind_the_picture(dev, options):
    frames = np.full((1, 2, 3, 4), (50, 0.3, 0, 1), "f4")
    canvas, clipped = (accumulated(dev, one, **options) for one in (frames, frames.clip(0, 1)))
    assert fx.diff(canvas, frames[0]) and fx.diff(frames[0, ..., :3], canvas) and fx.diff(canvas, canvas.read())
    assert fx.diff(canvas, canvas.read(hdr=True)) and not fx.diff(canvas, frames[0] * 1.01)
    assert fx.diff(canvas, frames[0].clip(0, 1)).max_error == fx.diff(clipped, canvas).max_error == 49


def test_an_option_that_is_set_later_works_or_is_refused(dev):
    canvas = fx.Canvas(dev, size=(2, 2), accumulate=4, max_fps=1000)
    canvas.draw(lambda frame: frame.render_pass().end())
    watch(canvas)
    until(lambda: canvas.accumulated == 4)
    canvas.accumulate, canvas.max_fps = 7, 500
    until(lambda: canvas.accumulated == 7)
    assert canvas._feed.pacing.interval == 1 / 500
    canvas.close()
    with raises("rhi-descriptor-invalid", "new canvas"):
        fx.Canvas(dev).accumulate = 100
    for owner, name in ((canvas, "hdr"), (canvas, "samples"), (canvas.camera, "fov"), (canvas.camera, "position")):
        with pytest.raises(AttributeError, match=r"new canvas|fov_y"):
            setattr(owner, name, 4)


def test_messages_point_the_way(dev, tmp_path):
    canvas = accumulated(dev, np.full((1, 1, 1, 4), np.nan, "f4"), hdr=True)
    with pytest.warns(fx.RhiWarning, match="NaN") as caught:
        canvas.save(tmp_path / "a.png")
    assert caught[0].filename == __file__
    with raises("rhi-descriptor-invalid", ".exr"):
        canvas.save(tmp_path / "a.tiff")
    write = dev.kernel("""@group(0) @binding(0) var image: texture_storage_2d<rgba8unorm, write>;
        @compute @workgroup_size(1) fn main() { textureStore(image, vec2(0), vec4(1.0)); }""")
    canvas.draw(lambda frame: write(image=frame.view, threads=1, encoder=frame.encoder))
    with raises("rhi-descriptor-invalid", "in the shader, with rgba32float"):
        canvas.step()
