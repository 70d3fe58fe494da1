"""Split WGSL into tokens, telling template brackets from comparisons."""

import re
from typing import NamedTuple

from ..spec.errors import RhiError, compile_failed
from ..spec.limits import MAX_EXPRESSION_OPERATORS, MAX_NESTING, MAX_SHADER_CHARACTERS

OPEN, CLOSE = "\u27e8", "\u27e9"  # stand in for a template's < and >
DOING = "reading a shader"

_TOKEN = re.compile(
    r"""\s*(?:(//[^\n\r]*)|(/\*)|([^\W\d]\w*)
    |(0[xX][0-9a-fA-F.]+(?:[pP][+-]?\d+)?[iufh]?|(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?[iufh]?)
    |(->|&&|\|\||<<=?|[<=!]=|\S))""",
    re.VERBOSE,
)
_COMMENT_MARK = re.compile(r"/\*|\*/")
_OPERATORS = frozenset(("+", "-", "*", "/", "%", "&", "|", "^", "&&", "||", "<<", ">", "<", "!", "~", ".", "[", "else"))


class Token(NamedTuple):
    text: str
    offset: int
    is_name: bool


def tokenize(source: str) -> list[Token]:
    """The tokens of `source`, without comments. Refuses a shader that is too long or too deeply nested."""
    if len(source) > MAX_SHADER_CHARACTERS:
        hint = f"got {len(source)}; move tables of data into a buffer"
        raise RhiError("limit-exceeded", DOING, f"at most {MAX_SHADER_CHARACTERS} characters", hint)
    tokens: list[Token] = []
    position, end = 0, len(source.rstrip())
    while position < end and (match := _TOKEN.match(source, position)):
        position, group = match.end(), match.lastindex or 0
        if group == 2:
            position = _comment_end(source, match.start(2))
        elif group > 2:
            tokens.append(Token(match[group], match.start(group), group == 3))
    _mark_templates(tokens)
    _check_depth(source, tokens)
    return tokens


def _comment_end(source: str, start: int) -> int:
    depth = 0
    for mark in _COMMENT_MARK.finditer(source, start):
        depth += 1 if mark[0] == "/*" else -1
        if not depth:
            return mark.end()
    raise compile_failed(DOING, source, "this comment is never closed", start, 2)


def _mark_templates(tokens: list[Token]) -> None:
    """WGSL's template list discovery: a `<` after a name opens a template if a `>` closes it at the same depth."""
    pending: list[tuple[int, int]] = []
    depth = 0
    for index, (text, _, is_name) in enumerate(tokens):
        if is_name:
            continue
        if text == "<" and index and tokens[index - 1].is_name:
            pending.append((index, depth))
        elif text == ">" and pending and pending[-1][1] == depth:
            opening = pending.pop()[0]
            tokens[opening] = tokens[opening]._replace(text=OPEN)
            tokens[index] = tokens[index]._replace(text=CLOSE)
        elif text in ("(", "["):
            depth += 1
        elif text in (")", "]", "&&", "||"):
            while pending and pending[-1][1] >= depth:
                pending.pop()
            depth = max(0, depth - (text in (")", "]")))
        elif text in (";", "{", ":") or (text == "=" and tokens[index - 1].text != ">"):
            pending.clear()
            depth = 0


def _check_depth(source: str, tokens: list[Token]) -> None:
    chains = [0]  # for each open bracket, the operators met since its last separator
    total = 0
    for index, (text, offset, _) in enumerate(tokens):
        if text in _OPERATORS:
            chains[-1] += 1
            total += 1
        if text in ("(", "[", "{", OPEN):
            chains.append(0)
        elif text in (")", "]", "}", CLOSE) and len(chains) > 1:
            total -= chains.pop()
        if text in (",", ";") or (text == "}" and tokens[min(index + 1, len(tokens) - 1)].text != "else"):
            total -= chains[-1]
            chains[-1] = 0
        if len(chains) > MAX_NESTING or total > MAX_EXPRESSION_OPERATORS:
            expected = f"brackets at most {MAX_NESTING} deep, and {MAX_EXPRESSION_OPERATORS} operators in an expression"
            line = source.count("\n", 0, offset) + 1
            raise RhiError("limit-exceeded", DOING, expected, f"line {line} has more; split it into statements")
