"""A descriptor's content as a hashable value: defaults filled in, labels left out."""

from typing import Any

from ...spec.descriptors import Fields
from .handle import Handle


class Frozen(tuple[tuple[str, Any], ...]):
    """A dict, as its sorted items."""


def freeze(value: object) -> Any:
    if isinstance(value, Fields):
        items = ((key, value[key]) for key in sorted(value.schema) if key != "label")
        return Frozen((key, freeze(item)) for key, item in items if item is not None)
    if isinstance(value, dict):
        return Frozen((key, freeze(item)) for key, item in sorted(value.items()))
    if isinstance(value, tuple):
        return tuple(map(freeze, value))
    return value._key if isinstance(value, Handle) else value  # type: ignore[attr-defined]


def thaw(value: object) -> Any:
    """A frozen value as JSON data."""
    if isinstance(value, Frozen):
        return {key: thaw(item) for key, item in value}
    return [thaw(item) for item in value] if isinstance(value, tuple) else value
