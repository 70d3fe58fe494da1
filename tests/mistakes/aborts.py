"""Each of these ends the process under plain wgpu-py."""

import copy
import gc
import pickle

import numpy as np

import forgeax_lab as fx

from ..support.checks import raises
from ..support.shaders import INCREMENT
from . import kit


def buffer_destroyed_before_finish(dev):
    encoder = kit.incrementing(dev, cells := kit.buffer(dev))
    cells.destroy()
    commands = encoder.finish()
    with raises("queue-submit-failed", "'cells' was destroyed"):
        dev.queue.submit([commands])


def buffer_destroyed_after_finish(dev):
    encoder = dev.create_command_encoder()
    encoder.copy_buffer_to_buffer(kit.buffer(dev), 0, cells := kit.buffer(dev), 0, 4)
    commands = encoder.finish()
    dev.destroy_buffer(cells)
    with raises("queue-submit-failed", "'cells' was destroyed"):
        dev.queue.submit([commands])


def destroyed_buffer_in_an_old_bind_group(dev):
    pipeline, cells = kit.compute_pipeline(dev), kit.buffer(dev)
    group, compute = kit.group(pipeline, cells), dev.create_command_encoder().begin_compute_pass()
    compute.set_pipeline(pipeline)
    compute.set_bind_group(0, group)
    compute.dispatch_workgroups(1)
    cells.destroy()
    with raises("destroy-after-destroy", "which holds Buffer 'cells'"):
        compute.set_bind_group(0, group)


def destroyed_buffer_in_a_kernels_cache(dev):
    kernel, cells = dev.kernel(INCREMENT), dev.zeros(4, label="cells")
    kernel(data=cells, threads=4)
    cells.destroy()
    with raises("destroy-after-destroy", "(data) is Buffer 'cells'"):
        kernel(data=cells, threads=4)


def destroyed_texture_behind_an_old_view(dev):
    view = kit.texture(dev).create_view()
    view.texture.destroy()
    with raises("destroy-after-destroy", "color_attachments[0].view", "'image'"):
        dev.create_command_encoder().begin_render_pass(color_attachments=kit.attachment(view))


def texture_destroyed_after_finish(dev):
    encoder, render = kit.rendering(dev, image := kit.texture(dev))
    render.end()
    commands = encoder.finish()
    dev.destroy_texture(image)
    with raises("queue-submit-failed", "'image' was destroyed"):
        dev.queue.submit([commands])


def reads_writes_and_maps_of_what_was_destroyed(dev):
    cells, image = kit.readable(dev), kit.texture(dev)
    dev.queue.write_buffer(cells, 0, bytes(4))  # still waiting for a submit
    cells.destroy()
    image.destroy()
    for use in (
        lambda: dev.queue.read_buffer(cells),
        lambda: dev.queue.write_buffer(cells, 0, bytes(4)),
        lambda: cells.map_sync("READ"),
        lambda: dev.queue.read_texture({"texture": image}, {"bytes_per_row": 16}, image.size),
        lambda: dev.queue.write_texture({"texture": image}, bytes(64), {"bytes_per_row": 16}, image.size),
        cells.destroy,
        image.create_view,
    ):
        with raises("destroy-after-destroy"):
            use()


def submit_while_mapped_or_waiting_to_be(dev):
    for wait in (True, False):
        cells, encoder = kit.readable(dev), dev.create_command_encoder()
        encoder.copy_buffer_to_buffer(kit.holding(dev, [7]), 0, cells, 0)
        commands, promise = encoder.finish(), cells.map_async("READ")
        if wait:
            promise.sync_wait()
        with raises("queue-submit-failed", "'cells' is", "unmap()"):
            dev.queue.submit([commands])
        cells.unmap()
        dev.queue.submit([commands])
        assert kit.values(dev, cells, "i4")[0] == 7 * kit.runs(dev)


def submit_or_read_while_mapped_at_creation(dev):
    commands = kit.incrementing(dev, cells := kit.buffer(dev, mapped_at_creation=True)).finish()
    with raises("queue-submit-failed", "'cells' is mapped"):
        dev.queue.submit([commands])
    with raises("webgpu-runtime-error", "unmap()"):
        dev.queue.read_buffer(cells)


