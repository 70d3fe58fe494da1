"""Arrays reach a shader with their meaning, and come back."""

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

import forgeax_lab as fx

from ..support.checks import raises

rng = np.random.default_rng(0)


def kernel_over(dev, type, body, structs=""):
    return dev.kernel(f"""{structs}
        @group(0) @binding(0) var<storage, read_write> data: {type};
        @compute @workgroup_size(1) fn main(@builtin(global_invocation_id) id: vec3u) {{ let i = id.x; {body} }}""")


def test_vec3_arrays(dev):
    k, points = kernel_over(dev, "array<vec3f>", "data[i] = data[i].zxy + f32(i);"), rng.normal(size=(100, 3))
    x = dev.buffer(points, layout=k.bindings["data"])
    k(data=x, threads=100)
    assert (x.size, x.shape, x.dtype) == (1600, (100, 3), np.float32)
    np.testing.assert_allclose(x.read(), points[:, [2, 0, 1]] + np.arange(100)[:, None], atol=1e-5)


@pytest.mark.parametrize("columns", [2, 3, 4])
@pytest.mark.parametrize("rows", [2, 3, 4])
def test_matrices_are_row_then_column(dev, rows, columns):
    struct = f"struct S {{ m: mat{columns}x{rows}f, v: vec{columns}f, product: vec{rows}f }}"
    k = kernel_over(dev, "array<S>", "data[i].product = data[i].m * data[i].v; data[i].m[1][0] = 7.0;", struct)
    m, v = rng.normal(size=(5, rows, columns)), rng.normal(size=(5, columns))
    x = dev.buffer({"m": m, "v": v, "product": np.zeros((5, rows))}, layout=k.bindings["data"])
    k(data=x, threads=5)
    result = x.read()
    np.testing.assert_allclose(result["product"], np.einsum("nrc,nc->nr", m, v), atol=1e-5)
    m[:, 0, 1] = 7
    np.testing.assert_allclose(result["m"], m, atol=1e-6)


@pytest.mark.parametrize("side", [2, 3, 4])
@pytest.mark.parametrize("wrap", [np.asarray, np.asfortranarray, np.ndarray.tolist])
def test_a_matrix_as_a_value(dev, side, wrap):
    k = dev.kernel(f"""
        struct P {{ k: f32, m: mat{side}x{side}f, v: vec{side}f }}
        @group(0) @binding(0) var<storage, read_write> out: vec{side}f;
        @group(0) @binding(1) var<uniform> p: P;
        @compute @workgroup_size(1) fn main() {{ out = p.k * (p.m * p.v); }}""")
    m, v, out = rng.normal(size=(side, side)), rng.normal(size=side), dev.zeros(layout=k.bindings["out"])
    k(out=out, p={"v": wrap(v), "m": wrap(m), "k": 2}, threads=1)
    np.testing.assert_allclose(out.read(), 2 * m @ v, atol=1e-5)


_SCALARS = st.sampled_from(["f32", "i32", "u32"])
_LEAVES = st.one_of(
    _SCALARS.map(lambda scalar: ("scalar", scalar)),
    st.tuples(st.just("vector"), _SCALARS, st.integers(2, 4)),
    st.tuples(st.just("matrix"), st.integers(2, 4), st.integers(2, 4)),
)
_TYPES = st.recursive(
    _LEAVES,
    lambda inner: (
        st.tuples(st.just("array"), inner, st.integers(1, 2))
        | st.tuples(st.just("struct"), st.lists(inner, min_size=1, max_size=3))
    ),
    max_leaves=5,
)


def spell(type, structs, place, path, scalars):
    """A generated type as WGSL. Each scalar in it is noted as (WGSL expression, its type, path in numpy)."""
    kind, *rest = type
    if kind == "scalar":
        scalars.append((place, rest[0], path))
        return rest[0]
    if kind == "vector":
        scalars += [(f"{place}[{n}]", rest[0], (*path, n)) for n in range(rest[1])]
        return f"vec{rest[1]}<{rest[0]}>"
    if kind == "matrix":
        scalars += [(f"{place}[{c}][{r}]", "f32", (*path, r, c)) for c in range(rest[0]) for r in range(rest[1])]
        return f"mat{rest[0]}x{rest[1]}f"
    if kind == "array":
        names = [spell(rest[0], structs, f"{place}[{n}]", (*path, n), scalars) for n in range(rest[1])]
        return f"array<{names[0]}, {rest[1]}>"
    body = ", ".join(
        f"f{n}: {spell(t, structs, f'{place}.f{n}', (*path, f'f{n}'), scalars)}" for n, t in enumerate(rest[0])
    )
    return structs.setdefault(body, f"S{len(structs)}")


