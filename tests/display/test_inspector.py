"""The inspector's widgets, with no page."""

import numpy as np
import pytest

import forgeax_lab as fx
from forgeax_lab.display.inspector.paging import PAGE, Rows

from ..support import corners, frames
from ..support.checks import ROOT
from .test_reprs import HOSTILE, Page


def shown(inspector, tab):
    """The text of a tab, once it is chosen."""
    inspector.tabs.selected_index = inspector.tabs.titles.index(tab)

    def texts(widget):
        if type(widget).__name__ == "HTML":
            yield Page(widget.value).text
        for child in getattr(widget, "children", ()):
            yield from texts(child)

    return " ".join(texts(inspector.panes[tab]))


@pytest.fixture
def inspector(dev):
    return frames.for_the_inspector(dev).inspect(dev)


def choose(inspector, label):
    inspector.resource.value = inspector.replay.tape[label].id


def test_an_edit_is_got_and_the_capture_is_the_reference_for_every_resource(inspector):
    inspector.slider.value = 0
    shown(inspector, "Shader")
    inspector.editor.value = inspector.editor.value.replace("+= 1.0", "+= 500.0")
    inspector.apply.click()
    assert "after work 0" in shown(inspector, "Shader") and "no difference in" in shown(inspector, "Shader")
    choose(inspector, "numbers")
    assert "got reference error [0] 500 1 499".replace(" ", "") in "".join(shown(inspector, "Shader").split())
    inspector.go("end")
    assert inspector.replay.read("copy")[0] == 500
    inspector.panes["Shader"].revert.click()
    assert inspector.replay.read("copy")[0] == 1 and "got" not in shown(inspector, "Shader")


def test_drafts_outlive_stepping_and_a_refusal(inspector):
    pane = inspector.panes["Shader"]
    shown(inspector, "Shader")
    pane.stage.value = "vertex"
    inspector.editor.value = draft = inspector.editor.value.replace("corner,", "nowhere,")
    inspector.apply.click()
    for step in (0, "start", -1):
        inspector.go(step)
    pane.stage.value = "vertex"
    assert inspector.editor.value == draft and "nowhere" in shown(inspector, "Shader")
    assert not any("nowhere" in shown(inspector, tab) for tab in ("Work", "Resource", "Pixel", "Times"))


def test_errors_stay_where_they_belong(dev):
    inspector = fx.load_tape(ROOT / "tests/fixtures/passes-1.tape").inspect(dev)
    inspector.slider.value = 1
    assert inspector.explorer is None and "did not keep" in inspector._problem.value
    assert "box.color" in shown(inspector, "Work") and "did not keep" in shown(inspector, "Resource")
    choose(inspector, "scene")
    shown(inspector, "Work")
    inspector.pick(500, 0)
    assert "64 x 64" in shown(inspector, "Pixel") and "64 x 64" not in shown(inspector, "Work")
    assert not inspector._problem.value


@pytest.mark.parametrize(
    ("program", "pixels"),
    [
        (corners.unused_colour_targets, [corners.BLUE]),
        (corners.unused_vertex_slots, [corners.RED, corners.GREEN, corners.RED, corners.RED]),
        (corners.two_slices_of_one_view, [[0] * 4, corners.BLUE, [0] * 4, corners.RED]),
    ],
)
def test_unused_slots_and_slices_are_saved_replayed_and_inspected(dev, tmp_path, program, pixels):
    with dev.capture() as captured:
        program(dev)
    captured.save(tmp_path / "a.tape")
    tape = fx.load_tape(tmp_path / "a.tape")
    replay, inspector = tape.replay(dev), tape.inspect(dev)
    assert replay.read().reshape(-1, 4).tolist() == pixels and not tape.missing and not replay.read(after="start").any()
    assert replay.first_difference(tape.replay(dev)) is None and replay.times().status == "complete"
    assert replay.pixel_history(0, 0)[-1].after.reshape(-1, 4).tolist()[0] == pixels[0]
    for work in tape.works:
        assert len(work.bindings) == 2 and list(replay.vertices(work)) == list(work.bindings)
    for step in tape.steps:
        inspector.go(step)
        text = " ".join(shown(inspector, tab) for tab in inspector.panes) + repr(step) + inspector._problem.value
        assert "could not be" not in text and "expected" not in text


def test_tapes_with_no_work_or_with_many(dev):
    a = dev.zeros(4, label=HOSTILE)
    with dev.capture() as nothing:
        pass
    with dev.capture() as writes:
        for number in range(450):
            a.write(np.full(4, number, "f4"))
    assert "has none" in shown(nothing.inspect(dev), "Resource")
    inspector = writes.inspect(dev)
    assert "449" in shown(inspector, "Resource") and HOSTILE in shown(inspector, "Resource")
    inspector.tree.label = "… earlier steps"
    assert "398" in shown(inspector, "Resource") and inspector.tree.options[0][0] == "the start"


@pytest.mark.parametrize(
    "dtype",
    ["f4", "(3,)i4", "(40,)f4", "(4,4)f4", "f4,(3,)u4", [("a", "f4"), ("b", [("c", "f4", (9,)), ("d", "u4")], (3,))]],
)
def test_pages_reach_every_value_once(dtype):
    values = np.zeros(37, dtype)
    kinds = np.frombuffer(values, "u4")
    kinds[:] = np.arange(1, kinds.size + 1, dtype="f4").view("u4")
    rows, seen = Rows(37, lambda start, stop: values[start:stop], values.dtype, values.shape[1:]), []
    for first in range(0, 37 * rows.lines_a_row, PAGE):
        seen += [
            word.strip("[] ") for _, *cells in rows.table(first).rows for cell in cells for word in cell.split(",")
        ]
    as_floats = [float(word) if float(word) < 1e6 else np.uint32(word).view("f4") for word in seen]
    assert as_floats == list(range(1, kinds.size + 1))


def test_a_shader_fault_is_in_sight(dev, inspector):
    assert inspector.fault.value == ""
    with dev.capture() as tape:
        dev.kernel("""@group(0) @binding(0) var<storage, read_write> d: array<f32>;
            @compute @workgroup_size(4) fn main(@builtin(global_invocation_id) i: vec3u) { d[i.x + 1] = 1.0; }""")(
            d=(d := dev.zeros(4)), threads=4
        )
    assert fx.attempt(d.read).error.code in Page(tape.inspect(dev).fault.value).text
