"""Each native feature computes, replays, runs on the stub, and is refused by name where it is missing."""

import math

import numpy as np
import pytest

import forgeax_lab as fx

from ..support.checks import raises
from . import programs
from .programs import EACH, PROGRAMS, STATISTICS, resolved, storage


def agree(got, want, name):
    if name == "line_polygons":  # which of two lines has the corner's pixel is up to the driver
        got[1, 1] = 1
    assert got.dtype == want.dtype and np.array_equal(got, want)


@pytest.fixture
def stub(dev):
    return fx.device(fx.Stub(fx.Profile.capture(dev)))


@pytest.mark.slow
@pytest.mark.parametrize("name", PROGRAMS)
def test_a_feature(dev, other, stub, name, tmp_path):
    feature, program = PROGRAMS[name]
    with dev.capture() as tape:
        out, want = program(dev)
    agree(out.read(), want, name)
    assert "cannot" not in repr(out) + repr(tape) + repr(tape.works[-1])
    tape.save(tmp_path / "a.tape")
    replay = (loaded := fx.load_tape(tmp_path / "a.tape")).replay(
        dev.adapter.request_device(required_features=[feature])
    )
    agree(replay.read("out"), want, name)
    assert replay.first_difference(loaded.replay(dev)) is None
    for idle in (stub, fx.device("null")):
        assert program(idle)[0].read().shape == want.shape
    first_lacking = {"long_atomics": "shader-int64", "filtered_16_bits": "16bit-norm"}.get(name, feature)
    with raises("feature-not-enabled", first_lacking):
        program(other)
    with raises("replay-capability-mismatch", first_lacking):
        tape.replay(other)


@pytest.mark.parametrize("name", ["line_polygons", "multi_draw"])
def test_on_opengl(name):
    out, want = PROGRAMS[name][1](fx.device("gl"))
    agree(out.read(), want, name)


@pytest.mark.parametrize(
    ("code", "features"),
    [
        ("alias f64 = f32; const u64: f64 = 64;", ""),
        ("enable f16, subgroups;", "shader-f16 subgroups"),
        ("const a = f32(1.5lf) + f32(2lu);", "shader-f64 shader-int64"),
        (storage(a="atomic<u64>") + "fn f() { atomicMax(&a, 1); }", "shader-int64 shader-int64-atomic-min-max"),
        ("@group(0) @binding(0) var t: texture_storage_2d<rgba8unorm, read_write>;", "texture-formats-tier2"),
        ("var<immediate> a: u32;", "immediates"),
    ],
)
def test_a_shader_says_what_it_needs(dev, code, features):
    code += "@compute @workgroup_size(1) fn main() {}"
    assert sorted(fx.reflect(code).features) == features.split()
    for shader in (fx.reflect(code), dev.create_shader_module(code=code), dev.kernel(code)):
        assert ("Beyond WebGPU's core" in repr(shader)) == bool(features)
        assert ", ".join(features.split()) in repr(shader)


@pytest.mark.parametrize(
    ("statement", "words"),
    [
        ("d[0] = sin(d[1]);", "no `sin` of f64"),
        ("q[0] = countOneBits(q[1]);", "no `countOneBits` of i64"),
        ("d[q[0]] = 1;", "an index has 32 bits"),
        ("q[0] = bitcast<i64>(vec2u(id.xy));", "split or join them with shifts"),
        ("q[0] = q[1] % 0;", "cannot be divided"),
        ("d[0] = d[1] * f32(id.x);", "`d[1]` is f64 and `f32(id.x)` is f32"),
        ("q[0] = i64(subgroupAdd(id.x));", "enable subgroups;"),
    ],
)
def test_what_a_shader_cannot_do(dev, statement, words):
    with raises("shader-compile-failed", words):
        dev.kernel(f"{storage(d='array<f64>', q='array<i64>')} {EACH} {{ {statement} }}")


