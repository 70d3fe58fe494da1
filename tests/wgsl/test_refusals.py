"""Shaders that are refused, and the words for it."""

import re

import pytest

import forgeax_lab as fx

from ..support.checks import assert_computes, raises
from .kit import FIRST_LINE, run, shader

SHARED = "var<workgroup> w: i32; @group(0) @binding(2) var<uniform> n: i32; fn wait() { workgroupBarrier(); }"
HELPERS = """fn wait_if(x: i32) { if x > 0 { wait(); } } fn put(p: ptr<function, i32>, x: i32) { *p = x; }
    fn pick(x: i32, y: i32) -> i32 { return y; }""".replace("\n", "")
DIVERGENT = [
    "if id.x >= 5u { return; } workgroupBarrier();",
    "if lane == 0u { wait(); }",
    "if o[0] > 0 { storageBarrier(); }",
    "if w > 0 { wait(); }",
    "for (var i = lane; i < 9u; i++) { wait(); }",
    "var x = 0; for (var i = 0; i < n; i++) { if x > 0 { wait(); } x = i32(lane); }",
    "loop { wait(); if lane > 0u { break; } }",
    "loop { wait(); continuing { break if lane > 0u; } }",
    "var x = 0; if lane > 0u { x = 1; } if x > 0 { wait(); }",
    "var x = 0; put(&x, i32(lane)); wait_if(x);",
    "var v = vec2(i32(lane)); v.x = 0; wait_if(v.x);",
    "switch lane { case 0u { return; } default {} } wait();",
    "_ = lane > 0u && workgroupUniformLoad(&w) > 0;",
    "wait_if(a[lane]);",
]
UNIFORM = [
    "if id.x < 5u { o[id.x] = 1; } wait();",
    "if n > 0 { return; } wait();",
    "if a[0] > 0 && arrayLength(&o) > 1u { wait(); }",
    "wait_if(workgroupUniformLoad(&w));",
    "for (var i = 0; i < n; i++) { for (var j = 0u; j < lane; j++) { if j > 2u { break; } } wait(); }",
    "var x = i32(lane); x = n; wait_if(x);",
    "var x = i32(lane); put(&x, n); wait_if(pick(i32(lane), x));",
    "switch lane { case 0u { break; } default {} } wait();",
]


@pytest.mark.parametrize("body", DIVERGENT)
def test_a_barrier_that_some_threads_may_miss_is_refused(dev, body):
    with raises("shader-compile-failed", f"line {FIRST_LINE}", "all threads", "inside the `if`"):
        dev.create_shader_module(code=shader(body, SHARED + HELPERS, size=64))


@pytest.mark.parametrize("body", UNIFORM)
def test_a_barrier_that_all_threads_reach_is_accepted(dev, body):
    assert dev.kernel(shader(body, SHARED + HELPERS, size=64)).workgroup_size == (64, 1, 1)


def test_what_was_stored_is_not_refused(dev):
    from forgeax_lab.wgsl.link import Source

    source = shader("o[0] = 3; if lane > 0u { return; } workgroupBarrier();")
    with dev.capture() as tape:
        run(dev, Source(source, stored=True), options={"checks": False})
    assert tape.replay(dev).read().tolist() == [3]
    with pytest.raises(fx.TapeError, match="all threads"):
        tape.edit(0, source + " ").replay(dev)


