"""Create textures and views in one C call each. A frame makes many, and wgpu-py's own way costs twice as much."""

from ...spec.descriptors import Fields
from ..base import WgpuObject
from . import private
from .lowering import NULL, text
from .private import Native, address, enum_values, ffi

_FORMAT, _ASPECT = enum_values("TextureFormat"), enum_values("TextureAspect")
_DIMENSION, _VIEW_DIMENSION = enum_values("TextureDimension"), enum_values("TextureViewDimension")
_NO_FORMATS = (0, NULL)


def create_texture(lib: Native, device: WgpuObject, descriptor: Fields) -> WgpuObject:
    info = {key: descriptor[key] for key in ("size", "mip_level_count", "sample_count", "dimension", "format", "usage")}
    size, mips, samples, dimension, format, usage = info.values()
    label, others = descriptor["label"], [_FORMAT[name] for name in descriptor["view_formats"]]
    formats = (len(others), ffi.new("WGPUTextureFormat[]", others)) if others else _NO_FORMATS
    values = (NULL, text(label), usage, _DIMENSION[dimension], size, _FORMAT[format], mips, samples, *formats)
    return private.wrap_texture(label, lib.wgpuDeviceCreateTexture(address(device), [values]), device, info)


def create_view(lib: Native, texture: WgpuObject, descriptor: Fields) -> WgpuObject:
    label = descriptor["label"]
    kind = _FORMAT[descriptor["format"]], _VIEW_DIMENSION[descriptor["dimension"]]
    part = [descriptor[key] for key in ("base_mip_level", "mip_level_count", "base_array_layer", "array_layer_count")]
    values = (NULL, text(label), *kind, *part, _ASPECT[descriptor["aspect"]], descriptor["usage"])
    return private.wrap_view(label, lib.wgpuTextureCreateView(address(texture), [values]), texture)
