"""WGSL's predeclared types and functions, and the types that calls of them have."""

from collections.abc import Sequence
from typing import Any

from ..syntax.tokens import words
from . import types as t
from .types import ABSTRACT_FLOAT, ABSTRACT_INT, BOOL, F16, F32, I32, U32, Matrix, Pointer, Scalar, Vector

_SUFFIXES = {"f": F32, "h": F16, "i": I32, "u": U32}
SIMPLE_TYPES: dict[str, Any] = {scalar.name: scalar for scalar in (BOOL, *t.INTEGERS, *t.FLOATS)}
SHAPES: dict[str, Any] = {f"vec{n}": Vector(ABSTRACT_INT, n) for n in (2, 3, 4)}
SHAPES |= {f"mat{c}x{r}": Matrix(ABSTRACT_FLOAT, c, r) for c in (2, 3, 4) for r in (2, 3, 4)}
SIMPLE_TYPES |= {
    name + suffix: t.with_scalar(shape, scalar)
    for name, shape in SHAPES.items()
    for suffix, scalar in _SUFFIXES.items()
    if name.startswith("vec") or suffix in "fh"
}
OPAQUE_PREFIXES = ("texture_", "sampler", "acceleration_structure")


BARRIERS = words("workgroupBarrier storageBarrier textureBarrier workgroupUniformLoad")
ATOMIC_WRITES = words(
    "atomicStore atomicAdd atomicSub atomicMax atomicMin atomicAnd atomicOr atomicXor atomicExchange "
    "atomicCompareExchangeWeak"
)
TEXTURE_WRITES = ("textureStore", "textureAtomic")  # how their names begin
DERIVATIVES = frozenset(a + b for a in ("dpdx", "dpdy", "fwidth") for b in ("", "Coarse", "Fine"))
OF_FLOATS = DERIVATIVES | words(
    "acos acosh asin asinh atan atanh atan2 ceil cos cosh cross degrees determinant distance exp exp2 faceForward "
    "floor fma fract frexp inverseSqrt ldexp length log log2 mix modf normalize pow quantizeToF16 radians reflect "
    "refract round saturate sin sinh smoothstep sqrt step tan tanh transpose trunc"
)
OF_INTEGERS = words(
    "countLeadingZeros countOneBits countTrailingZeros extractBits firstLeadingBit firstTrailingBit insertBits "
    "reverseBits"
)
NUMERIC = OF_FLOATS | OF_INTEGERS | words("abs clamp dot max min select sign")
ARGUMENT_COUNTS = {  # of those that do not take one
    **dict.fromkeys(words("atan2 cross distance dot ldexp max min pow reflect step"), 2),
    **dict.fromkeys(words("clamp extractBits faceForward fma mix refract select smoothstep"), 3),
    "insertBits": 4,
}
# How many of the first arguments have one type, where not all do.
ALIKE = {"mix": 2, "refract": 2, "ldexp": 1, "extractBits": 1, "insertBits": 2, "select": 2}
_FIXED: dict[str, Any] = {
    **dict.fromkeys(words("all any subgroupAll subgroupAny subgroupElect"), BOOL),
    **dict.fromkeys(words("arrayLength dot4U8Packed textureNumLayers textureNumLevels textureNumSamples"), U32),
    **dict.fromkeys(words("pack4x8snorm pack4x8unorm pack2x16snorm pack2x16unorm pack2x16float"), U32),
    **dict.fromkeys(words("pack4xI8 pack4xU8 pack4xI8Clamp pack4xU8Clamp"), U32),
    **dict.fromkeys(words("unpack4x8snorm unpack4x8unorm textureGatherCompare"), Vector(F32, 4)),
    **dict.fromkeys(words("unpack2x16snorm unpack2x16unorm unpack2x16float"), Vector(F32, 2)),
    **dict.fromkeys(words("unpack4xU8 subgroupBallot"), Vector(U32, 4)),
    "unpack4xI8": Vector(I32, 4),
    "dot4I8Packed": I32,
}
FUNCTIONS = NUMERIC | BARRIERS | ATOMIC_WRITES | {"atomicLoad", "bitcast", *_FIXED}
PREDECLARED = FUNCTIONS | {*SIMPLE_TYPES, *SHAPES, "array", "atomic", "binding_array", "ptr"}


def is_across_threads(name: str) -> bool:
    """Whether a built-in's result has a part of other threads in it."""
    return name in DERIVATIVES or name.startswith(("subgroup", "quad"))


def is_constant(name: str) -> bool:
    """Whether a call with constant arguments is a constant."""
    return name in FUNCTIONS and not (
        is_across_threads(name) or name in BARRIERS or name.startswith(("atomic", "texture", "arrayLength"))
    )


def operand_type(name: str, given: Sequence[Any]) -> t.Inferred:
    """The type that the leading arguments of a numeric function share."""
    shared = t.common(given[: ALIKE.get(name)])
    if t.scalar_of(shared) is not ABSTRACT_INT:
        return shared
    return t.with_scalar(shared, ABSTRACT_FLOAT if name in OF_FLOATS else I32 if name in OF_INTEGERS else ABSTRACT_INT)


def _pair(name: str, **members: t.Inferred) -> t.Struct:
    return t.Result(f"the result of {name}", tuple(t.Member(key, type, 0) for key, type in members.items()), 0, 1)


def _texture_result(name: str, given: Sequence[Any]) -> t.Inferred:
    texture = next((type for type in given if isinstance(type, t.Opaque)), None)
    if texture is None or name.startswith(TEXTURE_WRITES):
        return None
    if name == "textureDimensions":
        return U32 if "1d" in texture.name else Vector(U32, 3 if "3d" in texture.name else 2)
    if "depth" in texture.name and name != "textureGather":
        return F32
    format = "".join(texture.arguments[:1])
    return Vector(U32 if format.endswith(("u32", "uint")) else I32 if format.endswith(("i32", "sint")) else F32, 4)


def result_type(name: str, given: Sequence[Any]) -> t.Inferred:
    """The type of a call of a built-in function, or None."""
    if name in _FIXED:
        return _FIXED[name]
    if name.startswith("texture"):
        return _texture_result(name, given)
    if given and isinstance(given[0], Pointer):
        stored = Scalar(given[0].store.name) if isinstance(given[0].store, t.Atomic) else given[0].store
        if name == "atomicCompareExchangeWeak":
            return _pair(name, old_value=stored, exchanged=BOOL)
        return stored if name in FUNCTIONS and name != "atomicStore" else None
    if name.startswith(("subgroup", "quad")):
        return given[0] if given else None
    if name not in FUNCTIONS or (shared := operand_type(name, given)) is None:
        return None
    if name in ("length", "distance", "dot", "determinant"):
        return t.scalar_of(shared)
    if name == "transpose":
        return Matrix(shared.scalar, shared.rows, shared.columns) if isinstance(shared, Matrix) else None
    if name == "modf":
        return _pair(name, fract=shared, whole=shared)
    if name == "frexp":
        whole = ABSTRACT_INT if t.scalar_of(shared) is ABSTRACT_FLOAT else I32
        return _pair(name, fract=shared, exp=t.with_scalar(shared, whole))
    return shared
