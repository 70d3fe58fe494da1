"""A shader, read whole: its tree with names resolved and types inferred."""

from collections.abc import Mapping
from functools import cached_property, lru_cache

from ..syntax import nodes as n
from ..syntax.parser import parse
from .constants import Overrides
from .inference import infer
from .scopes import in_order, resolve
from .types import Struct


class Module:
    """A file, which may use the declarations of a `library`."""

    def __init__(self, source: str, library: "Module | None" = None) -> None:
        self.file, self.library = parse(source), library
        own = {item.name: item for item in self.file.items if isinstance(item, n.Declaration)}
        self.declarations: dict[str, n.Declaration] = {**(library.declarations if library else {}), **own}
        self._needs: dict[n.Declaration, dict[n.Declaration, None]] = {
            **(library._needs if library else {}),
            **resolve(self.file, self.declarations),
        }
        self.ordered = in_order(self._needs, self._needs)
        self._reached: dict[n.Declaration, list[n.Declaration]] = {}
        for item in (*self.ordered, *(item for item in self.file.items if isinstance(item, n.Evaluation))):
            if item.file is self.file:
                infer(item)

    @property
    def files(self) -> list[n.File]:
        return [self.file, *(self.library.files if self.library else ())]

    @cached_property
    def directives(self) -> list[n.Directive]:
        return [item for item in self.file.items if isinstance(item, n.Directive)]

    @cached_property
    def entry_points(self) -> dict[str, n.Function]:
        return {name: item for name, item in self.declarations.items() if isinstance(item, n.Function) and item.stage}

    @cached_property
    def structs(self) -> dict[str, Struct]:
        """Those whose layout is known."""
        return {name: item.type for name, item in self.declarations.items() if item.kind == "struct" and item.type}

    def reached(self, root: n.Declaration) -> list[n.Declaration]:
        """`root` and the module-scope declarations that it uses, directly or not, each after those that it needs."""
        if root not in self._reached:
            self._reached[root] = in_order([root], self._needs)
        return self._reached[root]

    def functions(self, root: n.Function | None = None) -> list[n.Function]:
        """The functions that `root` reaches, or all of them, each after those that it calls."""
        return [item for item in (self.reached(root) if root else self.ordered) if isinstance(item, n.Function)]

    def with_overrides(self, constants: Mapping[str, float]) -> Overrides:
        return Overrides([item for item in self.ordered if item.kind == "override"], constants)


read = lru_cache(maxsize=128)(Module)
