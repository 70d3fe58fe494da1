"""What every description starts from."""

from collections.abc import Callable, Iterable, Mapping
from functools import cache, singledispatch
from importlib import import_module

from ...rhi import Handle, Resource
from ...rhi.extension import about, runtime
from ...spec.errors import RhiError, brief
from ..document import Block, Document, Note, Table
from ..sampling import PATIENCE
from ..units import some

# The modules here that describe each package's classes.
_DESCRIBERS = {
    "": ("results",),  # the errors, which give the top package as their module
    "spec": ("devices", "results"),
    "wgsl": ("shaders",),
    "backends": ("devices",),
    "rhi": ("commands", "devices", "resources", "shaders", "structures"),
    "mesh": ("resources",),
    "rays": ("structures", "worlds"),
    "timing": ("timings",),
    "tape": ("tapes",),
    "lab": ("buffers", "diffs", "resources", "worlds"),
    **{name: (name,) for name in ("course", "evidence", "examples", "interop")},
}


@singledispatch
def describer(subject: object) -> Document:
    return Document(type(subject).__name__)


@cache
def _load(module: str) -> None:
    root, package, *_ = *module.split("."), ""
    for name in _DESCRIBERS.get(package, ()) if root == "forgeax_lab" else ():
        import_module(f".{name}", __package__)


def describe(subject: object) -> Document:
    """A package's describers are imported, and so registered, when one of its objects is first shown."""
    for base in type(subject).__mro__:
        _load(base.__module__)
    return describer(subject)


def heading(handle: Handle, summary: str = "", *blocks: Block, kind: str = "") -> Document:
    """A document for a handle, marked if the handle can no longer be used."""
    marks = ["destroyed"] * (isinstance(handle, Resource) and handle.is_destroyed)
    marks += ["device lost"] * bool(runtime(handle).lost)
    return Document(kind or about(handle).kind, handle.label, summary, list(blocks), marks)


def plain(value: object) -> str:
    """A descriptor's value in a few words."""
    if isinstance(value, Mapping):
        return "{" + ", ".join(some((f"{key}: {plain(item)}" for key, item in value.items()), 12)) + "}"
    if isinstance(value, (tuple, list)):
        return "(" + ", ".join([*map(plain, value[:8]), *["…"] * (len(value) > 8)]) + ")"
    return value if isinstance(value, str) else brief(value)


@describer.register
def _(handle: Handle) -> Document:
    given = about(handle).descriptor
    return heading(handle, "", Table((), [(key, plain(given[key])) for key in given.schema if key != "label"]))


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
