"""The render pipeline and its fixed-function state."""

from typing import TYPE_CHECKING, Any, NamedTuple

from ...spec import descriptors as d
from ...spec.descriptors import Fields
from ...spec.formats import FORMATS, VERTEX_FORMATS
from ...wgsl.semantics.types import round_up
from ..base.arguments import Rules
from ..resources.compatibility import lacking
from ..resources.texture import check_ability
from .pipeline import PLAIN, Options, Pipeline
from .stage import Stage, check_stage

if TYPE_CHECKING:
    from ..device.device import Device


class Targets(NamedTuple):
    """The attachments of a pass, which its pipelines and bundles must match."""

    colors: tuple[str | None, ...]  # with None for an unused slot
    depth: str | None
    samples: int

    def __str__(self) -> str:
        return f"colour [{', '.join(map(str, self.colors))}], depth {self.depth or 'none'}, {self.samples} sample(s)"


class VertexSlot(NamedTuple):
    """What a draw needs from one vertex buffer: `last` bytes for the last element, `stride` for each other."""

    slot: int
    stride: int
    last: int
    per_instance: bool


def check_targets(rules: Rules, targets: Targets) -> None:
    rules.need(targets.colors or targets.depth, "at least one colour or depth target", "got none")
    rules.need(targets.samples in (1, 4), "a sample count of 1 or 4", f"got {targets.samples}")
    rules.within(len(targets.colors), "max-color-attachments", "the number of colour targets")
    cost = 0
    for format in (FORMATS[name] for name in targets.colors if name):
        rules.need(format.is_color, "a colour format for a colour target", f"got {format.name}")
        check_ability(rules, format, "r", "rendered to")
        if targets.samples > 1:
            check_ability(rules, format, "m", "multisampled")
        cost = round_up(cost, format.attachment_cost[1]) + format.attachment_cost[0]
    rules.within(cost, "max-color-attachment-bytes-per-sample", "the bytes of all colour targets")
    if targets.depth:
        rules.feature(FORMATS[targets.depth].feature, f"the format {targets.depth}")
        rules.need(not FORMATS[targets.depth].is_color, "a depth or stencil format", f"got {targets.depth}")


def _check_vertex(rules: Rules, stage: Stage, buffers: tuple[Fields | None, ...]) -> tuple[VertexSlot, ...]:
    rules.within(len(buffers), "max-vertex-buffers", "the number of vertex buffers")
    formats: dict[int, str] = {}
    slots = []
    for slot, buffer in enumerate(buffers):
        if buffer is None:
            continue
        stride, last = buffer["array_stride"], 0
        rules.within(stride, "max-vertex-buffer-array-stride", f"vertex.buffers[{slot}].array_stride")
        rules.need(stride % 4 == 0, f"a multiple of 4 for vertex.buffers[{slot}].array_stride", f"got {stride}")
        for index, attribute in enumerate(buffer["attributes"]):
            path, location = f"vertex.buffers[{slot}].attributes[{index}]", attribute["shader_location"]
            offset, size = attribute["offset"], VERTEX_FORMATS[attribute["format"]].size
            if attribute["format"] == "unorm8x4-bgra" and rules.core.backend.compiler in ("naga", "naga-glsl"):
                raise lacking(rules.doing, f"wgpu-native lacks {path}'s unorm8x4-bgra; use unorm8x4, and .bgra in WGSL")
            room = stride or rules.core.limits.max_vertex_buffer_array_stride
            hint = f"got offset {offset} + size {size}"
            rules.need(offset + size <= room, f"{path} to end within {room} bytes", hint)
            rules.need(offset % min(4, size) == 0, f"a multiple of {min(4, size)} for {path}.offset", f"got {offset}")
            rules.within(location + 1, "max-vertex-attributes", f"{path}.shader_location + 1")
            rules.need(location not in formats, "each shader_location once", f"{path} repeats {location}")
            formats[location], last = attribute["format"], max(last, offset + size)
        if last:  # a slot with no attributes needs no buffer
            slots.append(VertexSlot(slot, stride, last, buffer["step_mode"] == "instance"))
    for wanted in stage.entry.inputs:
        expected = f"a vertex attribute for @location({wanted.location}) {wanted.name}: {wanted.type}"
        rules.need(wanted.location in formats, expected, "vertex.buffers has none with that shader_location")
        format = formats[wanted.location]
        rules.need(VERTEX_FORMATS[format].scalar == wanted.scalar.replace("f16", "f32"), expected, f"got {format}")
    for output in stage.entry.outputs:
        rules.within(output.location + 1, "max-inter-stage-shader-variables", "a vertex output's @location + 1")
    return tuple(slots)


