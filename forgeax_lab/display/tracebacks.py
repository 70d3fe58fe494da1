"""A short traceback for IPython: the user's own frames, then the error."""

import os
import traceback

from ..rhi.extension import PACKAGE
from ..spec.errors import RhiError
from .document import clip
from .notebook.lines import as_in_the_cell, running_shell

_BOLD, _DIM, _RESET = "\x1b[1m", "\x1b[2m", "\x1b[0m"


def user_frames(error: BaseException) -> list[traceback.FrameSummary]:
    frames = traceback.extract_tb(error.__traceback__)
    return [
        f
        for f in frames
        if not f.filename.startswith(PACKAGE)
        and f"{os.sep}IPython{os.sep}core" not in f.filename
        and "run_cell_magic(" not in (f.line or "")
    ]


def place(filename: str, line: int | None) -> str:
    """A line of Python, by its cell if it has one."""
    shell = running_shell()
    cell = shell.compile.format_code_name(filename) if shell else None
    return f"{' '.join(cell) if cell else filename}, line {line}"


def _place(frame: traceback.FrameSummary) -> str:
    return place(frame.filename, frame.lineno) + ("" if frame.name == "<module>" else f", in {frame.name}")


def short_traceback(error: BaseException, color: bool = True) -> list[str]:
    bold, dim, reset = (_BOLD, _DIM, _RESET) if color else ("", "", "")
    lines = [f"{dim}{_place(frame)}{reset}\n    {clip(frame.line or '')}" for frame in user_frames(error)[-6:]]
    name = type(error).__name__
    error = as_in_the_cell(error)[0] if isinstance(error, RhiError) and "source" in error.detail else error
    separator = " " if isinstance(error, RhiError) else ": "
    return [*lines, f"{bold}{name}{reset}{separator}{clip(error, 4000)}"]
