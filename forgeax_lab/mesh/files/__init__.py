"""Read mesh files."""

import codecs
import os
from pathlib import Path

import numpy as np

from ...spec.errors import RhiError, brief, invalid, suggest
from ..mesh import Mesh
from . import gltf, obj, ply, stl
from .source import Malformed, file_bytes

_READERS = {".obj": obj.read, ".ply": ply.read, ".stl": stl.read, ".gltf": gltf.read, ".glb": gltf.read}


def load_mesh(path: str | os.PathLike[str]) -> Mesh:
    """Read an OBJ, PLY, STL, glTF or GLB file as one mesh, whose `parts` are the file's objects.

    Faces keep their order, polygons become triangles, and glTF's nodes and skins are applied. Materials are not read.
    """
    if not isinstance(path, (str, os.PathLike)):
        raise invalid("loading a mesh", "the path of a file", f"got {brief(path)}")
    file = Path(os.path.expanduser(path))
    doing, suffix = f"loading {os.fspath(path)!r}", file.suffix.lower()
    if suffix not in _READERS:
        hint = f"got {suffix!r}; {suggest(suffix, _READERS)}"
        raise invalid(doing, f"a name that ends in {', '.join(_READERS)}", hint)
    try:
        with np.errstate(all="ignore"):
            return _READERS[suffix](file_bytes(file).removeprefix(codecs.BOM_UTF8), file.parent)
    except Malformed as error:
        raise invalid(doing, f"a whole {suffix[1:].upper()} file", str(error)) from None
    except RhiError as error:
        raise RhiError(error.code, doing, error.expected, error.hint, **error.detail) from None
