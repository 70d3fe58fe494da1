import base64
import io
import re

import nbformat
import numpy as np
import pytest
from nbclient import NotebookClient
from nbconvert import HTMLExporter
from PIL import Image

from ..support.jupyter import Network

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
    def start(*more, device=DEVICE, canvas=CANVAS, **options):
        notebook = open_notebook([device, canvas, *more], **options)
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
    notebook.page.keyboard.up("w")

    mouse.move(box["x"] + 314, box["y"] + 194)
    mouse.down()
    mouse.move(box["x"] + 394, box["y"] + 234, steps=3)
    mouse.up()
    notebook.until(lambda: notebook.pixels().shape == (240, 400, 3))
    settles(notebook)
    notebook.page.wait_for_timeout(1000)
    assert draws_in(notebook, 1) <= 1


def test_pause_step_save_and_a_hidden_canvas(running):
    remembers = "    drawn.append((frame.index, frame.time))\n    keys.update"
    notebook = running(canvas="drawn = []" + CANVAS.replace("    keys.update", remembers))
    notebook.canvas.hover()
    with notebook.page.expect_download() as saved:
        notebook.page.get_by_role("button", name="save", exact=True).click()
    picture = np.asarray(Image.open(saved.value.path()).convert("RGB"))
    assert not picture[..., 0].any() and len(np.unique(picture[..., 2])) == 8  # the clear, and the shader's seven

    notebook.page.get_by_role("button", name="pause", exact=True).click()
    notebook.until(lambda: notebook.evaluate("canvas.paused"))
    count = notebook.evaluate("len(draws)")
    notebook.page.get_by_role("button", name="step", exact=True).click()
    notebook.until(lambda: notebook.evaluate("len(draws)") == count + 1)
    settles(notebook)

    last, before, hint = notebook.evaluate("drawn[-1]"), notebook.pixels(), notebook.page.locator(".fx-canvas-hint")
    notebook.canvas.hover()
    assert hint.is_visible() and "click" in hint.inner_text()
    notebook.canvas.drag_to(notebook.canvas, target_position={"x": 220, "y": 100})
    notebook.until(lambda: np.abs(notebook.pixels() - before).mean() > 1 and not hint.is_visible())
    notebook.slide(0.6)
    notebook.until(lambda: abs(notebook.pixels()[0, 0, 0] - 153) < 8)
    assert notebook.evaluate("[canvas.paused, drawn[-1]]") == [True, last]
    notebook.canvas.hover()
    notebook.page.get_by_role("button", name="play", exact=True).click()
    animates(notebook)
    notebook.command("notebook:hide-all-cell-outputs")
    notebook.until(lambda: draws_in(notebook, 0.7) == 0)
    notebook.command("notebook:show-all-cell-outputs")
    animates(notebook)


def test_a_network_drop_and_a_reload_in_mid_animation(running):
    notebook = running(prepare=(network := Network()))
    network.drop(2)
    animates(notebook)
    notebook.execute("moving = False")
    settles(notebook)
    notebook.execute("__import__('threading').Timer(0.3, look.__setitem__, ('red', 0.4)).start()")
    network.drop(1)  # which loses the only frames of a change
    notebook.until(lambda: abs(notebook.pixels()[0, 0, 0] - 102) < 8)
    notebook.execute("moving = True")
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
    return pictures_in(HTMLExporter(sanitize_html=True).from_notebook_node(notebook)[0])


def pictures_in(html):
    found = re.findall(r'<img[^>]*src="data:image/png;base64,([^"]*)"', html)
    return [np.asarray(Image.open(io.BytesIO(base64.b64decode(data)))) for data in found]


def test_exported_html_shows_the_last_frame(running):
    notebook = running("moving = False")
    notebook.run(2)
    notebook.slide(0.8)
    notebook.until(lambda: notebook.pixels()[0, 0, 0] > 180)
    settles(notebook)
    assert not notebook.page.locator(".jp-RenderedImage img").is_visible()

    def is_saved():
        notebook.command("docmanager:save")
        return np.array_equal(exported_pictures(notebook.path), [notebook.pixels()])

    notebook.until(is_saved)


STRIP = """
canvas = fx.Canvas(dev, size=(256, 16), accumulate=12, hdr=True, overlay=True)
canvas.draw(lambda frame: frame.render_pass(clear=(1e6, 0.5, 0), label="sky").end() if frame.sample else nan(frame))
nan = lambda frame: frame.texture.write(np.full((16, 256, 4), np.nan, "f4"))
canvas"""


def test_a_thin_canvas_its_overlay_its_note_and_its_timeline_in_an_export(open_notebook):
    notebook = open_notebook([DEVICE, STRIP, "timeline = canvas.timeline()"])
    page = notebook.page
    page.evaluate("""() => {
        window.captions = new Set()
        const look = () => captions.add(document.querySelector('.fx-canvas-overlay')?.textContent ?? '')
        new MutationObserver(look).observe(document.body, { subtree: true, childList: true })
    }""")
    notebook.run_all()
    notebook.until(lambda: page.get_by_text("(wall clock); mean of 12").count())
    notebook.until(lambda: "left out of the picture: 4,096" in page.locator(".fx-canvas-note").inner_text())
    assert not [text for text in page.evaluate("[...captions]") if re.search(r"(^|\s)0 ns", text)]
    assert notebook.evaluate("canvas.size") == [256, 16] and notebook.canvas.bounding_box()["height"] == 16
    notebook.canvas.hover(position={"x": 5, "y": 5})
    assert not page.locator(".fx-canvas-hint").is_visible()  # nothing here follows the camera
    pictures = page.locator(".jp-RenderedImage img")
    notebook.until(lambda: pictures.count() == 2 and not any(one.is_visible() for one in pictures.all()))

    def is_exported():
        notebook.command("docmanager:save")
        address = f"{notebook.server.address}/nbconvert/html/{notebook.path.name}?sanitize_html=true"
        strip, timeline = pictures_in(page.request.get(f"{address}&token={notebook.server.token}").text())
        return (strip == (255, 128, 0)).all() and timeline.shape[1] == 640 and timeline.std() > 10

    notebook.until(is_exported)


def test_with_no_page_a_notebook_keeps_its_last_frame():
    notebook = nbformat.v4.new_notebook(
        cells=[nbformat.v4.new_code_cell(code) for code in (DEVICE, CANVAS, "canvas.step(10)", "canvas.timeline()")]
    )
    NotebookClient(notebook, timeout=60, kernel_name="python3").execute()
    assert [len(cell.outputs) for cell in notebook.cells] == [0, 2, 0, 2]
    assert re.findall(r"frame \d+", str([output.data["text/plain"] for output in notebook.cells[1].outputs])) == [
        "frame 11"
    ]
    picture, timeline = exported_pictures(notebook)
    assert picture[0, 0].tolist() == [0, 51, 0] and timeline.shape[1] == 640 and timeline.std() > 10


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
    assert "0 is black and 7000 white" in notebook.page.locator(".jp-OutputArea").inner_text()
