"""Every public name. Each loads on first use."""

from . import course as course
from .backends.null import Null as Null
from .backends.stub import Profile as Profile, Stub as Stub
from .display.canvas.canvas import Canvas as Canvas
from .display.canvas.controls import Controls as Controls
from .evidence import clustered as clustered, conformance as conformance
from .evidence.counters import diagnose_counters as diagnose_counters
from .examples import illumination as illumination, splats as splats
from .interop.video import Video as Video
from .lab.buffer import Buffer as Buffer
from .lab.device import Device as Device
from .lab.diff import Diff as Diff, diff as diff
from .lab.encoder import Encoder as Encoder
from .lab.kernel import Kernel as Kernel
from .lab.measure import (
    compare as compare,
    load_timing as load_timing,
    measure as measure,
    measure_async as measure_async,
)
from .lab.pipeline import Pipeline as Pipeline
from .lab.sessions import (
    Session as Session,
    default_session as default_session,
    device as device,
    device_async as device_async,
    enumerate_adapters as enumerate_adapters,
    request_adapter as request_adapter,
    request_adapter_async as request_adapter_async,
)
from .lab.steps import Steps as Steps
from .lab.structures import Blas as Blas, Tlas as Tlas
from .lab.sweep import sweep as sweep
from .lab.tapes import load_tape as load_tape
from .lab.texture import Texture as Texture
from .lab.world import World as World
from .mesh.camera import OrbitCamera as OrbitCamera
from .mesh.files import load_mesh as load_mesh
from .mesh.mesh import Mesh as Mesh
from .mesh.transforms import (
    look_at as look_at,
    orthographic as orthographic,
    perspective as perspective,
    rotation as rotation,
    scaling as scaling,
    translation as translation,
)
from .mesh.vertex_layout import derive_vertex_buffer_layout as derive_vertex_buffer_layout
from .rays.hits import AllHits as AllHits, Hits as Hits
from .rays.seam import WorldHits as WorldHits, world_traversal_wgsl as world_traversal_wgsl
from .rhi import (
    Adapter as Adapter,
    BindGroup as BindGroup,
    BindGroupLayout as BindGroupLayout,
    CommandBuffer as CommandBuffer,
    CommandEncoder as CommandEncoder,
    ComputePassEncoder as ComputePassEncoder,
    ComputePipeline as ComputePipeline,
    ExternalTexture as ExternalTexture,
    Fence as Fence,
    Instance as Instance,
    PipelineLayout as PipelineLayout,
    Promise as Promise,
    QuerySet as QuerySet,
    Queue as Queue,
    RenderBundle as RenderBundle,
    RenderBundleEncoder as RenderBundleEncoder,
    RenderPassEncoder as RenderPassEncoder,
    RenderPipeline as RenderPipeline,
    Sampler as Sampler,
    ShaderModule as ShaderModule,
    TextureView as TextureView,
)
from .spec.enums import (
    AddressMode as AddressMode,
    AutoLayoutMode as AutoLayoutMode,
    BlendFactor as BlendFactor,
    BlendOperation as BlendOperation,
    BufferBindingType as BufferBindingType,
    BufferMapState as BufferMapState,
    CanvasAlphaMode as CanvasAlphaMode,
    CompareFunction as CompareFunction,
    CullMode as CullMode,
    FeatureName as FeatureName,
    FilterMode as FilterMode,
    FrontFace as FrontFace,
    IndexFormat as IndexFormat,
    LoadOp as LoadOp,
    MipmapFilterMode as MipmapFilterMode,
    PipelineStatisticName as PipelineStatisticName,
    PolygonMode as PolygonMode,
    PowerPreference as PowerPreference,
    PrimitiveTopology as PrimitiveTopology,
    QueryType as QueryType,
    SamplerBindingType as SamplerBindingType,
    StencilOperation as StencilOperation,
    StorageTextureAccess as StorageTextureAccess,
    StoreOp as StoreOp,
    TextureAspect as TextureAspect,
    TextureDimension as TextureDimension,
    TextureFormat as TextureFormat,
    TextureSampleType as TextureSampleType,
    TextureViewDimension as TextureViewDimension,
    VertexFormat as VertexFormat,
    VertexStepMode as VertexStepMode,
)
from .spec.errors import (
    ErrorCode as ErrorCode,
    Outcome as Outcome,
    RhiError as RhiError,
    RhiWarning as RhiWarning,
    SessionError as SessionError,
    ShaderFault as ShaderFault,
    TapeError as TapeError,
    TimingError as TimingError,
    VideoError as VideoError,
    attempt as attempt,
)
from .spec.flags import (
    BufferUsage as BufferUsage,
    ColorWrite as ColorWrite,
    MapMode as MapMode,
    ShaderStage as ShaderStage,
    TextureUsage as TextureUsage,
)
from .tape.replay import Replay as Replay
from .tape.tape import Tape as Tape
from .timing.compare import Comparison as Comparison
from .timing.frames import FrameTiming as FrameTiming
from .timing.observer import observer_cost as observer_cost
from .timing.passes import PassTimer as PassTimer, Receipt as Receipt
from .timing.result import Timing as Timing
from .timing.stopwatch import Case as Case
from .timing.sweep import Sweep as Sweep
from .wgsl.reflection import reflect as reflect

__version__: str
