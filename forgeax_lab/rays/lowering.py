"""Turn a shader that enables ray queries into plain WGSL."""

from dataclasses import dataclass
from functools import cache

from ..rhi.extension import RAY_QUERY
from ..wgsl.editor import Editor
from ..wgsl.passes.directives import drop_words
from ..wgsl.refusals import refusal
from ..wgsl.semantics.inference import integer
from ..wgsl.semantics.module import Module
from .sources import shader_source

# The last binding number that every device allows. The arena is bound there, in a group that holds a TLAS.
ARENA_BINDING = 999


@cache
def library() -> Module:
    arena = f"@group(0) @binding({ARENA_BINDING}) var<storage, read> fxrq_arena: array<vec4u>;\n"
    return Module(arena + shader_source("query"))


@dataclass(frozen=True)
class LowerRays:
    """Each acceleration structure becomes a uniform that holds its root, and the arena goes into `group`."""

    group: int

    def __call__(self, editor: Editor) -> None:
        drop_words(editor, "enable", (RAY_QUERY,))
        ours = library().declarations
        editor.edits.replace(ours["fxrq_arena"].attributes["group"], f"@group({self.group})")
        for item in editor.module.declarations.values():
            if item.kind == "var" and item.file is editor.module.file:
                if item.type is ours["acceleration_structure"].type:
                    editor.edits.before(item.word, "<uniform> ")
                if [integer(item.attributes, key) for key in ("group", "binding")] == [self.group, ARENA_BINDING]:
                    raise refusal("", item.word.span, f"ray queries use @binding({ARENA_BINDING}) of this group")
