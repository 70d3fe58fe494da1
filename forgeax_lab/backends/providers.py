"""The backends by name."""

import threading
from dataclasses import dataclass

from ..spec.descriptors import Fields
from ..spec.errors import brief, invalid, suggest
from .base import BackendAdapter, Future, Provider, request_threw
from .browser.provider import Browser
from .null import Null
from .stub import Stub

BackendChoice = str | Provider | None  # a name, a provider, or None for the best native adapter
CORE, COMPATIBILITY = "wgpu-native", "wgpu-gl"


@dataclass(frozen=True)
class Native(Provider):
    """wgpu-native's adapters of these kinds. A defective one is given only to whoever asked for OpenGL by name."""

    kinds: tuple[str, ...]

    @property
    def lanes(self) -> tuple[str, ...]:
        return self.kinds

    def request_adapter(self, lane: str, options: Fields) -> Future[BackendAdapter]:
        future: Future[BackendAdapter] = Future()

        def find() -> None:  # on a thread, since the first request may have to install a driver
            try:
                from .native.trials import warm_up

                warm_up()  # its start takes as long as the import below, and can run beside it
                from .native.selection import choose

                wishes = options["power_preference"], options["force_fallback_adapter"]
                adapter = choose(lane, *wishes, allow_defects=self.kinds == (COMPATIBILITY,))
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


def provider_for(backend: object) -> Provider:
    if backend is None or isinstance(backend, Provider):
        return backend or AUTOMATIC
    name = _KINDS.get(backend, backend) if isinstance(backend, str) else brief(backend)
    if name not in NAMED:
        hint = f"got {brief(backend)}; {suggest(name, NAMED)}"
        raise invalid("choosing a backend", f"one of {', '.join(NAMED)}", hint)
    return NAMED[name]
