"""Give each expression and declaration its type, and each constant its value.

It judges nothing: what is wrong, or is not WebGPU's WGSL, gets no type.
"""

from operator import attrgetter
from typing import Any

from ...spec.errors import RhiError
from ...spec.limits import MAX_TYPE_NESTING
from ..syntax import nodes as n
from ..syntax.tokens import DOING
from . import builtins, constants, types as t
from .places import is_pointer_let, root_of
from .types import ABSTRACT_FLOAT, ABSTRACT_INT, BOOL, Matrix, Pointer, Scalar, Vector

_STAGES = {"const": n.CONSTANT, "override": n.OVERRIDE}
_value_of = attrgetter("value")


def infer(item: n.Node) -> None:
    """Annotate a module-scope item. Those that it names must have had their turn."""
    for node in item.walk():
        if isinstance(node, n.Literal):
            (node.type, node.value), node.stage = constants.literal(node.text), n.CONSTANT
        elif isinstance(node, n.Name):
            _name(node)
        elif isinstance(node, n.Expression):
            _operation(node)
        elif isinstance(node, n.Declaration):
            _declare(node)


def integer(attributes: dict[str, n.Attribute], name: str) -> int | None:
    """The whole number in an attribute such as `@binding(2)`."""
    arguments = attributes[name].arguments if name in attributes else ()
    return arguments[0].value if arguments and type(arguments[0].value) is int else None


def type_named(name: n.Expression | None) -> t.Inferred:
    return name.type if name is not None and name.is_type else None


def _name(node: n.Name) -> None:
    target = node.target
    if target is None:
        node.type = _predeclared(node)
        node.is_type = node.type is not None
    elif target.kind != "fn":
        node.type, node.value, node.space = target.type, target.value, target.space
        node.stage, node.is_type = _STAGES.get(target.kind, n.RUNTIME), target.kind in ("struct", "alias")


def _predeclared(node: n.Name) -> t.Inferred:
    name, arguments = node.name, node.arguments
    if name.startswith(builtins.OPAQUE_PREFIXES):
        return t.Opaque(name, tuple(str(type_named(argument) or argument.text) for argument in arguments))
    if not arguments:
        return builtins.SIMPLE_TYPES.get(name)
    inner = type_named(arguments[name == "ptr" and len(arguments) > 1])
    if name == "binding_array" and inner is not None:
        count = arguments[-1].value if type(arguments[-1].value) is int else None
        return t.BindingArray(name, (str(inner), *[str(count)] * bool(count)), inner, count)
    if not isinstance(inner, t.DataType):
        return None
    if name == "ptr":
        return Pointer(arguments[0].text, inner)
    if name != "array":
        if type(inner) is not Scalar:
            return None
        return (
            t.Atomic(inner.name)
            if name == "atomic"
            else (name in builtins.SHAPES and t.with_scalar(builtins.SHAPES[name], inner)) or None
        )
    if len(arguments) == 1:
        return _shallow(t.Array(inner, None), node)
    count = arguments[1].value
    if arguments[1].stage == n.OVERRIDE:
        return t.OverrideArray(inner, None, arguments[1])
    return _shallow(t.Array(inner, count), node) if type(count) is int and count > 0 else None


def _shallow(type: t.Array | t.Struct, node: n.Node) -> t.Inferred:
    if type.depth > MAX_TYPE_NESTING:
        expected = f"arrays and structs nested at most {MAX_TYPE_NESTING} deep"
        raise RhiError("limit-exceeded", DOING, expected, f"line {node.span.line} has more; flatten them")
    return type


def _struct(node: n.Declaration) -> t.Inferred:
    members, end, widest = [], 0, 1
    for member in node.members:
        if not isinstance(member.type, t.DataType):
            return None
        size, align = (
            integer(member.attributes, key) if key in member.attributes else getattr(member.type, key)
            for key in ("size", "align")
        )
        if not size or not align or min(size, align) < 0:
            return None
        members.append(t.Member(member.name, member.type, t.round_up(end, align)))
        end, widest = members[-1].offset + size, max(widest, align)
    is_spaced = any(key in member.attributes for member in node.members for key in ("size", "align"))
    return _shallow(t.Struct(node.name, tuple(members), t.round_up(end, widest), widest, is_spaced), node)


def _declare(node: n.Declaration) -> None:
    if node.kind == "struct":
        node.type = _struct(node)
    elif node.declared is not None or node.initial is None:
        node.type = type_named(node.declared)
    else:
        node.type = node.initial.type if node.kind == "const" else t.concrete(node.initial.type)
    if node.kind == "const" and node.initial is not None and t.converts(node.initial.type, node.type):
        node.value = node.initial.value if node.declared is None else constants.as_type(node.initial.value, node.type)
    elif node.kind == "var":
        node.space = node.template[0].name if node.template else None if node.is_global else "function"
    elif is_pointer_let(node):
        node.root = root_of(node.initial)


