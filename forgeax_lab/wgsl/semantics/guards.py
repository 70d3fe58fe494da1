"""Whether the spare threads of a rounded-up dispatch would write: the rule behind `threads=`."""

from collections import defaultdict
from functools import lru_cache, reduce
from operator import or_
from typing import Any

from ..syntax import nodes as n
from .builtins import ATOMIC_WRITES, TEXTURE_WRITES
from .constants import COMPARISONS
from .module import Module
from .places import is_loaded, root_of
from .types import Pointer, Struct

_IDS = (
    "global_invocation_id",
    "local_invocation_id",
    "local_invocation_index",
    "workgroup_id",
    "subgroup_invocation_id",
)
_LIMITERS = ("min", "max", "clamp", "step")
# A value may come from a thread's id, from memory that the id chose, or from a condition on the id. Control flow is
# `_STEERED` where a condition on the id or on such memory has chosen it.
_ID, _FETCHED, _GUARDED, _STEERED = 1, 2, 4, 8
_ROUNDS = 32


class _Taint:
    """It ignores the order of statements and tells no call from another, so in doubt it finds a guard."""

    def __init__(self, module: Module, entry: n.Function) -> None:
        self._marks: dict[Any, int] = defaultdict(int)  # of declarations and expressions, and of blocks' control flow
        self._changed, self.unguarded = True, list[n.Node]()
        for parameter in entry.members:
            is_struct = isinstance(parameter.type, Struct)
            parts = module.declarations[parameter.type.name].members if is_struct else [parameter]
            self._marks[parameter] = _ID * any(part.builtin in _IDS for part in parts)
        for _ in range(_ROUNDS):
            self._changed, self.unguarded = False, []
            for function in reversed(module.functions(entry)):
                self._function = function
                self._block(function.body, self._marks[function.body])
            if not self._changed:
                return
        self.unguarded = []

    def _add(self, key: object, marks: int) -> None:
        if key is not None and marks & ~self._marks[key]:
            self._marks[key] |= marks
            self._changed = True

    def _write(self, node: n.Node, marks: int) -> None:
        if not marks & (_GUARDED | _STEERED):
            self.unguarded.append(node)

    def _value(self, expression: n.Expression | None, flow: int) -> int:
        found: dict[n.Node, int] = {}
        for node in expression.find(n.Expression) if expression else ():
            marks = self._marks[node.target] if isinstance(node, n.Name) else 0
            for child in node.children:
                marks |= found[child]
            compares = isinstance(node, n.Binary) and node.operator in (*COMPARISONS, "%")
            if marks & _ID and (compares or (isinstance(node, n.Call) and node.builtin in _LIMITERS)):
                marks |= _GUARDED
            fetches = is_loaded(node) and node.space in ("storage", "uniform", "immediate")
            if isinstance(node, n.Call):
                fetches = node.callee.name.startswith(("texture", "atomic"))
                if (
                    node.builtin in ATOMIC_WRITES
                    and getattr(next(iter(node.arguments), node).type, "space", "") == "storage"
                ) or (node.builtin or "").startswith(TEXTURE_WRITES):
                    self._write(node, marks | flow)
                for argument in node.arguments:
                    if isinstance(argument.type, Pointer) and argument.type.space != "storage":
                        self._add(root_of(argument), (marks | flow) & ~_STEERED)
                if node.function is not None:
                    self._add(node.function.body, flow | _steering(_chosen_by(node, found)))
                    for parameter, argument in zip(node.function.members, node.arguments, strict=False):
                        self._add(parameter, found[argument])
            found[node] = marks & ~_ID | _FETCHED if fetches and marks & _ID else marks
        return found[expression] if expression else 0

    def _block(self, block: n.Block | None, flow: int) -> int:
        """Returns the marks of the conditions under which it jumps out."""
        jumps = 0
        for statement in block.statements if block else ():
            jumps |= self._statement(statement, flow | jumps)
        return jumps

    def _statement(self, node: n.Node | None, flow: int) -> int:
        match node:
            case n.Block():
                return self._block(node, flow)
            case n.Declaration():
                self._add(node, self._value(node.initial, flow))
            case n.Evaluation():
                self._value(node.expression, flow)
            case n.Assignment():
                marks = self._value(node.target, flow) | self._value(node.value, flow)
                if node.target is not None and node.target.space == "storage":
                    self._write(node, marks | flow)
                else:
                    self._add(root_of(node.target), (marks | flow) & ~_STEERED)
            case n.Jump():
                marks = self._value(node.value, flow)
                if node.kind == "return":
                    self._add(self._function, (marks | flow) & ~_STEERED)
                    return flow
                self._add(next(node.around(n.Loop), None), flow | _steering(marks))
            case n.If() | n.Switch():
                jumps = 0
                for child in node.children:
                    if isinstance(child, n.Expression):
                        flow |= _steering(self._value(child, flow))
                    elif isinstance(child, (n.Block, n.Case)):
                        jumps |= self._block(child.body if isinstance(child, n.Case) else child, flow)
                return jumps
            case n.Loop():
                self._statement(node.initial, flow)
                flow |= self._marks[node] | _steering(self._value(node.condition, flow))
                return self._block(node.body, flow) | self._statement(node.continuing or node.update, flow)
        return 0


def _steering(marks: int) -> int:
    return _STEERED * bool(marks) | _GUARDED * bool(marks & (_ID | _GUARDED))


def _chosen_by(call: n.Call, found: dict[n.Node, int]) -> int:
    """The marks of the `&&` and `||` that decide whether a call is made."""
    deciding = (node for node in call.around(n.Binary) if node.operator in ("&&", "||") and node.right.holds(call))
    return reduce(or_, (found[node.left] for node in deciding), 0)


@lru_cache(maxsize=128)
def unguarded_write(module: Module, entry: str) -> n.Node | None:
    """A write to a buffer or a texture that depends on no condition on the thread's id, if there is one."""
    return next(iter(_Taint(module, module.entry_points[entry]).unguarded), None)
