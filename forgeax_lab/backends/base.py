"""What every backend provides.

Descriptors and commands arrive checked, and hold RHI handles. On each handle, `_raw` is the object that the backend
created for it and `_id` is the backend's `address` of that object.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Generic, Literal, Protocol, TypeAlias, TypeVar

from ..spec.caps import AdapterInfo, BackendKind, Compiler, RayQueryCaps
from ..spec.commands import Command
from ..spec.descriptors import Fields
from ..spec.errors import RhiError
from ..spec.flags import MAP_READ

T = TypeVar("T")
Call = Literal["submit", "flush", "write"]
Raw: TypeAlias = Any  # what a backend created for a handle
Address: TypeAlias = Any  # how that backend names a raw object in a command
Encoded: TypeAlias = Any  # its command buffer
Bytes: TypeAlias = Any  # a flat run of them with the buffer protocol, for which Python 3.11 has no type
WgpuObject: TypeAlias = Any  # one of wgpu-py's, whose classes only the native backend may import


class Created(Protocol):
    """A handle, as a backend sees it."""

    _raw: Raw


class Future(Generic[T]):
    """A result that may come later, during a call to the backend's `poll`."""

    __slots__ = ("_waiting", "cancel", "done", "error", "value")

    def __init__(self) -> None:
        self.done = False
        self.value: T | None = None
        self.error: RhiError | None = None
        self.cancel: Callable[[], None] | None = None  # ends the work behind it, when Ctrl-C ends a wait for it
        self._waiting: list[Callable[[Future[T]], None]] = []

    def settle(self, value: T | None = None, error: RhiError | None = None) -> "Future[T]":
        self.value, self.error, self.done = value, error, True
        if self._waiting:
            self._notify()
        return self

    def then(self, callback: "Callable[[Future[T]], None]") -> None:
        """Call back once, when it is settled or now if it is."""
        self._waiting.append(callback)
        if self.done:
            self._notify()

    def _notify(self) -> None:
        while True:
            try:
                callback = self._waiting.pop(0)  # atomic, so two threads never run the same one
            except IndexError:
                return
            callback(self)


def completed(work: Callable[[], T]) -> Future[T]:
    """Do `work` now, and give its result or its error as a future."""
    try:
        return Future[T]().settle(work())
    except RhiError as error:
        return Future[T]().settle(error=error)


def request_threw(error: Exception) -> RhiError:
    """The error for an adapter request that raised, which is not the same as one that found nothing."""
    if isinstance(error, RhiError):
        return error
    cause = {"code": "request-adapter-threw", "message": str(error), "cause": error}
    return RhiError("webgpu-runtime-error", "looking for an adapter", "the request to answer", repr(error), error=cause)


