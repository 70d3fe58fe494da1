"""Random calls as data. A `Ref` stands for the same object on each of the two devices."""

from typing import NamedTuple

import numpy as np

import forgeax_lab as fx

from ..support.shaders import FILL, INCREMENT, POINTS, STEP, TRIANGLE

SAMPLED = """
@group(0) @binding(0) var image: texture_2d<f32>; @group(0) @binding(1) var how: sampler;
@vertex fn corner(@builtin(vertex_index) i: u32) -> @builtin(position) vec4f { return vec4(f32(i), f32(i % 2), 0, 1); }
@fragment fn shade() -> @location(0) vec4f { return textureSample(image, how, vec2(0.5)); }"""
STORED = """
@group(0) @binding(0) var image: texture_storage_2d<rgba8unorm, write>;
@group(1) @binding(0) var source: texture_2d<f32>;
@compute @workgroup_size(1) fn main() { textureStore(image, vec2(0), textureLoad(source, vec2(0), 0)); }"""
TRACED = """enable wgpu_ray_query;
@group(0) @binding(0) var world: acceleration_structure;
@compute @workgroup_size(1) fn main() {
    var q: ray_query; rayQueryInitialize(&q, world, RayDesc(0, 255, 0, 9, vec3(0), vec3(1))); rayQueryProceed(&q);
}"""
ZEROING = INCREMENT.replace("+= 1.0", "= 0.0"), STEP.replace("+ params.t", "* 0.0")
SHADERS = (*ZEROING, STORED, TRACED, TRIANGLE, POINTS, FILL, SAMPLED)
JUNK = (
    None,
    -1,
    0,
    3,
    2**32,
    2**64,
    1.5,
    float("nan"),
    "",
    "auto",
    True,
    (),
    [None],
    {},
    {"x": 1},
    b"ab",
    np.ones(2),
    np.int64(4),
    object(),
)
FORMATS = (
    ("rgba8unorm",) * 12
    + ("depth32float",) * 3
    + ("depth24plus-stencil8", "rgba8unorm-srgb", "r32float", "rg16sint", "stencil8", "bc1-rgba-unorm")
)


class Ref(NamedTuple):
    number: int


class Call(NamedTuple):
    target: Ref
    method: str
    arguments: tuple
    options: dict


DEVICE, QUEUE = Ref(0), Ref(1)


