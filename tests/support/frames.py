"""Frames to capture. Each function returns a tape, and the handles whose final contents a replay must have."""

import json

import numpy as np

import forgeax_lab as fx

from .checks import ROOT
from .shaders import INCREMENT

BOXES = """
struct Box { at: vec4f, color: vec4f, depth: f32 }
@group(0) @binding(0) var<uniform> box: Box;
@vertex fn corner(@builtin(vertex_index) i: u32) -> @builtin(position) vec4f {
    let uv = mix(box.at.xy, box.at.zw, vec2(f32(i & 1u), f32(i >> 1u)));
    return vec4(uv * vec2(2.0, -2.0) + vec2(-1.0, 1.0), box.depth, 1.0);
}
@fragment fn fill() -> @location(0) vec4f { return box.color; }"""
COVER = """
@vertex fn cover(@builtin(vertex_index) i: u32) -> @builtin(position) vec4f {
    return vec4(vec2(f32(i & 1u), f32(i >> 1u)) * 4.0 - 1.0, 0.0, 1.0);
}"""
SHADE = (
    COVER
    + """
@group(0) @binding(0) var scene: texture_2d<f32>;
@group(0) @binding(1) var shadow: texture_depth_2d;
@group(0) @binding(2) var paper: texture_2d<f32>;
@fragment fn shade(@builtin(position) at: vec4f) -> @location(0) vec4f {
    let p = vec2u(at.xy);
    return textureLoad(scene, p, 0) * textureLoad(shadow, p, 0) + 0.2 * textureLoad(paper, p / 16u, 1);
}"""
)
ARGUMENTS = """
@group(0) @binding(0) var<storage, read_write> counts: array<u32>;
@compute @workgroup_size(1) fn main() { counts[0] += 2u; counts[1] = 1u; }"""
RAYS = """enable wgpu_ray_query;
@group(0) @binding(0) var world: acceleration_structure;
@group(0) @binding(1) var image: texture_storage_2d<rgba8unorm, write>;
@compute @workgroup_size(8, 8) fn main(@builtin(global_invocation_id) id: vec3u) {
    var query: ray_query;
    let origin = vec3((vec2f(id.xy) + 0.37) / 32.0 - 1.0, 2.0);
    rayQueryInitialize(&query, world, RayDesc(0u, 255u, 0.0, 9.0, origin, vec3(0.0, 0.0, -1.0)));
    while rayQueryProceed(&query) {}
    let hit = rayQueryGetCommittedIntersection(&query);
    let color = vec4(hit.t / 3.0, f32(hit.instance_custom_data) / 8.0, f32(hit.primitive_index % 16u) / 16.0, 1.0);
    textureStore(image, id.xy, color * f32(hit.kind));
}"""
VIDEO = (
    COVER
    + """
@group(0) @binding(0) var video: texture_external;
@group(0) @binding(1) var smoothly: sampler;
fn texel(source: texture_external, at: vec2u) -> vec4f { return textureLoad(source, min(at, vec2(9999u, 9999u))); }
@fragment fn show(@builtin(position) at: vec4f) -> @location(0) vec4f {
    let sampled = textureSampleBaseClampToEdge(video, smoothly, at.xy / vec2f(textureDimensions(video)));
    return (texel(video, vec2u(at.xy)) + sampled) / 2.0;
}"""
)


def box(at, color=(1, 1, 1, 1), depth=0.5):
    return {"at": at, "color": color, "depth": depth}


