"""Under plain wgpu-py each of these fails late, blames something else, or hangs in the compiler."""

import numpy as np

from ..support.checks import raises
from ..support.shaders import INCREMENT
from . import kit


def a_dispatch_that_lacks_something(dev):
    pipeline, compute = kit.compute_pipeline(dev), dev.create_command_encoder().begin_compute_pass()
    with raises("webgpu-runtime-error", "set_pipeline()"):
        compute.dispatch_workgroups(1)
    compute.set_pipeline(pipeline)
    with raises("webgpu-runtime-error", "index 0 for binding 0 (data)", "none is set"):
        compute.dispatch_workgroups(1)
    compute.set_bind_group(0, dev.create_bind_group(layout=dev.create_bind_group_layout(entries=[]), entries=[]))
    with raises("webgpu-runtime-error", "different layout"):
        compute.dispatch_workgroups(1)


def a_draw_that_lacks_something(dev):
    _, render = kit.rendering(dev)
    with raises("webgpu-runtime-error", "set_pipeline()"):
        render.draw(3)
    render.set_pipeline(kit.render_pipeline(dev, vertices=True))
    with raises("webgpu-runtime-error", "slot 0"):
        render.draw(3)
    render.set_vertex_buffer(0, kit.holding(dev, kit.CORNERS))
    with raises("webgpu-runtime-error", "at most 3 vertices"):
        render.draw(4)
    with raises("webgpu-runtime-error", "set_index_buffer()"):
        render.draw_indexed(3)
    render.draw(3)
    render.execute_bundles([])
    with raises("webgpu-runtime-error", "set_pipeline()"):
        render.draw(3)


def the_wrong_target_format(dev):
    with raises("webgpu-runtime-error", "colour [rgba8unorm]", "colour [bgra8unorm]"):
        kit.rendering(dev)[1].set_pipeline(kit.render_pipeline(dev, format="bgra8unorm"))


def a_bad_scissor_or_viewport(dev):
    _, render = kit.rendering(dev)
    with raises("webgpu-runtime-error", "(4, 4)", "(5, 4)"):
        render.set_scissor_rect(1, 0, 4, 4)
    with raises("webgpu-runtime-error", "max_depth"):
        render.set_viewport(0, 0, 4, 4, 0, 2)


def too_many_workgroups(dev):
    with raises("limit-exceeded", "65535", "(1, 70000, 1)"):
        kit.computing(dev, kit.buffer(dev))[1].dispatch_workgroups(1, 70_000)


def bad_ranges(dev):
    encoder, a, b, image = dev.create_command_encoder(), kit.buffer(dev), kit.buffer(dev), kit.texture(dev)
    queries = dev.create_query_set(type="occlusion", count=2)
    for use, words in (
        (lambda: encoder.copy_buffer_to_buffer(a, 4, b, 0, 256), "4 + size 256 = 260"),
        (lambda: encoder.copy_buffer_to_buffer(a, 2, b, 0, 4), "multiple of 4"),
        (lambda: encoder.copy_buffer_to_buffer(a, 0, a, 128, 4), "two different"),
        (lambda: encoder.copy_buffer_to_buffer(kit.readable(dev), 0, b, 0, 4), "COPY_SRC"),
        (
            lambda: encoder.copy_texture_to_buffer({"texture": image}, {"buffer": a, "bytes_per_row": 256}, (4, 4)),
            "784 bytes",
        ),
        (
            lambda: encoder.copy_texture_to_texture({"texture": image}, {"texture": kit.texture(dev)}, (5, 4)),
            "(4, 4, 1)",
        ),
        (lambda: encoder.resolve_query_set(queries, 1, 2, a, 0), "within the 2"),
        (lambda: encoder.resolve_query_set(queries, 0, 2, a, 8), "multiple of 256"),
        (lambda: encoder.resolve_query_set(queries, 0, 2, kit.buffer(dev, 8), 0), "<= 8"),
        (lambda: encoder.resolve_query_set(queries, 0, 2, kit.readable(dev), 0), "QUERY_RESOLVE"),
        (lambda: kit.computing(dev, a)[1].dispatch_workgroups_indirect(b, 248), "248 + size 12"),
    ):
        with raises("webgpu-runtime-error", words):
            use()
    dev.queue.submit([encoder.finish()])


def handles_of_another_device(dev):
    other, (_, compute) = kit.foreign(), kit.computing(dev, kit.buffer(dev))
    pipeline = kit.compute_pipeline(other)
    for use in (
        lambda: compute.set_pipeline(pipeline),
        lambda: compute.set_bind_group(0, kit.group(pipeline, kit.buffer(other))),
        lambda: kit.group(kit.compute_pipeline(dev), kit.buffer(other)),
        lambda: dev.create_command_encoder().clear_buffer(kit.buffer(other)),
        lambda: kit.rendering(dev, kit.texture(other)),
        lambda: dev.destroy_buffer(kit.buffer(other)),
    ):
        with raises("rhi-not-available", "another device"):
            use()


