"""Wavefront OBJ. Lines are sorted by keyword as arrays, so no Python runs for each of them."""

import re
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...spec.errors import RhiWarning
from ..mesh import Mesh
from .polygons import Indices, assemble, from_top_left
from .source import Malformed, name_of, numbers, plain, word_starts

_BLANKS = bytes.maketrans(b"\r\t\f\v", b"\n   ")
_IN_KEYWORD = np.array([bytes([code]).isalpha() or code == ord("_") for code in range(256)])
_NAMING = re.compile(rb" *[og] ")
_COMMENT_AFTER_NAME = re.compile(rb" #(?![0-9]).*")


def _without_comment(found: re.Match[bytes]) -> bytes:
    """A # is part of a name such as `Material#1` or `Material #1`."""
    data, start = found.string, found.start()
    if not _NAMING.match(data, data.rfind(b"\n", 0, start) + 1):
        return b""
    return _COMMENT_AFTER_NAME.sub(b"", data[start - 1 : found.end()])[1:]


class _Lines:
    def __init__(self, data: bytes) -> None:
        data = b"\n" + plain(data.replace(b"\r\n", b"\n") if b"\r" in data else data).translate(_BLANKS)
        data = re.sub(rb"#[^\n]*", _without_comment, data) if b"#" in data else data
        data = data.replace(b"\\\n", b" ") if b"\\" in data else data
        self._bytes = np.frombuffer(re.sub(rb"\n +", b"\n", data) + b"\n  \n", np.uint8)
        self._ends = np.flatnonzero(self._bytes == 10)[:-1]
        self._heads = [self._bytes[self._ends[:-1] + step] for step in (1, 2, 3)]

    def find(self, keyword: bytes, whole: bool = True) -> Indices:
        """The numbers, from 0, of the lines whose keyword is, or else begins with, these one or two letters."""
        found = np.flatnonzero(self._heads[0] == keyword[0])
        found = found[self._heads[1][found] == keyword[1]] if keyword[1:] else found
        return found[~_IN_KEYWORD[self._heads[len(keyword)][found]]] if whole else found

    def text(self, lines: Indices, keyword: bytes) -> tuple[bytes, Indices]:
        """What follows the keyword in these lines, and where in that each line ends."""
        starts, stops = self._ends[lines] + 1 + len(keyword), self._ends[lines + 1] + 1
        edges = np.stack([starts, stops], axis=1).ravel()
        wanted = np.repeat(np.arange(len(edges)) % 2 == 1, np.diff(edges, prepend=0))
        return self._bytes[: len(wanted)][wanted].tobytes(), np.cumsum(stops - starts)

    def words(self, keyword: bytes) -> list[tuple[int, str]]:
        """Each line with this keyword, and what follows that."""
        found = self.find(keyword)
        rests = self.text(found, keyword)[0].split(b"\n") if len(found) else []
        return list(zip(found.tolist(), map(name_of, rests), strict=False))

    def table(self, keyword: bytes, least: int, columns: int, fill: float) -> tuple[NDArray[Any], Indices]:
        """A row of numbers for each line with this keyword, and how many numbers each line has."""
        lines = self.find(keyword)
        text, ends = self.text(lines, keyword)
        counts = np.diff(np.searchsorted(word_starts(text), ends), prepend=0)
        values = numbers(text, "f8", int(counts.sum()), f"the {keyword.decode()} lines")
        if (counts < least).any():
            line = lines[(counts < least).argmax()] + 1
            raise Malformed(f"line {line} has fewer than {least} numbers; is the file cut short?")
        places = (np.cumsum(counts) - counts)[:, None] + np.arange(columns)
        return np.where(np.arange(columns) < counts[:, None], values.take(places, mode="clip"), fill), counts


def _corners(lines: _Lines, faces: Indices, keyword: bytes) -> tuple[NDArray[np.int64], Indices]:
    """The v, vt and vn of each corner as the file numbers them, 0 where absent; and each face's count of corners."""
    text, ends = lines.text(faces, keyword)
    where = f"the {keyword.decode()} lines"
    starts = word_starts(text)
    counts = np.diff(np.searchsorted(starts, ends), prepend=0)
    if b"/" not in text:
        return numbers(text, "i8", len(starts), where)[None], counts
    slashes = np.flatnonzero(np.frombuffer(text, np.uint8) == ord("/"))
    widths = 1 + np.diff(np.searchsorted(slashes, starts), append=len(slashes))
    text = text.replace(b"//", b"/0/").replace(b"/ ", b"/0 ").replace(b"/\n", b"/0\n").replace(b"/", b" ")
    values, firsts = numbers(text, "i8", int(widths.sum()), where), np.cumsum(widths) - widths
    given = np.stack([np.where(widths > k, values.take(firsts + k, mode="clip"), 0) for k in range(3)])
    last = given[:, len(starts) - counts[-1] :] != 0
    if (last != last[:, :1]).any():
        raise Malformed(f"the corners in line {faces[-1] + 1} differ in form; is the file cut short?")
    return given, counts