def _operation(node: n.Expression) -> None:
    operands: Any = node.arguments if isinstance(node, n.Call) else node.children
    node.stage = max([operand.stage for operand in operands], default=n.CONSTANT)
    match node:
        case n.Call():
            node.type = _call(node)
        case n.Binary():
            node.type = binary_type(node.operator, node.left.type, node.right.type)
        case n.Index() | n.Access():
            _part(node)
        case n.Parentheses():
            node.type, node.space = node.inner.type, node.inner.space
        case n.Unary(operator="&", operand=operand):
            node.type = Pointer(operand.space, operand.type) if operand.space and operand.type else None
        case n.Unary(operator="*", operand=operand):
            if isinstance(operand.type, Pointer):
                node.type, node.space = operand.type.store, operand.type.space
        case n.Unary():
            node.type = node.operand.type
    if node.stage != n.CONSTANT:
        node.type = t.concrete(node.type)
    elif node.type is not None:
        node.value = constants.fold(node, _value_of)


def whole_type(node: n.Index | n.Access) -> t.Inferred:
    """The type of what it takes a part of."""
    return node.base.type.store if isinstance(node.base.type, Pointer) else node.base.type


def _part(node: n.Index | n.Access) -> None:
    whole = whole_type(node)
    node.space = node.base.type.space if isinstance(node.base.type, Pointer) else node.base.space
    if isinstance(node, n.Index):
        node.type = t.part_of(whole)[0]
    elif isinstance(whole, t.Struct):
        node.type = whole.types.get(node.member)
    elif isinstance(whole, Vector) and (parts := constants.swizzle(node.member)) and max(parts) < whole.count:
        node.type = whole.scalar if len(parts) == 1 else Vector(whole.scalar, len(parts))
        node.space = node.space if len(parts) == 1 else None


def binary_type(operator: str, left: t.Inferred, right: t.Inferred) -> t.Inferred:
    """The type of `left operator right`, or None if WGSL has no such operation."""
    if not isinstance(left, (Scalar, Vector, Matrix)) or not isinstance(right, (Scalar, Vector, Matrix)):
        return None
    if operator in ("<<", ">>"):
        fits = t.scalar_of(left) in t.INTEGER_RANGES and t.converts(right, t.with_scalar(left, t.U32))
        return left if fits else None
    if (scalar := t.common((t.scalar_of(left), t.scalar_of(right)))) is None:
        return None
    left, right = t.with_scalar(left, scalar), t.with_scalar(right, scalar)
    if isinstance(left, Matrix) or isinstance(right, Matrix):
        return _product(left, right) if operator == "*" else left if left == right and operator in "+-" else None
    if operator in constants.COMPARISONS:
        return t.with_scalar(left, BOOL) if left == right else None
    if operator in ("&&", "||"):
        return BOOL if left == right == BOOL else None
    if operator in "&|^":
        return left if left == right and (scalar == BOOL or scalar in t.INTEGER_RANGES) else None
    if scalar == BOOL:
        return None
    return right if left == scalar else left if right in (left, scalar) else None


def _product(left: t.Inferred, right: t.Inferred) -> t.Inferred:
    match left, right:
        case Matrix(), Matrix():
            return Matrix(left.scalar, right.columns, left.rows) if left.columns == right.rows else None
        case Matrix(), Vector():
            return Vector(left.scalar, left.rows) if left.columns == right.count else None
        case Vector(), Matrix():
            return Vector(left.scalar, right.columns) if left.count == right.rows else None
    return left if isinstance(left, Matrix) else right


def _call(node: n.Call) -> t.Inferred:
    name, given = node.builtin, [argument.type for argument in node.arguments]
    if node.callee.is_type:
        return node.callee.type
    if name in builtins.SHAPES:
        shape = builtins.SHAPES[name]
        scalar = t.common(map(t.scalar_of, given)) if given else shape.scalar
        return scalar and t.with_scalar(
            shape, ABSTRACT_FLOAT if (scalar, shape.scalar) == (ABSTRACT_INT, ABSTRACT_FLOAT) else scalar
        )
    if name == "array":
        element = t.common(given)
        return _shallow(t.Array(element, len(given)), node) if isinstance(element, t.DataType) else None
    if name is None or not builtins.is_constant(name):
        node.stage = n.RUNTIME
    if name is None:
        return node.function and node.function.type
    if name == "bitcast":
        return type_named(node.callee.arguments[0]) if node.callee.arguments else None
    return builtins.result_type(name, given)
