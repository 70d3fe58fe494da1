"""Check callers' descriptors and arguments against the kinds in `spec.descriptors`."""

import inspect
import operator
from collections.abc import Callable, Mapping
from enum import IntFlag, StrEnum
from functools import cache, reduce
from numbers import Real
from typing import Any, TypeAlias, TypeVar

import numpy as np

from ...spec import descriptors as d
from ...spec.aliases import Field
from ...spec.descriptors import REQUIRED, FieldKind, Fields, Many, Ref, Schema
from ...spec.errors import RhiError, brief, invalid, suggest
from .handle import own
from .runtime import Runtime

F = TypeVar("F", bound=Callable[..., Any])
Owner: TypeAlias = Any  # the `Runtime` whose handles a value may hold, or None where its kind has none
Parser = Callable[[Owner, Field], Field]  # it gives the clean value
_FLOAT32_MAX = float(np.finfo("f4").max)


class _Misfit(Exception):
    """A value is not of its kind. Callers add to `path` as it travels out, so success formats nothing."""

    def __init__(self, expected: str, got: str, handle: tuple[Any, str] | None = None) -> None:
        self.expected, self.got, self.handle, self.path = expected, got, handle, ""


def _inside(step: str | int, parser: Parser, core: Owner, value: object) -> Any:
    try:
        return parser(core, value)
    except _Misfit as misfit:
        misfit.path = (f"[{step}]" if isinstance(step, int) else f".{step}") + misfit.path
        raise


def _integer(low: int, high: int) -> Parser:
    def parse(_: object, value: Field) -> int:
        if value.__class__ is int and low <= value <= high:
            return value
        try:
            number = operator.index(value)
        except TypeError:
            cure = "; use // or int()" if isinstance(value, float) else ""
            raise _Misfit("an integer", brief(value) + cure) from None
        if not low <= number <= high:
            raise _Misfit(f"an integer from {low} to {high}", brief(number))
        return int(number)

    return parse


def _real(_: object, value: Field) -> float:
    if not isinstance(value, (float, int, Real, np.bool_)) or not abs(value) <= _FLOAT32_MAX:  # type: ignore[operator]
        raise _Misfit("a finite number", brief(value))
    return float(value)


def _bool(_: object, value: object) -> bool:
    if not isinstance(value, (int, np.bool_)) or value not in (0, 1):
        raise _Misfit("True or False", brief(value))
    return bool(value)


def _text(_: object, value: object) -> str:
    if not isinstance(value, str):
        raise _Misfit("a str", brief(value))
    if "\0" in value or not (value.isascii() or value.encode(errors="replace").decode() == value):
        raise _Misfit("text with no NUL character or lone surrogate", brief(value))
    return str(value)


def _vector(names: tuple[str, ...], item: Parser, least: int, default: float) -> Parser:
    """Numbers that come as a sequence or by name, such as an extent."""

    def parse(core: Owner, value: object) -> tuple[Any, ...]:
        values = value
        if not isinstance(value, (tuple, list)) and isinstance(value, Mapping):
            if value.keys() <= set(names) and all(value.get(name) is not None for name in names[:least]):
                values = [default if value.get(name) is None else value[name] for name in names]
        elif isinstance(value, np.ndarray) and value.ndim == 1:
            values = value.tolist()
        if not isinstance(values, (tuple, list)) or not least <= len(values) <= len(names):
            raise _Misfit(
                f"({', '.join(names)})", f"keys {list(value)}" if isinstance(value, Mapping) else brief(value)
            )
        return (*[_inside(i, item, core, v) for i, v in enumerate(values)], *[default] * (len(names) - len(values)))

    return parse


def _constants(core: Owner, value: object) -> dict[str, float]:
    if not isinstance(value, Mapping):
        raise _Misfit("a dict of override names and numbers", brief(value))
    return {str(key): _inside(str(key), _real, core, number) for key, number in value.items()}


def _choice(words: tuple[str, ...]) -> Parser:
    known = {word: word for word in words}

    def parse(_: object, value: object) -> str:
        if not isinstance(value, str) or value not in known:
            listed = f"one of {', '.join(words)}" if len(words) <= 8 else "a name that WebGPU knows"
            raise _Misfit(listed, f"{brief(value)}; {suggest(brief(value).strip(chr(39)), words)}")
        return known[value]

    return parse


def _flags(kind: type[IntFlag]) -> Parser:
    members = {name: int(flag) for name, flag in kind.__members__.items()}
    every, expected = reduce(operator.or_, members.values()), f"{kind.__name__} flags"

    def parse(_: object, value: object) -> int:
        if isinstance(value, str):
            names = [name.strip() for name in value.split("|")]
            for name in names:
                if name not in members:
                    raise _Misfit(expected, f"{brief(name)}; {suggest(name, members)}")
            return reduce(operator.or_, (members[name] for name in names))
        if isinstance(value, IntFlag) and not isinstance(value, kind):
            raise _Misfit(expected, f"{type(value).__name__} flags")
        if not isinstance(value, (int, np.integer)) or int(value) & ~every:
            raise _Misfit(expected, f"{brief(value)}, which is not made of {', '.join(members)}")
        return int(value)

    return parse


