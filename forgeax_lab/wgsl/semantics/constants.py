"""The values of constant expressions, and of those that have overrides in them."""

import struct
from collections.abc import Callable, Mapping
from typing import Any

from ..syntax import nodes as n
from . import arithmetic as a, builtins, types as t
from .types import ABSTRACT_FLOAT, ABSTRACT_INT, BOOL, F16, F32, I32, U32, Matrix, Scalar, Vector

COMPARISONS = frozenset(("<", "<=", ">", ">=", "==", "!="))
_SUFFIXES = {"i": I32, "u": U32, "f": F32, "h": F16, "li": t.I64, "lu": t.U64, "lf": t.F64}
_MISFITS = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError, struct.error)
_LARGEST_ZERO = 1 << 16


def literal(text: str) -> tuple[Scalar | None, Any]:
    """A literal's type and value."""
    if text in ("true", "false"):
        return BOOL, text == "true"
    is_hex = text[:2] in ("0x", "0X")
    is_float = "." in text or ("p" if is_hex else "e") in text.lower()
    suffixed = text[-1] in ("iu" if is_hex and "p" not in text.lower() else "iufh")
    suffix = text[-2:] if text[-2:-1] == "l" else text[-1] * suffixed
    scalar = _SUFFIXES[suffix] if suffix else ABSTRACT_FLOAT if is_float else ABSTRACT_INT
    digits = text.removesuffix(suffix)
    try:
        number = (float.fromhex if is_hex else float)(digits) if is_float else int(digits, 16 if is_hex else 10)
        return scalar, a.cast(number, scalar)
    except _MISFITS:
        return scalar, None


def spelled(value: a.Value, type: t.Inferred) -> str:
    """WGSL for a scalar, a vector or a matrix, with the same type."""
    if not isinstance(type, Scalar):
        parts = ", ".join(spelled(part, t.part_of(type)[0]) for part in value)
        return f"{str(type).partition('<')[0]}({parts})"
    if type == BOOL:
        return str(value).lower()
    if type in (ABSTRACT_INT, ABSTRACT_FLOAT):
        return f"({value!r})"
    if type == t.U64:  # it may be too large for an abstract integer
        return f"{value}lu"
    return f"i64({value + 1} - 1)" if type == t.I64 and value < 0 else f"{type}({value!r})"


def as_type(value: a.Value, type: t.Inferred) -> a.Value:
    """`value` as one of `type`, or None if it is none."""
    try:
        return None if value is None or type is None else a.cast(value, type)
    except _MISFITS:
        return None


def swizzle(member: str) -> list[int]:
    """The components that it names, or nothing if it is no swizzle."""
    letters = next((letters for letters in ("xyzw", "rgba") if set(member) <= set(letters)), None)
    return [letters.index(letter) for letter in member] if letters and len(member) <= 4 else []


def _constructed(type: t.Inferred, arguments: list[n.Expression], values: list[Any]) -> a.Value:
    if not values:
        return a.zero(type) if type.size <= _LARGEST_ZERO else None
    if isinstance(type, (t.Struct, t.Array)):
        return tuple(values)
    scalar = t.scalar_of(type)
    values = [
        a.converted(value, t.scalar_of(given.type), scalar) for given, value in zip(arguments, values, strict=True)
    ]
    if isinstance(type, Scalar) or isinstance(arguments[0].type, Matrix):
        return values[0]
    parts = tuple(part for value in values for part in (value if isinstance(value, tuple) else [value]))
    if isinstance(type, Vector):
        return parts * type.count if len(parts) == 1 else parts
    return tuple(parts[at : at + type.rows] for at in range(0, len(parts), type.rows))


