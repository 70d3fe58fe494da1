"""`%%wgsl`: a cell of WGSL as a kernel, a pipeline or a live picture."""

import argparse
import keyword
import shlex
import weakref
from typing import Any, NoReturn

from IPython.display import display

from ...lab import sessions
from ...lab.device import Device
from ...spec.errors import brief, invalid
from ...wgsl.reflection import reflect
from ..canvas.canvas import Canvas
from .cells import cells
from .screen import Screen

DOING = "running %%wgsl"
_DRAWING = ("topology", "cull_mode", "blend")


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise invalid(DOING, " ".join(self.format_usage().split()[1:]), message)


def _size(text: str) -> tuple[int, int]:
    width, height = text.lower().split("x")
    return int(width), int(height)


def _options(line: str) -> argparse.Namespace:
    parser = _Parser("%%wgsl", add_help=False)
    parser.add_argument("name", nargs="?", default="")
    parser.add_argument("--size", type=_size, default=(640, 360), metavar="WxH")
    parser.add_argument("--accumulate", type=int, nargs="?", const=True, default=False, metavar="N")
    parser.add_argument("--srgb", action="store_true")
    parser.add_argument("--no-checks", dest="checks", action="store_false", default=None)
    parser.add_argument("--loop-budget", type=int, metavar="N")
    for name in ("device", "entry-point", *_DRAWING):
        parser.add_argument("--" + name.replace("_", "-"))
    try:
        options = parser.parse_args(shlex.split(line, comments=True))
    except ValueError as error:
        parser.error(str(error))
    if options.name and (not options.name.isidentifier() or keyword.iskeyword(options.name)):
        parser.error(f"{options.name!r} cannot name a variable")
    return options


class Magic:
    def __init__(self, shell: Any) -> None:
        self._shell = shell
        self._canvases: weakref.WeakValueDictionary[str, Canvas] = weakref.WeakValueDictionary()
        self._made_with: weakref.WeakKeyDictionary[Canvas, tuple[Any, ...]] = weakref.WeakKeyDictionary()

    def wgsl(self, line: str, cell: str) -> Any:
        """Compile a cell of WGSL: %%wgsl [name] [--size WxH] [--accumulate [N]] [--srgb] [--device variable]
        [--entry-point name] [--topology name] [--cull-mode name] [--blend alpha|add] [--no-checks] [--loop-budget N]

        A compute shader becomes a kernel, and a vertex shader a pipeline, in the variable `name`. A fragment shader
        alone covers a live canvas: it may take `@location(0) uv: vec2f` and read `frame.time`, `.size`, `.pointer`,
        `.eye` and `.rays`. Its uniforms get sliders, and its other bindings are the variables of the same names.
        """
        cell_id = getattr(self._shell, "parent_header", {}).get("metadata", {}).get("cellId", "")
        canvas = self._canvases.get(cell_id) if cell_id else None
        try:
            options = _options(line)
            canvas = self._canvases.get(options.name, canvas) if options.name else canvas
            made = self._compile(options, "\n" + cell, canvas)  # the magic's own line is line 1
        except Exception:
            if canvas is not None:
                display(canvas)
            raise
        if isinstance(made, Canvas):
            self._canvases.update({key: made for key in (options.name, cell_id) if key})
        if options.name:
            self._shell.user_ns[options.name] = made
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
        stages = (
            {entries[options.entry_point].stage}
            if options.entry_point in entries
            else {e.stage for e in entries.values()}
        )
        common = {"label": options.name, "checks": options.checks, "loop_budget": options.loop_budget}
        drawing = common | {key: value for key in _DRAWING if (value := getattr(options, key))}
        if not stages:
            return device.create_shader_module(code=source, label=options.name)
        if stages == {"compute"}:
            return device.kernel(source, entry_point=options.entry_point, **common)
        drawing["vertex_entry_point" if stages == {"vertex"} else "fragment_entry_point"] = options.entry_point
        if any(entry.stage == "vertex" for entry in entries.values()):
            return device.pipeline(source, **drawing)
        screen = Screen(device, reflect(source), self._shell.user_ns, drawing)
        wanted = device, options.size, options.accumulate, options.srgb
        if canvas is None or canvas.get_closed() or self._made_with[canvas] != wanted:
            extras = {"accumulate": options.accumulate, "hdr": bool(options.accumulate), "srgb": options.srgb}
            canvas = Canvas(device, options.size, **extras)
            self._made_with[canvas] = wanted
        screen.take_over(canvas)
        return canvas


def register(shell: Any) -> None:
    cells.follow()
    shell.register_magic_function(Magic(shell).wgsl, "cell")
