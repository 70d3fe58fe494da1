"""A shader while passes rewrite it, and the result."""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import cache, lru_cache
from string import Template
from typing import Any, NamedTuple

from .edit import Detached, Edits, Part, Piece, SourceMap, between
from .link import packaged
from .semantics.builtins import PREDECLARED
from .semantics.module import Module
from .semantics.types import Inferred, Struct
from .syntax import nodes as n

PREFIX = "fx_"
_IDENTIFIER = re.compile(r"\w+")
_BUILTIN_TYPES = {"local_invocation_index": "u32", "position": "vec4f"}


class Site(NamedTuple):
    """A place that a report can name: an `Index`, or a `Loop` whose `budget` ran out or that was seen to be endless."""

    node: n.Node
    budget: int | None = None


class Lowered(NamedTuple):
    """`hidden` names the bindings that passes added, in the order of their numbers. A report's site counts from 1."""

    map: SourceMap
    hidden: tuple[str, ...]
    sites: tuple[Site, ...]
    renamed: Mapping[str, str]  # of the entry points and overrides, those whose names changed

    @property
    def code(self) -> str:
        return self.map.code


@cache
def _snippets() -> dict[str, Template]:
    """The paragraphs of snippets.wgsl, each under the first name that it declares."""
    text = re.sub(r" *//.*", "", packaged(__package__, "passes/snippets"))
    paragraphs = filter(
        None, (re.search(rf"[^\n].*?\b{PREFIX}([a-z_]+).*", part, re.DOTALL) for part in text.split("\n\n"))
    )
    return {found[1]: Template(found[0].rstrip()) for found in paragraphs}