def reach(array, path):
    for step in path[:-1]:
        array = array[step]
    return array, path[-1]


@settings(max_examples=25)
@given(_TYPES)
def test_any_nested_type_agrees_with_the_compilers_layout(type):
    dev, structs, scalars = fx.device(), {}, []
    name = spell(("struct", [("scalar", "f32"), type]), structs, "data[1]", (1,), scalars)
    body = "".join(f"{place} = {place} * 2 + {scalar}({n});" for n, (place, scalar, _) in enumerate(scalars))
    k = kernel_over(dev, f"array<{name}>", body, "".join(f"struct {n} {{ {b} }}" for b, n in structs.items()))
    values = np.zeros(2, k.module.reflection.structs[name])
    for n, (_, _, path) in enumerate(scalars):
        holder, last = reach(values, path)
        holder[last] = 100 + n
    x = dev.buffer(values, layout=k.bindings["data"])
    k(data=x, threads=1)
    result = x.read()
    assert [holder[last] for holder, last in (reach(result, path) for _, _, path in scalars)] == [
        200 + 3 * n for n in range(len(scalars))
    ]


PARTICLE = "struct Particle { pos: vec3f, vel: vec3f, mass: f32 }"
PACKED = np.dtype([("pos", "f4", 3), ("vel", "f4", 3), ("mass", "f4")])


def test_records_are_repacked_by_name(dev):
    k = kernel_over(dev, "array<Particle>", "data[i].pos += data[i].vel * data[i].mass;", PARTICLE)
    shuffled = np.zeros(2, [("mass", ">f8"), ("vel", "i8", 3), ("pos", "f2", 3)])
    shuffled["mass"], shuffled["vel"], shuffled["pos"] = 2, (1, 2, 3), 1
    for data in (
        shuffled,
        [{"pos": (1, 1, 1), "vel": (1, 2, 3), "mass": 2}] * 2,
        {name: shuffled[name] for name in PACKED.names},
    ):
        for layout in (k.bindings["data"], k.module.reflection.structs["Particle"]):
            x = dev.buffer(data, layout=layout)
            k(data=x, threads=2)
            assert x.dtype == PACKED
            assert x.read()["pos"].tolist() == [[3, 5, 7]] * 2


def test_a_struct_that_ends_in_an_array(dev):
    k = kernel_over(
        dev,
        "List",
        "data.count = arrayLength(&data.items); data.items[2].y = 9.0;",
        "struct List { count: u32, items: array<vec3f> }",
    )
    x = dev.buffer({"count": 0, "items": np.ones((3, 3))}, layout=k.bindings["data"])
    k(data=x, threads=1)
    assert (x.read()["count"], x.read()["items"][2].tolist()) == (3, [1, 9, 1])


@pytest.mark.parametrize(
    ("type", "data"),
    [
        ("array<vec3f>", np.ones((8, 3), "f4")),
        ("array<vec3f>", np.ones(24, "f4")),
        ("array<Particle>", np.ones(8, PACKED)),
        ("array<mat3x3f>", np.ones((8, 3, 3), "f4")),
        ("mat4x4f", np.eye(4)),
        ("array<f32>", np.arange(8)),
        ("array<u32>", np.ones(8)),
        ("array<u32>", np.ones(32, "u1")),
        ("array<Pair>", np.ones(8, [("b", "f4"), ("a", "f4")])),
    ],
)
def test_a_layout_that_does_not_match_is_an_error(dev, type, data):
    k = kernel_over(dev, type, "_ = &data;", PARTICLE + "struct Pair { a: f32, b: f32 }")
    with raises("rhi-descriptor-invalid", "shader: stride", "buffer: stride", "layout=kernel.bindings['data']"):
        k(data=dev.buffer(data), threads=1)


