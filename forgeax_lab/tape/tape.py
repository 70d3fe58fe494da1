"""The tape."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any, Self

from ..rhi import Device, Handle
from ..rhi.extension import runtime, serial_of
from ..spec.aliases import FilePath
from ..spec.caps import AdapterInfo
from ..spec.errors import RhiError, TapeError, brief, invalid, suggest
from ..spec.presentation import Presentable, View, present
from ..spec.records import from_data
from . import file
from .capture import Capture, name_snapshots
from .index import RESOURCES, Entry, Index, Pass, ResourceKey, StepKey, Work, WorkKey
from .player import MALFORMED
from .replay import Replay
from .steps import Step

# The labels of the texture that a canvas with `hdr` or `accumulate` has its user draw into, and of what reads it.
_CANVAS_FRAME, _CANVAS_PASS = "canvas frame", "accumulate"
Stored = tuple[dict[str, Any], file.Blobs]  # an index and its blobs


class Tape(Presentable):
    """Captured GPU work, with the first contents of all that it needs. Reading it takes no GPU.

    A work is a draw or a dispatch. Where a call takes a resource, that is one of `objects`, a label, or the captured
    handle itself.
    """

    def __init__(self, default_device: Callable[[], Device], stored: Stored | None = None, max_bytes: int = 1 << 62):
        self._default_device, self._max_bytes = default_device, max_bytes
        self._given = stored[0] if stored else None
        self._blobs = stored[1] if stored else file.Blobs()
        self._references: dict[int, dict[str, int]] = {}

    def _check(self) -> None:
        """Ask now for all that can be asked with no GPU, so that none of it fails later."""
        _ = self.adapter, self.missing, [one.views for one in self.passes]
        _ = [step.title for step in self.steps if isinstance(step, Step)]
        for work in {tuple(map(id, work.state.values())): work for work in self.works}.values():
            if not all(isinstance(entry, Entry) for entry in (*work.bindings.values(), *work.outputs)):
                raise file.bad_tape(f"{work.title} binds something that is not an object")

    @cached_property
    def _data(self) -> dict[str, Any]:
        if self._given is None:
            hint = "use it after its with block"
            raise TapeError("capture-unavailable", "using a tape", "a capture that has ended", hint)
        if self._references:
            name_snapshots(self._given["objects"], self._blobs)
        return self._given

    @cached_property
    def _index(self) -> Index:
        return Index(self._data, self._blobs, self._max_bytes)

    @property
    def adapter(self) -> AdapterInfo:
        """Where it was captured."""
        return from_data(AdapterInfo, self._data["adapter"], "reading a tape")

    @property
    def missing(self) -> list[str]:
        """What was not captured. A replay has zeros there, or refuses to be read before they are overwritten."""
        listed = list(map(str, self._data["missing"]))
        return listed + [
            f"what {entry.title} held before it was overwritten"
            for entry in self._index.first_written
            if entry.kind in ("Buffer", "Texture")
            and entry.descriptor.get("sample_count", 1) == 1
            and not (entry._is_internal or "listed" in entry.extras)
            and self._index.lacks(entry, self.steps[0])
        ]

    @property
    def objects(self) -> list[Entry]:
        return self._index.objects

    @property
    def passes(self) -> list[Pass]:
        return self._index.passes

    @property
    def works(self) -> list[Work]:
        return self._index.works

    @property
    def steps(self) -> list[Work | Step]:
        """Every point at which a replay can stand, in order: the start, the works and what lies between, the end."""
        return self._index.steps

    @cached_property
    def output(self) -> Entry | None:
        """The last picture that it draws or computes, or else the last buffer."""
        written: list[Entry] = []
        for one in self.passes[::-1]:
            written += one.works[-1].outputs if one.works else [view.resource for view in one.views]
        textures = (entry for entry in written if entry.kind == "Texture")
        pictures = (entry for entry in textures if not entry.descriptor["format"].startswith(("depth", "stencil")))
        return next(pictures, written[0] if written else None)

    def _as_drawn(self, texture: Entry) -> Entry:
        """The frame that the user drew, if a canvas's own pass made this texture from it."""
        for work in self.works[::-1]:
            if work.pipeline.label == _CANVAS_PASS and texture in work.outputs:
                return next((entry for entry in work.bindings.values() if entry.label == _CANVAS_FRAME), texture)
        return texture

    def __getitem__(self, resource: ResourceKey) -> Entry:
        doing, objects = "looking up a resource in a tape", self.objects
        if isinstance(resource, Handle) and serial_of(resource) in self._references:
            resource = self._references[serial_of(resource)]["$"]
        if isinstance(resource, Entry) and resource.id < len(objects) and objects[resource.id].kind == resource.kind:
            resource = resource.id  # an edited tape has the same objects
        if type(resource) is int and 0 <= resource < len(objects):
            return objects[resource]
        named = [entry for entry in objects if entry.kind in RESOURCES and entry.label]
        if len(found := [entry for entry in named if isinstance(resource, str) and entry.label == resource]) == 1:
            return found[0]
        if found:
            hint = f"the objects {[entry.id for entry in found]} all have that label"
        else:
            hint = suggest(resource if isinstance(resource, str) else "", [entry.label for entry in named])
        raise invalid(doing, "a label, an id or a handle that it captured", f"got {brief(resource)}; {hint}")

    def _work(self, work: Any) -> Work:
        index, count = work.index if isinstance(work, Work) else work, len(self.works)
        if isinstance(index, bool) or not hasattr(index, "__index__") or not -count <= index < count:
            expected = f"one of the tape's {count:,} works, from 0"
            raise TapeError("replay-position-invalid", "choosing a work", expected, f"got {brief(work)}")
        return self.works[index]

    def _step(self, after: StepKey) -> Work | Step:
        steps = self.steps
        if after is None or (isinstance(after, str) and after in ("start", "end")):
            return steps[0 if after == "start" else -1]
        if isinstance(after, Step) and after.order < len(steps) and steps[after.order].command == after.command:
            return steps[after.order]  # an edited tape has the same steps
        return self._work(after)

    def save(self, path: FilePath) -> None:
        """Write the tape to one file, which replaces any old one only once it is whole."""
        file.write(path, self._data, self._blobs)

    def edit(self, work: WorkKey, code: str, stage: str | None = None) -> Self:
        """A tape in which a work's shader has this source, for every pipeline that uses that module. Its bindings must
        stay within the pipeline's layout. `stage` defaults to the last.
        """
        shaders = self._work(work).shaders
        if (module := shaders.get(stage or list(shaders)[-1])) is None or not isinstance(code, str):
            raise invalid("editing a tape", f"WGSL for one of {', '.join(shaders)}", f"got {brief(code)} for {stage}")
        objects = list(self._data["objects"])
        objects[module.id] = {**objects[module.id], "descriptor": {**module.descriptor, "code": code}, "edited": True}
        edited = type(self)(self._default_device, ({**self._data, "objects": objects}, self._blobs), self._max_bytes)
        edited._references = self._references
        return edited

    def replay(self, device: Device | None = None) -> Replay:
        """Play it on a device, by default `fx.device()`. The result can be asked about any point in it."""
        if device is not None and not isinstance(device, Device):
            raise invalid("replaying a tape", "a device", f"got {brief(device)}")
        return Replay(self, device or self._default_device())

    def inspect(self, device: Device | None = None) -> Any:
        """A widget to step through it."""
        return present("inspect", self.replay(device))


