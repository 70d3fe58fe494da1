"""Read a uniform buffer word by word, where naga cannot read it as its type says.

For SPIR-V it panics on loading a struct that has a matrix of two rows. For GLSL it lays such a matrix out as GLSL does,
and ignores `@align` and `@size`.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ..edit import Part
from ..editor import Editor
from ..semantics import types as t
from ..semantics.constants import swizzle
from ..semantics.inference import whole_type
from ..semantics.places import is_loaded, is_pointer_let, path_of, root_of
from ..syntax import nodes as n


def _has_two_rows(type: t.Inferred) -> bool:
    return any(isinstance(part, t.Matrix) and part.rows == 2 for part in t.types_in(type))


@dataclass(frozen=True)
class UniformWords:
    for_glsl: bool

    def __call__(self, editor: Editor) -> None:
        for variable in editor.module.ordered:
            if variable.space != "uniform" or not isinstance(variable.type, t.DataType):
                continue
            parts = t.types_in(variable.type)
            is_odd = _has_two_rows(variable.type) or (self.for_glsl and any(getattr(p, "is_spaced", 0) for p in parts))
            in_words = not any(t.scalar_of(part) in (t.F16, t.BOOL, *t.WIDE) for part in parts)
            if not is_odd or t.runtime_array(variable.type) or not in_words:
                continue
            uses = [node for node in editor.find(n.Expression) if root_of(node) is variable and node.type is not None]
            loads = [node for node in uses if is_loaded(node)]
            is_passed = any(isinstance(node.type, t.Pointer) and isinstance(node.parent, n.Call) for node in uses)
            whole = (node.type for node in loads if isinstance(node.type, (t.Struct, t.Array)))
            if not is_passed and (self.for_glsl or any(map(_has_two_rows, whole))):
                _Words(editor, variable).redirect(loads)


class _Words:
    """The variable stays, unused, so that naga still judges its type."""

    def __init__(self, editor: Editor, variable: n.Declaration) -> None:
        self._editor, self._variable, self._readers = editor, variable, dict[Any, str]()
        self._word = name = editor.fresh("word")
        quads, rest = divmod(variable.type.size // 4, 4)
        members = [f"quads: array<{editor.snippet('quad')}, {quads}>"] * bool(quads) + [
            f"w{at}: u32" for at in range(rest)
        ]
        value = "vec4(quad.x, quad.y, quad.z, quad.w)[at % 4u]" if quads else "0u"
        for at in range(rest):
            value = f"select({value}, {name}_buffer.w{at}, at == {4 * quads + at}u)"
        quad = f"let quad = {name}_buffer.quads[min(at / 4u, {quads - 1}u)]; " * bool(quads)
        editor.declare(
            name,
            f"struct {name}_layout {{ {', '.join(members)} }}\n",
            *variable.attributes.values(),
            f" var<uniform> {name}_buffer: {name}_layout;\nfn {name}(at: u32) -> u32 {{ {quad}return {value}; }}",
        )

    def redirect(self, loads: list[n.Expression]) -> None:
        for load in loads:
            self._editor.edits.replace(load, self._reader(load.type), "(", *self._offset(load), ")")
        for let in self._editor.find(n.Declaration):
            if is_pointer_let(let) and let.root is self._variable and let.initial:
                self._editor.edits.replace(let, "let ", let.word, " = ", *self._offset(let.initial))

    def _offset(self, place: n.Expression) -> Iterator[Part]:
        """In words. A `let` of a pointer becomes one of an offset."""
        path = path_of(place)
        assert path is not None
        yield "0u" if path.name.target is self._variable else path.name
        for step in path.steps:
            whole = whole_type(step)
            if isinstance(step, n.Index):
                yield from (" + u32(", step.index, f") * {_stride(whole)}u")
            elif isinstance(whole, t.Struct):
                yield f" + {next(member.offset for member in whole.members if member.name == step.member) // 4}u"
            else:
                yield f" + {swizzle(step.member)[0]}u"

    def _reader(self, type: t.Inferred) -> str:
        if type not in self._readers:
            part, count = t.part_of(type)
            if isinstance(type, t.Scalar):
                body = f"return bitcast<{type}>({self._word}(at));"
            elif isinstance(type, t.Array):
                step = f"all[i] = {self._reader(part)}(at + i * {_stride(type)}u);"
                body = f"var all: {type}; for (var i = 0u; i < {count}u; i++) {{ {step} }} return all;"
            else:
                parts = [(m.type, m.offset // 4) for m in getattr(type, "members", ())]
                parts += [(part, at * _stride(type)) for at in range(count or 0)]
                body = f"return {type}({', '.join(f'{self._reader(inner)}(at + {at}u)' for inner, at in parts)});"
            name = self._readers[type] = self._editor.fresh("read")
            self._editor.declare(name, f"fn {name}(at: u32) -> {type} {{ {body} }}")
        return self._readers[type]


def _stride(whole: t.Inferred) -> int:
    part = t.part_of(whole)[0]
    return t.round_up(part.size, part.align) // 4
