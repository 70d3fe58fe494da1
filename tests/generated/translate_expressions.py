"""The expressions of generated programs, read from their text and written as Python."""

import re
from collections import ChainMap
from typing import NamedTuple

from .datatypes import BOOL, I32, U32, Type, array, vector
from .operations import BUILTINS

ABSTRACT = Type("scalar", "abstract")
_TOKEN = re.compile(r"\w+|<<=|>>=|&&|\|\||<<|>>|\+\+|--|->|[-+*/%&|^<>=!]=|\S")
_COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")
_LEVELS = (("||", "&&", "|", "&", "^"), _COMPARISONS, ("<<", ">>"), ("+", "-"), ("*", "/", "%"))
_FORMS = {"/": "quotient({}, {})", "%": "remainder({}, {})", "<<": "{} << ({} & 31)", ">>": "{} >> ({} & 31)"}
_ATOMICS = {"Add": "+", "Sub": "-", "And": "&", "Or": "|", "Xor": "^"}


class Term(NamedTuple):
    """A value; or with `key`, the memory `code[key]`, or a pointer to that."""

    code: str
    type: Type | None
    key: str | None = None
    pointer: bool = False

    @property
    def value(self):
        if self.key is None:
            return self.code
        if self.pointer:
            return f"({self.code}, {self.key})"
        return f"load({self.code}[{self.key}])" if self.type.parts else f"{self.code}[{self.key}]"


def zero(type):
    return tuple(map(zero, type.parts)) if type.parts else 0


def _common(terms):
    return next((term.type for term in terms if term.type != ABSTRACT), ABSTRACT)


def _apply(form, type, *terms):
    form = f"({form})" if type == ABSTRACT else f"{type.scalar}({form})"
    if not type.parts:
        return Term(form.format(*(term.value for term in terms)), type)
    names = "abcd"[: len(terms)]
    function = f"lambda {', '.join(names)}: {form.format(*names)}"
    return Term(f"each({function}, {len(type.parts)}, {', '.join(term.value for term in terms)})", type)


def binary(operator, left, right):
    if operator in ("&&", "||"):
        return Term(f"({left.value} {'and' if operator == '&&' else 'or'} {right.value})", BOOL)
    type = left.type if operator in ("<<", ">>") else right.type if right.type.parts else _common((left, right))
    form = _FORMS.get(operator, f"{{}} {operator} {{}}")
    return _apply(form, type.of(BOOL) if operator in _COMPARISONS else type, left, right)


class Expressions:
    def __init__(self, source):
        self.tokens, self.at, self.names = [*_TOKEN.findall(source), ""], 0, ChainMap()

    def peek(self):
        return self.tokens[self.at]

    def take(self, *expected):
        token = self.peek()
        assert not expected or token in expected, f"{expected} at {' '.join(self.tokens[self.at : self.at + 9])}"
        self.at += 1
        return token

    def skip(self, token):
        return self.peek() == token and self.take()

    def listed(self, read, end):
        items = []
        while not self.skip(end):
            items.append(read())
            self.skip(",")
        return items

    def close_template(self):
        if self.peek() == ">>":
            self.tokens[self.at] = ">"
        else:
            self.take(">")

    def type(self):
        """An atomic is its scalar. `array` or `vecN` alone is given back as that word."""
        name = self.take()
        if name in self.names:
            return self.names[name]
        if self.skip("<"):
            type = self.type()
            if name == "array":
                type = array(type, int(self.take())) if self.skip(",") else Type("array", "unsized", (type,))
            self.close_template()
            return vector(type, int(name[3])) if name.startswith("vec") else type
        if re.fullmatch("vec[234][iu]", name):
            return vector(I32 if name[4] == "i" else U32, int(name[3]))
        return {"i32": I32, "u32": U32, "bool": BOOL}.get(name, name)

    def expression(self, level=0):
        if level == len(_LEVELS):
            return self.unary()
        left = self.expression(level + 1)
        while self.peek() in _LEVELS[level]:
            left = binary(self.take(), left, self.expression(level + 1))
        return left

    def unary(self):
        if self.peek() not in ("&", "*", "-", "~", "!"):
            return self._postfix(self._primary())
        operator, term = self.take(), self.unary()
        if operator in "&*":
            return term._replace(pointer=operator == "&")
        return _apply("not {}" if operator == "!" else operator + "{}", term.type, term)

    def _postfix(self, term):
        while self.peek() in (".", "["):
            type = term.type
            if self.take() == "[":
                count = f"len({term.code}[0])" if type.name == "unsized" else len(type.parts)
                key, part = f"within({self.expression().value}, {count})", type.parts[0]
                self.take("]")
            else:
                word = self.take()
                places = [int(word[1:])] if type.kind == "struct" else ["xyzwrgba".index(c) % 4 for c in word]
                if len(places) > 1:
                    term = Term(f"swizzle({term.value}, *{places})", vector(type.scalar, len(places)))
                    continue
                key, part = str(places[0]), type.parts[places[0]]
            term = Term(f"{term.code}[{term.key or key}]", part, term.key and key)
        return term

    def _primary(self):
        word = self.peek()
        if self.skip("("):
            term = self.expression()
            self.take(")")
            return term
        if word[0].isdigit():
            return Term(str(int(self.take().rstrip("iu"), 0)), {"i": I32, "u": U32}.get(word[-1], ABSTRACT))
        if word in ("true", "false"):
            return Term(self.take().title(), BOOL)
        if isinstance(self.names.get(word), Term) and self.tokens[self.at + 1] != "(":
            return self.names[self.take()]
        callee = self.type()
        self.take("(")
        arguments = self.listed(self.expression, ")")
        if isinstance(callee, Term):
            return Term(f"{callee.code}({', '.join(one.value for one in arguments)})", callee.type)
        if callee == "array":
            callee = array(_common(arguments), len(arguments))
        elif callee in ("vec2", "vec3", "vec4"):
            callee = vector(_common(arguments).scalar, int(callee[3]))
        return _construct(callee, arguments) if isinstance(callee, Type) else _builtin(callee, arguments)


def _construct(type, arguments):
    values = "".join(f"{one.value}, " for one in arguments)
    if not arguments:
        return Term(repr(zero(type)), type)
    if type.scalar and len(arguments) == 1:  # a conversion, a bitcast or a splat
        return _apply("{}", type, *arguments)
    return Term(f"flat({values})" if type.scalar else f"({values})", type)


def _builtin(name, arguments):
    if name == "workgroupBarrier":
        return Term("(yield)", None)
    first, type = arguments[0], _common(arguments)
    target = first._replace(pointer=False)
    if name in BUILTINS:
        form = ", ".join(["{}"] * len(arguments) + [str(type.scalar == I32)] * (name == "extractBits"))
        return _apply(f"{name}({form})", type, *arguments)
    if name in ("any", "all"):
        return Term(f"{name}({first.value})", BOOL)
    if name == "dot":
        return Term(f"{type.scalar}(sum({binary('*', *arguments).value}))", type.scalar)
    if name == "arrayLength":
        return Term(f"len({first.code}[0])", U32)
    if name == "atomicLoad":
        return Term(target.value, type)
    if name == "workgroupUniformLoad":
        return Term(f"((yield), {target.value}, (yield))[1]", type)
    kind, both = name.removeprefix("atomic"), (Term("c[k]", type), Term("b", type))
    new = binary(_ATOMICS[kind], *both) if kind in _ATOMICS else _builtin(kind.lower(), both)
    return Term(f"(lambda c, k, b: store(c, k, {new.value}))({first.code}, {first.key}, {arguments[1].value})", None)
