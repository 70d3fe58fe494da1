"""Write out several rounds of a small loop in one.

Drivers do this for short constant counts. Lavapipe does it for nothing else, and pays more for going round than for a
small body. A GPU gains a little.
"""

from dataclasses import dataclass

from ..edit import Part
from ..editor import Editor
from ..semantics import builtins
from ..semantics.arithmetic import BY_COMPONENT
from ..semantics.counting import Count
from ..semantics.flow import left_by
from ..semantics.places import is_loaded, is_writable, root_of
from ..semantics.ranges import ranges
from ..semantics.termination import Proof
from ..semantics.types import F32
from ..syntax import nodes as n
from .loops import distance_left

_DRIVERS_ROUNDS = 32
# In nodes, with those of the functions that are called: the most for one body, and for all of its copies.
_LARGEST_BODY, _LARGEST_UNROLLED, _LARGEST_WHOLE = 400, 1600, 4000
_HEAVY = 1 << 20


def _constant_rounds(proof: Proof | None) -> int | None:
    """How often a short count of constants goes round."""
    if proof is None or not proof.short or not proof.count.leads or proof.count.counter.type == F32:
        return None
    count = proof.count
    at, bound, amount = count.start and count.start.value, count.bound.value, count.amount.value if count.amount else 1
    for rounds in range(_DRIVERS_ROUNDS + 1) if None not in (at, bound, amount) else ():
        if not BY_COMPONENT[count.comparison](at, bound):
            return rounds
        at = BY_COMPONENT[count.operator](at, amount)
    return None


def _sources(expression: n.Expression | None) -> list[n.Node]:
    """Its nodes, and those of the lets that it names."""
    found, seen = [*expression.walk()] if expression else [], set[n.Node]()
    for node in found:
        let = node.target if isinstance(node, n.Name) else None
        if let is not None and let.kind == "let" and let.initial and let not in seen and len(found) < _LARGEST_BODY:
            seen.add(let)
            found += let.initial.walk()
    return found


def _can_ask_again(condition: n.Expression) -> bool:
    for node in condition.find(n.Expression):
        if isinstance(node, n.Call) and not (node.callee.is_type or builtins.is_constant(node.builtin or "")):
            return False
        if node.space in ("storage", "workgroup") and is_loaded(node) and is_writable(root_of(node)):  # type: ignore[arg-type]
            return False
    return True


@dataclass(frozen=True)
class Unroll:
    on_cpu: bool

    def __call__(self, editor: Editor) -> None:
        weights: dict[n.Node, int] = {}  # as the driver will have them; `_HEAVY` with a loop or a barrier left inside
        for function in editor.functions:
            proofs = ranges(function).proofs
            for node in function.walk() if proofs or not function.stage else ():
                weight = 1 + sum(weights.pop(child) for child in node.children)
                if isinstance(node, n.Call):
                    weight += _HEAVY * (node.builtin in builtins.BARRIERS) + weights.get(node.function or node, 0)
                elif isinstance(node, n.Loop):
                    rounds = _constant_rounds(proofs[node])
                    if function.file is editor.module.file:
                        self._unroll(editor, node, proofs, weight, rounds)
                    weight = _HEAVY if rounds is None else weight * rounds
                weights[node] = min(weight, _HEAVY)

    def _unroll(
        self, editor: Editor, loop: n.Loop, proofs: dict[n.Loop, Proof | None], weight: int, rounds: int | None
    ) -> None:
        jumps = loop.find(n.Jump)
        if loop.condition is None or any(j.kind in ("return", "discard") or left_by(j) is loop for j in jumps):
            return
        proof = proofs[loop]
        round: list[Part] = [loop.body, " ", loop.update or "", "; "]
        count = proof.count if proof and proof.count.alone and (proof.ends or proof.checkable) else None
        times = min(8 if self.on_cpu else 4, 1 << (_LARGEST_UNROLLED // max(weight, 1)).bit_length() >> 1)
        if rounds is not None:
            if self.on_cpu and count and rounds * len(loop.walk()) <= _LARGEST_WHOLE and _steers(count, loop, proofs):
                _put(editor, loop, round * rounds, keep=False)
        elif weight > _LARGEST_BODY:
            return
        elif count is not None:
            amount = count.amount.value if count.amount else 1
            is_plain = count.operator in "+-" and count.comparison != "!=" and count.counter.type != F32
            if is_plain and amount is not None and 0 < amount < 2**16 and self._pays(loop, count):
                left, distance = editor.fresh("left"), distance_left(editor, count)
                start: list[Part] = ["select(0u, ", *distance, f" / {times * amount}u, ", loop.condition, ")"]
                header = [f"for (var {left} = ", *start, f"; {left} > 0u; {left}--)"]
                _put(editor, loop, [*header, " { ", *round * times, "} "], keep=True)
        elif self.on_cpu and _can_ask_again(loop.condition):
            again: list[Part] = ["if ", loop.condition, " { ", *round, "} "]
            _put(editor, loop, ["while ", loop.condition, " { ", *round, *again * 3, "}"], keep=False)

    def _pays(self, loop: n.Loop, count: Count) -> bool:
        """Whether to take a count several rounds at a time."""
        sources = [node for part in (count.start, count.bound) for node in _sources(part)]
        if any(isinstance(node, n.Index) for node in sources):
            return False  # threads likely differ in their counts, and each would wait for the others twice
        if count.bound.value is not None and count.start and count.start.value is not None:
            return True
        # A driver that finds the count to be a constant unrolls all of it, which keeps local arrays in registers.
        is_open = any(getattr(node, "space", None) in ("uniform", "immediate", "storage") for node in sources)
        has_arrays = any(index.space in ("function", "private", None) for index in loop.find(n.Index))
        return is_open or (self.on_cpu and not has_arrays)


def _steers(count: Count, loop: n.Loop, proofs: dict[n.Loop, Proof | None]) -> bool:
    """Whether an inner loop's count depends on this one's, and becomes a constant once this one is written out."""
    inner = (proof.count for other in loop.body.find(n.Loop) if (proof := proofs[other]))
    named = (node for other in inner for part in (other.start, other.bound) for node in _sources(part))
    return any(isinstance(node, n.Name) and node.target is count.counter for node in named)


def _put(editor: Editor, loop: n.Loop, parts: list[Part], keep: bool) -> None:
    """Put statements in the loop's place, or with `keep` before it."""
    editor.hoist(loop)
    editor.rolled[loop] = rolled = editor.edits.detach(loop)
    editor.edits.replace(loop, "{ ", *parts, *[rolled] * keep, " }")
