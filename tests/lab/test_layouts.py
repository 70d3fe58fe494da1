"""What a shader reads is what was uploaded, or the binding is refused."""

import copy
import pickle

import numpy as np
import pandas
import pytest

import forgeax_lab as fx

from ..support.checks import raises
from ..support.shaders import SCALE


def reader(dev, type):
    return dev.kernel(f"""struct Pair {{ a: f32, b: f32 }}
        @group(0) @binding(0) var<storage> x: {type}; @group(0) @binding(1) var<storage, read_write> o: u32;
        @compute @workgroup_size(1) fn main() {{ _ = x[0]; o = 1u; }}""")


@pytest.mark.parametrize(
    ("shape", "type", "fits"),
    [
        ((4, 3), "array<vec4f>", False),
        ((4, 3), "array<vec4f, 3>", False),
        ((4, 3), "array<vec2f>", False),
        ((4, 3), "array<Pair>", False),
        ((4, 2), "array<vec4f>", False),
        ((4, 4), "array<vec2f>", False),
        ((2, 4, 3), "array<vec4f>", False),
        ((6, 6), "array<vec4f>", False),
        ((7,), "array<vec4f>", False),
        ((4, 3), "array<f32>", True),
        ((4, 4), "array<vec3f>", True),
        ((12,), "array<vec4f>", True),
        ((12, 1), "array<vec4f>", True),
        ((1, 4), "array<vec4f>", True),
        ((3, 2, 2), "array<vec4f>", True),
        ((3, 16), "array<vec4f>", True),
        ((3, 5, 2), "array<Pair>", True),
    ],
)
def test_rows_have_to_match(dev, shape, type, fits):
    result = fx.attempt(lambda: reader(dev, type)(x=dev.zeros(shape), o=dev.zeros(1, "u4"), workgroups=1))
    assert (result.error is None) if fits else "the layouts differ" in result.error.hint


def test_the_long_form_refuses_only_rows_that_straddle(dev):
    def run(shape):
        x = dev.create_buffer_with_data(data=np.ones(shape, "f4"), usage="STORAGE")
        return fx.attempt(lambda: reader(dev, "array<vec4f>")(x=x, o=dev.zeros(1, "u4"), workgroups=1)).error

    assert run((4, 3)) and not run((4, 2))


HALVES = """enable f16; struct Tail { n: u32, items: array<f16> }
    @group(0) @binding(0) var<storage> x: array<f16>; @group(0) @binding(1) var<storage> y: Tail;
    @group(0) @binding(2) var<storage, read_write> o: array<u32>;
    fn lengths() -> vec2u { let p = &y.items; return vec2(arrayLength(&x), arrayLength(p)); }
    @compute @workgroup_size(1) fn main() { o[0] = lengths().x; o[1] = lengths().y; }
    @vertex fn v(@builtin(vertex_index) i: u32) -> @builtin(position) vec4f {
        return vec4(vec2(f32(i & 1u), f32(i >> 1u)) * 4.0 - 1.0, 0.0, 1.0);
    }
    @fragment fn f() -> @location(0) vec2u { return lengths(); }"""


def test_array_length_of_an_odd_number_of_f16(dev):
    kernel, pipeline, o = dev.kernel(HALVES), dev.pipeline(HALVES), dev.zeros(2, "u4")
    for first, second in ((7, 2), (8, 3), (1, 1), (7, 5), (2, 2)):
        x, y = np.ones(first, "f2"), {"n": 1, "items": np.ones(second)}
        buffers = {"x": dev.buffer(x), "y": dev.buffer(y, layout=kernel.bindings["y"])}
        for given in (buffers, {"x": x, "y": y}):
            kernel(**given, o=o, workgroups=1)
            assert o.read().tolist() == [first, second]
            assert pipeline.bind(**given).render(vertices=3, size=(1, 1))[0, 0].tolist() == [first, second]
    through = dev.kernel(
        HALVES.replace("arrayLength(&x)", "count(&x)")
        + "fn count(p: ptr<storage, array<f16>>) -> u32 { return arrayLength(p); }"
    )
    with raises("rhi-descriptor-invalid", "through a parameter"):
        through(x=np.ones(3), y=y, o=o, workgroups=1)


