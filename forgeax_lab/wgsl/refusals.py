"""Shaders that naga accepts and the lab does not, and the lab's words for what a compiler refuses."""

import re
from collections.abc import Collection

from ..spec.errors import RhiError, compile_failed
from ..spec.limits import MAX_LOCAL_BYTES, MAX_VALUE_BYTES_ON_A_CPU
from .edit import SourceMap
from .semantics import types as t
from .semantics.builtins import DERIVATIVES, OF_INTEGERS
from .semantics.mistakes import mistake_in, quoted
from .semantics.module import Module
from .semantics.places import is_loaded, root_of
from .semantics.uniformity import uniformity
from .syntax import nodes as n
from .syntax.tokens import words

_OF_SUBGROUPS = re.compile(r"subgroup[A-Z_]|num_subgroups|quad(Broadcast|Swap)")
_NARROW_ONLY = DERIVATIVES | OF_INTEGERS
_NARROW_ONLY |= words("acos acosh asin asinh atan atanh atan2 cos cosh degrees exp exp2 log log2 pow radians")
_NARROW_ONLY |= words("sin sinh tan tanh")


def refusal(doing: str, span: n.Span | None, message: str) -> RhiError:
    if span is None:
        return compile_failed(doing, "", message)
    return compile_failed(doing, span.file.source, message, span.start, span.end - span.start)


def check_barriers(module: Module, doing: str) -> None:
    """Browsers refuse a barrier that only some threads may reach. On a GPU it can hang, or give wrong numbers."""
    if (found := uniformity(module).divergence) is None:
        return
    call, branch, source = found
    what = f"`{call.callee.name}`" + " leads to a barrier, and" * bool(call.function)
    if isinstance(source, n.Declaration):
        varying, cure = f"`{source.name}`", ""
    else:
        root = root_of(source) if isinstance(source, n.Expression) else None
        varying = f"{quoted(source)} in line {source.span.line}"
        cure = {
            "workgroup": " If all threads are to read one value, read it with workgroupUniformLoad.",
            "storage": " If the shader never writes to that buffer, declare it var<storage, read>.",
        }.get((root and root.space) or "", "")
    cause = f"the condition {quoted(branch)} in line {branch.span.line}" if branch else "it"
    message = (
        f"{what} must be reached by all threads of a workgroup together (in uniform control flow), but {cause} depends "
        f"on {varying}, which may differ between them. Do not return early or branch round the barrier: put only the "
        f"reads and writes inside the `if`.{cure}"
    )
    raise refusal(doing, call.span, message)


def check_sizes(module: Module, on_cpu: bool, doing: str) -> None:
    """A driver spells out an array value element by element, perhaps only at the first dispatch."""
    most = MAX_VALUE_BYTES_ON_A_CPU if on_cpu else MAX_LOCAL_BYTES
    for node in module.file.nodes:
        if not isinstance(node, n.Expression) or not isinstance(node.type, (t.Array, t.Struct)) or node.is_type:
            continue
        if node.type.size > most and (node.space is None or is_loaded(node)):
            cure = "index it where it lies, or pass a pointer" if node.space else "keep it in a storage buffer"
            error = refusal(doing, node.span, f"this {t.concrete(node.type)} has {node.type.size} bytes; {cure}")
            error.code, error.expected = "limit-exceeded", f"at most {most} bytes in one value or constant"
            raise error


def check_divisors(module: Module, doing: str) -> None:
    """WGSL forbids dividing integers by a constant zero, which naga sees only if both sides are constants."""
    for node in module.file.nodes:
        if isinstance(node, (n.Binary, n.Assignment)) and node.operator in ("/", "%"):
            divided, by = (node.left, node.right) if isinstance(node, n.Binary) else (node.target, node.value)
            values = by and (by.value if isinstance(by.value, tuple) else [by.value])
            if divided and by and values and 0 in values and t.scalar_of(divided.type) in t.INTEGERS:
                raise refusal(doing, by.span, f"{quoted(by)} is 0, and an integer cannot be divided by it")


def check_subgroups(module: Module, enables: Collection[str], doing: str) -> None:
    """naga asks for no directive, and browsers do."""
    for node in () if "subgroups" in enables else module.file.nodes:
        name = (node.builtin or "") if isinstance(node, (n.Call, n.Declaration)) else ""
        if _OF_SUBGROUPS.match(name):
            raise refusal(doing, node.span, f"`{name}` needs `enable subgroups;` at the top of the shader")


def check_wide_types(module: Module, doing: str) -> None:
    """naga takes 64-bit numbers where drivers have only 32 bits, and the checks of indices have only 32 too."""
    for node in module.file.nodes:
        if isinstance(node, n.Index) and node.index.type in t.WIDE:
            message = f"an index has 32 bits, but {quoted(node.index)} is {node.index.type}; write u32(...) round it"
            raise refusal(doing, node.index.span, message)
        if not isinstance(node, n.Call) or not node.arguments or node.value is not None:
            continue
        given = t.common(argument.type for argument in node.arguments) or node.arguments[0].type
        if node.builtin in _NARROW_ONLY and (scalar := t.scalar_of(given)) in t.WIDE:
            cure = "convert to f32 first" if scalar == t.F64 else "use it on each half, u32(x) and u32(x >> 32)"
            raise refusal(doing, node.span, f"GPUs have no `{node.builtin}` of {scalar}; {cure}")
        if (
            node.builtin == "bitcast"
            and node.type
            and given
            and len({t.scalar_of(one) in t.WIDE for one in (given, node.type)}) > 1
        ):
            message = "`bitcast` takes 64-bit numbers only to 64-bit numbers; split or join them with shifts"
            raise refusal(doing, node.span, message)


def check_binding_arrays(module: Module, doing: str) -> None:
    """naga lets a constant index past the end of one through."""
    for node in module.file.nodes:
        if isinstance(node, n.Index) and isinstance(node.base.type, t.BindingArray) and (message := mistake_in(node)):
            raise refusal(doing, node.span, message)


def in_own_words(error: RhiError, module: Module, lowered: SourceMap) -> RhiError:
    """A compiler's error about the lowered code, as one about the source, with the lab's account if it has one."""
    first, *others = error.detail.compiler_messages
    span = lowered.origin(first.offset, first.length) if first.line_num else None
    span = span if span and span.file is module.file else None
    source = module.file.source
    start, end = (span.start, span.end) if span else (0, len(source))
    start, end = source.rfind("\n", 0, start) + 1, source.find("\n", end) % (len(source) + 1)
    near = (node for node in module.file.nodes if node.start <= end and start <= node.end)
    if span and "condition is not a boolean" in first.message:  # naga points at the value's declaration
        near = (node for node in module.file.nodes if node.start >= start)
    ours = next(((node.span, message) for node in near if (message := mistake_in(node))), None)
    placed = refusal(error.doing, *(ours or (span, first.message)))
    placed.detail.compiler_messages.extend(others)
    return placed
