"""Finds each use of an underscore name outside the top-level package that it belongs to."""

import ast
from collections import defaultdict
from fnmatch import fnmatchcase
from importlib.util import resolve_name
from pathlib import Path
from typing import NamedTuple

from mypy import nodes, types

_BY_STRING = {"getattr", "setattr", "hasattr", "delattr"}
_GETTERS = {"attrgetter", "methodcaller"}
_OF_NAMED_TUPLES = {"_asdict", "_field_defaults", "_fields", "_make", "_replace"}


class Crossing(NamedTuple):
    path: Path
    line: int
    name: str
    user: str
    owner: str


def is_private(name):
    return name.startswith("_") and not name.endswith("__") and name not in {"_", *_OF_NAMED_TUPLES}


def _defined(table, prefix):
    """What a module or a class defines itself, and does not import."""
    return {name: node for name, entry in table.items() if (node := entry.node) and node.fullname == f"{prefix}.{name}"}


def _classes(table, prefix):
    """Nested ones too. mypy lists a function's classes with its module's."""
    for node in _defined(table, prefix).values():
        if isinstance(node, nodes.TypeInfo):
            yield node
            yield from _classes(node.names, node.fullname)


def _text(node):
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else ""


def _attributes(node):
    """The attributes that a piece of syntax names, each with the expression that it is taken from, if there is one."""
    match node:
        case ast.Attribute():
            yield node.attr, node.value
        case ast.Call(func=ast.Name(id=called) | ast.Attribute(attr=called), args=arguments):
            if called in _BY_STRING and len(arguments) > 1:
                yield _text(arguments[1]), arguments[0]
            elif called in _GETTERS:
                yield from ((name, None) for argument in arguments for name in _text(argument).split("."))
        case ast.Subscript(value=ast.Call(func=ast.Name(id="vars"), args=[of]) | ast.Attribute(of, "__dict__")):
            yield _text(node.slice), of
        case ast.MatchClass():
            yield from ((name, node.cls) for name in node.kwd_attrs)


def _imported(node, module):
    """The full names that a statement imports."""
    if isinstance(node, ast.Import):
        return [alias.name for alias in node.names]
    if isinstance(node, ast.ImportFrom):
        parent = module.name if module.path.stem == "__init__" else module.name.rpartition(".")[0]
        origin = resolve_name("." * node.level + (node.module or ""), parent)
        return [f"{origin}.{alias.name}" for alias in node.names]
    return []


class _Owners:
    """Which packages a name belongs to. A library's name belongs to none."""

    def __init__(self, modules):
        self._root, self._by_name = modules[0].name.partition(".")[0], defaultdict(set)
        for module in modules:
            for info in _classes(module.tree.names, module.name):
                for name in () if info.is_protocol else info.names:
                    self._by_name[name] |= self.in_class(info, name)

    def of_module(self, fullname):
        root, *inside = fullname.split(".")
        return {inside[0] if inside else root} if root == self._root else set()

    def in_class(self, info, name):
        """The first class to define a name owns it. A protocol only describes the classes of others."""
        definers = [base for base in info.mro if name in base.names and not base.is_protocol]
        firsts = [base for base in definers if not any(above in definers for above in base.mro[1:])]
        return {package for base in firsts for package in self.of_module(base.module_name)} if firsts else None

    def on(self, meaning, name, user):
        """The owners of this attribute of a module or of a value of this type."""
        match meaning:
            case nodes.MypyFile():
                return self.of_module(meaning.fullname)
            case types.UnionType():
                return set().union(*(self._on_type(item, name, user) for item in meaning.relevant_items()))
            case types.NoneType():
                return set()
            case types.TypeType():
                return self._on_type(meaning.item, name, user)
            case types.TypeVarType():
                return self._on_type(meaning.upper_bound, name, user)
            case types.TupleType():
                return self._on_type(meaning.partial_fallback, name, user)
            case types.FunctionLike() if meaning.is_type_obj():
                return self._on_type(types.Instance(meaning.type_object(), []), name, user)
            case types.Instance() if (found := self.in_class(meaning.type, name)) is not None:
                return found
            case types.Instance() if meaning.type.fallback_to_any:  # it has a base in a library without types
                return set()
            case types.Instance() if meaning.type.fullname == "types.ModuleType":
                return set()
            case types.AnyType() if meaning.missing_import_name:
                return set()
        # The type says nothing, so the name decides.
        return set() if user in self._by_name[name] else self._by_name[name]

    def _on_type(self, kind, name, user):
        return self.on(types.get_proper_type(kind), name, user)


def _uses(module, owners, user):
    for node in ast.walk(module.syntax):
        for name, subject in _attributes(node):
            if is_private(name):
                yield node.lineno, name, owners.on(subject and module.meaning(subject), name, user)
        for fullname in _imported(node, module):
            for name in filter(is_private, fullname.split(".")):
                yield node.lineno, name, owners.of_module(fullname)
    for info in _classes(module.tree.names, module.name):
        for name in filter(is_private, info.names):
            yield max(info.names[name].node.line, info.line), name, owners.in_class(info, name) or set()


def crossings(modules):
    owners, found = _Owners(modules), set()
    for module in modules:
        (user,) = owners.of_module(module.name)
        for line, name, packages in _uses(module, owners, user):
            found |= {Crossing(module.path, line, name, user, owner) for owner in packages - {user}}
    return sorted(found)


def complaints(modules, allowed):
    """Each crossing that is not allowed, and each entry of `allowed` that nothing needs."""
    needed = set()
    for path, line, name, user, owner in crossings(modules):
        entries = {entry for entry in allowed if fnmatchcase(name, entry.name) and fnmatchcase(user, entry.user)}
        needed |= entries
        if not entries:
            yield f"{path}:{line}: {name} belongs to {owner}"
    yield from (f"{entry.name} is allowed in {entry.user}, but not used" for entry in allowed if entry not in needed)
