"""Names for the kinds of value that many parameters take."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

from numpy.typing import ArrayLike

Data: TypeAlias = ArrayLike | Mapping[str, Any]  # an array, a list, bytes, or columns by field name
Descriptor: TypeAlias = Mapping[str, Any]  # one of WebGPU's, as wgpu-py spells it
Field: TypeAlias = Any  # a value in a descriptor, which its schema checks
FilePath: TypeAlias = str | os.PathLike[str]
Flags: TypeAlias = int | str  # such as `BufferUsage.STORAGE`, or "STORAGE|COPY_SRC"
Size: TypeAlias = int | Sequence[int] | Mapping[str, int]  # a width, and perhaps a height and a depth
Color: TypeAlias = Sequence[float] | Mapping[str, float]
