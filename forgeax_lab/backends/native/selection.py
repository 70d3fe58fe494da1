"""Choose among wgpu-native's adapters."""

import threading
from collections.abc import Sequence

from ...spec.errors import RhiError
from ..software import install
from ..software.driver import Drivers, find_drivers
from . import private
from .adapters import NativeAdapter, enumerate_adapters

_APIS = {"vulkan": "Vulkan", "metal": "Metal", "dx12": "D3D12", "d3d12": "D3D12", "gl": "OpenGL", "opengl": "OpenGL"}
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


def _best(adapters: Sequence[NativeAdapter], power_preference: str) -> list[NativeAdapter]:
    """The best of these, and after it its equals on the same API, where one GPU is never listed twice."""
    gpus = ["DiscreteGPU", "IntegratedGPU"]
    order = [*(gpus if power_preference == "high-performance" else reversed(gpus)), "Unknown", "CPU"]
    places = {name: place for place, name in enumerate(order)}

    def rank(adapter: NativeAdapter) -> tuple[bool, bool, int]:
        return bool(adapter.info.defect), adapter.kind == "wgpu-gl", places.get(adapter.info.adapter_type, 2)

    first = min(adapters, key=rank)
    return [a for a in adapters if rank(a) == rank(first) and a.info.backend_type == first.info.backend_type]


def wished(
    kinds: Sequence[str],
    wish: int | str | None,
    origin: str,
    power_preference: str = "high-performance",
    software: bool = False,
) -> list[NativeAdapter]:
    """The best adapters that fit a wish. A defective one is given only for its index, or for OpenGL by name."""
    api = _APIS.get(str(wish))
    for_gl = api == "OpenGL" or "wgpu-native" not in kinds
    adapters = discover(download=not for_gl)[1]

    def fits(adapter: NativeAdapter) -> bool:
        info = adapter.info
        if isinstance(wish, int):
            return adapter.index == wish
        named = info.backend_type.startswith(api) if api else (wish or "") in f"{info.device} {info.vendor}".lower()
        return named and (for_gl or not info.defect)

    if fitting := [a for a in adapters if a.kind in kinds and fits(a) and (a.info.software or not software)]:
        return _best(fitting, power_preference)
    listed = "".join(f"\n  {a.index}: {a.info.summary}" for a in adapters) or " none"
    expected = f"a {'software' if software else kinds[0] if len(kinds) == 1 else 'sound'} one for {origin}={wish!r}"
    raise RhiError("adapter-unavailable", "looking for an adapter", expected, f"this machine has:{listed}")


def choose(kind: str, power_preference: str, software: bool, allow_defects: bool) -> NativeAdapter:
    """The best adapter of one lane: `wgpu-native` (Vulkan, Metal, DX12) or `wgpu-gl`."""
    adapters = [adapter for adapter in discover(download=kind == "wgpu-native")[1] if adapter.kind == kind]
    fitting = [a for a in adapters if (a.info.software or not software) and (allow_defects or not a.info.defect)]
    if fitting:
        return _best(fitting, power_preference)[0]
    seen = "; ".join(f"{a.info.summary}: {a.info.defect or 'not a software adapter'}" for a in adapters) or "none found"
    if kind == "wgpu-native":
        raise install.unavailable(seen)
    hint = f"{seen}; on Linux, OpenGL needs Mesa's EGL (apt install libegl1 libegl-mesa0)"
    raise RhiError("adapter-unavailable", "looking for an OpenGL adapter", "a sound OpenGL driver", hint)
