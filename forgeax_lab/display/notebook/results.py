"""Hold a cell's result without keeping the GPU memory in it alive."""

import dataclasses
import sys
import weakref
from collections import OrderedDict, defaultdict, deque
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain, islice
from types import MethodType, SimpleNamespace
from typing import Any

RELEASED = "forgeax_lab let go of this result to free GPU memory; give a result a name to keep it"
_DEPTH, _SEARCHED = 16, 20_000  # so that a huge result costs its cell little
_ATOMS = frozenset((int, float, bool, str, bytes, type(None)))
_VIEWS: tuple[type, ...] = (type({}.keys()), type({}.values()))

Build = Callable[[list[Any]], Any]


def _mapping(empty: Callable[[], Any], parts: list[Any]) -> Any:
    (made := empty()).update(zip(parts[::2], parts[1::2], strict=True))
    return made


def _instance(kind: type, parts: list[Any]) -> Any:
    made = kind.__new__(kind)  # type: ignore[call-overload]
    _mapping(partial(vars, made), parts)
    return made


def _opened(value: Any) -> tuple[list[Any], Build] | None:
    """A container's parts, and a function that makes an equal one from them."""
    kind = type(value)
    if kind in (tuple, list, set, frozenset):
        return list(value), kind
    if kind in _VIEWS:
        return list(value), list
    if kind is deque:
        return list(value), partial(deque, maxlen=value.maxlen)
    if isinstance(value, tuple) and hasattr(kind, "_make"):
        return list(value), kind._make
    if kind in (dict, OrderedDict, defaultdict):
        empty: Any = partial(kind, value.default_factory) if kind is defaultdict else kind
        return list(chain.from_iterable(value.items())), partial(_mapping, empty)
    if kind is SimpleNamespace or (dataclasses.is_dataclass(kind) and hasattr(value, "__dict__")):
        return list(chain.from_iterable(vars(value).items())), partial(_instance, kind)
    return None


def _holders(parts: list[Any], index: int) -> int:
    """How many references there are to `parts[index]`, besides that one."""
    probe = [object()]
    return sys.getrefcount(parts[index]) - sys.getrefcount(probe[0])


class Loosener:
    def __init__(self, holds_memory: Callable[[Any], bool]) -> None:
        self._holds_memory = holds_memory

    def _is_holder(self, value: Any) -> bool:
        return self._holds_memory(value.__self__ if type(value) is MethodType else value)

    def is_shared(self, parts: list[Any], index: int, known: int) -> bool:
        """Whether it is a container that has more holders than the `known` ones, so that a copy would free nothing."""
        return not self._holds_memory(parts[index]) and _holders(parts, index) > known

    def weakly(self, value: object, depth: int = _DEPTH) -> Callable[[], Any] | None:
        """A function that gives the value back, with `RELEASED` for whatever has died. None if it holds no memory."""
        if self._is_holder(value):
            reference = weakref.WeakMethod(value) if type(value) is MethodType else weakref.ref(value)
            return lambda: RELEASED if (alive := reference()) is None else alive
        if not depth or (opened := _opened(value)) is None:
            return None
        parts, build = opened
        loose = {
            index: get
            for index in _compound(parts)
            if not self.is_shared(parts, index, 1) and (get := self.weakly(parts[index], depth - 1))
        }
        for index in loose:
            parts[index] = None
        return (lambda: build([loose[n]() if n in loose else part for n, part in enumerate(parts)])) if loose else None

    def owners(self, value: object) -> set[int]:
        """The ids of the value and of everything in it that holds memory, or none if nothing does."""
        found, waiting, seen = set(), deque([value]), {id(value)}
        while waiting:
            if self._is_holder(part := waiting.popleft()):
                found.add(id(part.__self__ if type(part) is MethodType else part))
            elif len(seen) < _SEARCHED and (opened := _opened(part)):
                inner = {id(one := opened[0][n]): one for n in islice(_compound(opened[0]), _SEARCHED)}
                waiting += (inner[key] for key in inner.keys() - seen)
                seen |= inner.keys()
        return found and found | {id(value)}


def _compound(parts: list[Any]) -> Iterator[int]:
    if not _ATOMS.issuperset(map(type, parts)):
        yield from (index for index in range(len(parts)) if type(parts[index]) not in _ATOMS)
