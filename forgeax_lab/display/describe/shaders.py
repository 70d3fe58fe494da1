"""Shaders, pipelines, layouts and bind groups."""

from collections.abc import Iterable, Mapping
from textwrap import dedent

from ...lab.bindable import Bindable, BindableView
from ...lab.pipeline import Pipeline as ShortPipeline, PipelineView
from ...rhi import (
    BindGroup,
    BindGroupLayout,
    ComputePipeline,
    Handle,
    Pipeline,
    PipelineLayout,
    RenderPipeline,
    ShaderModule,
)
from ...rhi.extension import RAY_QUERY, BufferRange, Stage, about
from ...spec.aliases import Descriptor
from ...spec.flags import ShaderStage, flag_names
from ...wgsl.host.layout import element_of
from ...wgsl.host.matching import shader_element
from ...wgsl.reflection import Binding, EntryPoint, Reflection, Varying
from ...wgsl.semantics.module import read
from ...wgsl.semantics.types import Opaque
from ...wgsl.syntax.nodes import Loop
from ..document import Block, Code, Document, Flow, Note, Section, Table, facts, table
from ..units import count_text, size_text, some
from .base import describer, heading, plain
from .layouts import layout_section


def source_block(source: str) -> Code:
    """Source without the blank lines and indentation that a Python string gives it, but with its line numbers."""
    body = source.lstrip("\r\n")
    return Code((dedent(body[:100_000]) + body[100_000:]).rstrip(), 1 + source.count("\n", 0, len(source) - len(body)))


def _bindings(bindings: Mapping[str, Binding], notes: Mapping[str, str] | None = None) -> Table:
    ordered = sorted(bindings.values(), key=lambda binding: (binding.group, binding.binding))
    rows = []
    for b in ordered:
        kind = b.kind + f", {b.access}" * b.kind.startswith("storage")
        rows.append((b.name, f"{b.group}, {b.binding}", kind, b.type, (notes or {}).get(b.name, "")))
    return table(("binding", "group, number", "kind", "type", ""), rows)


def _varyings(varyings: Iterable[Varying]) -> list[str]:
    return some((f"@{v.location} {v.name}{': ' * bool(v.name)}{v.type}" for v in varyings), 16)


def _interface(entry: EntryPoint) -> str:
    if entry.stage == "compute":
        return f"workgroups of {entry.workgroup_size or 'a size set by overrides'}"
    return f"({', '.join(_varyings(entry.inputs))}) → ({', '.join(_varyings(entry.outputs))})"


def _needs(*shaders: Reflection) -> list[Block]:
    names = {name for shader in shaders for name in shader.features}
    names |= {"ray queries" for shader in shaders if RAY_QUERY in shader.enables}
    return [Note(f"Beyond WebGPU's core, it needs {', '.join(sorted(names))}.")] if names else []


def _declarations(shader: Reflection) -> list[Block]:
    entries = ((e.name, e.stage, _interface(e)) for e in shader.entry_points.values())
    overrides = ((o.name, o.type or "", "" if o.has_default else "needs a value") for o in shader.overrides.values())
    types = list(read(shader.source).structs.items())
    structs: list[Block] = [layout_section(name, element_of(type), open=True) for name, type in types[:6]]
    structs += [Note("Not drawn: " + ", ".join(some((name for name, _ in types[6:]), 20)))] * (len(types) > 6)
    return [
        *_needs(shader),
        table(("entry point", "stage", ""), entries),
        _bindings(shader.bindings),
        table(("immediate", "type", "bytes"), ((i.name, i.type, i.type.size) for i in shader.immediates.values())),
        table(("override", "type", ""), overrides),
        Section(f"Structs ({len(types)})", structs, open=False),
    ]


def _shader_summary(shader: Reflection) -> str:
    return f"{count_text(len(shader.entry_points), 'entry point')}, {count_text(len(shader.bindings), 'binding')}"


@describer.register
def _(shader: Reflection) -> Document:
    return Document("Reflection", "", _shader_summary(shader), _declarations(shader))