def several_passes(dev):
    """Works: 0 computes draw arguments, 1 and 2 are a bundle's, 3 is indirect, and 4 shades."""
    boxes, shade = dev.pipeline(BOXES, topology="triangle-strip", blend="alpha", label="boxes"), dev.pipeline(SHADE)
    scene, out = dev.texture(size=(64, 64), label="scene"), dev.texture(size=(64, 64), label="out")
    shadow, counts = (
        dev.texture(size=(64, 64), format="depth24plus", label="shadow"),
        dev.buffer(np.array([2, 0, 0, 0], "u4"), label="counts"),
    )
    paper = dev.texture(np.random.default_rng(0).integers(0, 256, (8, 8, 4), "u1"), mipmaps=True)
    boxes.render(vertices=4, box=box((0.5, 0, 1, 0.5), depth=0.6), size=(64, 64), depth=shadow)
    recorder = dev.create_render_bundle_encoder(
        color_formats=["rgba8unorm"], depth_stencil_format="depth32float", sample_count=4
    )
    boxes.draw(recorder, vertices=4, box=box((0, 0, 0.75, 0.75), (1, 0, 0, 1)))
    boxes.draw(recorder, vertices=4, box=box((0.25, 0.25, 1, 1), (0, 1, 0, 1), 0.7))
    bundle, seen = recorder.finish(), dev.zeros(2, "u4", usage="QUERY_RESOLVE|COPY_SRC")
    queries = dev.create_query_set(type="occlusion", count=1)
    many, depth = (dev.texture(size=(64, 64), format=format, samples=4) for format in ("rgba8unorm", "depth32float"))
    with dev.capture() as tape:
        dev.kernel(ARGUMENTS)(counts=counts, threads=1)
        with dev.encoder() as enc:
            enc.push_debug_group("frame")
            with enc.render_pass(many, depth=depth, resolve=scene, occlusion_query_set=queries, label="scene") as rp:
                rp.set_scissor_rect(0, 0, 60, 64)
                rp.execute_bundles([bundle])
                rp.begin_occlusion_query(0)
                boxes.draw(rp, indirect=counts, box=box((0.5, 0.5, 1, 1), (0, 0, 1, 0.6), 0.2))
                rp.end_occlusion_query()
            enc.resolve_query_set(queries, 0, 1, seen, 0)
            with enc.render_pass(out, label="shade") as rp:
                shade.draw(rp, vertices=3, scene=scene, shadow=shadow, paper=paper)
            enc.pop_debug_group()
    return tape, [out, scene, counts, seen]


def ray_queries(dev):
    """One BLAS is from before the capture, and its vertices are gone. The other is built in it."""
    ring, image, trace = (
        dev.blas([fx.Mesh.torus(segments=12), fx.Mesh.cube(0.2)]),
        dev.texture(size=(64, 64)),
        dev.kernel(RAYS),
    )
    before, first = dev.tlas([fx.Instance(ring, fx.rotation((1, 0, 0), 1), 3)]), dev.texture(size=(64, 64))
    with dev.capture() as tape:
        trace(world=before, image=first, threads=(64, 64))
        cone = fx.Instance(dev.blas(fx.Mesh.cone(segments=9)), fx.translation((0.5, 0.4, 0)), 7)
        trace(world=dev.tlas([cone, fx.Instance(ring, fx.rotation((1, 1, 0), 1))]), image=image, threads=(64, 64))
    return tape, [image, first]


def a_video_frame(dev):
    video = dev.video(np.random.default_rng(0).integers(0, 256, (3, 24, 32, 3), "u1"), fps=1)
    canvas, show = fx.Canvas(dev, size=(32, 24)), dev.pipeline(VIDEO).bind(smoothly=dev.sampler())

    @canvas.draw
    def _(frame):
        with frame.render_pass() as rp:
            show.draw(rp, vertices=3, video=video.at(1.5))

    return canvas.capture(), [canvas.get_context().get_current_texture()]


def the_tour(dev):
    cells, names = (
        json.loads((ROOT / "notebooks/00_tour.ipynb").read_text())["cells"],
        {"display": lambda *shown: list(map(repr, shown))},
    )
    with dev.capture() as tape:
        for cell in cells:
            if cell["cell_type"] == "code":
                exec("".join(cell["source"]), names)
        names["canvas"].step(2)
    handles = [names["canvas"].get_context().get_current_texture(), *names.values()]
    return tape, [
        one for one in handles if isinstance(one, (fx.Buffer, fx.Texture)) and one._serial in tape._references
    ]


