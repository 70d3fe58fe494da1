"""A tape's index as objects, passes and works. It needs no GPU. Whether the commands are valid is left to replay."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, SupportsIndex

from ..rays.format import CELL, INSTANCE, NODE
from ..rhi import Handle
from ..spec import commands as op
from ..spec.commands import Command
from ..spec.formats import FORMATS
from ..spec.presentation import Presentable
from ..wgsl.reflection import Binding, EntryPoint, reflect
from .file import Blobs, bad_tape, within
from .steps import Step, written_by

KINDS = (
    "Buffer",
    "Texture",
    "TextureView",
    "Sampler",
    "ShaderModule",
    "BindGroupLayout",
    "PipelineLayout",
    "BindGroup",
    "ComputePipeline",
    "RenderPipeline",
    "QuerySet",
    "RenderBundle",
    "Blas",
    "Tlas",
)
RESOURCES = ("Buffer", "Texture", "Blas", "Tlas")
MAX_OBJECTS, MAX_COMMANDS, MAX_DEPTH = 500_000, 1_000_000, 12
_MAX_IMMEDIATE_BYTES = 4096
_OPCODES = {code: code for code in op.KINDS.keys() - {op.WRITE_BUFFER, op.WRITE_TEXTURE}}
_BY_SLOT = (op.SET_BIND_GROUP, op.SET_VERTEX_BUFFER)
_OF_BUNDLES = (op.SET_PIPELINE, op.SET_INDEX_BUFFER, op.SET_IMMEDIATES, *_BY_SLOT)
_STATE = frozenset(
    (*_OF_BUNDLES, op.SET_VIEWPORT, op.SET_SCISSOR_RECT, op.SET_BLEND_CONSTANT, op.SET_STENCIL_REFERENCE)
)


@dataclass(eq=False, repr=False)
class Entry(Presentable):
    """An object of a tape. Its descriptor has entries in place of handles."""

    id: int
    kind: str
    descriptor: dict[str, Any]
    extras: dict[str, Any]

    @property
    def label(self) -> str:
        return str(self.descriptor.get("label", ""))

    @property
    def title(self) -> str:
        return f"{self.kind} {self.id}" + f" {self.label!r}" * bool(self.label)

    @property
    def _is_internal(self) -> bool:
        """Whether the lab made it for itself."""
        return self.label.endswith("(internal)")

    @property
    def resource(self) -> "Entry":
        """The texture, if this is a view."""
        return self.extras["texture"] if self.kind == "TextureView" else self

    @property
    def nbytes(self) -> int:
        """At least what it takes on a device."""
        given = self.descriptor
        if self.kind == "Texture":
            format = FORMATS[given["format"]]
            size = math.prod(map(_count, given["size"])) * format.block_bytes // math.prod(format.block)
            return size * _count(given.get("sample_count", 1)) * (2 if given.get("mip_level_count", 1) != 1 else 1)
        if self.kind == "Blas":
            return sum(
                40 * _count((g.get("index") or {}).get("count", 0)) + 40 * _count(g["vertex_count"])
                for g in given["geometries"]
            )
        if self.kind == "Tlas":
            return CELL * (NODE + INSTANCE) * _count(given["max_instances"])
        return _count(given["size"]) if self.kind == "Buffer" else 0


@dataclass(eq=False, repr=False)
class Pass(Presentable):
    """`commands` are as they were recorded, and `flat` has each bundle's commands in its place."""

    index: int
    begin: Command
    commands: list[Command] = field(default_factory=list)
    flat: list[Command] = field(default_factory=list)
    works: "list[Work]" = field(default_factory=list)

    @property
    def kind(self) -> str:
        return "compute" if self.begin[0] == op.BEGIN_COMPUTE_PASS else "render"

    @property
    def label(self) -> str:
        return str(self.begin[1].get("label", "")) or f"{self.kind} pass {self.index}"

    @property
    def attachments(self) -> list[dict[str, Any]]:
        given = self.begin[1]
        return [*filter(None, (*given.get("color_attachments", ()), given.get("depth_stencil_attachment")))]

    @cached_property
    def views(self) -> list[Entry]:
        """What it draws into: the colours, resolved where they are, and then the depth."""
        return [_of_kind(a.get("resolve_target") or a["view"], "TextureView") for a in self.attachments]


