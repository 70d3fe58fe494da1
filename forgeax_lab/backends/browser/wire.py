"""Descriptors and commands as the JSON that the page passes to WebGPU. {"$": n} is the page's n-th object."""

import itertools
import re
from collections import deque
from collections.abc import Sequence
from functools import cache
from typing import Any

from ...spec import commands as op
from ...spec.commands import Command
from ...spec.descriptors import Fields

_ids = itertools.count(1)
_OMITTED = ("compilation_hints", "swizzle")


class Remote:
    """An object in the page, which is released when this is dropped. It keeps alive the ones that it `needs`."""

    __slots__ = ("_released", "mapping", "needs", "number", "reference")

    def __init__(self, released: deque[int], needs: "list[Remote] | None" = None) -> None:
        self._released, self.number, self.needs = released, next(_ids), [] if needs is None else needs
        self.reference = {"$": self.number}
        self.mapping: tuple[int, bytearray, bool] | None = None  # a buffer's: the offset, the bytes, whether to write

    def __del__(self) -> None:
        self._released.append(self.number)


@cache
def camel(name: str) -> str:
    return re.sub(r"_(.)", lambda match: match[1].upper(), name)


def plain(value: object, needs: list[Remote]) -> Any:
    if value.__class__ in (int, str, float, bool) or value is None:
        return value
    if isinstance(value, dict):
        return {
            camel(key): item if key == "constants" else plain(item, needs)
            for key, item in value.items()
            if item is not None and key not in _OMITTED
        }
    if isinstance(value, (tuple, list)):
        return [plain(item, needs) for item in value]
    if isinstance(remote := getattr(value, "_raw", value), Remote):
        needs.append(remote)
        return remote.reference
    return value


def descriptor(kind: str, fields: Fields, needs: list[Remote]) -> dict[str, Any]:
    """Absent fields stay absent, except where WebGPU requires one that has a default here."""
    given = dict(fields)
    if kind == "bind_group":
        given["entries"] = [
            {**e, "resource": {"buffer": e["resource"]}} if hasattr(e["resource"], "map_state") else e
            for e in given["entries"]
        ]
    elif kind == "render_pipeline" and (depth := given.get("depth_stencil")) and depth["format"].startswith("depth"):
        given["depth_stencil"] = {**depth, **{key: depth[key] for key in ("depth_write_enabled", "depth_compare")}}
    return plain(given, needs)


def commands(given: Sequence[Command], needs: list[Remote]) -> list[Any]:
    """Each is the name of a WebGPU method and its arguments."""
    return [
        (camel(c[0]), *(c[1:] if c[0] in op.ONLY_NUMBERS else [plain(item, needs) for item in c[1:]])) for c in given
    ]
