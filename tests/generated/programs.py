"""A whole program from a seed: valid, free of races, in range, and of a bounded number of loop rounds."""

import math
import random
import re
import zlib
from dataclasses import dataclass

from .body import HIDEABLE, Body, Constant, Function, Table, Variable
from .datatypes import BOOL, I32, U32, Folds, Type, array, literal, number, vector
from .expressions import value
from .statements import declaration, invoke, loop, statements
from .workgroup import Memory

THREADS = 64  # each writes one word of the output
MOST_ROUNDS = 19_000  # of all of a thread's loops together, counting every branch as taken
LINES = range(40, 121)
SHAPES = ((64,), (64,), (32,), (16,), (8, 8), (4, 2), (4,), (2, 2, 4), (1,))
_EDGES = (0, 1, -1, -7, 5, 2**31, 2**31 - 1, 32, 0, -2, 31, 33, 2, -100, 3, 2**16)
INPUT = tuple(
    (zlib.crc32(bytes([n])) if n % 3 == 0 else _EDGES[zlib.crc32(bytes([n])) % 16]) % 2**32 for n in range(251)
)
_HEAD = (
    "@group(0) @binding(0) var<storage, read> input: array<u32>;",
    "@group(0) @binding(1) var<storage, read_write> output: array<u32>;",
    "var<private> trace: u32;",
    "fn note(x: u32) { trace = (trace ^ x) * 2654435761u + 1u; trace ^= trace >> 15u; }",
)


@dataclass(frozen=True)
class Program:
    source: str
    workgroups: int

    @property
    def digest(self):
        return zlib.crc32(f"{self.source}{self.workgroups}{INPUT}".encode())

    def with_zeros_written_out(self):
        """The same program by the spec, in which every local variable has an initialiser."""
        return Program(re.sub(r"( var \w+: ([\w<>, ]+));", r"\1 = \2();", self.source), self.workgroups)


def generate(seed):
    rng = random.Random(seed)
    while True:
        program = _Module(rng).program()
        if program.source.count("\n") in LINES:
            return program


