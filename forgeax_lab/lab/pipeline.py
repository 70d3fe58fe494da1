"""A render pipeline that takes its formats from the pass and its vertex layout from the data."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from itertools import product
from typing import TYPE_CHECKING, Any, Self, TypeAlias, cast

import numpy as np
from numpy.typing import ArrayLike

from .. import rhi
from ..mesh.foreign import Trimesh
from ..mesh.mesh import Mesh, as_mesh
from ..rhi import Buffer, ShaderModule, Texture
from ..rhi.extension import (
    Checks,
    Options,
    Rules,
    Targets,
    about,
    bindable,
    blit,
    choose_entry,
    compiled,
    layer_view,
    own,
    parse,
    runtime,
)
from ..spec import descriptors as d
from ..spec.aliases import Size
from ..spec.errors import brief, invalid
from ..spec.formats import FORMATS
from ..wgsl.host.convert import as_records, convert, is_table
from ..wgsl.link import Source, packaged
from ..wgsl.reflection import EntryPoint, Varying
from .bindable import Bindable, BindableView, Constants, Indirect, Shader, keep_compiled, shader_of
from .draw_state import DrawState
from .encoder import Clear, Encoder, Target, clear_values, listed
from .vertices import Stream, mesh_buffers, packed_stream, stream_of, uv_sets_wanted, vertex_layouts

if TYPE_CHECKING:
    from .device import Device

Rows: TypeAlias = int | Buffer | ArrayLike  # a count, or data whose fields match a shader's inputs
Argument: TypeAlias = Any  # a binding, or an option of `draw`


class Pipeline(Bindable, rhi.RenderPipeline):
    """A render pipeline. It compiles a variant for each kind of pass and vertex data that it meets."""

    device: Device
    _options = ("vertices", "instances", "indices", "indirect")

    def __init__(
        self,
        device: Device,
        modules: dict[str, ShaderModule],
        label: str,
        constants: Constants,
        entries: dict[str, Any],
        state: DrawState,
        checks: Checks,
    ) -> None:
        self._rules = rules = Rules(runtime(device), "a pipeline", {"label": label})
        self._entries = {
            stage: choose_entry(rules, module, stage, name and rules.parse(d.TEXT, name, f"{stage}_entry_point"))
            for stage, module in modules.items()
            if (name := entries[stage]) or stage == "vertex" or _has_stage(module, stage)
        }
        _check_shared_bindings(rules, self._entries)
        self._modules, self._constants, self._state = modules, constants, state
        self._covers = modules["vertex"].code == packaged(__package__, "cover")
        has_frag_depth = any("frag_depth" in entry.builtins for entry in self._entries.values())
        state.check(rules, has_frag_depth or not self._covers)
        self._label = label or self._entries.get("fragment", self._entries["vertex"]).name
        self._inputs = self._entries["vertex"].inputs
        self._packed = (packed_stream(self._inputs),) if self._inputs else ()
        self._uv_sets = uv_sets_wanted(self._inputs)
        self._variants: dict[tuple[Any, ...], tuple[rhi.RenderPipeline, list[int]]] = {}
        outputs = {o.location: o for o in self._entries["fragment"].outputs} if "fragment" in self._entries else {}
        for output in outputs.values():
            rules.need(output.count != 3, "1, 2 or 4 components in a fragment output", "got 3; return vec4(rgb, 1.0)")
        formats = tuple(_default_format(outputs.get(location)) for location in range(max(outputs, default=-1) + 1))
        targets = Targets(
            formats, state.natural_depth(has_frag_depth or not formats), 4 if state.alpha_to_coverage else 1
        )
        self._asked = Options(checks, named=True)  # a variant with a depth test may not be able to have them
        rhi.RenderPipeline.__init__(self, device, self._describe(targets, self._packed, None)[0], self._asked)
        compiled(self)
        self._name_bindings()

    def _rebuilt(self, changed: Callable[[ShaderModule], Source]) -> Self:
        made = {module: shader_of(self.device, changed(module), self._label) for module in self._modules.values()}
        modules = {stage: made[module] for stage, module in self._modules.items()}
        entries = dict.fromkeys(modules) | {stage: entry.name for stage, entry in self._entries.items()}
        return type(self)(self.device, modules, self._label, self._constants, entries, self._state, self._asked.checks)

    def _constants_of(self, stage: str) -> Constants:
        """All but those that only the other source has."""
        if self._covers and stage == "vertex":
            return {"fx_far": float("greater" not in str(self._state.depth_compare))}
        own, other = (
            set(self._modules[name].reflection.overrides) for name in (stage, *self._modules.keys() - {stage})
        )
        given = self._constants
        return {key: given[key] for key in given if key not in other - own} if isinstance(given, Mapping) else given

    def _describe(
        self, targets: Targets, streams: tuple[Stream, ...], index_format: str | None
    ) -> tuple[dict[str, Any], list[int]]:
        """The long-form descriptor of one variant, and the streams that it reads, in the order of their slots."""
        layouts = vertex_layouts(self._inputs, streams, f"drawing with Pipeline {brief(self._label)}")
        stages: dict[str, dict[str, Any]] = {
            stage: {"module": self._modules[stage], "entry_point": entry.name, "constants": self._constants_of(stage)}
            for stage, entry in self._entries.items()
        }
        stages["vertex"]["buffers"] = [layout for _, layout in layouts]
        if "fragment" in stages:
            written = {output.location for output in self._entries["fragment"].outputs}
            stages["fragment"]["targets"] = self._state.colors(self._rules, targets, written)
        state = self._state.descriptor(self._rules, targets, index_format)
        return {"label": self._label, "layout": "auto", **state, **stages}, [number for number, _ in layouts]

    def _variant(self, *key: Any) -> tuple[rhi.RenderPipeline, list[int]]:
        if key not in self._variants:
            descriptor, used = self._describe(*key)
            self._variants[key] = compiled(rhi.RenderPipeline(self.device, descriptor, self._asked)), used
            keep_compiled(self._variants[key][0])
        return self._variants[key]

    def _for_targets(self, targets: Targets) -> rhi.RenderPipeline:
        return self._variant(targets, self._packed, None)[0]

    def draw(
        self,
        render_pass: rhi.RenderPassEncoder | rhi.RenderBundleEncoder,
        mesh: Mesh | Trimesh | Rows | None = None,
        /,
        *,
        vertices: Rows | None = None,
        instances: Rows | None = None,
        indices: Buffer | ArrayLike | None = None,
        indirect: Indirect | None = None,
        **bindings: object,
    ) -> None:
        """Record a draw into a render pass or a bundle encoder.

        `vertices` and `instances` are counts, or buffers or arrays whose fields match the shader's inputs by name.
        `indices` is a buffer or an array, and `indirect` a buffer of draw arguments.
        """
        doing = f"drawing with {self.title}"
        kind = "RenderBundleEncoder" if isinstance(render_pass, rhi.RenderBundleEncoder) else "RenderPassEncoder"
        own(runtime(self), render_pass, kind, doing, "the first argument")
        if self._hidden:
            raise self._hiding(self._hidden[0])
        if self._halves and (other := self._for_lengths(given := {**self._bound, **bindings})):
            sizes: dict[str, Any] = {"vertices": vertices, "instances": instances, "indices": indices}
            return other._with(given).draw(render_pass, mesh, indirect=indirect, **sizes)
        streams: list[Stream] = []
        buffers: list[Buffer] = []
        count = None
        if isinstance(given_mesh := as_mesh(mesh), Mesh):
            mesh = given_mesh
            uploaded = mesh_buffers(self.device, mesh, self._uv_sets)
            streams, buffers, count = [*uploaded.streams], [*uploaded.buffers], len(mesh.positions)
            if indices is None and self._state.topology == "line-list" and uploaded.lines is not None:
                indices = uploaded.lines
            elif indices is None and self._state.topology != "point-list":
                if count and not len(mesh.faces):
                    has = "line" if len(mesh.lines) else "point"
                    raise invalid(doing, "a mesh with faces", f'it has only {has}s; draw it with topology="{has}-list"')
                indices = uploaded.indices
        counts: dict[str, Any] = {"vertex": count, "instance": 1}
        limit = None
        rows: Any = None if isinstance(mesh, Mesh) else mesh
        for step_mode, data in (("vertex", rows), ("vertex", vertices), ("instance", instances)):
            if isinstance(data, (int, float, np.number)):
                counts[step_mode] = parse(d.U32, data, doing, "vertices" if step_mode == "vertex" else "instances")
                limit = counts[step_mode] if step_mode == "vertex" else limit
            elif data is not None:
                if is_table(data) and any(wanted.name in data for wanted in self._inputs):
                    data = as_records(data, doing)
                buffer = data if isinstance(data, Buffer) else self.device.buffer(data, label=f"{step_mode} data")
                if (content := about(buffer).content) is None or not content.outer:
                    hint = f"{buffer.title} is untyped; make it with dev.buffer(array)"
                    raise invalid(doing, "rows of typed data", hint)
                streams.append(stream_of(content, step_mode))
                buffers.append(buffer)
                counts[step_mode] = content.outer[0]
        index_format = None
        if indices is not None:
            index_buffer = indices if isinstance(indices, Buffer) else _index_buffer(self.device, indices, doing)
            index_format, count = about(index_buffer).as_indices()
            counts["vertex"] = count if limit is None else limit
        if counts["vertex"] is None and indirect is None:
            if not self._covers:
                raise invalid(doing, "a mesh, vertices=, indices= or indirect=", "got none; a triangle is vertices=3")
            counts["vertex"] = 3
        strip_format = index_format if self._state.topology.endswith("strip") else None
        variant, used = self._variant(about(render_pass).targets, tuple(streams), strip_format)
        bindings = {**self._bound, **bindings}
        if 0 in counts.values():
            self._named.check_names(bindings, complete=True)
            return
        self._named.use(variant, render_pass, bindings)
        if self._state.stencil is not None and isinstance(render_pass, rhi.RenderPassEncoder):
            render_pass.set_stencil_reference(self._state.stencil["reference"])
        for slot, number in enumerate(used):
            render_pass.set_vertex_buffer(slot, buffers[number])
        if index_format:
            render_pass.set_index_buffer(index_buffer, index_format)
        if indirect is not None:
            draw = render_pass.draw_indexed_indirect if index_format else render_pass.draw_indirect
            draw(*(indirect if isinstance(indirect, tuple) else (indirect,)))
        else:
            (render_pass.draw_indexed if index_format else render_pass.draw)(counts["vertex"], counts["instance"])

    def render(
        self,
        mesh: Mesh | Trimesh | Rows | None = None,
        /,
        *,
        size: Size | None = None,
        target: Target | Sequence[Target] | None = None,
        format: str | Sequence[str] | None = None,
        clear: Clear = (0, 0, 0, 1),
        depth: Target | bool | None = None,
        clear_depth: float | None = None,
        clear_stencil: int | None = None,
        samples: int | None = None,
        encoder: Encoder | None = None,
        **arguments: Argument,
    ) -> Any:
        """Draw once into a new texture of `size`, or into `target`, and return that texture.

        A list of formats or of targets gives a list, and a shader with no colours gives its depth. A mesh gets a depth
        buffer unless `depth=False`; `depth` may also be a texture. `samples` is 1, or 4 with `alpha_to_coverage`.
        With `encoder` it is recorded. The rest is as for `draw` and `render_pass`.
        """
        doing, device, natural = f"rendering with {self.title}", self.device, about(self).targets
        for name in (
            "size",
            "target",
            "format",
            "clear",
            "depth",
            "clear_depth",
            "clear_stencil",
            "samples",
            "encoder",
        ):
            if name in self._named.used and name not in self._bound:
                raise self._hiding(name)
        if not natural.colors and target is None and isinstance(depth, (Texture, rhi.TextureView)) and not format:
            target, depth = depth, None
        if target is None:
            size, format = (256, 256) if size is None else size, format or next(iter(natural.colors), natural.depth)
            made = [device.texture(size=size, format=one, label=self.label) for one in listed(format)]
            target = made if isinstance(format, (list, tuple)) else made[0]
        elif size is not None or format is not None:
            raise invalid(doing, "either target=, or size= and format=", "got both")
        if not (targets := listed(target)):
            raise invalid(doing, "at least one target", "got none")
        for one in targets:
            own(runtime(self), one, "Texture" if isinstance(one, Texture) else "TextureView", doing, "target")
        extent: dict[str, Any] = {
            "size": targets[0].size[:2],
            "samples": natural.samples if samples is None else samples,
        }
        if not natural.colors and depth is None and not FORMATS[targets[0].format].is_color:
            depth, targets, extent["samples"] = targets[0], [], 1
        elif depth is True or (depth is None and (isinstance(as_mesh(mesh), Mesh) or natural.depth)):
            depth = device.texture(format=natural.depth or "depth32float", label="depth", **extent)
        options: dict[str, Any] = {"clear": clear, "clear_depth": clear_depth, "depth": depth or None}
        if extent["samples"] != 1:
            pairs = [*zip(targets, clear_values(clear, len(targets)), strict=True)]
            if encoder is not None and any(value is None for _, value in pairs):
                hint = (
                    "keep a texture of samples=4 yourself, and use encoder.render_pass(it, resolve=target, clear=None)"
                )
                raise invalid(doing, "samples with clear=None only without encoder=", hint)
            options["resolve"], targets = targets, [_samples_for(one, value is None, extent) for one, value in pairs]
        with (
            device._recording_into(encoder, doing) as recorder,
            cast(Encoder, recorder).render_pass(targets, clear_stencil=clear_stencil, **options) as drawing,
        ):
            self.draw(drawing, mesh, **arguments)
        return target


class PipelineView(BindableView):
    variants: Mapping[Any, tuple[rhi.RenderPipeline, list[int]]]


def _has_stage(module: ShaderModule, stage: str) -> bool:
    return any(entry.stage == stage for entry in module.entry_points.values())


def stage_modules(device: Device, source: Shader, fragment: Shader | None, label: str) -> dict[str, ShaderModule]:
    """The module of each stage. A fragment shader alone gets a vertex shader that covers the target."""
    first = shader_of(device, source, label)
    if fragment is not None:
        if not _has_stage(second := shader_of(device, fragment, label), "fragment"):
            raise invalid("creating a pipeline", "a @fragment function in the second source", "it has none")
        return {"vertex": first, "fragment": second}
    is_alone = _has_stage(first, "fragment") and not _has_stage(first, "vertex")
    return {
        "vertex": shader_of(device, packaged(__package__, "cover"), "cover") if is_alone else first,
        "fragment": first,
    }


def _check_shared_bindings(rules: Rules, entries: Mapping[str, EntryPoint]) -> None:
    """Bindings are given by name, so two sources have to agree on which name has which place."""
    if len(entries) == 2:
        for ours, theirs in product(*(entry.bindings.values() for entry in entries.values())):
            same_place = (ours.group, ours.binding) == (theirs.group, theirs.binding)
            if same_place or ours.name == theirs.name:
                hint = f"the vertex shader has {ours.declaration}, and the fragment shader {theirs.declaration}"
                hint += ", with other members" * (ours.declaration == theirs.declaration)
                agree = same_place and (ours.name, ours.type, ours.kind) == (theirs.name, theirs.type, theirs.kind)
                rules.need(agree, "a binding that both stages share to have one name, place and type", hint)


def _samples_for(target: Any, keeps: bool, extent: dict[str, Any]) -> Texture:
    """A multisampled texture that resolves into `target`, and starts as that if it `keeps` its picture."""
    many: Texture = target.device.texture(format=target.format, label="samples", **extent)
    if keeps:
        view = target.create_view() if isinstance(target, Texture) else target
        part = about(cast(rhi.TextureView, view))
        blit(layer_view(bindable(view.texture), part.mips[0], part.layers[0]), many.create_view())
    return many


def _index_buffer(device: Device, indices: ArrayLike, doing: str) -> Buffer:
    return device.buffer(convert(indices, np.dtype("u4"), doing, "indices"), label="indices")


def _default_format(output: Varying | None) -> str:
    channels = {1: "r", 2: "rg"}.get(output.count if output else 4, "rgba")
    return channels + {"u32": "32uint", "i32": "32sint"}.get(output.scalar if output else "f32", "8unorm")
