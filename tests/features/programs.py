"""One program for each native feature. It gives the resource labelled "out", and what numpy says that holds."""

import numpy as np

import forgeax_lab as fx

PROGRAMS = {}
N = 256
EACH = "@compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u)"
STATISTICS = tuple(fx.PipelineStatisticName)


def needs(feature):
    def register(program):
        PROGRAMS[program.__name__] = feature, program
        return program

    return register


def storage(**types):
    declared = (
        f"@binding({at}) var<storage, read_write> {name}: {type};" for at, (name, type) in enumerate(types.items())
    )
    return "".join(f"@group(0) {line}\n" for line in declared)


def random():
    return np.random.default_rng(0)


@needs("shader-f64")
def doubles(dev):
    kernel = dev.kernel(f"""{storage(x="array<vec3<f64>>")}
        struct Step {{ rounds: u32, by: f64, shift: vec2<f64> }}  @group(0) @binding(1) var<uniform> step: Step;
        {EACH} {{ for (var i = 0u; i < step.rounds; i++) {{ x[id.x] += step.by; }}
            x[id.x].z -= step.shift.y + 0.1lf; }}""")
    values = random().normal(size=(N, 3))
    out = dev.buffer(values, kernel.bindings["x"], label="out")
    kernel(x=out, step={"rounds": 2, "by": 2.0**-40, "shift": (0, 0)}, threads=N)
    return out, values + 2.0**-40 + 2.0**-40 - [0, 0, 0.1]


@needs("shader-int64")
def long_integers(dev):
    kernel = dev.kernel(f"""{storage(x="array<i64>")} @group(0) @binding(1) var<uniform> factor: u64;
        {EACH} {{ let v = x[id.x]; x[id.x] = i64((u64(v) * factor) >> 40) + v % 1000000000007 + abs(v / -3); }}""")
    values, factor = random().integers(-(2**63), 2**63, N), 0x9E3779B97F4A7C15
    out = dev.buffer(values, "array<i64>", label="out")
    kernel(x=out, factor=factor, threads=N)
    hashed = (values.view("u8") * np.uint64(factor) >> np.uint64(40)).view("i8")
    return out, hashed + np.fmod(values, 1000000000007) + abs(values) // 3


@needs("shader-int64-atomic-all-ops")
def long_atomics(dev):
    kernel = dev.kernel(f"""{storage(x="array<u64>", total="array<atomic<u64>, 2>")}
        var<workgroup> part: atomic<u64>;
        {EACH} {{
            atomicAdd(&part, x[id.x]); atomicMax(&total[1], x[id.x]);
            workgroupBarrier();
            if id.x % 64 == 0 {{ atomicAdd(&total[0], atomicLoad(&part)); }}
        }}""")
    values, out = random().integers(0, 2**64, N, "u8"), dev.zeros(2, layout="array<u64>", label="out")
    kernel(x=dev.buffer(values, "array<u64>"), total=out, threads=N)
    return out, np.array([values.sum(), values.max()])


@needs("shader-float32-atomic")
def float_atomics(dev):
    kernel = dev.kernel(f"{storage(bins='array<atomic<f32>>')} {EACH} {{ atomicAdd(&bins[id.x % 5], f32(id.x) / 4); }}")
    out = dev.zeros(5, label="out")
    kernel(bins=out, threads=N)
    return out, np.bincount(np.arange(N) % 5, np.arange(N) / 4).astype("f4")


@needs("texture-atomic")
def texture_atomics(dev):
    kernel = dev.kernel(f"""@group(1) @binding(0) var counts: texture_storage_2d<r32uint, atomic>;
        @group(1) @binding(1) var<uniform> weight: u32; @group(1) @binding(2) var<storage> places: array<vec2u>;
        {EACH} {{ textureAtomicAdd(counts, places[id.x], weight); }}""")
    double = dev.kernel("""@group(1) @binding(0) var counts: texture_storage_2d<r32uint, read_write>;
        @compute @workgroup_size(4, 4) fn main(@builtin(local_invocation_id) id: vec3u) {
            textureStore(counts, id.xy, 2 * textureLoad(counts, id.xy));
        }""")
    places, out = random().integers(0, 4, (N, 2), "u4"), dev.texture(size=(4, 4), format="r32uint", label="out")
    add = kernel.bind(counts=out, places=dev.buffer(places))
    with dev.encoder() as enc:
        add(weight=1, threads=N, encoder=enc), double(counts=out, threads=(4, 4), encoder=enc)
        add(weight=5, threads=N, encoder=enc), add(weight=3, indirect=dev.buffer(np.uint32([4, 1, 1])), encoder=enc)
    return out, 10 * np.bincount(places[:, 1] * 4 + places[:, 0]).reshape(4, 4, 1).astype("u4")


