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


def test_from_a_wrong_pixel_to_the_bad_draw_and_an_edit(open_notebook):
    notebook = open_notebook([CELL])
    notebook.command("notebook:hide-all-cell-code")
    notebook.run_all()
    page = notebook.page
    notebook.until(lambda: notebook.pixels()[70, 70].tolist() == [255, 0, 0] and notebook.pixels()[370, 370].any())
    notebook.canvas.click(position={"x": 70, "y": 70})
    changes = page.locator(".widget-select select").last
    notebook.until(lambda: changes.locator("option", has_text="→").count() == 2)
    changes.select_option(label=changes.locator("option", has_text="→ [255, 0, 0").inner_text())
    notebook.until(lambda: notebook.evaluate("inspector.slider.value") == 41 and not notebook.pixels()[370, 370].any())
    page.get_by_role("tab", name="Work").click()
    page.get_by_text("color: [1, 0, 0, 1]").wait_for()
    notebook.slide(0.5)
    notebook.until(lambda: notebook.pixels()[70, 70].tolist() == [128, 128, 128])

    page.get_by_role("tab", name="Shader").click()
    editor = page.locator(".widget-textarea textarea")
    notebook.until(lambda: "box.color" in editor.input_value())
    editor.fill(editor.input_value().replace("return box.color", "return box.color.gggg + vec4(0, 0, 0, 1)"))
    page.get_by_role("button", name="Replay with this shader").click()
    page.get_by_text("the first difference is after work 41").wait_for()
