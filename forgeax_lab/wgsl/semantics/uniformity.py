"""WGSL's uniformity analysis, for barriers: every thread of a workgroup must reach each of them together.

It follows the specification's graph. An edge from one vertex to another says that the first is uniform only if the
second is.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

from ..syntax import nodes as n
from . import builtins
from .module import Module
from .places import changes, is_loaded, is_writable, path_of, root_of
from .types import Pointer, Struct

_UNIFORM_INPUTS = ("workgroup_id", "num_workgroups", "subgroup_size", "num_subgroups")
_NEXT = frozenset(("next",))


class _Vertex:
    """`source` is set if it may differ between threads. `branch` is the condition that it stands for, if any."""

    __slots__ = ("branch", "callee", "edges", "source")

    def __init__(self, *edges: "_Vertex", source: n.Node | None = None, branch: n.Node | None = None) -> None:
        self.edges, self.source, self.branch = list(edges), source, branch
        self.callee: n.Function | None = None


class Divergence(NamedTuple):
    """Not all threads may reach `call`, which is or leads to a barrier, because `branch` depends on `source`."""

    call: n.Call
    branch: n.Node | None
    source: n.Node


def _reach(starts: Iterable[_Vertex]) -> dict[_Vertex, _Vertex | None]:
    """Each vertex that can be reached, nearest first, with the one before it."""
    found: dict[_Vertex, _Vertex | None] = dict.fromkeys(starts)
    queue = list(found)
    for vertex in queue:
        for other in vertex.edges:
            if other not in found:
                found[other] = vertex
                queue.append(other)
    return found


class _Flow(NamedTuple):
    """What one result of a function depends on: places among its `inputs`, and perhaps a non-uniform source."""

    inputs: list[int]
    source: n.Node | None


@dataclass
class _Join:
    """Where several ways meet. It collects what the variables hold on each."""

    values: dict[n.Declaration, _Vertex]
    ways: set[str] = field(default_factory=set)


class _Graph:
    """One function's. Its `inputs` are the caller's control flow, then each parameter and what that points to."""

    def __init__(self, function: n.Function, module: Module, others: "dict[n.Function, _Graph]") -> None:
        self._others = others
        self.inputs = [_Vertex()]
        self.required: dict[_Vertex, n.Call] = {}
        self.heads: dict[n.Loop, _Vertex] = {}
        self._fixed: dict[n.Declaration | None, _Vertex] = {}  # parameters and lets
        self._held: dict[n.Declaration, _Vertex] = {}  # what each variable holds at this point
        self._joins: dict[str, list[_Join]] = {"break": [], "continue": []}
        for parameter in function.members:
            differs = function.stage and not _is_uniform_input(parameter, module)
            self._fixed[parameter], self._held[parameter] = _Vertex(source=parameter if differs else None), _Vertex()
            self.inputs += [self._fixed[parameter], self._held[parameter]]
        pointers = [p for p in function.members if isinstance(p.type, Pointer) and p.type.space == "function"]
        self._result, self._returns = _Vertex(), _Join({pointer: _Vertex() for pointer in pointers})
        if "next" in self._block(function.body, self.inputs[0])[1]:
            self._arrive(self._returns)
        self.outputs = [self._result, *self._returns.values.values()]
        self.needs, self.result = self._flow(self.required), self._flow([self._result])
        self.writes = {function.members.index(p): self._flow([self._returns.values[p]]) for p in pointers}

    def _flow(self, starts: Iterable[_Vertex]) -> _Flow:
        found = _reach(starts)
        inputs = [at for at, vertex in enumerate(self.inputs) if vertex in found]
        return _Flow(inputs, next((vertex.source for vertex in found if vertex.source), None))

    def divergence(self) -> Divergence | None:
        found = _reach(self.required)
        way = [vertex for vertex in found if vertex.source][:1]
        while way and (before := found[way[-1]]):
            way.append(before)
        branch = next((vertex.branch for vertex in reversed(way) if vertex.branch), None)
        return Divergence(self.required[way[-1]], branch, way[0].source) if way and way[0].source else None

    # Expressions

    def _contents(self, place: n.Expression) -> _Vertex:
        root = root_of(place)
        space = place.type.space if isinstance(place.type, Pointer) else place.space
        if root is not None and space == "function":
            return self._held.get(root) or _Vertex()
        return _Vertex(source=place if root is not None and is_writable(root) else None)

    def _value(self, expression: n.Expression, flow: _Vertex) -> _Vertex:
        """For a reference that is not read, or a pointer, the vertex stands for its address."""
        values: dict[n.Node, _Vertex] = {}
        flows = [flow]
        for node in expression.find(n.Expression):
            if isinstance(node, n.Call):
                value = self._call(node, [values[argument] for argument in node.arguments], flows[-1])
            elif isinstance(node, n.Name) and node.target in self._fixed:
                value = _Vertex(flows[-1], self._fixed[node.target])
            else:
                value = _Vertex(flows[-1], *(values[child] for child in node.children))
            if is_loaded(node):
                value = _Vertex(value, self._contents(node))
            values[node] = value
            if isinstance(parent := node.parent, n.Binary) and parent.operator in ("&&", "||"):
                flows.append(_Vertex(value, branch=node)) if parent.left is node else flows.pop()
        return values[expression]

    def _require(self, call: n.Call, *vertices: _Vertex) -> None:
        self.required[_Vertex(*vertices)] = call

    def _call(self, call: n.Call, arguments: list[_Vertex], flow: _Vertex) -> _Vertex:
        if (name := call.builtin) in builtins.BARRIERS:
            self._require(call, flow, *arguments)
            return flow
        callee = self._others.get(call.function) if call.function else None
        if callee is None or len(callee.inputs) != 1 + 2 * len(arguments):
            shared = name and (name.startswith("atomic") or builtins.is_across_threads(name))
            changing = name == "textureLoad" and call.arguments and "read_write" in str(call.arguments[0].type)
            return _Vertex(flow, *arguments, source=call if shared or changing else None)
        inputs = [flow]
        for argument, value in zip(call.arguments, arguments, strict=True):
            inputs += [value, self._contents(argument) if isinstance(argument.type, Pointer) else value]

        def output(made: _Flow) -> _Vertex:
            vertex = _Vertex(flow, *(inputs[at] for at in made.inputs), source=made.source)
            vertex.callee = call.function
            return vertex

        if callee.required:
            self._require(call, *(inputs[at] for at in callee.needs.inputs))
        for at, written in callee.writes.items():
            self._store(call.arguments[at], _Vertex(output(written), arguments[at]))
        return output(callee.result)

    def _store(self, place: n.Expression, value: _Vertex) -> None:
        root, whole = root_of(place), place.type.store if isinstance(place.type, Pointer) else place.type
        if root in self._held:
            stored = root.type.store if isinstance(root.type, Pointer) else root.type
            self._held[root] = value if whole == stored and path_of(place) else _Vertex(value, self._held[root])

    # Statements give the control flow after them, and the ways in which they can end.

    def _join(self, node: n.Node) -> _Join:
        return _Join({root: _Vertex() for root, _ in changes(node)})

    def _arrive(self, join: _Join) -> None:
        join.ways.add("next")
        for variable, vertex in join.values.items():
            if variable in self._held:
                vertex.edges.append(self._held[variable])

    def _leave(self, join: _Join) -> None:
        self._held.update((variable, vertex) for variable, vertex in join.values.items() if variable in self._held)

    def _block(self, block: n.Block, flow: _Vertex) -> tuple[_Vertex, frozenset[str]]:
        ways = _NEXT
        for statement in block.statements:
            flow, more = self._statement(statement, flow)
            ways = ways - _NEXT | more
            if "next" not in ways:
                break
        return flow, ways

    def _statement(self, node: Any, flow: _Vertex) -> tuple[_Vertex, frozenset[str]]:
        match node:
            case n.Block():
                return self._block(node, flow)
            case n.If() | n.Switch():
                return self._choice(node, flow)
            case n.Loop():
                return self._loop(node, flow)
            case n.Jump():
                return self._jump(node, flow)
            case n.Evaluation():
                self._value(node.expression, flow)
            case n.Declaration():
                value = self._value(node.initial, flow) if node.initial else flow
                (self._held if node.kind == "var" else self._fixed)[node] = value
            case n.Assignment():
                value = _Vertex(*(self._value(side, flow) for side in (node.target, node.value) if side))
                if node.target is not None:
                    self._store(node.target, value)
        return flow, _NEXT

    def _jump(self, node: n.Jump, flow: _Vertex) -> tuple[_Vertex, frozenset[str]]:
        value = self._value(node.value, flow) if node.value else flow
        if node.kind == "return":
            self._result.edges.append(value)
            self._arrive(self._returns)
        elif self._joins.get(node.kind):
            self._arrive(self._joins[node.kind][-1])
        else:
            return flow, _NEXT
        if node.kind == "break" and node.value:
            return _Vertex(value, branch=node.value), _NEXT | {"break"}
        return flow, frozenset((node.kind,))

    def _choice(self, node: n.If | n.Switch, flow: _Vertex) -> tuple[_Vertex, frozenset[str]]:
        arms: list[tuple[n.Expression | None, n.Block | None]]
        join, ends, ways, chosen = self._join(node), [], set[str](), flow
        if isinstance(node, n.If):
            arms = [*node.branches, (None, node.otherwise)]
        else:
            arms = [(None if at else node.selector, case.body) for at, case in enumerate(node.cases)]
            self._joins["break"].append(join)
        for condition, block in arms:
            if condition is not None:
                chosen = _Vertex(self._value(condition, chosen), branch=condition)
            before = {variable: self._held[variable] for variable in join.values if variable in self._held}
            end, more = self._block(block, chosen) if block else (chosen, _NEXT)
            if "next" in more:
                self._arrive(join)
            self._held.update(before)
            ends.append(end)
            ways |= more
        if isinstance(node, n.Switch):
            self._joins["break"].pop()
        self._leave(join)
        ways = ways - {"break"} | join.ways if isinstance(node, n.Switch) else ways
        return flow if ways == _NEXT else _Vertex(*ends), frozenset(ways)

    def _loop(self, node: n.Loop, flow: _Vertex) -> tuple[_Vertex, frozenset[str]]:
        if node.initial:
            self._statement(node.initial, flow)
        again = self._join(node)
        broken, continued = (_Join({variable: _Vertex() for variable in again.values}) for _ in range(2))
        self._arrive(again)
        self._leave(again)
        self._joins["break"].append(broken)
        self._joins["continue"].append(continued)
        inside = head = self.heads[node] = _Vertex(flow)
        if node.condition:
            inside = _Vertex(self._value(node.condition, head), branch=node.condition)
            self._arrive(broken)
        inside, ways = self._block(node.body, inside)
        if "next" in ways:
            self._arrive(continued)
        if continued.ways:
            self._leave(continued)
            inside = self._statement(node.continuing or node.update, inside)[0]
            self._arrive(again)
            head.edges.append(inside)
        self._joins["break"].pop()
        self._joins["continue"].pop()
        self._leave(broken)
        return inside if "return" in ways else flow, ways & {"return"} | broken.ways


def _is_uniform_input(parameter: n.Declaration, module: Module) -> bool:
    parts = module.declarations[parameter.type.name].members if isinstance(parameter.type, Struct) else [parameter]
    return all(part.builtin in _UNIFORM_INPUTS for part in parts)


class Uniformity:
    """`divergence` is the first barrier that not every thread may reach.

    A barrier depends on how often the `tied` loops run, so nothing that differs between threads may end them. In the
    `together` ones among them, all threads of a workgroup are sure to begin each round together.
    """

    def __init__(self, module: Module) -> None:
        self.divergence: Divergence | None = None
        self.tied: set[n.Loop] = set()
        self.together: set[n.Loop] = set()
        if not has_barrier(module.file.items):
            return
        graphs: dict[n.Function, _Graph] = {}
        for function in module.functions():
            graphs[function] = _Graph(function, module, graphs)
            self.divergence = self.divergence or graphs[function].divergence()
        needed: set[n.Function | None] = set()  # those whose results a barrier depends on
        for function, graph in reversed(graphs.items()):
            own = _reach(graph.required)
            found = _reach([*graph.required, *graph.outputs]) if function in needed else own
            needed.update(vertex.callee for vertex in found)
            self.tied.update(loop for loop, head in graph.heads.items() if head in found)
            self.together.update(loop for loop, head in graph.heads.items() if head in own)


def has_barrier(items: Iterable[n.Node]) -> bool:
    return any(call.builtin in builtins.BARRIERS for item in items for call in item.find(n.Call))


uniformity = lru_cache(maxsize=32)(Uniformity)
