"""The usual mistakes, in the shader's own words. The compiler judges validity; this explains what it has refused."""

from collections.abc import Iterable
from typing import Any

from ..syntax import nodes as n
from . import builtins, types as t
from .flow import falls_through
from .inference import binary_type, whole_type
from .places import is_loaded, is_writable, root_of
from .types import BOOL, F32, I32, U32, Matrix, Pointer, Scalar, Vector

_OTHER_LANGUAGES = {
    "mod": "x - y * floor(x / y), or x % y where the result may be negative",
    "inversesqrt": "inverseSqrt",
    "lerp": "mix",
    "frac": "fract",
    "dFdx": "dpdx",
    "dFdy": "dpdy",
}
_FLOATS = (*t.FLOATS, t.ABSTRACT_FLOAT)


def quoted(node: n.Node) -> str:
    text = " ".join(node.file.source[node.start : min(node.end, node.start + 200)].split())
    return f"`{text if len(text) <= 40 else text[:37] + '...'}`"


def _is(node: n.Expression) -> str:
    scalar = t.scalar_of(node.type)
    kind = {t.ABSTRACT_INT: "an integer", t.ABSTRACT_FLOAT: "a float"}.get(node.type, t.concrete(node.type))
    return f"{quoted(node)} is {kind}" if scalar or node.type else quoted(node)


def _cure(given: n.Expression, wanted: t.Inferred) -> str:
    have, text = t.concrete(given.type), quoted(given)[1:-1]
    if isinstance(wanted, Pointer) and have == wanted.store:
        return f"; write `&{text}`"
    if isinstance(have, Pointer):
        return f"; write `*{text}`"
    if isinstance(wanted, t.Atomic) or isinstance(have, t.Atomic):
        return "; use atomicLoad and atomicStore"
    if isinstance(wanted, Vector) and isinstance(have, Vector) and have.count != wanted.count:
        more = f"vec{wanted.count}({text}{', 1' * (wanted.count - have.count)})"
        return f"; write `{more}`" if have.count < wanted.count else f"; take `.{'xyzw'[: wanted.count]}` of it"
    if (isinstance(wanted, Vector) and isinstance(have, (Scalar, Vector))) or (
        isinstance(wanted, Scalar) and isinstance(have, Scalar)
    ):
        return f"; write `{t.concrete(wanted)}({text})`"
    return ""


def _misfit(given: n.Expression | None, wanted: t.Inferred, what: str) -> str | None:
    if given is None or given.type is None or wanted is None or t.converts(given.type, wanted):
        return None
    return f"{what} {t.concrete(wanted)}, but {_is(given)}{_cure(given, wanted)}"


def _count(name: str, wanted: int, given: int, what: str = "argument") -> str | None:
    return None if given == wanted else f"{name} takes {wanted} {what}{'s' * (wanted != 1)}, but is given {given}"


def _first(messages: Iterable[str | None]) -> str | None:
    return next(filter(None, messages), None)


def _fields(call: n.Call, wanted: list[tuple[str, Any]]) -> str | None:
    name = quoted(call.callee)
    misfits = (
        _misfit(a, type, f"{name} takes {label}") for a, (label, type) in zip(call.arguments, wanted, strict=False)
    )
    return _count(name, len(wanted), len(call.arguments)) or _first(misfits)


def _constructor(call: n.Call) -> str | None:
    type, given = call.type, call.arguments
    if isinstance(type, t.Struct):
        return _fields(call, [(f"`{member.name}` as", member.type) for member in type.members])
    if isinstance(type, t.Array) and type.count:
        return _count(quoted(call.callee), type.count, len(given)) or _fields(
            call, [("elements of", type.element)] * type.count
        )
    if not isinstance(type, (Vector, Matrix)) or not all(isinstance(a.type, (Scalar, Vector)) for a in given):
        return None
    wanted = type.count if isinstance(type, Vector) else type.columns * type.rows
    count = sum(getattr(argument.type, "count", 1) for argument in given)
    if len(given) == 1 and isinstance(type, Vector) and count in (1, wanted):
        return None if count == wanted else _misfit(given[0], type.scalar, f"{quoted(call.callee)} is made of")
    parts = (_misfit(a, t.with_scalar(a.type, type.scalar), f"{quoted(call.callee)} takes") for a in given)
    return _count(quoted(call.callee), wanted, count, "component") or _first(parts)


