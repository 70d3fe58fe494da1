"""Lend the device to pygfx. Its private names are all here; its version is pinned, and a test guards them."""

from typing import Any, TypeAlias

from ...spec.errors import RhiError
from ..base import Bytes, WgpuObject

PygfxResource: TypeAlias = Any  # a buffer or a texture of pygfx's


def import_pygfx() -> Any:
    """`import pygfx` raises once wgpu has a default device, so that is set aside meanwhile."""
    from .private import default_device, set_default_device

    default = default_device()
    set_default_device(None)
    try:
        import pygfx
    except ImportError:
        hint = "pip install 'forgeax-lab[sharing]'"
        raise RhiError("feature-not-enabled", "attaching pygfx", "pygfx to be installed", hint) from None
    finally:
        set_default_device(default or default_device())
    return pygfx


def offer(device: WgpuObject) -> None:
    """Make this wgpu's default device, unless there is one."""
    from .private import default_device, set_default_device

    set_default_device(default_device() or device)


def pygfx_device() -> WgpuObject:
    """The device that pygfx has, or will take at its first use."""
    from pygfx.renderers.wgpu import Shared

    from .private import default_device

    return shared.device if (shared := Shared.get_instance()) else default_device()


def backed(resource: PygfxResource, raw: WgpuObject) -> PygfxResource:
    """A pygfx buffer or texture that uses this wgpu-py object and makes none of its own."""
    resource._wgpu_object, resource._wgpu_usage = raw, raw.usage
    return resource


def pygfx_pixels(texture: PygfxResource) -> Bytes:
    raw = texture._wgpu_object
    return pygfx_device().queue.read_texture({"texture": raw}, {"bytes_per_row": 4 * raw.width}, raw.size)
