import numpy as np
import pytest
from hypothesis import given, strategies as st

import forgeax_lab as fx
from forgeax_lab.display.sampling import texture_sample

from ..support.checks import raises
from .test_reprs import HOSTILE, Page

INDICES = [
    5,
    -1,
    np.s_[3:9],
    np.s_[::7001],
    np.s_[::-9000],
    np.s_[5:5],
    [39_999, 2, 2, -5],
    np.array([[1], [30_000]]),
    np.arange(40_000) % 15_000 == 1,
    [],
    ...,
]


@pytest.mark.parametrize(
    ("shape", "dtype", "layout"),
    [((40_000,), "u1", None), ((40_000, 3), "f2", None), ((40_000, 3), "f4", "array<vec3f>")],
)
def test_buffers_index_as_numpy_does(dev, shape, dtype, layout):
    values = np.random.default_rng(0).integers(0, 255, shape).astype(dtype)
    buffer = dev.buffer(values, layout)
    for index in INDICES + [(first, 1) for first in INDICES] * (len(shape) > 1):
        assert np.array_equal(buffer[index], values[index]), index
    for index in (40_000, [0, -40_001]):
        with pytest.raises(IndexError):
            buffer[index]


def test_an_index_reads_only_what_it_picks(dev, monkeypatch):
    buffer, texture, moved = dev.zeros(1 << 22), dev.texture(size=(2048, 2048)), []
    backend = dev._core.backend
    plain = backend.submit_and_map
    monkeypatch.setattr(
        backend, "submit_and_map", lambda work, staging, size: moved.append(size) or plain(work, staging, size)
    )
    assert [
        part.size for part in (buffer[10:20], buffer[:: 1 << 20], buffer[[0, -1]], texture[5:7, 9], texture[-1, -1, 0])
    ] == [10, 4, 2, 8, 1]
    assert 0 < sum(moved) < 2000


@given(st.lists(st.one_of(st.integers(-3, 2), st.slices(7)), max_size=3), st.booleans())
def test_textures_index_as_numpy_does(picks, layered):
    values = np.arange(3 * 5 * 7 * 4, dtype="f4").reshape(3, 5, 7, 4)[... if layered else 0]
    assert np.array_equal(fx.device().texture(values)[tuple(picks)], values[tuple(picks)])


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        (np.arange(9.0), "lines"),
        (np.random.default_rng(0).normal(size=9000), "patches"),
        (np.ones((50, 2)), "collections"),
        (np.ones((9, 9)), "images"),
    ],
)
def test_a_plot_suits_the_data_and_its_title_stays_text(dev, values, kind):
    ax = dev.buffer(values, label=r"$\broken{$").plot()
    assert [name for name in ("lines", "patches", "collections", "images") if len(getattr(ax, name))] == [kind]
    ax.figure.canvas.draw()


def test_a_diff_says_where_and_how_much(dev):
    want = np.sin(np.linspace(0, np.pi, 1000)) * 1e-9
    assert fx.diff(dev.buffer(want), want)
    got = want.copy()
    got[[7, 500, 900]] = 0, 1, np.nan
    diff = fx.diff(dev.buffer(got, label=HOSTILE), want)
    assert not diff and np.flatnonzero(diff.mask).tolist() == [7, 500, 900]
    assert [miss.at for miss in diff.worst(2)] == [(900,), (500,)] and diff.worst()[1].error == pytest.approx(1)
    assert "3 of 1,000 values differ" in repr(diff) and HOSTILE in Page(diff._repr_html_()).text
    diff.plot().figure.canvas.draw()
    assert fx.diff(got, want, atol=2).count == 1 and fx.diff(got, got)


def test_diffs_of_integers_records_and_pictures(dev):
    assert fx.diff(np.array([0, 2**62], "u8"), np.array([1, 2**62 + 1], "u8")).count == 2
    assert fx.diff(dev.buffer(np.array([1], "u4")), [3]).max_error == 2
    assert fx.diff([np.inf, -np.inf, 1], [np.inf, np.inf, np.inf]).mask.tolist() == [False, True, True]
    records = np.zeros(4, [("pos", "f4", 3), ("id", "u4")])
    diff = fx.diff(dev.buffer(records), {"pos": np.eye(4, 3), "id": 0})
    assert diff.mask.tolist() == [True, True, True, False] and "pos[1, 1]" in repr(diff)
    image = np.random.default_rng(0).random((900, 700, 3))
    texture = dev.texture(image, format="rgba8unorm")
    assert fx.diff(texture, image)
    image[333, 444, 1] += 0.02
    diff = fx.diff(texture, image)
    assert [miss.at for miss in diff.worst()] == [(333, 444, 1)] and len(diff._repr_html_()) < 100_000
    assert diff.plot().images[0].get_array().max() == diff.max_error  # one wrong pixel survives the shrinking
    with raises("rhi-descriptor-invalid", "transposed"):
        fx.diff(np.ones((2, 3)), np.ones((3, 2)))


