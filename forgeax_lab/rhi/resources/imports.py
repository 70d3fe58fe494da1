"""Textures that belong to someone else."""

import weakref
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from ...backends.base import WgpuObject
from ...spec import descriptors as d, flags as f
from ...spec.errors import RhiError, brief, invalid
from ...spec.formats import FORMATS
from ..base.arguments import Rules
from ..base.handle import Resource
from .texture import Texture

if TYPE_CHECKING:
    from ..device.device import Device

_DESCRIBED = ("size", "format", "usage", "dimension", "mip_level_count", "sample_count")


def import_texture(device: "Device", theirs: WgpuObject, label: str) -> Texture:
    rules, core = Rules(device._core, "a texture", {"label": label}, "importing"), device._core
    if not device.caps.texture_import:
        raise RhiError("feature-not-enabled", rules.doing, "caps.texture_import", "this device has no native textures")
    if isinstance(theirs, Resource) or not all(hasattr(theirs, name) for name in _DESCRIBED):
        raise invalid(rules.doing, "a wgpu-py texture", f"got {brief(theirs)}")
    checked = rules.parse(d.TEXTURE, {"label": label, **{name: getattr(theirs, name) for name in _DESCRIBED}})
    texture = object.__new__(device._classes.texture)
    with core.lock:
        raw = core.backend.borrow(theirs, _destroyer(texture))
        is_bindable = bool(checked["usage"] & f.TEXTURE_BINDING)
        got = checked["dimension"], checked["size"][2], checked["sample_count"], is_bindable
        hint = "got {}, {} layers, {} samples, bindable: {}".format(*got)
        rules.need(got == ("2d", 1, 1, True), "a 2d texture of one layer and one sample, with TEXTURE_BINDING", hint)
        texture._format, texture._usage = FORMATS[checked["format"]], checked["usage"]
        texture._shared, texture._can_copy = True, bool(checked["usage"] & f.TEXTURE_COPY_SRC)
        Resource.__init__(texture, device, checked, raw, 0)
    return texture


def _destroyer(texture: Texture) -> Callable[[], None]:
    reference = weakref.ref(texture)
    return lambda: (
        alive.destroy() if (alive := reference()) and hasattr(alive, "_core") and not alive.is_destroyed else None
    )


class ExternalTexture(Resource):
    """One frame of a video, with no copy. It expires with that frame."""

    _kind = "ExternalTexture"

    def __init__(self, device: "Device", descriptor: dict[str, Any]) -> None:
        rules = Rules(device._core, "an external texture", descriptor, "importing")
        checked = rules.parse(d.EXTERNAL_TEXTURE, descriptor)
        if not device.caps.external_texture:
            hint = "bind a video's texture instead, which is a copy"
            raise RhiError("feature-not-enabled", rules.doing, "caps.external_texture", hint)
        source = checked["source"]
        size = getattr(source, "size", None)
        is_open = isinstance(size, tuple) and len(size) == 2 and all(size) and not getattr(source, "closed", False)
        rules.need(is_open, "a decoded frame that is still open", f"got {brief(source)}")
        in_page = device._core.backend.page is None or hasattr(source, "importers")
        rules.need(in_page, "the `frame` of a video in the page", f"got {brief(source)}")
        self.size: Any = size
        super().__init__(device, checked, device._core.backend.create("external_texture", checked), 0)
        getattr(source, "importers", []).append(self)

    def _free(self) -> None:
        """The frame is its video's."""
