"""Choose among wgpu-native's adapters."""

import threading

from ...spec.errors import RhiError
from ..software import install
from ..software.driver import Drivers, find_drivers
from . import private
from .adapters import NativeAdapter, enumerate_adapters

_lock = threading.Lock()
_found: tuple[Drivers, list[NativeAdapter]] | None = None


def discover(download: bool = True, refresh: bool = False) -> tuple[Drivers, list[NativeAdapter]]:
    """The drivers and adapters of this process, with defective adapters marked. A good result is remembered."""
    global _found
    with _lock:
        if _found is not None and not refresh:
            return _found
        drivers = find_drivers(download, refresh)
        if drivers.added:
            private.forget_instance()
        defects = {(info.device, info.description): info.defect for info in drivers.adapters}
        adapters = enumerate_adapters()
        for adapter in adapters:
            adapter.mark(defects.get((adapter.info.device, adapter.info.description)))
            adapter.loader = str(drivers.added) if drivers.added else None
        if download or any(adapter.kind == "wgpu-native" and not adapter.info.defect for adapter in adapters):
            _found = drivers, adapters
        return drivers, adapters


def choose(kind: str, power_preference: str, software: bool, allow_defects: bool) -> NativeAdapter:
    """The best adapter of one lane: `wgpu-native` (Vulkan, Metal, DX12) or `wgpu-gl`."""
    adapters = [adapter for adapter in discover(download=kind == "wgpu-native")[1] if adapter.kind == kind]
    gpus = ["DiscreteGPU", "IntegratedGPU"]
    order = [*(gpus if power_preference == "high-performance" else reversed(gpus)), "Unknown", "CPU"]
    fitting = [a for a in adapters if (a.info.software or not software) and (allow_defects or not a.info.defect)]
    if fitting:
        rank = {name: place for place, name in enumerate(order)}
        return min(fitting, key=lambda a: (bool(a.info.defect), rank.get(a.info.adapter_type, 2)))
    seen = "; ".join(f"{a.info.summary}: {a.info.defect or 'not a software adapter'}" for a in adapters) or "none found"
    if kind == "wgpu-native":
        raise install.unavailable(seen)
    hint = f"{seen}; on Linux, OpenGL needs Mesa's EGL (apt install libegl1 libegl-mesa0)"
    raise RhiError("adapter-unavailable", "looking for an OpenGL adapter", "a sound OpenGL driver", hint)
