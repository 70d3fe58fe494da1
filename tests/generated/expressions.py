"""Expressions. Every operation has a run-time operand, so none is evaluated, or can fail, at compile time."""

from .body import Constant, Function, Table, Variable
from .datatypes import BOOL, I32, U32, literal, number, vector

ARITHMETIC = ("+", "-", "*", "/", "%", "+", "-", "*", "%", "&", "|", "^", "^")
COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")
BITS = (
    "countOneBits",
    "countLeadingZeros",
    "countTrailingZeros",
    "firstLeadingBit",
    "firstTrailingBit",
    "reverseBits",
    "abs",
)


def expression(b, type, depth=2):
    """A run-time expression that can be an operand as it stands."""
    if depth <= 0:
        return b.first({_read: 12, _table: 2, _built: 0.01}, type, 0)
    return b.first(_INTEGER if type.is_integer else _LOGICAL if type.scalar else _COMPOSITE, type, depth - 1)


def bare(text):
    """Without the parentheses around the whole."""
    depth = 0
    for at, character in enumerate(text):
        depth += (character == "(") - (character == ")")
        if depth == 0:
            return text[1:-1] if 0 < at == len(text) - 1 else text
    return text


def value(b, type, depth=2):
    """An expression to be used whole, which may be constant."""
    if b.chance(0.12):
        return f"{type}()" if b.chance(0.2) else constant(b, type)
    text = expression(b, type, depth)
    return text if type.scalar == BOOL else bare(text)  # a < b, c > d would be a template


def constant(b, type, abstract=False):
    """Never zero. `abstract` allows one that takes its type from the other operand."""
    named = [one for one in b.visible(Constant) if one.type == type or (abstract and one.type is None)]
    if type in (I32, U32):
        if named and b.chance(0.4):
            return b.rng.choice(named).text
        if abstract and b.chance(0.4):
            return str(b.rng.randint(1, 40))
    return literal(b.rng, type)


def operand(b, type, depth):
    """What goes beside a run-time operand of the same type."""
    return constant(b, type, abstract=True) if b.chance(0.3) else expression(b, type, depth)


def shift_count(b, type, depth):
    if type.parts or b.chance(0.7):
        text = expression(b, type.of(U32), depth)
        if type.parts and text.startswith("vec"):  # it may have a constant component that is too wide
            return f"({text} + {expression(b, U32, 0)})"
        return text
    return f"{b.rng.randint(0, 31)}{b.rng.choice(('u', ''))}"


def wrapped(b, count, depth):
    """A run-time index in range(count)."""
    form = b.rng.randrange(8)
    if form == 0 and b.has_builtin("min"):
        return f"min({bare(expression(b, U32, depth))}, {count - 1}u)"
    if form == 1 and b.has_builtin("clamp"):
        return f"clamp({bare(expression(b, I32, depth))}, 0, {count - 1})"
    if form == 2:
        return f"({expression(b, I32, depth)} % {count} + {count}) % {count}"
    if form == 3 and count & (count - 1) == 0:
        return f"{expression(b, b.rng.choice((I32, U32)), depth)} & {count - 1}"
    return f"{expression(b, U32, depth)} % {count}u"


def index(b, count, depth):
    counters = [one for one in b.visible(Variable) if one.below and one.below <= count]
    if counters and b.chance(0.6):
        return b.rng.choice(counters).text
    if b.chance(0.55 if depth <= 0 else 0.2):
        return str(b.rng.randrange(count))
    return wrapped(b, count, depth - 1)