class _Module:
    def __init__(self, rng):
        self.rng, self.folds, self.lines = rng, Folds(), list(_HEAD)
        self.names = {"input": Table("input", U32, len(INPUT)), "trace": Variable("trace", U32, hideable=False)}
        self.types = [I32, U32, I32, U32, BOOL]
        self.privates = []

    def program(self):
        rng, shape = self.rng, self.rng.choice(SHAPES)
        size = math.prod(shape)
        self._types(), self._constants(), self._privates()
        memory = Memory(rng, self.types, size) if rng.random() < 0.45 else None
        self.lines += memory.declarations() if memory else ()
        for count in range(rng.randint(1, 3)):
            self._function(count)
        self._main(shape, size, memory)
        state = self.folds.sum([("trace", U32), *((one.text, one.type) for one in self.privates)])
        self.lines += [f"fn finish(at: u32) {{ output[at] = {state}; }}", *self.folds.lines]
        return Program("".join(f"{line}\n" for line in self.lines), THREADS // size)

    def _types(self):
        rng = self.rng
        for _ in range(rng.randint(1, 2)):
            self.types.append(vector(rng.choice((I32, U32, I32, U32, BOOL)), rng.randint(2, 4)))
        for count in range(rng.randint(1, 4)):
            small = [one for one in self.types if one.size <= 6]
            if rng.random() < 0.55:
                element = small[-1] if rng.random() < 0.4 else rng.choice(small)
                self.types.append(array(element, rng.randint(2, min(5, 12 // element.size))))
            else:
                members = (small[-1], *rng.choices(small[:6], k=rng.randint(1, 2)))
                self.types.append(Type("struct", f"S{count}", tuple(rng.sample(members, len(members)))))
                fields = ", ".join(f"m{n}: {part}" for n, part in enumerate(self.types[-1].parts))
                self.lines.append(f"struct S{count} {{ {fields} }}")

    def _constants(self):
        rng = self.rng
        for count in range(rng.randint(1, 3)):
            override, amount, other = rng.random() < 0.4, rng.randint(1, 6), rng.randint(2, 9)
            type, name = rng.choice((I32, U32) if override else (I32, U32, None)), f"K{count}"
            plain = number(type, amount) if type else str(amount)
            forms = [plain, plain, f"({plain} * {other} + 1) / {other}", f"({plain} << {other}u) >> {other}u"]
            for earlier in self.names.values():
                if isinstance(earlier, Constant) and earlier.type == type and (override or not earlier.override):
                    forms.append(f"{earlier.text} + {plain} - {earlier.value}")
            annotation = f": {type}" if type and rng.random() < 0.5 else ""
            self.lines.append(f"{'override' if override else 'const'} {name}{annotation} = {rng.choice(forms)};")
            self.names[name] = Constant(name, type, amount, override)
        if rng.random() < 0.35:
            type = array(rng.choice((I32, U32)), rng.randint(2, 6))
            self.lines.append(f"const TABLE = {literal(rng, type)};")
            self.names["TABLE"] = Table("TABLE", type.parts[0], len(type.parts))

    def _privates(self):
        for count in range(self.rng.randint(1, 3)):
            name, type = f"g{count}", self.rng.choice(self.types)
            start = f" = {literal(self.rng, type)}" if self.rng.random() < 0.5 else ""
            self.lines.append(f"var<private> {name}: {type}{start};")
            self.names[name] = Variable(name, type, "private", root=name)
            self.privates.append(self.names[name])

    def _function(self, count):
        """It leaves some private variables alone, so that it can be given pointers into those."""
        rng = self.rng
        spared = [one for one in self.privates if rng.random() < 0.5]
        name = rng.choice(HIDEABLE) if rng.random() < 0.06 else f"f{count}"
        if name in self.names or any(f"{name}(" in line for line in self.lines):
            name = f"f{count}"
        names = {key: thing for key, thing in self.names.items() if thing not in spared}
        b = Body(rng, self.types, self.folds, {**names, name: None}, 400)
        earlier = [one for thing in names.values() for one in getattr(thing, "parameters", ()) if one.pointer]
        parameters, texts = [], []
        for _ in range(rng.randint(1, 3)):
            word, type, space = b.new_name("a"), rng.choice(self.types), None
            if rng.random() < 0.55:
                space = "function"
                if earlier and rng.random() < 0.5:  # one that it can pass on, whole or in part
                    passed = rng.choice(earlier)
                    space = passed.space
                    type = rng.choice([one for one in self.types if one.holds(passed.type, components=False)])
                elif spared and rng.random() < 0.5:
                    space, whole = "private", spared.pop().type
                    type = rng.choice([one for one in self.types if whole.holds(one, components=False)])
            parameters.append(b.declare(word, type, space, pointer=space is not None))
            texts.append(f"{word}: {f'ptr<{space}, {type}>' if space else type}")
        result = rng.choice((None, I32, U32, BOOL, rng.choice(self.types)))
        b.exits, b.leave = ("return",), lambda b: f"return {value(b, result, 1)};" if result else "return;"
        if earlier:
            invoke(b)
        statements(b, rng.randint(2, 9))
        b.note_locals()
        if result:
            b.emit(b.leave(b))
        self.lines += [f"fn {name}({', '.join(texts)}){f' -> {result}' * bool(result)} {{", *b.lines, "}"]
        self.names[name] = Function(name, parameters, result, b.touches, b.rounds, len(b.lines) + b.inlined)

    def _main(self, shape, size, memory):
        rng = self.rng
        b = Body(rng, self.types, self.folds, self.names, MOST_ROUNDS)
        b.declare("lane", U32, below=size, hideable=False)
        b.emit(f"let thread = group.x * {size}u + lane;")
        b.declare("thread", U32, hideable=False)
        for name, type in (("x", I32), ("y", U32)):
            b.emit(f"var {name} = {type}(input[(thread * {rng.randint(1, 250)}u + {rng.randrange(251)}u) % 251u]);")
            b.declare(name, type, "function")
        b.emit("note(thread);")
        functions = b.visible(Function)
        for type in dict.fromkeys(p.type for one in functions for p in one.parameters if p.space == "function"):
            declaration(b, type=rng.choice([one for one in self.types if one.holds(type, components=False)]))
        for function in functions:
            if b.names()[function.text] is function:
                invoke(b, function=function)
        if memory:
            memory.write(b, rng.randint(6, 16))
        b.exits, b.leave = ("return",), lambda _: "finish(thread); return;"
        if not memory:
            statements(b, rng.randint(1, 6))
            loop(b, 14)
        statements(b, rng.randint(4, 12) if memory else rng.randint(6, 20))
        b.note_locals()
        b.emit("finish(thread);")
        self.lines += [
            f"@compute @workgroup_size({', '.join(map(str, shape))})",
            "fn main(@builtin(local_invocation_index) lane: u32, @builtin(workgroup_id) group: vec3u) {",
            *b.lines,
            "}",
        ]
