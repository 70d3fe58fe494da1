"""Cells in an IPython shell with no page."""

import numpy as np
import pytest

import forgeax_lab as fx
from forgeax_lab.display.canvas.controls import Controls
from forgeax_lab.display.notebook.ranges import ranges_of

from ..support.checks import python, raises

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


@pytest.mark.slow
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


@pytest.mark.slow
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


@pytest.mark.slow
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


@pytest.mark.slow
def test_a_result_of_any_shape_lets_go_of_a_deleted_buffer(tmp_path):
    run(
        """
cell("import collections as c, dataclasses, types\\nPair = c.namedtuple('Pair', 'a b')\\n"
     "Run = dataclasses.make_dataclass('Run', ['out', 'time'], frozen=True)").raise_error()
held = lambda: names["dev"].memory.nbytes >= 4 << 20
shapes = ["x", "[x]", "{'x': x}", "{x}", "{x: 1}", "[{'a': (1, [x])}, x]", "(x,) * 20", "Pair(x, 1)", "Run(x, 2.5)",
          "c.defaultdict(list, a=[x])", "c.deque([x], 3)", "types.SimpleNamespace(x=x)", "{1: x}.values()", "x.read"]
for shape in shapes:
    for between in ("pass", "1 + 1"):
        cell("x = dev.zeros(1 << 20)\\n" + shape).raise_error()
        cell(between)
        assert held()
        cell("del x")
        assert not held(), (shape, between)

cell("x = dev.zeros(1 << 20)\\nnamed = [x, 5]\\nnamed")
number = shell.execution_count - 1
cell("{'x': x, 'run': Run(x, 2.5), 'rest': [1, 2]}")
cell("7")
x, out = names["x"], names["Out"]
assert out[number] is names["named"] and out[number + 1] == {"x": x, "run": names["Run"](x, 2.5), "rest": [1, 2]}
del x
cell("del x")
assert held() and names["named"][0].size == 4 << 20
cell("del named")
assert not held() and out[number][1] == 5 and out[number + 1]["run"].time == 2.5

cell("other = loop = [dev.zeros(3)]; loop.append(loop)\\n[dev.zeros(8), loop]")
cell("del other")
cell("assert _[0].shape == (8,) and _[1] is loop").raise_error()
cell("_ = [dev.zeros(5)]")
cell("assert _[0].shape == (5,)").raise_error()
""",
        tmp_path,
    )


@pytest.mark.slow
def test_a_copy_of_a_cell_is_its_own_and_gives_the_name_back(tmp_path):
    run(
        r"""
FLAT = "%%%%wgsl %s --size 2x2\n@fragment fn main() -> @location(0) vec4f { return vec4(%s, 0, 0, 1); }"
red = lambda name: names[name].read()[0, 0, 0]
first = cell(FLAT % ("a", 0.2), "one").result
assert cell(FLAT % ("a", 0.4), "two").result is not first and (red("a"), first.read()[0, 0, 0]) == (102, 51)
second = names["a"]
assert cell(FLAT % ("b", 0.6), "two").result is second and names["a"] is first and (red("a"), red("b")) == (51, 153)
assert cell(FLAT % ("a", 0.8), "one").result is first and (red("a"), red("b")) == (204, 153)
cell(f"for name in 'cd': get_ipython().run_cell_magic('wgsl', name, {FLAT.split(chr(10))[1] % 1!r})", "three")
assert names["c"] is not names["d"]

KERNEL = "%%%%wgsl %s\n@compute @workgroup_size(%d) fn main() {}"
for name, size, id in (("k", 1, "x"), ("k", 2, "y"), ("k", 3, "z"), ("m", 3, "z"), ("n", 2, "y")):
    cell(KERNEL % (name, size), id).raise_error()
assert [names[name].workgroup_size[0] for name in "knm"] == [1, 2, 3]
""",
        tmp_path,
    )


