import numpy as np


def test_the_launcher_opens_the_tour_and_its_canvas_follows_the_slider(open_notebook):
    notebook = open_notebook()
    assert notebook.page.evaluate("jupyterapp.shell.currentWidget.context.path") == "00_tour.ipynb"
    notebook.run_all()
    notebook.until(lambda: notebook.pixels().std() > 10)
    first = notebook.pixels()
    notebook.until(lambda: np.abs(notebook.pixels() - first).mean() > 3)  # it animates

    notebook.evaluate(
        "[setattr(world, 'update', lambda *_, **__: None)]"
    )  # from here on only the slider moves anything
    notebook.until(lambda: notebook.evaluate("canvas._feed._lossy is None"))
    notebook.until(lambda: int(notebook.pixels().sum()) == notebook.evaluate("int(canvas.read()[..., :3].sum())"))
    before = notebook.pixels()
    notebook.slide(0.7)
    notebook.until(lambda: np.abs(notebook.pixels() - before).mean() > 5)
    assert 230 < notebook.evaluate("sun.value") < 275
