"""A file's bytes, and the numbers in its text."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...spec.errors import RhiError

MAX_BYTES = 2 << 30
MAX_ITEMS = 1 << 27  # vertices and indices that a file may expand to


class Malformed(Exception):
    """What is wrong with a file. `load_mesh` adds its name."""


def within(count: int, most: int, what: str) -> None:
    if count > most:
        raise RhiError("limit-exceeded", "loading a mesh", f"at most {most:,} {what}", f"it has {count:,}")


def file_bytes(path: Path) -> bytes:
    try:
        if not path.is_file():
            raise Malformed(f"there is no file {str(path)!r}")
        within(path.stat().st_size, MAX_BYTES, "bytes")
        if not (data := path.read_bytes()):
            raise Malformed(f"{str(path)!r} is empty; is it cut short?")
        return data
    except (OSError, ValueError) as error:
        raise Malformed(f"{str(path)!r} cannot be read: {error}") from None


def name_of(text: bytes) -> str:
    return text.decode(errors="replace").strip()


def word_starts(text: bytes) -> NDArray[np.intp]:
    solid = np.frombuffer(b" " + text, np.uint8) > 32
    return np.flatnonzero(solid[1:] > solid[:-1])


def numbers(text: bytes, dtype: str, count: int, where: str) -> NDArray[Any]:
    """The `count` words of `text`, each a number."""
    try:
        values = np.fromstring(text, dtype, sep=" ") if count else np.empty(0, dtype)
        if len(values) == count:
            return values
    except ValueError:
        pass
    for word in text.split():
        try:
            (float if dtype == "f8" else int)(word.replace(b"_", b"?"))
        except ValueError:
            cure = "; decimals take a point" * (b"," in word)
            raise Malformed(
                f"{name_of(word[:40])!r} in {where} is not a {'whole ' * (dtype != 'f8')}number{cure}"
            ) from None
    raise Malformed(f"{where} hold something that is not a number")
