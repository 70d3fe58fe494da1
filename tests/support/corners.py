"""Programs in corners of WebGPU, for every backend. Each asserts its own pixels."""

import numpy as np

from forgeax_lab.spec.formats import FORMATS

SHADER = """
    struct Out { @builtin(position) at: vec4f, @location(0) tint: vec4f }
    @vertex fn v(@location(0) place: vec2f, @location(1) tint: vec4f) -> Out { return Out(vec4(place, 0, 1), tint); }
    struct Three { @location(0) a: vec4f, @location(1) b: vec4f, @location(2) c: vec4f }
    @fragment fn f(in: Out) -> Three { return Three(in.tint, in.tint.gbra, in.tint.brga); }"""
COVER = np.array([[-1, -1], [3, -1], [-1, 3]], "f4")
ONE_TINT = np.array([((1, 0, 0, 1),)], [("tint", "f4", 4)])
RED, GREEN, BLUE = [255, 0, 0, 255], [0, 255, 0, 255], [0, 0, 255, 255]
PLACES = {"array_stride": 8, "attributes": [{"format": "float32x2", "offset": 0, "shader_location": 0}]}
TINTS = {
    "array_stride": 16,
    "step_mode": "instance",
    "attributes": [{"format": "float32x4", "offset": 0, "shader_location": 1}],
}
BLOCKS = ["texture-compression-bc", "texture-compression-bc-sliced-3d"]


def spaced(dev, buffers, formats):
    module = dev.create_shader_module(code=SHADER)
    fragment = {"module": module, "targets": [format and {"format": format} for format in formats]}
    return dev.create_render_pipeline(layout="auto", vertex={"module": module, "buffers": buffers}, fragment=fragment)


def cleared(view, **options):
    return {"view": view, "load_op": "clear", "store_op": "store", **options}


def draw(dev, drawing, pipeline, places=0, tints=1):
    drawing.set_pipeline(pipeline)
    drawing.set_vertex_buffer(places, dev.buffer(COVER))
    drawing.set_vertex_buffer(tints, dev.buffer(ONE_TINT))
    drawing.draw(3)


def unused_colour_targets(dev):
    formats = [None, "rgba8unorm", "rgba8unorm"]
    pipeline = spaced(dev, [PLACES, TINTS], [*formats, None])
    draw(dev, recorder := dev.create_render_bundle_encoder(color_formats=formats), pipeline)
    for record in (
        lambda drawing: draw(dev, drawing, pipeline),
        lambda drawing: drawing.execute_bundles([recorder.finish()]),
        lambda drawing: dev.pipeline(SHADER).draw(drawing, vertices=COVER, instances=ONE_TINT),
    ):
        b, c = dev.texture(size=(1, 1)), dev.texture(size=(1, 1))
        with dev.encoder() as encoder, encoder.render_pass([None, b, c, None, None]) as drawing:
            record(drawing)
        assert [b[0, 0].tolist(), c[0, 0].tolist()] == [BLUE, GREEN]
    assert "unused" in repr(pipeline)


def unused_vertex_slots(dev):
    empty, target = {"array_stride": 0, "attributes": []}, dev.texture(size=(4, 1))
    apart = spaced(dev, [None, PLACES, empty, TINTS, empty], ["rgba8unorm"])
    close = spaced(dev, [TINTS, PLACES], ["rgba8unorm"])
    draw(dev, recorder := dev.create_render_bundle_encoder(color_formats=["rgba8unorm"]), apart, 1, 3)
    with dev.encoder() as encoder, encoder.render_pass(target) as drawing:
        drawing.set_scissor_rect(0, 0, 1, 1)
        draw(dev, drawing, apart, 1, 3)
        drawing.set_vertex_buffer(0, dev.buffer([[0.0, 1, 0, 1]]))
        for x, pipeline in ((1, close), (2, apart)):  # the buffers stay set
            drawing.set_scissor_rect(x, 0, 1, 1), drawing.set_pipeline(pipeline), drawing.draw(3)
        drawing.set_scissor_rect(3, 0, 1, 1), drawing.execute_bundles([recorder.finish()])
    assert target.read().tolist() == [[RED, GREEN, RED, RED]]


