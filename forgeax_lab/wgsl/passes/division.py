"""Integer `/` and `%` as WGSL defines them.

SPIR-V and GLSL leave the remainder of a negative number undefined, and NVIDIA's and Mesa's drivers make it positive.
GLSL also leaves dividing by zero undefined, and NVIDIA's driver can lose the guard against it in a vector.
"""

from dataclasses import dataclass

from ..edit import Part
from ..editor import Editor
from ..semantics import types as t
from ..semantics.constants import spelled
from ..semantics.inference import binary_type
from ..semantics.places import path_of
from ..semantics.ranges import ranges
from ..syntax import nodes as n


@dataclass(frozen=True)
class Division:
    guards_zero: bool  # whether the compiler already does

    def __call__(self, editor: Editor) -> None:
        for function in editor.functions:
            for node in function.body.walk():
                if isinstance(node, n.Binary) and node.operator in ("/", "%") and node.stage == n.RUNTIME:
                    if call := self._call(editor, function, node.left, node.operator, node.right):
                        editor.edits.replace(node, *call)
                elif isinstance(node, n.Assignment) and node.operator in ("/", "%") and node.target and node.value:
                    call = self._call(editor, function, node.target, node.operator, node.value)
                    if call and node.target.space and _can_repeat(editor, node, node.target):
                        editor.edits.replace(node, node.target, " = ", *call)

    def _call(
        self, editor: Editor, function: n.Function, a: n.Expression, operator: str, b: n.Expression
    ) -> list[Part]:
        type = binary_type(operator, a.type, b.type)
        if (scalar := t.scalar_of(type)) not in t.INTEGERS:
            return []
        (lowest, _), (least, most) = map(ranges(function).interval, (a, b))
        may_be_negative = operator == "%" and scalar in t.SIGNED and min(lowest, least) < 0
        is_guarded = self.guards_zero and type == scalar
        if not may_be_negative and (is_guarded or least > 0 or most < -1):
            return []
        editor.snippet("divisor", scalar, lowest=spelled(t.INTEGER_RANGES[scalar][0], scalar))
        name = editor.snippet("remainder" if operator == "%" else "quotient", scalar)
        if isinstance(type, t.Vector):
            each = ", ".join(f"{name}(a.{axis}, b.{axis})" for axis in "xyzw"[: type.count])
            name += f"_{type.count}"
            editor.declare(name, f"fn {name}(a: {type}, b: {type}) -> {type} {{ return {type}({each}); }}")
        sides = [[side] if isinstance(side.type, type.__class__) else [f"{type}(", side, ")"] for side in (a, b)]
        return [name, "(", *sides[0], ", ", *sides[1], ")"]


def _can_repeat(editor: Editor, statement: n.Assignment, target: n.Expression) -> bool:
    """Make the target one that can be written twice, by working out its indices first if they call anything."""
    path = path_of(target)
    if path is None or not any(call.function or call.callee.name.startswith("atomic") for call in target.find(n.Call)):
        return path is not None
    if isinstance(statement.parent, n.Loop) and statement.parent.update is statement:
        return False
    lets: list[Part] = []
    for step in path.steps:
        if isinstance(step, n.Index):
            name = editor.fresh("at")
            lets += [f"let {name} = ", step.index, "; "]
            editor.edits.replace(step, step.base, f"[{name}]")
    editor.precede(statement, *lets)
    return True