@pytest.mark.parametrize("format", ["rgba8unorm", "rgba8snorm", "r8unorm", "rgba32float"])
@pytest.mark.parametrize("whole_numbers", [False, True])
def test_a_texture_and_its_array_give_the_same_diff_either_way_round(dev, format, whole_numbers):
    image = np.random.default_rng(0).random((6, 5) if format == "r8unorm" else (6, 5, 3))
    image = image.round() if whole_numbers else image
    texture, wrong = dev.texture(image, format=format), image.copy()
    wrong[2, 3] = 1 - wrong[2, 3].round()
    for result in (texture, texture.read()):
        assert fx.diff(result, image) and fx.diff(image, result)
        for diff in (fx.diff(result, wrong), fx.diff(wrong, result)):
            assert np.array_equal(diff.mask, wrong != image)


def test_small_integers_are_not_taken_for_a_picture(dev):
    flags = np.eye(4, dtype="u1")
    assert fx.diff(flags, np.eye(4)) and fx.diff(flags, np.zeros((4, 4))).count == 4
    assert fx.diff(dev.texture(flags * 255, format="r8uint"), np.eye(4)).count == 4


def point(explorer, x, y, kind="pointer_move", **more):
    explorer.canvas.submit_event({"event_type": kind, "x": x, "y": y, "buttons": (), "modifiers": (), **more})
    explorer.canvas.step()
    return explorer.readout.value


def test_the_explorer(dev):
    values = np.zeros((2, 4, 8, 4), "f4")
    values[..., 3], values[1, 1, 6] = 1, (0.125, 4, 0, 1)
    explorer = dev.texture(values, mipmaps=True).explore()
    explorer.layer.value = 1
    assert point(explorer, 6.5 * 64, 1.5 * 64) == "x 6, y 1: 0.125, 4.0, 0.0, 1.0"
    assert explorer.canvas.read()[100, 400].tolist() == [32, 255, 0, 255]
    explorer.channel.value, explorer.exposure.value, explorer.mip.value = "r", 4, 1
    assert point(explorer, 400, 100) == "x 3, y 0: 0.03125, 1.0, 0.0, 1.0"
    assert explorer.canvas.read()[100, 400].tolist() == [128, 128, 128, 255]


def test_one_channel_is_exposed_as_all_of_them_are(dev):
    values = np.ones((2, 4, 4), "f4")
    values[..., 0] = -1, 0.5, 2, 40
    explorer = dev.texture(values).explore()
    for exposure in (0, -2, 0.5):
        want = np.rint(np.clip(values[0, :, 0] * 2.0**exposure, 0, 1) * 255)
        for channel in ("all", "r"):
            explorer.channel.value, explorer.exposure.value = channel, exposure
            explorer.canvas.step()
            assert explorer.canvas.read()[9, 64::128, 0] == pytest.approx(want, abs=1)


def test_a_fitted_range_holds_still_while_the_view_moves_and_gives_way_to_an_exposure(dev):
    explorer = dev.texture(np.tile(np.arange(64, dtype="f4") + 100, (64, 1))).explore()

    def look(x, kind, **more):
        value = float(point(explorer, x, 50, kind, **more).split(": ")[1])
        return value, explorer.canvas.read()[50, x, 0]

    seen = [look(200, "wheel", dx=0, dy=-800), look(20, "pointer_move", buttons=(1,)), look(380, "pointer_move")]
    assert explorer.fit.value and len(set(seen)) > 1
    assert [grey for _, grey in seen] == [round(255 * (value - 100) / 63) for value, _ in seen]
    explorer.exposure.value = -8
    value, grey = look(380, "pointer_move")
    assert not explorer.fit.value and grey == round(255 * value / 256)
    explorer.fit.value = True
    assert look(380, "pointer_move") == seen[-1] and explorer.exposure.value == 0


@pytest.mark.parametrize("format", ["r32uint", "depth24plus", "depth32float"])
def test_the_explorer_zooms_to_the_texel_under_the_pointer(dev, format):
    texture = dev.texture(size=(2048, 1024), format=format)
    if format == "r32uint":
        texture.write(np.arange(2048 * 1024, dtype="u4").reshape(1024, 2048))
    else:
        with dev.encoder() as enc:
            enc.render_pass(None, depth=texture).end()
    explorer = texture.explore()
    for _ in range(3):
        text = point(explorer, 100.5, 50.5, "wheel", dx=0, dy=-800)
    assert text == f"x 402, y 202: {202 * 2048 + 402 if format == 'r32uint' else 1.0}"


@pytest.mark.parametrize("format", ["r8unorm", "bgra8unorm", "rgba32float"])
def test_a_large_texture_is_sampled_on_a_grid(dev, format):
    texture = dev.texture(np.random.default_rng(0).integers(0, 256, (1100, 4099), "u1"), format=format)
    texels, _, step = texture_sample(texture, 0, 0, 1400, None)
    assert step == 3 and np.array_equal(texels, texture.read()[::3, ::3])
