"""A file's bytes, and the numbers in its text."""

import re
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...spec.errors import RhiError

MAX_BYTES = 2 << 30
MAX_ITEMS = 1 << 27  # vertices and indices that a file may expand to

# What a download leaves in place of a file, by how it begins.
_STAND_INS = {
    b"version https://git-lfs": "a Git LFS pointer, not the file itself; fetch that with `git lfs pull`",
    b"<!doctype html": "a web page; download the raw file",
    b"<html": "a web page; download the raw file",
    b"\x1f\x8b\x08": "compressed with gzip; unpack it",
    b"pk\x03\x04": "a ZIP archive; unpack it",
}
_WIDE_SPACES = re.compile("|".join("\xa0\u2002\u2003\u2007\u2009\u200b\u202f\u3000\ufeff").encode())
# How Microsoft's C library prints what is not finite: -1.#IND00, 1.#QNAN0 and 1.#INF00.
_NOT_FINITE = re.compile(rb"1\.#(?:(inf)|ind|qnan|snan|io|qo|j)0*(?:e\+0+)?", re.IGNORECASE)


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
        for start, what in _STAND_INS.items():
            if data[:64].lstrip().lower().startswith(start):
                raise Malformed(f"{str(path)!r} is {what}")
        return data
    except (OSError, ValueError) as error:
        raise Malformed(f"{str(path)!r} cannot be read: {error}") from None


def name_of(text: bytes) -> str:
    return text.decode(errors="replace").strip()


def plain(text: bytes) -> bytes:
    """With one spelling for a space, for NaN and for infinity."""
    if not text.isascii():
        text = _WIDE_SPACES.sub(b" ", text)
    if text.find(b".#", max(text.find(b"#") - 1, 0), text.rfind(b"#") + 1) < 0:  # one byte is far quicker to find
        return text
    return _NOT_FINITE.sub(lambda found: b"inf" if found[1] else b"nan", text)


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
            kind = "number" if dtype == "f8" else "whole number"
            raise Malformed(f"{name_of(word[:40])!r} in {where} is not a {kind}{cure}") from None
    raise Malformed(f"{where} hold something that is not a number")
