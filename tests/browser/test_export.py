"""What a notebook shows while it runs, once it is reloaded, and when it is exported."""

import base64
import io

import nbformat
import numpy as np
from PIL import Image

CELLS = [
    """import numpy as np, forgeax_lab as fx
from forgeax_lab.timing import progress
dev, progress._DELAY_SECONDS = fx.device(), 0
flat = lambda *color: dev.texture(np.full((8, 8, 3), color, "u1"), label="<b>flat</b>")
flat(250, 10, 20)""",
    """shown = display(flat(1, 2, 3), display_id=True)
print("between")
display(dev.buffer([1.5, np.nan, 7, 2]), dev.sampler())
shown.update(flat(10, 200, 30))""",
    """with progress.Progress("measuring", True) as bar:
    bar.show(0.5)
    input()""",
    """values = np.zeros(3, [(name, "f4") for name in "a b c d e f g h roughness index_of_refraction".split()])
dev.buffer(values)""",
]


def pictures(page):
    """The pictures that can be seen among the outputs, from top to bottom."""
    sources = [image.get_attribute("src") for image in page.locator(".jp-OutputArea-output img:visible").all()]
    return [np.asarray(Image.open(io.BytesIO(base64.b64decode(s.split(",")[1]))).convert("RGB")) for s in sources]


def check(page, count):
    seen, text = pictures(page), "\n".join(page.locator(".jp-OutputArea").all_inner_texts())
    assert len(seen) == count and [one[9, 9].tolist() for one in seen[:2]] == [[250, 10, 20], [10, 200, 30]]
    assert text.count("<b>flat</b>") == 2 and text.count("mag_filter") == 1 and "index_of_refraction" in text
    for stray in ("--fx", "<style", "<img", "base64", "<details", "<th", "50%", "measuring", "model not found"):
        assert stray not in text


def test_reprs_are_shown_once_and_progress_leaves_nothing(open_notebook, tmp_path):
    notebook = open_notebook(CELLS)
    page = notebook.page
    page.evaluate("() => { jupyterapp.commands.execute('notebook:run-all-cells') }")
    page.locator(".jp-OutputArea", has_text="measuring:  50%").wait_for()
    page.locator(".jp-Stdin-input").press("Enter")
    notebook.until(lambda: page.locator(".jp-OutputArea .jp-RenderedImage img").count() == 4)
    check(page, 4)
    assert page.locator(".jp-Cell").first.locator(".jp-OutputArea-child:visible").count() == 1
    page.screenshot(path=tmp_path / "live.png")

    for code in ("x = dev.zeros(1 << 22)\nx", "{'x': [x]}", "del x", "assert dev.memory.nbytes < 2 << 20"):
        notebook.execute(code)  # what is kept for an export holds no memory, and neither does Out

    notebook.command("docmanager:save")
    assert "widget-view" not in str(nbformat.read(notebook.path, 4))
    export = page.context.browser.new_page()
    for sanitize in ("true", "false"):
        address = f"{notebook.server.address}/nbconvert/html/{notebook.path.name}"
        response = page.request.get(address, params={"sanitize_html": sanitize, "token": notebook.server.token})
        export.route("**/*", lambda route: route.abort())  # its scripts are on the internet
        export.set_content(response.text())
        export.screenshot(path=tmp_path / f"sanitize-{sanitize}.png", full_page=True)
        check(export, 4)
    export.close()

    # JupyterLab has a sanitiser of its own, for a notebook from somebody else.
    saved = nbformat.read(notebook.path, 4)
    saved.cells[0].source += "\n"
    nbformat.write(saved, notebook.path)
    page.reload()
    notebook.wait_for_kernel()
    notebook.until(lambda: page.locator(".jp-OutputArea .jp-RenderedImage img").count() == 4)
    page.screenshot(path=tmp_path / "untrusted.png")
    check(page, 4)