def _numeric(call: n.Call, name: str) -> str | None:
    given, alike = call.arguments, builtins.ALIKE.get(name)
    if message := _count(f"`{name}`", builtins.ARGUMENT_COUNTS.get(name, 1), len(given)):
        return message
    shared = builtins.operand_type(name, [argument.type for argument in given])
    if shared is None:
        vector = next((argument.type for argument in given[:alike] if isinstance(argument.type, Vector)), None)
        scalars = [argument for argument in given[:alike] if vector and isinstance(argument.type, Scalar)]
        cure = "; the condition comes last" if name == "select" and given[0].type == BOOL else ""
        cure = cure or "".join(_cure(argument, vector) for argument in scalars[:1])
        return f"`{name}` needs arguments of one type, but {' and '.join(map(_is, given[:alike]))}{cure}"
    scalar = t.scalar_of(shared)
    if name in builtins.OF_FLOATS and scalar not in _FLOATS:
        return f"`{name}` takes floats, but {_is(given[0])}{_cure(given[0], t.with_scalar(shared, F32))}"
    if name in builtins.OF_INTEGERS and scalar not in t.INTEGER_RANGES:
        return f"`{name}` takes integers, but {_is(given[0])}"
    if (name in ("determinant", "transpose")) != isinstance(shared, Matrix) or not isinstance(
        shared, (Scalar, Vector, Matrix)
    ):
        return f"`{name}` cannot take {quoted(given[0])}, which is {t.concrete(shared)}"
    last: Any = {"select": BOOL, "mix": scalar, "refract": scalar, "ldexp": I32}.get(name, U32)
    for argument in given[alike or len(given) :]:
        fits = (last, t.with_scalar(shared, last))
        if not any(t.converts(argument.type, type) or t.converts(type, argument.type) for type in fits):
            return _misfit(argument, last, f"the last argument of `{name}` must be")
    return None


def _call(call: n.Call) -> str | None:
    name = call.builtin
    if call.function is not None:
        return _fields(call, [(f"`{parameter.name}` as", parameter.type) for parameter in call.function.members])
    if name in _OTHER_LANGUAGES:
        return f"WGSL has no `{name}`; write {_OTHER_LANGUAGES[name]}"
    if not call.arguments or any(argument.type is None for argument in call.arguments):
        return None
    first = call.arguments[0]
    if call.callee.is_type or name in builtins.SHAPES:
        if call.type is None:
            return f"{quoted(call.callee)} needs parts of one type, but {' and '.join(map(_is, call.arguments[:4]))}"
        return _constructor(call)
    if name in builtins.NUMERIC:
        return _numeric(call, name)
    if name == "arrayLength" or name in builtins.ATOMIC_WRITES or name == "atomicLoad":
        if not isinstance(first.type, Pointer):
            return f"`{name}` takes a pointer; write `&{quoted(first)[1:]}"
        if name == "arrayLength" and getattr(first.type.store, "count", 0) is not None:
            return f"`arrayLength` takes an array whose type has no length, but {_is(first)}"
    if name in ("textureLoad", "textureStore") and len(call.arguments) > 1:
        if t.scalar_of((place := call.arguments[1]).type) in _FLOATS:
            cure = _cure(place, t.with_scalar(place.type, I32))
            return f"`{name}` takes whole texel coordinates, but {_is(place)}{cure}"
        texel = builtins.result_type("textureLoad", [first.type])
        return _misfit(call.arguments[-1], texel, "this texture's texels are") if name == "textureStore" else None
    return None


def _operation(left: n.Expression, operator: str, right: n.Expression) -> str | None:
    if left.type is None or right.type is None or binary_type(operator, left.type, right.type) is not None:
        return None
    a, b = t.scalar_of(left.type), t.scalar_of(right.type)
    if operator == "^" and a in _FLOATS:
        cure = "; a power is written pow(a, b)"
    elif a is None or b is None or t.Atomic in (type(a), type(b)):
        cure = _cure(right if b is None or isinstance(b, t.Atomic) else left, None)
    elif operator in ("<<", ">>"):
        cure = _cure(right, t.with_scalar(left.type, U32)) if a in t.INTEGER_RANGES else ""
    elif t.common((a, b)) is None:
        whole, other = (left, b) if b in _FLOATS else (right, a)
        cure = "; WGSL converts nothing by itself" + _cure(whole, t.with_scalar(whole.type, other)).replace(";", ", so")
    else:
        cure = ""
    return f"`{operator}` cannot combine these: {_is(left)} and {_is(right)}{cure}"