@pytest.mark.slow
def test_overrides_and_bad_options(tmp_path):
    printed = run(
        r"""
FILL = '''
override WG: u32; override level = 1.0; @id(7) override twice = false;
@group(0) @binding(0) var<storage, read_write> x: array<f32>;
@compute @workgroup_size(WG) fn main() { x[0] = select(level, 2 * level, twice); }'''
cell("size = np.int64(8)")
fill, x = cell("%%wgsl fill --set WG=size,level=-2.5e1 --set 7=true" + FILL).result, names["dev"].zeros(1)
fill(x=x, workgroups=1)
assert fill.workgroup_size == (8, 1, 1) and x.read() == -50
flat = "\noverride red = 0.0;\n@fragment fn main() -> @location(0) vec4f { return vec4(red, 0, 0, 1); }"
assert cell("%%wgsl --size 2x2 --set red=0.4" + flat).result.read()[0, 0, 0] == 102
for line, words in {
    "": "--set WG=VALUE", "--set WG": "NAME=VALUE", "--set WG=many": "'many'", "--set WG=1,levle=2": "'level'",
    "--set WG=1.5": "got 1.5", "--sise 3x3": "'--size'", "--size 3": "640x360", "--loop-budget x": "'x'",
    "--device": "expected one argument", "a b": "one name", "'a": "quotation", "--set WG=1 --srgb": "no --srgb",
}.items():
    assert words in cell("%%wgsl " + line + FILL).error_in_exec.hint, line
""",
        tmp_path,
    )
    assert "expected: %%wgsl [name]" in printed and "%%%" not in printed and ".py" not in printed


@pytest.mark.parametrize(
    ("comment", "want"),
    [
        ("// .5 .. 2", (0.5, 2)),
        ("// 0. .. 5. = 3.", (0, 5, 3)),
        ("// 0 .. 1E3", (0, 1000)),
        ("// speed, 1 .. 20", (1, 20)),
        ("// 0 .. 1 default 0.2", (0, 1, 0.2)),
        ("// see eq. 3 to 5, range -2 .. 2", (-2, 2)),
        ("//1..20=2", (1, 20, 2)),
        ("// 0...5", (0, 5)),
        ("// 0.5..2.5", (0.5, 2.5)),
        ("// -1.5f to +1e-1f = -.25, in m/s", (-1.5, 0.1, -0.25)),
        ("// size: [0x10 .. 0xff] = 32u", (16, 255, 32)),
        ("// from \N{MINUS SIGN}2 to 2.", (-2, 2)),
        ("/* 1 .. 3 */", (1, 3)),
        ("// 0 .. 2 = (1, .5, 0)", (0, 2, (1, 0.5, 0))),
        ("// cut from 16 to 8 bits, and so on...", None),
        ("\n// 1 .. 2", None),
    ],
)
def test_a_comment_gives_a_slider_its_range(comment, want):
    shader = fx.reflect(
        f"struct Look {{ v: vec3<f32>, {comment}\n}}\nstruct Other {{ v: f32, // 7 .. 8\n}}\n"
        f"@group(0) @binding(0) var<uniform> look: Look;\n@group(0) @binding(1) var<uniform> v: vec3f; {comment}"
    )
    for binding in shader.bindings.values():
        ranges = ranges_of(shader, binding)
        assert ranges.get("v") == want
        if want:
            controls = Controls._from_comments(binding, ranges)
            assert [(slider.min, slider.max) for slider in controls.children] == [want[:2]] * 3
            assert len(want) == 2 or np.array_equal(controls["v"], np.broadcast_to(want[2], 3))


@pytest.mark.parametrize(
    "comment", ["0 .. pi", "0 .. 2*PI", "0 .. 6.28 / 2", "0 .. 1,000", "1 .. 20 = fast", "-pi .. 3", "0 .. 1 = 1, 0"]
)
def test_a_range_that_cannot_be_read_is_refused_rather_than_misread(comment):
    shader = fx.reflect(f"@group(0) @binding(0) var<uniform> angle: f32; // {comment}")
    with raises("rhi-descriptor-invalid", "angle", comment):
        ranges_of(shader, shader.bindings["angle"])


@pytest.mark.slow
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
