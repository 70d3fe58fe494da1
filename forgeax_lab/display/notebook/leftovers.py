"""Let go of GPU objects that only the notebook's own bookkeeping holds.

IPython keeps every result in `Out`, and ipywidgets keeps every widget. Each such reference is taken away for a moment:
what then dies was held by nothing else, and what lives is put back.
"""

import gc
import re
import sys
import weakref
from collections.abc import Callable
from typing import Any

from ...lab.world import World
from ...rhi.device import Device
from ...rhi.handle import Handle

RELEASED = "forgeax_lab let go of this result to free GPU memory; give a result a name to keep it"
_HISTORY = re.compile(r"___?|_\d+")


def registry() -> dict[str, Any]:
    """Every open widget, by its id."""
    return getattr(sys.modules.get("ipywidgets.widgets.widget"), "_instances", {})


class Leftovers:
    def __init__(self, is_ours: Callable[[Any], bool]) -> None:
        self._is_ours = is_ours
        self._runs: dict[str, set[str]] = {}  # for each cell, the widgets that its last run made or showed
        self._retired: set[str] = set()

    def sweep(self, shell: Any, cell: str, widgets: set[str]) -> None:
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

    def _weakly(self, value: Any) -> Callable[[], Any] | None:
        """For a result that holds GPU memory: a function that gives it back, or `RELEASED` if it has died."""
        if isinstance(value, (Handle, Device, World)) or self._is_ours(value):
            reference = weakref.ref(value)
            return lambda: RELEASED if (alive := reference()) is None else alive
        if type(value) is tuple and len(value) <= 16 and any(weak := [self._weakly(part) for part in value]):
            parts = [get or (lambda kept=part: kept) for get, part in zip(weak, value, strict=True)]  # type: ignore[misc]
            return lambda: tuple(get() for get in parts)
        return None

    def _take_results(self, shell: Any) -> list[Callable[[], None]]:
        """Take every result but the last from IPython's history. Returns what puts each back."""
        out, hook = shell.history_manager.output_hist, vars(shell.displayhook)
        if len(out) < 2:
            return []
        taken: list[Callable[[], None]] = []
        names = [name for name in shell.user_ns_hidden if _HISTORY.fullmatch(name)]
        places: dict[int, list[tuple[dict[Any, Any], Any]]] = {}
        for space, keys in (
            (out, list(out)),
            (hook, ("__", "___")),
            (shell.user_ns, names),
            (shell.user_ns_hidden, names),
        ):
            for key in keys:
                places.setdefault(id(space.get(key)), []).append((space, key))
        places.pop(id(out[max(out)]))
        for slots in places.values():
            if get := self._weakly(slots[0][0].get(slots[0][1])):
                _put(slots, RELEASED)
                taken.append(lambda slots=slots, get=get: _put(slots, get()))  # type: ignore[misc]
        return taken


def _put(slots: list[tuple[dict[Any, Any], Any]], value: Any) -> None:
    for space, key in slots:
        space[key] = value


def _take_widgets(keys: set[str]) -> dict[str, "weakref.ref[Any]"]:
    for key in keys:
        registry()[key].comm.on_msg(None)
    return {key: weakref.ref(registry().pop(key)) for key in keys}
