"""Statements and blocks. `room` is about how many lines one may take."""

from . import counters
from .body import HIDEABLE, Constant, Function, Variable, words
from .datatypes import BOOL, I32, U32, literal, number
from .expressions import ARITHMETIC, address, bare, call, condition, expression, operand, place, shift_count, value

WRITABLE = ("function", "private", "workgroup")
# Names that too much depends on to hide them for more than a line.
VITAL = ("u32", "i32", "bool", "f32", "vec2u", "vec3", "array", "bitcast", "atomicAdd", "output", "trace", "main")


def statements(b, room):
    end = len(b.lines) + max(room, 1)
    while (left := end - len(b.lines)) > 0:
        switches = (left >= 4) * (6 if "continue" in b.exits else 1)
        nesting = {loop: 9, _if: 3, _switch: switches, _nested: 0.4} if left >= 3 and b.indent < 6 else {}
        b.first({**_SIMPLE, **{make: weight for make, weight in nesting.items() if weight}}, left)


def block(b, room):
    with b.scope():
        statements(b, room)
        b.note_locals()


def declaration(b, _room=1, type=None):
    type, name = type or b.rng.choice(b.types), b.new_name("v")
    if b.chance(0.5 if b.repeats > 1 else 0.15):
        b.emit(f"var {name}: {type};")
        variable = b.declare(name, type, "function")
        if b.chance(0.7):  # so that a value left from the last round would show
            _update(b, variable)
        return True
    word = b.rng.choice(("var", "var", "let"))
    b.emit(f"{word} {name}{f': {type}' * b.chance(0.3)} = {value(b, type, 1 if type.size > 4 else 2)};")
    return b.declare(name, type, "function" if word == "var" else None)


def _update(b, variable):
    text, type = variable.text, variable.type
    while type.parts:
        at = b.rng.randrange(len(type.parts))
        text, type = text + type.selector(at), type.parts[at]
    b.emit(f"{text} = !{text};" if type == BOOL else f"{text} += {operand(b, type, 1)};")


def _constant(b, _room):
    name, type, amount = b.new_name("c"), b.rng.choice((I32, U32)), b.rng.randint(1, 6)
    b.scopes[-1][name] = Constant(name, type, amount)
    return b.emit(f"const {name} = {number(type, amount)};")


def _pointer(b, _room):
    parts = [part for one in b.visible(Variable) if one.space and not one.type.scalar for part in one.type.parts]
    type = b.rng.choice(parts if parts and b.chance(0.7) else b.types)
    wholes = [one.root for one in b.visible(Variable) if one.type == type] if parts and b.chance(0.6) else ()
    if found := place(b, type, 1, ("function", "private"), components=False, avoid=wholes):
        name = b.new_name("p")
        b.emit(f"let {name} = {address(*found)};")
        return b.declare(name, type, found[0].space, root=found[0].root, pointer=True)


def _assignment(b):
    type = b.rng.choice(b.types)
    if not (found := place(b, type, 1, WRITABLE)):
        return None
    target, form = bare(found[1]), b.rng.random()
    if type.is_integer and form < 0.5:
        operator = b.rng.choice(ARITHMETIC)
        right = type.scalar if operator in "+-*/%" and b.chance(0.3) else type
        return f"{target} {operator}= {bare(operand(b, right, 2))}"
    if type.is_integer and form < 0.57:
        return f"{target} {b.rng.choice(('<<', '>>'))}= {bare(shift_count(b, type, 1))}"
    if type in (I32, U32) and form < 0.7:
        return found[1] + b.rng.choice(("++", "--"))
    if type.scalar == BOOL and form < 0.3:
        return f"{target} {b.rng.choice('&|')}= {value(b, type)}"
    return f"{target} = {value(b, type, 1 if type.size > 4 else 2)}"


def _assign(b, _room):
    return (text := _assignment(b)) and b.emit(f"{text};")


def invoke(b, _room=1, function=None):
    functions = [function] if function else b.visible(Function)
    if not functions or not (text := call(b, function := b.rng.choice(functions), 1)):
        return None
    if function.result is None or b.chance(0.1):
        return b.emit(f"{'_ = ' * (function.result is not None and b.chance(0.5))}{text};")
    return b.emit(f"note({b.folds.word(text, function.result)});")


def _note(b, _room):
    type = b.rng.choice([one for one in b.types if one.scalar])
    return b.emit(f"note({b.folds.word(bare(expression(b, type, 2)), type)});")


def _atomic(b, _room):
    return b.updates and b.emit(b.rng.choice(b.updates)(b))


def _exit_text(b):
    word = b.rng.choice(b.exits)
    return b.leave(b) if word == "return" else f"{word};"


def _exit(b, _room):
    if b.exits and (b.exits != ("return",) or b.chance(0.3)):
        rarely = f"{expression(b, U32, 1)} % {b.rng.randint(3, 7)}u == 1u"
        text = _exit_text(b)
        return b.emit(f"if {rarely if 'return' in text or b.chance(0.5) else condition(b)} {{ {text} }}")


def _hide_vital(b, _room):
    """A short scope that hides a name which a compiler's own additions may need, around an index, % and a loop."""
    structs = [one.name for one in b.types if one.kind == "struct"]
    name, n, total = b.rng.choice((*VITAL, *HIDEABLE, *structs)), b.fresh("n"), b.fresh("v")
    if b.rounds + 6 * b.repeats <= b.most_rounds:
        b.rounds += 6 * b.repeats
        start = f"var {total} = {literal(b.rng, U32)}; var {n} = array({value(b, U32, 0)}, 5u, 9u);"
        work = f"for (var k = {name} % 16u; k != 0u; k &= k - 1u) {{ {total} += {n}[({name} / k) % 3u]; }}"
        return b.emit(f"{{ {start} let {name} = {bare(expression(b, U32, 1))}; {work} note({total}); }}")


