"""The types of generated programs, their literals, and how their values are hashed."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Type:
    kind: str  # scalar, vector, array or struct
    name: str
    parts: tuple = ()  # the type of each component, element or member

    def __str__(self):
        return self.name

    @property
    def scalar(self):
        """Itself or its component; None for an array or a struct."""
        return self if self.kind == "scalar" else self.parts[0] if self.kind == "vector" else None

    @property
    def is_integer(self):
        return self.scalar in (I32, U32)

    @property
    def size(self):
        return sum(part.size for part in self.parts) or 1

    def of(self, scalar):
        """The same shape, of another scalar."""
        return vector(scalar, len(self.parts)) if self.parts else scalar

    def holds(self, wanted, components=True):
        inside = self.parts if components or self.kind != "vector" else ()
        return self == wanted or any(part.holds(wanted, components) for part in dict.fromkeys(inside))

    def selector(self, number):
        return {"vector": f".{'xyzw'[number % 4]}", "array": f"[{number}]", "struct": f".m{number}"}[self.kind]


I32, U32, BOOL = (Type("scalar", name) for name in ("i32", "u32", "bool"))
EDGES = {
    I32: ("2147483647i", "i32(-2147483648)", "-1i", "65536i", "-2147483647i", "0x55555555i"),
    U32: ("4294967295u", "0x80000000u", "2654435761u", "65535u", "32u", "0xf0f0f0f0u"),
}


def vector(scalar, count):
    return Type("vector", f"vec{count}<bool>" if scalar == BOOL else f"vec{count}{scalar.name[0]}", (scalar,) * count)


def array(element, count):
    return Type("array", f"array<{element}, {count}>", (element,) * count)


def number(type, value):
    return f"{value}u" if type == U32 else f"{value}i"


def literal(rng, type):
    """A constant of this type, in which no integer is zero."""
    if type.parts:
        return f"{type}({', '.join(literal(rng, part) for part in type.parts)})"
    if type == BOOL:
        return rng.choice(("true", "false"))
    if rng.random() < 0.2:
        return rng.choice(EDGES[type])
    return number(type, rng.randint(1, 12) * (rng.choice((1, -1)) if type == I32 else 1))


class Folds:
    """Turns values into one u32, and keeps the functions that it needs for that."""

    def __init__(self):
        self._names, self.lines = {}, []

    def word(self, text, type):
        if not type.parts:
            return text if type == U32 else f"u32({text})"
        if type not in self._names:
            self._names[type] = name = f"fold{len(self._names)}"
            total = self.sum((f"v{type.selector(n)}", part) for n, part in enumerate(type.parts))
            self.lines.append(f"fn {name}(v: {type}) -> u32 {{ let h = {total}; return h ^ (h >> 13u); }}")
        return f"{self._names[type]}({text})"

    def sum(self, values):
        return " + ".join(self.word(*value) + f" * {31**n % 65536}u" * (n > 0) for n, value in enumerate(values))
