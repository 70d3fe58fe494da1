"""What can be proven of a function's integers: their intervals, which indices are in range, and which loops end."""

import math
import operator
from collections import defaultdict
from collections.abc import Callable
from functools import lru_cache
from itertools import product
from typing import Any, NamedTuple

from ..syntax import nodes as n
from .constants import swizzle
from .counting import Counting, implied
from .inference import whole_type
from .places import root_of
from .termination import Interval, Proof, prove
from .types import I32, INTEGER_RANGES, U32, Array, concrete, part_of

_UNIFORM = ("uniform", "immediate")
_ANY = (-(2**63), 2**63)
_BY_CORNERS: dict[str, Callable[[int, int], int]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "min": min,
    "max": max,
}


class _Fact(NamedTuple):
    """Up to `end` in the source, a value lies in `interval`, and is less than the values with the keys `below`."""

    end: int
    interval: Interval
    below: frozenset[int]


class Ranges:
    """A key numbers a value that cannot change, so that equal expressions share what a condition says of one."""

    def __init__(self, function: n.Function) -> None:
        self.proofs: dict[n.Loop, Proof | None] = {}
        self.in_range: set[n.Index] = set()
        self.counted_by: dict[n.Node, n.Loop] = {}  # the uses of a counter at which its loop's condition holds
        self._function, self.counting = function, Counting(function)
        self._intervals: dict[n.Node, Interval] = {}
        self._keys: dict[n.Node, int | None] = {}
        self._numbers: dict[Any, int] = {}
        self._facts: dict[int, list[_Fact]] = defaultdict(list)
        self._counters: dict[n.Declaration, tuple[int, n.Loop]] = {}  # up to where each holds still, and in which loop
        self._branches: dict[n.Node, tuple[n.Expression, n.Block]] = {
            part: branch for choice in function.find(n.If) for branch in choice.branches for part in branch
        }
        bodies = {loop.body.first: loop for loop in function.find(n.Loop)}
        for node in function.walk():
            if node.last in bodies:
                self._enter(bodies[node.last])
            if isinstance(node, n.Expression):
                self._measure(node, node.start)
            self._learn_after(node)

    def interval(self, node: n.Expression) -> Interval:
        """The least and the greatest value of an integer."""
        if type(node.value) is int:
            return node.value, node.value
        return self._intervals.get(node) or INTEGER_RANGES.get(node.type, _ANY)

    def _key(self, *parts: object) -> int | None:
        return None if None in parts else self._numbers.setdefault(parts, len(self._numbers))

    def _fact(self, key: int | None, position: int) -> _Fact:
        facts = self._facts.get(key, []) if key is not None else []
        while facts and facts[-1].end <= position:
            facts.pop()
        return facts[-1] if facts else _Fact(0, _ANY, frozenset())

    def _measure(self, node: n.Expression, position: int) -> None:
        key = self._keys[node] = self._key_of(node)
        if node.type in (I32, U32) and node.value is None:
            whole = INTEGER_RANGES[node.type]
            low, high = self._computed(node) or whole
            found = (low, high) if whole[0] <= low <= high <= whole[1] else whole  # or else it may wrap
            self._intervals[node] = _meet(found, self._fact(key, position).interval)
        if isinstance(node, n.Index):
            (low, high), array = self.interval(node.index), whole_type(node)
            below = self._fact(self._keys[node.index], position).below
            count = part_of(array)[1] or 1  # a runtime-sized array has at least one element
            is_open = type(array) is Array and array.count is None
            if low >= 0 and (high < count or (is_open and self._key("length", root_of(node.base)) in below)):
                self.in_range.add(node)

    def _key_of(self, node: n.Expression) -> int | None:
        if type(node.value) is int:
            return self._key("number", node.value)
        match node:
            case n.Name(target=n.Declaration(kind="let", initial=n.Expression() as initial) as target):
                key = self._keys.get(initial)
                return self._key(target) if key is None else key
            case n.Name(target=n.Declaration() as target):
                end, loop = self._counters.get(target, (0, None))
                if loop is not None and node.start < end:
                    self.counted_by[node] = loop
                    return self._key(target, loop)
                return (
                    self._key(target) if target.kind in ("parameter", "override") or target.space in _UNIFORM else None
                )
            case n.Parentheses():
                return self._keys[node.inner]
            case n.Access() if node.space in (None, *_UNIFORM) and node.base.space in (None, *_UNIFORM):
                return self._key(node.member, self._keys[node.base]) if whole_type(node) == node.base.type else None
            case n.Binary():
                return self._key(node.operator, self._keys[node.left], self._keys[node.right])
            case n.Call(builtin="arrayLength", arguments=[argument]):
                return self._key("length", root_of(argument))
            case n.Call(builtin="u32" | "i32" as name, arguments=[argument]):
                return self._key(name, self._keys[argument])
        return None

    def _computed(self, node: n.Expression) -> Interval | None:
        match node:
            case n.Name(target=n.Declaration(kind="let", initial=n.Expression() as initial)):
                return self.interval(initial)
            case n.Name(target=n.Declaration(builtin="local_invocation_index")):
                return self._below(math.prod(self._workgroup_size()))
            case n.Access(base=n.Name(target=n.Declaration(builtin="local_invocation_id"))):
                return self._below(self._workgroup_size()[swizzle(node.member)[0]])
            case n.Parentheses():
                return self.interval(node.inner)
            case n.Binary():
                return _combined(node.operator, self.interval(node.left), self.interval(node.right))
            case n.Call(builtin="arrayLength"):
                return 1, 2**31 - 1
            case n.Call(builtin="u32" | "i32", arguments=[argument]) if concrete(argument.type) in (I32, U32):
                return self.interval(argument)
            case n.Call(builtin="min" | "max" as name, arguments=[_, _]):
                return _combined(name, *map(self.interval, node.arguments))
            case n.Call(builtin="clamp", arguments=[_, low, high]):
                return min(self.interval(low)[0], self.interval(high)[0]), max(
                    self.interval(low)[1], self.interval(high)[1]
                )
        return None

    def _workgroup_size(self) -> list[int]:
        """With 0 along an axis where it is not a constant."""
        sizes = getattr(self._function.attributes.get("workgroup_size"), "arguments", [])
        return [*(size.value if type(size.value) is int else 0 for size in sizes), *[int(bool(sizes))] * 3][:3]

    @staticmethod
    def _below(count: int) -> Interval | None:
        return (0, count - 1) if count else None

    def _learn_after(self, node: n.Node) -> None:
        """What holds once the walk has passed `node`."""
        parent = node.parent
        if isinstance(parent, n.Binary) and parent.left is node and parent.operator in ("&&", "||"):
            self._assume(parent.left, parent.operator == "&&", node.end, parent.end)
        if isinstance(node, n.If):
            for condition, block in node.branches:
                last = block.statements[-1] if block.statements else None
                if not isinstance(last, n.Jump) or last.kind == "discard" or not isinstance(parent, n.Block):
                    break
                self._assume(condition, False, node.end, parent.statements[-1].end)
        if branch := self._branches.get(node):
            condition, block = branch
            self._assume(condition, node is condition, node.end, block.end if node is condition else block.parent.end)  # type: ignore[union-attr]

    def _assume(self, condition: n.Expression, holds: bool, position: int, end: int) -> None:
        for left, comparison, right in implied(condition, holds):
            if left.type in (I32, U32):
                self._note(self._keys[left], comparison, right, position, end)

    def _note(self, key: int | None, comparison: str, other: n.Expression, position: int, end: int) -> None:
        if key is not None:
            known, (low, high), strict = self._fact(key, position), self.interval(other), "=" not in comparison
            interval = {"<": (_ANY[0], high - strict), ">": (low + strict, _ANY[1]), "=": (low, high)}.get(
                comparison[0], _ANY
            )
            below = self._keys.get(other) if comparison == "<" else None
            keys = known.below if below is None or len(known.below) > 8 else known.below | {below}
            self._facts[key].append(_Fact(min(end, known.end or end), _meet(known.interval, interval), keys))

    def _enter(self, loop: n.Loop) -> None:
        """Prove a loop as its body begins. The parts of a count that lie in the body are measured ahead of it."""
        proofs = []
        for count in self.counting.counts(loop):
            for part in (count.bound, count.amount):
                for node in part.find(n.Expression) if part and loop.body.holds(part) else ():
                    self._measure(node, loop.body.start)
            proofs.append(prove(count, self.interval))
        proof = self.proofs[loop] = max(proofs, key=lambda p: (p.short, p.ends, p.checkable), default=None)
        position = loop.body.start
        if loop.condition is not None:
            self._assume(loop.condition, True, position, loop.body.end)
        if proof is None or loop.condition is None or not loop.condition.holds(proof.count.bound):
            return
        count, key = proof.count, self._key(proof.count.counter, loop)
        end = loop.body.end if count.step is loop.update else count.step.start
        self._counters[count.counter] = end, loop
        self._note(key, count.comparison, count.bound, position, end)
        if proof.ends and count.start is not None and count.comparison != "!=":
            self._note(key, ">=" if "<" in count.comparison else "<=", count.start, position, end)


def _meet(a: Interval, b: Interval) -> Interval:
    """Where both hold. If nowhere, the code never runs, and either will do."""
    low, high = max(a[0], b[0]), min(a[1], b[1])
    return (low, high) if low <= high else a


def _combined(name: str, left: Interval, right: Interval) -> Interval | None:
    if name in _BY_CORNERS:
        corners = [_BY_CORNERS[name](a, b) for a, b in product(left, right)]
        return min(corners), max(corners)
    if name == "&":
        highs = [high for low, high in (left, right) if low >= 0]
        return (0, min(highs)) if highs else None
    if left[0] < 0 or right[0] < 0:
        return None
    if name == "%":
        return 0, min(left[1], max(right[1] - 1, 0))
    if name == "/":  # dividing by zero gives the dividend
        return left[0] // max(right[1], 1), left[1] // max(right[0], 1)
    if name in ("|", "^"):
        return 0, (1 << max(left[1], right[1]).bit_length()) - 1
    if name == ">>":
        return (left[0] >> right[1], left[1] >> right[0]) if right[1] < 32 else (0, left[1])
    return (left[0] << right[0], left[1] << right[1]) if name == "<<" and right[1] < 32 else None


ranges = lru_cache(maxsize=1024)(Ranges)
