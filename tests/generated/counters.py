"""Ways for a loop to count. Each takes the most rounds that it may make, and ends whatever the data is."""

from dataclasses import dataclass

from .body import Constant
from .datatypes import I32, U32, Type, number
from .expressions import bare, condition, expression


@dataclass
class Counter:
    """In `test` and `step`, @ stands for the counter's name."""

    type: Type
    start: str
    test: str
    step: str
    below: int | None = None  # while the test holds, the counter is in range(below)
    may_skip: bool = False  # the body may take more steps


def choose(b, rounds):
    weights = {_up: 8, _down: 4, _strided: 3, _halving: 2, _doubling: 2, _wrapping: 1, _chasing: 1, _by_data: 2}
    return b.first(weights, b.rng.choice((I32, U32)), rounds)


def choose_uniform(b, rounds, limit):
    """One that all threads of a workgroup agree on, given such a u32 that is at most `rounds`."""
    return b.rng.choice(
        (
            Counter(U32, "0u", f"@ < {limit}", "@++", rounds),
            Counter(I32, f"i32({limit})", "@ > 0", "@--"),
            Counter(U32, f"(1u << {limit}) / 2u", "@ > 0u", "@ >>= 1u"),
            Counter(U32, "1u", f"@ < (1u << {limit})", "@ *= 2u"),
            Counter(U32, f"{limit} + 1u", "(@ & 3u) != 0u" if rounds >= 3 else "@ == 2u", "@ = @ * 5u + 1u"),
        )
    )


def _held(b, type, text):
    name = b.fresh("n")
    b.emit(f"{b.rng.choice(('let', 'let', 'var'))} {name} = {text};")
    b.declare(name, type)
    return name


def _any_to(b, type, most):
    """A run-time value from 0 to `most`."""
    source = f"({expression(b, U32, 1)} + trace)" if b.chance(0.6) else expression(b, U32, 1)  # which is often zero
    text = f"{source} % {most + 1}u"
    return text if type == U32 else f"i32({text})"


def _limit(b, type, most):
    """A value from 0 to `most` that the loop does not change."""
    named = [one for one in b.visible(Constant) if one.type == type and one.value <= most]
    if named and b.chance(0.4):
        return b.rng.choice(named).text
    return number(type, most) if b.chance(0.45) else _held(b, type, _any_to(b, type, most))


def _plus(b, by="1", sign="+"):
    forms = [f"@ {sign}= {by}", f"@ = @ {sign} {by}"] + [f"@{sign * 2}"] * 4 * (by == "1")
    return b.rng.choice(forms)


def _up(b, type, rounds):
    zero, form = b.rng.choice(("0", "0i")) if type == I32 else "0u", b.rng.randrange(8)
    if form == 0:
        return Counter(type, zero, f"@ <= {_limit(b, type, rounds - 1)}", _plus(b), rounds, may_skip=True)
    if form == 1:
        return Counter(type, zero, f"@ != {_limit(b, type, rounds)}", _plus(b), rounds)
    if form == 2 and type == I32:
        reach = _limit(b, type, (rounds - 1) // 2)
        return Counter(type, f"-{reach}", f"@ <= {reach}", _plus(b), may_skip=True)
    limit = _limit(b, type, rounds)
    start = _any_to(b, type, rounds + 1) if form == 3 else zero
    return Counter(type, start, f"{limit} > @" if form == 4 else f"@ < {limit}", _plus(b), rounds, may_skip=True)


def _down(b, type, rounds):
    if type == I32 and b.chance(0.6):
        return Counter(type, f"{_limit(b, type, rounds)} - 1", "@ >= 0", _plus(b, sign="-"), rounds)
    test = b.rng.choice(("@ > 0", "@ != 0", "@ >= 1", "0 < @"))
    return Counter(type, _limit(b, type, rounds), test, _plus(b, sign="-"), rounds + 1)


def _strided(b, type, rounds):
    least = b.rng.randint(1, 4)
    stride = str(least) if b.chance(0.5) else _held(b, type, f"{_any_to(b, type, 3)} + {least}")
    limit = _limit(b, type, rounds * least)
    if type == I32 and b.chance(0.4):
        return Counter(type, limit, "@ > 0", _plus(b, stride, "-"))
    return Counter(type, _any_to(b, type, 2), f"@ < {limit}", _plus(b, stride), rounds * least, may_skip=True)


def _halving(b, type, rounds):
    start = bare(expression(b, type, 1)) if rounds >= 32 else f"{expression(b, type, 1)} % {1 << min(rounds, 30)}"
    if b.chance(0.3):
        return Counter(type, start, "@ != 0", b.rng.choice(("@ /= 2", "@ = @ / 3")))
    return Counter(type, start, b.rng.choice(("@ > 0", "@ > 1")), b.rng.choice(("@ /= 2", "@ >>= 1u", "@ = @ >> 1")))


def _doubling(b, type, rounds):
    step = b.rng.choice(("@ *= 2", "@ <<= 1u", "@ = @ * 2", "@ += @"))
    if b.chance(0.25):  # until the bit falls off the top
        return Counter(U32, number(U32, 1 << max(32 - rounds, 0)), "@ != 0u", step)
    limit = _limit(b, type, 1 << min(rounds - 1, 20))
    return Counter(type, number(type, 1), f"@ {b.rng.choice(('<', '<='))} {limit}", step)


def _wrapping(b, type, rounds):
    """At the ends of the type's range, and across them."""
    top, form = 2**32 - 1 if type == U32 else 2**31 - 1, b.rng.randrange(3)
    if form == 0:
        return Counter(type, number(type, top - rounds), f"@ < {number(type, top)}", _plus(b))
    if form == 1:
        limit = _held(b, U32, _any_to(b, U32, rounds))
        return Counter(U32, f"{limit} - 1u", f"@ < {limit}", _plus(b, sign="-"), rounds)
    start = _held(b, type, f"{top} - {expression(b, type, 0)} % 4")
    return Counter(type, start, f"@ != {start} + {rounds}", _plus(b))


def _chasing(b, type, rounds):
    """The test has more in it, which is evaluated anew in each round."""
    if b.chance(0.5):
        return Counter(type, number(type, 0), f"@ < {_any_to(b, type, rounds)}", _plus(b), rounds)
    sides = b.rng.sample([f"(@ < {_limit(b, type, rounds)})", f"({condition(b)})"], 2)
    return Counter(type, number(type, 0), " && ".join(sides), _plus(b), rounds)


def _by_data(b, type, rounds):
    start, mask = expression(b, type, 1), (1 << (rounds + 1).bit_length() - 1) - 1
    if b.chance(0.5):  # the low bits of this generator take every value in turn
        return Counter(type, bare(start), f"(@ & {mask}) != 0", "@ = @ * 1664525 + 1013904223")
    return Counter(type, f"{start} & {(1 << min(rounds, 30)) - 1}", "@ != 0", "@ &= @ - 1")
