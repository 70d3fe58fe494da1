"""Adapters from the page."""

from collections.abc import Mapping
from functools import cache, partial
from typing import TYPE_CHECKING, Any

from ...spec.caps import AdapterInfo
from ...spec.descriptors import Fields
from ...spec.enums import WEBGPU_FEATURES
from ...spec.errors import RhiError
from ...spec.formats import NORM_16
from ...spec.limits import DEFAULT_LIMITS
from ..base import Backend, BackendAdapter, Future, Provider, request_threw
from ..kernel_channel import obstacle

if TYPE_CHECKING:
    from .link import Link

_PAGE_SECONDS = 20.0


@cache
def link() -> "Link":
    from .link import Link

    return Link()


_TIER_1 = "texture-formats-tier1"


def _letters(name: str) -> str:
    return name.replace("-", "").lower()


class BrowserAdapter(BackendAdapter):
    kind = "webgpu"

    def __init__(self, found: Mapping[str, Any] | None, options: dict[str, Any]) -> None:
        if found is None:
            hint = (
                "this browser offers none. WebGPU needs https or localhost, "
                "and may be off in its settings; leave backend out to use the kernel's GPU or CPU"
            )
            raise RhiError("adapter-unavailable", "looking for an adapter", "one in the page", hint)
        info, self._options = found["info"], options
        maker, kind = (info["vendor"], info["architecture"]), "CPU" if found["software"] else "Unknown"
        name = info["description"] or " ".join(filter(None, maker)) or "the browser's GPU"
        self.info = AdapterInfo(name, *maker, found["agent"], kind, "WebGPU")
        self.features = frozenset(found["features"]) & frozenset(WEBGPU_FEATURES) - {"texture-component-swizzle"}
        self.features |= {NORM_16} if _TIER_1 in self.features else set()
        self._names = {_letters(key): key for key in found["limits"]}
        self.limits = {
            key: found["limits"].get(self._names.get(_letters(key)), default) for key, default in DEFAULT_LIMITS.items()
        }

    def open(self, features: frozenset[str], limits: Mapping[str, int], label: str) -> Future[Backend]:
        from .device import BrowserBackend, page_error
        from .link import settling
        from .wire import Remote

        future, device = Future[Backend](), Remote(link().released)
        wanted = {self._names[_letters(key)]: value for key, value in limits.items() if _letters(key) in self._names}
        failure = partial(page_error, doing="opening a device in the page")
        outcome = settling(future, lambda *_: BrowserBackend(link(), device), failure)
        request = {
            "label": label,
            "requiredFeatures": sorted({_TIER_1 if one == NORM_16 else one for one in features}),
            "requiredLimits": wanted,
        }
        link().ask(outcome, "open", device.number, self._options, request)
        return future

    def poll(self) -> None:
        link().poll()


class Browser(Provider):
    """It asks the page for a core adapter, and then for a compatibility one."""

    lanes = ("core", "compatibility")

    @property
    def patience(self) -> tuple[float, str]:  # type: ignore[override]
        if why := obstacle():
            return 0.5, f"no page can answer while a cell runs, since {why}"
        return _PAGE_SECONDS, (
            "no page has answered; run the cell in JupyterLab or Notebook 7, "
            "on a server that has the jupyterlab_widgets and anywidget extensions"
        )

    def request_adapter(self, lane: str, options: Fields) -> Future[BackendAdapter]:
        from .link import settling

        future: Future[BackendAdapter] = Future()
        asked = {
            "featureLevel": lane,
            "powerPreference": options["power_preference"],
            "forceFallbackAdapter": options["force_fallback_adapter"],
        }
        link().invite()
        outcome = settling(
            future,
            lambda found, _: BrowserAdapter(found, asked),
            lambda error: request_threw(RuntimeError(error["message"])),
        )
        link().ask(outcome, "adapter", None, asked)
        link().poll()
        return future

    def poll(self) -> None:
        if link.cache_info().currsize:
            link().poll()
