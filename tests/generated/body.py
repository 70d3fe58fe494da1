"""A function that is being written: its lines, the names in its scopes, and what it has spent."""

import re
from contextlib import contextmanager
from dataclasses import dataclass

from .datatypes import Type

# Built-ins that a declaration may hide for a whole scope. Expressions ask before they use any built-in.
HIDEABLE = ("min", "max", "select", "clamp", "abs", "dot", "any", "all", "sign", "step", "length", "arrayLength")
MOST_INLINED = 150  # lines that calls may add to a function, since drivers inline them all


@dataclass
class Variable:
    """Anything with a run-time value. `space` is None unless it can be written."""

    text: str
    type: Type
    space: str | None = None
    root: object = None  # what the aliasing rules call its root identifier; a name at module scope
    pointer: bool = False
    below: int | None = None  # it is known to be in range(below)
    hideable: bool = True


@dataclass
class Constant:
    """A const or an override, from 1 to 6. An abstract one has no type."""

    text: str
    type: Type | None
    value: int
    override: bool = False


@dataclass
class Table:
    """The input buffer or a const array, to be read at a run-time index."""

    text: str
    element: Type
    count: int


@dataclass
class Function:
    text: str
    parameters: list
    result: Type | None
    touches: set  # the module-scope variables that it or its callees use
    rounds: int
    size: int


def words(text):
    return re.findall(r"\w+", text)


class Body:
    def __init__(self, rng, types, folds, module, most_rounds):
        self.rng, self.types, self.folds = rng, types, folds
        self.lines, self.scopes, self.touches = [], [dict(module), {}], set()
        self.rounds, self.most_rounds, self.inlined = 0, most_rounds, 0
        self.indent = 1
        self.repeats = 1  # how often the current statement can run in one call
        self.exits = ()  # which of break, continue and return are allowed here
        self.leave = None  # gives the text of a return
        self.shared = []  # the workgroup memory that may be used until the next barrier
        self.updates = []  # functions that give an atomic update which is allowed until then
        self.lookups = 0  # how many table lookups the next expression lies in
        self._pinned, self._count = [set(), set()], 0

    def chance(self, probability):
        return self.rng.random() < probability

    def first(self, weighted, *arguments):
        """Try the functions in a weighted random order, until one gives something."""
        left = dict(weighted)
        while True:
            (make,) = self.rng.choices(list(left), list(left.values()))
            if result := make(self, *arguments):
                return result
            del left[make]

    def emit(self, line):
        self.lines.append("    " * self.indent + line)
        return True

    def names(self):
        return {name: thing for scope in self.scopes for name, thing in scope.items()}

    def visible(self, kind):
        return [thing for thing in [*self.names().values(), *self.shared] if isinstance(thing, kind)]

    def has_builtin(self, name):
        return not any(name in scope for scope in self.scopes)

    def fresh(self, prefix):
        self._count += 1
        return f"{prefix}{self._count}"

    def can_declare(self, name):
        return name not in self.scopes[-1] and name not in self._pinned[-1]

    def new_name(self, prefix):
        """A name for a declaration, which often hides another."""
        if self.chance(0.3):
            taken = [name for name, thing in self.names().items() if getattr(thing, "hideable", True)]
            name = self.rng.choice(HIDEABLE if self.chance(0.3) or not taken else taken)
            if self.can_declare(name):
                return name
        return self.fresh(prefix)

    def declare(self, name, type, space=None, **more):
        text = f"(*{name})" if more.get("pointer") else name
        self.scopes[-1][name] = variable = Variable(text, type, space, **{"root": object(), **more})
        return variable

    def pin(self, text):
        """Keep this scope from hiding the names in a text that comes later in it."""
        self._pinned[-1].update(words(text))

    def note_locals(self):
        """Put this scope's variables into the hash."""
        if values := [(one.text, one.type) for one in self.scopes[-1].values() if isinstance(one, Variable)]:
            self.emit(f"note({self.folds.sum(values)});")

    @contextmanager
    def scope(self, indent=1):
        self.scopes.append({}), self._pinned.append(set())
        with self.setting(indent=self.indent + indent):
            yield
        self.scopes.pop(), self._pinned.pop()

    @contextmanager
    def setting(self, **values):
        before = {name: getattr(self, name) for name in values}
        vars(self).update(values)
        yield
        vars(self).update(before)

    def afford(self, function):
        """Pay for a call here, if that is possible."""
        rounds, inlined = self.rounds + self.repeats * function.rounds, self.inlined + function.size
        if rounds > self.most_rounds or inlined > MOST_INLINED:
            return False
        self.rounds, self.inlined = rounds, inlined
        self.touches |= function.touches
        return True