def _rows(lines: _Lines, keyword: bytes, given: NDArray[np.int64], line_of: Indices) -> Indices:
    """Numbers from 1, or back from their line if negative, as rows from 0. An absent one is -1."""
    defined, rows = lines.find(keyword), given - 1
    if (given < 0).any():
        rows = np.where(given < 0, np.searchsorted(defined, line_of) + given, rows)
    if (bad := (rows >= len(defined)) | ((rows < 0) & ((given != 0) | (keyword == b"v")))).any():
        at = bad.argmax()
        named = f"{keyword.decode()} {given[at]}"
        raise Malformed(f"line {line_of[at] + 1} names {named}, and they run from 1 to {len(defined)}")
    return rows


def _parts(lines: _Lines, faces: Indices) -> list[tuple[str, int]]:
    named = [(line, keyword, name) for keyword in (b"o", b"g") for line, name in lines.words(keyword)]
    parts, owner = [], ""
    for line, keyword, name in sorted(named):
        owner = name if keyword == b"o" else owner
        parts.append(("/".join(dict.fromkeys(filter(None, (owner, name)))), int(np.searchsorted(faces, line))))
    return parts


def _groups(lines: _Lines, faces: Indices) -> Indices | None:
    """Each face's smoothing group, 0 if it is flat. Without any, and before the first `s`, faces are smooth."""
    numbered, stated = {"off": 0, "0": 0, "null": 0, "": 1}, lines.words(b"s")
    groups = np.array([1, *(numbered.setdefault(word.lower(), len(numbered)) for _, word in stated)])
    if not stated or not len(faces):
        return None
    groups = groups[np.searchsorted([line for line, _ in stated], faces)]
    return None if groups[0] and (groups == groups[0]).all() else groups


def _segments(lines: _Lines) -> Indices | None:
    if not len(found := lines.find(b"l")):
        return None
    given, counts = _corners(lines, found, b"l")
    line_of = np.repeat(found, counts)
    ends = _rows(lines, b"v", given[0], line_of)
    return np.stack([ends[:-1], ends[1:]], axis=1)[line_of[:-1] == line_of[1:]]


def _leave_out_free_forms(alone: bool) -> None:
    what = "NURBS or other free-form curves and surfaces (cstype)"
    if alone:
        raise Malformed(f"it has {what}, which are not read, and no faces; export it as polygons")
    warnings.warn(f"{what} were left out from among the faces; export them as polygons", RhiWarning, stacklevel=4)


def read(data: bytes, _: Path) -> Mesh:
    lines = _Lines(data)
    vertices, widths = lines.table(b"v", 3, 7, 1)
    faces, segments = lines.find(b"f"), _segments(lines)
    if not len(vertices):
        raise Malformed("it has no vertices; is it cut short, or not UTF-8 text?")
    if len(lines.find(b"cs", whole=False)):  # cstype, which every free-form curve and surface needs
        _leave_out_free_forms(alone=not len(faces))
    if not len(faces) and segments is None and len(lines.find(b"vt")) and not len(lines.find(b"p")):
        raise Malformed(f"it has {len(vertices):,} vertices, UVs and no faces to use them; is it cut short?")
    given, counts = _corners(lines, faces, b"f")
    if len(faces) and counts[-1] < 3:
        raise Malformed(f"the last face, in line {faces[-1] + 1}, has {counts[-1]} corners; is the file cut short?")
    line_of, of_vertices, of_corners = np.repeat(faces, counts), {}, {}
    if (widths >= 6).any():
        colors = np.where(widths[:, None] >= 6, vertices[:, 3:], np.nan)
        colors[:, :3] /= 255 if np.nanmax(colors[:, :3]) > 2 else 1
        of_vertices["color"] = np.nan_to_num(colors, nan=1)
    for name, keyword, least, columns, indices in zip(
        ("uv", "normal"), (b"vt", b"vn"), (1, 3), (2, 3), given[1:], strict=False
    ):
        if indices.any() and len(lines.find(keyword)):
            table = lines.table(keyword, least, columns, 0)[0]
            table = np.insert(from_top_left(table) if name == "uv" else table, 0, 0, axis=0)  # row 0 is for none
            of_corners[name] = table, _rows(lines, keyword, indices, line_of) + 1
    if not len(faces) and len(lines.find(b"vn")) == len(vertices):
        of_vertices["normal"] = lines.table(b"vn", 3, 3, 0)[0]
    corners, parts, groups = _rows(lines, b"v", given[0], line_of), _parts(lines, faces), _groups(lines, faces)
    return assemble(vertices[:, :3], corners, counts, of_vertices, of_corners, parts, segments, groups)
