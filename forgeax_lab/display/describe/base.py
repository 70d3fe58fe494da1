"""What every description starts from."""

from collections.abc import Callable, Iterable, Mapping
from functools import singledispatch
from typing import Any

from ...rhi import Handle, Resource
from ...rhi.extension import about, runtime
from ...spec.errors import RhiError, brief
from ..document import Block, Document, Note, Table
from ..sampling import PATIENCE
from ..units import some


@singledispatch
def describe(subject: object) -> Document:
    return Document(type(subject).__name__)


def heading(handle: Handle, summary: str = "", kind: str = "") -> Document:
    """A document for a handle, marked if the handle can no longer be used."""
    marks = ["destroyed"] * (isinstance(handle, Resource) and handle.is_destroyed) + ["device lost"] * bool(
        runtime(handle).lost
    )
    return Document(kind or about(handle).kind, handle.label, summary, [], marks)


def plain(value: Any) -> str:
    """A descriptor's value in a few words."""
    if isinstance(value, Mapping):
        return "{" + ", ".join(some((f"{key}: {plain(item)}" for key, item in value.items()), 12)) + "}"
    if isinstance(value, (tuple, list)):
        return "(" + ", ".join([*map(plain, value[:8]), *["…"] * (len(value) > 8)]) + ")"
    return value if isinstance(value, str) else brief(value)


@describe.register
def _(handle: Handle) -> Document:
    document, descriptor = heading(handle), about(handle).descriptor
    document.blocks.append(Table((), [(key, plain(descriptor[key])) for key in descriptor.schema if key != "label"]))
    return document


def contents(handle: Handle, look: Callable[[], Iterable[Block]]) -> list[Block]:
    """The blocks that need the GPU, or a note that says why there are none."""
    core = runtime(handle)
    if core.lost or getattr(handle, "is_destroyed", False):
        return []
    if not core.backend.executes:
        return [Note("This backend runs nothing, so there are no contents to show.")]
    if not core.reservation.take(PATIENCE):
        return [Note("The GPU is busy; show this again when it has finished.")]
    try:
        core.take_turn("looking", PATIENCE)
        return list(look())
    except TimeoutError:
        return [Note("The GPU is busy; show this again when it has finished.")]
    except (RhiError, OverflowError) as error:
        return [Note(f"The contents cannot be shown: {getattr(error, 'hint', error)}")]
    finally:
        core.reservation.release()
