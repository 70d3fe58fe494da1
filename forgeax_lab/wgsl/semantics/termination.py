"""Whether a loop that counts is sure to end."""

from collections.abc import Callable
from dataclasses import dataclass

from ..syntax import nodes as n
from .counting import Count
from .types import F32, INTEGER_RANGES

Interval = tuple[int, int]
MANY_ROUNDS = 2**31
# Adding a step to a float moves it for certain while the float is below this many steps.
_FLOAT_STEPS = 2**20


@dataclass(frozen=True)
class Proof:
    """`ends` if the loop does whatever its inputs are, and is `short` if that takes fewer than `MANY_ROUNDS`.

    With `checkable`, the start, the bound and the step decide both as the loop begins.
    """

    count: Count
    ends: bool
    short: bool
    checkable: bool = False


def prove(count: Count, interval: Callable[[n.Expression], Interval]) -> Proof:
    if count.counter.type == F32:
        ends = _float_ends(count)
        return Proof(count, ends, ends)
    whole = INTEGER_RANGES[count.counter.type]
    start, bound = interval(count.start) if count.start and count.leads else whole, interval(count.bound)
    amount = interval(count.amount) if count.amount else (1, 1)
    if count.operator not in ("+", "-"):
        ends = _scaling_ends(count, start, bound, amount, whole)
        return Proof(count, ends, ends)
    comparison = count.comparison
    if count.operator == "-":  # mirror it, so that it counts up
        start, bound, whole = ((-high, -low) for low, high in (start, bound, whole))
        comparison = comparison.translate({ord("<"): ">", ord(">"): "<"})
    if comparison == "!=":
        ends = amount == (1, 1)  # it meets every value, if need be by wrapping round
        short = ends and start[1] <= bound[0] and bound[1] - start[0] < MANY_ROUNDS
        return Proof(count, ends, short, ends and count.leads)
    if comparison not in ("<", "<="):
        return Proof(count, False, False)
    last = bound[1] - (comparison == "<")
    ends = amount[0] > 0 and last + amount[1] <= whole[1]
    short = ends and (last - start[0]) // amount[0] + 1 < MANY_ROUNDS
    # An index that no round reaches may be out of range, so it cannot be read ahead of the loop.
    late = [part for part in (count.amount, None if count.leads else count.bound) if part]
    return Proof(count, ends, short, (count.leads or ends) and not any(part.find(n.Index) for part in late))


def _scaling_ends(count: Count, start: Interval, bound: Interval, amount: Interval, whole: Interval) -> bool:
    """Halving and doubling, or any other factor."""
    if count.operator in ("<<", ">>"):
        if amount[0] < 1 or amount[1] > 31:
            return False
        amount = (1 << amount[0], 1 << amount[1])
    if count.operator not in ("*", "/", "<<", ">>") or amount[0] < 2:
        return False
    if count.operator in ("*", "<<"):
        last = bound[1] - (count.comparison == "<")
        return count.comparison in ("<", "<=") and start[0] > 0 and last * amount[1] <= whole[1]
    if count.comparison == "!=":
        return bound == (0, 0) and (count.operator == "/" or whole[0] == 0)
    return count.comparison in (">", ">=") and bound[0] + (count.comparison == ">") > 0


def _float_ends(count: Count) -> bool:
    numbers = [part and part.value for part in (count.start, count.bound, count.amount)]
    if None in numbers or count.operator not in ("+", "-"):
        return False
    start, bound, amount = (float(number or 0) for number in numbers)
    step = amount if count.operator == "+" else -amount
    towards = count.comparison in (("<", "<=") if step > 0 else (">", ">="))
    return towards and 2**-100 < abs(step) < 2**100 and max(abs(start), abs(bound)) < abs(step) * _FLOAT_STEPS
