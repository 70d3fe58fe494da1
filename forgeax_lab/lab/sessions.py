"""Ways to get a device."""

import sys
from contextlib import suppress
from typing import TypeAlias

from .. import rhi
from ..backends.base import Provider
from ..backends.providers import Native, provider_for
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
AdapterChoice: TypeAlias = int | str | Adapter[Device]  # an index, a part of a name, an API, or a listed adapter
_WATCHFUL = Checks(on=True)


class Session(rhi.Session[Device]):
    """The life of one device: `start()`, `wait()`, then `shutdown()`. `fx.device()` keeps one for each backend."""

    def __init__(self, backend: Backend | None = None, *, adapter: AdapterChoice | None = None) -> None:
        super().__init__(_provider(backend, adapter), Device)


_sessions: dict[Provider, Session] = {}


def _provider(backend: Backend | None, adapter: AdapterChoice | None) -> Provider:
    index = adapter.index if isinstance(adapter, Adapter) else None
    return provider_for(backend, adapter if index is None else index)


def _sharing(provider: Provider) -> Session | None:
    """A session that already has the adapter which this provider would give."""
    natives = [one for key, one in list(_sessions.items()) if isinstance(key, Native) and one.state == "ready"]
    if natives and isinstance(provider, Native):
        with suppress(RhiError):  # its own session will say so
            index = request_adapter(backend=provider).index
            return next((one for one in natives if one.device.adapter.index == index), None)
    return None


def default_session(backend: Backend | None = None, *, adapter: AdapterChoice | None = None) -> Session:
    """The session behind `fx.device(backend, adapter=adapter)`."""
    provider = _provider(backend, adapter)
    if provider not in _sessions:
        return _sessions.setdefault(provider, _sharing(provider) or Session(provider))  # of two threads, the first wins
    return _sessions[provider]


def device(
    backend: Backend | None = None,
    *,
    adapter: AdapterChoice | None = None,
    ray_query: bool = True,
    checks: bool = True,
    loop_budget: int | None = None,
) -> Device:
    """The device to work with: the same one each time, and a new one if that was lost.

    It is the best GPU, or else a software adapter, with the adapter's features and limits. `adapter` chooses another:
    an index in `fx.enumerate_adapters()`, a part of a name, or "vulkan", "metal", "dx12" or "gl".
    `backend` is "native", "gl", "browser", "null" or "stub". `ray_query=False` gives a view with no ray queries.
    The short form checks shaders' indices and loops; `checks=False` or a `loop_budget` gives a view that differs.
    """
    wanted = _WATCHFUL.changed(checks, loop_budget, "getting a device")
    if "IPython" in sys.modules:
        present("follow_cells", None)
    ray_query = parse(d.BOOL, ray_query, "getting a device", "ray_query")
    session = default_session(backend, adapter=adapter)
    if session.state == "ready":
        runtime(session.device).settle()
    is_new = session.state not in ("ready", "pending") and renew(session, Adapter.everything)
    ready = session.wait()
    if is_new and not all(work.done for work in abandoned):
        check_can_work(ready)
    ready._default_checks = _WATCHFUL
    return ready._viewed(ray_query, wanted)


async def device_async(
    backend: Backend | None = None,
    *,
    adapter: AdapterChoice | None = None,
    ray_query: bool = True,
    checks: bool = True,
    loop_budget: int | None = None,
) -> Device:
    """`device`, to `await`."""
    return await in_thread(
        device, backend, adapter=adapter, ray_query=ray_query, checks=checks, loop_budget=loop_budget
    )


@takes(d.ADAPTER)
def request_adapter_async(**options: Field) -> Promise[Adapter[Device]]:
    doing = "looking for an adapter"
    checked = parse(d.ADAPTER, options, doing)
    provider = _provider(checked["backend"], checked["adapter"])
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
