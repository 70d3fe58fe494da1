"""Every public name. Each loads on first use."""

from . import course
from .backends.null import Null
from .backends.stub import Profile, Stub
from .display.canvas.canvas import Canvas
from .display.canvas.controls import Controls
from .evidence import clustered, conformance
from .evidence.counters import diagnose_counters
from .examples import illumination, splats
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
from .rhi import (
    Adapter,
    BindGroup,
    BindGroupLayout,
    CommandBuffer,
    CommandEncoder,
    ComputePassEncoder,
    ComputePipeline,
    ExternalTexture,
    Fence,
    Instance,
    PipelineLayout,
    Promise,
    QuerySet,
    Queue,
    RenderBundle,
    RenderBundleEncoder,
    RenderPassEncoder,
    RenderPipeline,
    Sampler,
    ShaderModule,
    TextureView,
)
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
from .timing.stopwatch import Case
from .timing.sweep import Sweep
from .wgsl.reflection import reflect
