"""Profiles of adapters, and the stub backend that reports one."""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from ..spec.descriptors import Fields
from ..spec.enums import FeatureName
from ..spec.errors import brief, invalid
from ..spec.limits import DEFAULT_LIMITS
from ..spec.presentation import Presentable
from ..spec.storage import load_json, save_text
from .base import BackendAdapter, Future, Provider

FORMAT, VERSION = "forgeax-lab-profile", 1
_MAX_BYTES = 1 << 20
_KINDS = ("wgpu-native", "wgpu-gl", "webgpu", "null")


@dataclass(frozen=True, repr=False)
class Profile(Presentable):
    """An adapter's name, features and limits. Limits that are left out have WebGPU's defaults."""

    name: str = "WebGPU defaults"
    backend_kind: str = "wgpu-native"
    features: frozenset[str] = frozenset()
    limits: Mapping[str, int] = field(default_factory=dict, hash=False)

    def __post_init__(self) -> None:
        def need(holds: object, expected: str, got: object) -> None:
            if not holds:
                raise invalid("reading a profile", expected, f"got {brief(got)}")

        need(isinstance(self.name, str), "a str for name", self.name)
        need(self.backend_kind in _KINDS, f"one of {', '.join(_KINDS)} for backend_kind", self.backend_kind)
        need(isinstance(self.features, (list, tuple, set, frozenset)), "a list for features", self.features)
        for feature in self.features:
            need(feature in list(FeatureName), "WebGPU's names in features", feature)
        need(isinstance(self.limits, Mapping), "a dict for limits", self.limits)
        for name, value in self.limits.items():
            need(name in DEFAULT_LIMITS, "WebGPU's names in limits", name)
            need(type(value) is int and name.startswith("min-") <= value < 2**63, f"a whole number for {name}", value)
        object.__setattr__(self, "features", frozenset(map(str, self.features)))
        object.__setattr__(self, "limits", {**DEFAULT_LIMITS, **self.limits})

    @classmethod
    def capture(cls, adapter: object) -> "Profile":
        """The profile of an adapter, or of a device's adapter."""
        source = getattr(getattr(adapter, "adapter", adapter), "_raw", None)
        if not isinstance(source, BackendAdapter):
            raise invalid("capturing a profile", "an adapter or a device", f"got {brief(adapter)}")
        return cls(source.info.device, source.kind, source.features, source.limits)

    def save(self, path: str | os.PathLike[str]) -> None:
        body = {"name": self.name, "backend_kind": self.backend_kind, "features": sorted(self.features)}
        save_text(path, json.dumps({"format": FORMAT, "version": VERSION, **body, "limits": self.limits}, indent=1))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Profile":
        return cls(**load_json(Path(path), FORMAT, VERSION, ("name", "backend_kind", "features", "limits"), _MAX_BYTES))


@dataclass(frozen=True)
class Stub(Provider):
    """The stub backend, for `backend=`: the native backend's own code over a GPU that does nothing.

    It shows the CPU cost of the lab, without that of wgpu-native and the driver. It is no evidence of pixels or time.
    """

    lanes = ("stub",)
    profile: Profile = field(default_factory=Profile)

    def __post_init__(self) -> None:
        if not isinstance(self.profile, Profile):
            raise invalid("choosing the stub backend", "a Profile", f"got {brief(self.profile)}; see fx.Profile.load")

    def request_adapter(self, lane: str, options: Fields) -> Future[BackendAdapter]:
        from .native.stub import StubAdapter

        adapter = StubAdapter(self.profile.name, self.profile.backend_kind, self.profile.features, self.profile.limits)
        return Future[BackendAdapter]().settle(adapter)
