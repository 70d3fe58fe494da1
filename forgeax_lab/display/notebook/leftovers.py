"""Let go of GPU objects that only the notebook's own bookkeeping holds.

IPython keeps every result in `Out`, and ipywidgets keeps every widget. Each such reference is taken away for a moment:
what then dies was held by nothing else, and what lives is put back.
"""

import gc
import re
import sys
import weakref
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from ...lab.world import World
from ...rhi import Device, Handle
from .results import RELEASED, Loosener

if TYPE_CHECKING:
    from IPython import InteractiveShell

_HISTORY = re.compile(r"_{1,3}|_\d+")


def registry() -> dict[str, Any]:
    """Every open widget, by its id."""
    return getattr(sys.modules.get("ipywidgets.widgets.widget"), "_instances", {})


class Leftovers:
    def __init__(self, is_ours: Callable[[Any], bool]) -> None:
        self._is_ours = is_ours
        self._runs: dict[str, set[str]] = {}  # for each cell, the widgets that its last run made or showed
        self._retired: set[str] = set()
        self._loosener = Loosener(lambda value: isinstance(value, (Handle, Device, World)) or is_ours(value))
        self._plain: dict[int | str, int] = {}  # the ids of the results that are known to hold no GPU memory
        self._last: tuple[int, int] | None = None  # the last result's number and id
        self._last_names: set[str] = set()  # the variables that held it, or the GPU objects in it

    def sweep(self, shell: "InteractiveShell", cell: str, widgets: set[str]) -> None:
        deleted = getattr(shell, "parent_header", {}).get("metadata", {}).get("deletedCells", ())
        replaced = set().union(*(self._runs.pop(key, ()) for key in (cell, *deleted)))
        if any(self._is_ours(registry().get(key)) for key in widgets):
            self._runs[cell] = widgets
        self._retired = (self._retired | replaced) & registry().keys()
        unused = self._retired.difference(*self._runs.values()) if replaced else set()
        results, widgets_held = self._take_results(shell), _take_widgets(unused)
        try:
            if widgets_held:
                gc.collect()  # widgets refer to themselves
        finally:
            for key, reference in widgets_held.items():
                if (widget := reference()) is not None and widget.comm is not None:
                    registry()[key] = widget
                    widget.comm.on_msg(widget._handle_msg)
            for put_back in results:
                put_back()

    def _keeps_last(self, shell: "InteractiveShell", number: int, value: object) -> bool:
        """The last result is kept for `_`, until `del` takes a variable that it came from."""
        if self._last != (number, id(value)):
            self._last, owners = (number, id(value)), self._loosener.owners(value)
            variables = shell.user_ns.copy().items() if owners else ()
            self._last_names = {name for name, held in variables if id(held) in owners and not _HISTORY.fullmatch(name)}
        return self._last_names <= shell.user_ns.keys()

    def _take_results(self, shell: "InteractiveShell") -> list[Callable[[], None]]:
        """Take results from IPython's history. Returns what puts each back."""
        out, hook = shell.history_manager.output_hist, vars(shell.displayhook)
        if not out:
            return []
        taken: list[Callable[[], None]] = []
        names = [name for name in shell.user_ns_hidden if _HISTORY.fullmatch(name)]
        places: dict[int, list[tuple[dict[Any, Any], Any]]] = {}
        unchanged = [name for name in names if shell.user_ns.get(name) is shell.user_ns_hidden[name]]
        spaces = (out, list(out)), (hook, ("_", "__", "___")), (shell.user_ns, unchanged), (shell.user_ns_hidden, names)
        for space, keys in spaces:
            for key in keys:
                places.setdefault(id(space.get(key)), []).append((space, key))
        if self._keeps_last(shell, max(out), out[max(out)]):
            places.pop(id(out[max(out)]))
        for identity, slots in places.items():
            space, key = slots[0]
            held = [space.get(key)]
            if (space is out and self._plain.get(key) == identity) or self._loosener.is_shared(held, 0, len(slots)):
                continue
            if not self._loosener.owners(held.pop()):
                self._plain[key] = identity
            elif get := self._loosener.weakly(space[key]):
                _put(slots, RELEASED)
                taken.append(lambda slots=slots, get=get: _put(slots, get()))  # type: ignore[misc]
        return taken


def _put(slots: list[tuple[dict[Any, Any], Any]], value: object) -> None:
    for space, key in slots:
        space[key] = value


def _take_widgets(keys: set[str]) -> dict[str, "weakref.ref[Any]"]:
    for key in keys:
        registry()[key].comm.on_msg(None)
    return {key: weakref.ref(registry().pop(key)) for key in keys}
