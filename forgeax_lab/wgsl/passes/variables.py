"""Declarations inside functions that naga gets wrong."""

from ..editor import Editor
from ..semantics import types as t
from ..syntax import nodes as n


def zero_in_loops(editor: Editor) -> None:
    """A `var` with no initialiser is zero in every round. naga zeroes it once, as the function begins."""
    for variable in editor.find(n.Declaration):
        if variable.space == "function" and variable.declared and not variable.initial and any(variable.around(n.Loop)):
            editor.edits.after(variable, " = ", variable.declared, "()")


def lets_at_run_time(editor: Editor) -> None:
    """A `let` is no constant, so `let zero = 0.0; 1.0 / zero` is valid. naga works it out, and refuses the result."""
    # Where there are overrides, naga fails on a part that it has picked out of such a value.
    has_overrides = any(item.kind == "override" for item in editor.find(n.Declaration))
    offsets = {
        name.target
        for call in editor.find(n.Call)
        if (call.builtin or "").startswith(("textureSample", "textureGather"))
        for name in (call.arguments[-1].find(n.Name) if call.arguments else ())
    }
    for let in editor.find(n.Declaration):
        value = let.initial
        if let.kind != "let" or value is None or value.stage == n.RUNTIME or not t.converts(value.type, let.type):
            continue
        is_table = isinstance(let.type, t.Array) and value.stage == n.CONSTANT and not has_overrides
        is_offset = let in offsets and isinstance(let.type, t.Vector)  # which naga lets a texture take
        if t.is_nameable(let.type) and not is_table and not is_offset:
            editor.edits.wrap(value, [editor.snippet("same", let.type), "("], [")"])
    for index in editor.find(n.Index):  # nor can it index a value that has an override in it
        base = index.base
        if base.stage == n.OVERRIDE and t.is_nameable(base.type) and any(index.around(n.Block)):
            editor.edits.wrap(base, [editor.snippet("same", base.type), "("], [")"])