class TapeView(View):
    given: Any  # None while it is captured
    blobs: file.Blobs
    index: Index
    step: Callable[[StepKey], Work | Step]
    as_drawn: Callable[[Entry], Entry]


@contextmanager
def capturing(tape: Tape, device: Device) -> Iterator[Tape]:
    core, doing = runtime(device), "capturing a tape"
    with core.lock:
        if core.lost is not None:
            raise TapeError("capture-unavailable", doing, "a device that is still open", core.lost.message)
        if core.observers_of(Capture):
            raise TapeError("capture-busy", doing, "one capture at a time", "this device is capturing already")
        core.observers.append(capture := Capture(device))
    try:
        yield tape
    finally:
        with core.lock:
            core.observers.remove(capture)
        tape._given, tape._blobs, tape._references = capture.index(), capture.blobs, capture.references


def load(path: FilePath, max_bytes: int, default_device: Callable[[], Device]) -> Tape:
    try:
        tape = Tape(default_device, file.read(path, max_bytes), max_bytes)
        tape._check()
        return tape
    except (*MALFORMED, RhiError) as cause:
        error = cause if isinstance(cause, TapeError) else file.bad_tape(f"its index is malformed: {repr(cause)[:200]}")
        error.doing = f"reading {str(path)!r}"
        raise error from None
