import numpy as np
import pytest

from ..support.checks import raises

RANDOM = np.random.default_rng(3)


@pytest.mark.parametrize("dtype, channels", [("f4", 1), ("u1", 4), ("i4", 2), ("u4", 1)])
def test_projections_equal_numpy(dev, dtype, channels):
    shape = (5, 9, 70, channels)
    if dtype == "f4":
        values = RANDOM.normal(size=shape).astype("f4")
        values[1, 2, 3], values[4, 0, 0], values[0, 8, 69] = np.nan, np.inf, -np.inf
    else:
        values = RANDOM.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype)
    volume, seen = dev.texture(values, dimension="3d"), values / (255.0 if dtype == "u1" else 1.0)
    for axis in range(3):
        for mode in "max", "min", "mean", "sum":
            exact = mode in ("max", "min") and dtype != "u1"
            atol = 0 if exact else 1e-5 * np.abs(seen[np.isfinite(seen)]).max() * (70 if mode == "sum" else 1)
            wanted = getattr(seen.astype("f8"), mode)(axis)
            np.testing.assert_allclose(volume.project(axis, mode).read(), wanted, 0, atol)


def test_a_projection_takes_a_mip_and_an_encoder(dev):
    volume = dev.texture(size=(8, 4, 6), dimension="3d", format="r32float", mipmaps=True)
    with dev.encoder() as encoder:
        volume.clear(2, encoder=encoder)
        image = volume.project(2, "sum", mip=1, encoder=encoder)
    assert image.read().tolist() == [[[8]] * 2] * 3
    for arguments, words in [((3,), "axis"), ((0, "maximum"), "mode")]:
        with raises("rhi-descriptor-invalid", words):
            volume.project(*arguments)
    with raises("rhi-descriptor-invalid", 'dimension="3d"'):
        image.project()


@pytest.mark.parametrize("channels", [1, 4])
def test_the_repr_of_a_volume_projects_it(dev, channels):
    volume = dev.texture(RANDOM.integers(0, 256, (96, 96, 96, channels), "u1"), dimension="3d")
    volume.read()  # a repr does not wait for the upload
    html = volume._repr_html_()
    assert "max along its width" in html and "slice 48" in html and len(html) < 100_000


@pytest.mark.slow
def test_the_view_equals_fine_steps_along_each_ray(dev):
    values = RANDOM.uniform(10, 30, (4, 5, 6)).astype("f4")
    values[0, 0, 0], values[3, 4, 5], values[1, 1, 1] = 10, 30, np.nan
    explorer = dev.texture(values, dimension="3d").explore()
    view = explorer.view
    view.size, view.camera.distance = (48, 48), 1.6
    directions = view.camera.pixel_directions(view.size)
    directions /= np.linalg.norm(directions, axis=-1, keepdims=True)
    points = view.camera.eye + directions[..., None, :] * np.arange(0.8, 2.4, step := 0.002)[:, None]
    texels = np.floor(points * (6, -6, -6) + (3, 2.5, 2)).astype(int)
    inside = ((texels >= 0) & (texels < (6, 5, 4))).all(axis=-1)
    x, y, z = np.moveaxis(texels * inside[..., None], -1, 0)
    along = np.nan_to_num((values[z, y, x] - 10) / 20) * inside
    clear = np.exp(-10 * step * (along.cumsum(axis=-1) - along))
    wanted = {
        "max": along.max(axis=-1),
        "mean": along.sum(axis=-1) / np.maximum(inside.sum(axis=-1), 1),
        "cloud": (clear * -np.expm1(-10 * step * along) * along**0.5).sum(axis=-1),
    }
    for explorer.mode.value, picture in wanted.items():
        view.step()
        red, _, blue, _ = np.moveaxis(view.read().astype(int), -1, 0)
        plain = red == blue  # neither a line nor the background
        assert plain.sum() > 600 and (abs(red - 255 * picture)[plain] < 4).mean() > 0.95
    assert explorer.fit.value and explorer.layer.value == 2
