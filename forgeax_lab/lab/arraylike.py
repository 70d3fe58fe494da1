"""How numpy sees a buffer or a texture."""

from numbers import Number
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray


class ArrayLike:
    """numpy's functions get what `read` returns."""

    if TYPE_CHECKING:

        @property
        def title(self) -> str: ...

    def read(self) -> NDArray[Any]:
        raise NotImplementedError

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError(f"{self.title} lives on the device, so an array of it is always a copy")
        return self.read() if dtype is None else self.read().astype(dtype)

    def __array_function__(self, function: Any, types: Any, arguments: Any, options: Any) -> Any:
        if function is np.size:  # it would take `size`, which is WebGPU's
            axis = options.get("axis", *arguments[1:2])
            return np.size(np.broadcast_to(0, np.shape(self)), axis)
        return np.empty(0).__array_function__(function, (np.ndarray,), arguments, options)

    def __eq__(self, other: object) -> Any:
        """With numbers it compares values, as an array does. Handles are equal only to themselves."""
        return self.read() == other if isinstance(other, (Number, list, tuple)) else NotImplemented

    def __ne__(self, other: object) -> Any:
        return self.read() != other if isinstance(other, (Number, list, tuple)) else NotImplemented

    __hash__ = object.__hash__

    def __iter__(self) -> Any:
        return iter(self.read())
