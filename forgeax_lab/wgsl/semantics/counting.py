"""Recognise loops that count: one step changes a variable, towards a bound that the loop does not change."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

from ..syntax import nodes as n
from . import builtins
from .flow import left_by
from .places import changes, is_writable, root_of
from .types import F32, I32, U32

NEGATED = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "==": "!=", "!=": "=="}
MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "==", "!=": "!="}
_STEADY_CALLS = ("arrayLength", "textureDimensions", "textureNumLayers", "textureNumLevels", "textureNumSamples")


class Comparison(NamedTuple):
    left: n.Expression
    operator: str
    right: n.Expression


def implied(condition: n.Expression, holds: bool) -> list[Comparison]:
    """The comparisons that are true whenever `condition` is `holds`, each both ways round."""
    found, waiting = [], [(condition, holds)]
    while waiting:
        node, holds = waiting.pop()
        node = n.bare(node)
        if isinstance(node, n.Unary) and node.operator == "!":
            waiting.append((node.operand, not holds))
        elif isinstance(node, n.Binary) and node.operator in (("&&", "&") if holds else ("||", "|")):
            waiting += [(node.right, holds), (node.left, holds)]
        elif isinstance(node, n.Binary) and node.operator in NEGATED:
            operator = node.operator if holds else NEGATED[node.operator]
            found += [
                Comparison(node.left, operator, node.right),
                Comparison(node.right, MIRRORED[operator], node.left),
            ]
    return found


class Count(NamedTuple):
    """A loop goes on only while `counter comparison bound`, and each round does `counter operator= amount`."""

    counter: n.Declaration
    comparison: str
    bound: n.Expression
    operator: str
    amount: n.Expression | None  # None for 1
    step: n.Assignment
    start: n.Expression | None  # what the counter is as the loop begins, if that is plain to see
    leads: bool  # whether the comparison is the first thing that a round does
    alone: bool  # whether nothing else can end the loop


class Counting:
    """The counts of one function's loops."""

    def __init__(self, function: n.Function) -> None:
        self._changes: dict[n.Declaration, list[n.Node]] = defaultdict(list)
        for root, where in changes(function):
            self._changes[root].append(where)
        self._pointed_at = {root_of(node) for node in function.find(n.Unary) if node.operator == "&"}

    def counts(self, loop: n.Loop) -> Iterator[Count]:
        jumps = loop.find(n.Jump)
        skip = next((j.start for j in jumps if j.kind == "continue" and left_by(j) is loop), loop.end)
        always = [statement for statement in loop.body.statements if statement.end <= skip]
        always += [*(loop.continuing.statements if loop.continuing else ()), *([loop.update] if loop.update else ())]
        inside = _changes_in_rounds(loop)
        tests = [(loop.condition, True)] if loop.condition else []
        exits = _jumps_out(loop) + len(tests)
        tests += [(condition, False) for condition in map(_breaks_if, always) if condition]
        steps, opening = set(always), loop.condition or next(map(_breaks_if, loop.body.statements), None)
        for condition, holds in tests:
            for left, comparison, bound in implied(condition, holds):
                counter = name.target if isinstance(name := n.bare(left), n.Name) else None
                if counter is None or counter.type not in (I32, U32, F32) or not self._is_outer(counter, loop):
                    continue
                changed = inside.get(counter, [])
                if len(changed) != 1 or (step := changed[0]) not in steps or not isinstance(step, n.Assignment):
                    continue
                operator, amount = _stepping(step, counter)
                if operator and all(self._is_steady(part, loop, inside) for part in (bound, amount) if part):
                    first = next(node for node in condition.walk() if isinstance(node, (n.Name, n.Literal)))
                    leads = condition is opening and left.parent is not None and left.parent.holds(first)
                    alone = exits == 1 and n.bare(condition) is left.parent
                    start = self._start(counter, loop)
                    yield Count(counter, comparison, bound, operator, amount, step, start, leads, alone)

    def steadiness(self, loop: n.Loop) -> Callable[[n.Expression], bool]:
        """A test of whether an expression has the same value in every round as just before the loop."""
        inside = _changes_in_rounds(loop)
        return lambda expression: self._is_steady(expression, loop, inside)

    def is_stuck(self, loop: n.Loop) -> bool:
        """Whether only its condition can end it, and no round changes that: a forgotten step."""
        return loop.condition is not None and not _jumps_out(loop) and self.steadiness(loop)(loop.condition)

    def _is_outer(self, variable: n.Declaration, loop: n.Loop) -> bool:
        """Whether it is a function's variable that outlives a round, and that only assignments by name can change."""
        return variable.space == "function" and not loop.body.holds(variable) and variable not in self._pointed_at

    def _start(self, counter: n.Declaration, loop: n.Loop) -> n.Expression | None:
        if counter is loop.initial:
            return counter.initial
        first = self._changes[counter][0]
        untouched = first.start > loop.start and not (loop.initial and loop.initial.holds(first))
        return counter.initial if counter.parent is loop.parent and untouched else None

    def _is_steady(self, expression: n.Expression, loop: n.Loop, inside: dict[n.Declaration, list[n.Node]]) -> bool:
        for node in expression.find(n.Expression):
            if node.type is None and not isinstance(node, n.Name):
                return False
            if isinstance(node, n.Call):
                name = node.builtin or ""
                if not (
                    builtins.is_constant(name)
                    or name in _STEADY_CALLS
                    or name in builtins.SHAPES
                    or node.callee.is_type
                ):
                    return False
            elif isinstance(node, n.Name) and (target := node.target) is not None:
                root = root_of(node) or target
                if loop.body.holds(target):
                    return False
                is_read = is_writable(root) and not any(call.builtin == "arrayLength" for call in node.around(n.Call))
                if is_read and (root in inside or not self._is_outer(root, loop)):
                    return False
        return True


