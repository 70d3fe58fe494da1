"""A short-form pass that keeps what was drawn still clears a depth texture that nothing has filled."""

import copy

import numpy as np
import pytest

SIZE = (4, 4)


def depth_after_a_keeping_pass(dev, depth):
    with dev.encoder() as encoder, encoder.render_pass(dev.texture(size=SIZE), depth=depth, clear=None):
        pass
    return np.unique(depth.read()).tolist()


def drawn(dev):
    depth = dev.texture(size=SIZE, format="depth32float")
    with dev.encoder() as encoder, encoder.render_pass(None, depth=depth, clear_depth=0.25):
        pass
    return depth


@pytest.mark.parametrize("taken", [lambda texture: texture, copy.copy], ids=["itself", "a copy"])
def test_new_depth_is_cleared_and_drawn_depth_is_kept(dev, taken):
    assert depth_after_a_keeping_pass(dev, taken(dev.texture(size=SIZE, format="depth32float"))) == [1]
    assert depth_after_a_keeping_pass(dev, taken(drawn(dev))) == [0.25]


def test_depth_that_was_copied_in_is_kept(dev):
    source, depth = drawn(dev), dev.texture(size=SIZE, format="depth32float")
    with dev.encoder() as encoder:
        encoder.copy_texture_to_texture({"texture": source}, {"texture": depth}, SIZE)
    assert depth_after_a_keeping_pass(dev, depth) == [0.25]


def test_depth_that_was_written_is_kept(dev):
    depth = dev.texture(np.full(SIZE, 1234, "u2"), format="depth16unorm")
    assert depth_after_a_keeping_pass(dev, depth) == [1234]