@dataclass(eq=False, repr=False)
class Work(Presentable):
    """One draw or dispatch. `state` has the commands that set what it uses, and `order` is its place in
    `tape.steps`.
    """

    index: int
    order: int
    in_pass: Pass
    position: int  # in the pass's `flat`
    state: dict[Any, Command]

    @property
    def command(self) -> str:
        return str(self.in_pass.flat[self.position][0])

    @property
    def arguments(self) -> tuple[Any, ...]:
        return self.in_pass.flat[self.position][1:]

    @property
    def pipeline(self) -> Entry:
        return self.state[op.SET_PIPELINE][1]

    @property
    def shaders(self) -> dict[str, Entry]:
        """The module of each stage. Its source is `descriptor["code"]`."""
        given = self.pipeline.descriptor
        return {stage: given[stage]["module"] for stage in ("compute", "vertex", "fragment") if given.get(stage)}

    @property
    def title(self) -> str:
        return f"work {self.index} ({self.command} with {self.pipeline.label or self.pipeline.title!r})"

    def _entry_points(self) -> Iterator[EntryPoint]:
        for stage, module in self.shaders.items():
            yield reflect(module.descriptor["code"]).entry_points[self.pipeline.descriptor[stage]["entry_point"]]

    def _bound(self) -> Iterator[tuple[Binding, Entry, int, int | None]]:
        """Each binding that the shaders use, its object, and for a buffer the offset and the size."""
        used = {name: binding for entry in self._entry_points() for name, binding in entry.bindings.items()}
        for binding in sorted(used.values(), key=lambda binding: (binding.group, binding.binding)):
            _, _, group, offsets = self.state[op.SET_BIND_GROUP, binding.group]
            bound = next(e["resource"] for e in group.descriptor["entries"] if e["binding"] == binding.binding)
            if isinstance(bound, tuple):
                yield from (
                    (replace(binding, name=f"{binding.name}[{at}]"), one, 0, None) for at, one in enumerate(bound)
                )
                continue
            if isinstance(bound, Entry):
                yield binding, bound, 0, None
                continue
            slots = group.descriptor["layout"].descriptor["entries"]
            dynamic = sorted(e["binding"] for e in slots if e.get("buffer", {}).get("has_dynamic_offset"))
            offset = bound["offset"] + dict(zip(dynamic, offsets, strict=False)).get(binding.binding, 0)
            yield binding, bound["buffer"], offset, bound["size"]

    @property
    def _vertex_layouts(self) -> dict[int, dict[str, Any]]:
        """By slot, those that have attributes. Any other slot may be unbound."""
        layouts = (self.pipeline.descriptor.get("vertex") or {}).get("buffers", ())
        return {slot: layout for slot, layout in enumerate(layouts) if layout and layout["attributes"]}

    @property
    def bindings(self) -> dict[str, Entry]:
        """What is bound to each of the shaders' names, and the vertex and index buffers."""
        inputs = {f"vertex buffer {slot}": self.state[op.SET_VERTEX_BUFFER, slot][2] for slot in self._vertex_layouts}
        inputs |= {"index buffer": self.state[op.SET_INDEX_BUFFER][1]} if "indexed" in self.command else {}
        return {binding.name: bound.resource for binding, bound, _, _ in self._bound()} | inputs

    @property
    def _written(self) -> list[tuple[Entry, int]]:
        """Each output with the mip that it writes. A view that is written has only one."""
        written = [bound for binding, bound, _, _ in self._bound() if binding.access != "read"]
        places = ((e.resource, e.descriptor.get("base_mip_level", 0)) for e in (*self.in_pass.views, *written))
        return list(dict.fromkeys(places))

    @property
    def outputs(self) -> list[Entry]:
        """The textures and buffers that it may write."""
        return list({entry: None for entry, _ in self._written})


ResourceKey = Entry | Handle | str | int  # an object of a tape, the handle that was captured, a label or an id
WorkKey = Work | SupportsIndex
StepKey = WorkKey | Step | Literal["start", "end"] | None  # None is the end


def _count(value: object) -> int:
    if type(value) is not int or value < 0:
        raise bad_tape(f"a size in it is {str(value)[:30]}")
    return value


def _of_kind(value: object, *kinds: str) -> Entry:
    if not isinstance(value, Entry) or value.kind not in kinds:
        raise bad_tape(f"something else stands where a {kinds[0]} should")
    return value