class Editor:
    """With an `entry`, it keeps only the functions of that entry point, and hidden bindings go into `group`."""

    def __init__(self, module: Module, entry: n.Function | None, group: int) -> None:
        self.module, self.entry, self.edits = module, entry, Edits()
        self.functions = module.functions(entry)
        self.entries = [function for function in self.functions if function.stage]
        self.sites: list[Site] = []
        self.rolled: dict[n.Loop, Detached] = {}  # each unrolled loop as it was, for a copy that need not be fast
        self.respelled: dict[str, str] = {}  # the starts of types that a pass has changed, for the code that is added
        self._group, self._count, self._hidden = group, 0, list[str]()
        self._added: dict[str, list[Part]] = {}
        self._directives: dict[str, None] = {}
        self._inputs: dict[n.Function, dict[str, str]] = {}
        self._hoisted: dict[n.Loop, n.Node] = {}
        kept = set(self.functions)
        self._items: list[n.Node] = [
            item for item in module.ordered if not isinstance(item, n.Function) or item in kept
        ]
        self._items += [item for item in module.file.items if isinstance(item, n.Evaluation)]
        self._found: dict[type, list[Any]] = {}

    def find(self, kind: type[n.N]) -> list[n.N]:
        """The nodes of a kind, in all that the editor keeps."""
        if kind not in self._found:
            self._found[kind] = [node for item in self._items for node in item.find(kind)]
        return self._found[kind]

    def fresh(self, stem: str) -> str:
        self._count += 1
        return f"{PREFIX}{stem}_{self._count}"

    def declare(self, name: str, *parts: Part) -> str:
        """Add a declaration, unless that name has one already."""
        self._added.setdefault(name, list(parts))
        return name

    def has(self, name: str) -> bool:
        return name in self._added

    def snippet(self, name: str, type: Inferred = None, **values: object) -> str:
        """Add a paragraph of snippets.wgsl, and give its name. In one that is made for a `type`, that is `$T`."""
        suffix = "" if type is None else "_" + "_".join(_IDENTIFIER.findall(str(type)))
        if (full := PREFIX + name + suffix) not in self._added:
            self.declare(full, _snippets()[name].substitute(values, T=type, _=suffix))
        return full

    def hide(self, name: str, space: str, type: str) -> bool:
        """Declare the hidden binding `fx_<name>`. False if that was done before."""
        if is_new := name not in self._hidden:
            place = f"@group({self._group}) @binding({len(self._hidden)})"
            self._hidden.append(name)
            self.declare(PREFIX + name, f"{place} var<{space}> {PREFIX}{name}: {type};")
        return is_new

    def direct(self, directive: str) -> None:
        self._directives[directive] = None

    def site(self, node: n.Node, budget: int | None = None) -> str:
        self.sites.append(Site(node, budget))
        return f"{len(self.sites)}u"

    def inputs(self, entry: n.Function) -> Iterator[tuple[Part, dict[str | None, str]]]:
        """Each of an entry point's parameters, with its built-ins: for each, what selects it from the parameter."""
        for parameter in entry.members:
            if isinstance(parameter.type, Struct):
                members = self.module.declarations[parameter.type.name].members
                yield parameter.word, {member.builtin: f".{member.name}" for member in members}
            else:
                yield parameter.word, {parameter.builtin: ""}
        for builtin, name in self._inputs.get(entry, {}).items():
            yield name, {builtin: ""}

    def builtin(self, entry: n.Function, builtin: str) -> list[Part]:
        """An expression for a built-in input, at the start of an entry point. It gains a parameter if need be."""
        for name, selectors in self.inputs(entry):
            if builtin in selectors:
                return [name, selectors[builtin]]
        name = self._inputs.setdefault(entry, {})[builtin] = PREFIX + builtin
        self.edits.after(entry.opening, f"@builtin({builtin}) {name}: {_BUILTIN_TYPES.get(builtin, 'vec3u')}, ")
        return [name]

    def begin(self, function: n.Function, *parts: Part) -> None:
        """Run statements before a function's own, and before those of earlier passes."""
        self.edits.wrap(function.body, ["{ ", *parts, " "], [" }"])

    def hoist(self, loop: n.Loop) -> None:
        """Make the first part of a `for` a statement of its own, ahead of whatever is put round the loop."""
        if loop.initial is not None and loop not in self._hoisted:
            self._hoisted[loop] = loop.initial
            self.edits.replace(loop, "for (; ", loop.condition or "", "; ", loop.update or "", ") ", loop.body)

    def precede(self, statement: n.Node, *parts: Part) -> None:
        """Put statements before one. It must not be the last part of a `for`."""
        if isinstance(statement.parent, n.Loop):
            self.hoist(statement.parent)
        self.edits.before(statement, *parts)

    def finish(self) -> Lowered:
        for loop, initial in self._hoisted.items():
            self.edits.wrap(loop, ["{ ", initial, "; "], [" }"])
        kept = set(self.functions)
        for function in self.module.functions():
            if function not in kept:
                self.edits.replace(function, "\n" * function.text.count("\n"))
        parts: list[Part | n.Span] = [f"{directive} " for directive in self._directives]
        for file in self.module.files:
            parts += [*["\n"] * (file is not self.module.file), *between(n.Span(file, 0, len(file.source)), file.items)]
        parts += [part for declaration in self._added.values() for part in ("\n", *declaration)]
        pieces = list(self.edits.render(parts))
        if renamed := self._make_way(pieces):
            pieces = list(self.edits.render(parts))
        for old, new in self.respelled.items():
            pieces = [piece if piece.copied else piece._replace(text=piece.text.replace(old, new)) for piece in pieces]
        names = {item.name: name for item, name in renamed.items() if item.is_global}
        return Lowered(SourceMap(pieces), tuple(self._hidden), tuple(self.sites), names)

    def _make_way(self, pieces: list[Piece]) -> dict[n.Declaration, str]:
        """Rename the shader's declarations that would hide a name from the added code, such as its own `min`."""
        own = self.module.file
        suspects = [
            node
            for node in self.find(n.Declaration)
            if node.file is own and node.kind != "member"
            if node.name.startswith(PREFIX) or (node.name in PREDECLARED and node.kind != "struct")
        ]
        if not suspects:
            return {}
        added = (text for text, span, copied in pieces if not copied or (span and span.file is not own))
        taken = set(_IDENTIFIER.findall(" ".join(added)))
        renamed = {node: f"{node.name}_{self.fresh('own')}" for node in suspects if node.name in taken}
        for node, name in renamed.items():
            self.edits.replace(node.word, name)
        for use in self.find(n.Name):
            if use.target in renamed and not self.edits.is_replaced(use):
                self.edits.replace(use, renamed[use.target])
        return renamed


Pass = Callable[[Editor], None]


@lru_cache(maxsize=256)
def lower(module: Module, passes: tuple[Pass, ...], entry: str | None = None, group: int = 0) -> Lowered:
    """The module after these passes, or with `entry` only what that entry point needs of it."""
    editor = Editor(module, module.entry_points[entry] if entry else None, group)
    for rewrite in passes:
        rewrite(editor)
    return editor.finish()
