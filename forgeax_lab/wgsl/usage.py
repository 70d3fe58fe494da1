"""What a function's body refers to, with local names shadowing module-scope ones."""

from collections.abc import Container
from dataclasses import dataclass, field

from .syntax import Declaration, Expression, parse_expression
from .tokens import CLOSE, OPEN, Token

_CONDITIONS = frozenset(("if", "switch", "while", "for", "loop", "select", "min", "clamp"))
_UNFILTERED = frozenset(
    ("textureLoad", "textureDimensions", "textureNumLevels", "textureNumLayers", "textureNumSamples")
)


@dataclass
class Usage:
    names: set[str] = field(default_factory=set)
    sampled: set[str] = field(default_factory=set)  # names that are used in any other way than a texel load
    has_condition: bool = False
    arrays: list[tuple[int, Expression]] = field(default_factory=list)  # the types of local arrays, by offset
    constants: dict[str, Declaration] = field(default_factory=dict)


def scan(function: Declaration, body: list[Token], declared: Container[str]) -> Usage:
    """Find the module-scope names among `declared` that `function` uses."""
    usage = Usage()
    scopes = [{parameter.name for parameter in function.members}]
    loops: list[int] = []  # the depths of the scopes that `for` headers opened
    declaring, naming, start = "", "", 0
    for index, (text, offset, is_name) in enumerate(body):
        before = body[index - 1].text if index else ""
        if text in ("{", "for"):
            scopes.append(set())
            loops += [len(scopes)] * (text == "for")
        elif text == "}":
            del scopes[max(1, len(scopes) - 1) :]
            if loops and loops[-1] == len(scopes):
                del scopes[loops.pop() - 1 :]
        elif text in ("let", "var", "const"):
            declaring, naming = text, ""
        elif text == ";" and declaring:
            scopes[-1].add(naming)  # a declaration's own initialiser still sees the outer name
            if declaring != "let":
                _note_local(usage, declaring, naming, offset, body[start:index])
            declaring = ""
        elif is_name and declaring and not naming and before != OPEN:
            naming, start = text, index + 1
        elif is_name and text in declared and before not in (".", "@") and not any(text in s for s in scopes):
            usage.names.add(text)
            if not (before == "(" and body[index - 2].text in _UNFILTERED):
                usage.sampled.add(text)
        usage.has_condition |= text in _CONDITIONS
    return usage


def _note_local(usage: Usage, kind: str, name: str, offset: int, rest: list[Token]) -> None:
    """Keep a local constant, or the type of a local variable that could be large."""
    texts = [token.text for token in rest]
    equals = texts.index("=") if "=" in texts else len(texts)
    if kind == "const":
        usage.constants[name] = Declaration(kind, name, offset, {}, value=parse_expression(rest[equals + 1 :]))
    elif equals > 1:
        if not texts[1].startswith(("vec", "mat")) and (type := parse_expression(rest[1:equals])):
            usage.arrays.append((offset, type))
    elif texts[1:3] == ["array", OPEN] and CLOSE in texts:
        end = next((i for i in range(3, len(texts)) if texts[i - 1 : i + 1] == [CLOSE, "("]), 0)
        if type := parse_expression(rest[1:end]):
            usage.arrays.append((offset, type))