def _check_fragment(rules: Rules, vertex: Stage, fragment: Stage, targets: tuple[Fields | None, ...]) -> None:
    given = {output.location: output for output in vertex.entry.outputs}
    for wanted in fragment.entry.inputs:
        expected = f"the vertex stage to give @location({wanted.location}) {wanted.name}: {wanted.type}"
        rules.need(wanted.location in given, expected, "it has no output there")
        rules.need(given[wanted.location].type == wanted.type, expected, f"it gives {given[wanted.location].type}")
    outputs = {output.location: output for output in fragment.entry.outputs}
    for index, target in enumerate(targets):
        if target is None:
            continue
        path, format, output = f"fragment.targets[{index}]", FORMATS[target["format"]], outputs.get(index)
        if output is None:
            hint = f"add one, or give {path} write_mask=0"
            rules.need(not target["write_mask"], f"a shader output at @location({index})", hint)
        else:
            fits = output.scalar.replace("f16", "f32") == format.scalar and output.count >= format.channels
            expected = f"{format.channels} {format.scalar} components for {path}, which is {format.name}"
            rules.need(fits, expected, f"the shader gives {output.type}")
        if target["blend"] is not None:
            check_ability(rules, format, "b", "blended")
            for part in target["blend"].values():
                factors = (part["src_factor"], part["dst_factor"])
                plain = part["operation"] not in ("min", "max") or factors == ("one", "one")
                rules.need(plain, f"both factors one for min or max in {path}.blend", f"got {factors}")
                if any("src1" in factor for factor in factors):
                    rules.feature("dual-source-blending", f"{path}.blend")


def _uses_depth(state: Fields) -> bool:
    return bool(state["depth_write_enabled"] or state["depth_compare"] != "always")


def _depth_stencil_writes(rules: Rules, state: Fields | None, topology: str) -> tuple[bool, bool]:
    if state is None:
        return False, False
    format, faces = FORMATS[state["format"]], (state["stencil_front"], state["stencil_back"])
    tests_depth = _uses_depth(state)
    rules.need(format.has_depth or not tests_depth, "a format with depth, to test or write it", f"got {format.name}")
    changes = any(face[key] != "keep" for face in faces for key in ("fail_op", "depth_fail_op", "pass_op"))
    tests_stencil = changes or any(face["compare"] != "always" for face in faces)
    expected = "a format with stencil, to test or write it"
    rules.need(format.has_stencil or not tests_stencil, expected, f"got {format.name}")
    biased = any(state[key] for key in ("depth_bias", "depth_bias_slope_scale", "depth_bias_clamp"))
    rules.need(topology.startswith("triangle") or not biased, "a depth bias only for triangles", f"got {topology}")
    return state["depth_write_enabled"], changes and state["stencil_write_mask"] != 0


class RenderPipeline(Pipeline):
    """A vertex and a fragment shader with their state, ready to draw."""

    _kind, _backend_kind, _noun = "RenderPipeline", "render_pipeline", "pipeline"

    def __init__(self, device: "Device", descriptor: dict[str, Any], options: Options = PLAIN) -> None:
        rules = Rules(device._core, "a render pipeline", descriptor)
        checked = rules.parse(d.RENDER_PIPELINE, descriptor)
        fragment, primitive = checked["fragment"], checked["primitive"]
        depth, multisample = checked["depth_stencil"], checked["multisample"]
        stages = [check_stage(rules, "vertex", checked["vertex"])]
        self._vertex_slots = _check_vertex(rules, stages[0], checked["vertex"]["buffers"])
        colors = fragment["targets"] if fragment else ()
        formats = tuple(target and target["format"] for target in colors)
        self._targets = Targets(formats, depth and depth["format"], multisample["count"])
        check_targets(rules, self._targets)
        if fragment is not None:
            stages.append(check_stage(rules, "fragment", fragment))
            _check_fragment(rules, stages[0], stages[1], colors)
            if "frag_depth" in stages[1].entry.builtins:
                rules.need(depth and FORMATS[depth["format"]].has_depth, "a depth target for frag_depth", "got none")
        topology = primitive["topology"]
        self._is_strip, self._strip_format = topology.endswith("strip"), primitive["strip_index_format"]
        rules.need(self._is_strip or not self._strip_format, "a strip_index_format only for strips", f"got {topology}")
        if primitive["unclipped_depth"]:
            rules.feature("depth-clip-control", "unclipped_depth")
        if (mode := primitive["polygon_mode"]) not in (None, "fill"):
            rules.feature(f"polygon-mode-{mode}", f"polygon_mode={mode!r}")
        covered = not multisample["alpha_to_coverage_enabled"] or (multisample["count"] > 1 and any(formats[:1]))
        rules.need(covered, "multisampling and a colour target for alpha_to_coverage_enabled", f"got {self._targets}")
        # What depth has to start as, if it tests or writes depth.
        self._far = float("greater" not in depth["depth_compare"]) if depth and _uses_depth(depth) else None
        self._writes = _depth_stencil_writes(rules, depth, topology)
        parts = [part for target in colors if target and target["blend"] for part in target["blend"].values()]
        self._needs_blend_constant = any("constant" in part["src_factor"] + part["dst_factor"] for part in parts)
        self._start(device, rules, checked, stages, options)

    def _for_targets(self, targets: Targets) -> "RenderPipeline":
        """The pipeline to use in a pass with these attachments."""
        return self
