"""A glTF document: its JSON, its buffers, and the arrays that its accessors give."""

import base64
import json
import struct
from functools import cache
from pathlib import Path, PureWindowsPath
from typing import Any
from urllib.parse import unquote

import numpy as np
from numpy.typing import NDArray

from .source import Malformed, file_bytes

_COMPONENTS = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
_WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT4": 16}
_JSON, _BINARY = b"JSON", b"BIN\0"


def _chunks(data: bytes) -> dict[bytes, memoryview]:
    if not data.startswith(b"glTF"):
        return {_JSON: memoryview(data)}
    version, length = struct.unpack_from("<2I", data.ljust(12, b"\xff"), 4)
    if length > len(data):
        raise Malformed(f"it ends after {len(data):,} bytes, before its header says; is it cut short?")
    if version != 2:
        raise Malformed(f"it is version {version} of GLB; export it as glTF 2.0")
    chunks, place = dict[bytes, memoryview](), 12
    while place + 8 <= length and len(chunks) < 2 and (size := int.from_bytes(data[place : place + 4], "little")):
        chunks.setdefault(data[place + 4 : place + 8], memoryview(data)[place + 8 : place + 8 + size])
        place += 8 + size
    return chunks


def natural(value: object, what: str) -> int:
    if not isinstance(value, (int, float)) or value < 0 or value % 1:
        raise Malformed(f"{what} is {str(value)[:40]}, not a whole number")
    return int(value)


class Document:
    def __init__(self, data: bytes, folder: Path) -> None:
        self._chunks, self._folder = _chunks(data), folder
        try:
            self.root = json.loads(bytes(self._chunks.get(_JSON, b"")))
        except (ValueError, RecursionError) as error:
            raise Malformed(f"its JSON does not parse, so it may be cut short: {error}") from None
        self._buffer, self.array = cache(self._load), cache(self._decode)

    def item(self, kind: str, index: object) -> Any:
        if (number := natural(index, f"an index into {kind}")) >= len(listed := self.root.get(kind, ())):
            raise Malformed(f"it refers to {kind}[{index}], and has {len(listed)}")
        return listed[number]

    def count(self, accessor: object) -> int:
        return natural(self.item("accessors", accessor)["count"], "an accessor's count")

    def _load(self, index: int) -> memoryview:
        buffer = self.item("buffers", index)
        uri, name = buffer.get("uri"), f"buffers[{index}]"
        if uri is None:
            data = self._chunks.get(_BINARY, memoryview(b""))
        elif uri.startswith("data:"):
            data = memoryview(base64.b64decode(uri.partition(",")[2]))
        else:
            relative = PureWindowsPath(unquote(uri))  # which takes either kind of slash
            if relative.anchor or ".." in relative.parts or "://" in uri:
                raise Malformed(f"its side file {uri!r} is outside its folder; move that beside it, and change the uri")
            path = self._folder.joinpath(*relative.parts)
            data, name = memoryview(file_bytes(path)), repr(str(path))
        if len(data) < natural(buffer["byteLength"], "a byteLength"):
            raise Malformed(f"{name} has {len(data):,} bytes of {buffer['byteLength']:,}; is it cut short?")
        return data

    def _rows(self, source: Any, component: int, count: int, width: int) -> NDArray[Any]:
        view, dtype = self.item("bufferViews", source["bufferView"]), np.dtype(_COMPONENTS[component])
        start, skip = (natural(part.get("byteOffset", 0), "a byteOffset") for part in (view, source))
        data = self._buffer(view["buffer"])[start : start + natural(view["byteLength"], "a byteLength")]
        stride = natural(view.get("byteStride", 0), "a byteStride") or width * dtype.itemsize
        if count and skip + (count - 1) * stride + width * dtype.itemsize > len(data):
            raise Malformed(f"an accessor reaches past the end of bufferViews[{source['bufferView']}]")
        return np.ndarray((count, width), dtype, data, skip, (stride, dtype.itemsize))

    def _decode(self, index: int) -> NDArray[Any]:
        accessor = self.item("accessors", index)
        component, count, width = accessor["componentType"], self.count(index), _WIDTHS[accessor["type"]]
        if "bufferView" in accessor:
            values = self._rows(accessor, component, count, width)
        else:
            values = np.zeros((count, width), _COMPONENTS[component])
        if sparse := accessor.get("sparse"):
            changed, values = natural(sparse["count"], "a sparse count"), values.copy()
            where = self._rows(sparse["indices"], sparse["indices"]["componentType"], changed, 1)[:, 0]
            values[where] = self._rows(sparse["values"], component, changed, width)
        if accessor.get("normalized") and values.dtype.kind != "f":
            return np.maximum(values / np.float32(np.iinfo(values.dtype).max), -1)
        return values