def submitted_or_listed_twice(dev):
    commands = kit.incrementing(dev, cells := kit.buffer(dev)).finish()
    with raises("queue-submit-failed", "listed twice"):
        dev.queue.submit([commands, commands])
    dev.queue.submit([commands])
    with raises("queue-submit-failed", "submitted before"):
        dev.queue.submit([commands])
    assert kit.values(dev, cells)[0] == kit.runs(dev)


def given_to_another_device(dev):
    other = dev.adapter.request_device()
    with raises("rhi-not-available", "another device"):
        dev.queue.submit([other.create_command_encoder().finish()])
    with raises("rhi-not-available", "'cells' of another device"):
        dev.queue.read_buffer(kit.buffer(other))


def submit_after_the_device_ended(dev):
    with fx.Session(None if kit.runs(dev) else "null").start() as session:
        ended = session.wait()
        commands = kit.incrementing(ended, cells := kit.buffer(ended)).finish()
    for use in (
        lambda: ended.queue.submit([commands]),
        cells.read,
        lambda: kit.buffer(ended),
        ended.create_command_encoder,
    ):
        with raises("device-lost", "shut down"):
            use()


def reading_a_mapping_after_destroy(dev):
    cells = kit.readable(dev)
    cells.map_sync("READ")
    cells.destroy()
    with raises("destroy-after-destroy", "'cells'"):
        cells.read_mapped()


def a_view_of_a_mapping_after_unmap(dev):
    cells = kit.buffer(dev, 1 << 22, "MAP_READ|COPY_DST")
    dev.queue.write_buffer(cells, 0, np.ones(1 << 20, "f4"))
    cells.map_sync("READ")
    view = np.frombuffer(cells.read_mapped(copy=False), "f4")
    cells.unmap()
    cells.destroy()
    dev.queue.on_submitted_work_done_sync()
    assert view.sum() == (1 << 20) * kit.runs(dev)


def a_destroyed_query_set(dev):
    timed = dev.caps.timestamp_query
    queries = dev.create_query_set(type="timestamp" if timed else "occlusion", count=2, label="ticks")
    use = {"timestamp_writes": kit.stamps(queries)} if timed else {"occlusion_query_set": queries}
    encoder, render = kit.rendering(dev, **use)
    render.end()
    queries.destroy()
    with raises("destroy-after-destroy", "'ticks'"):
        kit.rendering(dev, **use)
    commands = encoder.finish()
    with raises("queue-submit-failed", "'ticks'"):
        dev.queue.submit([commands])


def a_copy_of_a_handle_is_dropped(dev):
    cells = kit.buffer(dev)
    copy.copy(cells), copy.deepcopy([cells, dev]), copy.copy(dev)
    gc.collect()
    dev.queue.submit([kit.incrementing(dev, cells).finish()])
    assert kit.values(dev, cells)[0] == kit.runs(dev)
    with raises("rhi-descriptor-invalid", "one process"):
        pickle.dumps(cells)


def zero_bytes_per_row(dev):
    image = {"texture": kit.texture(dev)}
    for size in ((4, 4), (4, 1), (0, 0)):
        with raises("rhi-descriptor-invalid", "bytes_per_row", "got 0"):
            dev.create_command_encoder().copy_texture_to_buffer(
                image, {"buffer": kit.buffer(dev), "bytes_per_row": 0}, size
            )
        with raises("rhi-descriptor-invalid", "bytes_per_row", "got 0"):
            dev.queue.write_texture(image, bytes(64), {"bytes_per_row": 0}, size)


def binding_nothing(dev):
    pipeline, (_, render) = kit.compute_pipeline(dev), kit.rendering(dev)
    for use in (
        lambda: kit.group(pipeline, kit.buffer(dev, 0)),
        lambda: kit.group(pipeline, {"buffer": kit.buffer(dev), "size": 0}),
        lambda: kit.group(pipeline, {"buffer": kit.buffer(dev), "offset": 256}),
        lambda: render.set_vertex_buffer(0, kit.buffer(dev), 0, 0),
        lambda: render.set_index_buffer(kit.buffer(dev, 0), "uint16"),
    ):
        with raises("rhi-descriptor-invalid", "is empty"):
            use()


def none_for_an_enum(dev):
    with raises("rhi-descriptor-invalid", "for format", "None"):
        kit.texture(dev, format=None)
    with raises("rhi-descriptor-invalid", "fragment.targets[0].format"):
        kit.render_pipeline(dev, format=None)
    with raises("rhi-descriptor-invalid", "color_attachments[0].load_op"):
        dev.create_command_encoder().begin_render_pass(
            color_attachments=kit.attachment(kit.texture(dev).create_view(), load_op=None)
        )
    layout = dev.create_bind_group_layout(entries=[{"binding": 0, "visibility": "COMPUTE", "buffer": {"type": None}}])
    assert layout._slots[0].is_uniform


