"""Each of these gives a wrong answer in silence under plain wgpu-py."""

import numpy as np
import pytest

import forgeax_lab as fx

from ..support.checks import raises
from . import kit


def _reading(type, structs=""):
    return f"""{structs} @group(0) @binding(0) var<storage, read_write> data: {type};
        @compute @workgroup_size(1) fn main() {{ data[0] = data[1]; }}"""


def wide_foreign_and_boxed_numbers(dev):
    for data, dtype in (
        (np.array([1.5, 2]), "f4"),
        (np.array([1, -2]), "i4"),
        (np.array([1.5, 2], ">f4"), "f4"),
        (np.array([1, 2], object), "i4"),
    ):
        cells, mapped = kit.buffer(dev, 8), kit.buffer(dev, 8, mapped_at_creation=True)
        dev.queue.write_buffer(cells, 0, data)
        mapped.write_mapped(data)
        mapped.unmap()
        for made in (cells, mapped, kit.holding(dev, data)):
            assert kit.values(dev, made, dtype).tolist() == (data * kit.runs(dev)).tolist()
    with raises("rhi-descriptor-invalid", "1099511627776"):
        kit.holding(dev, np.array([2**40]))
    with raises("rhi-descriptor-invalid", "real numbers"):
        kit.holding(dev, np.array([None, 1]))
    with raises("rhi-descriptor-invalid", "converted first"):
        dev.queue.write_buffer(cells, 0, np.ones(4), 8, 8)


def integers_where_the_shader_has_floats(dev):
    with raises("rhi-descriptor-invalid", "shader: stride 4: f32", "buffer: stride 4: i32"):
        kit.incrementing(dev, kit.holding(dev, np.arange(8)))
    kit.incrementing(dev, kit.holding(dev, np.zeros(8, "i4")))  # flat zeros mean the same either way
    kit.incrementing(dev, kit.holding(dev, np.arange(8).tobytes()))


def rows_without_their_padding(dev):
    particle = "struct P { pos: vec3f, vel: vec3f, mass: f32 }"
    for type, data in (
        ("array<vec3f>", np.ones((1024, 3), "f4")),
        ("array<P>", np.ones(1024, [("pos", "f4", 3), ("vel", "f4", 3), ("mass", "f4")])),
        ("array<P>", np.ones((1024, 7), "f4")),
        ("array<mat3x3f>", np.ones((8, 3, 3), "f4")),
    ):
        _, compute = kit.computing(dev, kit.holding(dev, data), _reading(type, particle))
        with raises("rhi-descriptor-invalid", "the layouts differ", "layout="):
            compute.dispatch_workgroups(1)
    kit.incrementing(dev, kit.holding(dev, np.ones((8, 4), "f4")), code=_reading("array<vec3f>"))


def a_later_upload_without_padding(dev):
    _, compute = kit.computing(dev, cells := kit.buffer(dev, 192), _reading("array<vec3f>"))
    compute.dispatch_workgroups(1)
    group = compute._groups[0]
    dev.queue.write_buffer(cells, 0, np.ones((16, 3), "f4"))
    compute.set_bind_group(0, group)
    with raises("rhi-descriptor-invalid", "the layouts differ"):
        compute.dispatch_workgroups(1)


def a_float_image_for_a_byte_texture(dev):
    image = kit.texture(dev)
    for dtype in ("f4", "f8"):
        with raises("rhi-descriptor-invalid", "uint8 values for rgba8unorm"):
            dev.queue.write_texture({"texture": image}, np.ones((4, 4, 4), dtype), {"bytes_per_row": 16}, image.size)
    floats = kit.texture(dev, format="rgba16float")
    dev.queue.write_texture({"texture": floats}, np.full((4, 4, 4), 0.5), {"bytes_per_row": 32}, floats.size)
    assert (floats.read() == 0.5 * kit.runs(dev)).all()


def a_row_pitch_that_is_too_small(dev):
    with raises("rhi-descriptor-invalid", "at least 16", "got 4"):
        dev.queue.read_texture({"texture": kit.texture(dev)}, {"bytes_per_row": 4}, (4, 4, 1))


def a_size_of_zero_means_nothing(dev):
    cells, encoder = kit.holding(dev, [1.0, 2.0]), dev.create_command_encoder()
    dev.queue.write_buffer(cells, 0, bytes(8), 0, 0)
    encoder.clear_buffer(cells, 0, 0)
    encoder.copy_buffer_to_buffer(kit.buffer(dev), 0, cells, 0, 0)
    dev.queue.submit([encoder.finish()])
    assert len(dev.queue.read_buffer(cells, 0, 0)) == 0
    assert kit.values(dev, cells).tolist() == [kit.runs(dev), 2 * kit.runs(dev)]
    with raises("rhi-descriptor-invalid", "count of at least 1"):
        kit.texture(dev).create_view(mip_level_count=0)


def a_mistyped_key(dev):
    with raises("rhi-descriptor-invalid", "did you mean 'offset'"):
        kit.group(kit.compute_pipeline(dev), {"buffer": kit.buffer(dev), "ofset": 0})
    with raises("rhi-descriptor-invalid", "for primitive", "did you mean 'cull_mode'"):
        kit.render_pipeline(dev, primitive={"cullMode": "back"})
    with raises("rhi-descriptor-invalid", "did you mean 'mapped_at_creation'"):
        kit.buffer(dev, mapped_on_creation=True)


