"""The fields of every descriptor, as data.

A schema maps each key to `(kind, default)`. A kind is one of the words below, an enum or flag class, a tuple of
allowed values, a `Ref`, a `Many`, or another schema.
"""

from dataclasses import dataclass
from typing import Any

from . import enums as e
from .flags import BufferUsage, ColorWrite, ShaderStage, TextureUsage

REQUIRED: Any = object()
U32, I32, U64, REAL, BOOL, TEXT = "u32", "i32", "u64", "real", "bool", "text"
EXTENT, ORIGIN, COLOR, CONSTANTS, ANY = "extent", "origin", "color", "constants", "any"


class Schema(dict[str, tuple[Any, Any]]):
    """Keys with their kinds and defaults. Schemas compare by identity."""

    __hash__ = object.__hash__  # type: ignore[assignment]
    __eq__ = object.__eq__

    def __init__(self, **fields: tuple[Any, Any]) -> None:
        super().__init__(fields)


@dataclass(frozen=True)
class Ref:
    """A live handle of this kind, from the same device."""

    kind: str


@dataclass(frozen=True)
class Many:
    """A list of `kind`, in which None may stand for an unused slot if `holes`. `trims` drops those at its end."""

    kind: Any
    holes: bool = False
    trims: bool = False


FieldKind = str | tuple[str, ...] | type | Ref | Many | Schema


def _slots(kind: FieldKind) -> Many:
    return Many(kind, holes=True, trims=True)


class Fields(dict[str, Any]):
    """A checked descriptor. It holds only the keys that were given; reading an absent one gives its default."""

    schema: Schema
    lowered: Any = None  # a backend's own form of it, for one that is used again and again

    def __missing__(self, key: str) -> Any:
        return self.schema[key][1]


def fields(schema: Schema, **given: object) -> Fields:
    """A descriptor made of values that are known to be right."""
    made = Fields(given)
    made.schema = schema
    return made


def _defaulted(**members: tuple[Any, Any]) -> tuple[Schema, Fields]:
    schema = Schema(**members)
    return schema, fields(schema)


_LABEL = (TEXT, "")
LABELLED = Schema(label=_LABEL)

ADAPTER = Schema(
    backend=(ANY, None),
    adapter=(ANY, None),
    power_preference=(e.PowerPreference, "high-performance"),
    force_fallback_adapter=(BOOL, False),
    canvas=(ANY, None),
)
DEVICE = Schema(
    label=_LABEL,
    required_features=(Many(e.FeatureName), ()),
    required_limits=(ANY, {}),
    default_queue=(LABELLED, None),
)
BUFFER = Schema(label=_LABEL, size=(U64, REQUIRED), usage=(BufferUsage, REQUIRED), mapped_at_creation=(BOOL, False))
BUFFER_WITH_DATA = Schema(label=_LABEL, data=(ANY, REQUIRED), usage=(BufferUsage, REQUIRED))
TEXTURE = Schema(
    label=_LABEL,
    size=(EXTENT, REQUIRED),
    mip_level_count=(U32, 1),
    sample_count=(U32, 1),
    dimension=(e.TextureDimension, "2d"),
    format=(e.TextureFormat, REQUIRED),
    usage=(TextureUsage, REQUIRED),
    view_formats=(Many(e.TextureFormat), ()),
)
TEXTURE_VIEW = Schema(
    label=_LABEL,
    format=(e.TextureFormat, None),
    dimension=(e.TextureViewDimension, None),
    usage=(TextureUsage, 0),
    aspect=(e.TextureAspect, "all"),
    base_mip_level=(U32, 0),
    mip_level_count=(U32, None),
    base_array_layer=(U32, 0),
    array_layer_count=(U32, None),
    swizzle=(TEXT, "rgba"),
)
SAMPLER = Schema(
    label=_LABEL,
    address_mode_u=(e.AddressMode, "clamp-to-edge"),
    address_mode_v=(e.AddressMode, "clamp-to-edge"),
    address_mode_w=(e.AddressMode, "clamp-to-edge"),
    mag_filter=(e.FilterMode, "nearest"),
    min_filter=(e.FilterMode, "nearest"),
    mipmap_filter=(e.MipmapFilterMode, "nearest"),
    lod_min_clamp=(REAL, 0.0),
    lod_max_clamp=(REAL, 32.0),
    compare=(e.CompareFunction, None),
    max_anisotropy=(U32, 1),
)
SHADER_MODULE = Schema(label=_LABEL, code=(TEXT, REQUIRED), compilation_hints=(ANY, ()))
EXTERNAL_TEXTURE = Schema(label=_LABEL, source=(ANY, REQUIRED), color_space=(("srgb", "display-p3"), "srgb"))
QUERY_SET = Schema(
    label=_LABEL, type=(e.QueryType, REQUIRED), count=(U32, REQUIRED), statistics=(Many(e.PipelineStatisticName), ())
)

