"""Tapes that replay on `fx.device()` unless they are given another."""

import os

from ..rhi.extension import parse
from ..spec import descriptors as d
from ..tape import tape
from ..tape.file import MAX_BYTES


class Tape(tape.Tape):
    __doc__ = tape.Tape.__doc__

    @staticmethod
    def _default_device() -> tape.Device:
        from .sessions import device

        return device()


def load_tape(path: str | os.PathLike[str], *, max_bytes: int = MAX_BYTES) -> Tape:
    """Read a tape, with no GPU. One whose resources or blobs exceed `max_bytes` is refused."""
    return Tape._load(path, parse(d.U64, max_bytes, "reading a tape", "max_bytes"))
