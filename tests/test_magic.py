"""Cells in an IPython shell with no page."""

from .support.checks import python

SHELL = """
from IPython.core.interactiveshell import InteractiveShell
import numpy as np, forgeax_lab as fx
shell = InteractiveShell.instance(colors="nocolor")
names = shell.user_ns
def cell(code, id=None):
    return shell.run_cell(code, store_history=True, cell_id=id)
cell("import numpy as np, forgeax_lab as fx\\n%load_ext forgeax_lab\\ndev = fx.device()").raise_error()
"""


def run(code, tmp_path):
    done = python(SHELL + code, IPYTHONDIR=str(tmp_path))
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr
    return done.stdout


def test_kernels_pipelines_and_line_numbers(tmp_path):
    printed = run(
        r"""
from tests.support.shaders import SCALE, TRIANGLE
cell("%%wgsl scale\n" + SCALE).raise_error()
cell("%%wgsl tri --cull-mode back\n" + TRIANGLE).raise_error()
good, x = names["scale"], names["dev"].buffer([1.0, 2])
good(data=x, params={"scale": 3}, threads=2)
assert x.read().tolist() == [3, 6] and isinstance(names["tri"], fx.Pipeline)
broken = cell("%%wgsl scale\n@compute @workgroup_size(1)\nfn main() { let a = nowhere; }").error_in_exec
assert broken.detail.compiler_messages[0].line_num == 3 and names["scale"] is good
cell("n = 1\n\ncode = \"\"\"\n@compute @workgroup_size(1)\nfn main() { let b = absent; }\"\"\"")
cell("dev.kernel(code)")
cell("\n\ndev.kernel(f\"\"\"@compute @workgroup_size({n})\nfn main() {{ let c = missing; }}\"\"\")")
assert "unrecognized" in cell("%%wgsl a --sise 3x3\n" + SCALE).error_in_exec.hint
""",
        tmp_path,
    )
    for words in ("Cell In[4], line 3:", "Cell In[5], line 5:", "Cell In[7], line 4:", "^^^^^^"):
        assert words in printed
    assert "site-packages" not in printed and "forgeax_lab/" not in printed


def test_a_fragment_shader_is_swapped_and_a_broken_edit_keeps_the_last(tmp_path):
    printed = run(
        r'''
SOURCE = """%%%%wgsl live --size 4x2
struct Look {
    level: f32,  // 0 .. 2 = 0.4
}
@group(0) @binding(0) var<uniform> look: Look;
@group(0) @binding(1) var<storage> table: array<f32>;
@fragment fn main(@location(0) uv: vec2f) -> @location(0) vec4f {
  return vec4(%s, look.level, table[1] + frame.time, 1.0); }"""
assert "define table" in cell(SOURCE % "uv.x").error_in_exec.hint
cell("table = np.array([0, 0.2])")
canvas = cell(SOURCE % "uv.x").result
assert canvas is names["live"] and canvas.read()[0].tolist() == [[r, 102, 51, 255] for r in (32, 96, 159, 223)]
canvas._controls["look"]["level"] = 1
assert cell(SOURCE % "uv.y").result is canvas
assert canvas.read()[:, 0, :2].tolist() == [[64, 255], [191, 255]]
assert cell(SOURCE % "uv.z").error_in_exec.code == "shader-compile-failed"
canvas.step(2, dt=0.2)
assert canvas.read()[0, 0].tolist() == [64, 255, round(255 * (0.4 + 2 / 60)), 255] and canvas.error is None
''',
        tmp_path,
    )
    assert "line 8" in printed


def test_out_keeps_only_what_has_a_name_and_the_last_result(tmp_path):
    printed = run(
        """
cell("kept = dev.zeros(4)\\nkept")
for _ in range(6):
    cell("x = dev.zeros(1 << 20)\\nx, dev.texture(size=(512, 512)), 7")
cell("dev.zeros(8)")
cell("del x")
cell("assert Out[2] is _2 is kept and _.shape == (8,) and Out[3][2] == 7; print(Out[3][0])").raise_error()
assert names["dev"].memory.nbytes < 2 << 20, names["dev"].memory
""",
        tmp_path,
    )
    assert "give a result a name" in printed


def test_a_fault_that_no_read_raised_fails_its_cell(tmp_path):
    printed = run(
        r"""
cell("%%wgsl shift\n@group(0) @binding(0) var<storage, read_write> x: array<f32>;\n"
     "@compute @workgroup_size(1) fn main() {\n  x[0] = x[9];\n}").raise_error()
fault = cell("x = dev.zeros(4)\nshift(x=x, threads=1)\nx").error_in_exec
assert isinstance(fault, fx.ShaderFault) and fault.line == 4
cell("x.read()").raise_error()
cell("%%wgsl plain --no-checks\n@compute @workgroup_size(1) fn main() {}").raise_error()
assert names["shift"].checks and not names["plain"].checks
endless = "@fragment fn main() -> @location(0) vec4f {\n  for (var i = 3u; i >= 0u; i--) {}\n  return vec4(1.0);\n}"
cell("%%wgsl picture --size 64x64\n" + endless)
assert names["picture"].error.code == "shader-loop-budget" and names["picture"].error.line == 3
""",
        tmp_path,
    )
    for words in ("ShaderFault", "in kernel 'shift', called at Cell In[3], line 2", "read x[9] (Cell In[2], line 4)"):
        assert words in printed