@describer.register
def _(module: ShaderModule) -> Document:
    document = heading(module, _shader_summary(module.reflection))
    document.blocks += [*_declarations(module.reflection), Section("Source", [source_block(module.code)])]
    if RAY_QUERY in module.reflection.enables and len(module.code) < 4000:
        document.blocks.append(Section("Lowered source", [source_block(module.lowered_code)], open=False))
    return document


@describer.register
def _(binding: Binding) -> Document:
    document = Document("Binding", "", f"@group({binding.group}) @binding({binding.binding}) {binding.declaration}")
    if not isinstance(binding.type, Opaque):
        element = shader_element(binding.type)
        document.blocks.append(layout_section(element.name, element, open=True))
    return document


@describer.register
def _(entry: EntryPoint) -> Document:
    return Document("EntryPoint", entry.name, f"{entry.stage}, {_interface(entry)}", [_bindings(entry.bindings)])


def _stage_step(stage: Stage, lines: list[str]) -> tuple[str, list[str]]:
    constants = some((f"{name} = {value:.10g}" for name, value in stage.constants.items()), 8)
    immediate = [stage.entry.immediate.declaration] if stage.entry.immediate else []
    return f"{stage.entry.stage} shader", [f"fn {stage.entry.name}", *lines, *immediate, *constants]


def _variants(pipeline: Bindable) -> list[RenderPipeline]:
    return [one for one, _ in PipelineView(pipeline).variants.values()] if isinstance(pipeline, ShortPipeline) else []


def _checks(pipeline: Bindable) -> Note:
    forms = [pipeline, *_variants(pipeline)]
    if obstacle := next(filter(None, (about(form).unchecked for form in forms)), None):
        return Note(f"It runs unchecked{' with a depth buffer' * pipeline.checks}: {obstacle}.", warning=True)
    if not pipeline.checks:
        return Note("Checks are off.")
    sites = about(pipeline).program.lowered.sites
    loops = sum(isinstance(site.node, Loop) for site in sites)
    open_ones = [count_text(len(sites) - loops, "index", "indices")] * (len(sites) > loops)
    open_ones += [count_text(loops, "loop")] * bool(loops)
    if not sites:
        proven = "indices and loops" if isinstance(pipeline, ComputePipeline) else "loops"
        return Note(f"Checks are on, and cost nothing: its {proven} are proven safe.")
    budget = next((f" The budget is {site.budget:,} rounds." for site in sites if site.budget), "")
    return Note(f"Checks are on, for {' and '.join(open_ones)}.{budget}")


def _pipeline(pipeline: Pipeline, summary: str, flow: Flow) -> Document:
    seen = about(pipeline)
    used = {name: binding for stage in seen.stages for name, binding in stage.entry.bindings.items()}
    modules = list({stage.module.code: stage.module for stage in seen.stages}.values())
    blocks: list[Block] = [_bindings(used)]
    if isinstance(pipeline, Bindable):
        view, notes = BindableView(pipeline), dict.fromkeys(pipeline.bindings.keys() - used.keys(), "unused")
        notes |= {name: f"= {one.title if isinstance(one, Handle) else 'a value'}" for name, one in view.bound.items()}
        blocks = [_bindings(pipeline.bindings, notes)]
        made = [*modules, *about(seen.layout).groups, seen.layout, pipeline, *_variants(pipeline)]
        rows = [(one.title, str(about(one).targets) if isinstance(one, RenderPipeline) else "") for one in made]
        rows.append(("BindGroup", f"{view.named.group_count} cached"))
        blocks += [_checks(pipeline), Section("Long-form objects", [table((), rows)], open=False)]
    blocks[1:1] = _needs(*(module.reflection for module in modules))
    blocks += [Section("Source", [source_block(module.code)], open=False) for module in modules]
    return heading(pipeline, summary, flow, *blocks, kind=type(pipeline).__name__)


