"""Create bind groups through the C API, which is several times as fast as wgpu-py's method."""

from collections.abc import Sequence
from typing import Any

from ...spec.descriptors import Fields
from ..base import WgpuObject
from . import private
from .lowering import NULL, text
from .private import Native, address, ffi

_WHOLE = 2**64 - 1
_ENTRIES = ffi.typeof("WGPUBindGroupEntry[]")


def _array(binding: int, handles: tuple[Any, ...], held: list[Any]) -> tuple[Any, ...]:
    type, name = ("TextureView", "textureView") if hasattr(handles[0], "texture") else ("Sampler", "sampler")
    items = ffi.new(f"WGPU{type}[]", [handle._id for handle in handles])
    chain = NULL, private.lib.WGPUSType_BindGroupEntryExtras
    extras = ffi.new("WGPUBindGroupEntryExtras *", {"chain": chain, f"{name}s": items, f"{name}Count": len(items)})
    held += items, extras, [handle._raw for handle in handles]
    return ffi.cast("WGPUChainedStruct *", extras), binding


def _entry(binding: int, resource: Any, held: list[Any]) -> tuple[Any, ...]:
    """What it points to is added to `held`."""
    if resource.__class__ is tuple:
        return _array(binding, resource, held)
    held.append((resource["buffer"] if isinstance(resource, dict) else resource)._raw)
    if isinstance(resource, dict):
        size = resource.get("size")
        return NULL, binding, resource["buffer"]._id, resource.get("offset", 0), _WHOLE if size is None else size
    if hasattr(resource, "texture"):
        return NULL, binding, NULL, 0, 0, NULL, resource._id
    return (
        _entry(binding, {"buffer": resource}, held)
        if hasattr(resource, "size")
        else (NULL, binding, NULL, 0, 0, resource._id)
    )


def _create(lib: Native, device: WgpuObject, label: str, layout: Native, entries: Native) -> WgpuObject:
    values = (NULL, text(label), layout, len(entries), entries)
    return private.wrap_group(lib.wgpuDeviceCreateBindGroup(address(device), [values]), device)


def create_bind_group(lib: Native, device: WgpuObject, descriptor: Fields) -> WgpuObject:
    layout, held = descriptor["layout"], list[Any]()
    entries = ffi.new(_ENTRIES, [_entry(one["binding"], one["resource"], held) for one in descriptor["entries"]])
    made = _create(lib, device, descriptor["label"], layout._id, entries)
    made.parts = entries, layout._raw, held
    return made


def create_twin(
    lib: Native, device: WgpuObject, pipeline: WgpuObject, index: int, group: WgpuObject, offsets: Sequence[int]
) -> WgpuObject:
    """`group` for a layout that wgpu derived: with only what the pipeline uses, and its dynamic offsets added in."""
    given, layout, _ = group.parts
    slots = getattr(layout, "inner", layout).blueprint.descriptor["entries"]
    dynamic = sorted(slot["binding"] for slot in slots if slot.get("buffer", {}).get("has_dynamic_offset"))
    shifts = dict(zip(dynamic, offsets, strict=True))
    entries = ffi.new(_ENTRIES, [entry for entry in given if entry.binding in pipeline.derived[index]])
    for entry in entries:
        entry.offset += shifts.get(entry.binding, 0)
    derived = pipeline.get_bind_group_layout(index)
    return _create(lib, device, "", address(derived), entries)
