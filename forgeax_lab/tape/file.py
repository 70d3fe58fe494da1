"""A tape's file: a head, a JSON index, the compressed blobs in the index's order, and the SHA-256 of all that."""

import hashlib
import json
import os
import struct
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeAlias

from ..spec.aliases import FilePath
from ..spec.errors import TapeError, brief
from ..spec.storage import replacing

MAGIC, VERSION = b"forgeax-tape", 1
MAX_INDEX_BYTES, MAX_BYTES = 64 << 20, 4 << 30
_HEAD = struct.Struct(f"<{len(MAGIC)}sIQ")  # the magic, the version, and the index's length
_HASH_BYTES = 32
Bytes: TypeAlias = Any  # whatever has the buffer protocol, which numpy's types do not declare before Python 3.12


def bad_tape(hint: str, doing: str = "reading a tape", expected: str = "a whole tape, as it was saved") -> TapeError:
    return TapeError("tape-invalid", doing, expected, hint)


def within(amount: int, most: int, what: str) -> None:
    if amount > most:
        raise bad_tape(f"it has {amount:,}", expected=f"at most {most:,} {what}")


class Blobs:
    """Runs of bytes, by their SHA-256. Those from a file stay compressed until they are needed."""

    def __init__(self) -> None:
        self.sizes: dict[str, int] = {}
        self._plain: dict[str, bytes] = {}
        self._packed: dict[str, bytes | memoryview] = {}

    def add(self, data: Bytes) -> str:
        if (name := hashlib.sha256(data).hexdigest()) not in self.sizes:
            self._plain[name] = bytes(data)
            self.sizes[name] = len(self._plain[name])
        return name

    def __getitem__(self, name: str) -> bytes:
        if name not in self._plain:
            try:
                data = zlib.decompressobj().decompress(self._packed[name], self.sizes[name] + 1)
            except zlib.error as error:
                raise bad_tape(f"a blob does not decompress: {error}") from None
            if hashlib.sha256(data).hexdigest() != name:
                raise bad_tape("a blob does not match its SHA-256")
            self._plain[name] = data
        return self._plain[name]

    def packed(self, name: str) -> bytes | memoryview:
        return self._packed[name] if name in self._packed else zlib.compress(self._plain[name], 1)


def write(path: FilePath, index: Mapping[str, Any], blobs: Blobs) -> None:
    packed = {name: blobs.packed(name) for name in blobs.sizes}
    table = [[name, blobs.sizes[name], len(data)] for name, data in packed.items()]
    text, whole = json.dumps({**index, "blobs": table}, separators=(",", ":")).encode(), hashlib.sha256()
    within(len(text), MAX_INDEX_BYTES, "bytes of index")
    with replacing(path) as file:
        for part in (_HEAD.pack(MAGIC, VERSION, len(text)), text, *packed.values()):
            file.write(part)
            whole.update(part)
        file.write(whole.digest())


def _checked_bytes(path: Path, max_bytes: int) -> tuple[memoryview, int]:
    if not path.is_file():
        raise bad_tape("there is no such file")
    with path.open("rb") as file:
        head, size = file.read(_HEAD.size), path.stat().st_size
        if len(head) < _HEAD.size or not head.startswith(MAGIC):
            raise bad_tape("it does not begin as a tape does")
        _, version, length = _HEAD.unpack(head)
        if version != VERSION:
            hint = f"it is version {version}" + "; a newer tape needs a newer forgeax_lab" * (version > VERSION)
            raise TapeError("tape-version-unsupported", "reading a tape", f"version {VERSION}", hint)
        within(length, MAX_INDEX_BYTES, "bytes of index")
        within(size, max_bytes + MAX_INDEX_BYTES, "bytes")
        data = memoryview(file.read())
    whole = hashlib.sha256(head)
    whole.update(data[:-_HASH_BYTES])
    if whole.digest() != data[-_HASH_BYTES:]:
        raise bad_tape("it does not match its SHA-256, so it was cut short or altered")
    return data[:-_HASH_BYTES], length


def read(path: object, max_bytes: int) -> tuple[dict[str, Any], Blobs]:
    if not isinstance(path, (str, os.PathLike)):
        raise bad_tape(f"got {brief(path)}", expected="a path")
    try:
        data, place = _checked_bytes(Path(path).expanduser(), max_bytes)
    except OSError as error:
        raise bad_tape(str(error)) from None
    index, blobs = json.loads(bytes(data[:place])), Blobs()
    for name, size, stored in index.pop("blobs"):
        if not (type(name) is str and type(size) is type(stored) is int and size >= 0 < stored):
            raise bad_tape("its table of blobs is malformed")
        blobs.sizes[name], blobs._packed[name] = size, data[place : (place := place + stored)]
    if place != len(data):
        raise bad_tape("its blobs do not fill it")
    within(sum(blobs.sizes.values()), max_bytes, "bytes of blobs (max_bytes)")
    return index, blobs
