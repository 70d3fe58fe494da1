"""Bind group layouts and pipeline layouts."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from ...spec import descriptors as d
from ...spec.descriptors import Fields, fields
from ...spec.errors import RhiError
from ...spec.flags import STAGES
from ...spec.formats import FORMATS
from ..base.arguments import Rules
from ..base.handle import Handle
from ..base.identity import Frozen, freeze
from ..resources.texture import check_ability

if TYPE_CHECKING:
    from ..device.device import Device


class Slot(NamedTuple):
    """One entry of a layout. `kind` is the key under which the entry has its `options`. An array has a `length`."""

    binding: int
    visibility: int
    kind: str
    options: Fields
    length: int | None = None

    @property
    def is_uniform(self) -> bool:
        return self.kind == "buffer" and self.options["type"] == "uniform"

    @property
    def is_dynamic(self) -> bool:
        return self.kind == "buffer" and bool(self.options["has_dynamic_offset"])

    @property
    def mode(self) -> str:
        """How it is used: `read`, or one of the ways to write."""
        if self.kind == "buffer":
            return "storage" if self.options["type"] == "storage" else "read"
        return str(self.options["access"]) if self.kind == "storage_texture" else "read"

    @property
    def counts_as(self) -> str:
        if self.kind == "buffer":
            return "uniform-buffers" if self.is_uniform else "storage-buffers"
        return _COUNTED[self.kind]


_COUNTED = {
    "sampler": "samplers",
    "texture": "sampled-textures",
    "external_texture": "sampled-textures",
    "storage_texture": "storage-textures",
    "acceleration_structure": "uniform-buffers",  # its own header; the shared arena is counted apart
}


def _slot(device: "Device", rules: Rules, entry: Fields) -> Slot:
    where = f"binding {entry['binding']}"
    kinds = [kind for kind in d.BINDING_LAYOUTS if kind in entry]
    rules.need(len(kinds) == 1, f"exactly one of {', '.join(d.BINDING_LAYOUTS)} in {where}", f"got {kinds}")
    slot = Slot(entry["binding"], entry["visibility"], kinds[0], entry[kinds[0]], entry["count"])
    options = slot.options
    rules.within(slot.binding + 1, "max-bindings-per-bind-group", "a binding's number + 1")
    rules.need(
        slot.mode in ("read", "read-only") or not slot.visibility & STAGES["vertex"],
        "no writable storage in the vertex stage",
        f"{where} is writable; declare it var<storage, read>, with the type read-only-storage",
    )
    if slot.length is not None:
        rules.feature("texture-binding-array", f"the count of {where}")
        fits = slot.length and slot.kind in ("texture", "sampler")
        rules.need(
            fits, "an array of one or more sampled textures or samplers", f"{where} has {slot.length} {slot.kind}s"
        )
    if slot.kind == "texture" and options["multisampled"]:
        fits = options["view_dimension"] == "2d" and options["sample_type"] != "float"
        rules.need(fits, "a multisampled texture to be 2d and not filterable", f"{where}: use unfilterable-float")
    elif slot.kind == "storage_texture":
        rules.need("cube" not in options["view_dimension"], "no cube as a storage texture", f"{where} is one")
        check_ability(rules, FORMATS[options["format"]], "s", "a storage texture")
        if options["access"] == "read-write":
            check_ability(rules, FORMATS[options["format"]], "w", "a read-write storage texture")
        elif options["access"] == "atomic":
            check_ability(rules, FORMATS[options["format"]], "a", "an atomic storage texture")
    elif slot.kind == "acceleration_structure":
        device._need_ray_query(rules.doing, "an acceleration structure binding")
    return slot


def _stage_counts(groups: Iterable[Iterable[Slot]], stage: str) -> Counter[str]:
    """How many bindings of each kind a stage sees, by the names that their limits have."""
    counts: Counter[str] = Counter()
    for group in groups:
        visible = [slot for slot in group if slot.visibility & STAGES[stage]]
        for slot in visible:
            counts[slot.counts_as] += slot.length or 1
        counts["storage-buffers"] += any(slot.kind == "acceleration_structure" for slot in visible)
    return counts


def _check_counts(device: "Device", rules: Rules, groups: Sequence[Sequence[Slot]]) -> None:
    for stage, bit in STAGES.items():
        structures = sum(s.kind == "acceleration_structure" for group in groups for s in group if s.visibility & bit)
        if structures > (most := device.caps.ray_query.max_acceleration_structures_per_shader_stage):
            expected = f"at most {most} acceleration structures in the {stage} stage"
            raise RhiError("limit-exceeded", rules.doing, expected, f"got {structures}")
        for what, count in _stage_counts(groups, stage).items():
            rules.within(count, f"max-{what}-per-shader-stage", f"the {stage} stage's {what.replace('-', ' ')}")
    for what, count in Counter(slot.counts_as for group in groups for slot in group if slot.is_dynamic).items():
        rules.within(count, f"max-dynamic-{what}-per-pipeline-layout", f"dynamic {what.replace('-', ' ')}")


class BindGroupLayout(Handle):
    """The kinds of resource in one bind group. Layouts with equal entries are interchangeable."""

    _kind = "BindGroupLayout"
    # The short form makes uniforms dynamic by itself, so its users need not give the offsets.
    _offsets_optional = False

    def __init__(self, device: "Device", descriptor: dict[str, Any], rules: Rules | None = None) -> None:
        rules = rules or Rules(device._core, "a bind group layout", descriptor)
        checked = rules.parse(d.BIND_GROUP_LAYOUT, descriptor)
        entries = sorted(checked["entries"], key=lambda entry: entry["binding"])
        self._slots = {entry["binding"]: _slot(device, rules, entry) for entry in entries}
        numbers = [entry["binding"] for entry in entries]
        rules.need(len(self._slots) == len(entries), "each binding once", f"got bindings {numbers}")
        _check_counts(device, rules, [list(self._slots.values())])
        if any(slot.length for slot in self._slots.values()):
            others = [slot.binding for slot in self._slots.values() if slot.is_uniform or slot.is_dynamic]
            hint = f"bindings {others} are; give the binding_array a @group of its own"
            rules.need(not others, "no uniform buffer or dynamic offset in a group with a binding array", hint)
        self._key = freeze(tuple(entries))
        self._names: dict[int, str] = {}  # the shader's names, where the layout was derived from one
        if not device.caps.external_texture:  # the shader's type is lowered too
            entries = [
                {"binding": e["binding"], "visibility": e["visibility"], "texture": {}}
                if "external_texture" in e
                else e
                for e in entries
            ]
        native = fields(d.BIND_GROUP_LAYOUT, label=checked["label"], entries=device._core.rays.layout_entries(entries))
        super().__init__(device, checked, device._core.backend.create("bind_group_layout", native))

    def _where(self, binding: int) -> str:
        return f"binding {binding}" + (f" ({self._names[binding]})" if binding in self._names else "")


class PipelineLayout(Handle):
    """The bind group layouts of a pipeline, in order."""

    _kind = "PipelineLayout"

    def __init__(self, device: "Device", descriptor: dict[str, Any], rules: Rules | None = None) -> None:
        rules = rules or Rules(device._core, "a pipeline layout", descriptor)
        checked = rules.parse(d.PIPELINE_LAYOUT, descriptor)
        rules.within(len(checked["bind_group_layouts"]), "max-bind-groups", "the number of bind groups")
        self._groups: tuple[BindGroupLayout, ...] = tuple(
            layout or BindGroupLayout(device, {"entries": []}) for layout in checked["bind_group_layouts"]
        )
        _check_counts(device, rules, [list(group._slots.values()) for group in self._groups])
        self._immediate_size = size = int(checked["immediate_size"])
        if size:
            rules.feature("immediates", "an immediate_size")
            rules.within(size, "max-immediate-size", "the bytes of immediates")
            rules.need(size % 4 == 0, "a multiple of 4 for immediate_size", f"got {size}")
            is_atomic = any(slot.mode == "atomic" for group in self._groups for slot in group._slots.values())
            rules.need(not is_atomic, "no immediates beside an atomic texture", "wgpu cannot have both; use a uniform")
        immediates = {"immediate_size": size} if size else {}
        self._key = Frozen([("bind_group_layouts", tuple(group._key for group in self._groups)), *immediates.items()])
        native = fields(d.PIPELINE_LAYOUT, label=checked["label"], bind_group_layouts=self._groups, **immediates)
        super().__init__(device, checked, device._core.backend.create("pipeline_layout", native))

    def _counts(self, stage: str) -> Counter[str]:
        return _stage_counts((group._slots.values() for group in self._groups), stage)
