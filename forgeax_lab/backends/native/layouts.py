"""Create bind group layouts through the C API, since wgpu-py's method has no binding arrays."""

from typing import Any

from ...spec.descriptors import BINDING_LAYOUTS, fields
from ..base import WgpuObject
from . import private
from .private import address, enum_values, ffi, lib

_DIMENSION = enum_values("TextureViewDimension")
# For each kind of entry, its member in C, and the values of its options in their order there. None keeps a number.
_MEMBERS: dict[str, tuple[str, tuple[dict[str | None, int] | None, ...]]] = {
    "buffer": ("buffer", (enum_values("BufferBindingType"), None, None)),
    "sampler": ("sampler", (enum_values("SamplerBindingType"),)),
    "texture": ("texture", (enum_values("TextureSampleType"), _DIMENSION, None)),
    "storage_texture": (
        "storageTexture",
        (enum_values("StorageTextureAccess"), enum_values("TextureFormat"), _DIMENSION),
    ),
}


def create_layout(device: WgpuObject, entries: list[dict[str, Any]]) -> WgpuObject:
    made, extras = [], []
    for entry in entries:
        kind = next(kind for kind in _MEMBERS if entry.get(kind) is not None)
        (member, tables), options = _MEMBERS[kind], fields(BINDING_LAYOUTS[kind], **entry[kind])
        values = [
            table[options[key]] if table else options[key] for key, table in zip(options.schema, tables, strict=True)
        ]
        made.append({"binding": entry["binding"], "visibility": entry["visibility"], member: (ffi.NULL, *values)})
        if count := entry.get("count"):
            chain = ffi.NULL, lib.WGPUSType_BindGroupLayoutEntryExtras
            extras.append(ffi.new("WGPUBindGroupLayoutEntryExtras *", (chain, count)))
            made[-1] |= {"nextInChain": ffi.cast("WGPUChainedStruct *", extras[-1]), "bindingArraySize": count}
    array = ffi.new("WGPUBindGroupLayoutEntry[]", made)
    descriptor = [{"entryCount": len(made), "entries": array}]
    return private.wrap_layout(lib.wgpuDeviceCreateBindGroupLayout(address(device), descriptor), device)