class Caller:
    """Mostly chooses what could work, given the null device's `objects`; sometimes spoils one argument."""

    def __init__(self, random, objects):
        self.random, self.objects = random, objects

    def one(self, *choices):
        return self.random.choice(choices)

    def maybe(self, chance):
        return self.random.random() < chance

    def pick(self, kinds, fits=lambda handle: True):
        found = [n for n, handle in self.objects.items() if getattr(handle, "_kind", None) in kinds.split()]
        good = [
            n for n in found if not any(r.is_destroyed for r in self.objects[n]._resources) and fits(self.objects[n])
        ]
        found = good if self.maybe(0.96) else found
        if not found:
            raise LookupError(kinds)
        return Ref(self.random.choice(found if self.maybe(0.4) else found[-4:]))

    def get(self, ref):
        return self.objects[ref.number]

    def some(self, **options):
        return {key: value for key, value in options.items() if self.maybe(0.15)}

    def buffer(self, usage):
        return self.pick("Buffer", lambda buffer: buffer.usage & fx.BufferUsage[usage])

    def offset(self):
        return self.one(0, 0, 0, 0, 0, 0, 256, 256, 4, 8, 2, 1024)

    def size(self):
        return self.one(None, None, 16, 16, 64, 256, 4, 0, 6, 4096)

    def extent(self):
        return self.one(
            (4, 4, 1), (4, 4, 1), (4, 4, 1), (4, 4, 6), (8, 8, 1), (4, 1, 1), (1, 1, 1), (0, 4, 1), (4, 4, 2)
        )

    def make(self):
        while True:
            try:
                recording = self.maybe(0.55) and any(getattr(o, "_encoder", None) for o in self.objects.values())
                name = self.random.choice(PASS_MAKERS if recording else MAKERS)
                target, method, arguments, options = getattr(self, name)()
                if self.maybe(0.06):
                    arguments, options = self.spoil((list(arguments), options), 0)
                return Call(target, method, tuple(arguments), options)
            except LookupError:
                continue

    def spoil(self, value, depth):
        """Replace one part with junk or with any other handle. The call's own shape stays."""
        if isinstance(value, dict) and value and (depth < 2 or self.maybe(0.8)):
            key = self.random.choice(list(value))
            return {**value, key: self.spoil(value[key], 2)}
        if isinstance(value, (list, tuple)) and not isinstance(value, Ref) and value and (depth < 2 or self.maybe(0.8)):
            at = self.random.randrange(len(value))
            return [self.spoil(item, depth + 1) if n == at else item for n, item in enumerate(value)]
        if depth < 2:
            return value
        return self.one(*JUNK) if self.maybe(0.7) else Ref(self.random.choice(list(self.objects)))

    def make_buffer(self):
        if self.maybe(0.2):  # only zeros can be written to indirect arguments, or a draw might last for hours
            return DEVICE, "create_buffer_with_data", (), {"data": np.arange(128, dtype="u4") % 4, "usage": 0x5F4}
        usage = self.one(0x6FC, 0x6FC, 0x6FC, 0x9, 0x6, self.random.randrange(0x800) & ~0x100)
        if self.maybe(0.25):
            return DEVICE, "create_buffer_with_data", (), {"data": self.data(), "usage": usage}
        return (
            DEVICE,
            "create_buffer",
            (),
            {"size": self.one(1024, 1024, 8192, 64, 6, 0), "usage": usage, **self.some(mapped_at_creation=True)},
        )

    def data(self):
        return self.one(
            bytes(64),
            bytes(1024),
            np.arange(12, dtype="u4") % 4,
            np.linspace(0, 1, 12).reshape(4, 3),
            np.arange(4, dtype="u2"),
            b"abc",
        )

    def make_texture(self):
        format = self.one(*FORMATS)
        options = self.some(
            mip_level_count=self.one(2, 3, 9),
            sample_count=4,
            dimension=self.one("1d", "3d"),
            view_formats=["rgba8unorm-srgb"],
        )
        usage = self.one(0x17, 0x17, 0x17, 0x1F, self.random.randrange(32))
        return DEVICE, "create_texture", (), {"size": self.extent(), "format": format, "usage": usage, **options}

    def make_view(self):
        options = self.some(
            dimension=self.one(*fx.TextureViewDimension),
            aspect=self.one(*fx.TextureAspect),
            base_mip_level=1,
            mip_level_count=1,
            base_array_layer=1,
            array_layer_count=self.one(1, 6),
            format=self.one(*FORMATS),
            usage=self.one(4, 8, 16, 1),
        )
        return self.pick("Texture"), "create_view", (), options

    def make_sampler(self):
        return (
            DEVICE,
            "create_sampler",
            (),
            self.some(mag_filter="linear", compare="less", max_anisotropy=self.one(0, 4), lod_min_clamp=40),
        )

    def make_queries(self):
        return DEVICE, "create_query_set", (), {"type": "occlusion", "count": self.one(1, 4, 4, 0, 5000)}

    def make_shader(self):
        return DEVICE, "create_shader_module", (), {"code": self.one(*SHADERS)}

    def make_group_layout(self):
        def entry(binding):
            kind = self.one(
                {
                    "buffer": {
                        "type": self.one(*fx.BufferBindingType),
                        **self.some(has_dynamic_offset=True, min_binding_size=16),
                    }
                },
                {"buffer": {"type": self.one("storage", "uniform"), "has_dynamic_offset": self.maybe(0.5)}},
                {
                    "texture": self.some(
                        sample_type=self.one(*fx.TextureSampleType), view_dimension="cube", multisampled=True
                    )
                },
                {"sampler": self.some(type=self.one(*fx.SamplerBindingType))},
                {
                    "storage_texture": {
                        "format": self.one(*FORMATS),
                        **self.some(access="read-write", view_dimension="cube"),
                    }
                },
                {"acceleration_structure": {}},
            )
            return {"binding": binding, "visibility": self.one(6, 6, 6, 7, 4, 0), **kind}

        return (
            DEVICE,
            "create_bind_group_layout",
            (),
            {"entries": [entry(n) for n in self.one([0], [0], [0], [0, 1], [], [0, 0])]},
        )

    def make_pipeline_layout(self):
        return (
            DEVICE,
            "create_pipeline_layout",
            (),
            {"bind_group_layouts": [self.pick("BindGroupLayout") for _ in range(self.one(1, 1, 2, 0, 5))]},
        )

    def layout(self):
        return "auto" if self.maybe(0.7) else self.pick("PipelineLayout")

    def make_compute_pipeline(self):
        module = self.pick("ShaderModule", lambda module: "main" in module.entry_points)
        return DEVICE, "create_compute_pipeline", (), {"layout": self.layout(), "compute": {"module": module}}

    def make_render_pipeline(self):
        module = self.pick("ShaderModule", lambda module: "shade" in module.entry_points)
        attribute = {
            "format": self.one("float32x2", "float32x2", "unorm8x4", "uint32"),
            "offset": self.one(0, 0, 0, 2, 8),
            "shader_location": 0,
        }
        buffer = {
            "array_stride": self.one(8, 8, 16, 0, 6),
            "attributes": [attribute],
            **self.some(step_mode="instance"),
        }
        part = {"src_factor": self.one(*fx.BlendFactor), **self.some(operation="max")}
        target = {
            "format": self.one(*FORMATS[:12], *FORMATS),
            **self.some(blend={"color": part, "alpha": {}}, write_mask=0),
        }
        depth = {
            "format": self.one(*FORMATS[11:18]),
            **self.some(depth_write_enabled=True, stencil_front={"pass_op": "replace"}, depth_bias=1),
        }
        options = self.some(
            primitive={"topology": self.one(*fx.PrimitiveTopology), **self.some(strip_index_format="uint16")},
            depth_stencil=depth,
            multisample={"count": self.one(4, 4, 2), **self.some(alpha_to_coverage_enabled=True)},
        )
        stages = {
            "vertex": {"module": module, "buffers": [buffer] * (self.get(module).code == POINTS or self.maybe(0.1))}
        }
        stages["fragment"] = (
            {"module": module, "targets": [target] * self.one(1, 1, 1, 1, 1, 0, 2)} if self.maybe(0.95) else None
        )
        return DEVICE, "create_render_pipeline", (), {"layout": self.layout(), **stages, **options}

    def get_layout(self):
        return self.pick("ComputePipeline RenderPipeline"), "get_bind_group_layout", (self.one(0, 0, 0, 1),), {}

    def make_group(self):
        def resource(slot):
            if slot.kind != "buffer":
                return self.pick(
                    {"sampler": "Sampler", "acceleration_structure": "Tlas"}.get(slot.kind, "TextureView Texture")
                )
            buffer = self.buffer("UNIFORM" if slot.is_uniform else "STORAGE")
            return buffer if self.maybe(0.6) else {"buffer": buffer, "offset": self.offset(), "size": self.size()}

        layout = self.pick("BindGroupLayout")
        entries = [{"binding": n, "resource": resource(slot)} for n, slot in self.get(layout)._slots.items()]
        return DEVICE, "create_bind_group", (), {"layout": layout, "entries": entries}

    def make_structure(self):
        if self.maybe(0.5):
            return DEVICE, "create_tlas", (), {"max_instances": self.one(2, 2, 40, 0)}
        geometry = {
            "vertex_count": self.one(3, 3, 6, 900, 4),
            **self.some(index={"format": self.one(*fx.IndexFormat), "count": 3}),
        }
        return DEVICE, "create_blas", (), {"geometries": [geometry]}

    def make_encoder(self):
        if self.maybe(0.7):
            return DEVICE, "create_command_encoder", (), {}
        options = self.some(
            depth_stencil_format=self.one(*FORMATS[11:]), sample_count=4, depth_read_only=True, stencil_read_only=True
        )
        return DEVICE, "create_render_bundle_encoder", (), {"color_formats": [self.one(*FORMATS)], **options}

    def encoder(self):
        return self.pick("CommandEncoder", lambda encoder: encoder._recording.state == "open" and not encoder._pass)

    def begin_pass(self):
        if self.maybe(0.4):
            return self.encoder(), "begin_compute_pass", (), {}
        view = self.pick("TextureView", lambda view: view._format.is_color and view._usage & 16)
        color = {
            "view": view,
            "load_op": self.one(*fx.LoadOp),
            "store_op": self.one(*fx.StoreOp),
            **self.some(clear_value=(1, 0, 2, -1)),
        }
        options = {"color_attachments": [color] * self.one(1, 1, 1, 1, 1, 1, 0, 2)}
        if self.maybe(0.9 if self.get(view).dimension == "3d" else 0.02):
            color["depth_slice"] = self.one(0, 0, 7)
        if self.maybe(0.7 if self.get(view).texture.sample_count > 1 else 0.02):
            color["resolve_target"] = self.pick("TextureView", lambda view: view.texture.sample_count == 1)
        if self.maybe(0.25):
            depth = {
                "view": self.pick("TextureView", lambda view: not view._format.is_color),
                "depth_clear_value": self.one(1, 1, 0, 2),
            }
            for aspect in ("depth", "stencil"):
                ops = {f"{aspect}_load_op": self.one(*fx.LoadOp), f"{aspect}_store_op": "store"}
                depth |= self.one(ops, ops, ops, {f"{aspect}_read_only": True}, {})
            options["depth_stencil_attachment"] = depth
        if self.maybe(0.3):
            options["occlusion_query_set"] = self.pick("QuerySet")
        return self.encoder(), "begin_render_pass", (), options

    def texels(self):
        return {
            "texture": self.pick("Texture"),
            **self.some(mip_level=1, origin=self.one((0, 0, 1), (1, 1, 0)), aspect=self.one(*fx.TextureAspect)),
        }

    def rows(self):
        return {
            "bytes_per_row": self.one(256, 256, 256, 256, 16, 0, None),
            **self.some(offset=self.offset(), rows_per_image=self.one(0, 4, 5)),
        }

    def copy(self):
        method, arguments = self.one(
            lambda: ("clear_buffer", (self.buffer("COPY_DST"), self.offset(), self.size())),
            lambda: (
                "copy_buffer_to_buffer",
                (self.buffer("COPY_SRC"), self.offset(), self.buffer("COPY_DST"), self.offset(), self.size()),
            ),
            lambda: (
                "copy_buffer_to_texture",
                ({"buffer": self.buffer("COPY_SRC"), **self.rows()}, self.texels(), self.extent()),
            ),
            lambda: (
                "copy_texture_to_buffer",
                (self.texels(), {"buffer": self.buffer("COPY_DST"), **self.rows()}, self.extent()),
            ),
            lambda: ("copy_texture_to_texture", (self.texels(), self.texels(), self.extent())),
            lambda: (
                "resolve_query_set",
                (
                    self.pick("QuerySet"),
                    self.one(0, 0, 1),
                    self.one(1, 1, 0, 4),
                    self.buffer("QUERY_RESOLVE"),
                    self.offset(),
                ),
            ),
        )()
        return self.encoder(), method, arguments, {}

    def build(self):
        blas = self.pick("Blas")
        geometry = {
            "vertex_buffer": self.buffer("BLAS_INPUT"),
            **self.some(vertex_stride=self.one(16, 8), first_vertex=1),
        }
        if self.get(blas)._descriptor["geometries"][0]["index"]:
            geometry["index"] = {"buffer": self.buffer("BLAS_INPUT"), **self.some(first_index=1)}
        instances = [{"blas": blas, "transform": np.eye(4), **self.some(mask=self.one(0, 256))}] * self.one(1, 1, 0, 3)
        entries = (
            [{"blas": blas, "geometries": [geometry]}] * self.maybe(0.8),
            [{"tlas": self.pick("Tlas"), "instances": instances}] * self.maybe(0.8),
        )
        return self.encoder(), "build_acceleration_structures", entries, {}

    def finish(self):
        return (
            self.pick(
                "CommandEncoder RenderBundleEncoder", lambda e: e._recording.state == "open" and len(e._commands) > 3
            ),
            "finish",
            (),
            {},
        )

    def submit(self):
        return (
            QUEUE,
            "submit",
            (
                [
                    self.pick(
                        "CommandBuffer", lambda c: c._recording.state == "finished" and not c._recording.destroyed()
                    )
                    for _ in range(self.one(1, 1, 1, 2))
                ],
            ),
            {},
        )

    def transfer(self):
        method, arguments = self.one(
            lambda: (
                "write_buffer",
                (self.buffer("COPY_DST"), self.offset(), self.data(), self.one(0, 0, 0, 4), self.size()),
            ),
            lambda: ("read_buffer", (self.pick("Buffer"), self.offset(), self.size())),
            lambda: ("write_texture", (self.texels(), self.data(), self.rows(), self.extent())),
            lambda: ("read_texture", (self.texels(), self.rows(), self.extent())),
            lambda: ("on_submitted_work_done_sync", ()),
        )()
        return QUEUE, method, arguments, {}

    def map(self):
        mapping = (self.one("READ", "WRITE"), self.offset(), self.size())
        call = self.one(
            ("map_sync", mapping),
            ("map_sync", mapping),
            ("unmap", ()),
            ("unmap", ()),
            ("read_mapped", mapping[1:]),
            ("write_mapped", (self.data(),)),
        )
        return self.pick("Buffer", lambda buffer: buffer.usage & 3 or buffer.map_state != "unmapped"), *call, {}

    def destroy(self):
        return self.pick("Buffer Texture QuerySet Blas Tlas"), "destroy", (), {}

    def show(self):
        return Ref(self.random.choice(list(self.objects))), "__repr__", (), {}

    def recorder(self, kinds="ComputePassEncoder RenderPassEncoder RenderBundleEncoder"):
        return self.pick(kinds, lambda r: r._recording.state == "open" and getattr(r, "_encoder", True))

    def advance(self):
        """The next thing that a pass needs, which leads deep enough to draw and dispatch."""
        target = self.recorder()
        recorder = self.get(target)
        pipeline, computes = recorder._pipeline, recorder._kind == "ComputePassEncoder"
        if pipeline is None or self.maybe(0.1):
            fits = lambda p: computes or p._targets == recorder._targets  # noqa: E731
            return target, "set_pipeline", (self.pick("ComputePipeline" if computes else "RenderPipeline", fits),), {}
        for index in pipeline._required:
            key, bound = pipeline._layout._groups[index]._key, recorder._groups[index]
            if bound is None or bound._layout._key != key or self.maybe(0.2):
                group = self.pick("BindGroup", lambda group, key=key: group._layout._key == key)
                offsets = [self.offset() for _ in self.get(group)._dynamic]
                return target, "set_bind_group", (index, group, offsets)[: 2 + bool(offsets)], {}
        indirect = (self.buffer("INDIRECT"), self.offset())
        if computes:
            return (
                target,
                *self.one(
                    ("dispatch_workgroups", (self.one(1, 2, 0, 70_000), 1)), ("dispatch_workgroups_indirect", indirect)
                ),
                {},
            )
        if pipeline._vertex_slots and not recorder._vertex_sizes and self.maybe(0.8):
            return target, "set_vertex_buffer", (0, self.buffer("VERTEX")), {}
        if not recorder._index and self.maybe(0.4):
            return target, "set_index_buffer", (self.buffer("INDEX"), "uint32"), {}
        call = self.one(
            ("set_vertex_buffer", (self.one(0, 0, 0, 9), self.buffer("VERTEX"), self.offset(), self.size())),
            ("set_index_buffer", (self.buffer("INDEX"), self.one(*fx.IndexFormat), self.offset(), self.size())),
            ("draw", (self.one(3, 3, 0, 500), self.one(1, 1, 0, 200), self.one(0, 0, 1), self.one(0, 0, 1))),
            ("draw_indexed", (self.one(3, 3, 0, 500), 1, self.one(0, 1), self.one(0, 0, -1, 300))),
            (self.one("draw_indirect", "draw_indexed_indirect"), indirect),
            ("set_immediates", (self.one(0, 4, 2, 64), self.one([1], [], b"ab"))),
            *[
                (self.one("multi_draw_indirect", "multi_draw_indexed_indirect"), (*indirect, self.one(1, 2, 0, 500))),
                ("multi_draw_indirect_count", (*indirect, self.buffer("INDIRECT"), self.offset(), self.one(1, 0, 500))),
            ]
            * (recorder._kind == "RenderPassEncoder"),
        )
        return target, *call, {}

    def set_state(self):
        method, arguments = self.one(
            lambda: (
                "set_viewport",
                (self.one(0, -1, 1e5), 0, self.one(4, 0, -1, 9000), 4, self.one(0, 1), self.one(1, 0)),
            ),
            lambda: ("set_scissor_rect", (self.one(0, 1), 0, self.one(4, 1, 0), 1)),
            lambda: ("set_blend_constant", ((0, 1, 0, 1),)),
            lambda: ("set_stencil_reference", (self.one(1, 2**31),)),
            lambda: ("begin_occlusion_query", (self.one(0, 0, 1, 9),)),
            lambda: ("end_occlusion_query", ()),
            lambda: ("execute_bundles", ([self.pick("RenderBundle")] * self.one(1, 1, 2, 0),)),
        )()
        return self.recorder("RenderPassEncoder"), method, arguments, {}

    def annotate(self):
        target = self.recorder() if self.maybe(0.7) else self.encoder()
        if self.get(target)._debug_depth or self.maybe(0.2):
            return target, "pop_debug_group", (), {}
        return target, self.one("push_debug_group", "insert_debug_marker"), (self.one("näme", ""),), {}

    def end(self):
        target = self.recorder("ComputePassEncoder RenderPassEncoder")
        open_query = getattr(self.get(target), "_open_query", None) is not None and self.maybe(0.9)
        return (
            target,
            "end_occlusion_query" if open_query else "pop_debug_group" if self.get(target)._debug_depth else "end",
            (),
            {},
        )


MAKERS = (
    [name for name in vars(Caller) if name.startswith("make_")]
    + 2
    * [
        "make_encoder",
        "make_group",
        "make_group",
        "get_layout",
        "make_view",
        "begin_pass",
        "begin_pass",
        "copy",
        "copy",
        "copy",
        "build",
        "finish",
        "finish",
        "submit",
        "submit",
        "transfer",
        "transfer",
        "map",
        "advance",
        "make_render_pipeline",
    ]
    + ["destroy", "show", "annotate"]
)
PASS_MAKERS = ["advance"] * 20 + ["set_state"] * 3 + ["end"] * 2 + ["annotate"]