def two_slices_of_one_view(dev):
    volume = dev.texture(size=(1, 1, 4), dimension="3d")
    slices = [cleared(volume.create_view(), depth_slice=3), cleared(volume, depth_slice=1)]
    with dev.encoder() as encoder, encoder.begin_render_pass(color_attachments=slices) as drawing:
        draw(dev, drawing, spaced(dev, [PLACES, TINTS], ["rgba8unorm"] * 2))
    assert volume.read()[:, 0, 0].tolist() == [[0] * 4, BLUE, [0] * 4, RED]


def packed_vertices(dev):
    packed = {**TINTS, "attributes": [{"format": "unorm10-10-10-2", "offset": 0, "shader_location": 1}]}
    with dev.encoder() as encoder, encoder.render_pass(target := dev.texture(size=(1, 1))) as drawing:
        drawing.set_pipeline(spaced(dev, [PLACES, packed], ["rgba8unorm"]))
        drawing.set_vertex_buffer(0, dev.buffer(COVER))
        drawing.set_vertex_buffer(1, dev.buffer(np.array([1023 | 341 << 20 | 2 << 30], "u4")))
        drawing.draw(3)
    assert target[0, 0].tolist() == [255, 0, 85, 170]


PROGRAMS = [packed_vertices, unused_colour_targets, unused_vertex_slots, two_slices_of_one_view]


def volume_of_blocks(dev):
    blocks = np.array([[0xF800, 0, 0, 0], [0x001F, 0, 0, 0]], "<u2").tobytes()  # a red slice, and a blue one
    volume = dev.texture(blocks, size=(4, 4, 2), dimension="3d", format="bc1-rgba-unorm")
    dev.kernel("""@group(0) @binding(0) var t: texture_3d<f32>;
        @group(0) @binding(1) var<storage, read_write> o: array<vec4f>;
        @compute @workgroup_size(2) fn main(@builtin(local_invocation_index) i: u32) {
            o[i] = textureLoad(t, vec3(2, 1, i), 0);
        }""")(t=volume, o=(out := dev.zeros((2, 4))), workgroups=1)
    assert np.rint(out.read() * 255).tolist() == [RED, BLUE], out.read()
    assert volume.read().tobytes() == blocks and "bc1" in repr(volume)


def every_format(dev):
    """Each ability that the lab grants is one that the device has."""
    for format in FORMATS.values():
        if format.is_color and format.block == (1, 1) and format.feature in (None, *dev.features):
            texture = dev.texture(size=(1, 1), format=format.name)
            assert not texture.read()[..., :3].any(), format
            for ability, access in (("s", "write-only"), ("w", "read-write")):
                if format.can(ability, dev.features):
                    entry = {"binding": 0, "visibility": "COMPUTE"}
                    dev.create_bind_group_layout(
                        entries=[{**entry, "storage_texture": {"format": format.name, "access": access}}]
                    )


def format_tiers(dev):
    for name, one in (("rgba8snorm", 127), ("rgba16unorm", 65535)):
        drawn = dev.pipeline(SHADER).render(vertices=COVER, instances=ONE_TINT, format=name, size=(1, 1))
        assert drawn[0, 0].tolist() == [one, 0, 0, one]
    for name in ("rgba32float", "r16float"):
        texture = dev.texture(np.full((1, 1), 3.0), format=name)
        dev.kernel(f"""@group(0) @binding(0) var t: texture_storage_2d<{name}, read_write>;
            @compute @workgroup_size(1) fn main() {{ textureStore(t, vec2(0), 2 * textureLoad(t, vec2(0))); }}""")(
            t=texture, workgroups=1
        )
        assert texture[0, 0, 0] == 6