def test_64_bit_constants_are_folded_as_the_device_computes(dev):
    cases = {
        "select(0lu, 0xfffffffffffffffflu, true)": 2**64 - 1,
        "u64(select(0li, -9223372036854775807li - 1, true))": 2**63,
        "select(0lu, 1lu << 40, true)": 2**40,
        "bitcast<u64>(0.1lf)": int(np.float64(0.1).view("u8")),
        "bitcast<u64>(select(0.0lf, 0.1, true))": int(np.float64(0.1).view("u8")),
        "bitcast<u64>(sqrt(2.0lf) * atan(1.0lf))": int(np.float64(math.sqrt(2) * math.atan(1)).view("u8")),
        "u64(f32(2.5lf) * 2)": 5,
        "bitcast<u64>(-3li)": 2**64 - 3,
    }
    body = "".join(f"x[{at}] = {text};" for at, text in enumerate(cases))
    x = dev.zeros(len(cases), layout="array<u64>")
    dev.kernel(f"{storage(x='array<u64>')} @compute @workgroup_size(1) fn main() {{ {body} }}")(x=x, threads=1)
    assert x.read().tolist() == list(cases.values())


def test_an_index_made_of_64_bits_is_checked(dev):
    kernel = dev.kernel(f"""{storage(x="array<u32>")} @group(0) @binding(1) var<uniform> far: u64;
        @compute @workgroup_size(1) fn main()
        {{ for (var i = 0u; i < x[0]; i++) {{ x[i + u32(far >> 32)] += 1; }} }}""")
    kernel(x=(x := dev.buffer(np.uint32([2, 0, 0, 0]))), far=1 << 32, threads=1)
    assert x.read().tolist() == [2, 1, 1, 0]
    kernel(x=x, far=3 << 32, threads=1)
    with raises("shader-out-of-bounds"):
        x.read()


def test_64_bits_are_kept_only_where_they_are_asked_for(dev):
    assert dev.buffer(np.ones(4)).dtype == "f4" and dev.buffer([1, 2]).dtype == "i4"
    assert [dev.zeros(2, dtype).dtype for dtype in ("f8", np.int64, float, int)] == ["f8", "i8", "f4", "i4"]
    assert dev.buffer([0.1, 2], dtype="f8").read().tolist() == [0.1, 2]
    assert dev.buffer([[1, 2]], dtype="2u2").read().dtype == "u2"
    with raises("rhi-descriptor-invalid", "dtype= only"):
        dev.buffer([1.0], "array<f64>", dtype="f8")
    assert dev.buffer([2**63 + 1, 1], "array<u64>").read().tolist() == [2**63 + 1, 1]
    with raises("rhi-descriptor-invalid", "values from 0"):
        dev.buffer([2**63 + 1, -1], "array<u64>")
    kernel = dev.kernel(f"{storage(x='array<f64>')} {EACH} {{ x[id.x] += 1; }}")
    for narrowed in (dev.buffer(np.ones(128)), dev.create_buffer_with_data(data=np.ones(128), usage="STORAGE")):
        with raises("rhi-descriptor-invalid", "f64", "layout="):
            kernel(x=narrowed, threads=64)


def test_mistakes_with_immediates(dev):
    pipeline, group = programs.scaling(dev, dev.zeros(64))
    assert "var<immediate> scale: Scale" in repr(pipeline)
    with dev.capture() as tape, dev.encoder() as enc, enc.begin_compute_pass() as compute:
        compute.set_pipeline(pipeline), compute.set_bind_group(0, group), compute.set_immediates(0, [0, 0, 0])
        with raises("webgpu-runtime-error", "byte 12 has not been set"):
            compute.dispatch_workgroups(1)
        for offset, data in ((2, [1]), (0, b"abc")):
            with raises("rhi-descriptor-invalid", "whole words"):
                compute.set_immediates(offset, data)
        with raises("limit-exceeded", "max-immediate-size"):
            compute.set_immediates(dev.limits.max_immediate_size, [1])
        compute.set_immediates(12, [0.5]), compute.dispatch_workgroups(1)
    assert tape.replay().values(0)["scale"]["by"].tolist() == [0, 0.5]
    for given, words in (({}, "missing: var<immediate> scale"), ({"scale": dev.zeros(4)}, "a value for")):
        with raises("rhi-descriptor-invalid", words):
            dev.kernel(programs.SCALE)(x=dev.zeros(64), threads=64, **given)
    with raises("rhi-descriptor-invalid", "beside an atomic texture"):
        dev.kernel(f"""var<immediate> n: u32; @group(0) @binding(0) var t: texture_storage_2d<r32uint, atomic>;
            {EACH} {{ textureAtomicAdd(t, id.xy, n); }}""")
    layout = dev.create_pipeline_layout(bind_group_layouts=[pipeline.get_bind_group_layout(0)], immediate_size=12)
    with raises("rhi-descriptor-invalid", "immediate_size of at least 16"):
        dev.create_compute_pipeline(layout=layout, compute={"module": dev.create_shader_module(code=programs.SCALE)})


