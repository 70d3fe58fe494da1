"""Evaluate constant expressions and resolve types."""

import math
import operator
import re
from collections.abc import Callable, Mapping
from typing import Any

from .syntax import Declaration, Expression
from .types import SCALAR_DTYPES, Array, DataType, Matrix, Member, Opaque, Scalar, Struct, Type, Vector, round_up

_SUFFIXES = {"f": "f32", "i": "i32", "u": "u32", "h": "f16"}
_VECTOR = re.compile(r"vec([234])([fiuh]?)")
_MATRIX = re.compile(r"mat([234])x([234])([fh]?)")
_OPAQUE = ("texture_", "sampler", "acceleration_structure")


class Unresolved(Exception):
    """An expression or type that cannot be worked out from the source alone."""


def _divide(a: Any, b: Any) -> Any:
    if isinstance(a, int) and isinstance(b, int):
        return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)
    return a / b


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "+": operator.add, "-": operator.sub, "*": operator.mul, "/": _divide,
    "%": lambda a, b: a - b * math.trunc(_divide(a, b)),
    "<<": lambda a, b: a << min(b, 64), ">>": operator.rshift,
    "&": operator.and_, "|": operator.or_, "^": operator.xor, "&&": operator.and_, "||": operator.or_,
    "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "==": operator.eq, "!=": operator.ne,
    "unary-": operator.neg, "unary!": operator.not_, "unary~": operator.invert,
    "u32": lambda a=0: int(a) & 0xFFFFFFFF, "i32": int, "f32": float, "f16": float, "bool": bool,
    "min": min, "max": max, "abs": abs, "clamp": lambda a, low, high: min(max(a, low), high),
    "select": lambda no, yes, choice: yes if choice else no, "sign": lambda a: type(a)((a > 0) - (a < 0)),
    "floor": lambda a: float(math.floor(a)), "ceil": lambda a: float(math.ceil(a)),
    "round": lambda a: float(round(a)), "trunc": lambda a: float(math.trunc(a)),
    "sqrt": math.sqrt, "pow": math.pow, "exp": math.exp, "exp2": math.exp2, "log": math.log, "log2": math.log2,
    "countOneBits": int.bit_count, "firstLeadingBit": lambda a: a.bit_length() - 1,
    "countLeadingZeros": lambda a: 32 - a.bit_length(), "firstTrailingBit": lambda a: (a & -a).bit_length() - 1,
    "countTrailingZeros": lambda a: (a & -a).bit_length() - 1 if a else 32,
}  # fmt: skip


def _apply(name: str, values: list[Any]) -> Any:
    """Call a function, component by component where an argument is a vector."""
    width = max((len(value) for value in values if isinstance(value, tuple)), default=0)
    if width:
        return tuple(_apply(name, [v[i] if isinstance(v, tuple) else v for v in values]) for i in range(width))
    result = _FUNCTIONS[name](*values)
    if isinstance(result, int) and result.bit_length() > 64:
        raise Unresolved("an integer overflows")
    return result


def _number(text: str) -> int | float:
    if text[:2] in ("0x", "0X"):
        if "p" in text.lower():
            return float.fromhex(text.rstrip("fh"))
        return float.fromhex(text) if "." in text else int(text.rstrip("iu"), 16)
    return int(text.rstrip("iu")) if text.rstrip("iu").isdigit() else float(text.rstrip("fh"))