class Backend(ABC):
    """One device. Call `on_error` for an error that belongs to no call, and `on_lost` with a reason and a message."""

    timestamp_period: float | None = None
    ledger: Any = None
    page: str | None = None  # the id of the page that has the device, if one does
    # Whether shaders really run. If not, acceleration builds are passed on unexpanded.
    executes = True
    compiler: Compiler = None
    # Whether a fragment shader may have `@early_depth_test`.
    early_depth_test = False
    # OpenGL, where wgpu silently gives zeros for a multisampled texture that is more than an attachment, and for
    # a copy out of a compressed one.
    compatibility = False
    # Whether `blocker` ever names any work.
    may_block = False
    # How long a wait polls before it begins to sleep, which overshoots by 60 microseconds or more.
    spin_seconds = 0.001
    on_error: Callable[[RhiError], None] = staticmethod(lambda error: None)
    on_lost: Callable[[str, str], None] = staticmethod(lambda reason, message: None)
    wait: Callable[[Future[Any]], None] = staticmethod(lambda future: None)

    def flush(self) -> None:
        """Start the writes that wait for a submit."""
        self.submit([])

    def blocker(self, call: Call = "submit") -> Future[None] | None:
        """Work behind which such a call would have to `wait`, as on a driver that runs one submit at a time.

        Creating textures and compiling wait as a submit does.
        """
        return None

    @abstractmethod
    def create(self, kind: str, descriptor: Fields) -> Raw:
        """Create a buffer, texture, view (of `descriptor["texture"]`), sampler, layout, bind group or query set."""

    @abstractmethod
    def compile(self, kind: str, descriptor: Fields, trusted: bool) -> Future[Any]:
        """Create a shader module or a pipeline. Unless it is `trusted`, the compiler may well crash on it.

        A stage's `module` may be the descriptor of one that is made for that pipeline alone.
        """

    def address(self, raw: Raw) -> Address:
        """The cheapest way for this backend to name `raw` in a command."""
        return raw

    @abstractmethod
    def destroy(self, raw: Raw) -> None:
        """Free a buffer's or texture's memory once the work that was submitted has ended."""

    @abstractmethod
    def encode(self, commands: Sequence[Command]) -> Encoded:
        """Turn a command list into a command buffer."""

    @abstractmethod
    def encode_bundle(self, descriptor: Fields, commands: Sequence[Command]) -> Raw: ...

    @abstractmethod
    def submit(self, command_buffers: Sequence[Encoded]) -> None: ...

    @abstractmethod
    def write_buffer(self, buffer: Address, offset: int, data: Bytes) -> None:
        """Copy `data`, a flat run of bytes, before returning."""

    @abstractmethod
    def write_texture(self, destination: Fields, data: Bytes, layout: Fields, size: tuple[int, int, int]) -> None: ...

    @abstractmethod
    def map(self, buffer: Address, mode: int, offset: int, size: int) -> Future[None]: ...

    def submit_and_map(self, command_buffer: Encoded, buffer: Address, size: int) -> Future[None]:
        """Submit commands that fill the start of `buffer`, and map that for reading."""
        self.submit([command_buffer])
        return self.map(buffer, MAP_READ, 0, size)

    @abstractmethod
    def mapped(self, buffer: Address, offset: int, size: int) -> Bytes:
        """The mapped bytes as a writable buffer object, which is valid until `unmap`."""

    @abstractmethod
    def unmap(self, buffer: Address) -> None: ...

    @abstractmethod
    def work_done(self) -> Future[None]: ...

    @abstractmethod
    def poll(self) -> None:
        """Settle the futures that are ready. It never blocks."""

    def roll_call(self) -> Future[None]:
        """Settled once it is known whether the device is still there. If it is not, `on_lost` was called first."""
        return Future[None]().settle()

    def check_surface(self, texture: Created) -> Future[None]:
        """Whether a canvas's texture can be shown."""
        return Future[None]().settle()

    def present(self, texture: Created, canvas: str, header: dict[str, Any]) -> None:
        """Show a texture in a canvas of the device's own `page`."""
        raise NotImplementedError

    def png(self, texture: Created) -> Future[bytes]:
        """A canvas's texture as a picture that its `page` made."""
        raise NotImplementedError

    def native(self) -> WgpuObject:
        """The wgpu-py device, if there is one."""
        return None

    def lend(self, raw: Raw) -> WgpuObject:
        """The wgpu-py object behind a buffer or a texture, made safe from a borrower's `destroy`."""
        raise NotImplementedError

    def borrow(self, texture: WgpuObject, on_destroy: Callable[[], None]) -> Raw:
        """Another library's texture as one of this backend's. `on_destroy` is called before its owner destroys it."""
        return self.create("texture", Fields())

    @abstractmethod
    def close(self) -> None:
        """Let go of the device. It never blocks, even behind work that never ends."""


class BackendAdapter(ABC):
    """A way to open devices."""

    kind: BackendKind
    info: AdapterInfo
    features: frozenset[str]
    limits: Mapping[str, int]
    index: int | None = None  # among the native adapters
    stub = False
    simulated_rays: RayQueryCaps | None = None

    @abstractmethod
    def open(self, features: frozenset[str], limits: Mapping[str, int], label: str) -> Future[Backend]: ...

    def poll(self) -> None:
        """Settle the futures of `open` that are ready."""
        return None

    def release(self) -> None:
        """The session that asked for this adapter has no more use for it."""
        return None


class Provider(ABC):
    """A source of adapters. Its `lanes` are tried in order, once each."""

    patience: tuple[float, str] | None = None  # after how many seconds a wait for an adapter gives up, and why

    @property
    @abstractmethod
    def lanes(self) -> tuple[str, ...]: ...

    @abstractmethod
    def request_adapter(self, lane: str, options: Fields) -> Future[BackendAdapter]: ...

    def poll(self) -> None:
        """Settle the answers to `request_adapter` that are ready."""
        return None
