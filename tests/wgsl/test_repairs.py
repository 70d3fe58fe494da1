"""Valid WGSL that naga 29 gets wrong. Each expected value is worked out from the specification."""

import numpy as np
import pytest

import forgeax_lab as fx

from ..generated.programs import generate
from ..generated.reference import evaluate
from ..generated.running import outcome
from ..support.checks import raises
from .kit import INPUTS, run, shader

BUMP = "fn bump(p: ptr<function, i32>) -> i32 { *p += 1; return *p; }"
PATH = "struct Path { seed: i32, bins: array<i32, 3> }"
CHAIN = " else ".join(f"if a[9] * 3 == {k} {{ o[0] = {k}; }}" for k in range(120))
CASES = " ".join(f"case {k} {{ o[0] = {k}; }}" for k in range(120))

# name: (body, declarations, expected)
REPAIRS = {
    "a var in a loop": ("for (var i = 0; i < 4; i++) { var s: f32; s += 1.0; o[i] = i32(s); }", "", [1] * 4),
    "an array in a nested block of a loop": (
        "var i = 0; while i < a[3] { { var s: array<i32, 2>; s[a[1]]++; o[i] = s[1]; } i++; }", "", [1] * 3),
    "remainders": (
        "o[0] = a[6] % a[5]; o[1] = a[5] % -a[3]; o[2] = (vec2(a[6]) % 4).y; o[3] = a[6]; o[3] %= 3;"
        " o[4] = a[8] % a[7];",
        "", [-2, 2, -3, -1, 0]),
    "a remainder's target is worked out once": (
        "var k = 0; var r = array(-7, -8, -9); r[bump(&k)] %= 5; o[0] = r[1]; o[1] = k;", BUMP, [-3, 1]),
    "dividing by zero": (
        "o[0] = a[5] / a[0]; o[1] = a[5] % a[0]; o[2] = i32(u32(a[5]) / u32(a[0])); o[3] = a[8] / a[7];",
        "", [5, 0, 5, -(2**31)]),
    "pointers to parts": (
        "var path: Path; var i = a[1]; let p = &path.bins[i]; i++; bump(&path.seed); bump(&path.bins[i]); bump(p);"
        " bump(p); o[0] = path.seed; o[1] = path.bins[1]; o[2] = path.bins[2];", BUMP + PATH, [1, 2, 1]),
    "a pointer passed on, past a name that hides its root": (
        "var path: Path; let p = &path; { let path = 5; o[0] = twice(p, a[2]) + path; } o[1] = path.bins[2];",
        BUMP + PATH + "fn twice(p: ptr<function, Path>, i: i32) -> i32 { bump(&(*p).bins[i]);"
        " return bump(&p.bins[i]); }",
        [7, 2]),
    "pointers into buffers and workgroup memory": (
        "put(&o[a[1]], i32(size(&a))); set_(&w[1]); o[0] = w[1];",
        "var<workgroup> w: array<i32, 2>; fn put(p: ptr<storage, i32, read_write>, o: i32) { *p = o; }"
        " fn size(a: ptr<storage, array<i32>>) -> u32 { return arrayLength(a);"
        " } fn set_(p: ptr<workgroup, i32>) { *p = 4; }",
        [4, len(INPUTS)]),
    "break if on a let": (
        "var n = 0; loop { let last = n >= a[2]; n += 1; continuing { break if last; } } o[0] = n;", "", [3]),
    "a pointer let in continuing": (
        "var i = 0; loop { if i >= 2 { break; } let p = &o[i]; i++; continuing { *p = 1; } }", "", [1, 1, 0]),
    "built-ins in constants": (
        "o[0] = i32(C); o[1] = i32(S * 100); o[2] = i32(D); o[3] = i32(P); o[4] = i32(M.whole); o[5] = i32(B);"
        " o[6] = i32(O);",
        "const C = mix(0.0, 8.0, 0.25); const S = smoothstep(0.0, 1.0, 0.5);"
        " const D = determinant(transpose(mat2x2(1, 2, 3, 4)));"
        " const P = pack4x8unorm(vec4(1.0, 0, 0, 0)); const M = modf(2.5); const B = true & !false;"
        " override N = 4.0; override O = mix(0.0, N, 0.5);", [2, 50, -2, 255, 2, 1, 2]),
    "zeros inside a vector": (
        "var v = vec4f(vec3f(), 1); o[0] = i32(v.w); o[1] = vec4(vec2i(), 3, 4).z;"
        " o[2] = i32(select(vec4(K, 1), vec4(K, 2), true).w);",
        "const K = vec3f(1, 2, 3);", [1, 3, 2]),
    "a let is no constant": (
        "let i = 3; let n = 32u; var r = array(1, 2, 3); if i < 3 { o[0] = r[i]; } o[1] = a[5] << n;"
        " o[2] = array(N, 2)[0];",
        "override N = 4;", [0, 5, 4]),
    "a part of a constant let, beside an override": (
        "var k = K; let v = vec3i(1, -2, -1); put(u32(v.z)); let t = array(array(1, 2), array(3, 4)); o[1] ^= t[0][1];",
        "override K = 1; fn put(x: u32) { o[0] = i32(x); }", [-1, 2]),
    "bools in workgroup memory": (
        "var mine = array(false, a[1] == 1, flags[0]); flags = mine; raise(&flags[a[2]]); workgroupBarrier();"
        " let all = workgroupUniformLoad(&flags); s.on[1].y |= all[1]; flip(&mine[0]);"
        " o[0] = i32(all[0]); o[1] = i32(s.on[a[1]].y); o[2] = i32(all[2]); o[3] = i32(mine[0]);",
        "alias Flags = array<bool, 3>; var<workgroup> flags: Flags; struct S { on: array<vec2<bool>, 2> }"
        " var<workgroup> s: S; fn raise(p: ptr<workgroup, bool>) { *p = true; }"
        " fn flip(p: ptr<function, bool>) { *p = !*p; }", [0, 1, 1, 1]),
    "a count that wraps round to its bound": (
        "let n = u32(a[7]); for (var i = n; i != n + 3; i++) { o[0]++; }"
        " var j = n; loop { o[1]++; if j == n + 3 { break; } j++; }"
        " var k = n; loop { o[2]++; continuing { k++; break if !(k != n + 3); } }"
        " var m = n; let p = &m; while m != n + 3 { o[3]++; if a[1] == 0 { break; } *p += 1; }", "", [3, 4, 3, 3]),
    "a vector divided by zero": (
        "let v = vec2(a[6], a[9]); let by = vec2(a[0], a[2]); let q = v / by; let r = vec2u(v) % vec2u(by);"
        " o[0] = q.x; o[1] = q.y; o[2] = i32(r.x); o[3] = i32(r.y);", "", [-7, 16, 0, 1]),
    "the low 31 bits tested for zero": (
        "var x = a[1]; for (var i = 0; i < a[3]; i++) { x |= a[5 + lane]; let twice = 2 * x; o[0] += i32(twice == 0);"
        " o[1] += i32(-x == x); o[2] += i32((x & 0x7fffffff) > 0); o[3] += i32(bool(x << 1u)); x |= 5; }", "",
        [0, 0, 3, 3]),
    "abs of the lowest i32": ("for (var i = 0; i < a[2]; i++) { o[0] += i32(abs(a[8]) < i); }", "", [2]),
    "a function that ends in a loop": ("o[0] = f(a[1]);", "fn f(x: i32) -> i32 { loop { if x > 0 { return 5; } } }",
        [5]),
    "a long chain": (CHAIN, "", [99]),
    "a long switch": (f"switch a[9] * 3 {{ default {{ o[0] = -1; }} {CASES} }}", "", [99]),
    "conversions saturate": ("o[0] = i32(u32(f32(a[6]))); o[1] = i32(f32(a[7]) * 1e20);", "", [0, -(2**31)]),
    "abs of a u32": ("o[0] = i32(abs(u32(a[6])));", "", [-7]),
    "pack4xU8 as an operand": ("o[0] = i32(pack4xU8(vec4(u32(a[1]), 2, 3, 4)) & 255u);", "", [1]),
    "atomicSub of a negation": ("atomicSub(&w, -a[2]); atomicSub(&w, -1); o[0] = atomicLoad(&w);",
        "var<workgroup> w: atomic<i32>;", [3]),
    "names that the added code needs": (
        "let select = a[6]; let u32 = 5; var fx_note = 2; o[fx_note] = select % u32 + max(1);",
        "fn max(arrayLength: i32) -> i32 { return a[arrayLength]; }", [0, 0, -1]),
    "a statement's diagnostic": ("@diagnostic(off, derivative_uniformity) if a[1] == 1 { o[0] = 1; }", "", [1]),
}  # fmt: skip


