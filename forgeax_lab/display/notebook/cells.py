"""Follow IPython's cells, and the widgets that each one makes and shows."""

import sys
import weakref
from collections.abc import Iterator
from typing import Any

from IPython import get_ipython

from ...rhi.extension import open_runtimes
from ...spec.errors import RhiError
from .leftovers import Leftovers, registry


class Live:
    """A widget that draws. Any cell or input widget may change what it draws from."""

    def _after_cell(self, shown: bool) -> None:
        raise NotImplementedError

    def _input_changed(self) -> float:
        """Draw again. Returns about how many seconds that will take to reach the page."""
        raise NotImplementedError

    def _resume(self) -> None:
        """A shader was replaced, which may have cured an error."""


def live_inside(widget: object) -> Iterator[Live]:
    if isinstance(widget, Live):
        yield widget
    elif isinstance(widget, getattr(sys.modules.get("ipywidgets"), "Box", ())):
        for child in getattr(widget, "children", ()):
            yield from live_inside(child)


class Cells:
    def __init__(self) -> None:
        self.running = False
        self.turn = 0  # which grows as each cell begins, and as it ends
        self.live: weakref.WeakSet[Live] = weakref.WeakSet()
        self._shell: Any = None
        self._shown: list[Live] = []
        self._older: set[str] = set()  # the widgets from before the running cell
        self._observed: set[str] = set()
        self._leftovers = Leftovers(lambda widget: any(True for _ in live_inside(widget)))

    def follow(self) -> None:
        """Begin to follow the shell, if there is one. It is called from a cell."""
        if (shell := get_ipython()) is not None and shell is not self._shell:
            self._shell = shell
            shell.events.register("pre_run_cell", self._begin)
            shell.events.register("post_run_cell", self._end)
            formatter = shell.display_formatter.mimebundle_formatter
            formatter.for_type_by_name("ipywidgets.widgets.widget_box", "Box", self._format_box)
            self._begin(None)

    def show(self, widget: object) -> bool:
        """Note that the running cell shows this widget. False outside a cell."""
        if self.running:
            self._shown += live_inside(widget)
        return self.running

    def _format_box(self, box: Any) -> Any:
        self.show(box)
        return box._repr_mimebundle_()

    def observe_inputs(self) -> None:
        widgets = registry().copy()
        for key in widgets.keys() - self._observed:
            if widgets[key].has_trait("value") and widgets[key].has_trait("disabled"):
                widgets[key].observe(self.input_changed, "value")
        self._observed = set(widgets)

    def input_changed(self, _: object = None) -> float:
        return max((widget._input_changed() for widget in list(self.live)), default=0.0)

    def _begin(self, _: object) -> None:
        self.running, self.turn, self._older = True, self.turn + 1, set(registry())

    def _end(self, result: Any) -> None:
        self.running, self.turn = False, self.turn + 1
        if result is None:  # it was interrupted before it began
            return
        self._show_faults(result)
        used = {key for key, widget in registry().copy().items() if key not in self._older or widget in self._shown}
        self._tell_widgets()
        self._leftovers.sweep(self._shell, result.info.cell_id or result.info.raw_cell, used)

    def _show_faults(self, result: Any) -> None:
        """Wait for the cell's checked shaders, and fail the cell with a fault that no read has raised."""
        if isinstance(result.error_in_exec, KeyboardInterrupt):
            return
        for core in open_runtimes():
            try:
                core.faults.check()
            except (RhiError, KeyboardInterrupt) as error:
                error.__traceback__ = None
                result.error_in_exec = result.error_in_exec or error
                self._shell.showtraceback((type(error), error, None), exception_only=not isinstance(error, RhiError))

    def _tell_widgets(self) -> None:
        shown, self._shown = dict.fromkeys(self._shown), []
        if self.live:
            self.observe_inputs()
        for widget in shown | dict.fromkeys(self.live):
            widget._after_cell(widget in shown)


cells = Cells()
