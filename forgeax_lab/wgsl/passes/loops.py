"""See to it that every loop ends, so that naga need not count the rounds of each.

Its counter keeps a driver from unrolling any loop of the module. Here only a loop that is not proven to end gets one.
"""

from dataclasses import dataclass

from ..edit import Part
from ..editor import Editor
from ..semantics.counting import Count, exit_conditions
from ..semantics.inference import binary_type
from ..semantics.ranges import ranges
from ..semantics.termination import MANY_ROUNDS, Proof
from ..semantics.types import F32, I32, U32
from ..semantics.uniformity import uniformity
from ..syntax import nodes as n
from .reporting import need_report

_POLL = "& 255u) == 0u"


def _each_round(editor: Editor, loop: n.Loop, statements: str) -> None:
    editor.edits.after(loop.body.opening, f" {statements}")


def _around(editor: Editor, loop: n.Loop, before: list[Part], after: list[Part]) -> None:
    editor.edits.wrap(loop, ["{ ", *before], [*after, " }"])


def _count_rounds(editor: Editor, loop: n.Loop) -> None:
    """As naga does: 2^64 rounds are never reached, but no driver can assume that the loop is endless."""
    name = editor.fresh("rounds")
    _around(editor, loop, [f"var {name} = vec2(0xffffffffu); "], [])
    _each_round(editor, loop, f"if all({name} == vec2(0u)) {{ break; }} {name} -= vec2(u32({name}.y == 0u), 1u);")


@dataclass(frozen=True)
class BoundLoops:
    """For naga. The shader's own loops are left to `LoopBudget` if it is `budgeted`."""

    budgeted: bool = False

    def __call__(self, editor: Editor) -> None:
        for function in editor.functions:
            for loop in () if self.budgeted and function.file is editor.module.file else function.find(n.Loop):
                if not getattr(ranges(function).proofs[loop], "ends", False):
                    _count_rounds(editor, loop)


def load_bounds_once(editor: Editor) -> None:
    """A driver reads a bound from memory again in each round, and then cannot unroll the loop."""
    for function in editor.functions:
        for loop, proof in ranges(function).proofs.items():
            if (
                proof is not None
                and proof.count.leads
                and (bound := proof.count.bound).find(n.Index)
                and bound.stage == n.RUNTIME
            ):
                name = editor.fresh("bound")
                editor.hoist(loop)
                _around(editor, loop, [f"let {name} = ", editor.edits.detach(bound), "; "], [])
                editor.edits.replace(bound, name)


def hide_wrapping_tests(editor: Editor) -> None:
    """NVIDIA's driver miscounts a loop on `i != end` if `i` wraps round on its way. So it is kept from counting."""
    for function in editor.functions:
        for loop, proof in ranges(function).proofs.items():
            for condition in () if proof and proof.short else exit_conditions(loop):
                for test in condition.find(n.Binary):
                    is_open = test.left.stage == test.right.stage == n.RUNTIME and test.left.type in (I32, U32)
                    if test.operator in ("==", "!=") and is_open and not editor.edits.is_replaced(test):
                        _retest(editor, test, test.left, test.right)


def _retest(editor: Editor, test: n.Binary, left: Part, right: Part) -> None:
    """Put a loop's comparison of integers anew."""
    if test.operator in ("==", "!="):
        differ = editor.snippet("differ", binary_type("^", test.left.type, test.right.type))
        editor.edits.replace(test, "!" * (test.operator == "=="), differ, "(", left, ", ", right, ")")
    else:
        editor.edits.replace(test, left, f" {test.operator} ", right)


