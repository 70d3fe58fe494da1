"""How numpy sees a buffer or a texture."""

from collections.abc import Callable, Iterator
from numbers import Number
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .awaiting import in_thread
from .dlpack import Exported


class Readable(Exported):
    """numpy's functions get what `read` returns."""

    if TYPE_CHECKING:

        @property
        def title(self) -> str: ...

    def read(self) -> NDArray[Any]:
        raise NotImplementedError

    async def read_async(self, *arguments: object, **options: object) -> NDArray[Any]:
        """`read`, to `await`."""
        return await in_thread(self.read, *arguments, **options)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError(f"{self.title} lives on the device, so an array of it is always a copy")
        return self.read() if dtype is None else self.read().astype(dtype)

    def __array_function__(self, function: Callable[..., Any], types: object, args: tuple, kwargs: dict) -> Any:
        if function is np.size:  # it would take `size`, which is WebGPU's
            axis = kwargs.get("axis", *args[1:2])
            return np.size(np.broadcast_to(0, np.shape(self)), axis)
        return np.empty(0).__array_function__(function, (np.ndarray,), args, kwargs)

    def __eq__(self, other: object) -> Any:
        """With numbers it compares values, as an array does. Handles are equal only to themselves."""
        return self.read() == other if isinstance(other, (Number, list, tuple)) else NotImplemented

    def __ne__(self, other: object) -> Any:
        return self.read() != other if isinstance(other, (Number, list, tuple)) else NotImplemented

    __hash__ = object.__hash__

    def __iter__(self) -> Iterator[Any]:
        return iter(self.read())
