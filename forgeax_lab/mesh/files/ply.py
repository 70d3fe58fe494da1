"""Stanford PLY, as text or binary."""

import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..mesh import Mesh
from ..normals import distinct
from ..vertex_layout import ATTRIBUTE_FORMATS
from .polygons import assemble, counting, from_top_left
from .source import Malformed, name_of, numbers, plain, word_starts

_TYPES = {
    "char": "i1",
    "uchar": "u1",
    "short": "i2",
    "ushort": "u2",
    "int": "i4",
    "uint": "u4",
    "float": "f4",
    "double": "f8",
}
_TYPES |= {np.dtype(code).name: code for code in (*_TYPES.values(), "i8", "u8")}
_ORDERS = {"ascii": "", "binary_little_endian": "<", "binary_big_endian": ">"}
_UV_NAMES = (("s", "t"), ("u", "v"), ("texture_u", "texture_v"), ("texture_s", "texture_t"))
_CUT = "the data ends before the header's count of {} does; is the file cut short?"


class _Property(NamedTuple):
    name: str
    type: str
    count_type: str | None  # a list has one


class _Body:
    """The data after the header. A place in it counts words if it is text, and else bytes."""

    def __init__(self, data: bytes, order: str) -> None:
        self._order, self.place = order, 0
        data = data if order else plain(data)
        self._data: Any = data if order else numbers(data, "f8", len(word_starts(data)), "the rows")
        self.length = len(self._data)

    def width(self, type: str) -> int:
        return int(type[1]) if self._order else 1

    def column(self, type: str) -> NDArray[Any]:
        """The value of this type that would begin at each place."""
        if not self._order:
            return self._data
        return np.ndarray(max(0, self.length - self.width(type) + 1), self._order + type, self._data, strides=(1,))

    def _walk(self, properties: list[_Property], rows: int) -> tuple[list[int], int]:
        """Where each property of each row begins, and where the last ends."""
        steps = [
            (self.width(p.type), p.count_type and self.width(p.count_type), self.column(p.count_type or p.type).item)
            for p in properties
        ]
        starts, place = [], self.place
        for _ in range(rows):
            for width, lead, item in steps:
                starts.append(place)
                place += lead + width * max(int(item(place)), 0) if lead else width
        return starts, place

    def _places(self, properties: list[_Property], rows: int) -> tuple[list[Any], int]:
        """Rows are nearly always as long as the first, and then a slice finds each property."""
        starts, end = self._walk(properties, min(rows, 1))
        stride = max(end - self.place, 1)
        places: list[Any] = [slice(start, self.place + rows * stride, stride) for start in starts]
        counts = [self.column(p.count_type)[at] for p, at in zip(properties, places, strict=False) if p.count_type]
        if not rows or any((count != count[0]).any() for count in counts):
            starts, end = self._walk(properties, rows)
            return list(np.array(starts, np.intp).reshape(rows, len(properties)).T), end
        return places, self.place + rows * (end - self.place)

    def element(self, name: str, rows: int, properties: list[_Property]) -> dict[str, Any]:
        """Each property's values. A list gives all its items, and how many each row has."""
        try:
            places, self.place = self._places(properties, rows)
        except (IndexError, ValueError, OverflowError):
            raise Malformed(_CUT.format(f"{rows:,} {name} rows")) from None
        if self.place > self.length:
            raise Malformed(_CUT.format(f"{rows:,} {name} rows"))
        found: dict[str, Any] = {}
        for (key, type, count_type), at in zip(properties, places, strict=True):
            if count_type:
                counts = self.column(count_type)[at].astype(np.intp).clip(0)
                firsts = (np.arange(at.start, at.stop, at.step) if isinstance(at, slice) else at) + self.width(
                    count_type
                )
                at = np.repeat(firsts, counts) + counting(counts) * self.width(type)
            values = self.column(type)[at]
            typed = values.astype(type if type[0] != "f" else values.dtype.newbyteorder("="))
            if type[0] != "f" and not self._order and (typed != values).any():
                raise Malformed(f"{values[typed != values][0]:g} does not fit the type of {name} property {key}")
            found[key] = (typed, counts) if count_type else typed
        return found


