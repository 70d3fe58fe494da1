"""Create wgpu-py objects from plain descriptors. The trial process makes its own with the same code."""

import logging
from collections.abc import Callable
from threading import get_ident
from typing import Any, NamedTuple

from wgpu.backends.wgpu_native.extras import create_statistics_query_set

from ..base import WgpuObject
from . import private
from .atomics import derived_bindings, stand_in
from .layouts import create_layout
from .private import ffi, lib
from .slots import close_gaps

# Those that a pipeline is made of. Each keeps its `Blueprint`.
_PARTS = ("shader_module", "bind_group_layout", "pipeline_layout")
_CALL = "forgeax_lab shader"
_compiling: set[int] = set()  # threads
# naga also logs some of what it refuses, in its own terms.
logging.getLogger("wgpu").addFilter(lambda record: record.thread not in _compiling)


class Blueprint(NamedTuple):
    """What an object was made from, with the blueprints of its parts in their places."""

    kind: str
    descriptor: dict[str, Any]


class Refused(Exception):
    """wgpu-native's report on a shader or a layout: its kind and its text."""


def mapped(value: object, change: Callable[[Any], Any]) -> Any:
    """A descriptor with `change` applied to all that is neither a dict nor a list."""
    if isinstance(value, dict):
        return {key: mapped(item, change) for key, item in value.items()}
    if isinstance(value, (tuple, list)) and not isinstance(value, Blueprint):
        return [mapped(item, change) for item in value]
    return change(value)


def blueprint(kind: str, descriptor: dict[str, Any]) -> Blueprint:
    return Blueprint(kind, mapped(descriptor, lambda item: getattr(item, "blueprint", item)))


def _shader_module(device: WgpuObject, code: str) -> WgpuObject:
    """With naga's bounds checks, but not its loop counter: the lab has seen to it that every loop ends."""
    data = code.encode()
    text = ffi.from_buffer(data)
    source = ffi.new("WGPUShaderSourceWGSL *", ((ffi.NULL, lib.WGPUSType_ShaderSourceWGSL), (text, len(data))))
    descriptor = [(ffi.cast("WGPUChainedStruct *", source), (ffi.NULL, 0))]
    _compiling.add(get_ident())
    try:
        made = lib.wgpuDeviceCreateShaderModuleTrusted(
            private.address(device), descriptor, private.ALL_BUT_LOOP_BOUNDING
        )
    finally:
        _compiling.discard(get_ident())
    return private.wrap_shader(made, device)


def _reporting(create: Callable[..., WgpuObject], *arguments: object) -> WgpuObject:
    private.capture_errors(_CALL)
    try:
        made = create(*arguments)
    finally:
        report = private.captured_error(_CALL)
    if report:
        raise Refused(*report[:2])
    return made


def _pipeline(device: WgpuObject, kind: str, descriptor: dict[str, Any]) -> WgpuObject:
    for stage in descriptor.values():
        if isinstance(stage, dict) and isinstance(stage.get("module"), dict):
            stage["module"] = create(device, "shader_module", stage["module"])
    slots = close_gaps(descriptor) if kind == "render_pipeline" else None
    if mode := descriptor.get("primitive", {}).get("polygon_mode"):
        descriptor["primitive"]["polygon_mode"] = mode.capitalize()
    derived = derived_bindings(descriptor) if private.is_real(device) else {}
    made = getattr(device, f"create_{kind}")(**({**descriptor, "layout": "auto"} if derived else descriptor))
    made.vertex_slots, made.derived = slots, derived
    made.immediate_size = descriptor["layout"].blueprint.descriptor.get("immediate_size", 0)
    return made


def create(device: WgpuObject, kind: str, descriptor: dict[str, Any]) -> WgpuObject:
    if kind.endswith("pipeline"):
        return _pipeline(device, kind, descriptor)
    if kind == "shader_module" and private.is_real(device):
        made = _reporting(_shader_module, device, descriptor["code"])
    elif kind == "query_set":
        label, statistics = descriptor.get("label", ""), descriptor.pop("statistics", ())
        if statistics and private.is_real(device):
            return create_statistics_query_set(device, label=label, count=descriptor["count"], statistics=statistics)
        made = device.create_query_set(**descriptor)
    elif kind == "bind_group_layout" and private.is_real(device):
        made = _reporting(create_layout, device, list(map(stand_in, descriptor["entries"])))
    else:
        made = getattr(device, f"create_{kind}")(**descriptor)
    if kind in _PARTS:
        made.blueprint = blueprint(kind, descriptor)
    return made


def build(device: WgpuObject, plan: Blueprint) -> WgpuObject:
    parts = mapped(plan.descriptor, lambda item: build(device, item) if isinstance(item, Blueprint) else item)
    return create(device, plan.kind, parts)
