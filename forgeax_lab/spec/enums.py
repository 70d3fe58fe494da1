"""WebGPU's enumerations. Members are strings, named as in wgpu-py: `TextureViewDimension.d2_array == "2d-array"`."""

import re
from collections.abc import Iterable
from enum import StrEnum
from typing import Any

from .formats import FORMATS, INDEX_BYTES, VERTEX_FORMATS

_words = str.split


def _enum(name: str, values: str | Iterable[str]) -> Any:
    words = values.split() if isinstance(values, str) else values
    members = {re.sub(r"^(\d)d", r"d\1", word).replace("-", "_"): word for word in words}
    return StrEnum(name, members)


AddressMode = _enum("AddressMode", "clamp-to-edge repeat mirror-repeat")
AutoLayoutMode = _enum("AutoLayoutMode", "auto")
BlendFactor = _enum(
    "BlendFactor",
    "zero one src one-minus-src src-alpha one-minus-src-alpha dst one-minus-dst dst-alpha one-minus-dst-alpha "
    "src-alpha-saturated constant one-minus-constant src1 one-minus-src1 src1-alpha one-minus-src1-alpha",
)
BlendOperation = _enum("BlendOperation", "add subtract reverse-subtract min max")
BufferBindingType = _enum("BufferBindingType", "uniform storage read-only-storage")
BufferMapState = _enum("BufferMapState", "unmapped pending mapped")
CanvasAlphaMode = _enum("CanvasAlphaMode", "opaque premultiplied")
CompareFunction = _enum("CompareFunction", "never less equal less-equal greater not-equal greater-equal always")
CullMode = _enum("CullMode", "none front back")
WEBGPU_FEATURES = _words(
    "core-features-and-limits depth-clip-control depth32float-stencil8 texture-compression-bc "
    "texture-compression-bc-sliced-3d texture-compression-etc2 texture-compression-astc "
    "texture-compression-astc-sliced-3d timestamp-query indirect-first-instance shader-f16 rg11b10ufloat-renderable "
    "bgra8unorm-storage float32-filterable float32-blendable clip-distances dual-source-blending subgroups "
    "texture-formats-tier1 texture-formats-tier2 primitive-index texture-component-swizzle"
)
NATIVE_FEATURES = _words(
    "shader-f64 shader-int64 shader-int64-atomic-min-max shader-int64-atomic-all-ops shader-float32-atomic "
    "texture-atomic texture-format-16bit-norm polygon-mode-line polygon-mode-point multi-draw-indirect "
    "multi-draw-indirect-count timestamp-query-inside-passes pipeline-statistics-query immediates "
    "norm16-filterable texture-binding-array"
)
FeatureName = _enum("FeatureName", WEBGPU_FEATURES + NATIVE_FEATURES)
FilterMode = _enum("FilterMode", "nearest linear")
FrontFace = _enum("FrontFace", "ccw cw")
IndexFormat = _enum("IndexFormat", INDEX_BYTES)
LoadOp = _enum("LoadOp", "load clear")
MipmapFilterMode = _enum("MipmapFilterMode", "nearest linear")
PipelineStatisticName = _enum(
    "PipelineStatisticName",
    "vertex-shader-invocations clipper-invocations clipper-primitives-out fragment-shader-invocations "
    "compute-shader-invocations",
)
PolygonMode = _enum("PolygonMode", "fill line point")
PowerPreference = _enum("PowerPreference", "low-power high-performance")
PrimitiveTopology = _enum("PrimitiveTopology", "point-list line-list line-strip triangle-list triangle-strip")
QueryType = _enum("QueryType", "occlusion timestamp pipeline-statistics")
SamplerBindingType = _enum("SamplerBindingType", "filtering non-filtering comparison")
StencilOperation = _enum(
    "StencilOperation", "keep zero replace invert increment-clamp decrement-clamp increment-wrap decrement-wrap"
)
StorageTextureAccess = _enum("StorageTextureAccess", "write-only read-only read-write atomic")
StoreOp = _enum("StoreOp", "store discard")
TextureAspect = _enum("TextureAspect", "all stencil-only depth-only")
TextureDimension = _enum("TextureDimension", "1d 2d 3d")
TextureFormat = _enum("TextureFormat", FORMATS)
TextureSampleType = _enum("TextureSampleType", "float unfilterable-float depth sint uint")
TextureViewDimension = _enum("TextureViewDimension", "1d 2d 2d-array cube cube-array 3d")
VertexFormat = _enum("VertexFormat", VERTEX_FORMATS)
VertexStepMode = _enum("VertexStepMode", "vertex instance")