BINDING_LAYOUTS = {
    "buffer": Schema(
        type=(e.BufferBindingType, "uniform"), has_dynamic_offset=(BOOL, False), min_binding_size=(U64, 0)
    ),
    "sampler": Schema(type=(e.SamplerBindingType, "filtering")),
    "texture": Schema(
        sample_type=(e.TextureSampleType, "float"),
        view_dimension=(e.TextureViewDimension, "2d"),
        multisampled=(BOOL, False),
    ),
    "storage_texture": Schema(
        access=(e.StorageTextureAccess, "write-only"),
        format=(e.TextureFormat, REQUIRED),
        view_dimension=(e.TextureViewDimension, "2d"),
    ),
    "external_texture": Schema(),
    "acceleration_structure": Schema(),
}
BIND_GROUP_LAYOUT_ENTRY = Schema(
    binding=(U32, REQUIRED),
    visibility=(ShaderStage, REQUIRED),
    count=(U32, None),
    **{name: (schema, None) for name, schema in BINDING_LAYOUTS.items()},
)
BIND_GROUP_LAYOUT = Schema(label=_LABEL, entries=(Many(BIND_GROUP_LAYOUT_ENTRY), REQUIRED))
BUFFER_BINDING = Schema(buffer=(Ref("Buffer"), REQUIRED), offset=(U64, 0), size=(U64, None))
BIND_GROUP = Schema(
    label=_LABEL,
    layout=(Ref("BindGroupLayout"), REQUIRED),
    entries=(Many(Schema(binding=(U32, REQUIRED), resource=(ANY, REQUIRED))), REQUIRED),
)
PIPELINE_LAYOUT = Schema(
    label=_LABEL, bind_group_layouts=(Many(Ref("BindGroupLayout"), holes=True), REQUIRED), immediate_size=(U32, 0)
)

_STAGE: dict[str, tuple[Any, Any]] = {
    "module": (Ref("ShaderModule"), REQUIRED),
    "entry_point": (TEXT, None),
    "constants": (CONSTANTS, {}),
}
COMPUTE_PIPELINE = Schema(label=_LABEL, layout=(ANY, REQUIRED), compute=(Schema(**_STAGE), REQUIRED))
_ATTRIBUTE = Schema(format=(e.VertexFormat, REQUIRED), offset=(U64, REQUIRED), shader_location=(U32, REQUIRED))
_VERTEX_BUFFER = Schema(
    array_stride=(U64, REQUIRED), step_mode=(e.VertexStepMode, "vertex"), attributes=(Many(_ATTRIBUTE), REQUIRED)
)
_BLEND = Schema(
    operation=(e.BlendOperation, "add"), src_factor=(e.BlendFactor, "one"), dst_factor=(e.BlendFactor, "zero")
)
_TARGET = Schema(
    format=(e.TextureFormat, REQUIRED),
    blend=(Schema(color=(_BLEND, REQUIRED), alpha=(_BLEND, REQUIRED)), None),
    write_mask=(ColorWrite, 0xF),
)
_STENCIL_FACE = _defaulted(
    compare=(e.CompareFunction, "always"),
    fail_op=(e.StencilOperation, "keep"),
    depth_fail_op=(e.StencilOperation, "keep"),
    pass_op=(e.StencilOperation, "keep"),
)
_DEPTH_STENCIL = Schema(
    format=(e.TextureFormat, REQUIRED),
    depth_write_enabled=(BOOL, False),
    depth_compare=(e.CompareFunction, "always"),
    stencil_front=_STENCIL_FACE,
    stencil_back=_STENCIL_FACE,
    stencil_read_mask=(U32, 0xFFFFFFFF),
    stencil_write_mask=(U32, 0xFFFFFFFF),
    depth_bias=(I32, 0),
    depth_bias_slope_scale=(REAL, 0.0),
    depth_bias_clamp=(REAL, 0.0),
)
RENDER_PIPELINE = Schema(
    label=_LABEL,
    layout=(ANY, REQUIRED),
    vertex=(Schema(**_STAGE, buffers=(_slots(_VERTEX_BUFFER), ())), REQUIRED),
    primitive=_defaulted(
        topology=(e.PrimitiveTopology, "triangle-list"),
        strip_index_format=(e.IndexFormat, None),
        front_face=(e.FrontFace, "ccw"),
        cull_mode=(e.CullMode, "none"),
        unclipped_depth=(BOOL, False),
        polygon_mode=(e.PolygonMode, None),
    ),
    depth_stencil=(_DEPTH_STENCIL, None),
    multisample=_defaulted(count=(U32, 1), mask=(U32, 0xFFFFFFFF), alpha_to_coverage_enabled=(BOOL, False)),
    fragment=(Schema(**_STAGE, targets=(_slots(_TARGET), REQUIRED)), None),
)

