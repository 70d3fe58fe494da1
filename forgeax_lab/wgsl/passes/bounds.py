"""Check a compute shader's indices. A thread notes a bad one without branching, and reports it as it ends."""

from functools import partial

from ..draft import Draft
from ..edit import Part
from ..semantics import types as t
from ..semantics.builtins import ATOMIC_WRITES
from ..semantics.inference import whole_type
from ..semantics.ranges import ranges
from ..syntax import nodes as n
from .lookahead import look_ahead
from .reporting import need_report

_END = "if fx_note.x != 0u { fx_tell(fx_note); } "


def _length(draft: Draft, node: n.Index) -> list[Part]:
    whole = whole_type(node)
    if isinstance(whole, t.OverrideArray):
        name = f"fx_length_{whole.length.last}"
        return [draft.declare(name, f"fn {name}() -> u32 {{ return u32(", whole.length, "); }"), "()"]
    if count := t.part_of(whole)[1]:
        return [f"{count}u"]
    return ["arrayLength(", "&" * (not isinstance(node.base.type, t.Pointer)), node.base, ")"]


def _writes_memory(node: n.Node) -> bool:
    if isinstance(node, n.Call):
        return node.builtin in ATOMIC_WRITES or any(
            isinstance(a.type, t.Pointer) for a in node.arguments if node.function
        )
    return isinstance(node, n.Assignment) and node.target is not None and node.target.space != "function"


def _excuse_unchosen_arms(draft: Draft, checked: set[n.Node]) -> None:
    """Both arms of a `select` are evaluated, but a bad read in the one that is not chosen does no harm."""
    noting: set[n.Node] = set(checked)
    writing: set[n.Node] = set()
    for function in draft.functions:
        for node in function.walk():
            within = (
                [*node.children, *[node.function] * bool(node.function)] if isinstance(node, n.Call) else node.children
            )
            if not noting.isdisjoint(within):
                noting.add(node)
            if _writes_memory(node) or not writing.isdisjoint(within):
                writing.add(node)
            if isinstance(node, n.Call) and node.builtin == "select" and len(node.arguments) == 3 and node.type:
                first, second, condition = node.arguments
                if not noting.isdisjoint((first, second)) and writing.isdisjoint((first, second)):
                    draft.snippet("take_note")
                    id = draft.snippet("arms", node.last, value=node.type, condition=condition.type).removeprefix(
                        "fx_arms"
                    )
                    draft.edits.wrap(first, [f"fx_first_arm{id}(fx_take_note(), "], [")"])
                    draft.edits.wrap(condition, [f"fx_choice{id}(fx_take_note(), "], [")"])


def _is_open(draft: Draft, function: n.Function, node: n.Index) -> bool:
    """Whether it is one of the shader's own that may be out of range."""
    is_sound = node.stage == n.RUNTIME and node.type is not None and t.concrete(node.index.type) in (t.I32, t.U32)
    return is_sound and node.file is draft.module.file and node not in ranges(function).in_range


def check_indices(draft: Draft) -> None:
    checked: set[n.Node] = set()
    for function in draft.functions:
        indices = [node for node in function.body.find(n.Index) if _is_open(draft, function, node)]
        slow = look_ahead(draft, function, set(indices), partial(_length, draft))
        for node in indices:
            after = ["), ", *_length(draft, node), f", {draft.site(node)})"]
            slow.get(node, draft.edits).wrap(node.index, ["fx_index(u32("], after)
        checked.update(indices)
    if checked and (entry := draft.entry) is not None:
        draft.snippet("note")
        _excuse_unchosen_arms(draft, checked)
        for jump in entry.find(n.Jump):
            if jump.kind == "return":
                draft.precede(jump, _END)
        draft.edits.wrap(entry.body, ["{ "], [f" {_END}}}"])
        need_report(draft)
