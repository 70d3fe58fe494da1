"""Workgroup memory without races.

Barriers cut the entry point into phases. In one phase a variable is only read, or each thread has a part of it to
itself, or it takes one kind of atomic update whose order does not matter. Nothing sets it first: it starts as zeros.
"""

from . import counters
from .body import Constant, Variable
from .datatypes import I32, U32, array
from .expressions import bare, expression, index
from .statements import repeat, reserve, statements

COMMUTING = (("Add", "Sub"), ("Add",), ("Max",), ("Min",), ("Or",), ("Xor",), ("And",))


class Memory:
    def __init__(self, rng, types, size):
        self.size = size
        self.element = rng.choice([one for one in types if one.size <= 6]) if rng.random() < 0.75 else None
        self.scalar = rng.choice((I32, U32))
        self.atomics = rng.choice(("one", "array", "struct", "one", "array", None if self.element else "one"))
        self.has_signal = rng.random() < 0.5

    def declarations(self):
        atomic = f"atomic<{self.scalar}>"
        if self.element:
            yield f"var<workgroup> tile: array<{self.element}, {self.size}>;"
        if self.atomics == "struct":
            yield f"struct Tally {{ m0: {atomic}, m1: array<{atomic}, 3> }}"
        if self.atomics:
            type = {"one": atomic, "array": f"array<{atomic}, 4>", "struct": "Tally"}[self.atomics]
            yield f"var<workgroup> tally: {type};"
        if self.has_signal:
            yield "var<workgroup> signal: u32;"

    def write(self, b, room):
        """Phases, some of them in uniform loops and branches, and then a look at all that they left."""
        end = len(b.lines) + room
        while len(b.lines) < end:
            b.first({self._phase: 3, self._loop: 3, self._branch: 0.7, self._reduction: 0.7})
        b.shared, b.updates = self._readable(b), []
        values = [(f"tile[(lane + 1u) % {self.size}u]", self.element)] * bool(self.element)
        values += [(f"atomicLoad(&{cell})", self.scalar) for cell in self._cells()]
        b.emit(f"note({b.folds.sum(values)});")

    def _cells(self):
        return {
            None: [],
            "one": ["tally"],
            "array": [f"tally[{n}]" for n in range(4)],
            "struct": ["tally.m0", *(f"tally.m1[{n}]" for n in range(3))],
        }[self.atomics]

    def _cell(self, b):
        if self.atomics == "array":
            return f"tally[{index(b, 4, 1)}]"
        return f"tally.m1[{index(b, 3, 1)}]" if self.atomics == "struct" and b.chance(0.6) else self._cells()[0]

    def _readable(self, b, tile=True, tally=True):
        found = [Variable("tile", array(self.element, self.size))] if tile and self.element else []
        if tally and self.atomics:
            found.append(Variable(f"atomicLoad(&{b.rng.choice(self._cells())})", self.scalar))
        return found

    def _phase(self, b):
        writes, counts = self.element and b.chance(0.65), self.atomics and b.chance(0.65)
        shared, kinds = self._readable(b, not writes, not counts), b.rng.choice(COMMUTING)

        def update(b):
            return f"atomic{b.rng.choice(kinds)}(&{self._cell(b)}, {bare(expression(b, self.scalar, 1))});"

        if writes:
            slot = b.rng.choice(("lane", "lane", f"{self.size - 1}u - lane", f"(lane + 3u) % {self.size}u"))
            shared.append(Variable(f"tile[{slot}]", self.element, "workgroup"))
        with b.setting(shared=shared, updates=[update] if counts else []):
            statements(b, b.rng.randint(1, 5))
            if writes and b.chance(0.7):
                operator = "+=" if self.element.is_integer else "="
                b.emit(f"{shared[-1].text} {operator} {bare(expression(b, self.element, 1))};")
            if counts:
                b.emit(update(b))
        return b.emit("workgroupBarrier();")

    def _uniform(self, b, most):
        """A u32 from 0 to `most` that is the same for the whole workgroup."""
        named = [one.text for one in b.visible(Constant) if one.type == U32 and one.value <= most]
        name = b.fresh("n")
        if self.has_signal and b.chance(0.7):
            b.emit(f"if lane == {b.rng.randrange(self.size)}u {{ signal += {bare(expression(b, U32, 1))}; }}")
            b.emit(f"let {name} = workgroupUniformLoad(&signal) % {most + 1}u;")
        elif b.chance(0.5):
            return b.rng.choice([f"{most}u", *named])
        else:
            b.emit(f"let {name} = (group.x + {b.rng.randrange(9)}u) % {most + 1}u;")
        b.declare(name, U32)
        return name

    def _loop(self, b):
        rounds = b.rng.randint(2, 4)
        if not (repeats := reserve(b, rounds)):
            return None

        def fill():
            b.first({self._phase: 6, self._loop: 1 if b.indent < 3 else 1e-9})
            if b.chance(0.4):
                self._phase(b)

        counter = counters.choose_uniform(b, rounds, self._uniform(b, rounds))
        with b.setting(repeats=repeats):
            return repeat(b, counter, fill, uniform=True)

    def _branch(self, b):
        b.emit(f"if {self._uniform(b, 3)} != 1u {{")
        with b.scope():
            self._phase(b)
            b.note_locals()
        return b.emit("}")

    def _reduction(self, b):
        if self.element and self.element.is_integer and reserve(b, 6):
            b.emit(f"for (var half = {self.size // 2}u; half > 0u; half /= 2u) {{")
            b.emit(f"    if lane < half {{ tile[lane] {b.rng.choice('+^-')}= tile[lane + half]; }}")
            b.emit("    workgroupBarrier();")
            return b.emit("}")