TIMESTAMP_WRITES = Schema(
    query_set=(Ref("QuerySet"), REQUIRED),
    beginning_of_pass_write_index=(U32, None),
    end_of_pass_write_index=(U32, None),
)
COMPUTE_PASS = Schema(label=_LABEL, timestamp_writes=(TIMESTAMP_WRITES, None))
COLOR_ATTACHMENT = Schema(
    view=(Ref("TextureView"), REQUIRED),
    depth_slice=(U32, None),
    resolve_target=(Ref("TextureView"), None),
    clear_value=(COLOR, (0.0, 0.0, 0.0, 0.0)),
    load_op=(e.LoadOp, REQUIRED),
    store_op=(e.StoreOp, REQUIRED),
)
DEPTH_STENCIL_ATTACHMENT = Schema(
    view=(Ref("TextureView"), REQUIRED),
    depth_clear_value=(REAL, None),
    depth_load_op=(e.LoadOp, None),
    depth_store_op=(e.StoreOp, None),
    depth_read_only=(BOOL, False),
    stencil_clear_value=(U32, 0),
    stencil_load_op=(e.LoadOp, None),
    stencil_store_op=(e.StoreOp, None),
    stencil_read_only=(BOOL, False),
)
RENDER_PASS = Schema(
    label=_LABEL,
    color_attachments=(_slots(COLOR_ATTACHMENT), REQUIRED),
    depth_stencil_attachment=(DEPTH_STENCIL_ATTACHMENT, None),
    occlusion_query_set=(Ref("QuerySet"), None),
    timestamp_writes=(TIMESTAMP_WRITES, None),
)
RENDER_BUNDLE_ENCODER = Schema(
    label=_LABEL,
    color_formats=(_slots(e.TextureFormat), REQUIRED),
    depth_stencil_format=(e.TextureFormat, None),
    sample_count=(U32, 1),
    depth_read_only=(BOOL, False),
    stencil_read_only=(BOOL, False),
)

TEXEL_LAYOUT = Schema(offset=(U64, 0), bytes_per_row=(U32, None), rows_per_image=(U32, None))
TEXEL_BUFFER = Schema(buffer=(Ref("Buffer"), REQUIRED), **TEXEL_LAYOUT)
TEXEL_TEXTURE = Schema(
    texture=(Ref("Texture"), REQUIRED), mip_level=(U32, 0), origin=(ORIGIN, (0, 0, 0)), aspect=(e.TextureAspect, "all")
)

_BUILD_OPTIONS = {
    "preference": (("fast-trace", "fast-build"), "fast-trace"),
    "update_mode": (("rebuild", "refit"), "rebuild"),
}
_GEOMETRY_SIZE = Schema(
    vertex_format=(("float32x3",), "float32x3"),
    vertex_count=(U32, REQUIRED),
    index=(Schema(format=(e.IndexFormat, REQUIRED), count=(U32, REQUIRED)), None),
    opaque=(BOOL, True),
)
BLAS = Schema(
    label=_LABEL, geometries=(Many(_GEOMETRY_SIZE), REQUIRED), origin=(Many(REAL), (0.0, 0.0, 0.0)), **_BUILD_OPTIONS
)
TLAS = Schema(label=_LABEL, max_instances=(U32, REQUIRED), **_BUILD_OPTIONS)
_GEOMETRY = Schema(
    vertex_buffer=(Ref("Buffer"), REQUIRED),
    vertex_stride=(U32, 12),
    first_vertex=(U32, 0),
    index=(Schema(buffer=(Ref("Buffer"), REQUIRED), first_index=(U32, 0)), None),
)
BLAS_ENTRY = Schema(blas=(Ref("Blas"), REQUIRED), geometries=(Many(_GEOMETRY), REQUIRED))
TLAS_ENTRY = Schema(tlas=(Ref("Tlas"), REQUIRED), instances=(ANY, REQUIRED))
INSTANCE = Schema(blas=(ANY, REQUIRED), transform=(ANY, None), custom_index=(ANY, 0), mask=(ANY, 0xFF))

CANVAS_CONFIGURATION = Schema(
    device=(ANY, REQUIRED),
    format=(("rgba8unorm", "rgba8unorm-srgb", "bgra8unorm", "bgra8unorm-srgb"), "rgba8unorm"),
    usage=(TextureUsage, 0x10),
    view_formats=(Many(e.TextureFormat), ()),
    alpha_mode=(("opaque",), "opaque"),
)
