"""Tapes that replay on `fx.device()` unless they are given another."""

from ..rhi import Device
from ..rhi.extension import parse
from ..spec import descriptors as d
from ..spec.aliases import FilePath
from ..tape.file import MAX_BYTES
from ..tape.tape import Tape, load


def default_device() -> Device:
    from .sessions import device

    return device()


def load_tape(path: FilePath, *, max_bytes: int = MAX_BYTES) -> Tape:
    """Read a tape, with no GPU. One whose resources or blobs exceed `max_bytes` is refused."""
    return load(path, parse(d.U64, max_bytes, "reading a tape", "max_bytes"), default_device)