def wrong_usage_bits(dev):
    with raises("rhi-descriptor-invalid", "BufferUsage flags", "65536"):
        kit.buffer(dev, usage=1 << 16)
    with raises("rhi-descriptor-invalid", "TextureUsage flags", "got BufferUsage flags"):
        kit.texture(dev, usage=fx.BufferUsage.COPY_DST)
    with raises("rhi-descriptor-invalid", "TextureUsage flags", "128"):
        kit.texture(dev, usage=128)
    with raises("rhi-descriptor-invalid", "ShaderStage flags"):
        dev.create_bind_group_layout(entries=[{"binding": 0, "visibility": 64, "buffer": {}}])
    with raises("rhi-descriptor-invalid", "MapMode"):
        kit.readable(dev).map_sync(3)


def a_base_mip_or_layer_past_the_last(dev):
    with raises("rhi-descriptor-invalid", "base_mip_level + mip_level_count <= 1"):
        kit.texture(dev).create_view(base_mip_level=1)
    with raises("rhi-descriptor-invalid", "base_array_layer"):
        kit.texture(dev).create_view(base_array_layer=1, dimension="2d-array")


def a_layout_index_past_the_last(dev):
    with raises("rhi-descriptor-invalid", "below 1"):
        kit.compute_pipeline(dev).get_bind_group_layout(1)


def a_bundle_that_lacks_something(dev):
    bundle = kit.bundling(dev)
    with raises("webgpu-runtime-error", "set_pipeline()"):
        bundle.draw(3)
    with raises("webgpu-runtime-error", "rgba16float", "rgba8unorm"):
        bundle.set_pipeline(kit.render_pipeline(dev, format="rgba16float"))
    bundle.set_pipeline(kit.render_pipeline(dev, vertices=True))
    with raises("webgpu-runtime-error", "set_vertex_buffer(0"):
        bundle.draw(3)
    bundle.insert_debug_marker("nothing was drawn")
    bundle.finish()


def a_bundle_after_its_finish(dev):
    bundle = kit.bundling(dev)
    bundle.set_pipeline(kit.render_pipeline(dev))
    bundle.draw(3)
    bundle.finish()
    for use in (bundle.finish, lambda: bundle.draw(3), lambda: bundle.set_vertex_buffer(0, kit.buffer(dev))):
        with raises("command-encoder-finished"):
            use()


def a_temporary_indirect_buffer_in_a_bundle(dev):
    recorder = kit.bundling(dev)
    recorder.set_pipeline(kit.render_pipeline(dev))
    recorder.draw_indirect(kit.holding(dev, np.array([3, 1, 0, 0], "u4")), 0)
    gc.collect()
    encoder, render = kit.rendering(dev, image := kit.texture(dev))
    render.execute_bundles([recorder.finish()])
    render.end()
    dev.queue.submit([encoder.finish()])
    assert image.read()[3, 0, 0] == 255 * kit.runs(dev)


def a_destroyed_buffer_in_a_bundle(dev):
    recorders, cells = [kit.bundling(dev), kit.bundling(dev)], kit.buffer(dev)
    for recorder in recorders:
        recorder.set_vertex_buffer(0, cells)
    bundle = recorders[0].finish()
    cells.destroy()
    with raises("destroy-after-destroy", "'cells'"):
        recorders[1].finish()
    with raises("destroy-after-destroy", "'cells'"):
        kit.rendering(dev)[1].execute_bundles([bundle])


def a_shader_that_would_overflow_the_compilers_stack(dev):
    for body in ("x" + " + x" * 50_000, "(" * 5000 + "x" + ")" * 5000, "-" * 50_000 + "x"):
        with raises("limit-exceeded", "line 1"):
            dev.create_shader_module(code=f"fn f(x: f32) -> f32 {{ return {body}; }}")
    dev.create_shader_module(code="fn f(x: f32) -> f32 { return x" + " + x" * 990 + "; }")
    dev.create_shader_module(code="fn f(x: f32) { if x > 0 {}" + " else if x > 1 {}" * 60 + "}")
    with raises("rhi-descriptor-invalid", "NUL"):
        dev.create_shader_module(code="fn f() {}\0 broken")
