"""STL, as text or binary. Each facet has three vertices of its own and a flat normal."""

import re
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..mesh import Mesh, face_areas
from .source import Malformed, name_of, numbers, word_starts

_FACET = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("attribute", "<u2")])
_HEAD = 84


def _text(data: bytes) -> tuple[NDArray[Any], list[tuple[str, int]]]:
    lower = b"\n" + data.lower().replace(b"\r", b"\n") + b"\n"
    rows: list[bytes] = []
    parts, place = [], 0
    while opening := re.compile(rb"\s*solid([^\n]*)").match(lower, place):
        if not (closing := re.compile(rb"end ?solid[^\n]*").search(lower, opening.end())):
            raise Malformed("a solid has no endsolid; is the file cut short?")
        parts.append((name_of(data[opening.start(1) - 1 : opening.end(1) - 1]), len(rows) // 3))
        body, place = lower[opening.end() : closing.start()], closing.end()
        rows += re.findall(rb"vertex([^\n]*)", body)
        if len(rows) != 3 * (parts[-1][1] + body.count(b"endloop")):
            raise Malformed("a facet does not have three vertex lines")
    if rest := lower[place:].strip(b"\x1a\0\t\n "):
        raise Malformed(f"{name_of(rest[:30])!r} follows the last solid; is the file cut short?")
    text = b"\n".join(rows)
    if (count := len(word_starts(text))) != 3 * len(rows):
        raise Malformed("a vertex line does not have three numbers")
    return numbers(text, "f8", count, "the vertex lines"), parts


def read(data: bytes, _: Path) -> Mesh:
    count = int.from_bytes(data[_HEAD - 4 : _HEAD], "little")
    spare = len(data) - _HEAD - count * _FACET.itemsize
    if 0 <= spare < _FACET.itemsize:  # a binary file's header may begin with "solid" too
        corners, parts = np.frombuffer(data, _FACET, count, _HEAD)["corners"], list[tuple[str, int]]()
    elif data.lstrip()[:5].lower() == b"solid" and b"\0" not in data[_HEAD - 4 : _HEAD]:
        corners, parts = _text(data)
    else:
        raise Malformed(
            f"it has {len(data):,} bytes, and its count of {count:,} "
            f"facets needs {len(data) - spare:,}; is it cut short?"
        )
    positions = corners.reshape(-1, 3)
    normals = face_areas(*positions.reshape(-1, 3, 3).swapaxes(0, 1))
    normals /= np.sqrt(np.einsum("ij,ij->i", normals, normals))[:, None]
    return Mesh._from_file(positions, None, {"normal": normals.astype("f4").repeat(3, axis=0)}, parts)
