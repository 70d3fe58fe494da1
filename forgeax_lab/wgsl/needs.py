"""Which features beyond WebGPU's core a shader needs."""

from collections.abc import Iterator

from ..spec.formats import FORMATS
from .semantics import types as t
from .semantics.builtins import ATOMIC_WRITES
from .semantics.module import Module
from .syntax import nodes as n

_ENABLES = {
    "f16": "shader-f16",
    "clip_distances": "clip-distances",
    "dual_source_blending": "dual-source-blending",
    "primitive_index": "primitive-index",
    "subgroups": "subgroups",
}
_SCALARS = {"f64": "shader-f64", "i64": "shader-int64", "u64": "shader-int64"}
_ALL_OPS = "shader-int64-atomic-all-ops"


def _is_wide_atomic(type: t.Inferred) -> bool:
    return isinstance(type, t.Atomic) and type.size == 8


def _of_storage_texture(name: str, access: str) -> Iterator[str | None]:
    if format := FORMATS.get(name):
        yield format.feature
        yield format.unlocked_by("w" if access == "read_write" else "s")
        yield "texture-atomic" if access == "atomic" else None


def _of(node: n.Node) -> Iterator[str | None]:
    if isinstance(node, n.Literal) or (isinstance(node, n.Name) and node.target is None):
        if isinstance(type := node.type, t.Atomic):
            yield "shader-float32-atomic" if type.name == "f32" else None
            yield "shader-int64-atomic-min-max" if type.size == 8 else None
        elif isinstance(type, t.Scalar):
            yield _SCALARS.get(type.name)
        elif isinstance(type, t.BindingArray):
            yield "texture-binding-array"
        elif isinstance(type, t.Opaque) and type.name.startswith("texture_storage") and len(type.arguments) == 2:
            yield from _of_storage_texture(*type.arguments)
    elif (
        isinstance(node, n.Call) and node.arguments and (node.builtin in ATOMIC_WRITES or node.builtin == "atomicLoad")
    ):
        is_blind = node.builtin in ("atomicMin", "atomicMax") and isinstance(node.parent, n.Evaluation)
        if _is_wide_atomic(getattr(node.arguments[0].type, "store", None)) and not is_blind:
            yield _ALL_OPS
    elif isinstance(node, n.Declaration) and node.space == "immediate":
        yield "immediates"
    elif isinstance(node, n.Declaration) and node.space == "workgroup":
        yield _ALL_OPS if any(map(_is_wide_atomic, t.types_in(node.type))) else None


def needed_features(module: Module) -> dict[str, str]:
    """Each feature, with the first thing in the shader that needs it."""
    enabled = (word.name for directive in module.directives if directive.kind == "enable" for word in directive.words)
    found = {_ENABLES[name]: f"enable {name};" for name in enabled if name in _ENABLES}
    for node in module.file.nodes:
        for feature in _of(node):
            if feature and feature not in found:
                found[feature] = (
                    f"`{getattr(node, 'callee', getattr(node, 'word', node)).text}` in line {node.span.line}"
                )
    return found