def place(b, wanted, depth, spaces=None, components=True, avoid=()):
    """A variable in one of the address spaces, and the text of a part of it that has the wanted type."""
    found = [
        one
        for one in b.visible(Variable)
        if one.type.holds(wanted, components) and (spaces is None or one.space in spaces) and one.root not in avoid
    ]
    if not found:
        return None
    (variable,) = b.rng.choices(found, [1 + 2 * (one.pointer or one in b.shared) for one in found])
    text, type = variable.text, variable.type
    if isinstance(variable.root, str):
        b.touches.add(variable.root)
    if variable.pointer and type != wanted and b.chance(0.3):
        text = text[2:-1]
    while type != wanted:
        if type.kind == "array" or (type.kind == "vector" and b.chance(0.25)):
            text, type = f"{text}[{index(b, len(type.parts), depth)}]", type.parts[0]
        else:
            at = b.rng.choice([n for n, part in enumerate(type.parts) if part.holds(wanted, components)])
            text, type = text + type.selector(at), type.parts[at]
    return variable, text


def address(variable, text):
    return text[2:-1] if variable.pointer and text == variable.text else f"&{text}"


def call(b, function, depth):
    """No two pointers share a root, and none points into a variable that the function also uses by name."""
    arguments, roots = [], list(function.touches)
    for parameter in function.parameters:
        if not parameter.pointer:
            arguments.append(value(b, parameter.type, depth))
        elif found := place(b, parameter.type, depth, (parameter.space,), components=False, avoid=roots):
            roots.append(found[0].root)
            arguments.append(address(*found))
        else:
            return None
    return b.afford(function) and f"{function.text}({', '.join(arguments)})"


def condition(b, depth=1):
    return bare(b.first({_compare: 5, _short_circuit: 2, expression: 1}, BOOL, depth))


def _builtin(b, name, *arguments):
    return b.has_builtin(name) and f"{name}({', '.join(arguments)})"


def _pair(b, type, depth):
    pair = [expression(b, type, depth), operand(b, type, depth)]
    return pair[::-1] if b.chance(0.25) else pair


def _read(b, type, depth):
    found = place(b, type, depth)
    return found and found[1]


def _table(b, type, depth):
    if tables := [one for one in b.visible(Table) if type in (I32, U32)]:
        table = b.rng.choice(tables)
        b.lookups += 1
        if b.lookups > 6:  # with no variable in sight, each index would be another lookup
            text = f"{table.text}[0]"
        elif table.text == "input" and b.has_builtin("arrayLength") and b.chance(0.4):
            text = f"input[{expression(b, U32, depth)} % arrayLength(&input)]"
        else:
            text = f"{table.text}[{wrapped(b, table.count, depth)}]"
        b.lookups -= 1
        return text if table.element == type else f"{type}({text})"


def _built(b, type, depth):
    """From smaller things. There is always a u32 to read, so this ends."""
    if type == BOOL:
        return f"(({expression(b, U32, depth)} & {1 << b.rng.randrange(5)}u) != 0u)"
    if not type.parts:
        return f"{type}({bare(expression(b, U32, depth))})"
    if type.kind == "vector" and b.chance(0.2):
        return f"{type}({expression(b, type.scalar, depth)})"
    parts = list(type.parts)
    if type.kind == "vector" and len(parts) > 2 and b.chance(0.3):
        parts[:2] = [vector(type.scalar, 2)]
    live = b.rng.randrange(len(parts))
    texts = [
        expression(b, part, depth if len(parts) < 4 else 0) if n == live or b.chance(0.4) else constant(b, part)
        for n, part in enumerate(parts)
    ]
    inferred = {"array": "array", "vector": type.name[:4]}.get(type.kind, type)
    return f"{inferred if b.chance(0.3) else type}({', '.join(texts)})"


def _call(b, type, depth):
    if functions := [one for one in b.visible(Function) if one.result and one.result.scalar and type.scalar]:
        function = b.rng.choice(functions)
        if function.result.of(type.scalar) == type and (text := call(b, function, depth)):
            return text if function.result == type else f"{type}({text})"
    elif functions := [one for one in b.visible(Function) if one.result == type]:
        return call(b, b.rng.choice(functions), depth)


def _swizzle(b, type, depth):
    count = b.rng.randint(2, 4)
    letters = b.rng.choices(b.rng.choice(("xyzw", "rgba"))[:count], k=len(type.parts) or 1)
    return f"{expression(b, vector(type.scalar, count), depth)}.{''.join(letters)}"


