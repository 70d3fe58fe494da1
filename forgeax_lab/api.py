"""Every public name but those of the notebook's widgets, which take longer to load."""

from .backends.null import Null
from .backends.stub import Profile, Stub
from .interop.video import Video
from .lab.buffer import Buffer
from .lab.device import Device
from .lab.diff import Diff, diff
from .lab.encoder import Encoder
from .lab.kernel import Kernel
from .lab.measure import compare, load_timing, measure, measure_async
from .lab.pipeline import Pipeline
from .lab.sessions import (
    Session,
    default_session,
    device,
    device_async,
    enumerate_adapters,
    request_adapter,
    request_adapter_async,
)
from .lab.structures import Blas, Tlas
from .lab.sweep import sweep
from .lab.tapes import Tape, load_tape
from .lab.texture import Texture
from .lab.world import World
from .mesh.camera import OrbitCamera
from .mesh.files import load_mesh
from .mesh.mesh import Mesh
from .mesh.transforms import look_at, perspective, rotation, scaling, translation
from .mesh.vertex_layout import derive_vertex_buffer_layout
from .rays.hits import AllHits, Hits
from .rays.seam import WorldHits, world_traversal_wgsl
from .rhi.adapter import Adapter
from .rhi.bind_group import BindGroup
from .rhi.bundle import RenderBundle, RenderBundleEncoder
from .rhi.compute_pass import ComputePassEncoder
from .rhi.encoder import CommandBuffer, CommandEncoder
from .rhi.imports import ExternalTexture
from .rhi.instances import Instance
from .rhi.layout import BindGroupLayout, PipelineLayout
from .rhi.pipeline import ComputePipeline
from .rhi.promise import Fence, Promise
from .rhi.query import QuerySet
from .rhi.queue import Queue
from .rhi.render_pass import RenderPassEncoder
from .rhi.render_pipeline import RenderPipeline
from .rhi.shader import ShaderModule
from .rhi.texture import Sampler, TextureView
from .spec.enums import (
    AddressMode,
    AutoLayoutMode,
    BlendFactor,
    BlendOperation,
    BufferBindingType,
    BufferMapState,
    CanvasAlphaMode,
    CompareFunction,
    CullMode,
    FeatureName,
    FilterMode,
    FrontFace,
    IndexFormat,
    LoadOp,
    MipmapFilterMode,
    PowerPreference,
    PrimitiveTopology,
    QueryType,
    SamplerBindingType,
    StencilOperation,
    StorageTextureAccess,
    StoreOp,
    TextureAspect,
    TextureDimension,
    TextureFormat,
    TextureSampleType,
    TextureViewDimension,
    VertexFormat,
    VertexStepMode,
)
from .spec.errors import (
    ErrorCode,
    Outcome,
    RhiError,
    RhiWarning,
    SessionError,
    ShaderFault,
    TapeError,
    TimingError,
    VideoError,
    attempt,
)
from .spec.flags import BufferUsage, ColorWrite, MapMode, ShaderStage, TextureUsage
from .tape.replay import Replay
from .timing.compare import Comparison
from .timing.frames import FrameTiming
from .timing.observer import observer_cost
from .timing.passes import PassTimer, Receipt
from .timing.result import Timing
from .timing.sampler import Case
from .timing.sweep import Sweep
from .wgsl.reflection import reflect
from .workloads import clustered, conformance, course, illumination, splats
from .workloads.counters import diagnose_counters

__all__ = [
    "Adapter",
    "AddressMode",
    "AllHits",
    "AutoLayoutMode",
    "BindGroup",
    "BindGroupLayout",
    "Blas",
    "BlendFactor",
    "BlendOperation",
    "Buffer",
    "BufferBindingType",
    "BufferMapState",
    "BufferUsage",
    "CanvasAlphaMode",
    "Case",
    "ColorWrite",
    "CommandBuffer",
    "CommandEncoder",
    "CompareFunction",
    "Comparison",
    "ComputePassEncoder",
    "ComputePipeline",
    "CullMode",
    "Device",
    "Diff",
    "Encoder",
    "ErrorCode",
    "ExternalTexture",
    "FeatureName",
    "Fence",
    "FilterMode",
    "FrameTiming",
    "FrontFace",
    "Hits",
    "IndexFormat",
    "Instance",
    "Kernel",
    "LoadOp",
    "MapMode",
    "Mesh",
    "MipmapFilterMode",
    "Null",
    "OrbitCamera",
    "Outcome",
    "PassTimer",
    "Pipeline",
    "PipelineLayout",
    "PowerPreference",
    "PrimitiveTopology",
    "Profile",
    "Promise",
    "QuerySet",
    "QueryType",
    "Queue",
    "Receipt",
    "RenderBundle",
    "RenderBundleEncoder",
    "RenderPassEncoder",
    "RenderPipeline",
    "Replay",
    "RhiError",
    "RhiWarning",
    "Sampler",
    "SamplerBindingType",
    "Session",
    "SessionError",
    "ShaderFault",
    "ShaderModule",
    "ShaderStage",
    "StencilOperation",
    "StorageTextureAccess",
    "StoreOp",
    "Stub",
    "Sweep",
    "Tape",
    "TapeError",
    "Texture",
    "TextureAspect",
    "TextureDimension",
    "TextureFormat",
    "TextureSampleType",
    "TextureUsage",
    "TextureView",
    "TextureViewDimension",
    "Timing",
    "TimingError",
    "Tlas",
    "VertexFormat",
    "VertexStepMode",
    "Video",
    "VideoError",
    "World",
    "WorldHits",
    "attempt",
    "clustered",
    "compare",
    "conformance",
    "course",
    "default_session",
    "derive_vertex_buffer_layout",
    "device",
    "device_async",
    "diagnose_counters",
    "diff",
    "enumerate_adapters",
    "illumination",
    "load_mesh",
    "load_tape",
    "load_timing",
    "look_at",
    "measure",
    "measure_async",
    "observer_cost",
    "perspective",
    "reflect",
    "request_adapter",
    "request_adapter_async",
    "rotation",
    "scaling",
    "splats",
    "sweep",
    "translation",
    "world_traversal_wgsl",
]
