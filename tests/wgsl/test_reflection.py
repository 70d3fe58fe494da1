import numpy as np
import pytest

import forgeax_lab as fx

from ..support.checks import raises


def offsets(dtype):
    return {name: dtype.fields[name][1] for name in dtype.names}


def test_layouts_are_those_of_the_specifications_example():
    structs = fx.reflect("""
        struct A { u: f32, v: f32, w: vec2<f32>, x: f32 }
        struct B { a: vec2<f32>, b: vec3<f32>, c: f32, d: f32, e: A, f: vec3<f32>, g: array<A, 3>, h: i32 }
        struct C { @size(32) x: f32, @align(64) y: f16, m: mat2x3<f32> }
    """).structs
    assert (offsets(structs["A"]), structs["A"].itemsize) == ({"u": 0, "v": 4, "w": 8, "x": 16}, 24)
    assert offsets(structs["B"]) == {"a": 0, "b": 16, "c": 28, "d": 32, "e": 40, "f": 64, "g": 80, "h": 152}
    assert structs["B"].itemsize == 160
    assert (offsets(structs["C"]), structs["C"].itemsize) == ({"x": 0, "y": 64, "m": 80}, 128)
    assert structs["C"]["m"] == np.dtype(("f4", (3, 2)))


@pytest.mark.parametrize(
    ("expression", "count"),
    [("2 * (3 + 1)", 8), ("1 << 3u", 8), ("(N >> 1) + 0x10", 18), ("u32(7.9)", 7), ("-7 / 2 + 5", 2), ("V.y * V[2]", 6),
     ("max(N, 9) % 5", 4), ("select(1, 5, (N > 3))", 5), ("u32(ceil(f32(N) / 3))", 2), ("LATE", 12)],
)  # fmt: skip
def test_constant_expressions(expression, count):
    source = f"const N = 4; const V = vec3u(1, 2, 3); struct S {{ a: array<f32, ({expression})> }} const LATE = N * 3;"
    assert fx.reflect(source).structs["S"]["a"].shape == (count,)


@pytest.mark.parametrize(
    ("expression", "count"),
    [("~0u >> 28u", 15), ("u32(length(vec2(3.0, 4.0)))", 5), ("u32(v.x / 2 * 4)", 10), ("0xffffffffu + 8u", 7),
     ("(mat2x2(1, 2, 3, 4) * vec2(1.0, 1.0)).y == 6.0", None), ("bitcast<u32>(1.0f) >> 23u", 127), ("é\u0301", 3)],
)  # fmt: skip
def test_constants_have_their_types(expression, count):
    size = expression if count else f"select(9, 1, {expression})"
    source = f"const v: vec2f = vec2(5, 4); const é\u0301 = 3; @compute @workgroup_size({size}) fn main() {{}}"
    assert fx.reflect(source).entry_points["main"].workgroup_size == (count or 1, 1, 1)


def test_a_video_in_parentheses_is_only_loaded(dev):
    kernel = dev.kernel("""
        @group(0) @binding(0) var video: texture_external;
        @group(0) @binding(1) var<storage, read_write> out: vec4f;
        @compute @workgroup_size(1) fn main() { out = textureLoad((video), vec2(0, 0),); }""")
    kernel(video=dev.texture(np.full((1, 1, 4), 255, "u1")), out=(out := dev.zeros(4)), threads=1)
    assert out.read().tolist() == [1] * 4


def test_bindings():
    bindings = fx.reflect("""
        const G = 1; alias Real = f32;
        @binding(2) @group(G) var<storage> a: array<vec3<Real>>;  /* /* nested */ @group(9) */
        @group(0) @binding(0) var<storage, read_write> b: array<atomic<u32>, 4>;  // @binding(7)
        @group(0) @binding(1) var c: texture_storage_2d<rgba8unorm, write>;
        @group(0) @binding(2) var d: texture_depth_cube_array;
        @group(0) @binding(3) var e: sampler_comparison;
        var<private> hidden: array<array<f32, 2>, 2>= array(array(1., 2.), array(3., 4.));
    """).bindings
    assert [(b.name, b.group, b.binding, b.kind, b.access, str(b.type)) for b in bindings.values()] == [
        ("a", 1, 2, "storage", "read", "array<vec3<f32>>"),
        ("b", 0, 0, "storage", "read_write", "array<atomic<u32>, 4>"),
        ("c", 0, 1, "storage_texture", "write", "texture_storage_2d<rgba8unorm, write>"),
        ("d", 0, 2, "texture", "read", "texture_depth_cube_array"),
        ("e", 0, 3, "sampler", "read", "sampler_comparison"),
    ]


@pytest.mark.parametrize(
    ("body", "used"),
    [
        ("_ = a;", "a"),
        ("helper();", "b"),
        ("let a = 1.0; let c = a;", ""),
        ("let a = a + 1.0;", "a"),
        ("{ let a = 1.0; } _ = a;", "a"),
        ("for (var a = 0; a < 2; a++) { let c = a > 1; }", ""),
        ("for (var a = 0; a < 2; a++) {} _ = a;", "a"),
        ("var v = vec4(0.0); _ = v.a + v.b;", ""),
        ("var<function> b = 1; _ = b; shadowed(1.0);", ""),
    ],
)
def test_which_bindings_an_entry_point_uses(dev, body, used):
    source = f"""
        @group(0) @binding(0) var<uniform> a: f32; @group(0) @binding(1) var<uniform> b: f32;
        fn helper() {{ deeper(); }} fn deeper() {{ _ = b; }} fn shadowed(a: f32) {{ _ = a; }}
        @compute @workgroup_size(1) fn main() {{ {body} }}"""
    assert "".join(fx.reflect(source).entry_points["main"].bindings) == used
    dev.kernel(source)  # the compiler accepts the layout that follows from it


def test_entry_points():
    entries = fx.reflect("""
        override W: u32 = 8; @id(3) override H: u32; const D = 2;
        struct In { @location(1) uv: vec2f, @builtin(position) at: vec4f, @location(0) @interpolate(flat) id: u32 }
        @fragment fn shade(in: In) -> @location(0) vec4f { return vec4(0.0); }
        @compute @workgroup_size(W * 2, D) fn known() {}
        @compute @workgroup_size(H) fn open() {}
    """).entry_points
    assert [(v.name, v.location, str(v.type)) for v in entries["shade"].inputs] == [
        ("uv", 1, "vec2<f32>"),
        ("id", 0, "u32"),
    ]
    assert (entries["known"].workgroup_size, entries["open"].workgroup_size) == ((16, 2, 1), None)
    assert list(entries["open"].overrides) == ["H"]


@pytest.mark.parametrize(
    ("source", "line"),
    [
        ("struct A {\n a f32 }", 2),
        ("\n\n/* open", 3),
        ("fn f() {\n{", 2),
        ("\nconst A = A;\n@group(A) @binding(0) var s: sampler;", 3),
    ],
)
def test_bad_source_names_its_line(source, line):
    with raises("shader-compile-failed") as caught:
        fx.reflect(source)
    assert caught.value.detail.compiler_messages[0].line_num == line


def test_a_byte_order_mark_and_crlf_change_nothing(dev):
    source = (
        "\ufeff// a comment\r\n@group(0) @binding(0) var<uniform> a: "
        "f32;\r\n@compute @workgroup_size(1) fn f() { _ = a; }\r\n"
    )
    assert list(dev.kernel(source).bindings) == ["a"]