@dataclass(frozen=True)
class LoopBudget:
    """A thread may spend `rounds` in loops that do not count, or with `counted` in any.

    `shares` says that a word of workgroup memory is free, in which a workgroup can agree to stop.
    """

    rounds: int
    counted: bool
    shares: bool

    def __call__(self, editor: Editor) -> None:
        before = len(editor.sites)
        for function in editor.functions:
            for loop in function.find(n.Loop) if function.file is editor.module.file else ():
                proof = None if self.counted else ranges(function).proofs[loop]
                if loop.condition and ranges(function).counting.is_stuck(loop):
                    _give_up_if(editor, loop, [loop.condition])
                elif proof is None or not proof.short:
                    self._check(editor, loop, proof)
        if len(editor.sites) > before:
            editor.snippet("give_up", before="fx_end();" * editor.has("fx_end"))
            need_report(editor)

    def _check(self, editor: Editor, loop: n.Loop, proof: Proof | None) -> None:
        if proof is None or not proof.checkable:
            self._spend(editor, loop, None)
            return _catch_stalls(editor, loop, proof.count) if proof else None
        editor.hoist(loop)
        count, ends = proof.count, _ends(editor, proof.count)
        if count.alone:
            return _around(editor, loop, ["if ", *ends, " { "], [f" }} else {{ fx_give_up({editor.site(loop)}); }}"])
        # Another way out may well be taken first, so a count that looks endless is only held to the budget.
        doubt = editor.fresh("doubt")
        if proof.ends and loop not in uniformity(editor.module).tied:
            self._shorten(editor, loop, count, doubt)
        else:
            self._spend(editor, loop, doubt)
        _around(editor, loop, [f"let {doubt} = !", *ends, "; "], [])

    def _shorten(self, editor: Editor, loop: n.Loop, count: Count, doubt: str) -> None:
        """Bring the bound nearer, which costs a round nothing."""
        end, type, counter, test = editor.fresh("end"), count.counter.type, count.counter.word, count.bound.parent
        assert isinstance(test, n.Binary)
        _retest(editor, test, *(end if side is count.bound else side for side in (test.left, test.right)))
        allowed = f"select({type}({min(self.rounds, MANY_ROUNDS - 2)}), {type}(0), fx_is_stopped())"
        nearer: list[Part] = [f"if {doubt} {{ {end} = ", counter, f" {count.operator} {allowed}; }} "]
        reached: list[Part] = [f" if {doubt} && !(", counter, f" {count.comparison} {end})"]
        site = editor.site(loop, self.rounds)
        _around(
            editor,
            loop,
            [f"var {end}: {type} = ", count.bound, "; ", *nearer],
            [*reached, f" {{ fx_give_up({site}); }}"],
        )

    def _spend(self, editor: Editor, loop: n.Loop, doubt: str | None) -> None:
        site, barriers = editor.site(loop, self.rounds), uniformity(editor.module)
        if loop in barriers.tied:  # all threads count alike only in a variable of the function's own
            left = editor.fresh("left")
            spend = f"{left} -= 1u; if {left} == 0u {{ fx_give_up({site}); break; }}"
            _around(editor, loop, [f"var {left} = {self.rounds + 1}u; "], [])
            if self.shares and loop in barriers.together and (entry := editor.entry) is not None:
                editor.snippet("stopped")
                editor.begin(entry, "fx_leads = ", *editor.builtin(entry, "local_invocation_index"), " == 0u;")
                spend += f" if ({left} {_POLL} {{ if fx_all_are_stopped() {{ break; }} }}"
        else:
            editor.snippet("left", rounds=f"{self.rounds + 1}u")
            had = editor.fresh("had")
            tick = f"fx_left -= 1u; if (fx_left {_POLL} {{ if fx_is_spent({site}, {had})"
            spend = f"{tick} {{ break; }} }}"
            # A defective driver also counts the round in which the loop ends.
            _around(editor, loop, [f"let {had} = fx_left; ", f"{tick} {{}} }} " * self.counted], [])
        _each_round(editor, loop, f"if {doubt} {{ {spend} }}" if doubt else spend)


def _catch_stalls(editor: Editor, loop: n.Loop, count: Count) -> None:
    """A float count whose step is zero, or leads away from its bound, need not spend the budget to be seen endless."""
    rises, amount = "<" in count.comparison, count.amount
    is_plain = count.alone and count.leads and count.operator in "+-" and count.comparison not in ("==", "!=")
    if count.counter.type == F32 and is_plain and amount is not None and not amount.find(n.Index):
        away = "<=" if rises == (count.operator == "+") else ">="
        stalls: list[Part] = [
            "(",
            count.counter.word,
            f" {count.comparison} (",
            count.bound,
            ")) && ((",
            amount,
            f") {away} 0)",
        ]
        _give_up_if(editor, loop, stalls)


def _give_up_if(editor: Editor, loop: n.Loop, is_endless: list[Part]) -> None:
    editor.hoist(loop)
    _around(editor, loop, ["if ", *is_endless, f" {{ fx_give_up({editor.site(loop)}); }} else {{ "], [" }"])


def distance_left(editor: Editor, count: Count) -> list[Part]:
    """An expression for how far an integer counter has yet to go, as a u32."""
    bound: list[Part] = [editor.snippet("same", count.counter.type), "(", count.bound, ")"]
    if count.operator == "+":
        return ["u32(", *bound, " - ", count.counter.word, ")"]
    return ["u32(", count.counter.word, " - ", *bound, ")"]


def _ends(editor: Editor, count: Count) -> list[Part]:
    """An expression for whether the count ends, and soon enough, from where it stands."""
    type, counter, down = count.counter.type, count.counter.word, count.operator == "-"
    if count.comparison == "!=":
        return ["(", *distance_left(editor, count), f" < {MANY_ROUNDS}u)"]
    flip = (0xFFFFFFFF if down else 0) ^ (0x80000000 if type == I32 else 0)
    options = f", {str('=' in count.comparison).lower()}, {flip}u)"
    return [editor.snippet("ends", type), "(", counter, ", ", count.bound, ", ", count.amount or "1", options]


def allow_divergence(editor: Editor) -> None:
    """For a browser, which has judged the shader as it was written: a budget ends a loop early only after a fault."""
    if editor.sites:
        for directive in editor.module.directives:
            if directive.kind == "diagnostic" and directive.words[-1].name.endswith("_uniformity"):
                editor.edits.replace(directive)
        editor.direct("diagnostic(off, derivative_uniformity); diagnostic(off, subgroup_uniformity);")


def keep_early_depth_test(editor: Editor) -> None:
    """A fragment shader that may write a report would otherwise run for hidden fragments too."""
    if editor.sites and editor.entry is not None:
        editor.edits.before(editor.entry, "@early_depth_test(force) ")
