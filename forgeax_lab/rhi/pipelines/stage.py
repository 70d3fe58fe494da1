"""A pipeline's shader stages, and how their bindings meet a layout."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ...spec.descriptors import Fields
from ...spec.errors import RhiError, brief, suggest
from ...spec.flags import STAGES
from ...spec.limits import MAX_LOCAL_BYTES
from ...wgsl.editor import Lowered, Pass
from ...wgsl.reflection import Binding, EntryPoint, Override
from ...wgsl.semantics.types import BindingArray, Opaque, round_up
from ..base.arguments import Rules
from .layout import BindGroupLayout, PipelineLayout, Slot
from .shader import ShaderModule

if TYPE_CHECKING:
    from ..device.device import Device

_RANGES = {"u32": (0, 2**32 - 1), "i32": (-(2**31), 2**31 - 1), "bool": (0, 1)}
_ACCESS = {"write": "write-only", "read": "read-only", "read_write": "read-write", "atomic": "atomic"}


@dataclass(frozen=True)
class Stage:
    module: ShaderModule
    entry: EntryPoint
    constants: dict[str, float]  # by the overrides' names

    def lowered(self, checks: tuple[Pass, ...] = (), last: tuple[Pass, ...] = (), hidden_group: int = 0) -> Lowered:
        return self.module._for_entry(self.entry, self.constants, checks, last, hidden_group)

    def native(self, lowered: Lowered) -> dict[str, Any]:
        overrides, names = self.module.reflection.overrides, lowered.renamed
        constants = {
            names.get(name, name) if (id := overrides[name].id) is None else str(id): value
            for name, value in self.constants.items()
        }
        entry = names.get(self.entry.name, self.entry.name)
        return {"module": self.module._native(lowered), "entry_point": entry, "constants": constants}


def choose_entry(rules: Rules, module: ShaderModule, stage: str, name: str | None) -> EntryPoint:
    entries = {key: entry for key, entry in module.entry_points.items() if entry.stage == stage}
    if name is None:
        cure = "name one with entry_point" if entries else f"mark a function @{stage}"
        hint = f"it has {', '.join(entries) or 'none'}; {cure}"
        rules.need(len(entries) == 1, f"one @{stage} entry point in the shader", hint)
        return next(iter(entries.values()))
    rules.need(name in entries, f"the name of a @{stage} entry point", f"got {brief(name)}; {suggest(name, entries)}")
    return entries[name]


def check_stage(rules: Rules, stage: str, descriptor: Fields) -> Stage:
    module: ShaderModule = descriptor["module"]
    entry = choose_entry(rules, module, stage, descriptor["entry_point"])
    overrides = module.reflection.overrides
    known: dict[str, Override] = {**{str(o.id): o for o in overrides.values() if o.id is not None}, **overrides}
    constants = {}
    for key, value in descriptor["constants"].items():
        rules.need(key in known, f"the shader's overrides in {stage}.constants", f"got {key!r}; {suggest(key, known)}")
        if bounds := _RANGES.get(known[key].type or ""):
            fits = value == int(value) and bounds[0] <= value <= bounds[1]
            rules.need(fits, f"a whole number from {bounds[0]} to {bounds[1]} for the override {key}", f"got {value:g}")
        constants[known[key].name] = value
    for name, override in entry.overrides.items():
        given = override.has_default or name in constants
        rules.need(given, f"a value for the override {name}", f"it has no default; pass constants={{{name!r}: ...}}")
    workgroup, local = module.reflection.memory(entry, constants)
    rules.within(workgroup, "max-compute-workgroup-storage-size", "the bytes of var<workgroup>")
    if local > MAX_LOCAL_BYTES and not module._source.stored:
        expected = f"at most {MAX_LOCAL_BYTES} bytes of local and private variables"
        hint = f"{entry.name} has {local} in each invocation; keep large arrays in a storage buffer"
        raise RhiError("limit-exceeded", rules.doing, expected, hint)
    places = [(binding.group, binding.binding) for binding in entry.bindings.values()]
    rules.need(len(set(places)) == len(places), "one variable at each group and binding", f"{entry.name} uses {places}")
    return Stage(module, entry, constants)


def _options(binding: Binding, filtered: bool) -> tuple[str, dict[str, Any]]:
    """The layout entry that a binding asks for: its key and its options."""
    type = binding.type.element if isinstance(binding.type, BindingArray) else binding.type
    if not isinstance(type, Opaque):
        storage = "read-only-storage" if binding.access == "read" else "storage"
        return "buffer", {"type": "uniform" if binding.kind == "uniform" else storage, "min_binding_size": type.size}
    if binding.kind == "sampler":
        return "sampler", {"type": "comparison" if type.name == "sampler_comparison" else "filtering"}
    words = type.name.split("_")
    dimension = "-".join(word for word in words if word in ("1d", "2d", "3d", "cube", "array"))
    if binding.kind == "storage_texture":
        access = _ACCESS.get(binding.access)
        return binding.kind, {"format": type.arguments[0], "access": access, "view_dimension": dimension}
    if binding.kind != "texture":
        return binding.kind, {}
    floats = "float" if filtered and "multisampled" not in words else "unfilterable-float"
    sample_type = "depth" if "depth" in words else {"u32": "uint", "i32": "sint"}.get("".join(type.arguments), floats)
    return "texture", {"sample_type": sample_type, "view_dimension": dimension, "multisampled": "multisampled" in words}


def _is_filtered(entry: EntryPoint, binding: Binding) -> bool:
    return binding.name in entry.sampled and any(other.kind == "sampler" for other in entry.bindings.values())


def derive_layout(device: "Device", rules: Rules, stages: list[Stage], dynamic_uniforms: bool) -> PipelineLayout:
    """The layout for `layout="auto"`: what the entry points use, and nothing else."""
    places: dict[tuple[int, int], list[tuple[EntryPoint, Binding]]] = {}
    for stage in stages:
        for binding in stage.entry.bindings.values():
            places.setdefault((binding.group, binding.binding), []).append((stage.entry, binding))
    count = max((group + 1 for group, _ in places), default=0)
    rules.within(count, "max-bind-groups", "the highest @group + 1")
    groups: list[list[dict[str, Any]]] = [[] for _ in range(count)]
    dynamic_left = device.limits.max_dynamic_uniform_buffers_per_pipeline_layout * dynamic_uniforms
    for (group, number), users in sorted(places.items()):
        largest = max((binding for _, binding in users), key=lambda binding: getattr(binding.type, "size", 0))
        kind, options = _options(largest, any(_is_filtered(*user) for user in users))
        if largest.kind == "uniform" and dynamic_left:
            options["has_dynamic_offset"], dynamic_left = True, dynamic_left - 1
        visibility = sum({STAGES[entry.stage] for entry, _ in users})
        groups[group].append({"binding": number, "visibility": visibility, "count": largest.count, kind: options})
    layouts = [BindGroupLayout(device, {"entries": entries}, rules) for entries in groups]
    for (group, number), users in places.items():
        layouts[group]._names[number] = users[0][1].name
        layouts[group]._offsets_optional = dynamic_uniforms
    size = max(round_up(stage.entry.immediate.type.size, 4) if stage.entry.immediate else 0 for stage in stages)
    return PipelineLayout(device, {"bind_group_layouts": layouts, "immediate_size": size or None}, rules)


def _mismatch(slot: Slot, binding: Binding) -> str | None:
    kind, wanted = _options(binding, filtered=False)
    if kind != slot.kind:
        return f"its entry is a {slot.kind}, not a {kind}"
    if slot.length != binding.count:
        return f"its entry has count={slot.length}, and the shader needs {binding.count}"
    for key, value in wanted.items():
        has = slot.options[key]
        if key == "min_binding_size":
            fits = has == 0 or has >= value
        else:
            fits = has == value or (value, has) in (("unfilterable-float", "float"), ("filtering", "non-filtering"))
        if not fits:
            return f"its entry has {key}={has!r}, and the shader needs {value!r}"
    return None


def check_layout(rules: Rules, layout: PipelineLayout, stages: list[Stage]) -> None:
    for stage in stages:
        entry = stage.entry
        if (immediate := entry.immediate) is not None:
            expected = f"an immediate_size of at least {immediate.type.size} for {immediate.declaration}"
            rules.need(layout._immediate_size >= immediate.type.size, expected, f"got {layout._immediate_size}")
        for binding in entry.bindings.values():
            slots = layout._groups[binding.group]._slots if binding.group < len(layout._groups) else {}
            slot = slots.get(binding.binding)
            if slot is None:
                problem: str | None = "it has no entry there"
            elif not slot.visibility & STAGES[entry.stage]:
                problem = f"its entry's visibility lacks ShaderStage.{entry.stage.upper()}"
            else:
                problem = _mismatch(slot, binding)
            expected = f"the layout to match @group({binding.group}) @binding({binding.binding}) {binding.declaration}"
            rules.need(problem is None, expected, f"{problem}; correct it, or use layout='auto'")
