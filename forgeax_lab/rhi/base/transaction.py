"""What a submit changes."""

from collections.abc import Callable
from typing import Any

from .handle import Handle


class Transaction:
    """Changes to handles that a submit would make. They take effect only if the whole submit is accepted."""

    def __init__(self) -> None:
        self._changes: dict[tuple[int, str], tuple[Handle, Any]] = {}
        self.notes: dict[int, Any] = {}
        self.afterwards: list[Callable[[], None]] = []

    def get(self, handle: Handle, name: str) -> Any:
        change = self._changes.get((handle._serial, name))
        return getattr(handle, name) if change is None else change[1]

    def set(self, handle: Handle, name: str, value: object) -> None:
        self._changes[handle._serial, name] = handle, value

    def commit(self) -> None:
        for (_, name), (handle, value) in self._changes.items():
            setattr(handle, name, value)
        for call in self.afterwards:
            call()
