"""An endless loop in a notebook is a fault that names its line, and the device goes on."""

DEVICE = "import numpy as np, forgeax_lab as fx\n%load_ext forgeax_lab\ndev = fx.device()"
MARCH = """%%wgsl march --size 320x120
@group(0) @binding(0) var<uniform> stride: f32;  // 0.0 .. 1.0 = 0.5
@fragment fn paint() -> @location(0) vec4f {
    var t = 0.0;
    while t < 0.9 { t += stride; }
    return vec4(1.0, 0.5, 0.0, 1.0);
}"""
UNSIGNED = """%%wgsl --size 320x120
@fragment fn paint() -> @location(0) vec4f {
    var sum = 0.0;
    for (var i = 3u; i >= 0u; i--) { sum += 0.1; }
    return vec4(sum);
}"""
KERNEL = '''bump = dev.kernel("""
    @group(0) @binding(0) var<storage, read_write> x: array<u32>;
    @compute @workgroup_size(4) fn bump(@builtin(global_invocation_id) id: vec3u) { x[id.x]++; }""")
x = dev.zeros(3, "u4")
bump(x=x, threads=4)
bump'''


def test_faults_of_a_slider_a_magic_cell_and_a_kernel(open_notebook):
    notebook = open_notebook([DEVICE, MARCH, UNSIGNED, KERNEL])
    cells = notebook.page.locator(".jp-Cell-outputWrapper")
    notebook.run(0)
    notebook.run(1)
    notebook.until(lambda: notebook.pixels()[0, 0, 0] > 240)
    notebook.slide(0.002)
    notebook.until(lambda: "while t < 0.9" in cells.nth(1).inner_text())
    assert "shader-loop-budget" in cells.nth(1).inner_text()
    notebook.until(lambda: notebook.slide(0.5) or "shader-loop-budget" not in cells.nth(1).inner_text())
    notebook.run(2)
    notebook.until(lambda: "line 4" in cells.nth(2).inner_text() and "never ends" in cells.nth(2).inner_text())
    assert "called at" not in cells.nth(2).inner_text()
    notebook.run(3)
    notebook.until(lambda: "x[3]" in cells.nth(3).inner_text())
    assert notebook.evaluate("dev.buffer(np.arange(3)).read().tolist()") == [0, 1, 2]
