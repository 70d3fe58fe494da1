import numpy as np

from ..support.shaders import SCALE, TEXTURED

COLORED = """
override alpha: f32 = 1.0;
struct Out { @builtin(position) position: vec4f, @location(0) color: vec4f }
@vertex fn corner(@location(0) position: vec2f, @location(1) place: vec3f, @builtin(vertex_index) i: u32) -> Out {
    let color = vec3f(vec3(i % 3) == vec3(0, 1, 2));
    return Out(vec4(position + place.xy, place.z, 1.0), vec4(color, 1.0));
}
@fragment fn shade(in: Out) -> @location(0) vec4f { return vec4(in.color.rgb, alpha); }
"""
CORNERS = np.array([(0, 0.6), (-0.5, -0.4), (0.55, -0.3)], np.float32)
PLACES = np.array([(0, 0, 0.5), (0.3, 0.2, 0.25), (-0.2, -0.1, 0.75)], np.float32)


class Scene:
    """The set-up that the drawing programs share: triangles, one for each instance."""

    def __init__(self, wgpu, device, canvas, target=(), constants=None, **state):
        self.wgpu, self.device, self.context = wgpu, device, canvas.get_context("wgpu")
        self.format = wgpu.TextureFormat.rgba8unorm_srgb
        self.context.configure(device=device, format=self.format)
        self.buffers = [
            device.create_buffer_with_data(data=data, usage=wgpu.BufferUsage.VERTEX) for data in (CORNERS, PLACES)
        ]
        module = device.create_shader_module(code=COLORED)
        layouts = [
            {
                "array_stride": 8,
                "step_mode": wgpu.VertexStepMode.vertex,
                "attributes": [{"format": wgpu.VertexFormat.float32x2, "offset": 0, "shader_location": 0}],
            },
            {
                "array_stride": 12,
                "step_mode": wgpu.VertexStepMode.instance,
                "attributes": [{"format": wgpu.VertexFormat.float32x3, "offset": 0, "shader_location": 1}],
            },
        ]
        self.pipeline = device.create_render_pipeline(
            layout=device.create_pipeline_layout(bind_group_layouts=[]),
            vertex={"module": module, "entry_point": "corner", "buffers": layouts},
            fragment={
                "module": module,
                "entry_point": "shade",
                "constants": constants or {},
                "targets": [{"format": self.format, **dict(target)}],
            },
            **state,
        )

    def prepare(self, recorder):
        recorder.set_pipeline(self.pipeline)
        for slot, buffer in enumerate(self.buffers):
            recorder.set_vertex_buffer(slot, buffer)

    def frame(self, draw, many=None, **descriptor):
        view, encoder = self.context.get_current_texture().create_view(), self.device.create_command_encoder()
        color = {"view": many or view, "resolve_target": many and view, "clear_value": (0.1, 0.2, 0.3, 1)}
        color.update(load_op=self.wgpu.LoadOp.clear, store_op=self.wgpu.StoreOp.store)
        render = encoder.begin_render_pass(color_attachments=[color], **descriptor)
        self.prepare(render)
        draw(render)
        render.end()
        self.device.queue.submit([encoder.finish()])


def depth_attachment(wgpu, device):
    texture = device.create_texture(
        size=(64, 64, 1), format=wgpu.TextureFormat.depth24plus, usage=wgpu.TextureUsage.RENDER_ATTACHMENT
    )
    return {
        "view": texture.create_view(),
        "depth_clear_value": 1.0,
        "depth_load_op": "clear",
        "depth_store_op": "store",
    }


DEPTH_TEST = {"format": "depth24plus", "depth_write_enabled": True, "depth_compare": "less"}


