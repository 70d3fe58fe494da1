"""Adapters: finding one, and opening a device on it."""

from collections.abc import Callable, Mapping
from typing import Any, Generic, TypeVar

from ...backends.base import Backend, BackendAdapter, Future
from ...spec import descriptors as d
from ...spec.aliases import Field
from ...spec.caps import AdapterInfo, RayQueryCaps
from ...spec.errors import invalid
from ...spec.formats import IMPLIED_FEATURES
from ...spec.limits import DEFAULT_LIMITS, Limits, satisfies
from ...spec.presentation import Presentable
from ..base.arguments import parse, takes
from ..base.core import Core
from ..base.promise import Promise
from ..pipelines.hidden import with_spare_slots, without_spare_slots
from .device import Device, Opened, check_requirements

D = TypeVar("D", bound=Device)


class Adapter(Presentable, Generic[D]):
    """A GPU, or something in its place, with the features and limits that a device may ask for."""

    def __init__(self, source: BackendAdapter, assemble: "Callable[[Opened], D]") -> None:
        self._raw, self._assemble = source, assemble
        self._simulated_rays: RayQueryCaps | None = source.simulated_rays
        self._limits = Limits(source.limits)

    @property
    def info(self) -> AdapterInfo:
        return self._raw.info

    @property
    def index(self) -> int | None:
        """Its place in `fx.enumerate_adapters()`, or None if it is not a native one."""
        return self._raw.index

    @property
    def summary(self) -> str:
        return self.info.summary

    @property
    def features(self) -> frozenset[str]:
        return self._raw.features

    @property
    def limits(self) -> Limits:
        return self._limits

    def everything(self) -> dict[str, Any]:
        """What `fx.device()` asks `request_device` for: all features and limits, but WebGPU's alignments."""
        limits = {name: value for name, value in self.limits.items() if name.startswith("max-")}
        return {"required_features": self.features, "required_limits": without_spare_slots(limits)}

    @takes(d.DEVICE)
    def request_device(self, /, **descriptor: Field) -> D:
        """Open a device, with WebGPU's default limits and no optional feature unless they are asked for."""
        return self.request_device_async(**descriptor).sync_wait()

    request_device_sync = request_device

    @takes(d.DEVICE)
    def request_device_async(self, /, **descriptor: Field) -> Promise[D]:
        return Promise(self._raw.poll, *self._open(descriptor))

    def _open(self, descriptor: dict[str, Any]) -> tuple[Future[Backend], str, Callable[[Backend], D]]:
        """Ask for a backend device. The last result makes a device of it."""
        doing = f"opening a device on {self.summary}"
        checked = parse(d.DEVICE, descriptor, doing)
        features = frozenset(checked["required_features"])
        limits = self._granted(check_requirements(self, features, checked["required_limits"], doing), doing)
        for feature, implied in IMPLIED_FEATURES:
            features |= {implied} if feature in features else set()
        if self._raw.kind == "null":
            features = self.features  # it has every capability, since none costs it anything

        spare = with_spare_slots(limits, self.limits)

        def assemble(backend: Backend) -> D:
            return self._assemble(Opened(self, Core(backend, features, Limits(limits), spare), checked["label"]))

        return self._raw.open(features, spare, checked["label"]), doing, assemble

    def _granted(self, wanted: Mapping[str, int], doing: str) -> dict[str, int]:
        """The defaults, improved where more was asked for, and lowered where the adapter falls short of them."""
        limits = {}
        for name, default in DEFAULT_LIMITS.items():
            value = wanted[name] if name in wanted and satisfies(name, wanted[name], default) else default
            if name.startswith("min-") and value & (value - 1):
                raise invalid(doing, f"a power of two for {name}", f"got {value}")
            limits[name] = value if satisfies(name, self.limits[name], value) else self.limits[name]
        return limits
