"""Whole small jobs: the short form against the same by hand."""

import struct

import numpy as np

import forgeax_lab as fx

from ..support.shaders import INCREMENT, STEP, TRIANGLE
from .harness import Row, compute_pipeline, floats, group, storage

STEPS, SAMPLES = 1000, 200


def dispatch(encoder, pipeline, bind_group, workgroups, **descriptor):
    compute = encoder.begin_compute_pass(**descriptor)
    compute.set_pipeline(pipeline)
    compute.set_bind_group(0, bind_group)
    compute.dispatch_workgroups(workgroups)
    compute.end()
    return encoder


def dispatch_and_read(device):
    pipeline, buffer = compute_pipeline(device, INCREMENT), storage(device, np.zeros(1024))
    bind_group = group(device, pipeline.get_bind_group_layout(0), buffer)

    def run():
        device.queue.submit([dispatch(device.create_command_encoder(), pipeline, bind_group, 16).finish()])
        return floats(device, buffer)

    return run


def steps_by_hand(device):
    """The usual way: write the parameters, and submit, for each step."""
    pipeline, params = compute_pipeline(device, STEP), storage(device, [0, 0])
    a, b = storage(device, np.ones(256)), storage(device, np.ones(256))
    groups = [group(device, pipeline.get_bind_group_layout(0), *pair, params) for pair in ((a, b), (b, a))]

    def run():
        for i in range(STEPS):
            device.queue.write_buffer(params, 0, struct.pack("2f", i * 0.01, 0.5))
            device.queue.submit([dispatch(device.create_command_encoder(), pipeline, groups[i % 2], 4).finish()])
        return floats(device, a)

    return run


def steps_by_an_expert(device):
    """The fastest way: every step's parameters in one buffer, dynamic offsets, and one pass."""
    kinds = [{"type": "read-only-storage"}, {"type": "storage"}, {"type": "uniform", "has_dynamic_offset": True}]
    layout = device.create_bind_group_layout(
        entries=[{"binding": n, "visibility": 4, "buffer": kind} for n, kind in enumerate(kinds)]
    )
    pipeline = compute_pipeline(device, STEP, device.create_pipeline_layout(bind_group_layouts=[layout]))
    a, b, params = storage(device, np.ones(256)), storage(device, np.ones(256)), storage(device, np.zeros(64 * STEPS))
    groups = [group(device, layout, *pair, {"buffer": params, "offset": 0, "size": 8}) for pair in ((a, b), (b, a))]

    def run():
        table = np.zeros((STEPS, 64), "f4")
        table[:, 0], table[:, 1] = np.arange(STEPS) * 0.01, 0.5
        device.queue.write_buffer(params, 0, table)
        encoder = device.create_command_encoder()
        compute = encoder.begin_compute_pass()
        compute.set_pipeline(pipeline)
        for i in range(STEPS):
            compute.set_bind_group(0, groups[i % 2], [256 * i])
            compute.dispatch_workgroups(4)
        compute.end()
        device.queue.submit([encoder.finish()])
        return floats(device, a)

    return run


def samples_by_hand(device):
    pipeline = compute_pipeline(device, INCREMENT)
    bind_group = group(device, pipeline.get_bind_group_layout(0), storage(device, np.zeros(1024)))
    queries = device.create_query_set(type="timestamp", count=2)
    ticks = device.create_buffer(size=16, usage="QUERY_RESOLVE|COPY_SRC")
    writes = {"query_set": queries, "beginning_of_pass_write_index": 0, "end_of_pass_write_index": 1}

    def sample():
        encoder = dispatch(device.create_command_encoder(), pipeline, bind_group, 16, timestamp_writes=writes)
        encoder.resolve_query_set(queries, 0, 2, ticks, 0)
        device.queue.submit([encoder.finish()])
        begin, end = device.queue.read_buffer(ticks).cast("Q")
        return end - begin

    return lambda: np.array([sample() for _ in range(SAMPLES)])


def triangle_by_hand(device):
    module = device.create_shader_module(code=TRIANGLE)
    fragment = {"module": module, "targets": [{"format": "rgba8unorm"}]}
    pipeline = device.create_render_pipeline(layout="auto", vertex={"module": module}, fragment=fragment)

    def run():
        target = device.create_texture(size=(256, 256, 1), format="rgba8unorm", usage="RENDER_ATTACHMENT|COPY_SRC")
        encoder = device.create_command_encoder()
        color = {"view": target.create_view(), "load_op": "clear", "store_op": "store", "clear_value": (0, 0, 0, 1)}
        render = encoder.begin_render_pass(color_attachments=[color])
        render.set_pipeline(pipeline)
        render.draw(3)
        render.end()
        device.queue.submit([encoder.finish()])
        return np.asarray(device.queue.read_texture({"texture": target}, {"bytes_per_row": 1024}, target.size)).reshape(
            256, 256, 4
        )

    return run


def rows(dev, peer):
    increment, step, triangle, x = dev.kernel(INCREMENT), dev.kernel(STEP), dev.pipeline(TRIANGLE), dev.zeros(1024)
    pair = dev.buffer(np.ones(256)), dev.buffer(np.ones(256))

    def call_and_read():
        increment(data=x, threads=1024)
        return x.read()

    def steps():
        a, b = pair
        with dev.encoder() as enc:
            for i in range(STEPS):
                step(src=a, dst=b, params={"t": i * 0.01, "weight": 0.5}, threads=256, encoder=enc)
                a, b = b, a
        return a.read()

    yield Row("one dispatch, then read 4 KB, long form", dispatch_and_read(dev), dispatch_and_read(peer), target=2)
    yield Row("one dispatch, then read 4 KB, short form", call_and_read, dispatch_and_read(peer), target=2)
    yield Row("1,000 steps, against a submit for each", steps, steps_by_hand(peer), np.allclose, 2, STEPS)
    yield Row("1,000 steps, against dynamic offsets", steps, steps_by_an_expert(peer), np.allclose, None, STEPS)
    yield Row("render a triangle and read it", lambda: triangle.render(vertices=3).read(), triangle_by_hand(peer))
    if period := dev.caps.timestamp_period_nanoseconds:
        yield Row(
            "one timestamp sample",
            lambda: fx.measure(lambda enc: increment(data=x, threads=1024, encoder=enc), SAMPLES).ns,
            samples_by_hand(peer),
            lambda ours, theirs: len(ours) == len(theirs) and 0.2 < np.median(ours) / np.median(theirs * period) < 5,
            None if dev.caps.software else 5,
            SAMPLES,
        )