def _assignment(node: n.Assignment) -> str | None:
    target, root = node.target, root_of(node.target)
    if target is None or root is None or target.type is None:
        return None
    if target.space in ("uniform", "immediate", "storage") and not is_writable(root):
        cure = "declare it var<storage, read_write>" if target.space == "storage" else "a uniform cannot be written"
        return f"`{root.name}` is read-only; {cure}"
    if isinstance(target.type, Pointer):
        return f"{quoted(target)} is a pointer; write `*{quoted(target)[1:]} to change what it points to"
    if target.space is None and root.space is None and not isinstance(root.type, Pointer):
        cure = "copy it into a `var` first" if root.kind == "parameter" else "declare it with `var`"
        return f"`{root.name}` is a {root.kind}, which cannot change; {cure}"
    if node.operator and node.value is not None:
        return _operation(target, node.operator, node.value)
    return _misfit(node.value, target.type, f"{quoted(target)} is")


def _part(node: n.Index | n.Access) -> str | None:
    whole = whole_type(node)
    if whole is None:
        return None
    if isinstance(node, n.Access):
        members = f"; it has {', '.join(whole.types)[:200]}" if isinstance(whole, t.Struct) else ""
        return None if node.type else f"{_is(node.base)}, which has no `.{node.member}`{members}"
    part, count = t.part_of(whole)
    if part is None:
        return f"{_is(node.base)}, which cannot be indexed"
    if node.index.type is not None and node.index.type not in t.INTEGER_RANGES:
        return f"an index must be an integer, but {_is(node.index)}{_cure(node.index, U32)}"
    if type(node.index.value) is int and not 0 <= node.index.value < (count or 2**32):
        return f"the index {node.index.value} is outside {quoted(node.base)}, which is {t.concrete(whole)}"
    return None


def _returned(node: n.Jump) -> str | None:
    function = next(node.around(n.Function))
    if (node.value is None) != (function.declared is None):
        has = "a value" if node.value else "no value"
        return f"`{function.name}` returns {function.type or 'nothing'}, but this `return` has {has}"
    return _misfit(node.value, function.type, f"`{function.name}` returns")


def _variable(node: n.Declaration) -> str | None:
    if node.space in ("uniform", "storage"):
        parts = t.types_in(node.type)
        if not {"group", "binding"} <= node.attributes.keys():
            return f"`{node.name}` needs a place, such as @group(0) @binding(0)"
        if any(t.scalar_of(part) == BOOL for part in parts):
            return f"`{node.name}` has a bool in it, which a buffer cannot hold; use u32"
        for array in (part for part in parts if isinstance(part, t.Array) and node.space == "uniform"):
            if array.count is None or array.stride % 16:
                problem = (
                    f"has elements {array.stride} bytes apart, not a multiple of 16" if array.count else "has no length"
                )
                return f"a uniform cannot hold {array}, which {problem}; declare `{node.name}` as var<storage, read>"
    elif node.kind == "var" and isinstance(node.type, t.DataType):
        if node.space is None and "binding" not in node.attributes:
            return f"`{node.name}` needs an address space: var<storage>, var<uniform>, var<private> or var<workgroup>"
        if type(node.type) is t.Array and node.type.count is None:
            return f"`{node.name}` needs a length, as in array<{node.type.element}, 16>; only a storage buffer has none"
    return _misfit(node.initial, node.type, f"`{node.name}` is declared as") if node.declared else None


def mistake_in(node: n.Node) -> str | None:
    """What is wrong with this node itself, if it is one of the usual things."""
    parent = node.parent
    if isinstance(node, n.Expression):
        is_condition = isinstance(parent, (n.If, n.Loop)) or (isinstance(parent, n.Jump) and parent.kind == "break")
        if is_condition and node.type not in (None, BOOL):
            cure = "use all() or any()" if t.scalar_of(node.type) == BOOL else "compare it, as in `x != 0`"
            return f"a condition must be a bool, but {_is(node)}; {cure}"
        if isinstance(node.type, t.Atomic) and is_loaded(node) and not isinstance(parent, n.Call):
            return f"{_is(node)}; use atomicLoad, atomicStore or atomicAdd on `&{quoted(node)[1:]}"
    match node:
        case n.Call():
            return _call(node)
        case n.Binary():
            return _operation(node.left, node.operator, node.right)
        case n.Unary(operator="-") if t.scalar_of(node.type) in (U32, t.U64, BOOL):
            return f"{_is(node.operand)}, which has no negative; convert it with i32() or f32() first"
        case n.Unary(operator="!") if t.scalar_of(node.type) not in (None, BOOL):
            return f"`!` takes a bool, but {_is(node.operand)}"
        case n.Index() | n.Access():
            return _part(node)
        case n.Assignment():
            return _assignment(node)
        case n.Jump(kind="return"):
            return _returned(node)
        case n.Word() if isinstance(parent, n.Function) and parent.declared and falls_through(parent.body):
            return f"`{node.name}` returns {parent.type}, but can reach its end with no `return`"
        case n.Declaration():
            return _variable(node)
    return None