def _reference(kind: str) -> Parser:
    def parse(core: Runtime, value: Field) -> Any:
        if kind == "TextureView" and getattr(value, "_kind", None) == "Texture":  # it stands for its default view
            value = value.create_view()
        try:
            return own(core, value, kind, "", "")
        except RhiError:
            raise _Misfit("", "", (value, kind)) from None

    return parse


def _many(kind: Many) -> Parser:
    item = _parser(kind.kind)

    def parse(core: Owner, value: object) -> tuple[Any, ...]:
        if not isinstance(value, (list, tuple, set, frozenset)):
            raise _Misfit("a list", f"{brief(value)}; put it in [ ]")
        items = [None if v is None and kind.holes else _inside(i, item, core, v) for i, v in enumerate(value)]
        while kind.trims and items and items[-1] is None:
            items.pop()
        return tuple(items)

    return parse


def _record(schema: Schema) -> Parser:
    parsers = {key: _parser(kind) for key, (kind, _) in schema.items()}
    required = [key for key, (_, default) in schema.items() if default is REQUIRED]

    def parse(core: Owner, value: object) -> Fields:
        if not isinstance(value, (dict, Mapping)):
            raise _Misfit(f"a dict with the keys {', '.join(schema)}", brief(value))
        parsed = Fields()
        parsed.schema = schema
        for key, item in value.items():
            if key not in parsers:
                raise _Misfit(f"only the keys {', '.join(schema)}", f"{brief(key)}; {suggest(key, schema)}")
            if item is not None:
                parsed[key] = _inside(key, parsers[key], core, item)
        for key in required:
            if key not in parsed:
                misfit = _Misfit("a value", "None" if key in value else "none: the key is missing")
                misfit.path = f".{key}"
                raise misfit
        return parsed

    return parse


_u32 = _integer(0, 2**32 - 1)
_WORDS: dict[str, Parser] = {
    d.U32: _u32,
    d.I32: _integer(-(2**31), 2**31 - 1),
    d.U64: _integer(0, 2**63 - 1),
    d.REAL: _real,
    d.BOOL: _bool,
    d.TEXT: _text,
    d.EXTENT: _vector(("width", "height", "depth_or_array_layers"), _u32, 1, 1),
    d.ORIGIN: _vector(("x", "y", "z"), _u32, 0, 0),
    d.COLOR: _vector(("r", "g", "b", "a"), _real, 4, 0.0),
    d.CONSTANTS: _constants,
    d.ANY: lambda _, value: value,
}


@cache
def _parser(kind: Any) -> Parser:
    if isinstance(kind, Schema):
        return _record(kind)
    if isinstance(kind, Many):
        return _many(kind)
    if isinstance(kind, Ref):
        return _reference(kind.kind)
    if isinstance(kind, str):
        return _WORDS[kind]
    if isinstance(kind, tuple) or issubclass(kind, StrEnum):
        return _choice(tuple(map(str, kind)))
    return _flags(kind)


def parse(kind: FieldKind, value: object, doing: str, path: str = "", core: Runtime | None = None) -> Any:
    """`value` as clean data of its kind. `path` is its name in an error, and `core` the device of any handles."""
    try:
        return _parser(kind)(core, value)
    except _Misfit as misfit:
        failure = misfit
    path = (path + failure.path).lstrip(".")
    if failure.handle is not None and core is not None:
        own(core, *failure.handle, doing, path)
    raise invalid(doing, failure.expected + (f" for {path}" if path else ""), f"got {failure.got}", path=path)


def takes(schema: Schema) -> Callable[[F], F]:
    """Show a schema's keys as the signature of a function that takes `**descriptor`, for Tab and Shift-Tab."""

    def describe(function: F) -> F:
        signature = inspect.signature(function)
        kept = [p for p in signature.parameters.values() if p.kind is not p.VAR_KEYWORD]
        for key, (_, default) in schema.items():
            shown = signature.empty if default is REQUIRED else None if isinstance(default, dict) else default
            kept.append(inspect.Parameter(key, inspect.Parameter.KEYWORD_ONLY, default=shown))
        function.__signature__ = signature.replace(parameters=kept)  # type: ignore[attr-defined]
        return function

    return describe


class Rules:
    """The checks of one creation call, where formatting a message that is not needed costs nothing that matters."""

    def __init__(self, core: Runtime, what: str, descriptor: Mapping[str, Any], verb: str = "creating") -> None:
        label = descriptor.get("label")
        self.core = core
        self.doing = f"{verb} {what}" + (f" {brief(label)}" if label else "")
        core.check(self.doing)

    def parse(self, kind: FieldKind, value: object, path: str = "") -> Any:
        return parse(kind, value, self.doing, path, self.core)

    def need(self, holds: object, expected: str, hint: str) -> None:
        if not holds:
            raise invalid(self.doing, expected, hint)

    def within(self, value: int, limit: str, what: str) -> None:
        if value > (most := self.core.limits[limit]):
            hint = f"got {value}; use less, or ask request_device(required_limits=...) for more if the adapter has it"
            raise RhiError("limit-exceeded", self.doing, f"{what} <= {most} ({limit})", hint, limit=limit, value=value)

    def feature(self, name: str | None, what: str) -> None:
        if name is not None and name not in self.core.features:
            hint = f"{what} needs it; see adapter.features, and ask request_device(required_features=[{name!r}])"
            raise RhiError("feature-not-enabled", self.doing, f"the feature {name}", hint, feature=name)
