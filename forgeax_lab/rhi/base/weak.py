"""A weak set that any thread may change while another reads it, which `weakref.WeakSet` does not allow."""

import weakref
from collections.abc import Iterator
from typing import Generic, TypeVar

T = TypeVar("T")


class Members(Generic[T]):
    __slots__ = ("_references",)

    def __init__(self) -> None:
        self._references: set[weakref.ref[T]] = set()

    def add(self, member: T) -> None:
        self._references.add(weakref.ref(member, self._references.discard))

    def discard(self, member: T) -> None:
        self._references.discard(weakref.ref(member))

    def __bool__(self) -> bool:
        return bool(self._references)

    def __iter__(self) -> Iterator[T]:
        return (member for reference in self._references.copy() if (member := reference()) is not None)