@needs("texture-format-16bit-norm")
def normalised_formats(dev):
    image = random().integers(0, 2**16, (8, 8, 4), "u2")
    given, between = dev.texture(image, format="rgba16unorm"), dev.texture(size=(8, 8), format="rgba16unorm")
    dev.kernel("""@group(0) @binding(0) var a: texture_2d<f32>;
        @group(0) @binding(1) var b: texture_storage_2d<rgba16unorm, write>;
        @compute @workgroup_size(8, 8) fn main(@builtin(local_invocation_id) id: vec3u) {
            textureStore(b, id.xy, 1 - textureLoad(a, id.xy, 0));
        }""")(a=given, b=between, threads=(8, 8))
    out = dev.texture(size=(8, 8), format="rg16unorm", label="out")
    with dev.encoder() as enc, enc.render_pass(out) as drawing:
        dev.pipeline("""@group(0) @binding(0) var b: texture_2d<f32>;
            @vertex fn vs(@builtin(vertex_index) i: u32) -> @builtin(position) vec4f {
                return vec4f(f32(i & 1) * 4 - 1, f32(i & 2) * 2 - 1, 0, 1);
            }
            @fragment fn fs(@builtin(position) at: vec4f) -> @location(0) vec4f {
                return textureLoad(b, vec2u(at.xy), 0);
            }
            """).draw(drawing, vertices=3, b=between)
    return out, 65535 - image[..., :2]


def render_pipeline(dev, code, **primitive):
    module = dev.create_shader_module(code=code)
    fragment = {"module": module, "targets": [{"format": "r32uint"}]}
    return dev.create_render_pipeline(layout="auto", vertex={"module": module}, fragment=fragment, primitive=primitive)


def rendered(dev, size, draw):
    out = dev.texture(size=size, format="r32uint", label="out")
    with dev.encoder() as enc, enc.render_pass(out, clear=(0, 0, 0, 0)) as drawing:
        draw(drawing)
    return out


TRIANGLE = """@vertex fn vs(@builtin(vertex_index) i: u32) -> @builtin(position) vec4f {
        let pixel = array(vec2f(1.5, 1.5), vec2f(40.5, 1.5), vec2f(1.5, 40.5))[i];
        return vec4f(pixel * vec2f(1, -1) / 4 + vec2f(-1, 1), 0, 1);
    }
    @fragment fn fs() -> @location(0) u32 { return 1; }"""


@needs("polygon-mode-line")
def line_polygons(dev):
    """The triangle's corner is the centre of pixel (1, 1), and its long side lies outside the picture."""
    pipeline = dev.pipeline(TRIANGLE, polygon_mode="line")
    y, x = np.indices((8, 8, 1))[:2]
    out = rendered(dev, (8, 8), lambda drawing: pipeline.draw(drawing, vertices=3))
    return out, (np.minimum(x, y) == 1).astype("u4")


@needs("polygon-mode-point")
def point_polygons(dev):
    pipeline, want = render_pipeline(dev, TRIANGLE, polygon_mode="point"), np.zeros((8, 8, 1), "u4")
    want[1, 1] = 1
    return rendered(dev, (8, 8), lambda drawing: (drawing.set_pipeline(pipeline), drawing.draw(3))), want


POINTS = """struct Point { @builtin(position) at: vec4f, @location(0) @interpolate(flat) value: u32 }
    @vertex fn vs(@builtin(vertex_index) i: u32) -> Point {
        return Point(vec4f((f32(i) + 0.5) / 8 - 1, 0, 0, 1), VALUE);
    }
    @fragment fn fs(point: Point) -> @location(0) u32 { return point.value; }"""


def multi_drawn(dev, counted):
    pipeline = render_pipeline(dev, POINTS.replace("VALUE", "i + 1"), topology="point-list")
    plain = dev.buffer(np.uint32([[1, 1, 0, 0], [2, 1, 1, 0], [1, 1, 5, 0], [1, 1, 7, 0]]))
    indexed = dev.buffer(np.uint32([[2, 1, 0, 0, 0], [1, 1, 2, 1, 0], [1, 1, 3, 0, 0]]))
    indices, counts = dev.buffer(np.uint32([9, 11, 12, 15])), dev.buffer(np.uint32([2, 99]))

    def draw(drawing):
        drawing.set_pipeline(pipeline), drawing.set_index_buffer(indices, "uint32")
        if counted:
            drawing.multi_draw_indirect_count(plain, 16, counts, 0, 3)
            drawing.multi_draw_indexed_indirect_count(indexed, 0, counts, 4, 2)
        else:
            drawing.multi_draw_indirect(plain, 16, 2), drawing.multi_draw_indexed_indirect(indexed, 0, 2)
            drawing.multi_draw_indirect(plain, 0, 0)

    places = np.arange(16, dtype="u4").reshape(1, 16, 1)
    return rendered(dev, (16, 1), draw), (places + 1) * np.isin(places, [1, 2, 5, 9, 11, 13])


@needs("multi-draw-indirect")
def multi_draw(dev):
    return multi_drawn(dev, counted=False)