def _called(node: n.Call, values: list[Any]) -> a.Value:
    name, given = node.callee.name, [argument.type for argument in node.arguments]
    if node.builtin not in builtins.FUNCTIONS:
        return _constructed(node.type, list(node.arguments), values)
    if name == "bitcast":
        is_word = t.scalar_of(given[0]) is ABSTRACT_INT and _is_large(values[0])
        return a.bitcast(values[0], t.with_scalar(given[0], U32) if is_word else t.concrete(given[0]), node.type)
    shared, alike = builtins.operand_type(name, given), builtins.ALIKE.get(name, len(values))
    values[:alike] = [a.cast(value, shared) for value in values[:alike]]
    if name in builtins.OF_INTEGERS and t.scalar_of(shared) in t.WIDE:
        return None
    if name == "extractBits":
        values.append(t.scalar_of(shared) == I32)
    result = a.WHOLE[name](*values) if name in a.WHOLE else a.each(a.BY_COMPONENT[name], *values)
    return a.wrapped(result, t.scalar_of(node.type))


def _is_large(value: a.Value) -> bool:
    return any(isinstance(part, int) and part >> 31 > 0 for part in (value if isinstance(value, tuple) else [value]))


def _combined(node: n.Binary, left: a.Value, right: a.Value) -> a.Value:
    types = node.left.type, node.right.type
    if node.operator in ("<<", ">>"):
        bits = 64 if (scalar := t.scalar_of(node.type)) in t.WIDE else 32
        if scalar is not ABSTRACT_INT and max(right if isinstance(right, tuple) else [right]) >= bits:
            return None
    else:
        scalar = t.common(map(t.scalar_of, types))
        left, right = (
            a.cast(value, t.with_scalar(type, scalar)) for value, type in zip((left, right), types, strict=True)
        )
    if node.operator == "*" and Matrix in map(type, types) and Scalar not in map(type, types):
        return a.matrix_product(left, right)
    return a.wrapped(a.each(a.BY_COMPONENT[node.operator], left, right), t.scalar_of(node.type))


def _folded(node: n.Expression, value_of: Callable[[Any], Any]) -> a.Value:
    operands = node.arguments if isinstance(node, n.Call) else node.children
    values = [value_of(child) for child in operands]
    if None in values:
        return None
    match node:
        case n.Call():
            return _called(node, values)
        case n.Binary():
            return _combined(node, *values)
        case n.Unary():
            return a.wrapped(a.each(a.BY_COMPONENT[f"unary {node.operator}"], *values), t.scalar_of(node.type))
        case n.Index():
            return values[0][values[1]] if values[1] >= 0 else None
        case n.Access() if isinstance(node.base.type, t.Struct):
            return values[0][[member.name for member in node.base.type.members].index(node.member)]
        case n.Access():
            parts = tuple(values[0][at] for at in swizzle(node.member))
            return parts if len(parts) > 1 else parts[0]
    return values[0]


def fold(node: n.Expression, value_of: Callable[[Any], Any]) -> a.Value:
    """The value of a typed expression, given those of its operands. None if WGSL gives it none."""
    try:
        value = _folded(node, value_of)
    except _MISFITS:
        return None
    return as_type(value, node.type) if isinstance(node, (n.Call, n.Binary, n.Unary)) else value


class Overrides:
    """Values of expressions once `overrides`, which come each after those that it needs, are given `constants`."""

    def __init__(self, overrides: list[n.Declaration], constants: Mapping[str, float]) -> None:
        self._values: dict[n.Node | None, Any] = {}
        for override in overrides:
            value = constants.get(override.name, override.initial and self.value(override.initial))
            self._values[override] = as_type(value, override.type)

    def value(self, expression: n.Expression) -> a.Value:
        values = self._values
        for node in expression.find(n.Expression):
            if node.stage != n.OVERRIDE:
                values[node] = node.value
            else:
                values[node] = values.get(node.target) if isinstance(node, n.Name) else fold(node, values.get)
        return values[expression]

    def type(self, type: t.Inferred) -> t.Inferred:
        """`type`, with its length if that was an override's."""
        if isinstance(type, t.OverrideArray):
            length = self.value(type.length)
            return t.Array(type.element, length) if isinstance(length, int) and length > 0 else None
        return type
