"""A command list on its way from an encoder to the queue."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from threading import get_ident
from typing import TYPE_CHECKING

from ...backends.base import Encoded
from ...spec import commands as op, flags as f
from ...spec.commands import Command
from ...spec.errors import RhiError
from ..base.handle import Handle, Resource
from ..base.observer import Encode
from ..base.transaction import Transaction
from ..pipelines.faults import Report
from ..pipelines.hidden import Extended, revealed
from ..resources.buffer import Buffer

if TYPE_CHECKING:
    from ..device.device import Device

CHUNK_BYTES = 1 << 18
_KEPT_CHUNKS = 16
_REACH_NOTHING = op.ONLY_NUMBERS | {op.SET_PIPELINE}


def handles_in(value: object) -> Iterator[Handle]:
    if isinstance(value, Handle):
        yield value
    elif isinstance(value, (tuple, dict)):
        for item in value.values() if isinstance(value, dict) else value:
            yield from handles_in(item)


class Recording:
    """Commands, what they do to queries and structures, and the values that they carry."""

    def __init__(self, device: "Device") -> None:
        self.device = device
        self.core = core = device._core
        self.commands: list[Command] = []
        self.effects: list[Callable[[Transaction], None]] = []
        self.raw: Encoded = None
        self.state = "open"  # then finished, then submitted or discarded
        self.thread = get_ident()  # two threads could interleave their pipelines, bindings and dispatches
        self.length = 0
        self.destroyed_count = core.destroyed_count
        self.chunk_bytes = CHUNK_BYTES  # one that is kept for long takes smaller chunks, of its own
        self.checked = 0  # how often a pipeline with checks was set
        self.reports: dict[Report, None] = {}
        self._has_hidden_parts = False
        self.uses_rays = False
        self.ray_version = -1
        self.chunks: list[tuple[Buffer, bytearray]] = []
        self._reached: dict[int, Resource] = {}
        self._handles: set[Handle] = set()
        self._scanned = 0

    def stage(self, data: bytes) -> tuple[Buffer, int]:
        """Give `data` its own slot in a uniform buffer, and return the buffer and the slot's offset."""
        chunks, size = self.chunks, len(data) + 255 & -256
        slot = data.ljust(size, b"\0")
        if chunks:
            chunk, memory = chunks[-1]
            if (offset := len(memory)) + size <= chunk._size:
                memory += slot
                return chunk, offset
        try:
            chunk = (self.core.free_chunks if self.chunk_bytes == CHUNK_BYTES else []).pop()
        except IndexError:
            size = max(self.chunk_bytes, size)
            descriptor = {"label": "values (internal)", "size": size, "usage": f.UNIFORM}
            chunk = Buffer(self.device, descriptor, recycles=False)  # a late zeroing would wipe the values
        chunks.append((chunk, bytearray(slot)))
        return chunk, 0

    def extended(self, command: Command, report: Report | None) -> Extended:
        """`command`, ready for a hidden part that may write to `report`."""
        self._has_hidden_parts = True
        if report is not None:
            self.reports[report] = None
        return Extended(command)

    def reached(self) -> dict[int, Resource]:
        """Every resource that the commands reach, by serial number. Each command is looked at only once."""
        found: set[Handle] = set()
        for command in self.commands[self._scanned :]:
            if command[0] is op.SET_BIND_GROUP:  # an opcode is always the same object, and `is` is the fastest test
                found.add(command[2])
            elif command[0] not in _REACH_NOTHING:
                found.update(handles_in(command))
        self._scanned = len(self.commands)
        self._reached.update((r._serial, r) for handle in found - self._handles for r in handle._resources)
        self._handles |= found
        return self._reached

    def writes(self, resource: Resource) -> bool:
        """Whether a command would write to this buffer."""
        if resource._serial not in self.reached():
            return False
        written = map(op.written_by, self.commands)
        bound = any(resource._serial in getattr(handle, "_written", ()) for handle in self._handles)
        return bound or any(one is not None and one._serial == resource._serial for one in written)

    def destroyed(self) -> Resource | None:
        """A resource that the commands reach and that has been destroyed since it was checked."""
        if self.destroyed_count == self.core.destroyed_count:
            return None
        return next((resource for resource in self.reached().values() if resource._destroyed), None)

    def expanded(self) -> Sequence[Command]:
        """The commands as the backend takes them, with the values that they carry uploaded."""
        commands = self.commands
        if self.uses_rays:
            commands = self.core.rays.expand(self)
            self.ray_version = self.core.rays.version
            self.reached()
            for handle in self._handles:
                if refresh := getattr(handle, "_refresh", None):
                    refresh()
        self.upload()
        return revealed(commands) if self._has_hidden_parts else commands

    def upload(self) -> None:
        for chunk, memory in self.chunks:
            self.core.backend.write_buffer(chunk._id, 0, memory)

    def extend(self, other: "Recording", times: int) -> None:
        """Append another's commands, whose values were uploaded."""
        self.commands += other.commands * times
        self.effects += other.effects * times
        self.reports |= other.reports
        self.checked += other.checked
        self.uses_rays |= other.uses_rays
        self._has_hidden_parts |= other._has_hidden_parts

    def lower(self) -> None:
        """Make the backend's command buffer. If a resource is gone there is none, and the submit says why."""
        if self.destroyed() is None:
            commands = self.expanded()
            try:
                encode: Encode = self.core.backend.encode
                for observer in self.core.observers[:]:
                    encode = partial(observer.encoding, self, encode)
                self.raw = encode(commands)
            except RhiError as error:
                if error.code in ("webgpu-runtime-error", "feature-not-enabled"):
                    self._blame(commands, error)
                raise

    def _blame(self, commands: Sequence[Command], error: RhiError) -> None:
        """The backend reports a bad command only at the end. Find the shortest prefix that it still refuses."""

        def is_refused(last: int) -> bool:
            prefix, closers = list(commands[: last + 1]), []
            for code, *_ in prefix:
                if code in _CLOSERS:
                    closers.append((_CLOSERS[code],))
                elif code in _CLOSERS.values():
                    closers.pop()
            try:
                self.core.backend.encode(prefix + closers[::-1])
            except RhiError:
                return True
            return False

        index = bisect_left(range(len(commands)), True, key=is_refused)
        if index < len(commands):
            code, *arguments = commands[index]
            names = ", ".join(handle.title for handle in handles_in(tuple(arguments)))
            error.doing += f": command {index}, {code}" + (f" with {names}" if names else "")
            error.detail.update(command_index=index, command=code)

    def retire(self, state: str) -> None:
        """Let go of everything. The queue orders later writes after this work, so its slots are free at once."""
        self.state, self.length, self.raw = state, len(self.commands), None
        self.core.unsubmitted.discard(self)
        self.commands.clear()
        self.effects.clear()
        self.reports.clear()
        if self.chunks:
            free = self.core.free_chunks
            free += [chunk for chunk, _ in self.chunks[: max(0, _KEPT_CHUNKS - len(free))]]
            self.chunks.clear()
        if self._scanned:
            self._reached, self._handles, self._scanned = {}, set(), 0


_CLOSERS = {**op.PASS_ENDS, op.PUSH_DEBUG_GROUP: op.POP_DEBUG_GROUP, op.BEGIN_OCCLUSION_QUERY: op.END_OCCLUSION_QUERY}
_CLOSERS[op.BEGIN_STATISTICS] = op.END_STATISTICS
