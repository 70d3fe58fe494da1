"""The native backend with its function table swapped for one that does nothing."""

from collections.abc import Callable, Mapping
from typing import Any, cast

from ...spec.caps import AdapterInfo, BackendKind
from ..base import Address, Backend, BackendAdapter, Bytes, Future, WgpuObject
from .device import NativeBackend
from .private import Native, ffi

_SUCCESS = 1


class _Object:
    """Stands for every wgpu-py object: whatever it is asked to create is another of its kind."""

    _internal = ffi.NULL

    def __getattr__(self, name: str) -> Callable[..., "_Object"]:
        if name.startswith("_"):
            raise AttributeError(name)
        return lambda **descriptor: _Object()


class _Functions:
    """wgpu-native's C functions, doing nothing. Work is done at once."""

    def __getattr__(self, name: str) -> Callable[..., Any]:
        return lambda *arguments: object()

    def wgpuQueueGetTimestampPeriod(self, queue: Native) -> float:
        return 0.0

    def wgpuQueueOnSubmittedWorkDone(self, *arguments: Native) -> None:
        _, _, callback, ticket, _ = arguments[-1]
        callback(_SUCCESS, (ffi.NULL, 0), ticket, ffi.NULL)

    wgpuBufferMapAsync = wgpuQueueOnSubmittedWorkDone


class StubBackend(NativeBackend):
    executes = False

    def __init__(self) -> None:
        device: Any = _Object()
        device.queue = _Object()
        super().__init__(device, _Functions())

    def mapped(self, buffer: Address, offset: int, size: int) -> Bytes:
        return bytearray(size)

    def native(self) -> WgpuObject:
        return None


class StubAdapter(BackendAdapter):
    stub = True

    def __init__(self, name: str, kind: str, features: frozenset[str], limits: Mapping[str, int]) -> None:
        self.kind, self.features, self.limits = cast(BackendKind, kind), features, limits
        self.info = AdapterInfo(
            name, description="runs nothing: never evidence of pixels or GPU time", backend_type="a stub"
        )

    def open(self, features: frozenset[str], limits: Mapping[str, int], label: str) -> Future[Backend]:
        return Future[Backend]().settle(StubBackend())