def test_a_manifest_keeps_immediates_and_polygon_modes(dev):
    first, second = (dev.adapter.request_device(**dev.adapter.everything()) for _ in range(2))
    kept = (
        programs.scaling(first, first.zeros(64)),
        programs.render_pipeline(first, programs.TRIANGLE, polygon_mode="line"),
    )
    manifest = first.pipeline_library.export()
    prepared = second.pipeline_library.prepare(manifest)
    assert kept and prepared and second.pipeline_library.export() == manifest


def test_mistakes_with_multi_draws(dev):
    pipeline, arguments = programs.render_pipeline(dev, programs.TRIANGLE), dev.zeros((2, 4), "u4")

    def draw(drawing):
        with raises("webgpu-runtime-error", "set_pipeline"):
            drawing.multi_draw_indirect(arguments, 0, 2)
        drawing.set_pipeline(pipeline)
        for bad in ((arguments, 0, 3), (arguments, 2, 1), (dev.zeros(8), 0, 1), (arguments, 0, -1)):
            assert not fx.attempt(drawing.multi_draw_indirect, *bad).ok
        assert not fx.attempt(drawing.multi_draw_indirect_count, arguments, 0, arguments, 32, 1).ok
        with raises("webgpu-runtime-error", "index buffer"):
            drawing.multi_draw_indexed_indirect(arguments, 0, 1)

    assert not programs.rendered(dev, (8, 8), draw).read().any()


def counted(dev):
    queries = dev.create_query_set(type="pipeline-statistics", count=2, statistics=STATISTICS)
    pipeline = programs.render_pipeline(dev, programs.POINTS.replace("VALUE", "1"), topology="point-list")
    with dev.encoder() as enc, enc.begin_compute_pass() as compute:
        compute.begin_pipeline_statistics_query(queries, 0)
        dev.kernel(f"{storage(x='array<u32>')} {EACH} {{ x[id.x] = 1; }}")(
            x=dev.zeros(192, "u4"), threads=192, encoder=compute
        )
        compute.end_pipeline_statistics_query()

    def draw(drawing):
        drawing.set_pipeline(pipeline), drawing.draw(3)
        drawing.begin_pipeline_statistics_query(queries, 1), drawing.draw(7), drawing.end_pipeline_statistics_query()

    programs.rendered(dev, (16, 1), draw)
    return resolved(dev, queries)


def stamped(dev):
    queries, x = dev.create_query_set(type="timestamp", count=5), dev.zeros(1 << 16)
    ends = {"query_set": queries, "beginning_of_pass_write_index": 0, "end_of_pass_write_index": 3}
    kernel = dev.kernel(f"{storage(x='array<f32>')} {EACH} {{ x[id.x] += 1; }}")
    with dev.encoder() as enc, enc.begin_compute_pass(timestamp_writes=ends) as compute:
        compute.write_timestamp(queries, 1)
        kernel(x=x, threads=len(x), encoder=compute)
        compute.write_timestamp(queries, 2)
    programs.rendered(dev, (4, 4), lambda drawing: drawing.write_timestamp(queries, 4))
    return resolved(dev, queries).ravel()


