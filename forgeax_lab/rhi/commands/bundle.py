"""Render bundles: draws that are checked and encoded once, and replayed by any pass with the same targets."""

from typing import TYPE_CHECKING, Any

from ...spec import commands as op, descriptors as d
from ...spec.aliases import Field
from ...spec.errors import RhiError
from ...spec.formats import FORMATS
from ..base.arguments import Rules, parse, takes
from ..base.handle import Handle, Resource
from ..pipelines.render_pipeline import Targets, check_targets
from .drawing import Drawer
from .recording import Recording

if TYPE_CHECKING:
    from ..device.device import Device

_DEBUG = (op.PUSH_DEBUG_GROUP, op.POP_DEBUG_GROUP, op.INSERT_DEBUG_MARKER)


class RenderBundleEncoder(Drawer):
    """Records draws for a bundle."""

    _kind = "RenderBundleEncoder"

    def __init__(self, device: "Device", descriptor: dict[str, Any]) -> None:
        rules = Rules(device._core, "a render bundle encoder", descriptor)
        checked = rules.parse(d.RENDER_BUNDLE_ENCODER, descriptor)
        targets = Targets(checked["color_formats"], checked["depth_stencil_format"], checked["sample_count"])
        check_targets(rules, targets)
        format = FORMATS[targets.depth or "r8unorm"]
        depth = checked["depth_read_only"] or not format.has_depth
        stencil = checked["stencil_read_only"] or not format.has_stencil
        super().__init__(Recording(device), checked, targets, read_only=(depth, stencil))
        self._recording.chunk_bytes = 1 << 14
        self._has_blend_constant = True  # it is the pass that sets one

    @takes(d.LABELLED)
    def finish(self, /, **descriptor: Field) -> "RenderBundle":
        doing = f"finishing {self.title}"
        self._check_open("finish")
        self._check_balanced(doing)
        bundle = RenderBundle(self, parse(d.LABELLED, descriptor, doing))
        self._recording.state = "finished"
        self._reset()
        return bundle


class RenderBundle(Handle):
    """Draws that a render pass replays with `execute_bundles`. It keeps everything that they need alive."""

    _kind = "RenderBundle"

    def __init__(self, encoder: RenderBundleEncoder, descriptor: d.Fields) -> None:
        labelled = descriptor if descriptor["label"] else d.fields(d.LABELLED, label=encoder.label)
        super().__init__(encoder._device, labelled)
        self._recording, self._formats = encoder._recording, encoder._descriptor
        self._targets, self._read_only = encoder._targets, encoder._read_only
        self._uses = list(encoder._scope)
        self._written = frozenset(use.resource._serial for use in self._uses if use.writes)
        self._held = tuple(self._recording.reached().values())
        self._structures: list[Any] = [resource for resource in self._held if resource._kind == "Tlas"]
        self._encode()

    def _encode(self) -> None:
        with self._core.lock:
            if gone := self._recording.destroyed():
                hint = f"{gone.title} was destroyed after it was recorded"
                raise RhiError("destroy-after-destroy", f"finishing {self.title}", "live handles", hint)
            # wgpu-native has no debug commands in bundles, and aborts on them.
            commands = [command for command in self._recording.expanded() if command[0] not in _DEBUG]
            self._adopt(self._core.backend.encode_bundle(self._formats, commands))

    def _refresh(self) -> None:
        if self._structures and self._recording.ray_version != self._core.rays.version:
            self._encode()

    @property
    def _resources(self) -> tuple[Resource, ...]:
        return self._held