def _nested(b, room):
    b.emit("{")
    block(b, b.rng.randint(1, room - 2))
    return b.emit("}")


def _if(b, room):
    arms = b.rng.choice((1, 1, 2, 2, 3)) if room >= 6 else 1
    for arm in range(arms):
        test = "" if arm and arm == arms - 1 and b.chance(0.8) else f"if {condition(b)} "
        b.emit(f"{'} else ' * (arm > 0)}{test}{{")
        block(b, b.rng.randint(1, max(1, min(room // arms - 2, 8))))
    return b.emit("}")


def _switch(b, room):
    type, count = b.rng.choice((I32, U32)), b.rng.randint(2, 3 if room < 10 else 4)
    labels = [number(type, n) if b.chance(0.5) else str(n) for n in range(-2 if type == I32 else 0, 5)]
    labels = [*b.rng.sample(labels, b.rng.randint(count - 1, count + 1)), "default"]
    b.rng.shuffle(labels)
    b.emit(f"switch {expression(b, type, 1)} % 5 {{")
    with b.scope(), b.setting(exits=tuple(dict.fromkeys(("break", *b.exits)))):
        for group in (labels[n::count] for n in range(count)):
            head = ("default" if group == ["default"] else f"case {', '.join(group)}") + ":" * b.chance(0.5)
            if b.chance(0.6):
                work = f"{text}; " if (text := _assignment(b)) else ""
                word = b.rng.choice([one for one in b.exits if one != "return"])
                b.emit(f"{head} {{ {work}{f'{word}; ' * b.chance(0.5)}}}")
            else:
                b.emit(f"{head} {{")
                block(b, b.rng.randint(1, max(1, min(room // count - 2, 5))))
                b.emit("}")
    return b.emit("}")


def loop(b, room):
    rounds = b.rng.choice((2, 3, 3, 4, 4, 5, 6, 8, 8, 12, 32, 100))
    if not (repeats := reserve(b, rounds)):
        return None
    with b.setting(repeats=repeats):
        counter = counters.choose(b, rounds)
        return repeat(b, counter, lambda: statements(b, max(b.rng.randint(1, min(room - 2, 12)) for _ in range(2))))


def reserve(b, rounds):
    """Pay for a loop, and give how often its statements can run. Some forms take a round more, and one to end."""
    repeats = b.repeats * (rounds + 2)
    if b.rounds + repeats <= b.most_rounds:
        b.rounds += repeats
        return repeats


def repeat(b, counter, fill, uniform=False):
    """Write a loop in any of its forms. `fill` writes its statements. A uniform loop has no other way out."""
    name = b.rng.choice("ijk")
    form = b.rng.choice(("for",) * 7 + ("while", "while, step first", "loop", "break if", "break if let", "pointer"))
    if (form != "for" and not b.can_declare(name)) or name in words(f"{counter.test} {counter.step}"):
        name = b.fresh("i")
    test, step = counter.test.replace("@", name), counter.step.replace("@", name)
    start = f"var {name}{f': {counter.type}' * b.chance(0.2)} = {counter.start}"
    ways = ("break",) if form in ("while", "pointer") else ("break", "continue")
    exits = () if uniform else ways * 2 + ("return",) * ("return" in b.exits)
    below = None if form in ("while, step first", "break if let") else counter.below

    def inside(before=(), after=()):
        with b.scope(), b.setting(exits=exits):
            for line in before:
                b.emit(line)
            b.pin(" ".join((*before, *after)))
            fill()
            skip = counter.may_skip and b.names().get(name) is variable and b.chance(0.1)
            b.note_locals()
            if skip:
                b.emit(f"if {condition(b, 0)} {{ {name} += 1; }}")
            for line in after:
                b.emit(line)

    if form == "for":
        b.emit(f"for ({start}; {test}; {step}) {{")
        with b.scope(indent=0):
            variable = b.declare(name, counter.type, below=below)
            inside()
        return b.emit("}")
    b.emit(f"{start};")
    variable = b.declare(name, counter.type)
    more = f"{text}; " if not uniform and b.chance(0.4) and (text := _assignment(b)) else ""
    variable.below = below
    if form == "while":
        b.emit(f"while {test} {{" if b.chance(0.7) else f"for (; {test};) {{")
        inside(after=[f"{step};"])
    elif form == "while, step first":
        b.emit(f"while ({test}) {{")
        inside([f"{step};"])
    elif form == "pointer":
        pointer = b.fresh("p")
        b.emit(f"let {pointer} = &{name};")
        b.emit(f"while {test} {{")
        inside(after=[f"{counter.step.replace('@', f'(*{pointer})')};"])
    elif form == "loop":
        b.emit("loop {")
        inside([f"if !({test}) {{ break; }}"], [f"continuing {{ {more}{step}; }}"])
    elif form == "break if":
        b.emit(f"if {test} {{ loop {{")
        inside(after=[f"continuing {{ {more}{step}; break if !({test}); }}"])
    else:
        last, early = b.fresh("last"), b.chance(0.5)
        b.emit("loop {")
        ending = f"continuing {{ {more}{f'{step}; ' * (not early)}break if {last}; }}"
        inside([f"let {last} = !({test});", *[f"{step};"] * early], [ending])
    variable.below = None
    return b.emit("} }" if form == "break if" else "}")


_SIMPLE = {
    declaration: 3,
    _assign: 6,
    _pointer: 2,
    invoke: 2,
    _note: 0.7,
    _exit: 2,
    _atomic: 5,
    _constant: 0.25,
    _hide_vital: 0.1,
}