class Index:
    """`events` are writes, as tuples, and submits, as lists of passes and of the commands between them."""

    def __init__(self, data: Mapping[str, Any], blobs: Blobs, max_bytes: int) -> None:
        self.objects: list[Entry] = []
        self.passes: list[Pass] = []
        self.works: list[Work] = []
        self.steps: list[Work | Step] = [Step(0, "start")]
        self.first_written: dict[Entry, int] = {}  # the first step by which a copy, a build or an attachment has been
        self._blobs, self._commands = blobs, 0
        within(len(data["objects"]), MAX_OBJECTS, "objects")
        for given in data["objects"]:
            extras = self._linked(given)
            if (kind := extras.pop("kind")) not in KINDS:
                raise bad_tape(f"it has an object of the unknown kind {str(kind)[:40]!r}")
            if kind == "TextureView":
                _of_kind(extras["texture"], "Texture")
            elif kind == "RenderBundle":
                extras["commands"] = list(map(self._command, given["commands"]))
            self.objects.append(Entry(len(self.objects), kind, dict(extras.pop("descriptor")), extras))
        within(sum(entry.nbytes for entry in self.objects), max_bytes, "bytes of resources (max_bytes)")
        self.events = [
            self._submit(event[1]) if event[0] == "submit" else self._write(event) for event in data["events"]
        ]
        self.steps.append(Step(len(self.steps), "end"))

    def _note(self, item: Pass | Command) -> None:
        """Make a step of what is not a work. The writes that carry the short form's values are none."""
        outputs, works = written_by(item), item.works if isinstance(item, Pass) else []
        for entry in outputs:
            self.first_written.setdefault(_of_kind(entry, *RESOURCES), works[0].order if works else len(self.steps))
        if not works and not all(entry._is_internal for entry in outputs):
            self.steps.append(Step(len(self.steps), (item.begin if isinstance(item, Pass) else item)[0], item))

    def lacks(self, entry: Entry, step: Work | Step) -> bool:
        """Whether a resource has, at this step, first contents that the tape did not keep."""
        kept = entry.extras.get("start") if entry.kind in ("Blas", "Tlas") else "start" in entry.extras
        return not kept and step.order < self.first_written.get(entry, 0)

    def _linked(self, value: Any, depth: int = 0) -> Any:
        if isinstance(value, dict):
            within(depth, MAX_DEPTH, "levels of nesting")
            if "$" in value:
                return self.objects[_count(value["$"])]
            return {key: self._linked(item, depth + 1) for key, item in value.items()}
        if isinstance(value, (list, tuple)):
            within(depth, MAX_DEPTH, "levels of nesting")
            return tuple([item if type(item) is int else self._linked(item, depth + 1) for item in value])
        return value

    def _command(self, given: Any) -> Command:
        return _OPCODES[given[0]], *self._linked(given)[1:]

    def _write(self, event: Any) -> Command:
        name, place, *rest = linked = self._linked(event)
        blob = {"write_buffer": rest[-1], "write_texture": rest[0]}[name]
        _of_kind(place if name == "write_buffer" else place["texture"], "Buffer", "Texture")
        if blob not in self._blobs.sizes:
            raise bad_tape("a write names a blob that it lacks")
        self._note(linked)
        return linked

    def _submit(self, commands: Any) -> list[Pass | Command]:
        self._count_commands(len(commands))
        items: list[Pass | Command] = []
        current, state = None, dict[Any, Command]()
        for command in map(self._command, commands):
            if current is None and command[0] in op.PASS_ENDS:
                current, state = Pass(len(self.passes), (command[0], dict(command[1]))), {}
                items.append(current)
                self.passes.append(current)
            elif current is None:
                items.append(command)
                self._note(command)
            elif command[0] == op.PASS_ENDS[current.begin[0]]:
                self._note(current)
                current = None
            else:
                current.commands.append(command)
                if command[0] != op.EXECUTE_BUNDLES:
                    state = self._inside(current, command, state)
                    continue
                self._count_commands(sum(len(_of_kind(b, "RenderBundle").extras["commands"]) for b in command[1]))
                for bundle in command[1]:
                    state = {key: value for key, value in state.items() if value[0] not in _OF_BUNDLES}
                    for inner in bundle.extras["commands"]:
                        state = self._inside(current, inner, state)
        if current is not None:
            raise bad_tape("a pass in it has no end")
        return items

    def _count_commands(self, more: int) -> None:
        self._commands += more
        within(self._commands, MAX_COMMANDS, "commands, with bundles counted each time that they run")

    def _inside(self, current: Pass, command: Command, state: dict[Any, Command]) -> dict[Any, Command]:
        code = command[0]
        if code in op.WORKS:
            _of_kind(state[op.SET_PIPELINE][1], "ComputePipeline", "RenderPipeline")
            current.works.append(work := Work(len(self.works), len(self.steps), current, len(current.flat), state))
            self.works.append(work)
            self.steps.append(work)
        elif code == op.SET_IMMEDIATES:
            within(_count(command[1]) + 4 * len(command[2]), _MAX_IMMEDIATE_BYTES, "bytes of immediates")
            words, start = [*state[code][2]] if code in state else [], command[1] // 4
            words += [0] * (start - len(words))
            words[start : start + len(command[2])] = command[2]
            state = {**state, code: (code, 0, tuple(words))}
        elif code in _STATE:
            if code in _BY_SLOT:
                within(_count(command[1]), 31, "as a slot's number")
            state = {**state, ((code, command[1]) if code in _BY_SLOT else code): command}
        current.flat.append(command)
        return state
