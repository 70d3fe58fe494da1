"""Corners of WebGPU that wgpu-py or wgpu cannot spell."""

import pytest

import forgeax_lab as fx
from forgeax_lab.backends.native import trials

from ..support import corners
from ..support.checks import raises

TIERS = ["texture-formats-tier1", "texture-formats-tier2"]


@pytest.mark.parametrize("backend", ["native", "gl"])
@pytest.mark.parametrize("program", corners.PROGRAMS, ids=lambda program: program.__name__)
def test_a_corner_gives_the_right_pixels(backend, program):
    program(fx.device(backend))


def test_a_volume_of_blocks_needs_its_feature(dev):
    plain = fx.request_adapter().request_device(required_features=["texture-compression-bc"])
    with raises("feature-not-enabled", "texture-compression-bc-sliced-3d"):
        plain.texture(size=(4, 4, 2), dimension="3d", format="bc1-rgba-unorm")
    corners.volume_of_blocks(fx.request_adapter().request_device(required_features=corners.BLOCKS))


def test_an_emptied_slot_is_missed_at_the_next_draw(dev):
    pipeline = corners.spaced(dev, [None, corners.PLACES, corners.TINTS], ["rgba8unorm"])
    places, tints = dev.buffer(corners.COVER), dev.buffer([[0.0] * 4])
    with dev.encoder() as encoder, encoder.render_pass(dev.texture(size=(1, 1))) as drawing:
        drawing.set_pipeline(pipeline)
        drawing.set_vertex_buffer(1, places), drawing.set_vertex_buffer(2, tints), drawing.draw(3)
        drawing.set_vertex_buffer(2, None)
        with raises("webgpu-runtime-error", "slot 2"):
            drawing.draw(3)
    kernel = dev.kernel(
        "@group(0) @binding(0) var<storage, read_write> o: u32; @compute @workgroup_size(1) fn main() { o += 1u; }"
    )
    with dev.encoder() as encoder, encoder.begin_compute_pass() as compute:
        kernel(o=(out := dev.zeros(1, "u4")), workgroups=1, encoder=compute)
        compute.set_bind_group(0, None)
        with raises("webgpu-runtime-error", "none is set"):
            compute.dispatch_workgroups(1)
        kernel(o=out, workgroups=1, encoder=compute)
    assert out[0] == 2


def test_one_slice_cannot_be_two_attachments_or_be_sampled_meanwhile(dev):
    view = dev.texture(size=(1, 1, 3), dimension="3d").create_view()
    with raises("webgpu-runtime-error", "both a colour attachment and a colour attachment"):
        dev.encoder().begin_render_pass(color_attachments=[corners.cleared(view, depth_slice=1)] * 2)
    reading = dev.pipeline(f"""{corners.SHADER.split("@fragment")[0]} @group(0) @binding(0) var t: texture_3d<f32>;
        @fragment fn f() -> @location(0) vec4f {{ return textureLoad(t, vec3(0), 0); }}""")
    drawing = dev.encoder().begin_render_pass(color_attachments=[corners.cleared(view, depth_slice=2)])
    with raises("webgpu-runtime-error", "a colour attachment"):
        reading.draw(drawing, vertices=corners.COVER, instances=corners.ONE_TINT, t=view)


def test_a_vertex_format_that_wgpu_lacks_is_named(dev):
    swapped = {**corners.TINTS, "attributes": [{"format": "unorm8x4-bgra", "offset": 0, "shader_location": 1}]}
    with raises("feature-not-enabled", "use unorm8x4"):
        corners.spaced(dev, [corners.PLACES, swapped], ["rgba8unorm"])


def test_a_tier_brings_the_ones_below_it():
    adapter = fx.request_adapter(backend=fx.Stub(fx.Profile("tiers", features=[*TIERS, "rg11b10ufloat-renderable"])))
    device = adapter.request_device(required_features=TIERS[1:])
    assert device.features == {*TIERS, "rg11b10ufloat-renderable", "texture-format-16bit-norm"}
    assert device.caps.rg11b10ufloat_renderable


def test_the_abilities_of_the_tiers(monkeypatch):
    """No device here has the tiers by name, so Lavapipe is opened with wgpu's own features for the same abilities."""
    adapter = fx.request_adapter()
    source, open_native = adapter._raw, adapter._raw.open_native
    theirs = ["texture-adapter-specific-format-features", "texture-format16bit-norm", "rg11b10ufloat-renderable"]
    monkeypatch.setattr(source, "features", source.features | set(TIERS))
    monkeypatch.setattr(source, "open_native", lambda label, _, limits: open_native(label, theirs, limits))
    monkeypatch.setattr(trials, "Setting", lambda *_: None)
    monkeypatch.setattr(trials, "warm_up", lambda _: None)
    device = adapter.request_device(required_features=TIERS[1:])
    corners.every_format(device)
    corners.format_tiers(device)


def test_a_format_that_cannot_names_those_that_can(dev):
    with raises("feature-not-enabled", "texture-formats-tier2", "can on this device: r32float, r32uint, r32sint"):
        dev.kernel("""@group(0) @binding(0) var t: texture_storage_2d<rgba32float, read_write>;
            @compute @workgroup_size(1) fn main() { textureStore(t, vec2(0), textureLoad(t, vec2(0))); }""")
