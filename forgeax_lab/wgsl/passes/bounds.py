"""Check a compute shader's indices. A thread notes a bad one without branching, and reports it as it ends."""

from functools import partial

from ..edit import Part, joined
from ..editor import Editor
from ..semantics import types as t
from ..semantics.builtins import ATOMIC_WRITES
from ..semantics.inference import whole_type
from ..semantics.ranges import ranges
from ..syntax import nodes as n
from .lookahead import look_ahead
from .reporting import need_report

# The cheapest check keeps an index's highest value, and compares that at the end. Each takes a register all the while.
_MOST_HIGHESTS = 12


def _is_open(editor: Editor, function: n.Function, node: n.Index) -> bool:
    """Whether it is one of the shader's own that may be out of range."""
    is_sound = node.stage == n.RUNTIME and node.type is not None and t.concrete(node.index.type) in (t.I32, t.U32)
    return is_sound and node.file is editor.module.file and node not in ranges(function).in_range


def _length(editor: Editor, node: n.Index) -> list[Part]:
    whole = whole_type(node)
    if isinstance(whole, t.OverrideArray):
        name = f"fx_length_{whole.length.last}"
        return [editor.declare(name, f"fn {name}() -> u32 {{ return u32(", whole.length, "); }"), "()"]
    if count := t.part_of(whole)[1]:
        return [f"{count}u"]
    return ["arrayLength(", "&" * (not isinstance(node.base.type, t.Pointer)), node.base, ")"]


def _has_global_length(node: n.Index) -> bool:
    is_fixed = t.part_of(whole_type(node))[1] is not None
    return is_fixed or all(name.target and name.target.is_global for name in node.base.find(n.Name))


def _writes_memory(node: n.Node) -> bool:
    if isinstance(node, n.Call):
        passes_pointer = node.function and any(isinstance(argument.type, t.Pointer) for argument in node.arguments)
        return node.builtin in ATOMIC_WRITES or bool(passes_pointer)
    return isinstance(node, n.Assignment) and node.target is not None and node.target.space != "function"


def _holding(editor: Editor, marked: set[n.Node]) -> set[n.Node]:
    """These nodes, and all that hold one or call a function that does."""
    found = set(marked)
    for function in editor.functions:
        for node in function.walk():
            if not found.isdisjoint(node.children) or (isinstance(node, n.Call) and node.function in found):
                found.add(node)
    return found


def _excuse_unchosen_arms(editor: Editor, noting: set[n.Node]) -> set[n.Node]:
    """A bad read in the arm of a `select` that is not chosen does no harm. Returns what such arms evaluate."""
    selects = [call for call in editor.find(n.Call) if call.builtin == "select" and len(call.arguments) == 3]
    selects = [call for call in selects if call.type and not noting.isdisjoint(call.arguments[:2])]
    writing = _holding(editor, set(filter(_writes_memory, editor.find(n.Node)))) if selects else set()
    arms: list[n.Node] = []
    for call in selects:
        first, second, condition = call.arguments
        if writing.isdisjoint((first, second)):
            editor.snippet("take_note")
            suffix = editor.snippet("arms", call.last, value=call.type, condition=condition.type).removeprefix(
                "fx_arms"
            )
            editor.edits.wrap(first, [f"fx_first_arm{suffix}(fx_take_note(), "], [")"])
            editor.edits.wrap(condition, [f"fx_choice{suffix}(fx_take_note(), "], [")"])
            arms += [first, second]
    called = {call.function for arm in arms for call in arm.find(n.Call) if call.function}
    arms += {function for first in called for function in editor.module.functions(first)}
    return {node for arm in arms for node in arm.find(n.Index)}


def _report_at_the_end(editor: Editor, entry: n.Function, noting: set[n.Node], highests: dict[str, list[Part]]) -> None:
    """`highests` has the length that goes with each site's highest index."""
    tests = [[f"(fx_highest_{site} >= ", *length, ")"] for site, length in highests.items()]
    notes = [[f"_ = fx_index(fx_highest_{site}, ", *length, f", {site}); "] for site, length in highests.items()]
    is_bad = joined([["(fx_note.x != 0u)"], *tests], " | ")
    editor.declare("fx_end", "fn fx_end() { if ", *is_bad, " { ", *joined(notes[::-1], ""), "_ = fx_tell(fx_note); } }")
    first = min(statement.start for statement in entry.body.statements if statement in noting)
    for jump in entry.find(n.Jump):
        if jump.kind == "return" and jump.start > first:
            editor.precede(jump, "fx_end(); ")
    editor.edits.wrap(entry.body, ["{ "], [" fx_end(); }"])
    need_report(editor)


def check_indices(editor: Editor) -> None:
    found = {f: [node for node in f.body.find(n.Index) if _is_open(editor, f, node)] for f in editor.functions}
    if editor.entry is None or not any(found.values()):
        return
    editor.snippet("note")
    noting = _holding(editor, {node for indices in found.values() for node in indices})
    excused, highests = _excuse_unchosen_arms(editor, noting), dict[str, list[Part]]()
    for function, indices in found.items():
        slow = look_ahead(editor, function, set(indices), partial(_length, editor))
        for node in sorted(indices, key=lambda node: -len(list(node.around(n.Loop)))):
            site, length = editor.site(node), _length(editor, node)
            if node in slow or node in excused or len(highests) == _MOST_HIGHESTS or not _has_global_length(node):
                slow.get(node, editor.edits).wrap(node.index, ["fx_index(u32("], ["), ", *length, f", {site})"])
            else:
                highests[site] = length
                editor.snippet("highest", site)
                editor.edits.wrap(node.index, [f"fx_see_{site}(u32("], ["))"])
    _report_at_the_end(editor, editor.entry, noting, highests)
