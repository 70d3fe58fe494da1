"""Clearing, copying and writing textures, and the mipmaps of volumes."""

from itertools import pairwise

import numpy as np
import pytest

import forgeax_lab as fx

from ..support.checks import raises

RANDOM = np.random.default_rng(7)
SHAPES = [((5, 3, 1), "2d"), ((5, 3, 2), "2d"), ((5, 3, 4), "3d")]


def levels(texture):
    return [texture.read(mip) for mip in range(texture.mip_level_count)]


@pytest.mark.parametrize("usage", [None, "COPY_DST"])
@pytest.mark.parametrize(
    "format, value, stored",
    [
        ("bgra8unorm", (1, 0.2, 0), (255, 51, 0, 255)),
        ("rgba8unorm-srgb", (0.5029, 0, 1, 0.2), (188, 0, 255, 51)),
        ("rg8snorm", (-1, 1), (-127, 127)),
        ("rgba16float", -2.5, -2.5),
        ("r32float", np.inf, np.inf),
        ("r32uint", 2**32 - 1, 2**32 - 1),
        ("rg32sint", (-(2**31), 2**24 + 1), (-(2**31), 2**24 + 1)),
    ],
)
def test_clear_fills_every_level_and_layer(dev, format, value, stored, usage):
    for size, dimension in SHAPES:
        texture = dev.texture(size=size, dimension=dimension, format=format, mipmaps=True, usage=usage)
        texture.clear(value)
        assert all((level == stored).all() for level in levels(texture))
        texture.clear()
        assert not any(level.any() for level in levels(texture))


def test_clear_of_depth_stencil_and_packed_texels(dev):
    for format, value, stored in [
        ("depth32float", None, 1),
        ("depth32float", 0.25, 0.25),
        ("stencil8", 7, 7),
        ("rgb10a2uint", (1023, 1, 2, 3), (1023, 1, 2, 3)),
        ("rgb9e5ufloat", None, 0),
    ]:
        texture = dev.texture(size=(3, 2), format=format)
        texture.clear(value)
        assert (texture.read() == stored).all()


def test_clear_refuses_what_a_format_would_change(dev):
    for format, value, words in [
        ("rgba8unorm", (255, 0, 0), "0 to 1"),
        ("r8uint", 0.5, "whole numbers"),
        ("r16float", 1e6, "fit float16"),
        ("rg32float", (1, 2, 3), "or 2"),
        ("depth32float", 2, "0 to 1"),
        ("rgba8unorm", "red", "real numbers"),
    ]:
        with raises("rhi-descriptor-invalid", words):
            dev.texture(size=(2, 2), format=format).clear(value)


@pytest.mark.parametrize("size, dimension", SHAPES)
def test_steps_happen_in_the_order_of_their_encoder(dev, size, dimension):
    first, second = RANDOM.random((2, *size[::-1], 4), "f4")
    texture = dev.texture(first, size=size, dimension=dimension, mipmaps=True)
    wanted = [levels(texture), levels(dev.texture(second, size=size, dimension=dimension, mipmaps=True))]
    out = dev.texture(size=size, dimension=dimension, format="rgba32float", mipmaps=True)
    with dev.encoder() as encoder:
        before = texture.copy(encoder=encoder)
        texture.write(second, encoder=encoder)
        second[:] = 0
        assert texture.copy(out=out, encoder=encoder) is out
        texture.clear(3, encoder=encoder)
        texture.write(first[-1].tobytes(), layer=size[2] - 1, encoder=encoder)
        assert (texture.read() == first).all()
    np.testing.assert_equal([levels(before), levels(out)], wanted)
    first[:-1] = 3
    assert (texture.read() == first).all()


def test_copy_refuses_another_kind_of_texture(dev):
    texture = dev.texture(size=(4, 4))
    with raises("rhi-descriptor-invalid", "(8, 4, 1)"):
        texture.copy(out=dev.texture(size=(8, 4)))
    with raises("rhi-descriptor-invalid", "multisampled"):
        dev.texture(size=(4, 4), samples=4).copy()
    with pytest.raises(fx.RhiError, match="converts nothing"):
        texture.copy(out=dev.texture(size=(4, 4), format="r32float"))


@pytest.mark.parametrize("format", ["r32float", "r16float", "r8unorm"])
def test_a_level_of_a_volume_is_the_mean_of_what_it_covers(dev, format):
    volume = dev.texture(RANDOM.random((7, 4, 10)), dimension="3d", format=format, mipmaps=True)
    found = [level[..., 0] / (255 if "norm" in format else 1) for level in levels(volume)]
    assert [level.shape for level in found] == [(7, 4, 10), (3, 2, 5), (1, 1, 2), (1, 1, 1)]
    for above, below in pairwise(found):
        for axis, side in enumerate(below.shape):
            above = np.mean(np.split(above.repeat(side, axis), side, axis), axis + 1, "f8")
            above = np.moveaxis(above, 0, axis)
        assert np.allclose(below, above, atol=1e-6 if "32" in format else 3e-3)
