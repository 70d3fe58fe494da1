"""Dataclasses as plain data and back, checked against their annotations."""

import hashlib
import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from .aliases import FilePath
from .errors import brief, invalid
from .storage import load_json, save_text

T = TypeVar("T")
MAX_BYTES = 256 << 20


def _plain(value: Any) -> Any:
    return value.tolist() if isinstance(value, (np.ndarray, np.generic)) else dict(value)


def _array(_: type, value: object) -> Any:
    if not isinstance(value, list) or not set(map(type, value)) <= {int, float}:
        raise TypeError("Expected a list of numbers")
    return np.array(value, "f8")


def to_data(value: object) -> Any:
    import msgspec

    return msgspec.to_builtins(value, enc_hook=_plain)


def canonical(value: object) -> str:
    return json.dumps(to_data(value), sort_keys=True, separators=(",", ":"))


def digest(value: object) -> str:
    """The SHA-256 of bytes, of an array's bytes, or else of a value's JSON."""
    data = value.tobytes() if isinstance(value, np.ndarray) else value
    return hashlib.sha256(data if isinstance(data, bytes) else canonical(data).encode()).hexdigest()


def from_data(kind: type[T], data: object, doing: str) -> T:
    import msgspec

    expected = f"the fields of a {kind.__name__}"
    try:
        value = msgspec.convert(data, kind, dec_hook=_array)
        same = json.loads(canonical(value)) == data
    except (msgspec.ValidationError, OverflowError, RecursionError) as error:
        raise invalid(doing, expected, str(error)) from None
    if not same:
        raise invalid(doing, expected, "a key is missing or unknown, or a number is not finite")
    return value


def save_record(path: FilePath, format: str, version: int, value: object) -> None:
    document = {"format": format, "version": version, "kind": type(value).__name__, "data": to_data(value)}
    save_text(path, json.dumps(document, separators=(",", ":")))


def load_record(
    path: FilePath, format: str, version: int, *kinds: type, upgrades: Mapping[int, Callable[[Any], Any]] = {}
) -> Any:
    try:
        file = Path(path).expanduser()
    except TypeError:
        raise invalid(f"reading a {format} file", "a path", f"got {brief(path)}") from None
    document, doing = load_json(file, format, version, ("kind", "data"), MAX_BYTES, upgrades), f"reading {str(file)!r}"
    for kind in kinds:
        if kind.__name__ == document["kind"]:
            return from_data(kind, document["data"], doing)
    raise invalid(doing, f"one of {', '.join(kind.__name__ for kind in kinds)}", f"got {brief(document['kind'])}")
