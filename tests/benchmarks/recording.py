"""Commands recorded and finished. Both sides run the very same long-form program."""

import numpy as np

from ..support.shaders import FILL, INCREMENT, POINTS, STEP
from .harness import Row, compute_pipeline, floats, group, storage


def dispatches(device, count, distinct):
    pipeline, buffers = compute_pipeline(device, INCREMENT), [storage(device, np.zeros(64)) for _ in range(distinct)]
    groups = [group(device, pipeline.get_bind_group_layout(0), buffer) for buffer in buffers] * (count // distinct)

    def record():
        encoder = device.create_command_encoder()
        compute = encoder.begin_compute_pass()
        compute.set_pipeline(pipeline)
        for one in groups:
            compute.set_bind_group(0, one)
            compute.dispatch_workgroups(1)
        compute.end()
        return encoder.finish()

    return record, lambda: floats(device, buffers[-1])


def two_groups(device, count, _):
    pipeline = compute_pipeline(device, STEP.replace("@group(0) @binding(2)", "@group(1) @binding(0)"))
    a, b = storage(device, np.zeros(64)), storage(device, np.zeros(64))
    groups = [group(device, pipeline.get_bind_group_layout(0), *pair) for pair in ((a, b), (b, a))] * (count // 2)
    params = group(device, pipeline.get_bind_group_layout(1), storage(device, [1, 1]))

    def record():
        encoder = device.create_command_encoder()
        compute = encoder.begin_compute_pass()
        compute.set_pipeline(pipeline)
        compute.set_bind_group(1, params)
        for one in groups:
            compute.set_bind_group(0, one)
            compute.dispatch_workgroups(1)
        compute.end()
        return encoder.finish()

    return record, lambda: floats(device, a)


def drawing(device, code, buffers, draw_all):
    module = device.create_shader_module(code=code)
    fragment = {"module": module, "targets": [{"format": "rgba8unorm"}]}
    pipeline = device.create_render_pipeline(
        layout="auto", vertex={"module": module, "buffers": buffers}, fragment=fragment
    )
    target = device.create_texture(size=(8, 8, 1), format="rgba8unorm", usage="RENDER_ATTACHMENT|COPY_SRC")
    attachments = [{"view": target.create_view(), "load_op": "clear", "store_op": "store"}]

    def record():
        encoder = device.create_command_encoder()
        render = encoder.begin_render_pass(color_attachments=attachments)
        render.set_pipeline(pipeline)
        draw_all(render)
        render.end()
        return encoder.finish()

    return (
        pipeline,
        record,
        lambda: bytes(device.queue.read_texture({"texture": target}, {"bytes_per_row": 32}, (8, 8, 1))),
    )


def draws(device, count, distinct):
    def draw_all(render):
        for one in groups:
            render.set_bind_group(0, one)
            render.draw(3)

    pipeline, *made = drawing(device, FILL, [], draw_all)
    colors = [storage(device, [n / distinct, 1, 0, 1]) for n in range(distinct)]
    groups = [group(device, pipeline.get_bind_group_layout(0), color) for color in colors] * (count // distinct)
    return made


def mesh_draws(device, count, distinct):
    def draw_all(render):
        for vertices, indices, corners in meshes:
            render.set_vertex_buffer(0, vertices)
            render.set_index_buffer(indices, "uint32")
            render.draw_indexed(corners)

    rng = np.random.default_rng(0)
    meshes = [
        (
            storage(device, rng.normal(size=(n, 2)) / 9),
            device.create_buffer_with_data(data=np.arange(n, dtype="u4"), usage="INDEX"),
            n,
        )
        for n in range(3, 3 * distinct + 1, 3)
    ] * (count // distinct)
    layout = {"array_stride": 8, "attributes": [{"format": "float32x2", "offset": 0, "shader_location": 0}]}
    return drawing(device, POINTS, [layout], draw_all)[1:]


def rows(dev, peer):
    for name, make, count, distinct, target in (
        ("set_bind_group + dispatch, 2,000 times", dispatches, 2000, 2, 2),
        ("set_bind_group + dispatch, 1,000 different groups", dispatches, 1000, 1000, None),
        ("set_bind_group + dispatch, beside a second group", two_groups, 2000, 2, None),
        ("set_bind_group + draw, 2,000 times", draws, 2000, 2, 2),
        ("set_bind_group + draw, 1,000 different groups", draws, 1000, 1000, None),
        ("vertex and index buffer + draw_indexed, 50 meshes", mesh_draws, 2000, 50, None),
    ):
        (ours, our_result), (theirs, their_result) = make(dev, count, distinct), make(peer, count, distinct)

        def agree(our_commands, their_commands, results=(our_result, their_result)):
            dev.queue.submit([our_commands])
            peer.queue.submit([their_commands])
            return np.array_equal(results[0](), results[1]()) and any(results[0]())

        yield Row(name, ours, theirs, agree, target, count)
