"""Write out the constants that naga cannot work out, or works out wrongly."""

from dataclasses import dataclass

from ..editor import Editor
from ..semantics import types as t
from ..semantics.arithmetic import Value
from ..semantics.constants import spelled
from ..semantics.mistakes import mistake_in
from ..semantics.module import Module
from ..syntax import nodes as n
from ..syntax.tokens import words

_LACKING = words(
    "bitcast determinant extractBits faceForward insertBits ldexp mix quantizeToF16 reflect refract select smoothstep "
    "transpose"
)


def _is_beyond_naga(node: n.Expression) -> bool:
    match node:
        case n.Call(builtin=str(name)) if name in _LACKING or name.startswith(("pack", "unpack")):
            return True
        case n.Call(function=None) if any(t.scalar_of(argument.type) in t.WIDE for argument in node.arguments):
            return True
        case n.Binary(operator="&" | "|"):
            return t.scalar_of(node.type) == t.BOOL
        case n.Access() if isinstance(node.base.type, t.Result):
            return True
    # Inside another vector's constructor, a vector of zeros that was not spelled out counts as one component.
    is_implicit = isinstance(node, (n.Access, n.Index)) or (isinstance(node, n.Call) and not node.arguments)
    return is_implicit and isinstance(node.type, t.Vector) and node.value is not None and not any(node.value)


def _write(editor: Editor, node: n.Expression, value: Value) -> None:
    is_plain = value is not None and isinstance(node.type, (t.Scalar, t.Vector, t.Matrix))
    if is_plain and not mistake_in(node) and not any(map(mistake_in, node.children)):
        editor.edits.replace(node, spelled(value, node.type))


def fold_constants(editor: Editor) -> None:
    for node in editor.find(n.Expression):
        if node.stage == n.CONSTANT and _is_beyond_naga(node):
            _write(editor, node, node.value)
    for constant in editor.find(n.Declaration):
        if constant.kind == "const" and isinstance(constant.type, t.Result) and constant.initial and constant.value:
            editor.edits.replace(constant.initial, "0")  # each use of a member has been written out


def _in_declarations(module: Module) -> list[n.Expression]:
    items = (item for item in module.ordered if not isinstance(item, n.Function))
    return [
        node for item in items for node in item.find(n.Expression) if node.stage == n.OVERRIDE and _is_beyond_naga(node)
    ]


@dataclass(frozen=True)
class FoldOverrides:
    """The same for a module-scope expression of overrides, once a pipeline has given them `constants`."""

    constants: tuple[tuple[str, float], ...]

    @staticmethod
    def is_needed(module: Module) -> bool:
        return bool(_in_declarations(module))

    def __call__(self, editor: Editor) -> None:
        overrides = editor.module.with_overrides(dict(self.constants))
        for node in _in_declarations(editor.module):
            _write(editor, node, overrides.value(node))
