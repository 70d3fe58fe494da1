def test_a_copy_of_a_wgsl_cell_gets_a_canvas_of_its_own(open_notebook):
    flat = "%%%%wgsl %s --size 64x32\n@fragment fn main() -> @location(0) vec4f { return vec4(%s, 0, 0, 1); }"
    notebook = open_notebook(["%load_ext forgeax_lab", flat % ("a", 0.2)])
    notebook.run_all()
    notebook.command("notebook:duplicate-below")
    notebook.run(2)
    notebook.page.evaluate(
        "text => jupyterapp.shell.currentWidget.content.model.cells.get(2).sharedModel.setSource(text)", flat % ("b", 1)
    )
    notebook.run(2)
    assert notebook.evaluate("[int(canvas.read()[0, 0, 0]) for canvas in (a, b)]") == [51, 255]
    reds = "all => all.map(canvas => canvas.getContext('2d').getImageData(0, 0, 1, 1).data[0])"
    notebook.until(lambda: notebook.page.locator(".fx-canvas").evaluate_all(reds) == [51, 255])