@pytest.fixture(params=["native", "gl"])
def dev(request):
    return fx.device(request.param)


@pytest.mark.parametrize("name", REPAIRS)
def test_valid_wgsl_gives_the_specifications_answer(dev, name):
    body, declarations, expected = REPAIRS[name]
    for checks in (True, False):
        assert run(dev, shader(body, declarations), len(expected), options={"checks": checks}) == expected


@pytest.mark.parametrize(
    ("declaration", "add", "read"),
    [
        ("var<workgroup> n: atomic<i32>;", "atomicAdd(&n, 1);", "atomicLoad(&n)"),
        ("struct S { x: i32, n: array<atomic<i32>, 200> } var<workgroup> s: S;", "atomicAdd(&s.n[199], 1);",
        "atomicLoad(&s.n[199]) + s.x"),
        ("override N = 70; var<workgroup> w: array<array<i32, 3>, N>;", "if lane == 0u { w[69][2] += 64; }",
        "w[69][2]"),
        ("var<workgroup> w: array<i32, 65>;", "w[lane] = 1; if lane == 0u { w[64] += 64; }", "w[64]"),
    ],
)  # fmt: skip
def test_workgroup_memory_starts_as_zeros(dev, declaration, add, read):
    source = shader(f"{add} workgroupBarrier(); o[id.x] = {read};", declaration, size=64)
    assert run(dev, source, 1024, threads=1024) == [64] * 1024


