"""A tape on a device, and the questions that can be put to it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import zip_longest
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..images.regions import read_region, region
from ..rhi import Device
from ..rhi.extension import about, declare, owned_by, parse, read_rows, rehearsal_device, runtime, unrestricted
from ..spec import commands as op, descriptors as d
from ..spec.errors import RhiError, ShaderFault, TapeError, brief, invalid
from ..spec.presentation import Presentable, View
from ..timing.errors import why_untimed
from ..timing.frames import FrameTiming
from ..timing.passes import PassTimer
from ..wgsl.host.layout import Layout, layout_of_array, layout_of_type
from ..wgsl.semantics.types import Array, Opaque, runtime_array
from . import contents
from .index import Entry, Pass, ResourceKey, StepKey, Work, WorkKey
from .player import MALFORMED, Player
from .steps import Step
from .vertices import streams

if TYPE_CHECKING:
    from .tape import Tape


class Change(NamedTuple):
    work: Work
    before: NDArray[Any]
    after: NDArray[Any]


@dataclass(frozen=True, repr=False)
class Difference(Presentable):
    """After `work`, `resource` holds `ours` in this replay and `theirs` in the other, at `mip`."""

    work: Work
    resource: Entry
    ours: NDArray[Any]
    theirs: NDArray[Any]
    mip: int = 0


def _unreadable(what: str, hint: str) -> TapeError:
    doing = f"reading {what} from a replay"
    return TapeError("readback-unsupported", doing, "a buffer, or a texture of one sample", hint)


def _as_bound(type: Any, nbytes: int) -> Layout:
    offset, array = runtime_array(type) or (0, Array(type, 1))
    return layout_of_type(type, (max(0, nbytes - offset) // array.stride,))


class Replay(Presentable):
    """It stands at one point of its tape, at first the end. `after=` moves it to just after a work or another of
    `tape.steps`, or to "start" or "end".
    """

    def __init__(self, tape: "Tape", device: Device) -> None:
        runtime(device).check("replaying a tape")
        self.tape, self.device = tape, device
        Player(tape._index, tape._blobs, rehearsal_device(device), rehearsal=True).play()
        self._player = Player(tape._index, tape._blobs, device)
        self._at: Work | Step | None = None  # None between two steps
        self._faults: dict[tuple[str, int, str], ShaderFault] = {}
        self.seek(None)

    def seek(self, work: StepKey) -> None:
        """Play from the start up to and with this work or step, or with None to the end."""
        last = self.tape._step(work)
        with runtime(self.device).reservation:
            if self._at is not last:
                self._at = None
                self._player.rewind()
                self._player.play(last)
                self._at = last

    @property
    def faults(self) -> list[ShaderFault]:
        """What the shaders that were captured with checks have reported in this replay. No read raises these."""
        with owned_by(self._player.owner):
            collection = runtime(self.device).faults.fetch("replaying a tape")
        for fault in collection.found if collection else ():
            self._faults.setdefault((fault.code, fault.line, fault.detail.source), fault)
        return list(self._faults.values())

    def _entry(self, resource: ResourceKey | None) -> Entry:
        if (chosen := self.tape.output if resource is None else resource) is None:
            raise _unreadable("the output", "the tape draws and computes nothing")
        return self.tape[chosen].resource

    def _layout(self, entry: Entry, size: int) -> Layout | None:
        try:
            if "dtype" in entry.extras:
                descr = entry.extras["dtype"]
                layout = layout_of_array(np.lib.format.descr_to_dtype(_listed(descr)), entry.extras["shape"], wide=True)
                return layout if layout.nbytes + 3 & -4 == size else None
        except (*MALFORMED, SyntaxError, RhiError):
            return None
        for work in {id(work.state): work for work in self.tape.works}.values():
            for binding, bound, _, length in work._bound():
                if bound is entry and length == size:
                    return _as_bound(binding.type, size)
        return None

    def resource(self, resource: ResourceKey | None = None, after: StepKey = None) -> Any:
        """The replay's own handle for a resource, by default the tape's output. It changes with the next seek."""
        return self._typed(self._reach(resource, after))

    def _reach(self, resource: ResourceKey | None, after: StepKey) -> Entry:
        """Seek, if the tape knows what the resource held there."""
        entry, step, index = self._entry(resource), self.tape._step(after), self.tape._index
        if index.lacks(entry, step):
            hint = f"the tape did not keep what it held before {index.steps[index.first_written[entry]].title}"
            raise TapeError("readback-unsupported", f"reading {entry.title} after {step.title}", "a later point", hint)
        self.seek(step)
        return entry

    def _typed(self, entry: Entry) -> Any:
        handle = self._player.handles[entry.id]
        if entry.kind != "Buffer":
            return handle
        return declare(unrestricted(handle), self._layout(entry, handle.size))

    def _read(self, entry: Entry, mip: int = 0) -> NDArray[Any]:
        handle = self._typed(entry)
        if not runtime(self.device).backend.executes:
            raise _unreadable(entry.title, "this backend runs nothing")
        if entry.kind not in ("Buffer", "Texture") or getattr(handle, "sample_count", 1) > 1:
            why = "it is multisampled; read what it resolves into" if entry.kind == "Texture" else "it has no bytes"
            raise _unreadable(entry.title, why)
        if entry.kind == "Buffer":
            return handle.read()
        if not (seen := about(handle)).format.has_depth:
            return handle.read(mip)
        region(handle, mip, None, f"reading {entry.title}", None)
        width, height, layers = seen.mip_size(mip)
        depths = contents.read_part(handle, mip, "depth-only").view("f4")
        return depths.reshape((layers, height, width, 1)[layers == 1 :])

    def read(self, resource: ResourceKey | None = None, after: StepKey = None, *, mip: int = 0) -> NDArray[Any]:
        """A buffer's or a texture's values, by default those of the tape's output."""
        with runtime(self.device).reservation:
            return self._read(self._reach(resource, after), mip)

    def values(self, work: WorkKey) -> dict[str, NDArray[Any]]:
        """The uniforms and immediates of a work, by name."""
        with runtime(self.device).reservation:
            self.seek(work := self.tape._work(work))
            found = {}
            for binding, bound, offset, _ in work._bound():
                if binding.kind == "uniform" and not isinstance(binding.type, Opaque):
                    layout = _as_bound(binding.type, 0)
                    values = np.empty(layout.shape, layout.dtype)
                    found[binding.name] = read_rows(self._player.handles[bound.id], layout, offset, values)
            for immediate in filter(None, (entry.immediate for entry in work._entry_points())):
                layout, words = _as_bound(immediate.type, 0), np.array(work.state[op.SET_IMMEDIATES][2], "<i4")
                found[immediate.name] = np.empty(layout.shape, layout.dtype)
                layout.unpack(words.view(np.uint8), found[immediate.name])
            return found

    def vertices(self, work: WorkKey) -> dict[str, NDArray[Any]]:
        """A draw's vertex buffers as records of its shader's inputs, and its indices, named as in `work.bindings`."""
        with runtime(self.device).reservation:
            self.seek(work := self.tape._work(work))
            handles = self._player.handles
            return {name: one.read(handles[one.buffer.id], 0, len(one)) for name, one in streams(work).items()}

    def _steps(self) -> Iterator[Pass | Work]:
        self._at = None
        self._player.rewind()
        return self._player.steps()

    def pixel_history(
        self, x: int, y: int, texture: ResourceKey | None = None, *, mip: int = 0, layer: int | None = None
    ) -> list[Change]:
        """The works that changed a pixel of one mip, in one layer or in any, with its values before and after each.

        Where a canvas made the texture from another, as with `hdr` or `accumulate`, it is that one's history.
        """
        entry, doing, changes = self.tape._as_drawn(self._entry(texture)), "following a pixel", []
        handle = self._player.handles[entry.id]
        if entry.kind != "Texture" or handle.sample_count > 1 or not runtime(self.device).backend.executes:
            raise _unreadable(entry.title, "a pixel's history needs such a texture, on a backend that runs shaders")
        info, size, layered = region(handle, mip, layer, doing, None)
        x, y = (parse(d.U32, value, doing, name) for name, value in (("x", x), ("y", y)))
        if x >= size[0] or y >= size[1]:
            raise invalid(doing, f"a pixel within {size[0]} x {size[1]}", f"got ({x}, {y})")
        first, format = info["origin"][2], about(handle).format

        def pixel() -> NDArray[Any]:
            if format.is_color and format.block == (1, 1):
                column = read_region({**info, "origin": (x, y, first)}, (1, 1, size[2]))[:, 0, 0]
            else:
                image = self._read(entry, mip)
                column = image.reshape(-1, *image.shape[-3:])[first : first + size[2], y, x].copy()
            return column if layered else column[0]

        with runtime(self.device).reservation:
            before = None
            for step in self._steps():
                if any(entry in work.outputs for work in (step.works if isinstance(step, Pass) else [step])):
                    now = pixel()
                    if isinstance(step, Work) and before is not None and now.tobytes() != before.tobytes():
                        changes.append(Change(step, before, now))
                    before = now
        return changes

    def first_difference(self, other: "Replay", atol: float = 0) -> Difference | None:
        """The first work after which an output differs by more than `atol`, on another device or with an edited
        shader.
        """
        doing = "comparing two replays"
        if not isinstance(other, Replay) or other is self or other.tape._data["events"] != self.tape._data["events"]:
            raise invalid(doing, "another replay of this tape, or of an edited one", f"got {brief(other)}")
        atol = parse(d.REAL, atol, doing, "atol")
        with runtime(self.device).reservation:
            for step, _ in zip_longest(self._steps(), other._steps()):
                if not isinstance(step, Work):
                    continue
                for entry, mip in step._written:
                    if entry.descriptor.get("sample_count", 1) == 1:
                        ours, theirs = self._read(entry, mip), other._read(other.tape[entry], mip)
                        if _differ(ours, theirs, atol):
                            return Difference(step, entry, ours, theirs, mip)
        return None

    def times(self) -> FrameTiming:
        """Each pass's GPU time on this device, in one replay."""
        if error := why_untimed(self.device):
            raise error
        timer = PassTimer(self.device).enable(max_passes=2048)
        with runtime(self.device).reservation:
            self._at = None
            self._player.rewind()
            with timer.frame() as receipt:
                self._player.play()
            self._at, frame = self.tape.steps[-1], receipt.wait()
        timer.disable()
        return frame


class ReplayView(View):
    at: Work | Step | None
    typed: Callable[[Entry], Any]


def _listed(descr: Any) -> Any:
    return descr if isinstance(descr, str) else [(name, _listed(kind), *shape) for name, kind, *shape in descr]


def _differ(a: NDArray[Any], b: NDArray[Any], atol: float) -> bool:
    if a.tobytes() == b.tobytes():
        return False
    if a.dtype.names:
        return any(_differ(a[name], b[name], atol) for name in a.dtype.names)
    return not np.allclose(a.astype("f8"), b, rtol=0, atol=atol, equal_nan=True)
