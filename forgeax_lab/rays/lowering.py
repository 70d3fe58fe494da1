"""Turn a shader that enables ray queries into plain WGSL, without moving its lines."""

from ..rhi.shader import RAY_QUERY
from ..spec.errors import compile_failed
from ..wgsl.reflection import Reflection
from ..wgsl.rewrite import Edit
from .kernels import shader_source

# The last binding number that every device allows. The arena is bound there, in a group that holds a TLAS.
ARENA_BINDING = 999


def _directive_edits(shader: Reflection) -> list[Edit]:
    """Blank the extension's name, or its whole directive if it is the only name there."""
    tokens, edits = shader.tokens, []
    for start in (index for index, token in enumerate(tokens) if token.text == "enable"):
        end = next(index for index in range(start, len(tokens)) if tokens[index].text == ";")
        names = [index for index in range(start + 1, end) if tokens[index].is_name]
        ours = [index for index in names if tokens[index].text == RAY_QUERY]
        blanked = range(start, end + 1) if ours == names else [i for at in ours for i in (at, at + 1) if i < end]
        edits += [Edit(tokens[i].offset, len(tokens[i].text), " " * len(tokens[i].text)) for i in blanked]
    return edits


def lower(shader: Reflection, group: int) -> tuple[list[Edit], str]:
    """Each acceleration structure becomes a uniform that holds its root, and the traversal is appended."""
    edits = _directive_edits(shader)
    for binding in shader.bindings.values():
        if binding.kind == "acceleration_structure":
            edits.append(Edit(shader.offset_of(binding.name), 0, "<uniform> "))
        if (binding.group, binding.binding) == (group, ARENA_BINDING):
            message = f"ray queries use @binding({ARENA_BINDING}) of this group"
            raise compile_failed("compiling a shader", shader.source, message, shader.offset_of(binding.name))
    arena = f"@group({group}) @binding({ARENA_BINDING}) var<storage, read> fxrq_arena: array<vec4u>;\n"
    return edits, arena + shader_source("query")
