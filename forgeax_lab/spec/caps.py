"""What an adapter is and what a device can do, as values."""

from dataclasses import dataclass
from typing import Any, Literal

from .presentation import Presentable

BackendKind = Literal["wgpu-native", "wgpu-gl", "webgpu", "null"]
# What compiles WGSL: naga for Vulkan, Metal or DX12, naga for OpenGL, a browser, or nothing.
Compiler = Literal["naga", "naga-glsl", "browser"] | None
RayQueryReason = Literal["backend-has-no-ray-query", "adapter-lacks-feature"]


@dataclass(frozen=True)
class AdapterInfo:
    """Who made an adapter and how it is driven. `defect` names a known fault that makes results wrong."""

    device: str
    vendor: str = ""
    architecture: str = ""
    description: str = ""
    adapter_type: str = "Unknown"
    backend_type: str = ""
    defect: str | None = None

    @property
    def software(self) -> bool:
        return self.adapter_type == "CPU"

    @property
    def summary(self) -> str:
        marks = [*(["software, on the CPU"] if self.software else []), *(["DEFECTIVE"] if self.defect else [])]
        return f"{self.device} via {self.backend_type}" + "".join(f" [{mark}]" for mark in marks)

    def __getitem__(self, name: str) -> Any:
        return getattr(self, name)


@dataclass(frozen=True)
class RayQueryCaps:
    """Ray-query support and its limits, or the reason why there is none. It is true when supported."""

    supported: bool
    reason: RayQueryReason | None = None
    implementation: Literal["compute"] | None = None
    max_blas_geometry_count: int = 0
    max_blas_primitive_count: int = 0
    max_tlas_instance_count: int = 0
    max_acceleration_structures_per_shader_stage: int = 0

    def __bool__(self) -> bool:
        return self.supported


@dataclass(frozen=True, repr=False)
class Caps(Presentable):
    """What a device can do. Gate on these, never on the backend's name."""

    backend_kind: BackendKind
    stub: bool
    software: bool
    compute: bool
    indirect_drawing: bool
    first_instance_indirect: bool
    storage_buffer: bool
    storage_texture: bool
    timestamp_query: bool
    timestamp_period_nanoseconds: float | None
    texture_compression_bc: bool
    texture_compression_etc2: bool
    texture_compression_astc: bool
    rgba16float_renderable: bool
    rg11b10ufloat_renderable: bool
    float32_filterable: bool
    max_color_attachments: int
    texture_import: bool
    external_texture: bool
    ray_query: RayQueryCaps
    multi_draw_indirect: bool = False
    push_constants: bool = False
    texture_binding_array: bool = False