def many_draws(dev, count=1000, size=(256, 256), bad=None):
    """A grid of grey tiles, of which draw `bad` is red and in the wrong place."""
    boxes, target = (
        dev.pipeline(BOXES, topology="triangle-strip", label="tiles"),
        dev.texture(size=size, label="target"),
    )
    side = int(np.ceil(count**0.5))

    def record():
        with dev.encoder() as enc, enc.render_pass(target) as rp:
            for n in range(count):
                at = np.array([n % side, n // side, n % side + 0.9, n // side + 0.9]) / side
                boxes.draw(
                    rp,
                    vertices=4,
                    box=box((0.1, 0.1, 0.3, 0.3), (1, 0, 0, 1)) if n == bad else box(at, (0.5, 0.5, 0.5, 1)),
                )

    return record, target


def a_canvas(dev, **options):
    canvas, boxes = (
        fx.Canvas(dev, size=(32, 24), **options),
        dev.pipeline(BOXES, topology="triangle-strip", label="boxes"),
    )

    @canvas.draw
    def _(frame):
        with frame.render_pass() as rp:
            boxes.draw(rp, vertices=4, box=box((0, 0, 0.5, 0.5), (4, 0, 0, 1)))
            boxes.draw(rp, vertices=4, box=box((0.5, 0.5, 1, 1), (0, 4, 0, 1)))

    return canvas


def for_the_inspector(dev):
    """Work 0 computes, a copy follows, and works 1 and 2 draw with two modules into a mip of a layer each."""
    add, numbers = dev.kernel(INCREMENT, label="add"), dev.buffer(np.arange(100, dtype="f4"), label="numbers")
    copy, corners = dev.zeros(100, label="copy"), np.array([[-1, -1], [1, -1], [-1, 1]], "f4")
    vertex = "@vertex fn v(@location(0) corner: vec2f) -> @builtin(position) vec4f { return vec4(corner, 0.0, 1.0); }"
    fragment = """struct Palette { gain: f32, colors: array<vec4f, 40> }
        @group(0) @binding(0) var<uniform> palette: Palette;
        @fragment fn f() -> @location(0) vec4f { return palette.colors[39] * palette.gain; }"""
    layout = {"array_stride": 8, "attributes": [{"format": "float32x2", "offset": 0, "shader_location": 0}]}
    pipeline = dev.create_render_pipeline(
        label="wedge",
        layout="auto",
        vertex={"module": dev.create_shader_module(code=vertex), "buffers": [layout]},
        fragment={"module": dev.create_shader_module(code=fragment), "targets": [{"format": "rgba8unorm"}]},
    )
    palette = np.zeros((41, 4), "f4")
    palette[0], palette[40] = 1, (1, 0.25, 0, 1)
    entry = {"binding": 0, "resource": {"buffer": dev.buffer(palette, label="palette")}}
    group = dev.create_bind_group(layout=pipeline.get_bind_group_layout(0), entries=[entry])
    target = dev.texture(size=(64, 64, 2), mipmaps=True, label="target")
    vertices = dev.buffer(corners.tobytes(), label="corners")
    with dev.capture() as tape, dev.encoder() as enc:
        add(data=numbers, threads=100, encoder=enc)
        enc.copy_buffer_to_buffer(numbers, 0, copy, 0)
        for part in (1, 0):
            view = target.create_view(dimension="2d", base_mip_level=part, mip_level_count=1, base_array_layer=part)
            with enc.render_pass(view) as rp:
                rp.set_pipeline(pipeline)
                rp.set_bind_group(0, group)
                rp.set_vertex_buffer(0, vertices)
                rp.draw(3)
    return tape