@describer.register
def _(pipeline: ComputePipeline) -> Document:
    size, stage = pipeline.workgroup_size, about(pipeline).stages[0]
    bindings = stage.entry.bindings.values()
    reads, writes = (
        some((b.name for b in bindings if b.access != other), 8) or ["nothing"] for other in ("write", "read")
    )
    workgroup = [f"workgroups of {' x '.join(map(str, size))}"] if size else []
    if shared := stage.module.reflection.memory(stage.entry, stage.constants)[0]:
        workgroup.append(f"{size_text(shared)} shared")
    steps = [("reads", reads), _stage_step(stage, workgroup), ("writes", writes)]
    return _pipeline(pipeline, "a compute pipeline" * isinstance(pipeline, Bindable), Flow(steps))


@describer.register
def _(pipeline: RenderPipeline) -> Document:
    seen, short = about(pipeline), isinstance(pipeline, ShortPipeline)
    descriptor, samples, (vertex, *fragment) = seen.descriptor, seen.targets.samples, seen.stages
    primitive, depth = descriptor["primitive"], descriptor["depth_stencil"]
    buffers = [
        f"slot {n}: stride {b['array_stride']}, per {b['step_mode']}"
        for n, b in enumerate(descriptor["vertex"]["buffers"])
        if b is not None
    ]
    rasteriser = [primitive["topology"], f"cull {primitive['cull_mode']}", *[f"{samples} samples"] * (samples > 1)]
    rasteriser += [f"as {primitive['polygon_mode']}s"] * (primitive["polygon_mode"] not in (None, "fill"))
    steps = [
        ("vertex input", _varyings(vertex.entry.inputs) + buffers * (not short) or ["no buffers"]),
        _stage_step(vertex, _varyings(vertex.entry.outputs)),
        ("rasteriser", rasteriser),
        *(_stage_step(stage, _varyings(stage.entry.outputs)) for stage in fragment),
    ]
    if depth is not None:
        access = "writes" if depth["depth_write_enabled"] else "read-only"
        steps.append(("depth and stencil", [depth["format"], f"test {depth['depth_compare']}", access]))
    if fragment:
        targets = descriptor["fragment"]["targets"]
        named = [("any format" if short else t["format"]) + _blend(t["blend"]) if t else "unused" for t in targets]
        steps.append(("targets", named))
    return _pipeline(pipeline, "a render pipeline, with formats from the pass" * short, Flow(steps))


def _blend(blend: Descriptor | None) -> str:
    if blend is None:
        return ""
    color = blend["color"]
    return f", {color['operation']}(src x {color['src_factor']}, dst x {color['dst_factor']})"


def _slots(layout: BindGroupLayout) -> Table:
    seen, rows = about(layout), []
    for slot in seen.slots.values():
        stages = flag_names(ShaderStage(slot.visibility))
        rows.append(
            (
                slot.binding,
                seen.names.get(slot.binding, ""),
                slot.kind + f" x {slot.length}" * bool(slot.length),
                plain(slot.options),
                stages,
            )
        )
    return table(("binding", "name", "kind", "options", "visible to"), rows)


@describer.register
def _(layout: BindGroupLayout) -> Document:
    return heading(layout, count_text(len(about(layout).slots), "entry", "entries"), _slots(layout))


@describer.register
def _(layout: PipelineLayout) -> Document:
    tables = list(map(_slots, about(layout).groups))
    sections = (Section(f"Group {index}", [one if one.rows else Note("empty")]) for index, one in enumerate(tables))
    return heading(layout, count_text(len(tables), "bind group"), *sections)


def _bound(item: BufferRange | Handle | tuple[Handle, ...]) -> str:
    if isinstance(item, BufferRange):
        return f"{item.buffer.title}, bytes {item.offset} to {item.offset + item.size}"
    return item.title if isinstance(item, Handle) else ", ".join(some((one.title for one in item), 4))


@describer.register
def _(group: BindGroup) -> Document:
    seen = about(group)
    document, names = heading(group, count_text(len(seen.bound), "entry", "entries")), about(seen.layout).names
    document.marks += some((f"{one.title} is destroyed" for one in seen.resources if one.is_destroyed), 3)
    rows = ((number, names.get(number, ""), _bound(item)) for number, item in seen.bound.items())
    document.blocks += [table(("binding", "name", "resource"), rows), facts(layout=seen.layout.title)]
    return document
