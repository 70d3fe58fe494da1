"""What Mesa's software driver gets wrong."""

from ..editor import Editor
from ..semantics import types as t
from ..semantics.counting import exit_conditions
from ..syntax import nodes as n

_COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
# For each operator, the constant with which it keeps exactly the low 31 bits of its other operand.
_SIGN_DROPPERS = {"*": 2, "<<": 1, "&": 2**31 - 1, "%": 2**31}


def keep_loads_in_loops(editor: Editor) -> None:
    """In old versions, a thread that leaves a loop before its neighbours has 0 for what it loaded there.

    The optimiser uses such a value after the loop only if every way out passes the load. So another way comes first.
    """
    for loop in editor.find(n.Loop):
        if (condition := loop.condition) is None:
            editor.edits.after(loop.body.opening, f" if !{editor.snippet('goes_on')}() {{ break; }}")
        elif condition.stage != n.RUNTIME or any(
            isinstance(part, n.Call) or part.space not in (None, "function") for part in condition.find(n.Expression)
        ):
            editor.edits.wrap(condition, [editor.snippet("goes_on"), "() && ("], [")"])


def hide_comparisons(editor: Editor) -> None:
    """Keep the optimiser from two kinds of integer comparison.

    LLVM tests the low 31 bits for zero, as in `2 * x == 0`, by comparing a float, and the driver takes the smallest
    floats for zero. And Mesa miscounts a loop that ends on a comparison with its counter on both sides.
    """
    exits = {node for loop in editor.find(n.Loop) for test in exit_conditions(loop) for node in test.find(n.Binary)}
    converted = (value for call in editor.find(n.Call) if call.builtin == "bool" for value in call.arguments)
    hidden = list(filter(_drops_sign, converted))
    for test in editor.find(n.Binary):
        for side, other in ((test.left, test.right), (test.right, test.left)) * (test.operator in _COMPARISONS):
            is_far = isinstance(other.value, int) and other.value > 2
            is_mirrored = test in exits or isinstance(_origin(side), n.Unary)
            if (_drops_sign(side) and not is_far) or (is_mirrored and _variables(side) & _variables(other)):
                hidden.append(side)
                break
    for side in hidden:
        if side.stage == n.RUNTIME and t.scalar_of(side.type) in (t.I32, t.U32):
            words, floats = t.with_scalar(side.type, t.U32), t.with_scalar(side.type, t.F32)
            editor.edits.wrap(side, [editor.snippet("opaque", side.type, U=words, F=floats), "("], [")"])


def _origin(value: n.Expression) -> n.Expression:
    """What it stands for, through parentheses, lets and conversions."""
    while True:
        value = n.bare(value)
        if isinstance(value, n.Name) and value.target and value.target.kind == "let" and value.target.initial:
            value = value.target.initial
        elif isinstance(value, n.Call) and value.builtin in ("i32", "u32", "bitcast") and len(value.arguments) == 1:
            value = value.arguments[0]
        else:
            return value


def _drops_sign(value: n.Expression) -> bool:
    if not isinstance(value := _origin(value), n.Binary):
        return False
    if value.operator == "+":
        return value.left.text == value.right.text
    constants = [side.value for side in (value.left, value.right) if isinstance(side.value, int)]
    return _SIGN_DROPPERS.get(value.operator) in constants


def _variables(value: n.Expression) -> set[n.Declaration]:
    named = (name.target for name in _origin(value).find(n.Name) if name.stage == n.RUNTIME)
    return {target for target in named if target and target.kind != "fn" and target.space != "storage"}
