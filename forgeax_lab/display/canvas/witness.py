"""Whether a draw function still draws the scene that a mean was taken of.

Nothing announces a change to a Python variable or a buffer. So one of the mean's samples is drawn again, with the clock
that it had, and the two pictures are compared.
"""

import hashlib
from collections.abc import Callable

from ...lab.texture import Texture
from ...spec.errors import RhiError
from .frame import Clock


def _checksum(texture: Texture) -> bytes:
    return hashlib.sha256(texture.read().tobytes()).digest()


class Witness:
    """One mean's sample to compare with. `latest` is the clock of the sample that is in the frame's texture."""

    def __init__(self) -> None:
        self.latest: Clock | None = None
        self._kept: tuple[Clock, bytes] | None = None
        self._repeats = True

    def keep(self, target: Texture) -> None:
        """Choose the latest sample, unless one is chosen."""
        if self._kept is None and self._repeats and self.latest is not None:
            self._kept = self.latest, _checksum(target)

    def forget(self) -> None:
        self._kept = None

    def agrees(self, target: Texture, draw: Callable[[Clock], object]) -> bool | None:
        """None if there is no telling, because the function never draws the same picture twice."""
        self.keep(target)
        if self._kept is None or not self._repeats:
            return None
        (clock, kept), before = self._kept, target.read()
        try:
            draw(clock)
            if (now := _checksum(target)) == kept:
                return True
            draw(clock)
            if _checksum(target) == now:
                return False
        except RhiError:
            raise
        except Exception:  # it may have run out of data; any other error comes again with the next frame
            pass
        finally:
            target.write(before)  # the next frame may draw over it
        self._repeats = False
        return None