def compute(wgpu, device, canvas):
    data = device.create_buffer_with_data(
        data=np.linspace(0, 1, 128, dtype=np.float32), usage=wgpu.BufferUsage.STORAGE | wgpu.BufferUsage.COPY_SRC
    )
    params = device.create_buffer(size=512, usage=wgpu.BufferUsage.UNIFORM | wgpu.BufferUsage.COPY_DST)
    device.queue.write_buffer(params, 0, np.linspace(2, 9, 128, dtype=np.float32))
    kinds = [
        {"type": wgpu.BufferBindingType.storage},
        {"type": wgpu.BufferBindingType.uniform, "has_dynamic_offset": True},
    ]
    layout = device.create_bind_group_layout(
        entries=[{"binding": n, "visibility": wgpu.ShaderStage.COMPUTE, "buffer": kind} for n, kind in enumerate(kinds)]
    )
    entries = [
        {"binding": 0, "resource": {"buffer": data, "offset": 0, "size": data.size}},
        {"binding": 1, "resource": {"buffer": params, "offset": 0, "size": 16}},
    ]
    group = device.create_bind_group(layout=layout, entries=entries)
    stage = {"module": device.create_shader_module(code=SCALE), "entry_point": "main"}
    pipeline = device.create_compute_pipeline(
        layout=device.create_pipeline_layout(bind_group_layouts=[layout]), compute=stage
    )
    result = device.create_buffer(size=data.size, usage=wgpu.BufferUsage.MAP_READ | wgpu.BufferUsage.COPY_DST)
    encoder = device.create_command_encoder()
    computing = encoder.begin_compute_pass()
    computing.set_pipeline(pipeline)
    for step in range(2):
        computing.set_bind_group(0, group, [0, 256], step, 1)
        computing.dispatch_workgroups(2 - step)
    computing.end()
    encoder.copy_buffer_to_buffer(data, 0, result, 0, data.size)
    device.queue.submit([encoder.finish()])
    result.map_sync(wgpu.MapMode.READ)
    return result.read_mapped()


def triangle(wgpu, device, canvas):
    def draw(render):
        render.set_viewport(4, 4, 56, 48, 0, 1)
        render.set_scissor_rect(0, 0, 40, 64)
        render.draw(3, 1, 0, 0)

    scene = Scene(wgpu, device, canvas)
    canvas.request_draw(lambda: scene.frame(draw))


def instancing(wgpu, device, canvas):
    scene = Scene(wgpu, device, canvas)
    canvas.request_draw(lambda: scene.frame(lambda render: render.draw(3, 3)))


def msaa(wgpu, device, canvas):
    scene = Scene(wgpu, device, canvas, multisample={"count": 4})
    many = device.create_texture(
        size=(64, 64, 1), format=scene.format, sample_count=4, usage=wgpu.TextureUsage.RENDER_ATTACHMENT
    )
    canvas.request_draw(lambda: scene.frame(lambda render: render.draw(3, 2), many.create_view()))


def indirect(wgpu, device, canvas):
    scene = Scene(wgpu, device, canvas)
    arguments = device.create_buffer_with_data(
        data=np.array([3, 3, 0, 0, 3, 1, 1, 0, 0], np.uint32), usage=wgpu.BufferUsage.INDIRECT
    )
    indices = device.create_buffer_with_data(data=np.array([0, 2, 1, 0], np.uint16), usage=wgpu.BufferUsage.INDEX)

    def draw(render):
        render.draw_indirect(arguments, 0)
        render.set_index_buffer(indices, wgpu.IndexFormat.uint16)
        render.draw_indexed_indirect(arguments, 16)

    canvas.request_draw(lambda: scene.frame(draw))


def bundles(wgpu, device, canvas):
    scene, made = Scene(wgpu, device, canvas), []
    for instance in (2, 1):
        recorder = device.create_render_bundle_encoder(color_formats=[scene.format])
        scene.prepare(recorder)
        recorder.draw(3, 1, 0, instance)
        made.append(recorder.finish())
    canvas.request_draw(lambda: scene.frame(lambda render: render.execute_bundles(made)))


def blending(wgpu, device, canvas):
    color = {
        "src_factor": wgpu.BlendFactor.src_alpha,
        "dst_factor": wgpu.BlendFactor.constant,
        "operation": wgpu.BlendOperation.add,
    }
    scene = Scene(wgpu, device, canvas, {"blend": {"color": color, "alpha": {}}, "write_mask": 7}, {"alpha": 0.4})

    def draw(render):
        render.set_blend_constant((0.9, 0.5, 0.2, 1))
        render.draw(3, 3)

    canvas.request_draw(lambda: scene.frame(draw))


def occlusion(wgpu, device, canvas):
    scene, queries = (
        Scene(wgpu, device, canvas, depth_stencil=DEPTH_TEST),
        device.create_query_set(type=wgpu.QueryType.occlusion, count=4),
    )

    def draw(render):
        for query, instance in enumerate((0, 1, 2, 0)):
            render.begin_occlusion_query(query)
            render.draw(3, 1, 0, instance)
            render.end_occlusion_query()

    canvas.request_draw(
        lambda: scene.frame(draw, depth_stencil_attachment=depth_attachment(wgpu, device), occlusion_query_set=queries)
    )
    canvas.force_draw()
    counts = device.create_buffer(size=32, usage=wgpu.BufferUsage.QUERY_RESOLVE | wgpu.BufferUsage.COPY_SRC)
    encoder = device.create_command_encoder()
    encoder.resolve_query_set(queries, 0, 4, counts, 0)
    device.queue.submit([encoder.finish()])
    return device.queue.read_buffer(counts)


