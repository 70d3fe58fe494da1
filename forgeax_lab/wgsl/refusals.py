"""Shaders that naga accepts and the lab does not, and the lab's words for what a compiler refuses."""

from ..spec.errors import RhiError, compile_failed
from ..spec.limits import MAX_LOCAL_BYTES, MAX_VALUE_BYTES_ON_A_CPU
from .edit import SourceMap
from .semantics import types as t
from .semantics.mistakes import mistake_in, quoted
from .semantics.module import Module
from .semantics.places import is_loaded, root_of
from .semantics.uniformity import uniformity
from .syntax import nodes as n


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
            if divided and by and values and 0 in values and t.scalar_of(divided.type) in (t.I32, t.U32):
                raise refusal(doing, by.span, f"{quoted(by)} is 0, and an integer cannot be divided by it")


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
