"""Small valid things for a mistake to start from."""

import numpy as np

import forgeax_lab as fx

from ..support.shaders import INCREMENT, POINTS, TRIANGLE

EVERY_USE = "STORAGE|UNIFORM|VERTEX|INDEX|INDIRECT|QUERY_RESOLVE|COPY_SRC|COPY_DST"
POSITIONS = [{"array_stride": 8, "attributes": [{"format": "float32x2", "offset": 0, "shader_location": 0}]}]
CORNERS = np.array([(-1, -1), (3, -1), (-1, 3)], "f4")


def runs(dev):
    """Whether results can be checked: the null and stub backends give zeros."""
    return dev.ledger is None and not dev.caps.stub


def foreign():
    return fx.device(fx.Null(max_tlas_instance_count=7))


def buffer(dev, size=256, usage=EVERY_USE, **options):
    return dev.create_buffer(size=size, usage=usage, label="cells", **options)


def holding(dev, data):
    return dev.create_buffer_with_data(data=data, usage=EVERY_USE, label="cells")


def readable(dev):
    return buffer(dev, usage="MAP_READ|COPY_DST")


def texture(
    dev, size=(4, 4, 1), format="rgba8unorm", usage="RENDER_ATTACHMENT|TEXTURE_BINDING|COPY_SRC|COPY_DST", **options
):
    return dev.create_texture(size=size, format=format, usage=usage, label="image", **options)


def values(dev, source, dtype="f4"):
    return np.frombuffer(dev.queue.read_buffer(source), dtype)


def compute_pipeline(dev, code=INCREMENT):
    return dev.create_compute_pipeline(layout="auto", compute={"module": dev.create_shader_module(code=code)})


def group(pipeline, *resources):
    entries = [{"binding": n, "resource": resource} for n, resource in enumerate(resources)]
    return pipeline.device.create_bind_group(layout=pipeline.get_bind_group_layout(0), entries=entries)


def computing(dev, resource, code=INCREMENT, **descriptor):
    """An encoder, and its open compute pass that is ready to dispatch."""
    pipeline, encoder = compute_pipeline(dev, code), dev.create_command_encoder()
    compute = encoder.begin_compute_pass(**descriptor)
    compute.set_pipeline(pipeline)
    compute.set_bind_group(0, group(pipeline, resource))
    return encoder, compute


def incrementing(dev, resource, **descriptor):
    encoder, compute = computing(dev, resource, **descriptor)
    compute.dispatch_workgroups(1)
    compute.end()
    return encoder


def render_pipeline(dev, vertices=False, format="rgba8unorm", **descriptor):
    module = dev.create_shader_module(code=POINTS if vertices else TRIANGLE)
    vertex = {"module": module, "buffers": POSITIONS if vertices else []}
    fragment = {"module": module, "targets": [{"format": format}]}
    return dev.create_render_pipeline(layout="auto", vertex=vertex, fragment=fragment, **descriptor)


def attachment(view, **options):
    return [{"view": view, "load_op": "clear", "store_op": "store", **options}]


def rendering(dev, target=None, **descriptor):
    encoder, view = dev.create_command_encoder(), (target or texture(dev)).create_view()
    return encoder, encoder.begin_render_pass(color_attachments=attachment(view), **descriptor)


def bundling(dev):
    return dev.create_render_bundle_encoder(color_formats=["rgba8unorm"])


def stamps(queries, first=0, last=1):
    return {"query_set": queries, "beginning_of_pass_write_index": first, "end_of_pass_write_index": last}


def cases(module):
    """The mistakes of one module, by name."""
    own = (item for item in vars(module).items() if getattr(item[1], "__module__", None) == module.__name__)
    return {name: function for name, function in own if not name.startswith("_")}
