"""A canvas never blends two scenes, and never gives a picture that it knows to be out of date."""

import contextlib
import itertools

import numpy as np
import pytest

import forgeax_lab as fx
from forgeax_lab.display.notebook.cells import cells

from ...support.shaders import FILL
from ...support.watching import until, watch


@contextlib.contextmanager
def cell():
    cells._begin(None)
    try:
        yield
    finally:
        cells._end(None)
        cells._tell_widgets()


@pytest.fixture
def clearing(dev):
    """Makes a canvas that is cleared to `red(frame)`."""

    def make(red, **options):
        canvas = fx.Canvas(dev, size=(5, 3), max_fps=1000, **{"accumulate": 16, "hdr": True, **options})
        canvas.draw(lambda frame: frame.render_pass(clear=(red(frame), 0, 0)).end())
        return closing.enter_context(contextlib.closing(canvas))

    with contextlib.ExitStack() as closing:
        yield make


def red(canvas):
    return pytest.approx(float(canvas.read(hdr=True)[0, 0, 0]), abs=1e-3)


@pytest.mark.parametrize("block", [cell, contextlib.nullcontext])
def test_a_mean_goes_on_until_the_scene_changes(clearing, block):
    scene = [0.2]
    canvas = clearing(lambda frame: scene[0] + frame.sample)
    for value, steps, count in ((0.2, 8, 8), (0.2, 0, 8), (0.2, 8, 16), (0.4, 4, 4), (0.8, 0, 4), (0.1, 1, 1)):
        with block():
            scene[0] = value
            if steps:
                canvas.step(steps)
            assert red(canvas) == value + np.arange(count).mean() and canvas.accumulated == count


def test_a_live_mean_outlasts_a_cell_that_changes_nothing(clearing):
    scene, samples = [0.2], []
    canvas = clearing(lambda frame: samples.append(frame.sample) or scene[0])
    watch(canvas)
    until(lambda: canvas.accumulated == 16)
    with cell():
        pass
    until(lambda: canvas._drawing.mean.checked_in == cells.turn)
    assert samples == [*range(16), 0]
    with cell():
        scene[0] = 0.8
    until(lambda: samples.count(15) == 2)
    assert red(canvas) == 0.8


def test_frames_that_are_drawn_during_a_cell_are_not_blended(clearing):
    scene = [0.2]
    canvas = clearing(lambda frame: scene[0], accumulate=10**6)
    canvas._turns.hears_during_cells = True
    watch(canvas)
    with cell():
        for scene[0] in (0.2, 0.8, 0.2):
            until(lambda seen=canvas._drawing.index: canvas._drawing.index > seen + 3)
        assert red(canvas) == 0.2


def test_a_function_that_never_repeats_starts_again_with_each_cell(clearing):
    scene, calls = [0.2], itertools.count()
    canvas = clearing(lambda frame: scene[0] + next(calls) * 1e-6)
    with cell():
        canvas.step(4), canvas.step(4)
        assert red(canvas) == 0.2 and canvas.accumulated == 8
    with cell():
        scene[0] = 0.4
        assert red(canvas) == 0.4 and canvas.accumulated == 8


def test_single_steps_cost_one_call_each_and_data_may_run_out(clearing):
    values = iter([1, 2, 3, 6])
    canvas = clearing(lambda frame: next(values))
    for _ in range(4):
        canvas.step()
    assert red(canvas) == 3


@pytest.mark.parametrize("accumulate", [False, 16])
def test_a_read_follows_the_camera_and_the_controls(dev, clearing, accumulate):
    canvas = clearing(lambda frame: frame.camera.yaw + look["color"][0], accumulate=accumulate)
    look = canvas.controls(dev.pipeline(FILL).bindings["color"], color=0.0)
    canvas.step(4)
    for canvas.camera.yaw in (0, 0.25, 0.5):
        assert red(canvas) == canvas.camera.yaw
    look["color"] = (0.25, 0, 0, 0)
    assert np.asarray(canvas)[0, 0, 0] == 191 and canvas.accumulated == (4 if accumulate else 1)


def test_a_read_after_a_reset_has_new_frames(clearing):
    canvas = clearing(lambda frame: frame.index)
    canvas.step(4)
    canvas.reset()
    assert red(canvas) == np.mean([4, 5, 6, 7])