def test_an_integer_is_never_rounded(dev):
    x, kernel = dev.zeros(2), dev.kernel(SCALE)
    for mistake in (
        lambda: dev.buffer([1, 123456789], layout="array<f32>"),
        lambda: dev.buffer([[123456789, 0.5]]),
        lambda: dev.buffer([[123456789, np.nan]], layout="array<vec2f>"),
        lambda: dev.buffer(pandas.DataFrame({"id": [123456789], "x": [0.5]})),
        lambda: x.write(np.array([-123456789, 0])),
        lambda: kernel(data=x, params={"scale": 123456789}, threads=2),
        lambda: kernel(data=x, params={"scale": np.uint32(123456789)}, threads=2),
    ):
        with raises("rhi-descriptor-invalid", "123456789", "123456792"):
            mistake()
    with raises("rhi-descriptor-invalid", "2049", "float16"):
        dev.texture(np.full((1, 1), 2049), format="r16float")
    with raises("rhi-descriptor-invalid", "exactly"):
        x.write(np.array([2**63 - 1, 0]))
    assert dev.buffer([123456789.0, 1])[0] == 123456792
    x.write([2**24, 10**9])
    kernel(data=x, params={"scale": 2**40}, threads=2)
    assert x.read().tolist() == [2.0**64, 1e9 * 2**40]


def test_rows_that_share_a_word_are_written_alone(dev):
    values = np.arange(15, dtype="f2").reshape(5, 3)
    x = dev.buffer(values)
    for row in (1, 2, 4):
        x.write([[-1, -2, -3]], offset=row)
        values[row] = -1, -2, -3
        assert np.array_equal(x.read(), values)


def test_a_buffer_compares_with_numbers_by_value(dev):
    x = dev.buffer([0, 1])
    assert ((x == 0).tolist(), (x != [0, 0]).tolist()) == ([True, False], [False, True])
    assert x != dev.buffer([0, 1]) and x in {x} and x in [None, x]


def test_numpy_counts_values(dev):
    values = np.arange(12.0).reshape(4, 3)
    x, texture = dev.buffer(values, layout="array<vec3f>"), dev.texture(size=(5, 2))
    assert (np.size(x), np.size(x, 0), np.size(x, axis=1), x.size) == (12, 4, 3, 64)
    assert (np.size(texture), np.shape(texture)) == (40, (2, 5, 4))
    assert np.sum(x) == 66 and np.array_equal(np.concatenate([x, x]), [*values, *values]) and np.median(x) == 5.5


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy])
def test_a_copy_is_another_resource(dev, duplicate):
    x, plain = (
        dev.buffer(np.ones((2, 3)), layout="array<vec3f>"),
        dev.create_buffer_with_data(data=b"abcd", usage="UNIFORM"),
    )
    texture = dev.texture(np.full((6, 5, 3), 200, "u1"), mipmaps=True)
    y, other = duplicate(x), duplicate(texture)
    x.clear(), texture.write(np.zeros((6, 5, 3), "u1"))
    assert y.read().tolist() == [[1] * 3] * 2 and other.read(2).tolist() == [[[200, 200, 200, 255]]]
    assert duplicate(plain).read().tobytes() == b"abcd" and duplicate(plain).usage == plain.usage
    assert duplicate(sampler := dev.sampler()) is sampler
    for handle in (dev.encoder(), dev.blas(fx.Mesh.cube()), dev.create_query_set(type="occlusion", count=1)):
        with raises("rhi-descriptor-invalid", "copying", "make another"):
            duplicate(handle)
    with raises("rhi-descriptor-invalid", "one process"):
        pickle.dumps(x)


def test_a_deep_copy_of_a_simulation_runs_by_itself(dev):
    x, texture = dev.buffer([1.0]), dev.texture(size=(1, 1))
    step = dev.kernel(SCALE).bind(data=x, params={"scale": 2.0})
    (y, other_step), (other, view) = copy.deepcopy([(x, step), (texture, texture.create_view())])
    other_step(threads=1)
    assert (x[0], y[0]) == (1, 2) and view.texture is other is not texture

    kernel, o = reader(dev, "array<f32>"), dev.zeros(1, "u4")
    entries = [{"binding": 0, "resource": x}, {"binding": 1, "resource": {"buffer": o}}]
    p, group = copy.deepcopy([o, dev.create_bind_group(layout=kernel.get_bind_group_layout(0), entries=entries)])
    with dev.encoder() as encoder, encoder.begin_compute_pass() as compute:
        compute.set_pipeline(kernel), compute.set_bind_group(0, group), compute.dispatch_workgroups(1)
    assert (o[0], p[0]) == (0, 1)


def test_a_copy_on_a_tape(dev):
    x = dev.create_buffer_with_data(data=np.arange(4, dtype="u4"), usage="STORAGE", label="x")
    with dev.capture() as tape:
        y = copy.copy(x)
        copy.copy(dev.create_texture(size=(1, 1), format="r8unorm", usage="TEXTURE_BINDING"))
        reader(dev, "array<u32>")(x=y, o=dev.zeros(1, "u4", label="o"), workgroups=1)
    assert tape.replay().read("o").view("u4").tolist() == [1]
