"""The backends by name."""

import os
import threading
from dataclasses import dataclass
from numbers import Integral

from ..spec.descriptors import Fields
from ..spec.errors import brief, invalid, suggest
from .base import BackendAdapter, Future, Provider, request_threw
from .browser.provider import Browser
from .null import Null
from .stub import Stub

BackendChoice = str | Provider | None  # a name, a provider, or None for the best native adapter
CORE, COMPATIBILITY = "wgpu-native", "wgpu-gl"
ADAPTER_SETTING = "FORGEAX_LAB_ADAPTER"


@dataclass(frozen=True)
class Native(Provider):
    """wgpu-native's adapters of these kinds. A `wish` is an index, an API or a part of a name, from `origin`."""

    kinds: tuple[str, ...]
    wish: int | str | None = None
    origin: str = "adapter"

    @property
    def lanes(self) -> tuple[str, ...]:
        return self.kinds if self.wish is None else self.kinds[:1]

    def request_adapter(self, lane: str, options: Fields) -> Future[BackendAdapter]:
        future: Future[BackendAdapter] = Future()

        def find() -> None:  # on a thread, since the first request may have to install a driver
            try:
                from .native.trials import warm_up

                warm_up()  # its start takes as long as the import below, and can run beside it
                from .native.selection import choose, wished

                wishes = options["power_preference"], options["force_fallback_adapter"]
                if self.wish is None:
                    adapter = choose(lane, *wishes, allow_defects=self.kinds == (COMPATIBILITY,))
                else:
                    adapter = wished(self.kinds, self.wish, self.origin, *wishes)[0]
            except Exception as error:
                future.settle(error=request_threw(error))
            else:
                future.settle(adapter)

        threading.Thread(target=find, name="forgeax-lab adapter request", daemon=True).start()
        return future


AUTOMATIC = Native((CORE, COMPATIBILITY))
NAMED: dict[str, Provider] = {
    "native": Native((CORE,)),
    "gl": Native((COMPATIBILITY,)),
    "browser": Browser(),
    "null": Null(),
    "stub": Stub(),
}
_KINDS = {CORE: "native", COMPATIBILITY: "gl", "webgpu": "browser"}


def provider_for(backend: object, adapter: object = None) -> Provider:
    """The environment's choice of an adapter counts where there is no other, and OpenGL was not asked for by name."""
    provider, doing = _named(backend), "choosing an adapter"
    if adapter is None:
        text = os.environ.get(ADAPTER_SETTING, "").strip().lower()
        if not text or provider not in (AUTOMATIC, NAMED["native"]):
            return provider
        assert isinstance(provider, Native)
        return Native(provider.kinds, int(text) if text.isdecimal() else text, ADAPTER_SETTING)
    if not isinstance(provider, Native):
        raise invalid(doing, "a native backend with adapter=", f"{brief(backend)} has only one adapter")
    if isinstance(adapter, str) and adapter.strip():
        return Native(provider.kinds, adapter.strip().lower())
    if isinstance(adapter, Integral) and not isinstance(adapter, bool):
        return Native(provider.kinds, int(adapter))
    raise invalid(doing, "an index, a part of a name, or an API such as 'vulkan'", f"got {brief(adapter)}")


def _named(backend: object) -> Provider:
    if backend is None or isinstance(backend, Provider):
        return backend or AUTOMATIC
    name = _KINDS.get(backend, backend) if isinstance(backend, str) else brief(backend)
    if name not in NAMED:
        hint = f"got {brief(backend)}; {suggest(name, NAMED)}"
        raise invalid("choosing a backend", f"one of {', '.join(NAMED)}", hint)
    return NAMED[name]