@pytest.mark.parametrize("load", ["all", "All(all.items, all.last)", "All(array(all.items[0], *p), all.last)"])
def test_a_uniform_with_two_row_matrices(dev, load):
    declarations = "struct Item { m: mat3x2f, x: f32 } struct All { items: array<Item, 2>, last: vec2f }"
    body = f"let p = &all.items[a[1]]; let copy = {load};"
    body += "o[0] = i32(copy.items[1].m[2].y); o[1] = i32(copy.items[1].x + all.last.y);"
    values = {"items": {"m": np.arange(12).reshape(2, 2, 3), "x": [20, 30]}, "last": (1, 2)}
    source = shader(body, declarations + "@group(0) @binding(2) var<uniform> all: All;")
    assert run(dev, source, 2, all=values) == [11, 32]


@pytest.mark.parametrize("space", ["uniform", "storage"])
def test_align_and_size(dev, space):
    declarations = (
        f"struct S {{ x: f32, @align(16) y: f32, @size(12) z: f32 }} @group(0) @binding(2) var<{space}> u: array<S, 2>;"
    )
    source = shader("let s = S(1, 2, u[1].z); o[0] = i32(u[a[1]].y); o[1] = i32(s.y + s.z);", declarations)
    assert run(dev, source, 2, u=dev.buffer(np.arange(16, dtype="f4").tobytes())) == [12, 15]


def test_a_storage_texture_as_a_parameter_and_a_u32_level(dev):
    kernel = dev.kernel("""
        @group(0) @binding(0) var source: texture_2d<f32>;
        @group(0) @binding(1) var out: texture_storage_2d<rgba8unorm, write>;
        fn put(to: texture_storage_2d<rgba8unorm, write>) {
            textureStore(to, vec2(0), textureLoad(source, vec2(0), 0u));
        }
        @compute @workgroup_size(1) fn step() { put(out); }""")
    kernel(source=dev.texture(np.full((1, 1, 4), 7, "u1")), out=(out := dev.texture(size=(1, 1))), threads=1)
    assert out.read().tolist() == [[[7] * 4]]


def test_an_entry_point_and_an_override_may_have_built_ins_names(dev):
    source = shader("o[id.x] = a[6] % select;", "override select = 2;").replace("fn main", "fn max")
    assert run(dev, source, constants={"select": 5}) == [-2]


@pytest.mark.parametrize(
    ("body", "declarations"),
    [
        ("o[0] = i32(C);", "const C = mix(0.0, 8.0, true);"),
        ("o[0] = a[0] % 0;", ""),
        ("o[0] = a[0] % 2u;", ""),
        ("var s = vec2f(); var r = array(s); bump(&r[0]);", BUMP),
        ("o[0] = f(1);", "fn f(x: i32) -> i32 { loop { if x > 0 { break; } } }"),
        (f"switch a[0] {{ {CASES} case 7 {{}} default {{}} }}", ""),
        ("let x = 3; x = 4;", ""),
    ],
)
def test_no_repair_makes_an_invalid_shader_valid(dev, body, declarations):
    with raises("shader-compile-failed"):
        dev.kernel(shader(body, declarations))


@pytest.mark.parametrize(
    ("backend", "seed"), [("gl", 1294), ("gl", 1397), ("gl", 3531), ("gl", 4499), ("native", 471), ("native", 1620)]
)
def test_generated_programs_that_a_driver_gets_wrong_unaided(backend, seed):
    program = generate(seed)
    for checks in (True, False):
        assert outcome(fx.device(backend), program, checks) == evaluate(program)
