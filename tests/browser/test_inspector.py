from ..support.checks import ROOT

CELL = f"""import sys; sys.path.insert(0, r"{ROOT}")
import forgeax_lab as fx
from tests.support import frames
dev = fx.device()
record, target = frames.many_draws(dev, 64, bad=41)
with dev.capture() as tape:
    record()
inspector = tape.inspect()
inspector"""


MORE = """frames.for_the_inspector(dev).inspect()"""
HDR = """frames.a_canvas(dev, hdr=True).capture().inspect()"""


def test_the_inspector(open_notebook):
    notebook = open_notebook([CELL, MORE, HDR])
    notebook.command("notebook:hide-all-cell-code")
    for index, check in enumerate((from_a_wrong_pixel_to_the_bad_draw_and_an_edit, every_tab, an_hdr_canvas)):
        notebook.command("notebook:clear-all-cell-outputs")
        notebook.run(index)
        check(notebook, notebook.page)


def from_a_wrong_pixel_to_the_bad_draw_and_an_edit(notebook, page):
    notebook.until(lambda: notebook.pixels()[70, 70].tolist() == [255, 0, 0] and notebook.pixels()[370, 370].any())
    notebook.canvas.click(position={"x": 70, "y": 70})
    changes = page.locator(".widget-select select").last
    notebook.until(lambda: changes.locator("option", has_text="→").count() == 2)
    changes.select_option(label=changes.locator("option", has_text="→ [255, 0, 0").inner_text())
    notebook.until(lambda: notebook.evaluate("inspector.slider.value") == 41 and not notebook.pixels()[370, 370].any())
    page.get_by_role("tab", name="Work").click()
    page.get_by_role("row", name="box.color [1, 0, 0, 1]").wait_for()
    notebook.slide(0.5)
    notebook.until(lambda: notebook.pixels()[70, 70].tolist() == [128, 128, 128])

    page.get_by_role("tab", name="Shader").click()
    editor = page.locator(".widget-textarea textarea")
    notebook.until(lambda: "box.color" in editor.input_value())
    editor.fill(editor.input_value().replace("return box.color", "return box.color.gggg + vec4(0, 0, 0, 1)"))
    page.get_by_role("button", name="Replay with this shader").click()
    page.get_by_text("the first difference is after work 41").wait_for()


def every_tab(notebook, page):
    def tab(name):
        page.get_by_role("tab", name=name).click()

    def row(name):
        page.get_by_role("row", name=name).first.wait_for()

    def first_line(number):
        page.locator("input[type=number]:visible").fill(str(number))
        page.keyboard.press("Enter")

    def slide(name, value):
        page.locator(".widget-slider", has_text=name).locator(".widget-readout").fill(str(value))
        page.keyboard.press("Enter")

    def step(text):
        steps.select_option(label=steps.locator("option", has_text=text).first.text_content())

    def resource(text):
        resources.select_option(label=resources.locator("option", has_text=text).text_content())

    steps, resources = page.locator(".widget-select select").first, page.locator(".widget-dropdown select").first
    row("palette.gain 1")
    first_line(30)
    row("palette.colors[39] [1, 0.25, 0, 1]")
    notebook.until(lambda: notebook.pixels()[300, 30].tolist() == [255, 64, 0])

    slide("mip", 1), slide("layer", 1)
    page.get_by_text("32 x 32").wait_for()
    notebook.canvas.click(position={"x": 30, "y": 306})
    page.get_by_text("x 2, y 25, mip 1, layer 1").wait_for()
    changes = page.locator(".widget-select select").last.locator("option", has_text="→")
    notebook.until(lambda: [text[:2] for text in changes.all_inner_texts()] == ["1:"])

    tab("Shader")
    editor = page.locator(".widget-textarea textarea")
    page.get_by_role("button", name="vertex", exact=True).click()
    notebook.until(lambda: "@vertex" in editor.input_value())
    editor.fill(editor.input_value().replace("(corner,", "(-corner,"))
    step("0: dispatch")
    notebook.until(lambda: "@compute" in editor.input_value())
    editor.fill(editor.input_value().replace("+= 1.0", "+= 500.0"))
    step("2: draw")
    page.get_by_role("button", name="vertex", exact=True).click()
    notebook.until(lambda: "-corner" in editor.input_value())
    page.get_by_role("button", name="Replay with this shader").click()
    page.get_by_text("the first difference is after work 0").wait_for()
    notebook.until(lambda: notebook.pixels()[30, 300].tolist() == [255, 64, 0])

    resource("'copy'")
    row("[0] 500")
    notebook.until(lambda: not page.locator(".jp-OutputArea :is(canvas, img:not(figure img)):visible").count())
    page.get_by_role("button", name="Next").click()
    row("[31] 531")
    step("the start")
    row("[31] 0")
    step("copy numbers")
    row("[31] 531")
    tab("Shader")
    row("[0] 500 1 499")  # got, the reference and the error

    resource("'corners'")
    step("the end")
    row("2 [-1, 1]")
    resource("'target'")
    notebook.until(lambda: notebook.canvas.is_visible() and notebook.pixels()[30, 300].tolist() == [255, 64, 0])


def an_hdr_canvas(notebook, page):
    notebook.until(lambda: notebook.pixels()[70, 70, 0] > 200)
    notebook.canvas.click(position={"x": 70, "y": 70})
    change = page.locator(".widget-select select").last.locator("option", has_text="→")
    notebook.until(change.count)
    assert "boxes: [0, 0, 0, 1] → [4, 0, 0, 1]" in " ".join(change.inner_text().split())
