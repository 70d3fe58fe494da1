"""What a checked shader's report says, in the shader's own words."""

import struct
from collections.abc import Sequence
from typing import cast

from ..spec.errors import FaultCode, ShaderFault, underlined
from .editor import Site
from .semantics.mistakes import quoted
from .semantics.module import Module
from .semantics.places import is_loaded
from .semantics.ranges import ranges
from .semantics.types import I32, U32, concrete
from .semantics.uniformity import has_barrier
from .syntax import nodes as n

REPORT_BYTES = 32  # of `fx_fault` in passes/snippets.wgsl


def _verb(node: n.Expression) -> str:
    while (
        isinstance(node.parent, (n.Index, n.Access, n.Parentheses))
        and node.parent.children[0] is node
        and node.parent.space
    ):
        node = node.parent
    if isinstance(node.parent, n.Assignment) and node.parent.target is node:
        return "wrote"
    return "read" if node.space is None or is_loaded(node) else "used"


def _bad_index(node: n.Index, index: int, length: int, may_return: bool) -> tuple[str, str, str]:
    array, at = quoted(node.base)[1:-1], quoted(node.index)[1:-1]
    is_signed = concrete(node.index.type) == I32
    if index >> 31:
        cure = (
            f"The index went below 0{'' if is_signed else ' and wrapped round'}: guard the access, or clamp the index"
        )
        index -= 2**32 * is_signed
    else:
        is_open = getattr(node.base.type, "count", 0) is None and node.space == "storage"
        bound = f"arrayLength(&{array})" if is_open else length
        cure = f"Guard it with `if {f'u32({at})' if is_signed and is_open else at} < {bound} {{ ... }}`"
        cure += ", or return early from the spare threads" if may_return else ", and keep the barriers outside that"
    return f"an index below {length} for `{array}`", f"{_verb(node)} {array}[{index}]", cure


def _bad_loop(loop: n.Loop, budget: int | None) -> tuple[str, str, str]:
    if budget is None:
        known = ranges(next(loop.around(n.Function)))
        if known.counting.is_stuck(loop):
            return "a loop that ends", "began a loop in which nothing changes the condition", "Give it its step"
        wraps = (proof := known.proofs[loop]) is not None and proof.count.counter.type == U32
        cure = "Check its bound and its step" + ", and mind that a u32 is never below 0: it wraps round" * wraps
        return "a loop that ends", "began a loop whose count never ends, or takes 2^31 rounds or more", cure
    cure = "If it is meant to run that long, pass a larger loop_budget="
    return f"a loop that ends within the budget of {budget:,} rounds", "was still in this loop", cure


def fault_of(
    data: bytes, sites: Sequence[Site], module: Module, entry: n.Function, doing: str, file: str | None
) -> ShaderFault:
    site, index, length, _, *numbers, _ = struct.unpack("<8I", data)
    thread, code = tuple(numbers), "shader-out-of-bounds"
    who = f"pixel {thread[:2]}" if entry.stage == "fragment" else f"thread {thread}"
    if not site:
        span, expected, who = entry.word.span, f"indirect counts of at most {length} along an axis", "the buffer"
        what, cure = f"held {thread}, so nothing ran", "Spread the workgroups over two axes, or let each thread loop"
        thread = (0, 0, 0)
    elif isinstance(node := sites[site - 1].node, n.Index):
        span, (expected, what, cure) = (
            node.span,
            _bad_index(node, index, length, not has_barrier(module.reached(entry))),
        )
    else:
        assert isinstance(node, n.Loop)
        span, code = node.span._replace(end=node.body.start - 1), "shader-loop-budget"
        expected, what, cure = _bad_loop(node, sites[site - 1].budget)
    found, text, carets = underlined(span.file.source, f"{who} {what}", span.start, span.end - span.start)
    place = f"{file}, " * bool(file) + f"line {found.line_num}, column {found.line_pos}"
    quote = f"{found.line_num:>4} | {text}\n     | {carets}"
    hint = f"{found.message} ({place})\n{quote}\n{cure}. checks=False turns this check off."
    detail = {
        "line": found.line_num,
        "thread": thread,
        "compiler_messages": [found],
        "source": span.file.source,
        "file": file,
    }
    return ShaderFault(cast(FaultCode, code), doing, expected, hint, **detail)
