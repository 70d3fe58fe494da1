"""Read and write image files. Each format's library loads when it is first needed."""

import os
from importlib import import_module
from pathlib import Path
from typing import Any, TypeGuard

import numpy as np
from numpy.typing import NDArray

from ...spec.aliases import FilePath
from ...spec.errors import RhiError, brief, invalid
from ...spec.formats import Format
from ...spec.storage import replacing
from .common import Saving

# A file is read by what it begins with, since photos are often misnamed, and written by its name.
_SIGNATURES = {b"\x89PNG": "png", b"\xff\xd8\xff": "jpeg", b"v/1\x01": "exr", b"#?": "hdr"}
SUFFIXES = {".png": "png", ".jpg": "jpeg", ".jpeg": "jpeg", ".exr": "exr", ".hdr": "hdr"}


def is_paths(data: object) -> TypeGuard[FilePath | list[FilePath] | tuple[FilePath, ...]]:
    listed = data if isinstance(data, (list, tuple)) and data else [data]
    return all(isinstance(one, (str, os.PathLike)) for one in listed)


def _load(path: FilePath, wants_integers: bool) -> NDArray[Any]:
    doing, file, kind = f"loading {os.fspath(path)!r}", Path(os.path.expanduser(path)), None
    try:
        if not file.is_file():
            raise invalid(doing, "an image file", f"there is no file {str(file.absolute())!r}")
        with open(file, "rb") as stream:
            start = stream.read(32)
            kind = next((name for signature, name in _SIGNATURES.items() if start.startswith(signature)), None)
            if kind is None:
                found = f"it begins with {start!r}; for other formats, pass PIL.Image.open(path)"
                raise invalid(doing, "a PNG, JPEG, EXR or Radiance HDR file", found if start else "it is empty")
            stream.seek(0)
            image = import_module(f"{__name__}.{kind}").read(stream, doing)
    except (RhiError, ImportError, MemoryError):
        raise
    except Exception as error:  # the decoders raise all kinds
        raise invalid(doing, f"a whole {kind.upper()} file" if kind else "a file to read", str(error)) from None
    return np.atleast_3d(image / np.float32(65535) if image.dtype == np.uint16 and not wants_integers else image)


def load(paths: FilePath | list[FilePath] | tuple[FilePath, ...], format: Format | None) -> NDArray[Any]:
    """A file as (height, width, channels), or several as layers. 16 bits run from 0 to 1, but for an integer format."""
    wants_integers = format is not None and format.scalar != "f32"
    if not isinstance(paths, (list, tuple)):
        return _load(paths, wants_integers)
    first = _load(paths[0], wants_integers)
    layers = np.empty((len(paths), *first.shape), first.dtype)
    for index, path in enumerate(paths):
        image = _load(path, wants_integers) if index else first
        if (image.shape, image.dtype) != (first.shape, first.dtype):
            hint = f"{os.fspath(paths[0])!r} is {brief(first)}, and {os.fspath(path)!r} is {brief(image)}"
            raise invalid("loading files as layers", "one size, one depth and the same channels", hint)
        layers[index] = image
    return layers


def kind_of(path: FilePath, doing: str) -> str:
    if (kind := SUFFIXES.get(Path(path).suffix.lower()) if isinstance(path, (str, os.PathLike)) else None) is None:
        got = repr(os.fspath(path)) if isinstance(path, os.PathLike) else brief(path)
        raise invalid(doing, f"a path that ends in {', '.join(SUFFIXES)}", f"got {got}")
    return kind


def save(path: FilePath, texels: NDArray[Any], how: Saving) -> None:
    """`texels` are (height, width, channels), as a texture of `how.format` reads."""
    encoded = import_module(f"{__name__}.{kind_of(path, how.doing)}").encode(texels, how)
    with replacing(path) as file:
        file.write(encoded)
