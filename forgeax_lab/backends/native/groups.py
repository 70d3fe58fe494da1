"""Create bind groups through the C API, which is several times as fast as wgpu-py's method."""

from typing import Any

from ...spec.descriptors import Fields
from ..base import WgpuObject
from . import private
from .lowering import NULL, text
from .private import Native, address, ffi

_WHOLE = 2**64 - 1
_ENTRIES = ffi.typeof("WGPUBindGroupEntry[]")


def _entry(binding: int, resource: Any) -> tuple[Any, ...]:
    if isinstance(resource, dict):
        size = resource.get("size")
        return NULL, binding, resource["buffer"]._id, resource.get("offset", 0), _WHOLE if size is None else size
    if hasattr(resource, "texture"):
        return NULL, binding, NULL, 0, 0, NULL, resource._id
    return (
        _entry(binding, {"buffer": resource})
        if hasattr(resource, "size")
        else (NULL, binding, NULL, 0, 0, resource._id)
    )


def create_bind_group(lib: Native, device: WgpuObject, descriptor: Fields) -> WgpuObject:
    entries = ffi.new(_ENTRIES, [_entry(entry["binding"], entry["resource"]) for entry in descriptor["entries"]])
    values = (NULL, text(descriptor["label"]), descriptor["layout"]._id, len(entries), entries)
    return private.wrap_group(lib.wgpuDeviceCreateBindGroup(address(device), [values]), device)
