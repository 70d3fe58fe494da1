"""Parse WGSL's declarations. An expression is a nested tuple whose first item names its kind."""

from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

from lark import Lark, Transformer, UnexpectedInput, v_args

from ..spec.errors import compile_failed
from .tokens import DOING, Token, tokenize

Expression = tuple[Any, ...]
Attributes = dict[str, tuple[Expression, ...]]


class Declaration(NamedTuple):
    """A variable, constant, override, alias, struct member or parameter."""

    kind: str
    name: str
    offset: int
    attributes: Attributes
    type: Expression | None = None
    value: Expression | None = None
    space: tuple[Expression, ...] = ()
    members: tuple["Declaration", ...] = ()  # of a struct, or a function's parameters
    result: "Declaration | None" = None


@dataclass
class Module:
    source: str
    tokens: list[Token]
    enables: list[str] = field(default_factory=list)
    declarations: dict[str, Declaration] = field(default_factory=dict)
    bodies: dict[str, list[Token]] = field(default_factory=dict)


@v_args(inline=True)
class _Builder(Transformer):
    def several(self, *items: Any) -> tuple[Any, ...]:
        return items

    module = several

    def ignored(self, *_: Any) -> None:
        return None

    def directive(self, *names: Any) -> list[str]:
        return [str(name) for name in names]

    def variable(self, attributes: Any, space: Any, name: Any, type: Any, value: Any) -> Declaration:
        return Declaration("var", str(name), name.start_pos, attributes, type, value, space or ())

    def value(self, attributes: Any, kind: Any, name: Any, type: Any, value: Any) -> Declaration:
        return Declaration(str(kind), str(name), name.start_pos, attributes, type, value)

    def alias(self, name: Any, type: Any) -> Declaration:
        return Declaration("alias", str(name), name.start_pos, {}, type)

    def struct(self, name: Any, members: Any) -> Declaration:
        return Declaration("struct", str(name), name.start_pos, {}, members=members)

    def function(self, attributes: Any, name: Any, members: Any, result: Any, _: Any) -> Declaration:
        return Declaration("fn", str(name), name.start_pos, attributes, members=members, result=result)

    def result(self, attributes: Any, type: Any) -> Declaration:
        return Declaration("member", "", 0, attributes, type)

    def member(self, attributes: Any, name: Any, type: Any) -> Declaration:
        return Declaration("member", str(name), name.start_pos, attributes, type)

    def attributes(self, *pairs: Any) -> Attributes:
        return dict(pairs)

    def attribute(self, name: Any, arguments: Any) -> tuple[str, Any]:
        return str(name), arguments or ()

    def name(self, name: Any, templates: Any) -> Expression:
        return "name", str(name), templates or ()

    def binary(self, left: Any, operator: Any, right: Any) -> Expression:
        return "binary", str(operator), left, right

    def __default__(self, kind: str, children: list[Any], _: Any) -> Any:
        if kind.startswith("_"):  # lark's own helper rules
            return super().__default__(kind, children, _)
        return str(kind), *(str(child) if isinstance(child, str) else child for child in children)


@cache
def _parser() -> Lark:
    grammar = files(__package__).joinpath("grammar.lark").read_text("utf-8")
    return Lark(grammar, parser="lalr", start=["module", "expression"], transformer=_Builder())


def _text(tokens: list[Token]) -> str:
    """The tokens at their own offsets, so that the parser's positions are the source's."""
    parts, end = [], 0
    for text, offset, _ in tokens:
        parts += [" " * (offset - end), text]
        end = offset + len(text)
    return "".join(parts)


def parse_expression(tokens: list[Token]) -> Expression | None:
    """The expression or type that `tokens` spell, or None if they spell none."""
    try:
        text = _text([token._replace(offset=token.offset - tokens[0].offset) for token in tokens])
        return _parser().parse(text, start="expression")  # type: ignore[return-value]
    except UnexpectedInput:
        return None


def parse(source: str) -> Module:
    """Parse the declarations, and set each function's body aside as tokens."""
    module = Module(source, tokenize(source))
    outline: list[Token] = []
    function, depth = None, 0
    for token in module.tokens:
        depth -= token.text == "}"
        if depth > 0 and function:
            module.bodies[function].append(token)
        else:
            if outline and outline[-1].text == "fn":
                function = token.text
                module.bodies[function] = []
            elif token.text == "}":
                function = None
            outline.append(token)
        depth += token.text == "{"
    try:
        items: Any = _parser().parse(_text(outline), start="module")
    except UnexpectedInput as error:
        found = getattr(error, "token", None)
        if found is not None and found.type == "$END":
            raise compile_failed(DOING, source, "the shader ends too early", len(source.rstrip())) from None
        raise compile_failed(DOING, source, "this was not expected here", error.pos_in_stream) from None
    for item in items:
        if isinstance(item, list):
            module.enables += item
        elif item is not None:
            module.declarations[item.name] = item
    return module
