"""The tree of a shader.

A file also lists its nodes with children before parents, so that a subtree is a slice of that list. Analyses loop over
such slices, and no length of expression can exhaust Python's stack.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

N = TypeVar("N", bound="Node")
# When an expression's value is known: as the shader is read, as a pipeline is made, or as it runs.
CONSTANT, OVERRIDE, RUNTIME = range(3)


@dataclass(eq=False, repr=False)
class File:
    source: str
    nodes: list["Node"] = field(default_factory=list)
    items: list["Node"] = field(default_factory=list)  # the directives and declarations


class Span(NamedTuple):
    file: File
    start: int
    end: int

    @property
    def line(self) -> int:
        return self.file.source.count("\n", 0, self.start) + 1


class Node:
    file: File
    start: int
    end: int  # a simple statement ends before its semicolon
    first: int  # where its subtree begins in `file.nodes`
    last: int  # and its own place there
    parent: "Node | None" = None
    children: Sequence["Node"] = ()

    @property
    def span(self) -> Span:
        return Span(self.file, self.start, self.end)

    @property
    def text(self) -> str:
        return self.file.source[self.start : self.end]

    def walk(self) -> list["Node"]:
        """Its subtree, children before parents."""
        return self.file.nodes[self.first : self.last + 1]

    def find(self, kind: type[N]) -> list[N]:
        return [node for node in self.walk() if isinstance(node, kind)]

    def around(self, kind: type[N]) -> Iterator[N]:
        """The nodes of this kind that it lies in, the nearest first."""
        node = self.parent
        while node is not None:
            if isinstance(node, kind):
                yield node
            node = node.parent

    def holds(self, other: "Node") -> bool:
        return other.file is self.file and self.first <= other.last <= self.last


class Expression(Node):
    """A value or a type. `semantics` fills in what follows, and leaves None where it cannot tell."""

    type: Any = None  # for a reference, the type of what it refers to
    value: Any = None  # of a constant
    stage = RUNTIME
    space: str | None = None  # the address space, if it is a reference
    is_type = False


@dataclass(eq=False, repr=False)
class Literal(Expression):
    pass


@dataclass(eq=False, repr=False)
class Name(Expression):
    name: str
    arguments: Sequence[Expression] = ()  # of its template
    target: "Declaration | None" = None


@dataclass(eq=False, repr=False)
class Call(Expression):
    callee: Name
    arguments: Sequence[Expression]

    @property
    def builtin(self) -> str | None:
        """The name of the built-in function or type that it calls, if it is one."""
        return self.callee.name if self.callee.target is None else None

    @property
    def function(self) -> "Function | None":
        return target if isinstance(target := self.callee.target, Function) else None


@dataclass(eq=False, repr=False)
class Unary(Expression):
    operator: str
    operand: Expression


@dataclass(eq=False, repr=False)
class Binary(Expression):
    operator: str
    left: Expression
    right: Expression


@dataclass(eq=False, repr=False)
class Index(Expression):
    base: Expression
    index: Expression


@dataclass(eq=False, repr=False)
class Access(Expression):
    """A struct's member, or a swizzle."""

    base: Expression
    member: str


@dataclass(eq=False, repr=False)
class Parentheses(Expression):
    inner: Expression


def bare(expression: Expression) -> Expression:
    while isinstance(expression, Parentheses):
        expression = expression.inner
    return expression


@dataclass(eq=False, repr=False)
class Word(Node):
    """An identifier that refers to no declaration: the name that one declares, or a word such as `read_write`."""

    name: str


class Bracket(Node):
    """The `{` of a block or the `(` of a function's parameters: a place to insert after."""


@dataclass(eq=False, repr=False)
class Attribute(Node):
    name: str
    arguments: Sequence[Any]


@dataclass(eq=False, repr=False)
class Directive(Node):
    kind: str  # enable, requires or diagnostic
    words: Sequence[Word]


@dataclass(eq=False, repr=False)
class Declaration(Node):
    """`kind` is var, let, const, override, parameter, member, alias, struct or fn."""

    kind: str
    word: Word
    attributes: dict[str, Attribute]
    declared: Name | None = None  # its type, as written
    initial: Expression | None = None
    template: Sequence[Word] = ()  # a variable's address space and access mode
    members: Sequence["Declaration"] = ()  # of a struct, or a function's parameters

    # Filled in by `semantics`, as for an expression.
    type: Any = None
    value: Any = None
    space: str | None = None
    root: "Declaration | None" = None  # what a `let` of a pointer points into

    @property
    def name(self) -> str:
        return self.word.name

    @property
    def builtin(self) -> str | None:
        """The word in its `@builtin`."""
        words = self.attributes["builtin"].arguments if "builtin" in self.attributes else ()
        return words[0].name if words else None

    @property
    def is_global(self) -> bool:
        return self.parent is None


@dataclass(eq=False, repr=False)
class Block(Node):
    opening: "Bracket"
    statements: Sequence[Node]


@dataclass(eq=False, repr=False, kw_only=True)
class Function(Declaration):
    """`declared` and `type` are those of its result."""

    opening: Bracket
    result_attributes: dict[str, Attribute]
    body: Block

    @property
    def stage(self) -> str | None:
        return next((stage for stage in ("compute", "vertex", "fragment") if stage in self.attributes), None)


@dataclass(eq=False, repr=False)
class Assignment(Node):
    """`operator` is "" for a plain one. `i++` is "+" with no value, and `_ = x` has no target."""

    target: Expression | None
    operator: str
    value: Expression | None


@dataclass(eq=False, repr=False)
class Evaluation(Node):
    """A call as a statement, or a `const_assert`."""

    expression: Expression


@dataclass(eq=False, repr=False)
class Jump(Node):
    """`kind` is return, break, continue or discard. A `break if` has its condition as `value`."""

    kind: str
    value: Expression | None = None


@dataclass(eq=False, repr=False)
class If(Node):
    branches: Sequence[tuple[Expression, Block]]
    otherwise: Block | None


@dataclass(eq=False, repr=False)
class Case(Node):
    selectors: Sequence[Expression | None]  # None is `default`
    body: Block


@dataclass(eq=False, repr=False)
class Switch(Node):
    selector: Expression
    cases: Sequence[Case]


@dataclass(eq=False, repr=False)
class Loop(Node):
    """A `for`, a `while` or a `loop`. The `continuing` block is a child of `body`, but not among its statements."""

    body: Block
    initial: Node | None = None
    condition: Expression | None = None
    update: Node | None = None
    continuing: Block | None = None
