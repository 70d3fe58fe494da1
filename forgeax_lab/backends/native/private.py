"""Every private name of wgpu-py that the lab relies on. `tests/backends/test_private_names.py` guards them."""

import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import reduce
from operator import or_
from typing import Any, TypeAlias

from wgpu.backends.wgpu_native import _api, _helpers
from wgpu.backends.wgpu_native._ffi import ffi, lib
from wgpu.backends.wgpu_native._mappings import enummap
from wgpu.utils.device import helper

from ..base import WgpuObject

__all__ = ["address", "capture_errors", "captured_error", "enum_values", "ffi", "lib"]

Native: TypeAlias = Any  # a cffi value: a pointer, a callback, or the table of C functions

# wgpu-native reports a failed call through a callback. These two bracket calls and collect the report.
capture_errors = _api.error_handler.capture
captured_error = _api.error_handler.release


ALL_BUT_LOOP_BOUNDING = reduce(
    or_,
    (getattr(lib, name) for name in dir(lib) if name.startswith("WGPUShaderRuntimeChecks_") and "Loop" not in name),
)

enummap["VertexFormat.unorm10-10-10-2"] = lib.WGPUVertexFormat_Unorm10_10_10_2  # wgpu-py's table lacks it


_asking = threading.Lock()


@contextmanager
def asking_for_binding_arrays(limits: Mapping[str, int]) -> Iterator[None]:
    """wgpu-py asks for no elements in binding arrays, whatever it is told. Meanwhile it asks for those of `limits`."""

    def new_struct(ctype: str, **values: object) -> Native:
        made = original(ctype, **values)
        if ctype == "WGPUNativeLimits *":
            made.maxBindingArrayElementsPerShaderStage = limits["max-binding-array-elements-per-shader-stage"]
            samplers = limits["max-binding-array-sampler-elements-per-shader-stage"]
            made.maxBindingArraySamplerElementsPerShaderStage = samplers
        return made

    with _asking:
        original, _api.new_struct_p = _api.new_struct_p, new_struct
        try:
            yield
        finally:
            _api.new_struct_p = original


def wrap_layout(handle: Native, device: WgpuObject) -> WgpuObject:
    return _api.GPUBindGroupLayout("", handle, device)


def is_real(device: WgpuObject) -> bool:
    """False for the stub's device, which stands for all of its objects."""
    return isinstance(device, _api.GPUDevice)


def wrap_group(handle: Native, device: WgpuObject) -> WgpuObject:
    return _api.GPUBindGroup("", handle, device) if is_real(device) else device


def wrap_shader(handle: Native, device: WgpuObject) -> WgpuObject:
    return _api.GPUShaderModule("", handle, device)


def address(wgpu_object: WgpuObject) -> Native:
    """The cffi handle inside a wgpu-py object."""
    return wgpu_object._internal


def wrap_texture(label: str, handle: Native, device: WgpuObject, info: dict[str, Any]) -> WgpuObject:
    """The wgpu-py object that owns a new cffi handle."""
    if not is_real(device):
        return device
    return _api.GPUTexture(label, handle, device, {**info, "texture_binding_view_dimension": None})


def wrap_view(label: str, handle: Native, texture: WgpuObject) -> WgpuObject:
    if not isinstance(texture, _api.GPUTexture):
        return texture
    return _api.GPUTextureView(label, handle, texture._device, texture, texture.size)


def device_of(wgpu_object: WgpuObject) -> WgpuObject:
    return wgpu_object._device


def is_destroyed(texture: WgpuObject) -> bool:
    """wgpu-py does not remember, but a destroyed texture gives no view."""
    try:
        texture.create_view()
    except _api.classes.GPUValidationError:
        return True
    return False


def enum_values(name: str) -> dict[str | None, int]:
    """The C values of one WebGPU enum, with None for its undefined value."""
    return {None: 0} | {key.split(".")[1]: value for key, value in enummap.items() if key.startswith(name + ".")}


def default_device() -> WgpuObject:
    return helper._the_device


def set_default_device(device: WgpuObject) -> None:
    helper._the_device = device


def forget_instance() -> None:
    """Make wgpu-py create a new instance, which looks for drivers again. The old one stays valid."""
    _helpers._the_instance = None


def stop_releasing() -> None:
    """Leave every native object alone from now on. The system frees them when the process ends."""
    _api.GPUObjectBase._release = _api.GPUDevice._release = _api.GPUAdapter._release = lambda self: None
