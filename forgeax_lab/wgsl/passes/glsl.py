"""What naga gets wrong only when it writes GLSL."""

from ..edit import Part, joined
from ..editor import Editor
from ..semantics import types as t
from ..semantics.places import is_pointer_let, path_of
from ..syntax import nodes as n

# The floats nearest to the ends of each integer type, within it.
_FLOAT_RANGES = {t.I32: (-(2.0**31), 2.0**31 - 128), t.U32: (0.0, 2.0**32 - 256)}


def mend_calls(editor: Editor) -> None:
    edits = editor.edits
    for call in editor.find(n.Call):
        if call.stage != n.RUNTIME or not call.arguments:
            continue
        name, last, scalar = call.builtin, call.arguments[-1], t.scalar_of(call.type)
        if call.callee.is_type or (name or "").startswith("vec"):
            if len(call.arguments) == 1 and scalar in _FLOAT_RANGES and t.scalar_of(last.type) == t.F32:
                low, high = _FLOAT_RANGES[scalar]  # a conversion saturates
                edits.wrap(last, ["clamp("], [f", {last.type}({low}), {last.type}({high}))"])
        elif name == "abs" and scalar == t.U32:  # GLSL has it only for signed numbers
            edits.replace(call.callee, str(call.type))
        elif name in ("pack4xU8", "pack4xU8Clamp"):  # it is written with no parentheses round it
            edits.wrap(call, [editor.snippet("same", t.U32), "("], [")"])
        elif name == "atomicSub" and scalar in (t.I32, t.U32):  # it is written as adding `-x`, which makes `--x`
            edits.wrap(last, [editor.snippet("same", scalar), "("], [")"])
        elif name == "textureLoad" and last.type == t.U32 and len(call.arguments) > 2:  # the level or the sample
            edits.wrap(last, ["i32("], [")"])


def keep_lets_for_continuing(editor: Editor) -> None:
    """A `continuing` block works out the body's lets again, from what may since have changed. It reads copies."""
    for loop in editor.find(n.Loop):
        copies: dict[n.Node, str] = {}
        for name in loop.continuing.find(n.Name) if loop.continuing else ():
            let = name.target
            if let is not None and let.kind == "let" and let.parent is loop.body:
                if is_pointer_let(let):
                    _keep_indices(editor, let, loop, copies)
                elif isinstance(let.type, t.DataType):
                    if let not in copies:
                        copies[let] = editor.fresh("kept")
                        editor.edits.after(let, f"; var {copies[let]} = ", let.word)
                    editor.edits.replace(name, copies[let])


def _keep_indices(editor: Editor, let: n.Declaration | None, loop: n.Loop, copies: dict[n.Node, str]) -> None:
    while let is not None and let.parent is loop.body and let not in copies and is_pointer_let(let):
        path, copies[let] = let.initial and path_of(let.initial), ""
        for step in reversed(path.steps) if path else ():
            if isinstance(step, n.Index) and step.index.stage == n.RUNTIME and not editor.edits.is_replaced(step):
                name = editor.fresh("kept")
                editor.precede(let, f"var {name} = ", step.index, "; ")
                editor.edits.replace(step, step.base, f"[{name}]")
        let = path.name.target if path else None


def pad_structs(editor: Editor) -> None:
    """`@align` and `@size` are ignored, so in a storage buffer's structs the gaps become members."""
    stored = {part for item in editor.module.ordered if item.space == "storage" for part in t.types_in(item.type)}
    gaps: dict[t.Struct, list[int]] = {}
    for type in stored:
        if isinstance(type, t.Struct) and any(getattr(part, "is_spaced", False) for part in t.types_in(type)):
            ends = [member.offset for member in type.members[1:]] + [0 if t.runtime_array(type) else type.size]
            gaps[type] = [max(0, end - m.offset - m.type.size) // 4 for m, end in zip(type.members, ends, strict=True)]
    for type in sorted(gaps, key=str):
        for member, words in zip(editor.module.declarations[type.name].members, gaps[type], strict=True):
            editor.edits.after(member, *(f", {editor.fresh('gap')}: u32" for _ in range(words)))
            if "size" in member.attributes:
                editor.edits.replace(member.attributes["size"])
    for call in editor.find(n.Call):
        if call.callee.is_type and call.type in gaps and len(call.arguments) == len(gaps[call.type]):
            padded: list[list[Part]] = [
                [argument, ", 0u" * words] for argument, words in zip(call.arguments, gaps[call.type], strict=True)
            ]
            editor.edits.replace(call, call.callee, "(", *joined(padded), ")")