@needs("multi-draw-indirect-count")
def counted_multi_draw(dev):
    return multi_drawn(dev, counted=True)


SCALE = f"""{storage(x="array<f32>")} struct Scale {{ first: u32, by: vec2f }} var<immediate> scale: Scale;
    {EACH} {{ x[id.x + scale.first] = x[id.x + scale.first] * scale.by.x + scale.by.y; }}"""


def scaling(dev, x):
    pipeline = dev.create_compute_pipeline(layout="auto", compute={"module": dev.create_shader_module(code=SCALE)})
    entries = [{"binding": 0, "resource": x}]
    return pipeline, dev.create_bind_group(layout=pipeline.get_bind_group_layout(0), entries=entries)


@needs("immediates")
def immediates(dev):
    out = dev.buffer(np.arange(128.0), label="out")
    pipeline, group = scaling(dev, out)
    other = dev.kernel("@compute @workgroup_size(1) fn main() {}")
    with dev.encoder() as enc, enc.begin_compute_pass() as compute:
        compute.set_immediates(0, [0]), compute.set_immediates(8, [2.0, 1.0])
        compute.set_pipeline(pipeline), compute.set_bind_group(0, group), compute.dispatch_workgroups(2)
        other(threads=1, encoder=compute)
        compute.set_pipeline(pipeline), compute.set_immediates(0, [64]), compute.dispatch_workgroups(1)
    once = np.arange(128, dtype="f4") * 2 + 1
    return out, np.concatenate([once[:64], once[64:] * 2 + 1])


@needs("immediates")
def immediates_in_draws(dev):
    code = "var<immediate> value: u32;" + POINTS.replace("VALUE", "value").replace(
        "point.value;", "point.value + value;"
    )
    pipeline = render_pipeline(dev, code, topology="point-list")

    def draw(recorder, first):
        recorder.set_pipeline(pipeline)
        for at in (first, first + 1):
            recorder.set_immediates(0, [10 + at]), recorder.draw(1, 1, at)

    draw(recorder := dev.create_render_bundle_encoder(color_formats=["r32uint"]), 2)
    bundle = recorder.finish()
    out = rendered(dev, (16, 1), lambda rp: (draw(rp, 0), rp.execute_bundles([bundle]), draw(rp, 4)))
    places = np.arange(16, dtype="u4").reshape(1, 16, 1)
    return out, 2 * (10 + places) * (places < 6)


@needs("immediates")
def immediates_by_name(dev):
    kernel, out = dev.kernel(SCALE, checks=True), dev.buffer(np.arange(128.0), label="out")
    for _ in range(20):
        kernel(x=out, scale={"first": 0, "by": (1, 0.5)}, threads=128)
    kernel.bind(scale={"first": 64, "by": (2, 0)})(x=out, indirect=dev.buffer(np.uint32([1, 1, 1])))
    return out, (np.arange(128, dtype="f4") + 10) * np.float32([1, 2]).repeat(64)


@needs("norm16-filterable")
def filtered_16_bits(dev):
    out, image = dev.zeros(1, "u4", label="out"), dev.texture(np.uint16([[1000, 3000]]), format="r16unorm")
    dev.kernel(f"""{storage(x="u32")} @group(0) @binding(1) var t: texture_2d<f32>;
        @group(0) @binding(2) var s: sampler;
        @compute @workgroup_size(1)
        fn main() {{ x = u32(round(textureSampleLevel(t, s, vec2(0.5), 0).r * 65535)); }}""")(
        x=out, t=image, s=dev.sampler(), threads=1
    )
    return out, np.uint32([2000])


PICK = f"""{storage(x="array<f32>")}
    @group(1) @binding(0) var images: binding_array<texture_2d<f32>, 3>;
    @group(1) @binding(1) var samplers: binding_array<sampler, 2>;
    {EACH} {{
        x[id.x] = round(textureSampleLevel(images[u32(x[id.x])], samplers[id.x % 2], vec2(1.25, 0.5), 0).r * 255);
    }}"""


def picking(dev):
    images = [dev.texture(np.uint8([[10 * at, 10 * at + 5]] * (at + 1))) for at in range(3)]
    samplers = [dev.sampler("nearest", mode) for mode in ("repeat", "clamp-to-edge")]
    return {"images": images, "samplers": samplers}


@needs("texture-binding-array")
def binding_arrays(dev):
    which = random().integers(0, 3, N)
    out = dev.buffer(which.astype("f4"), label="out")
    dev.kernel(PICK).bind(picking(dev))(x=out, threads=N)
    return out, (10 * which + 5 * (np.arange(N) % 2)).astype("f4")


def resolved(dev, queries):
    shape = queries.count, max(1, len(queries.statistics))
    numbers = dev.zeros(shape, layout="array<u64>", usage="QUERY_RESOLVE|COPY_SRC")
    with dev.encoder() as enc:
        enc.resolve_query_set(queries, 0, queries.count, numbers, 0)
    return numbers.read()
