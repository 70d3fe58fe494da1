"""The adapters that wgpu-native finds."""

import os
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace

import wgpu

from ...spec.caps import AdapterInfo
from ...spec.enums import FeatureName
from ...spec.errors import RhiError
from ...spec.formats import NORM_16
from ...spec.limits import DEFAULT_LIMITS
from ..base import Backend, BackendAdapter, Future, WgpuObject, completed
from . import private, trials
from .device import NativeBackend

# wgpu-py drops `unclipped_depth` on the way down, so its feature is not offered.
_FEATURES = frozenset(map(str, FeatureName)) - {"depth-clip-control"}
_EARLY_DEPTH_TEST = "shader-early-depth-test"
_WGPU_NAMES = {
    "subgroups": ("subgroup",),
    NORM_16: ("texture-format16bit-norm", "texture-adapter-specific-format-features"),  # the second, to render to them
    "norm16-filterable": ("texture-format16bit-norm",),
    "multi-draw-indirect": (),
    "texture-binding-array": ("texture-binding-array", "sampled-texture-and-storage-buffer-array-non-uniform-indexing"),
}
_UNSOUND = {
    "OpenGL": {"immediates"},  # wgpu panics on many of their types
    "Metal": {"texture-atomic"},  # it needs a usage that wgpu-native has no name for
}
_MOST_BINDINGS = 1 << 20  # on OpenGL, wgpu allocates a table as long as a group's highest binding number


def _wgpu_names(features: Iterable[str]) -> set[str]:
    return {theirs for name in features for theirs in _WGPU_NAMES.get(name, (name,))}


class NativeAdapter(BackendAdapter):
    loader: str | None = None  # the folder of the Lavapipe that had to be added to this process

    def __init__(self, adapter: WgpuObject, earlier: Sequence["NativeAdapter"]) -> None:
        self._adapter, self.index = adapter, len(earlier)
        names = ("device", "vendor", "architecture", "description", "adapter_type", "backend_type")
        self.info = AdapterInfo(**{name: adapter.info[name] for name in names})
        # What finds it again in another process, even among GPUs of one model.
        self.identity: tuple[AdapterInfo, int] = self.info, sum(other.identity[0] == self.info for other in earlier)
        self.kind = "wgpu-gl" if self.info.backend_type.startswith("OpenGL") else "wgpu-native"
        self.features = frozenset(name for name in _FEATURES if _wgpu_names([name]) <= adapter.features)
        self.features -= _UNSOUND.get("OpenGL" if self.kind == "wgpu-gl" else self.info.backend_type, set())
        self.limits = {name: adapter.limits[name] for name in DEFAULT_LIMITS}
        self.limits["max-bindings-per-bind-group"] = min(self.limits["max-bindings-per-bind-group"], _MOST_BINDINGS)

    def mark(self, defect: str | None) -> None:
        self.info = replace(self.info, defect=defect)

    def open_native(self, label: str, features: Sequence[str], limits: Mapping[str, int]) -> WgpuObject:
        with private.asking_for_binding_arrays(self._adapter.limits):
            return self._adapter.request_device_sync(
                label=label, required_features=features, required_limits={**limits}
            )

    def open(self, features: frozenset[str], limits: Mapping[str, int], label: str) -> Future[Backend]:
        def request() -> Backend:
            try:
                wanted = tuple(sorted(_wgpu_names(features) | (self._adapter.features & {_EARLY_DEPTH_TEST})))
                # OpenGL has one context, and wgpu gives up on a thread that waits long for it.
                core = self.kind == "wgpu-native"
                backend = NativeBackend(
                    self.open_native(label, wanted, limits), serial=core and self.info.software, threads=core
                )
                backend.compatibility, backend.compiler = not core, "naga" if core else "naga-glsl"
                backend.early_depth_test = _EARLY_DEPTH_TEST in wanted
                backend.setting = trials.Setting(self.loader, self.identity, wanted, dict(limits))
                trials.warm_up(backend.setting)
                return backend
            except RuntimeError as error:
                doing = f"opening a device on {self.info.summary}"
                raise RhiError("webgpu-runtime-error", doing, "the driver to grant one", str(error)) from None

        return completed(request)


@contextmanager
def _without_runtime_dir() -> Iterator[None]:
    """Make do where XDG_RUNTIME_DIR is unset or stale, as in containers and batch jobs.

    Lavapipe crashes if it names a missing folder. Without it, the search for a Wayland socket complains on stderr,
    unless that socket is given a full path.
    """
    before = {name: os.environ.get(name) for name in ("XDG_RUNTIME_DIR", "WAYLAND_DISPLAY")}
    if sys.platform != "linux" or os.access(before["XDG_RUNTIME_DIR"] or "", os.W_OK):
        yield
        return
    os.environ.pop("XDG_RUNTIME_DIR", None)
    os.environ["WAYLAND_DISPLAY"] = os.path.join(os.devnull, "none")
    try:
        yield
    finally:
        del os.environ["WAYLAND_DISPLAY"]
        os.environ.update({name: value for name, value in before.items() if value is not None})


def enumerate_adapters() -> list[NativeAdapter]:
    found: list[NativeAdapter] = []
    with _without_runtime_dir():
        for adapter in wgpu.gpu.enumerate_adapters_sync():
            found.append(NativeAdapter(adapter, found))
    return found
