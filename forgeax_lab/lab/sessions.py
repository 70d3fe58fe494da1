"""Ways to get a device."""

import sys
from typing import TypeAlias

from .. import rhi
from ..backends.base import Provider
from ..backends.providers import AUTOMATIC, NAMED, provider_for
from ..rhi import Adapter, Promise
from ..rhi.extension import Checks, abandoned, find_adapter, parse, renew, runtime, takes
from ..spec import descriptors as d
from ..spec.aliases import Field
from ..spec.errors import RhiError
from ..spec.presentation import present
from .awaiting import in_thread
from .device import Device
from .recovery import check_can_work

Backend: TypeAlias = str | Provider  # a name such as "native", or a `Null` or a `Stub`
_WATCHFUL = Checks(on=True)


class Session(rhi.Session[Device]):
    """The life of one device: `start()`, `wait()`, then `shutdown()`. `fx.device()` keeps one for each backend."""

    def __init__(self, backend: Backend | None = None) -> None:
        super().__init__(backend, Device)


_sessions: dict[Provider, Session] = {}


def default_session(backend: Backend | None = None) -> Session:
    """The session behind `fx.device(backend)`."""
    provider = provider_for(backend)
    if provider not in _sessions:
        native = _sessions.get(NAMED["native"]) if provider == AUTOMATIC else _sessions.get(AUTOMATIC)
        same = provider in (AUTOMATIC, NAMED["native"]) and native is not None and native.state == "ready"
        if same and native is not None and native.device.caps.backend_kind == "wgpu-native":
            return _sessions.setdefault(provider, native)
        return _sessions.setdefault(provider, Session(provider))  # of two threads, the first wins
    return _sessions[provider]


def device(
    backend: Backend | None = None, *, ray_query: bool = True, checks: bool = True, loop_budget: int | None = None
) -> Device:
    """The device to work with: the same one each time, and a new one if that was lost.

    It is the best GPU, or else a software adapter, with the adapter's features and limits.
    `backend` is "native", "gl", "browser", "null" or "stub". `ray_query=False` gives a view with no ray queries.
    The short form checks shaders' indices and loops; `checks=False` or a `loop_budget` gives a view that differs.
    """
    wanted = _WATCHFUL.changed(checks, loop_budget, "getting a device")
    if "IPython" in sys.modules:
        present("follow_cells", None)
    ray_query = parse(d.BOOL, ray_query, "getting a device", "ray_query")
    session = default_session(backend)
    if session.state == "ready":
        runtime(session.device).settle()
    is_new = session.state not in ("ready", "pending") and renew(session, Adapter.everything)
    ready = session.wait()
    if is_new and not all(work.done for work in abandoned):
        check_can_work(ready)
    ready._default_checks = _WATCHFUL
    return ready._viewed(ray_query, wanted)


async def device_async(
    backend: Backend | None = None, *, ray_query: bool = True, checks: bool = True, loop_budget: int | None = None
) -> Device:
    """`device`, to `await`."""
    return await in_thread(device, backend, ray_query=ray_query, checks=checks, loop_budget=loop_budget)


@takes(d.ADAPTER)
def request_adapter_async(**options: Field) -> Promise[Adapter[Device]]:
    doing = "looking for an adapter"
    checked = parse(d.ADAPTER, options, doing)
    provider = provider_for(checked["backend"])
    return Promise(provider.poll, find_adapter(provider, checked), doing, lambda source: Adapter(source, Device))


@takes(d.ADAPTER)
def request_adapter(**options: Field) -> Adapter[Device]:
    """The best adapter: one on Vulkan, Metal or DX12, or else one on OpenGL. A named `backend` never falls back."""
    promise, patience = request_adapter_async(**options), provider_for(options.get("backend")).patience
    try:
        return promise.sync_wait(patience and patience[0])
    except TimeoutError:
        hint = patience[1] if patience else ""
        raise RhiError("adapter-unavailable", "looking for an adapter", "an answer", hint) from None


def enumerate_adapters() -> list[Adapter[Device]]:
    """Every native adapter, defective ones included and marked."""
    from ..backends.native.selection import discover

    return [Adapter(source, Device) for source in discover()[1]]
