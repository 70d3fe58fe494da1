"""Judge a loop's indices once, before it begins.

Checking every round can double the time of a tight loop. So a thread first works out, by interval arithmetic, the least
and the greatest value that each index can take. If all are in range it runs a copy of the loop that has no checks.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from ..edit import Copy, Edits, Part, joined
from ..editor import Editor
from ..semantics import types as t
from ..semantics.builtins import is_across_threads
from ..semantics.constants import swizzle
from ..semantics.ranges import ranges
from ..semantics.uniformity import uniformity
from ..syntax import nodes as n

_LIMIT = 2**30  # of every end, so that a sum of two cannot overflow
_DEEPEST = 24


@dataclass(eq=False)
class _Span:
    """WGSL for a vec2i of the least and the greatest value. It is right if `conditions` and those of its parts hold."""

    name: str
    value: list[Part]
    parts: list["_Span"]
    conditions: list[str]


class _Spans:
    """The spans of integers within one loop. A `component` picks one from a vector, and means nothing to a scalar."""

    def __init__(self, editor: Editor, function: n.Function, loop: n.Loop) -> None:
        self._editor, self._loop, self._ranges = editor, loop, ranges(function)
        self.is_steady = self._ranges.counting.steadiness(loop)
        self._known: dict[tuple[n.Node, int], _Span | None] = {}
        self._depth = 0

    def _made(
        self, type: object, value: str | list[Part], *parts: _Span | None, needs: Iterable[str] = ()
    ) -> _Span | None:
        """In `value` and `needs`, {0} and {1} stand for the parts."""
        known = [part for part in parts if part is not None]
        if len(known) < len(parts):
            return None
        name, names = self._editor.fresh("span"), [part.name for part in known]
        lowest = 0 if t.scalar_of(type) == t.U32 else 1 - _LIMIT
        conditions = [f"{name}.x >= {lowest}", f"{name}.y < {_LIMIT}", *(need.format(*names) for need in needs)]
        return _Span(name, [value.format(*names)] if isinstance(value, str) else value, known, conditions)

    def _fixed(self, low: int, high: int) -> _Span | None:
        value: list[Part] = [self._editor.snippet("same", t.Vector(t.I32, 2)), f"(vec2({low}, {high}))"]
        return _Span(self._editor.fresh("span"), value, [], []) if -_LIMIT < low <= high < _LIMIT else None

    def _point(self, type: object, *value: Part) -> _Span | None:
        return self._made(type, [self._editor.snippet("same", t.Vector(t.I32, 2)), "(vec2(i32(", *value, ")))"])

    def of(self, node: n.Expression, component: int = 0) -> _Span | None:
        node = n.bare(node)
        is_vector = isinstance(node.type, t.Vector)
        key = node, component * is_vector
        is_narrow = t.scalar_of(node.type) in (t.I32, t.U32, t.ABSTRACT_INT)
        if key not in self._known and self._depth < _DEEPEST and is_narrow:
            self._depth += 1
            if node.value is not None:
                found = self._fixed(*[node.value[component] if is_vector else node.value] * 2)
            elif self.is_steady(node) and (not node.find(n.Index) or self._opens(node)):
                found = self._point(node.type, "(", node, ")" + f"[{component}]" * is_vector)
            else:
                found = self._varying(node, component)
            self._known[key] = found or (None if is_vector else self._fixed(*self._ranges.interval(node)))
            self._depth -= 1
        return self._known.get(key)

    def _opens(self, node: n.Expression) -> bool:
        """Whether the loop evaluates it first of all, so that its own indices are judged in any case."""
        proof = self._ranges.proofs[self._loop]
        return proof is not None and proof.count.leads and proof.count.bound.holds(node)

    def _varying(self, node: n.Expression, at: int) -> _Span | None:
        match node:
            case n.Name(target=n.Declaration(kind="let", initial=n.Expression() as initial)):
                return self.of(initial, at)
            case n.Name() if node in self._ranges.counted_by:
                return self._counter(self._ranges.counted_by[node])
            case n.Access() if isinstance(node.base.type, t.Vector):
                return self.of(node.base, swizzle(node.member)[at if len(node.member) > 1 else 0])
            case n.Unary(operator="-"):
                return self._made(node.type, "-{0}.yx", self.of(node.operand, at))
            case n.Binary():
                return self._operation(node.type, node.operator, self.of(node.left, at), self.of(node.right, at))
            case n.Call(builtin="min" | "max" as name, arguments=[left, right]):
                return self._operation(node.type, name, self.of(left, at), self.of(right, at))
            case n.Call(builtin="clamp", arguments=[_, low, high]):
                return self._made(node.type, "vec2(min({0}.x, {1}.x), {1}.y)", self.of(low, at), self.of(high, at))
            case n.Call() if node.callee.is_type or (node.builtin or "").startswith("vec"):
                places = [(a, c) for a in node.arguments for c in range(getattr(a.type, "count", None) or 1)]
                return self._made(
                    node.type, "{0}", self.of(*places[at if isinstance(node.type, t.Vector) and len(places) > 1 else 0])
                )
        return None

    def _operation(self, type: object, name: str, a: _Span | None, b: _Span | None) -> _Span | None:
        is_unsigned = t.scalar_of(type) == t.U32
        if name in ("+", "-"):
            return self._made(type, "{0} + {1}" if name == "+" else "{0} - {1}.yx", a, b)
        if name == "*":
            product = "{0} * {1}" if is_unsigned else self._editor.snippet("span_product") + "({0}, {1})"
            return self._made(type, product, a, b, needs=[self._editor.snippet("span_fits") + "({0}, {1})"])
        if name == "/":
            return self._made(type, "{0} / {1}.yx", a, b, needs=["{0}.x >= 0", "{1}.x > 0"])
        if name == ">>":
            return self._made(type, "{0} >> vec2u({1}.yx)", a, b, needs=["{0}.x >= 0", "{1}.y < 32"])
        if name == "%":
            parts = [b] if is_unsigned else [b, a]
            return self._made(type, "vec2(0, {0}.y - 1)", *parts, needs=["{0}.x > 0", "{1}.x >= 0"][: len(parts)])
        if name in ("min", "max") and a and b:
            return self._made(type, name + "({0}, {1})", a, b)
        if name == "&" or (name == "min" and is_unsigned):
            return self._made(type, "vec2(0, {0}.y)", b or a, needs=["{0}.x >= 0"])
        return None

    def _counter(self, loop: n.Loop) -> _Span | None:
        proof = self._ranges.proofs[loop]
        assert proof is not None
        count, type = proof.count, proof.count.counter.type
        key = count.step, 0
        if key not in self._known:
            start = self._point(type, count.counter.word) if loop is self._loop else None
            start = start or (self.of(count.start) if count.start else None)
            rises, strict = "<" in count.comparison, int("=" not in count.comparison)
            value = f"vec2({{0}}.x, {{1}}.y - {strict})" if rises else f"vec2({{1}}.x + {strict}, {{0}}.y)"
            if count.comparison not in ("<", "<=", ">", ">="):
                found = None
            elif proof.ends:
                found = self._made(type, value, start, self.of(count.bound))
            elif count.operator == ("+" if rises else "-"):  # it must not turn back, or step below the type's lowest
                amount = self.of(count.amount) if count.amount else self._fixed(1, 1)
                needs = ["{2}.x >= 0", *[f"{{1}}.x + {strict} >= {{2}}.y"] * (type == t.U32 and not rises)]
                found = self._made(type, value, start, self.of(count.bound), amount, needs=needs)
            else:
                found = None
            self._known[key] = found
        return self._known[key]


def _gather(span: _Span, found: dict[_Span, None]) -> None:
    if span not in found:
        for part in span.parts:
            _gather(part, found)
        found[span] = None


def _keeps_threads_together(editor: Editor, loop: n.Loop) -> bool:
    """Threads may take different copies, which a barrier or a subgroup operation would notice."""
    called = [item for call in loop.find(n.Call) if call.function for item in editor.module.functions(call.function)]
    names = (call.builtin or "" for item in (loop, *dict.fromkeys(called)) for call in item.find(n.Call))
    return loop in uniformity(editor.module).tied or any(map(is_across_threads, names))


def _choose(editor: Editor, function: n.Function, indices: set[n.Index]) -> dict[n.Loop, dict[n.Index, _Span]]:
    """Loops that do not lie in each other, with the indices that each can judge. A deeper index counts for more."""
    chosen: dict[n.Loop, dict[n.Index, _Span]] = {}

    def worth(found: Iterable[n.Index]) -> int:
        return sum(4 ** len(list(index.around(n.Loop))) for index in found)

    for loop in function.find(n.Loop):
        inside = [index for index in loop.body.find(n.Index) if index in indices]
        inside = [index for index in inside if index.space in ("storage", "uniform", "workgroup")]
        if inside and not _keeps_threads_together(editor, loop):
            spans = _Spans(editor, function, loop)
            named = (i for i in inside if t.part_of(i.base.type)[1] or not any(map(loop.holds, _targets(i.base))))
            found = {index: span for index in named if (span := spans.of(index.index))}
            inner = [other for other in loop.find(n.Loop) if other in chosen]
            if found and worth(found) >= sum(worth(chosen[other]) for other in inner):
                for other in inner:
                    del chosen[other]
                chosen[loop] = found
    return chosen


def _targets(expression: n.Expression) -> list[n.Declaration]:
    return [name.target for name in expression.find(n.Name) if name.target is not None]


def look_ahead(
    editor: Editor, function: n.Function, indices: set[n.Index], length: Callable[[n.Index], list[Part]]
) -> dict[n.Index, Edits]:
    """Give loops a copy to fall back on. For each index that was judged ahead, returns the edits of that copy."""
    slow: dict[n.Index, Edits] = {}
    for loop, found in _choose(editor, function, indices).items():
        spans: dict[_Span, None] = {}
        for span in found.values():
            _gather(span, spans)
        lets = [part for span in spans for part in (f"let {span.name} = ", *span.value, "; ")]
        conditions: list[list[Part]] = [[f"({condition})"] for span in spans for condition in span.conditions]
        conditions += [[f"({s.name}.x >= 0) & (u32({s.name}.y) < ", *length(index), ")"] for index, s in found.items()]
        verdict = editor.fresh("in_range")
        lets += [f"var {verdict} = true; ", *joined(([f"{verdict} &= ", *one, "; "] for one in conditions), "")]
        editor.hoist(loop)
        original, edits = editor.edits.detach(loop), Edits()
        for inner in editor.rolled.keys() & loop.body.find(n.Loop):
            edits.replace(inner, editor.rolled[inner])
        checked = Copy(editor.rolled.get(loop, original), edits)
        editor.edits.replace(
            loop, "{ ", *lets, f"if {verdict} {{ ", original, f" }} if !{verdict} {{ ", checked, " } }"
        )
        slow |= dict.fromkeys(found, edits)
    return slow
