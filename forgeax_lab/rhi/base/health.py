"""Whether a device still works, and who hears of its errors."""

import warnings
from collections.abc import Callable

from ...spec.errors import Record, RhiError, RhiWarning


class Health:
    def __init__(self) -> None:
        self.lost: Record | None = None
        self.error_listeners: list[Callable[[RhiError], None]] = []
        self.loss_listeners: list[Callable[[Record], None]] = []
        self.on_unheard: Callable[[RhiError], None] = lambda error: warnings.warn(str(error), RhiWarning, stacklevel=1)

    def check(self, doing: str) -> None:
        if self.lost is not None:
            raise RhiError("device-lost", doing, "a device that is still open", self.lost.message, **self.lost)

    def report(self, error: RhiError, shown: bool = False) -> None:
        """Pass on an error that no call owns. Unless it is `shown` to the user, someone has to hear of it."""
        for listener in list(self.error_listeners):
            listener(error)
        if not (self.error_listeners or shown):
            self.on_unheard(error)

    def lose(self, reason: str, message: str) -> None:
        """End the device, and tell its listeners."""
        if self.lost is not None:
            return
        self.lost = Record(reason=reason, message=message)
        try:
            for listener in list(self.loss_listeners):
                listener(self.lost)
        finally:
            self.release()

    def release(self) -> None:
        raise NotImplementedError
