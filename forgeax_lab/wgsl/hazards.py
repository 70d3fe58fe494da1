"""Valid WGSL on which naga 29 panics, which would end the process."""

from functools import lru_cache

from ..spec.errors import compile_failed
from .reflection import Reflection
from .types import Array, Matrix, Struct, Type


@lru_cache(1024)
def _has_two_rows(type: Type) -> bool:
    if isinstance(type, Struct):
        return any(_has_two_rows(member.type) for member in type.members)
    return _has_two_rows(type.element) if isinstance(type, Array) else isinstance(type, Matrix) and type.rows == 2


@lru_cache(1024)
def _is_mixed(type: Type) -> bool:
    """Whether some struct in it has a matrix of two rows beside something else."""
    if isinstance(type, Struct):
        return _has_two_rows(type) and any(_is_mixed(m.type) or not _has_two_rows(m.type) for m in type.members)
    return isinstance(type, Array) and _is_mixed(type.element)


def check_uniform_loads(shader: Reflection, doing: str) -> None:
    """Its SPIR-V writer cannot load such a struct whole from a uniform buffer."""
    mixed = {b.name: b.type for b in shader.bindings.values() if b.kind == "uniform" and _is_mixed(b.type)}
    words = [token.text for token in shader.tokens] + [""] * 2 if mixed else []
    for start, word in enumerate(words):
        if word not in mixed or words[start - 1] == "." or words[start + 1] == ":":
            continue
        type, at = mixed[word], start + 1
        while _is_mixed(type):
            if words[at] == "." and isinstance(type, Struct):
                if (member := next((m for m in type.members if m.name == words[at + 1]), None)) is None:
                    break
                type, at = member.type, at + 2
            elif words[at] == "[" and isinstance(type, Array):
                type, at, depth = type.element, at + 1, 1
                while depth and words[at]:
                    depth, at = depth + (words[at] == "[") - (words[at] == "]"), at + 1
            else:
                message = (
                    f"the compiler cannot load a whole {type} from a uniform, because it has a matrix of two rows; "
                    f"read its fields one by one, or declare {word} as var<storage, read>"
                )
                raise compile_failed(doing, shader.source, message, shader.tokens[start].offset, len(word))
