"""`%%wgsl`: a cell of WGSL as a kernel, a pipeline or a live picture."""

import argparse
import weakref
from collections.abc import Callable
from typing import Any

from IPython import InteractiveShell
from IPython.display import display

from ...lab import sessions
from ...lab.device import Device
from ...spec.errors import brief, invalid
from ...wgsl.reflection import reflect
from ..canvas.canvas import Canvas
from .cells import cells
from .options import CANVAS, DOING, DRAWING, constants, parse_line, refuse_options
from .screen import Screen

_SIZE = (640, 360)
Place = tuple[str, int] | str  # a cell's id and which of its calls this is; or the name, where cells have no ids


class Names:
    """The variables that cells fill. A copy of a cell borrows the original's, and returns it when it is renamed."""

    def __init__(self, variables: dict[str, Any]) -> None:
        self._variables = variables
        self._last: dict[str, tuple[Place, weakref.ref[Any]]] = {}  # who filled each, and with what
        self._lenders: dict[str, dict[Place, Callable[[], Any]]] = {}  # what other cells had in it before, oldest first

    def _filled_by(self, name: str) -> Place | None:
        place, made = self._last.get(name, (None, None))
        return place if made and name in self._variables and self._variables[name] is made() else None

    def fill(self, place: Place, name: str, made: object) -> None:
        for old, lenders in self._lenders.items():
            lenders.pop(place, None)
            while old != name and lenders and self._filled_by(old) == place:
                lender, get = lenders.popitem()
                if (lent := get()) is not None:
                    self._set(old, lender, lent)
        if name:
            if (holder := self._filled_by(name)) is None:
                self._lenders.pop(name, None)
            elif holder != place:
                lent = self._variables[name]  # a canvas is kept only while its cell shows it
                get = weakref.ref(lent) if isinstance(lent, Canvas) else lambda: lent
                self._lenders.setdefault(name, {})[holder] = get
            self._set(name, place, made)

    def _set(self, name: str, place: Place, made: object) -> None:
        self._variables[name], self._last[name] = made, (place, weakref.ref(made))

    def forget_unused(self) -> None:
        """Keep nothing for a variable that was deleted or given another value."""
        self._lenders = {name: lenders for name, lenders in self._lenders.items() if self._filled_by(name)}


class Magic:
    def __init__(self, shell: InteractiveShell) -> None:
        self._shell, self._names = shell, Names(shell.user_ns)
        self._canvases: weakref.WeakValueDictionary[Place, Canvas] = weakref.WeakValueDictionary()
        self._made_with: weakref.WeakKeyDictionary[Canvas, tuple[Any, ...]] = weakref.WeakKeyDictionary()
        self._cell, self._calls = "", 0
        shell.events.register("pre_run_cell", self._begin)

    def _begin(self, info: Any) -> None:
        self._cell, self._calls = info.cell_id, 0
        self._names.forget_unused()

    def wgsl(self, line: str, cell: str) -> Any:
        """Compile a cell of WGSL: %%wgsl [name] [--set NAME=VALUE] [--entry-point NAME] [--device VARIABLE]
        [--no-checks] [--loop-budget N] [--topology NAME] [--cull-mode NAME] [--blend alpha|add] [--size WxH]
        [--accumulate [N]] [--srgb]

        A compute shader becomes a kernel, and a vertex shader a pipeline, in the variable `name`. A fragment shader
        alone covers a live canvas: it may take `@location(0) uv: vec2f` and read `frame.time`, `.size`, `.pointer`,
        `.eye` and `.rays`. Its uniforms get sliders, and its other bindings are the variables of the same names.
        `--set` gives an override its value.
        """
        self._calls += 1
        place: Place = (self._cell, self._calls) if self._cell else ""
        try:
            options = parse_line(line)
            place = place or options.name
            made = self._compile(options, "\n" + cell, self._canvases.get(place))  # the magic's own line is line 1
        except Exception:
            if (canvas := self._canvases.get(place)) is not None:
                display(canvas)
            raise
        self._canvases.pop(place, None)
        if place and isinstance(made, Canvas):
            self._canvases[place] = made
        self._names.fill(place, options.name, made)
        for widget in list(cells.live):
            widget._resume()
        return made

    def _compile(self, options: argparse.Namespace, source: str, canvas: Canvas | None) -> Any:
        device = self._shell.user_ns.get(options.device or "dev")
        if options.device and not isinstance(device, Device):
            raise invalid(DOING, "a variable that holds a device, for --device", f"{options.device} is {brief(device)}")
        if not isinstance(device, Device) or (device.lost and not options.device):
            device = sessions.device()
        entries = reflect(source).entry_points
        chosen = [entries[options.entry_point]] if options.entry_point in entries else list(entries.values())
        stages = {entry.stage for entry in chosen}
        common = {"label": options.name, "checks": options.checks, "loop_budget": options.loop_budget}
        common["constants"] = constants(options, self._shell.user_ns, chosen)
        drawing = common | {key: value for key in DRAWING if (value := getattr(options, key))}
        if not stages:
            return device.create_shader_module(code=source, label=options.name)
        if stages == {"compute"}:
            refuse_options(options, DRAWING + CANVAS, "a kernel")
            return device.kernel(source, entry_point=options.entry_point, **common)
        drawing["vertex_entry_point" if stages == {"vertex"} else "fragment_entry_point"] = options.entry_point
        if any(entry.stage == "vertex" for entry in entries.values()):
            refuse_options(options, CANVAS, "a pipeline")
            return device.pipeline(source, **drawing)
        screen = Screen(device, reflect(source), self._shell.user_ns, drawing)
        size, accumulate, srgb = options.size or _SIZE, options.accumulate or 0, bool(options.srgb)
        wanted = device, size, repr(accumulate), srgb  # True is not 1 here
        if canvas is None or canvas.get_closed() or self._made_with[canvas] != wanted:
            canvas = Canvas(device, size, accumulate=accumulate, hdr=bool(accumulate), srgb=srgb)
            self._made_with[canvas] = wanted
        screen.take_over(canvas)
        return canvas


def register(shell: InteractiveShell) -> None:
    cells.follow()
    shell.register_magic_function(Magic(shell).wgsl, "cell")
