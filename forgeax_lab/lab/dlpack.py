"""How other array libraries take a buffer or a texture."""

from typing import Any

import numpy as np

_HOST = (1, 0)  # DLPack's kDLCPU, and its only device


class Exported:
    """`from_dlpack` gets an array of its own on the host, from `__array__`."""

    def __dlpack_device__(self) -> tuple[int, int]:
        return _HOST

    def __dlpack__(self, *, copy: bool | None = None, dl_device: tuple[int, int] | None = None, **rest: object) -> Any:
        name = getattr(self, "title", "it")
        if copy is False:
            raise BufferError(f"{name} lives on the device, so an array of it is always a copy")
        if dl_device not in (None, _HOST):
            raise BufferError(f"{name} is copied to the host; take it there, and then move the array")
        array: Any = np.asarray(self, order="C")
        if array.dtype.names:
            raise BufferError(f"{name} holds records, which DLPack lacks; use read()[{array.dtype.names[0]!r}]")
        return array.__dlpack__(**rest)
