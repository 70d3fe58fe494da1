"""Other kernels and pages than the newest JupyterLab. CI runs the first test on the oldest ipykernel too."""

import ipykernel

from .test_canvas_in_a_page import CANVAS, DEVICE, animates, settles

HEARS_DURING_CELLS = (7, 4) <= ipykernel.version_info[:2] < (8,)


def test_notebook_7_with_this_kernel(open_notebook):
    wgsl = "%%wgsl twice\n@compute @workgroup_size(1) fn main() {}"
    cells = [DEVICE + "\n%load_ext forgeax_lab", wgsl, "dev.buffer(np.arange(9.0))", CANVAS]
    notebook = open_notebook(cells, webgpu=True, app="notebook")
    notebook.command("notebook:hide-all-cell-code")
    notebook.run_all()
    animates(notebook)
    notebook.slide(0.6)
    notebook.until(lambda: abs(notebook.pixels()[0, 0, 0] - 153) < 8)
    assert notebook.evaluate("__import__('ipykernel').__version__") == ipykernel.__version__
    if HEARS_DURING_CELLS:
        notebook.execute("assert fx.device('browser').buffer(np.arange(3)).read().tolist() == [0, 1, 2]")
    else:
        notebook.execute(f"""
            with canvas._drawing.lock:
                count = len(draws)
            error = fx.attempt(fx.device, "browser").error
            assert "needs ipykernel 7.4" in error.hint and "has {ipykernel.__version__}" in error.hint, error
            assert len(draws) == count
        """)
    animates(notebook)
    notebook.execute("moving = False")
    settles(notebook)


def test_a_page_without_the_widget_manager_shows_the_last_frame(open_notebook):
    def refuse_widgets(page):
        page.route("**/lab/extensions/@jupyter-widgets/**", lambda route: route.abort())

    notebook = open_notebook([DEVICE, CANVAS, "canvas.step(10)"], prepare=refuse_widgets)
    notebook.run_all()
    picture = notebook.page.locator(".jp-RenderedImage img")
    notebook.until(lambda: picture.is_visible() and picture.bounding_box()["width"] == 320)
    assert notebook.page.get_by_text("Canvas: 320 x 200").count() and not notebook.page.locator(".fx-canvas").count()
    notebook.execute("""
        from forgeax_lab.backends.browser import provider
        provider._PAGE_SECONDS = 0.5
        assert "jupyterlab_widgets" in fx.attempt(fx.device, "browser").error.hint
    """)
