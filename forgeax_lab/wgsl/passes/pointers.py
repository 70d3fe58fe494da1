"""Give a function a copy of its own for each kind of pointer that naga cannot pass to it.

naga panics on a pointer to a member or an element, and refuses one into a buffer or workgroup memory, and a storage
texture too. The copy takes the whole variable, or names it, and takes the indices; then it forms the pointer itself.
"""

from collections.abc import Mapping
from typing import NamedTuple

from ...spec.errors import RhiError
from ..edit import Copy, Edits, Part, joined
from ..editor import Editor
from ..semantics import types as t
from ..semantics.inference import whole_type
from ..semantics.mistakes import mistake_in
from ..semantics.places import is_pointer_let, path_of
from ..syntax import nodes as n
from .flags import MEMBER, is_boxed

_MOST_COPIES = 4096


class _Shape(NamedTuple):
    """`root` is a module-scope variable, or the type of a pointer to a whole variable. An index is a step of None."""

    root: n.Declaration | t.Pointer
    steps: tuple[str | None, ...] = ()

    @property
    def is_passable(self) -> bool:
        root = self.root
        return not self.steps and root.space in ("function", "private")


class _Place(NamedTuple):
    """A shape, with the expressions for its root pointer, if it has one, and for its indices."""

    shape: _Shape
    arguments: tuple[list[Part], ...]


def _is_storage_texture(type: object) -> bool:
    return isinstance(type, t.Opaque) and type.name.startswith("texture_storage")


def _is_reference(type: object) -> bool:
    return isinstance(type, t.Pointer) or _is_storage_texture(type)


def _is_refused(function: n.Function) -> bool:
    types = [parameter.type for parameter in function.members]
    return any(_is_reference(type) and getattr(type, "space", "") not in ("function", "private") for type in types)


