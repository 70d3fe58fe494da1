"""STL, as text or binary. Each facet has three vertices of its own and a flat normal."""

import re
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..mesh import Mesh
from ..normals import face_areas, flat_normals
from .source import MAX_BYTES, Malformed, name_of, numbers, plain, word_starts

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


def _facets(data: bytes, count: int) -> NDArray[Any]:
    """Bytes may follow the facets. A program that writes as it goes may leave the count 0, or too low."""
    room, rest = divmod(len(data) - _HEAD, _FACET.itemsize)
    facets = np.frombuffer(data, _FACET, room, _HEAD)
    if room > count and not rest:
        lengths, areas = np.linalg.norm(facets["normal"][count:], axis=1), face_areas(*facets["corners"][count])
        if ((lengths == 0) | (np.abs(lengths - 1) < 1e-3)).all() and areas.any():
            return facets
    if room and not count:
        raise Malformed(f"it has {len(data):,} bytes, and counts no facets; is it an STL file?")
    return facets[:count]


def read(data: bytes, _: Path) -> Mesh:
    count = int.from_bytes(data[_HEAD - 4 : _HEAD], "little")
    spare = len(data) - _HEAD - count * _FACET.itemsize
    if spare >= 0:  # a binary file's header may begin with "solid" too, and as a count, text is past the limit
        corners, parts = _facets(data, count)["corners"], list[tuple[str, int]]()
    elif data.lstrip()[:5].lower() == b"solid" and b"\0" not in data[_HEAD - 4 : _HEAD]:
        corners, parts = _text(plain(data))
    elif count * _FACET.itemsize > MAX_BYTES:
        raise Malformed("it neither begins with 'solid' nor has a count of facets; is it not STL, or not UTF-8 text?")
    else:
        needs = f"its count of {count:,} facets needs {len(data) - spare:,}"
        raise Malformed(f"it has {len(data):,} bytes, and {needs}; is it cut short, or not UTF-8 text?")
    positions = corners.reshape(-1, 3)
    normals = flat_normals(positions, np.arange(len(positions), dtype="u4").reshape(-1, 3))
    return Mesh._made({"position": positions, "normal": normals.repeat(3, axis=0)}, None, parts)