def exit_conditions(loop: n.Loop) -> list[n.Expression]:
    """Its own condition, and those of the `if`s that decide on its `break`s."""
    breaks = [jump for jump in loop.find(n.Jump) if jump.kind == "break" and left_by(jump) is loop]
    deciding = [branch for jump in breaks for branch in jump.around(n.If) if loop.holds(branch)]
    found = [loop.condition, *(jump.value for jump in breaks), *(c for one in deciding for c, _ in one.branches)]
    return [condition for condition in found if condition]


def _jumps_out(loop: n.Loop) -> int:
    return sum(j.kind in ("return", "discard") or (j.kind == "break" and left_by(j) is loop) for j in loop.find(n.Jump))


def _changes_in_rounds(loop: n.Loop) -> dict[n.Declaration, list[n.Node]]:
    found: dict[n.Declaration, list[n.Node]] = {}
    for root, where in changes(loop):
        if not (loop.initial and loop.initial.holds(where)):
            found.setdefault(root, []).append(where)
    return found


def _breaks_if(statement: n.Node) -> n.Expression | None:
    """The condition of `break if c` or of `if c { break; }`."""
    if isinstance(statement, n.If) and len(statement.branches) == 1 and not statement.otherwise:
        condition, block = statement.branches[0]
        only = block.statements[0] if len(block.statements) == 1 else None
        return condition if isinstance(only, n.Jump) and only.kind == "break" else None
    return statement.value if isinstance(statement, n.Jump) and statement.kind == "break" else None


def _stepping(step: n.Assignment, counter: n.Declaration) -> tuple[str, n.Expression | None]:
    def is_counter(side: n.Expression) -> bool:
        return isinstance(name := n.bare(side), n.Name) and name.target is counter

    if step.operator or step.value is None:
        return step.operator, step.value
    if isinstance(value := n.bare(step.value), n.Binary):
        if is_counter(value.left):
            return value.operator, value.right
        if is_counter(value.right) and value.operator in "+*":
            return value.operator, value.left
    return "", None