def a_copy_with_no_size(dev):
    encoder, cells = dev.create_command_encoder(), kit.buffer(dev, 8)
    encoder.copy_buffer_to_buffer(kit.holding(dev, [1.0, 2.0, 3.0]), 4, cells, 0)
    dev.queue.submit([encoder.finish()])
    assert kit.values(dev, cells).tolist() == [2 * kit.runs(dev), 3 * kit.runs(dev)]


def a_wrong_enum_or_number(dev):
    _, compute = kit.computing(dev, kit.buffer(dev))
    for use, words in (
        (lambda: kit.texture(dev, format="rgba8"), "did you mean 'rgba8"),
        (lambda: dev.create_sampler(mag_filter="bilinear"), "did you mean 'linear'"),
        (lambda: kit.buffer(dev, usage="STORAGE|COPY_DEST"), "did you mean 'COPY_DST'"),
        (lambda: kit.buffer(dev, -4), "got -4"),
        (lambda: kit.buffer(dev, 2**70), "for size"),
        (lambda: kit.texture(dev, 4), "(width, height"),
        (lambda: compute.dispatch_workgroups(100 / 64), "use // or int()"),
        (lambda: compute.dispatch_workgroups(-1), "got -1"),
        (lambda: compute.set_bind_group(0, kit.buffer(dev)), "a BindGroup"),
        (lambda: dev.queue.submit(dev.create_command_encoder().finish()), "a list"),
        (lambda: dev.queue.submit([dev.create_command_encoder()]), "encoder.finish()"),
    ):
        with raises("rhi-descriptor-invalid", words):
            use()


def a_failed_map_leaves_the_buffer_usable(dev):
    cells = kit.readable(dev)
    for arguments in (("WRITE",), ("READ", 4), ("READ", 0, 512)):
        with raises("webgpu-runtime-error"):
            cells.map_sync(*arguments)
        assert cells.map_state == "unmapped"
    cells.map_sync("READ")
    with raises("webgpu-runtime-error", "is mapped"):
        cells.map_sync("READ")
    cells.unmap()


def arrays_in_any_order(dev):
    grid = np.arange(12, dtype="f4").reshape(3, 4)
    for data in (grid[:, ::2], grid.T, np.asfortranarray(grid), grid.tolist(), memoryview(grid)):
        assert np.array_equal(kit.values(dev, kit.holding(dev, data)), np.ravel(data) * kit.runs(dev))


def the_order_of_passes_and_finish(dev):
    encoder, compute = kit.computing(dev, kit.buffer(dev))
    for use in (encoder.finish, encoder.begin_compute_pass, lambda: encoder.clear_buffer(kit.buffer(dev))):
        with raises("render-pass-not-ended", "end()"):
            use()
    compute.dispatch_workgroups(1)
    compute.end()
    with raises("webgpu-runtime-error", "has ended"):
        compute.dispatch_workgroups(1)
    dev.queue.submit([encoder.finish()])
    for use in (encoder.finish, encoder.begin_compute_pass, compute.end):
        with raises("command-encoder-finished"):
            use()


def occlusion_queries_out_of_order(dev):
    with raises("webgpu-runtime-error", "occlusion_query_set"):
        kit.rendering(dev)[1].begin_occlusion_query(0)
    _, render = kit.rendering(dev, occlusion_query_set=dev.create_query_set(type="occlusion", count=2))
    with raises("webgpu-runtime-error", "below 2"):
        render.begin_occlusion_query(2)
    with raises("webgpu-runtime-error", "begin_occlusion_query()"):
        render.end_occlusion_query()
    render.begin_occlusion_query(0)
    for use in (lambda: render.begin_occlusion_query(1), render.end):
        with raises("webgpu-runtime-error", "query 0 is"):
            use()
    with raises("limit-exceeded", "4096"):
        dev.create_query_set(type="occlusion", count=4097)


def a_huge_local_array(dev):
    for declaration in (
        "var big: array<u32, 1000000>;",
        "const n = 1000; var big = array<u32, n * n>();",
        "var big: Big;",
    ):
        with raises("limit-exceeded", "4000000", "storage buffer"):
            kit.compute_pipeline(
                dev, "struct Big { a: array<u32, 1000000> }" + INCREMENT.replace("    if", declaration + " if")
            )


def too_much_workgroup_memory(dev):
    source = "var<workgroup> tile: array<u32, 1000000>;" + INCREMENT.replace("1.0", "f32(tile[id.x])")
    with raises("limit-exceeded", "max-compute-workgroup-storage-size", "4000000"):
        kit.compute_pipeline(dev, source)