def _select(b, type, depth):
    chooser = type.of(BOOL) if b.chance(0.6) else BOOL
    return _builtin(b, "select", value(b, type, depth), value(b, type, depth), expression(b, chooser, depth))


def _convert(b, type, depth):
    source = type.of(b.rng.choice([one for one in (I32, U32, I32, U32, BOOL) if one != type.scalar]))
    bits = source.is_integer and type.is_integer and b.chance(0.5)
    return f"{f'bitcast<{type}>' if bits else type}({expression(b, source, depth)})"


def _binary(b, type, depth):
    operator, (left, right) = b.rng.choice(ARITHMETIC), _pair(b, type, depth)
    if type.parts and operator in "+-*/%" and b.chance(0.3):
        left, right = b.rng.sample([expression(b, type, depth), operand(b, type.scalar, depth)], 2)
    return f"({left} {operator} {right})"


def _chain(b, type, depth):
    """Operators that precedence alone groups."""
    first, second = b.rng.choices("+-*/%", k=2)
    return f"({operand(b, type, 0)} {first} {expression(b, type, depth)} {second} {operand(b, type, 0)})"


def _shift(b, type, depth):
    return f"({expression(b, type, depth)} {b.rng.choice(('<<', '>>'))} {shift_count(b, type, depth)})"


def _unary(b, type, depth):
    operator = "!" if type.scalar == BOOL else b.rng.choice("-~") if type.scalar == I32 else "~"
    return f"({operator}{expression(b, type, depth)})"


def _bits(b, type, depth):
    return _builtin(b, b.rng.choice(BITS + ("sign",) * (type.scalar == I32)), bare(expression(b, type, depth)))


def _field(b, type, depth):
    values = [bare(expression(b, type, depth)) for _ in range(b.rng.randint(1, 2))]
    offset, count = f"{expression(b, U32, 0)} % 40u", f"{expression(b, U32, 0)} % 40u"
    if b.chance(0.4):
        offset, count = (number(U32, b.rng.randint(0, 16)) for _ in range(2))
    return _builtin(b, "extractBits" if len(values) == 1 else "insertBits", *values, offset, count)


def _limit(b, type, depth):
    name = b.rng.choice(("min", "max", "clamp"))
    return _builtin(b, name, *(expression(b, type, 0) for _ in range(name == "clamp")), *_pair(b, type, depth))


def _dot(b, type, depth):
    return not type.parts and _builtin(b, "dot", *_pair(b, vector(type, b.rng.randint(2, 4)), depth))


def _compare(b, type, depth):
    left, right = _pair(b, type.of(b.rng.choice((I32, U32))), depth)
    return f"({left} {b.rng.choice(COMPARISONS)} {right})"


def _short_circuit(b, type, depth):
    if not type.parts:
        right = (b.chance(0.6) and _call(b, BOOL, 0)) or expression(b, BOOL, depth)
        return f"({expression(b, BOOL, depth)} {b.rng.choice(('&&', '||'))} {right})"


def _logical(b, type, depth):
    left, right = _pair(b, type, depth)
    return f"({left} {b.rng.choice(('&', '|', '==', '!='))} {right})"


def _reduce(b, type, depth):
    source = vector(BOOL, b.rng.randint(2, 4))
    return not type.parts and _builtin(b, b.rng.choice(("any", "all")), expression(b, source, depth))


_COMPOSITE = {_read: 3, _built: 2, _call: 2}
_EITHER = {_read: 3, _call: 3, _swizzle: 0.5, _select: 1, _convert: 1.5, _unary: 1, _built: 0.5}
_INTEGER = {**_EITHER, _table: 1, _binary: 8, _chain: 2, _shift: 2, _bits: 2, _field: 0.7, _limit: 1.5, _dot: 0.4}
_LOGICAL = {**_EITHER, _compare: 8, _short_circuit: 3, _logical: 1, _reduce: 1}
