import base64
import io
import re

import nbformat
import numpy as np
import pytest
from nbclient import NotebookClient
from nbconvert import HTMLExporter
from PIL import Image

DEVICE = "import time, ipywidgets, numpy as np, forgeax_lab as fx\ndev = fx.device()"
# Red follows the slider, and green counts the frames while `moving`. A triangle shows the camera.
CANVAS = '''
shape = dev.pipeline("""
    @group(0) @binding(0) var<uniform> mvp: mat4x4f;
    @group(0) @binding(1) var<uniform> red: f32;
    @vertex fn v(@location(0) position: vec3f) -> @builtin(position) vec4f { return mvp * vec4(position, 1.0); }
    @fragment fn f(@builtin(position) at: vec4f) -> @location(0) vec4f { return vec4(red, fract(at.xy / 7), 1); }""")
canvas, mesh, moving, draws, keys = fx.Canvas(dev, size=(320, 200), depth=True), fx.Mesh.cube(), True, [], set()
look = canvas.controls(shape.bindings["red"], red=0.0)
@canvas.draw
def draw(frame):
    draws.append(frame.size)
    keys.update(frame.keys)
    with frame.render_pass(clear=(look["red"], frame.index % 50 / 50 if moving else 0.2, 0)) as rp:
        shape.draw(rp, mesh, mvp=frame.camera.view_proj, red=look)
canvas'''


@pytest.fixture
def running(open_notebook):
    def start(*more, device=DEVICE, canvas=CANVAS):
        notebook = open_notebook([device, canvas, *more])
        notebook.command("notebook:hide-all-cell-code")
        notebook.run(0)
        notebook.run(1)
        animates(notebook)
        return notebook

    return start


