import sys

import numpy as np
import pytest
from PIL import Image

import forgeax_lab as fx

from ...support.checks import raises

LIGHT = np.dstack([*np.geomspace(1e-4, 1e3, 3 * 4 * 16).reshape(3, 4, 16), np.full((4, 16), 0.2)]).astype("f4")
LIGHT[0, 0, :3] = -1, 0, 3e38
CURVES = {
    "clip": lambda x: x,
    "reinhard": lambda x: x / (1 + x),
    "aces": lambda x: x * (2.51 * x + 0.03) / (x * (2.43 * x + 0.59) + 0.14),
}


def shown(exposure, curve, srgb):
    x = CURVES[curve or "clip"](LIGHT[..., :3].astype("f8").clip(0) * 2.0**exposure).clip(0, 1)
    x = np.where(x <= 0.0031308, 12.92 * x, 1.055 * x ** (1 / 2.4) - 0.055) if curve or srgb else x
    return np.dstack([x, LIGHT[..., 3]]) * 255


@pytest.mark.parametrize("srgb", [False, True])
def test_tone_changes_the_picture_and_keeps_the_mean(dev, srgb):
    canvas, image = fx.Canvas(dev, (16, 4), accumulate=8, exposure=1.5, tone_map="aces", srgb=srgb), LIGHT.copy()
    canvas.draw(lambda frame: frame.texture.write(image))
    canvas.step(3)
    assert np.allclose(canvas.read(), shown(1.5, "aces", srgb), 0, 1)
    for curve in None, *CURVES:
        canvas.exposure, canvas.tone_map = -2, curve
        assert np.allclose(canvas.read(), shown(-2, curve, srgb), 0, 1)
    assert canvas.accumulated == 3 and (canvas.read(hdr=True) == LIGHT).all() and "exposure -2" in repr(canvas)
    image[1, 1] = np.nan
    with pytest.warns(fx.RhiWarning, match="NaN"):
        canvas.read()
    canvas.exposure = -9
    assert canvas.read()[1, 1].tolist() == [255, 0, 255, 255]
    canvas.close()


def test_bad_tones(dev):
    for options, words in [
        ({"tone_map": "acs"}, "aces"),
        ({"exposure": 1000}, "stops"),
        ({"exposure": "2"}, "exposure"),
    ]:
        with raises("rhi-descriptor-invalid", words):
            fx.Canvas(dev, (4, 4), **options)
    with raises("rhi-descriptor-invalid", "hdr=True"):
        fx.Canvas(dev, (4, 4)).exposure = 1


def test_a_still_is_saved_as_shown_or_as_floats(dev, tmp_path):
    canvas = fx.Canvas(dev, (16, 4), hdr="rgba32float", tone_map="reinhard")
    canvas.draw(lambda frame: frame.texture.write(LIGHT))
    canvas.save(tmp_path / "a.exr")
    canvas.save(tmp_path / "a.jpg")
    assert (dev.texture(tmp_path / "a.exr").read() == LIGHT).all()
    assert np.abs(Image.open(tmp_path / "a.jpg") - shown(0, "reinhard", False)[..., :3]).mean() < 4


def test_an_mp4_has_every_frame_in_its_colours(dev, tmp_path, monkeypatch):
    av = pytest.importorskip("av")
    colours, path = (
        np.array([(230, 20, 20), (20, 200, 40), (0, 0, 0), (255, 255, 255), (30, 60, 220)]),
        tmp_path / "a.mp4",
    )
    canvas = fx.Canvas(dev, (33, 21))
    canvas.draw(lambda frame: frame.texture.clear(colours[frame.index] / 255, encoder=frame.encoder))
    canvas.save(path, frames=5, fps=12.5)
    with av.open(path) as container:
        frames = list(container.decode(video=0))
        assert [frame.time for frame in frames] == pytest.approx(np.arange(5) / 12.5)
        assert {(frame.width, frame.height, frame.colorspace) for frame in frames} == {(34, 22, 1)}
    for frame, colour in zip(frames, colours, strict=True):
        planes = frame.to_ndarray().ravel()
        y, (cb, cr) = (planes[0] - 16.0) / 219, (planes[[34 * 22, -1]] - 128.0) / 224
        bt709 = y + 1.5748 * cr, y - 0.1873 * cb - 0.4681 * cr, y + 1.8556 * cb
        assert np.allclose(np.array(bt709) * 255, colour, 0, 4)

    whole = path.read_bytes()
    with pytest.raises(IndexError):
        canvas.save(path, frames=2)
    with raises("rhi-descriptor-invalid", "frames="):
        canvas.save(path)
    monkeypatch.setitem(sys.modules, "av", None)
    with raises("feature-not-enabled", "forgeax-lab[video]"):
        canvas.save(path, frames=2)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [whole]