def indirect_arguments_of_another_type(dev):
    encoder, compute = kit.computing(dev, cells := kit.buffer(dev))
    with raises("rhi-descriptor-invalid", "holds float32", "uint32"):
        compute.dispatch_workgroups_indirect(kit.holding(dev, np.ones(3, "f4")), 0)
    compute.dispatch_workgroups_indirect(kit.holding(dev, np.ones(3, "i8")), 0)
    compute.end()
    dev.queue.submit([encoder.finish()])
    assert kit.values(dev, cells)[0] == kit.runs(dev)


def an_index_past_the_last_vertex(dev):
    _, render = kit.rendering(dev)
    render.set_pipeline(kit.render_pipeline(dev, vertices=True))
    render.set_vertex_buffer(0, kit.holding(dev, kit.CORNERS))
    with raises("rhi-descriptor-invalid", "holds uint32"):
        render.set_index_buffer(kit.holding(dev, np.arange(3, dtype="u4")), "uint16")
    render.set_index_buffer(indices := kit.holding(dev, np.array([0, 1, 2, 3], "u4")), "uint32")
    render.draw_indexed(3)
    for arguments in ((3, 1, 1), (3, 1, 0, 1)):
        with raises("webgpu-runtime-error", "indices below 3"):
            render.draw_indexed(*arguments)
    dev.queue.write_buffer(indices, 0, np.array([9], "u4"))
    render.set_index_buffer(indices, "uint32")
    with raises("webgpu-runtime-error", "reach 9"):
        render.draw_indexed(3)


def queries_that_were_not_written(dev):
    queries, ticks = dev.create_query_set(type="occlusion", count=2), kit.buffer(dev)
    with raises("webgpu-runtime-error", "query 0", "no pass"):
        dev.create_command_encoder().resolve_query_set(queries, 0, 2, ticks, 0)
    encoder, render = kit.rendering(dev, occlusion_query_set=queries)
    render.begin_occlusion_query(0)
    render.end_occlusion_query()
    render.end()
    with raises("webgpu-runtime-error", "query 1", "no pass"):
        encoder.resolve_query_set(queries, 0, 2, ticks, 0)
    encoder.resolve_query_set(queries, 0, 1, ticks, 0)
    encoder.resolve_query_set(queries, 0, 1, ticks, 0)
    dev.queue.submit([encoder.finish()])
    later = dev.create_command_encoder()
    later.resolve_query_set(queries, 0, 1, ticks, 0)
    commands = later.finish()
    with raises("webgpu-runtime-error", "since it was last resolved"):
        dev.queue.submit([commands])


def reading_before_the_submit_warns_once(dev):
    commands = kit.incrementing(dev, cells := kit.buffer(dev)).finish()
    dev.queue.read_buffer(kit.buffer(dev))
    with pytest.warns(fx.RhiWarning, match="before the finished work") as caught:
        dev.queue.read_buffer(cells), cells.read()
    assert [warning.filename for warning in caught] == [__file__]
    dev.queue.submit([commands])


def two_writes_between_passes_warn_once(dev):
    cells = kit.buffer(dev)
    dev.queue.write_buffer(cells, 0, bytes(4))
    dev.queue.write_buffer(cells, 0, bytes(4))
    encoder = kit.incrementing(dev, cells)
    dev.queue.write_buffer(cells, 8, bytes(4))  # another range is no surprise
    with pytest.warns(fx.RhiWarning, match="sees only the last") as caught:
        for _ in range(3):
            dev.queue.write_buffer(cells, 0, bytes(4))
    assert len(caught) == 1
    dev.queue.submit([encoder.finish()])


def the_aspect_of_a_copy_is_passed_on(dev):
    depth, encoder = kit.texture(dev, format="depth24plus-stencil8"), dev.create_command_encoder()
    clears = {"depth_clear_value": 1, "stencil_clear_value": 77}
    ops = {
        f"{aspect}_{op}_op": value
        for aspect in ("depth", "stencil")
        for op, value in (("load", "clear"), ("store", "store"))
    }
    encoder.begin_render_pass(
        color_attachments=[], depth_stencil_attachment={"view": depth.create_view(), **clears, **ops}
    ).end()
    with raises("webgpu-runtime-error", "aspect="):
        encoder.copy_texture_to_buffer(
            {"texture": depth}, {"buffer": kit.buffer(dev, 1024), "bytes_per_row": 256}, depth.size
        )
    dev.queue.submit([encoder.finish()])
    stencil = fx.attempt(depth.read, aspect="stencil-only")
    if dev.caps.backend_kind == "wgpu-gl" and not stencil.ok:
        assert stencil.error.code == "feature-not-enabled"
    else:
        assert (stencil.value == 77 * kit.runs(dev)).all()


def a_depth_slice_is_passed_on(dev):
    dev.texture(np.full((3, 4, 4, 4), 9, "u1"), dimension="3d").read()  # leaves memory that is not zero
    volume, encoder = kit.texture(dev, (4, 4, 3), dimension="3d"), dev.create_command_encoder()
    with raises("rhi-descriptor-invalid", "depth_slice below 3"):
        encoder.begin_render_pass(color_attachments=kit.attachment(volume.create_view()))
    encoder.begin_render_pass(
        color_attachments=kit.attachment(volume.create_view(), depth_slice=1, clear_value=(1, 1, 1, 1))
    ).end()
    dev.queue.submit([encoder.finish()])
    assert volume.read()[:, 0, 0, 0].tolist() == [0, 255 * kit.runs(dev), 0]


def what_cannot_be_passed_on_is_refused(dev):
    with raises("feature-not-enabled", "depth-clip-control"):
        kit.render_pipeline(dev, primitive={"unclipped_depth": True})
    with raises("feature-not-enabled", "texture-component-swizzle"):
        kit.texture(dev).create_view(swizzle="bgra")