@pytest.mark.parametrize(
    ("body", "declarations", "words"),
    [
        ("_ = twice(1u);", "fn twice(x: f32) -> f32 { return 2 * x; }", "`twice` takes `x` as f32, but `1u` is u32"),
        ("", "fn f(v: vec3f) -> vec4f { return v; }", "`f` returns vec4<f32>, but `v` is vec3<f32>"),
        ("", "fn f(v: i32) -> i32 { if v > 0 { return 1; } }", "no `return`"),
        ("o[0] = a[0] + lane;", "", "`a[0]` is i32 and `lane` is u32"),
        ("a[0] = 1;", "", "declare it var<storage, read_write>"),
        ("_ = mod(f32(lane), 2.0);", "", "floor(x / y)"),
        ("o[0] /= N;", "const N = 0;", "`N` is 0"),
        ("if lane { return; }", "", "must be a bool"),
        ("_ = vec4f(vec2f(f32(lane)), 1);", "", "takes 4 components, but is given 3"),
        ("_ = arrayLength(o);", "", "write `&o`"),
        ("_ = a[f32(lane)];", "", "must be an integer"),
        ("_ = clamp(vec2f(f32(lane)), 0.0, 1.0);", "", "write `vec2<f32>(0.0)`"),
        ("_ = dpdx(1.0);", "", "for fragment shaders"),
        ("", "@fragment fn f(@builtin(position) at: u32) {}", "`position` does not have the type u32"),
        ("", "struct S { x: array<f32>, y: f32 }", "must come last"),
        ("let x = lane > 0u ? 1 : 2;", "", "select"),
        ("let x = 1\n let y = 2;", "", f"line {FIRST_LINE}, column 10: expected `;`"),
        ("let x\u00a0= 1;", "", "no-break space"),
    ],
)
def test_a_mistake_is_told_in_the_shaders_own_words(dev, capfd, body, declarations, words):
    with raises("shader-compile-failed", words) as caught:
        dev.kernel(shader(body, declarations))
    assert not re.search(r" \[\d+\]|Some\(|Scalar|naga|fx_", str(caught.value)) and not capfd.readouterr().err


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("#version 450\nlayout(local_size_x = 64) in;\nvoid main() {}", "GLSL"),
        ("void mainImage(out vec4 color, in vec2 at) { color = vec4(1.0); }", "GLSL"),
        ("__global__ void add(float* x) {}", "CUDA"),
        ("shaders/blur.wgsl", "pathlib.Path('shaders/blur.wgsl')"),
    ],
)
def test_what_is_not_wgsl_is_told_so(dev, source, words):
    with raises("shader-compile-failed", words):
        dev.kernel(source)


@pytest.mark.parametrize("body", ["o[0] = missing;", "o[0] = ;", "o[0] = a[99];"])
def test_an_error_in_a_file_names_the_file(dev, tmp_path, body):
    (path := tmp_path / "blur.wgsl").write_text(shader(body), "utf-8-sig", newline="\r\n")
    error = fx.attempt(run, dev, path).error
    assert "blur.wgsl" in str(error) and f"line {FIRST_LINE}," in error.hint


@pytest.mark.parametrize(
    ("body", "declarations", "cure"),
    [
        ("o[0] = i32(T[lane]);", f"const T = array({'0.5,' * 70_000});", "storage buffer"),
        ("let big = array<f32, 1000000>(); o[0] = i32(big[lane]);", "", "storage buffer"),
        ("let big = b; o[0] = big[lane];", "@group(0) @binding(2) var<storage> b: array<i32, 1000000>;", "index it"),
    ],
    ids=["table", "zeros", "copy"],
)
def test_a_huge_value_is_refused_with_its_cure(dev, body, declarations, cure):
    with raises("limit-exceeded", cure):
        dev.kernel(shader(body, declarations))
    assert_computes(dev)


@pytest.mark.parametrize(
    ("body", "is_guarded"),
    [
        ("o[id.x] = min(o[id.x], 1);", False),
        ("if a[0] > 0 { o[id.x] = 1; }", False),
        ("for (var k = 0; k < 4; k++) { o[id.x] += k; }", False),
        ("var x = o[id.x]; if x < 0 { x = 0; } o[id.x] = x;", False),
        ("if id.x < 3u { o[0] = 1; } put(id.x);", False),
        ("if id.x < 3u { put(id.x); }", True),
        ("let i = id.x; if i >= 3u { return; } put(i);", True),
        ("if outside(id) { return; } o[id.x] = 1;", True),
        ("o[min(id.x, 2u)] = 1;", True),
        ("for (var i = id.x; i < 3u; i += 64u) { o[i] = 1; }", True),
        ("var i = id.x; loop { if i >= 3u { break; } o[i] = 1; i += 64u; }", True),
        ("_ = a[0];", True),
    ],
)
def test_rounding_up_needs_every_write_to_be_guarded(dev, body, is_guarded):
    helpers = "fn put(i: u32) { o[i] = 1; } fn outside(at: vec3u) -> bool { return any(at >= vec3(3u)); }"
    outcome = fx.attempt(run, dev, shader(body, helpers, size=64), 3, threads=3)
    assert outcome.ok if is_guarded else "would write too" in outcome.error.hint
