"""The lab's JSON files: each names its format and version, and is replaced in one step."""

import json
import os
import secrets
import stat
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

from .errors import RhiError, brief, invalid


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A file to write, which takes the place of `path` only once it is whole, and keeps its permissions."""
    if not isinstance(path, (str, os.PathLike)):
        raise invalid("saving a file", "a path", f"got {brief(path)}")
    target = Path(os.path.expanduser(path)).resolve()
    partial = target.parent / f".forgeax-{secrets.token_hex(6)}.partial"
    try:
        old = target.stat() if target.exists() else None
        if old and not (target.is_file() and os.access(target, os.W_OK)):
            raise OSError("it is write-protected" if target.is_file() else "it is not a plain file")
        with open(partial, "x+b", opener=lambda name, flags: os.open(name, flags, 0o600 if old else 0o666)) as file:
            if old:
                with suppress(AttributeError, PermissionError):  # Windows has no owners, and a user may not give any
                    os.chown(partial, old.st_uid if os.geteuid() == 0 else -1, old.st_gid)
                partial.chmod(stat.S_IMODE(old.st_mode))
            yield file
        partial.replace(target)
    except OSError as error:
        expected = "a path that can be written"
        raise invalid(f"saving {os.fspath(path)!r}", expected, error.strerror or str(error)) from None
    finally:
        with suppress(OSError):
            partial.unlink()


def save_text(path: str | os.PathLike[str], text: str) -> None:
    with replacing(path) as file:
        file.write(f"{text}\n".encode())


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    if len(found) < len(pairs):
        raise ValueError("a key stands twice in one object")
    return found


def load_json(
    source: object,
    format: str,
    version: int,
    keys: Collection[str],
    max_bytes: int,
    upgrades: Mapping[int, Callable[[Any], Any]] = {},
) -> dict[str, Any]:
    """The `keys` of a document of this format, from a `Path`, from JSON text, or from data that is already parsed.

    A document of an older version goes through that version's function in `upgrades`.
    """
    doing, data = f"reading {str(source)!r}" if isinstance(source, Path) else f"reading a {format} document", source
    source = Path(os.path.expanduser(source)) if isinstance(source, Path) else source
    if isinstance(source, (Path, str, bytes)):
        try:
            if (size := source.stat().st_size if isinstance(source, Path) else len(source)) > max_bytes:
                raise RhiError("limit-exceeded", doing, f"at most {max_bytes} bytes", f"it has {size}")
            text = source.read_bytes() if isinstance(source, Path) else source
            data = json.loads(text, object_pairs_hook=_without_repeats)
        except (OSError, ValueError, RecursionError) as error:
            raise invalid(doing, "JSON", str(error)) from None
    found = data.get("format") if isinstance(data, dict) else data
    if not isinstance(data, dict) or found != format:
        raise invalid(doing, f'an object with "format": "{format}"', f"got {brief(found)}")
    if type(found := data.get("version")) is int and found in upgrades:
        try:
            data = upgrades[found](data)
        except RecursionError as error:
            raise invalid(doing, "JSON", str(error)) from None
    elif found != version:
        cure = "; a newer file needs a newer forgeax_lab" * (isinstance(found, int) and found > version)
        raise invalid(doing, f"the number {version} for version", f"got {brief(found)}{cure}")
    if odd := data.keys() ^ {"format", "version", *keys}:
        hint = f"these are missing or unknown: {brief(sorted(map(str, odd))[:6])}"
        raise invalid(doing, f"the keys {', '.join(keys)}", hint)
    return {key: data[key] for key in keys}