def animates(notebook):
    greens = set()
    notebook.until(lambda: greens.add(notebook.pixels()[0, 0, 1] // 8) or len(greens) > 4)


def settles(notebook):
    """The page comes to show exactly the kernel's pixels."""
    notebook.until(lambda: notebook.evaluate("canvas.read()[..., :3].tolist()") == notebook.pixels().tolist())


def draws_in(notebook, seconds):
    before = notebook.evaluate("len(draws)")
    notebook.page.wait_for_timeout(1000 * seconds)
    return notebook.evaluate("len(draws)") - before


def test_slider_drag_keys_resize_and_rest(running):
    notebook = running("moving = False")
    notebook.run(2)
    notebook.slide(0.6)
    notebook.until(lambda: abs(notebook.pixels()[0, 0, 0] - 153) < 8)
    assert notebook.evaluate("look.children[0].value") == pytest.approx(0.6, abs=0.03)
    settles(notebook)

    before, box, mouse = notebook.pixels(), notebook.canvas.bounding_box(), notebook.page.mouse
    mouse.move(box["x"] + 100, box["y"] + 100)
    mouse.down()
    mouse.move(box["x"] + 150, box["y"] + 100, steps=5)
    mouse.up()
    notebook.until(lambda: notebook.evaluate("canvas.camera.yaw") == pytest.approx(0.6 - np.pi / 4, abs=0.02))
    notebook.until(lambda: np.abs(notebook.pixels() - before).mean() > 1)
    notebook.page.keyboard.down("w")
    notebook.until(lambda: notebook.evaluate("list(keys)") == ["w"])

    mouse.move(box["x"] + 314, box["y"] + 194)
    mouse.down()
    mouse.move(box["x"] + 394, box["y"] + 234, steps=3)
    mouse.up()
    notebook.until(lambda: notebook.pixels().shape == (240, 400, 3))
    settles(notebook)
    notebook.page.wait_for_timeout(1000)
    assert draws_in(notebook, 1) <= 1


def test_pause_step_and_a_hidden_canvas(running):
    notebook = running()
    notebook.canvas.hover()
    notebook.page.get_by_role("button", name="pause", exact=True).click()
    notebook.until(lambda: notebook.evaluate("canvas.paused"))
    count = notebook.evaluate("len(draws)")
    notebook.page.get_by_role("button", name="step", exact=True).click()
    notebook.until(lambda: notebook.evaluate("len(draws)") == count + 1)
    settles(notebook)
    notebook.page.get_by_role("button", name="play", exact=True).click()
    animates(notebook)
    notebook.command("notebook:hide-all-cell-outputs")
    notebook.until(lambda: draws_in(notebook, 0.7) == 0)
    notebook.command("notebook:show-all-cell-outputs")
    animates(notebook)


def test_a_reload_in_mid_animation(running):
    notebook = running()
    notebook.command("docmanager:save")
    notebook.page.reload()
    notebook.wait_for_kernel()
    animates(notebook)
    notebook.slide(0.9)
    notebook.until(lambda: notebook.pixels()[0, 0, 0] > 200)


def test_it_animates_while_its_own_cell_sleeps_and_prints_come_to_that_cell(open_notebook):
    stays = "print('drawn', frame.size) if frame.index == 20 else None\n    keys.update"
    notebook = open_notebook([DEVICE, CANVAS.replace("keys.update", stays) + "\ndisplay(canvas)\ntime.sleep(60)"])
    notebook.command("notebook:hide-all-cell-code")
    notebook.page.evaluate("() => { jupyterapp.commands.execute('notebook:run-all-cells') }")
    animates(notebook)
    notebook.page.locator(".jp-Cell").nth(1).get_by_text("drawn (320, 200)").wait_for(timeout=20_000)
    assert notebook.page.evaluate("jupyterapp.shell.currentWidget.sessionContext.session.kernel.status") == "busy"
    notebook.command("notebook:interrupt-kernel")


def test_an_error_in_draw_is_shown_under_the_canvas_and_stops_it(running):
    notebook = running("mesh = '<b>no mesh</b>'", "mesh = fx.Mesh.torus(); canvas.play()")
    notebook.run(2)
    status = notebook.page.locator(".fx-canvas-status")
    notebook.until(lambda: "<b>no mesh</b>" in status.inner_text())
    assert "Cell In[2], line 13" in status.inner_text() and len(status.inner_text().split("\n")) < 8
    assert draws_in(notebook, 0.5) == 0
    notebook.run(3)
    animates(notebook)
    assert status.inner_text() == ""


def test_running_only_the_device_cell_again(running):
    notebook = running("dev = fx.request_adapter().request_device(); shape = dev.pipeline(shape.module.code)")
    notebook.run(0)
    animates(notebook)
    notebook.run(2)
    notebook.until(lambda: "another device" in notebook.page.locator(".fx-canvas-status").inner_text())


MEASURE = """(fx.device().memory.nbytes, len(__import__('os').listdir('/proc/self/task')),
    int(open('/proc/self/statm').read().split()[1]) * 4096,
    len(__import__('sys').modules['ipywidgets.widgets.widget']._instances))"""


@pytest.mark.parametrize("own_device", [False, True])
def test_twenty_runs_leave_memory_and_threads_flat(running, own_device):
    device = DEVICE.replace("fx.device()", "fx.request_adapter().request_device()") if own_device else DEVICE
    boxed = CANVAS.removesuffix("canvas") + "ipywidgets.VBox([look, canvas])"
    notebook = running(
        "x = dev.buffer(np.ones(4 << 20, 'f4'))\nx", device=device, canvas=boxed if own_device else CANVAS
    )
    seen = []
    for run in range(24):
        notebook.run_all()
        if run in (3, 23):
            animates(notebook)
            seen.append(notebook.evaluate(MEASURE))
    gpu, threads, resident, widgets = np.subtract(seen[1], seen[0])
    assert gpu < 2 << 20 and threads <= 3 and resident < 120 << 20 and widgets <= 12, seen


def exported_pictures(path_or_notebook):
    notebook = path_or_notebook if isinstance(path_or_notebook, dict) else nbformat.read(path_or_notebook, 4)
    html = HTMLExporter().from_notebook_node(notebook)[0]
    found = re.findall(r'<img[^>]*src="data:image/png;base64,([^"]*)"', html)
    return [np.asarray(Image.open(io.BytesIO(base64.b64decode(data)))) for data in found]


def test_exported_html_shows_the_last_frame(running):
    notebook = running("moving = False")
    notebook.run(2)
    notebook.slide(0.8)
    notebook.until(lambda: notebook.pixels()[0, 0, 0] > 180)
    settles(notebook)
    assert not notebook.page.locator("img[class^=fx-still]").is_visible()

    def is_saved():
        notebook.command("docmanager:save")
        return np.array_equal(exported_pictures(notebook.path), [notebook.pixels()])

    notebook.until(is_saved)


def test_with_no_page_a_notebook_keeps_its_last_frame():
    notebook = nbformat.v4.new_notebook(
        cells=[nbformat.v4.new_code_cell(code) for code in (DEVICE, CANVAS, "canvas.step(10)")]
    )
    NotebookClient(notebook, timeout=60, kernel_name="python3").execute()
    assert [len(cell.outputs) for cell in notebook.cells] == [0, 2, 0]
    assert [picture[0, 0].tolist() for picture in exported_pictures(notebook)] == [[0, 51, 0]]


def test_a_wgsl_cell_survives_a_broken_edit(open_notebook):
    source = (
        "%%wgsl --size 64x64\n@fragment fn main() -> @location(0) "
        "vec4f {{\n  return vec4({}, fract(frame.time), 0, 1);\n}}"
    )
    notebook = open_notebook(["%load_ext forgeax_lab", source.format("0.0")])
    notebook.run_all()
    for red, shown in (("1.0", 255), ("typo", 255), ("0.5", 128)):
        notebook.page.evaluate(
            "text => jupyterapp.shell.currentWidget.model.cells.get(1).sharedModel.setSource(text)", source.format(red)
        )
        notebook.run(1)
        animates(notebook)
        assert abs(notebook.pixels()[0, 0, 0] - shown) < 6
        assert ("line 3" in notebook.page.locator(".jp-OutputArea").last.inner_text()) == (red == "typo")


def test_the_explorer_shows_the_value_under_the_pointer(open_notebook):
    notebook = open_notebook([DEVICE + "\ndev.texture(np.arange(8, dtype='u4').reshape(2, 4) * 1000).explore()"])
    notebook.run_all()
    notebook.until(lambda: notebook.pixels().max() == 255)
    notebook.canvas.hover(position={"x": 300, "y": 200})
    notebook.until(lambda: notebook.page.get_by_text("x 2, y 1: 6000").count())