def textured(wgpu, device, canvas, levels, uv_scale):
    rng, context = np.random.default_rng(0), canvas.get_context("wgpu")
    context.configure(device=device, format="rgba8unorm-srgb")
    texture = device.create_texture(
        size=(32, 32, 1), mip_level_count=levels, format="rgba8unorm", usage="TEXTURE_BINDING|COPY_DST"
    )
    for level in range(levels):
        side = 32 >> level
        texels = rng.integers(0, 256, (side, side, 4), np.uint8) | np.array([0, 0, 0, 255], np.uint8)
        device.queue.write_texture(
            {"texture": texture, "mip_level": level, "origin": (0, 0, 0)},
            texels,
            {"offset": 0, "bytes_per_row": 4 * side},
            (side, side, 1),
        )
    corners = np.array(
        [(x, y, z, uv_scale * (x + z), uv_scale * y) for x in (-0.5, 0.5) for y in (-0.5, 0.5) for z in (-0.5, 0.5)],
        np.float32,
    )
    quads = np.array([(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)], np.uint32)
    vertices = device.create_buffer_with_data(data=corners, usage=wgpu.BufferUsage.VERTEX)
    indices = device.create_buffer_with_data(
        data=np.ascontiguousarray(quads[:, [0, 1, 2, 0, 2, 3]]), usage=wgpu.BufferUsage.INDEX
    )
    matrix = np.array([(0.8, 0.3, 0.2, 0.2), (0, 0.9, -0.2, -0.2), (0.6, -0.3, -0.3, -0.4), (0, 0, 0.5, 1)], np.float32)
    module = device.create_shader_module(code=TEXTURED)
    attributes = [
        {"format": "float32x3", "offset": 0, "shader_location": 1},
        {"format": "float32x2", "offset": 12, "shader_location": 5},
    ]
    pipeline = device.create_render_pipeline(
        layout=wgpu.AutoLayoutMode.auto,
        vertex={"module": module, "buffers": [{"array_stride": 20, "attributes": attributes}]},
        primitive={
            "topology": wgpu.PrimitiveTopology.triangle_list,
            "front_face": wgpu.FrontFace.ccw,
            "cull_mode": wgpu.CullMode.none,
        },
        depth_stencil=DEPTH_TEST,
        fragment={"module": module, "targets": [{"format": "rgba8unorm-srgb"}]},
    )
    sampler = device.create_sampler(
        min_filter="linear", mipmap_filter="linear", address_mode_u="repeat", address_mode_v="mirror-repeat"
    )
    resources = (
        texture.create_view(),
        sampler,
        {"buffer": device.create_buffer_with_data(data=matrix, usage=wgpu.BufferUsage.UNIFORM)},
    )
    group = device.create_bind_group(
        layout=pipeline.get_bind_group_layout(0),
        entries=[{"binding": n, "resource": r} for n, r in enumerate(resources)],
    )

    def draw():
        encoder = device.create_command_encoder()
        color = {
            "view": context.get_current_texture().create_view(),
            "clear_value": (0, 0, 0, 1),
            "load_op": "clear",
            "store_op": "store",
        }
        render = encoder.begin_render_pass(
            color_attachments=[color], depth_stencil_attachment=depth_attachment(wgpu, device)
        )
        render.set_pipeline(pipeline)
        render.set_index_buffer(indices, wgpu.IndexFormat.uint32)
        render.set_vertex_buffer(0, vertices)
        render.set_bind_group(0, group, [], 0, 99)
        render.draw_indexed(36, 1, 0, 0, 0)
        render.end()
        device.queue.submit([encoder.finish()])

    canvas.request_draw(draw)


def textured_cube_with_depth(wgpu, device, canvas):
    textured(wgpu, device, canvas, 1, 0.2)


def mipmaps(wgpu, device, canvas):
    textured(wgpu, device, canvas, 6, 4)


ALL = compute, triangle, textured_cube_with_depth, msaa, instancing, indirect, bundles, mipmaps, occlusion, blending