@pytest.mark.parametrize(
    ("type", "data"),
    [
        ("array<f32>", np.ones((8, 3))),
        ("array<vec4f>", np.ones(32)),
        ("array<vec3f>", np.ones((8, 4))),
        ("array<vec3f>", bytes(48)),
        ("array<Pair>", np.ones((8, 2))),
        ("array<Pair>", np.ones(8, [("x", "f8"), ("y", "f8")])),
    ],
)
def test_matching_ignores_names_and_grouping(dev, type, data):
    k, x = kernel_over(dev, type, "data[0] = data[1];", "struct Pair { a: f32, b: f32 }"), dev.buffer(data)
    before = x.read()
    k(data=x, threads=1)
    assert np.array_equal(x.read(), before)


@pytest.mark.parametrize(
    ("data", "dtype"),
    [
        (np.arange(6.0), "f4"),
        (np.arange(6), "i4"),
        (np.arange(6, dtype=">u4"), "u4"),
        (np.arange(12.0)[::2], "f4"),
        (np.arange(6.0).reshape(2, 3).T, "f4"),
        ([[1, 2], [3, 4]], "i4"),
        (np.array([1.5, 2], object), "f4"),
        (np.array([True, False]), "u4"),
        (np.arange(7, dtype="u1"), "u1"),
        (np.array([np.inf, -0.0]), "f4"),
        (np.empty((0, 3)), "f4"),
    ],
)
def test_arrays_as_people_have_them(dev, data, dtype):
    result = dev.buffer(data).read()
    assert result.dtype == dtype
    assert np.array_equal(result, np.asarray(data))


@pytest.mark.parametrize(
    ("data", "layout", "words"),
    [
        (np.array([2**31]), None, "2147483648"),
        (np.array([1e300]), None, "1e+300"),
        (np.ones(2, complex), None, ".view(float)"),
        (["a"], None, "real numbers"),
        ([[1], [2, 3]], None, "rectangular"),
        (np.ma.masked_array([1, 2], [0, 1]), None, ".filled"),
        (1024, None, "dev.zeros"),
        ([1.5], "array<u32>", "1.5"),
        ([-1], "array<u32>", "-1"),
        (np.ones((4, 2)), "array<vec3f>", "(n, 3)"),
    ],
)
def test_what_would_change_meaning_is_refused(dev, data, layout, words):
    with raises("rhi-descriptor-invalid", words):
        dev.buffer(data, layout=layout)


def test_reading_and_writing_parts(dev):
    values = rng.normal(size=(50, 3)).astype("f4")
    x = dev.buffer(values, layout="array<vec3f>")
    for index in (7, -1, slice(3, 9), slice(None, None, -7), slice(5, 5), (slice(2, 4), 1), [1, 5], (..., 0)):
        assert np.array_equal(x[index], values[index])
    x.write([[1, 2, 3]], offset=49)
    out = np.empty((3, 50), "f4").T
    assert x.read(out=out) is out
    assert np.array_equal(out, [*values[:49], [1, 2, 3]])
    x.clear()
    assert not np.asarray(x).any()
    with raises("rhi-descriptor-invalid", "(50, 3)"):
        x.read(out=np.empty((50, 3)))


@pytest.mark.parametrize("copiers", [0, 2])
def test_a_read_of_many_pieces(dev, monkeypatch, copiers):
    monkeypatch.setattr("forgeax_lab.rhi.commands.readback._COPIERS", copiers)
    values = rng.integers(0, 256, 23_000_003, "u1")
    x = dev.buffer(values)
    assert np.array_equal(x.read(), values)
    assert np.array_equal(x[5:-2], values[5:-2])


def test_a_write_past_the_end(dev):
    x = dev.zeros(1024, label="particles")
    with raises("queue-write-buffer-out-of-bounds", "'particles'", "<= 4096", "4000 + size 256 = 4256", "at most 96"):
        dev.queue.write_buffer(x, 4000, np.ones(64, "f4"))
    with raises("queue-write-buffer-out-of-bounds", "'particles'"):
        x.write(np.ones(1025))
    assert not x.read().any()