class Resolver:
    """Gives values and types to expressions, with `constants` in place of the overrides that they name."""

    def __init__(self, declarations: Mapping[str, Declaration], constants: Mapping[str, float] | None = None) -> None:
        self._declarations = declarations
        self._values: dict[str, Any] = {
            name: int(value) if value == int(value) else value for name, value in (constants or {}).items()
        }
        self._structs: dict[str, Struct] = {}

    def integer(self, expression: Expression) -> int:
        return int(self._guarded(lambda: int(self._value(expression))))

    def value(self, expression: Expression) -> Any:
        return self._guarded(lambda: self._value(expression))

    def type(self, expression: Expression | None) -> Type:
        return self._guarded(lambda: self._type(expression))

    @staticmethod
    def _guarded(work: Callable[[], Any]) -> Any:
        try:
            return work()
        except RecursionError:
            raise Unresolved("its definition refers to itself, or is nested too deeply") from None
        except KeyError as error:
            raise Unresolved(f"{error} is not known here") from None
        except (ArithmeticError, AttributeError, IndexError, TypeError, ValueError) as error:
            raise Unresolved(f"it is not a constant of the right kind ({error})") from None

    def _value(self, expression: Expression | None) -> Any:
        match expression:
            case ("number", text):
                return _number(text)
            case ("name", "true" | "false" as word, _):
                return word == "true"
            case ("name", name, _):
                return self._named(name)
            case ("binary", symbol, left, right):
                return _apply(symbol, [self._value(left), self._value(right)])
            case ("unary", symbol, operand):
                return _apply("unary" + symbol, [self._value(operand)])
            case ("index", base, index):
                return self._value(base)[self._value(index)]
            case ("field", base, name):
                whole = self._value(base)
                if isinstance(whole, dict):
                    return whole[name]
                parts = tuple(whole["xyzwrgba".index(letter) % 4] for letter in name)
                return parts if len(parts) > 1 else parts[0]
            case ("call", callee, arguments):
                return self._call(callee, [self._value(argument) for argument in arguments])
        raise Unresolved("an override has no value")

    def _named(self, name: str) -> Any:
        declaration = self._declarations[name]
        if declaration.kind not in ("const", "override"):
            raise Unresolved(f"{name!r} is not a constant")
        if name not in self._values:
            self._values[name] = self._value(declaration.value)
        value = self._values[name]
        return float(value) if declaration.type and declaration.type[1] in ("f32", "f16") else value

    def _call(self, callee: Expression, values: list[Any]) -> Any:
        name = callee[1]
        if (declaration := self._declarations.get(name)) is not None:
            if declaration.kind == "alias" and declaration.type:
                return self._call(declaration.type, values)
            return {member.name: value for member, value in zip(declaration.members, values, strict=True)}
        if vector := _VECTOR.fullmatch(name):
            parts = tuple(part for value in values or [0] for part in (value if isinstance(value, tuple) else [value]))
            scalar = _SUFFIXES.get(vector[2]) or (callee[2] and str(self._type(callee[2][0])))
            parts = parts * int(vector[1]) if len(parts) == 1 else parts
            return _apply(scalar, [parts]) if scalar else parts
        if name == "dot":
            return sum(_apply("*", values))
        return values if name == "array" else _apply(name, values)

    def _type(self, expression: Expression | None) -> Type:
        if expression is None or expression[0] != "name":
            raise Unresolved("a type is missing")
        _, name, arguments = expression
        if (declaration := self._declarations.get(name)) is not None:
            return self._struct(declaration) if declaration.kind == "struct" else self._type(declaration.type)
        if name in SCALAR_DTYPES:
            return Scalar(name)
        if name == "atomic":
            return self._type(arguments[0])
        if name == "array":
            return Array(self._data(arguments[0]), int(self._value(arguments[1])) if len(arguments) > 1 else None)
        if shape := _VECTOR.fullmatch(name) or _MATRIX.fullmatch(name):
            *counts, suffix = shape.groups()
            scalar = Scalar(_SUFFIXES[suffix] if suffix else str(self._type(arguments[0])))
            return Vector(scalar, int(counts[0])) if len(counts) == 1 else Matrix(scalar, *map(int, counts))
        if name.startswith(_OPAQUE):
            words = (str(self._type(a)) if a[1] in self._declarations else a[1] for a in arguments)
            return Opaque(name, tuple(words))
        raise Unresolved(f"{name!r} is not a type of WebGPU's WGSL")

    def _data(self, expression: Expression | None) -> DataType:
        type = self._type(expression)
        if isinstance(type, Opaque):
            raise Unresolved(f"{type} cannot be stored in memory")
        return type

    def _struct(self, declaration: Declaration) -> Struct:
        if declaration.name not in self._structs:
            members, end, widest = [], 0, 1
            for member in declaration.members:
                type = self._data(member.type)
                size, align = (
                    int(self._value(member.attributes[key][0])) if key in member.attributes else natural
                    for key, natural in (("size", type.size), ("align", type.align))
                )
                members.append(Member(member.name, type, round_up(end, align)))
                end, widest = members[-1].offset + size, max(widest, align)
            self._structs[declaration.name] = Struct(declaration.name, tuple(members), round_up(end, widest), widest)
        return self._structs[declaration.name]
