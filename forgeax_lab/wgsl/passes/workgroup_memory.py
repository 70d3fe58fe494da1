"""Workgroup memory starts as zeros. wgpu-native leaves it as the last workgroup did."""

import math
from collections.abc import Iterator
from typing import Any

from ..edit import Part, joined
from ..editor import Editor
from ..semantics import types as t
from ..semantics.places import root_of
from ..syntax import nodes as n
from .flags import MEMBER, is_boxed

Steps = tuple[str | t.Array, ...]


def _is_plain(type: t.Inferred) -> bool:
    """Whether one thread had best zero it in one assignment."""
    if isinstance(type, t.Struct):
        return all(_is_plain(member.type) for member in type.members)
    return not isinstance(type, (t.Array, t.Atomic))


def _leaves(type: t.Inferred, steps: Steps = ()) -> Iterator[tuple[Steps, Any]]:
    if isinstance(type, t.Array):
        yield from _leaves(type.element, (*steps, type))
    elif isinstance(type, t.Struct) and not _is_plain(type):
        for member in type.members:
            yield from _leaves(member.type, (*steps, member.name))
    else:
        yield steps, type


def _zeroing(
    editor: Editor, variable: n.Declaration, steps: Steps, leaf: t.Inferred, threads: int | None
) -> list[Part]:
    """The threads share out the elements of all the arrays along the way."""
    arrays = [step for step in steps if isinstance(step, t.Array)]
    inner = fixed = math.prod(array.count or 1 for array in arrays)
    total: list[Part] = [f"{fixed}u"]
    place: list[Part] = [variable.word]
    for step in steps:
        if isinstance(step, str):
            place.append(f".{step}")
            continue
        inner //= step.count or 1
        place.append(f"[fx_at / {inner}u" + (f" % {step.count}u]" if step is not arrays[0] else "]"))
        place.append(f".{MEMBER}" * is_boxed(editor, step))
        if isinstance(step, t.OverrideArray):
            total += [" * u32(", step.length, ")"]
    store = ["atomicStore(&", *place, f", {leaf.name}());"] if isinstance(leaf, t.Atomic) else [*place, f" = {leaf}();"]
    if threads and len(total) == 1 and fixed <= threads:
        return [f"if fx_first < {fixed}u {{ let fx_at = fx_first; ", *store, " } "]
    return ["for (var fx_at = fx_first; fx_at < ", *total, "; fx_at += fx_threads) { ", *store, " } "]


def _sizes(entry: n.Function) -> list[n.Expression]:
    return list(entry.attributes["workgroup_size"].arguments) if "workgroup_size" in entry.attributes else []


def _own_element(index: n.Expression) -> list[int] | None:
    """The axes of the workgroup that an index numbers, if it is a thread's own place along them."""
    while (
        isinstance(index := n.bare(index), n.Name)
        and index.target
        and index.target.kind == "let"
        and index.target.initial
    ):
        index = index.target.initial
    name = index.base if isinstance(index, n.Access) else index
    builtin = name.target.builtin if isinstance(name, n.Name) and name.target else None
    if isinstance(index, n.Access):
        return ["xyz".index(index.member)] if builtin == "local_invocation_id" and index.member in "xyz" else None
    return [0, 1, 2] if builtin == "local_invocation_index" else None


def _fills(statement: n.Node, variable: n.Declaration, entry: n.Function) -> bool:
    """Whether it is `variable[own place] = ...`, with one element for each thread."""
    if not isinstance(statement, n.Assignment) or statement.operator or root_of(statement.target) is not variable:
        return False
    sizes, place, axes = [*(size.value for size in _sizes(entry)), 1, 1], statement.target, list[int]()
    while isinstance(place, n.Index):
        own = _own_element(place.index)
        if not own or None in sizes or getattr(place.base.type, "count", None) != math.prod(sizes[a] for a in own):
            return False
        axes, place = axes + own, place.base
    return isinstance(place, n.Name) and len(set(axes)) == len(axes) > 0


def _is_filled_first(editor: Editor, variable: n.Declaration, entry: n.Function) -> bool:
    """Whether the threads write all of it before anything else touches it, as a reduction or a tile does."""

    def touches(name: n.Name) -> bool:
        return (
            isinstance(name.target, n.Function) and variable in editor.module.reached(name.target)
        ) or name.target is variable

    for statement in entry.body.statements:
        uses = [name for name in statement.find(n.Name) if touches(name)]
        jumps = [jump for jump in statement.find(n.Jump) if jump.kind == "return"]
        if uses or jumps:
            return len(uses) == 1 and _fills(statement, variable, entry)
    return False


def zero_workgroup_memory(editor: Editor) -> None:
    for entry in editor.entries:
        sizes = _sizes(entry)
        variables = [
            item
            for item in editor.module.reached(entry)
            if item.space == "workgroup" and isinstance(item.type, t.DataType)
            if not _is_filled_first(editor, item, entry)
        ]
        if variables and sizes and entry.stage == "compute":
            values = [size.value for size in sizes]
            threads = math.prod(values) if all(type(value) is int for value in values) else None
            stores = [
                part for v in variables for leaf in _leaves(v.type) for part in _zeroing(editor, v, *leaf, threads)
            ]
            count = joined((["u32(", size, ")"] for size in sizes), " * ")
            name = editor.fresh("zero")
            editor.declare(name, f"fn {name}(fx_first: u32) {{ let fx_threads = ", *count, "; ", *stores, "}")
            editor.begin(entry, f"{name}(", *editor.builtin(entry, "local_invocation_index"), "); workgroupBarrier();")
