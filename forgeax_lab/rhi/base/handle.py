"""What all handles have in common."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, NoReturn, Self

from ...backends.base import Address, Raw, WgpuObject
from ...spec.descriptors import Fields
from ...spec.errors import RhiError, brief, invalid
from ...spec.presentation import Presentable
from .pool import Clear, Spare
from .weak import Members

if TYPE_CHECKING:
    from ..device.device import Device
    from ..pipelines.bind_group import BindGroup
    from .runtime import Runtime

_serials = itertools.count(1)


class Handle(Presentable):
    """An opaque object that belongs to one device, and keeps the descriptor that it was made from."""

    _kind: ClassVar[str]
    _changes: ClassVar[bool] = False  # whether it has content or state
    _raw: Raw = None
    _id: Address = None

    def __init__(self, device: "Device", descriptor: Fields, raw: Raw = None) -> None:
        self._device = device
        self._core = device._core
        self._descriptor = descriptor
        self._serial = next(_serials)
        if raw is not None:
            self._adopt(raw)

    def _adopt(self, raw: Raw) -> None:
        self._raw = raw
        self._id = self._core.backend.address(raw)

    @property
    def device(self) -> "Device":
        return self._device

    @property
    def label(self) -> str:
        return str(self._descriptor["label"])

    @property
    def title(self) -> str:  # what messages call it
        return f"{self._kind} {brief(self.label)}" if self.label else f"{self._kind} #{self._serial}"

    @property
    def _resources(self) -> "tuple[Resource, ...]":
        """Everything destroyable that work with this handle reaches."""
        return ()

    def _alias(self) -> Self:
        """The same handle under another identity, which a cache can hold without keeping this object alive."""
        alias = object.__new__(type(self))
        alias.__dict__ = self.__dict__
        return alias

    def __copy__(self) -> Self:
        """A handle that never changes is its own copy."""
        if self._changes:
            raise self._uncopyable("make another in the way that this one was made")
        return self

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        if not self._changes and self._resources:
            raise self._uncopyable("it would go on using the originals of its resources; make it again from the copies")
        return self.__copy__()

    def _uncopyable(self, hint: str) -> RhiError:
        return invalid(f"copying {self.title}", "a buffer, a texture, or a handle that never changes", hint)

    def __reduce__(self) -> NoReturn:
        hint = "a handle lives in one process; send what read() returns, and make the handle again there"
        raise invalid(f"pickling {self.title}", "plain data", hint)


@dataclass(frozen=True, eq=False)
class Allocation:
    """A row of `device.memory`. Its resource keeps it alive."""

    kind: str
    label: str
    nbytes: int


class Resource(Handle):
    """A handle that owns memory. Dropping it frees the memory too, once no recorded work needs it."""

    _changes = True
    _destroyed = False
    _shared = False  # with another library, whose submits we cannot check
    _gpu_writes = 0  # how often work that writes it was recorded
    _spare: Spare | None = None  # its memory, if the pool will have that
    _never_recycle: Callable[[], object] = staticmethod(lambda: None)
    _groups: "Members[BindGroup] | None" = None

    def __init__(self, device: "Device", descriptor: Fields, raw: Raw, nbytes: int) -> None:
        super().__init__(device, descriptor, raw)
        self._allocation = Allocation(self._kind, descriptor["label"], nbytes)
        self._core.allocations.add(self._allocation)
        if self._spare is not None:  # aliases and recorded work hold the allocation too
            self._never_recycle = self._core.pool.expect(self._spare, self._allocation)

    def _recycled(self, device: "Device", kind: str, native: Fields, nbytes: int, clear: Clear | None) -> Raw:
        """Memory for a new one. With `clear`, which zeroes it, that may come from the pool, and will go back there."""
        core = device._core
        if clear is None or not core.may_defer:
            return core.allocate(kind, native)
        key = kind, *(value for name, value in native.items() if name != "label")
        with core.lock:
            if core.may_defer and (spare := core.pool.take(key)) is not None:
                self._spare, core.is_behind = spare, True
                return spare._raw
        raw = core.allocate(kind, native)
        self._spare = Spare(key, nbytes, raw, core.backend.address(raw), clear)
        return raw

    @property
    def is_destroyed(self) -> bool:
        return self._destroyed

    @property
    def _resources(self) -> "tuple[Resource, ...]":
        return (self,)

    def destroy(self) -> None:
        """Free the memory now. Work that was submitted still runs; any later use is an error."""
        self._core.flush(doing := f"destroying {self.title}")
        with self._core.ready(doing) if self._kind == "Texture" else self._core.lock:
            self._core.flush(doing)  # what another thread has gathered meanwhile
            if self._destroyed:
                hint = "it was destroyed before; test is_destroyed first, or just drop the handle"
                raise RhiError("destroy-after-destroy", doing, "a live handle", hint)
            self._destroyed = True
            try:
                self._never_recycle()
                self._changed()
            finally:  # last, so that an encoder which begins with the new count finds no check that is out of date
                self._core.destroyed_count += 1
            self._unlist()
            if self._core.lost is None:
                self._free()

    def _unlist(self) -> None:
        """Leave it out of `device.memory`."""
        self._core.allocations.discard(self._allocation)

    def _check_live(self, doing: str) -> None:
        self._core.check(doing)
        own(self._core, self, self._kind, doing, "it")

    def _free(self) -> None:
        if self._shared:
            self._raw = None  # it goes when its last holder lets go
        else:
            self._core.backend.destroy(self._raw)

    def _export(self, doing: str) -> WgpuObject:
        self._device.native_device()
        with self._core.lock:
            self._check_live(doing)
            self._shared = True
            self._never_recycle()
            return self._core.backend.lend(self._raw)

    def _note_gpu_write(self) -> None:
        self._gpu_writes += 1

    def _changed(self) -> None:
        """Make the bind groups that hold this resource go through their checks again."""
        for group in self._groups or ():
            group._signature = group._plain_signature = None


def own(core: "Runtime", value: object, kind: str, doing: str, path: str) -> Any:
    """Return `value` if it is a live handle of this kind on this device."""
    if not isinstance(value, Handle) or value._kind != kind:
        cure = "; pass texture.create_view()" * (kind == "TextureView" and getattr(value, "_kind", "") == "Texture")
        raise invalid(doing, f"a {kind} for {path}", f"got {brief(value)}{cure}")
    if value._core is not core:
        ended = " that has ended" if value._core.lost else ""
        hint = f"{path} is {value.title} of another device{ended}; make it again on this one"
        devices = core.device, value._core.device
        raise RhiError("rhi-not-available", doing, "handles of one device", hint, devices=devices)
    for resource in value._resources:
        if resource._destroyed and resource._kind == "ExternalTexture":
            hint = f"{resource.title} expired with its frame; import the next"
            raise invalid(doing, "an external texture of the present frame", hint)
        if resource._destroyed:
            through = "" if resource is value else f"{value.title}, which holds "
            hint = f"{path} is {through}{resource.title}, which was destroyed; create a new one"
            raise RhiError("destroy-after-destroy", doing, "a live handle", hint)
    return value
