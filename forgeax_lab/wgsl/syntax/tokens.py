"""Split WGSL into tokens, telling template brackets from comparisons."""

import re
import unicodedata
from typing import NamedTuple

from ...spec.errors import RhiError, compile_failed
from ...spec.limits import MAX_EXPRESSION_OPERATORS, MAX_NESTING, MAX_SHADER_CHARACTERS

OPEN, CLOSE = "template <", "template >"
# A token has one of these very strings as its kind, so the hot loops compare with `is`.
NAME, NUMBER, END = "a name", "a number", "the end of the shader"
DOING = "reading a shader"

_BLANK = " \t\n\v\f\r\x85\u200e\u200f\u2028\u2029"
_BEYOND_ASCII = "\x86-\u200d\u2010-\u2027\u202a-\U0010ffff"
# Each `>`, `+` and `-` is a token of its own, because only the context says whether two of them belong together.
_TOKEN = re.compile(
    rf"""[{_BLANK}]*+(?:(//[^\n\v\f\r\x85\u2028\u2029]*)|(/\*)|([A-Za-z_{_BEYOND_ASCII}][A-Za-z_0-9{_BEYOND_ASCII}]*)
    |((?:0[xX][0-9a-fA-F.]+(?:[pP][+-]?[0-9]+)?|(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?)(?:l?[iuf]|h)?)
    |(->|&&|\|\||<<=?|[-+*/%&|^<=!]=|.))""",
    re.VERBOSE,
)
_COMMENT_MARK = re.compile(r"/\*|\*/")
_OPERATORS = frozenset(("+", "-", "*", "/", "%", "&", "|", "^", "&&", "||", "<<", ">", "<", "!", "~", ".", "["))
_OPERATORS |= {"==", "!=", "<="}
_ASSIGNMENTS = frozenset(("=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<="))


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


class Tokens(NamedTuple):
    """For each token: its kind, which for punctuation is its text, and where it starts and ends. The last is END."""

    kinds: list[str]
    starts: list[int]
    ends: list[int]


def tokenize(source: str) -> Tokens:
    """The tokens of `source`, without comments. Refuses a shader that is too long or too deeply nested."""
    if len(source) > MAX_SHADER_CHARACTERS:
        hint = f"got {len(source)}; move tables of data into a buffer"
        raise RhiError("limit-exceeded", DOING, f"at most {MAX_SHADER_CHARACTERS} characters", hint)
    kinds, starts, ends = tokens = Tokens([], [], [])
    position, plain = 0, source.isascii()
    while match := _TOKEN.match(source, position):
        position, group = match.end(), match.lastindex or 0
        if group == 2:
            position = _comment_end(source, match.start(2))
        elif group > 2:
            if group == 3 and not plain and not match[3].isidentifier():
                raise _odd_character(source, match.start(3), match[3])
            kinds.append(NAME if group == 3 else NUMBER if group == 4 else match[5])
            starts.append(match.start(group))
            ends.append(position)
    last = ends[-1] if ends else 0
    kinds.append(END)
    starts.append(last)
    ends.append(last)
    _mark_templates(tokens)
    _check_depth(source, tokens)
    return tokens


def _odd_character(source: str, start: int, word: str) -> RhiError:
    at = next(at for at, letter in enumerate(word) if not ("_" * bool(at) + letter).isidentifier())
    name = unicodedata.name(word[at], "unnamed").lower()
    message = f"the character U+{ord(word[at]):04X} ({name}) is not allowed here; type it again as plain text"
    return compile_failed(DOING, source, message, start + at)


def _comment_end(source: str, start: int) -> int:
    depth = 0
    for mark in _COMMENT_MARK.finditer(source, start):
        depth += 1 if mark[0] == "/*" else -1
        if not depth:
            return mark.end()
    raise compile_failed(DOING, source, "this comment is never closed", start, 2)


def _mark_templates(tokens: Tokens) -> None:
    """WGSL's template list discovery: a `<` after a name opens a template if a `>` closes it at the same depth."""
    kinds, depth = tokens.kinds, 0
    pending: list[tuple[int, int]] = []
    for index, kind in enumerate(kinds):
        if kind == "<" and kinds[index - 1] is NAME:
            pending.append((index, depth))
        elif not pending:
            continue
        elif kind == ">" and pending[-1][1] == depth:
            kinds[pending.pop()[0]], kinds[index] = OPEN, CLOSE
        elif kind in ("(", "["):
            depth += 1
        elif kind in (")", "]", "&&", "||"):
            while pending and pending[-1][1] >= depth:
                pending.pop()
            depth -= kind in (")", "]")
        elif kind in (";", "{", ":") or (kind in _ASSIGNMENTS and kinds[index - 1] != ">"):
            pending.clear()


def _check_depth(source: str, tokens: Tokens) -> None:
    chains = [0]  # for each open bracket, the operators met since its last separator
    total = 0
    for index, kind in enumerate(tokens.kinds):
        if kind is NAME or kind is NUMBER:
            continue
        goes_on = kind == "}" and source[tokens.starts[index + 1] : tokens.ends[index + 1]] == "else"
        if kind in (")", "]", "}", CLOSE) and len(chains) > 1:
            total -= chains.pop()
        if goes_on or kind in _OPERATORS:
            chains[-1] += 1
            total += 1
        elif kind in (",", ";", "}"):
            total -= chains[-1]
            chains[-1] = 0
        if kind in ("(", "[", "{", OPEN):
            chains.append(0)
        if len(chains) > MAX_NESTING or total > MAX_EXPRESSION_OPERATORS:
            expected = f"brackets at most {MAX_NESTING} deep, and {MAX_EXPRESSION_OPERATORS} operators in an expression"
            line = source.count("\n", 0, tokens.starts[index]) + 1
            raise RhiError("limit-exceeded", DOING, expected, f"line {line} has more; split it into statements")