def test_measurements_inside_passes(dev, other, stub):
    with dev.capture() as tape:
        (compute, render), ticks = counted(dev), stamped(dev)
    assert compute.tolist() == [0, 0, 0, 0, 192] and render[[0, 1, 4]].tolist() == [7, 7, 0] and render[3] >= 7
    assert ticks[0] > 0 and sorted(ticks) == ticks.tolist() and ticks[1] < ticks[2]
    assert tape.replay(other).read().shape == (4, 4, 1) and "pipeline-statistics queries" in repr(tape)
    assert counted(stub).shape == (2, 5) and stamped(stub).shape == (5,)
    with raises("feature-not-enabled", "pipeline-statistics-query"):
        counted(other)
    with raises("feature-not-enabled", "timestamp-query-inside-passes"):
        stamped(dev.adapter.request_device(required_features=["timestamp-query"]))


def test_mistakes_with_queries(dev):
    for type, statistics in (("occlusion", STATISTICS), *(("pipeline-statistics", s) for s in ((), STATISTICS[::-1]))):
        with raises("rhi-descriptor-invalid", "statistics"):
            dev.create_query_set(type=type, count=1, statistics=statistics)
    ticks = dev.create_query_set(type="timestamp", count=2)
    counts = dev.create_query_set(type="pipeline-statistics", count=2, statistics=STATISTICS)
    ends = {"query_set": ticks, "end_of_pass_write_index": 0}
    with dev.encoder() as enc, enc.begin_compute_pass(timestamp_writes=ends) as compute:
        for index in (0, 2):
            with raises("webgpu-runtime-error", "that this pass has not used"):
                compute.write_timestamp(ticks, index)
        with raises("rhi-descriptor-invalid", "a timestamp query set"):
            compute.write_timestamp(counts, 0)
        with raises("webgpu-runtime-error", "an open statistics query"):
            compute.end_pipeline_statistics_query()
        compute.begin_pipeline_statistics_query(counts, 0)
        for call in (compute.end, lambda: compute.begin_pipeline_statistics_query(counts, 1)):
            with raises("webgpu-runtime-error", "end_pipeline_statistics_query()"):
                call()
        compute.end_pipeline_statistics_query()
    with pytest.raises(fx.RhiError, match="40"):
        dev.encoder().resolve_query_set(counts, 0, 1, dev.zeros(1, "u8", usage="QUERY_RESOLVE"), 0)


def test_mistakes_with_binding_arrays(dev):
    given, far = programs.picking(dev), np.full(64, 1e9)
    with dev.capture() as tape:
        dev.kernel(programs.PICK, checks=False)(x=(x := dev.buffer(far)), threads=64, **given)
    assert x.read().tolist() == [20, 25] * 32 and "images[2]" in tape.works[0].bindings
    kernel = dev.kernel(programs.PICK)
    kernel(x=(x := dev.buffer(far)), threads=64, **given)
    with raises("shader-out-of-bounds", "images"):
        x.read()
    entries = [{"binding": at, "resource": items} for at, items in enumerate(given.values())]
    group = dev.create_bind_group(layout=kernel.get_bind_group_layout(1), entries=entries)
    assert "texture x 3" in repr(kernel.get_bind_group_layout(1)) and repr(group).count("a view of") == 3
    first = given["images"][0]
    for images, words in ((first, "a list of 3"), ([first], "got 1"), ([first, first, x], "(images)[2]")):
        with raises("rhi-descriptor-invalid", words):
            kernel(x=x, threads=64, **{**given, "images": images})
    first.destroy()
    with raises("destroy-after-destroy"):
        kernel(x=x, threads=64, **given)
    with raises("rhi-descriptor-invalid", "a @group of its own"):
        uniform = "@group(1) @binding(2) var<uniform> most: f32;"
        dev.kernel(uniform + programs.PICK.replace("255", "most"))
    for type in ("binding_array<texture_2d<f32>>", "binding_array<f32, 2>", "binding_array<sampler, 0>"):
        with raises("shader-compile-failed", "sampled textures or samplers and a length"):
            dev.create_shader_module(code=f"@group(0) @binding(0) var a: {type};")
    with raises("shader-compile-failed", "the index 3 is outside"):
        dev.kernel(programs.PICK.replace("u32(x[id.x])", "3"))