class _Copier:
    def __init__(self, editor: Editor) -> None:
        self._editor = editor
        self._names: dict[tuple[n.Function, tuple[_Shape | None, ...]], str] = {}
        self._waiting: list[tuple[n.Function, tuple[_Shape | None, ...]]] = []
        self._kept: dict[n.Node, str] = {}  # the names under which a `let` has kept its root and its indices

    def run(self) -> None:
        for function in self._editor.functions:
            if _is_refused(function):
                self._editor.edits.replace(function, "\n" * function.text.count("\n"))
            else:
                self._redirect(function, {}, self._editor.edits)
        while self._waiting:
            self._copy(*self._waiting.pop())

    def _keep(self, let: n.Declaration) -> None:
        """Have a `let` of a pointer keep what it was formed from, which may change or be hidden before it is passed."""
        path = let.initial and path_of(let.initial)
        if not path or path.name in self._kept:
            return
        editor, lets = self._editor, list[Part]()
        self._kept[path.name] = root = editor.fresh("root")
        if path.name.target and not path.name.target.is_global and not is_pointer_let(path.name.target):
            lets += [f"let {root} = ", "&" * bool(path.name.space), path.name.target.word, "; "]
        for step in path.steps:
            if isinstance(step, n.Index):
                self._kept[step] = name = editor.fresh("at")
                lets += [f"let {name} = ", step.index, "; "]
                if step.index.stage == n.RUNTIME:
                    editor.edits.replace(step, step.base, f"[{name}]")
        editor.precede(let, *lets)

    def _place(
        self, argument: n.Expression, given: Mapping[n.Declaration, _Place]
    ) -> tuple[_Shape, list[n.Index], n.Name] | None:
        """Its shape, the indices in it, and the name of its root."""
        steps: list[n.Index | n.Access] = []
        while (path := path_of(argument)) and (root := path.name.target) is not None:
            steps[:0] = path.steps
            if root.initial is not None and is_pointer_let(root):
                argument = root.initial
                continue
            whole = root if root.is_global else t.Pointer("function", root.type) if root.kind == "var" else root.type
            start = given[root].shape if root in given else _Shape(whole)
            added = tuple(name for step in steps for name in self._names_of(step))
            return _Shape(start.root, start.steps + added), [s for s in steps if isinstance(s, n.Index)], path.name
        return None

    def _names_of(self, step: n.Index | n.Access) -> tuple[str | None, ...]:
        if isinstance(step, n.Access):
            return (step.member,)
        return (None, MEMBER) if is_boxed(self._editor, whole_type(step)) else (None,)

    def _arguments(self, argument: n.Expression, given: Mapping[n.Declaration, _Place]) -> list[list[Part]]:
        """What a copy takes in place of this pointer."""
        place = self._place(argument, given)
        assert place is not None
        _, indices, name = place
        for node in (*indices, name):
            if not argument.holds(node):
                self._keep(next(node.around(n.Declaration)))
        root: list[Part] = ["&" * bool(name.space), name] if argument.holds(name) else [self._kept[name]]
        target = name.target
        assert target is not None
        found = [*given[target].arguments] if target in given else [] if target.is_global else [root]
        return found + [["u32(", step.index if argument.holds(step) else self._kept[step], ")"] for step in indices]

    def _redirect(self, function: n.Function, given: Mapping[n.Declaration, _Place], edits: Edits) -> None:
        for call in function.find(n.Call):
            callee = call.function
            if (
                callee is None
                or not any(_is_reference(argument.type) for argument in call.arguments)
                or mistake_in(call)
            ):
                continue
            places = [self._place(a, given) if _is_reference(a.type) else None for a in call.arguments]
            shapes = tuple(place[0] if place and not place[0].is_passable else None for place in places)
            if not any(shapes):
                if edits is not self._editor.edits:  # the original may have needed a copy here
                    edits.replace(call, call.callee, "(", *joined([argument] for argument in call.arguments), ")")
                continue
            arguments = [
                parts
                for argument, shape in zip(call.arguments, shapes, strict=True)
                for parts in (self._arguments(argument, given) if shape else [[argument]])
            ]
            edits.replace(call, self._name(callee, shapes), "(", *joined(arguments), ")")

    def _name(self, function: n.Function, shapes: tuple[_Shape | None, ...]) -> str:
        if (function, shapes) not in self._names:
            if len(self._names) == _MOST_COPIES:
                expected = f"at most {_MOST_COPIES} ways of passing pointers to functions"
                raise RhiError("limit-exceeded", "compiling a shader", expected, "pass values or whole variables")
            self._names[function, shapes] = self._editor.fresh("copy")
            self._waiting.append((function, shapes))
        return self._names[function, shapes]

    def _copy(self, function: n.Function, shapes: tuple[_Shape | None, ...]) -> None:
        editor, given = self._editor, dict[n.Declaration, _Place]()
        parameters: list[list[Part]] = []
        formed: list[Part] = []
        named: list[Part] = []

        def take(type: Part) -> str:
            parameters.append([name := editor.fresh("given"), ": ", type])
            return name

        for parameter, shape in zip(function.members, shapes, strict=True):
            if shape is None:
                value = take(parameter.declared or "")
            else:
                taken = [] if isinstance(shape.root, n.Declaration) else [take(str(shape.root))]
                place: list[Part] = [shape.root.word if isinstance(shape.root, n.Declaration) else f"(*{taken[0]})"]
                for step in shape.steps:
                    taken += [] if step else [take("u32")]
                    place.append(f".{step}" if step else f"[{taken[-1]}]")
                given[parameter], value = _Place(shape, tuple([name] for name in taken)), editor.fresh("formed")
                formed += [f"let {value} = ", "&" * isinstance(parameter.type, t.Pointer), *place, "; "]
            named += ["let ", parameter.word, f" = {value}; "]
        edits, name = Edits(), self._names[function, shapes]
        self._redirect(function, given, edits)
        result: list[Part] = [" -> ", function.declared] if function.declared else []
        body: list[Part] = [" { ", *formed, *named, Copy(function.body, edits), " }"]
        editor.declare(name, f"fn {name}(", *joined(parameters), ")", *result, *body)


def pass_pointers(editor: Editor) -> None:
    if any(_is_reference(parameter.type) for function in editor.functions for parameter in function.members):
        _Copier(editor).run()