def _elements(data: bytes) -> dict[str, dict[str, Any]]:
    if not data.startswith(b"ply") or not (end := re.search(rb"[\r\n]end_header[ \t]*(\r\n|\r|\n)", data)):
        raise Malformed("it has no header from 'ply' to 'end_header'; is it cut short, or not UTF-8 text?")
    order, declared = None, list[tuple[str, int, list[_Property]]]()
    for line in data[: end.start()].splitlines()[1:]:
        match name_of(line).split():
            case ["format", kind, *_] if kind in _ORDERS:
                order = _ORDERS[kind]
            case ["element", name, count] if re.fullmatch("[0-9]{1,18}", count):
                declared.append((name, int(count), []))
            case ["property", type, name] if declared and type in _TYPES:
                declared[-1][2].append(_Property(name, _TYPES[type], None))
            case ["property", "list", count, type, name] if declared and {count, type} <= _TYPES.keys():
                declared[-1][2].append(_Property(name, _TYPES[type], _TYPES[count]))
            case ["format" | "element" | "property", *_]:
                raise Malformed(f"the header line {name_of(line[:80])!r} is not PLY")
    if order is None:
        raise Malformed("its header has no format line")
    # After a header whose lines end in CR alone, an LF is already data.
    body = _Body(data[end.end() - (end[1] == b"\r\n" and end[0][:1] == b"\r") :], order)
    elements = {name: body.element(name, rows, properties) for name, rows, properties in declared}
    if body.place < body.length and (not order or data[body.place - body.length :].strip(b"\0\r\n ")):
        raise Malformed("it has more data than its header counts")
    return elements


def _take(values: dict[str, Any], *names: str) -> NDArray[Any] | None:
    if not all(isinstance(values.get(name), np.ndarray) for name in names):
        return None
    return np.stack([values.pop(name) for name in names], axis=1)


def _colors(values: dict[str, Any]) -> NDArray[Any] | None:
    for names in (
        ("red", "green", "blue", "alpha"),
        ("red", "green", "blue"),
        ("r", "g", "b"),
        ("diffuse_red", "diffuse_green", "diffuse_blue"),
    ):
        if (colors := _take(values, *names)) is not None:
            most = np.fmax.reduce(colors, axis=None, initial=0)
            colors = colors / (65535 if most > 255 else 255 if colors.dtype.kind != "f" or most > 2 else 1)
            return np.insert(colors, 3, 1, axis=1)[:, :4]
    return None


def read(data: bytes, _: Path) -> Mesh:
    elements = _elements(data)
    vertex, face = elements.get("vertex", {}), elements.get("face", {})
    if (positions := _take(vertex, "x", "y", "z")) is None:
        raise Malformed("it has no vertex element with x, y and z")
    polygons = face.get("vertex_indices", face.get("vertex_index"))
    if not isinstance(polygons, tuple) and (face or "tristrips" in elements):
        raise Malformed("its faces are not a list named vertex_indices; export it with plain faces")
    corners, counts = polygons or (np.empty(0, np.intp), np.empty(0, np.intp))
    known = {"normal": _take(vertex, "nx", "ny", "nz"), "color": _colors(vertex)}
    for names in _UV_NAMES:
        if (uv := _take(vertex, *names)) is not None:
            known["uv"] = from_top_left(uv)
    others = {
        name: values
        for name, values in vertex.items()
        if name not in ATTRIBUTE_FORMATS and isinstance(values, np.ndarray)
    }
    of_corners = {}
    if isinstance(uv := face.get("texcoord"), tuple) and uv[0].size:
        if ((uv[1] != 2 * counts) & (uv[1] != 0)).any():
            raise Malformed("a face's texcoord list does not have two numbers for each corner")
        table = np.zeros((len(corners), 2))
        table[np.repeat(uv[1] > 0, counts)] = from_top_left(uv[0].reshape(-1, 2))
        of_corners["uv"] = distinct(table)
    if known["color"] is None and (colors := _colors(face)) is not None and colors.size:
        table, which = distinct(colors)
        of_corners["color"] = table, np.repeat(which, counts)
    of_vertices = {name: values for name, values in known.items() if values is not None} | others
    edges = _take(elements.get("edge", {}), "vertex1", "vertex2")
    return assemble(positions, corners.astype(np.intp), counts, of_vertices, of_corners, lines=edges)
