"""Find a shader's lines in the cell that it was written in."""

import sys
from typing import Any

from ...spec.errors import RhiError

_SEARCHED_CELLS = 200


def running_shell() -> Any:
    return sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None


def _place(source: str, line: int) -> tuple[int, int] | None:
    """The latest cell that has this line of the source, and the line's number there."""
    shell = running_shell()
    history = shell.history_manager.input_hist_raw if shell else []
    cells = [(number, history[number]) for number in range(len(history) - 1, 0, -1)[:_SEARCHED_CELLS]]
    body, wanted = source.strip(), source.split("\n")[line - 1].strip()
    for number, cell in cells:
        if (at := cell.find(body)) >= 0:
            return number, line + cell.count("\n", 0, at) - source.count("\n", 0, source.index(body))
    for number, cell in cells:  # the source was formatted, or joined from pieces
        for spelling in (wanted, wanted.replace("{", "{{").replace("}", "}}")):
            if len(wanted) > 8 and cell.count(spelling) == 1:
                return number, 1 + cell.count("\n", 0, cell.index(spelling))
    return None


def as_in_the_cell(error: RhiError) -> tuple[RhiError, int]:
    """The error with its shader's line numbered as in its cell, and what that adds to a line's number."""
    message, source = (error.detail.get("compiler_messages") or [None])[0], error.detail.get("source", "")
    is_placed = message is not None and message.line_num and source and not error.detail.get("file")
    if not is_placed or not (found := _place(source, message.line_num)):
        return error, 0
    hint = error.hint.replace(
        f"line {message.line_num}, column {message.line_pos}", f"Cell In[{found[0]}], line {found[1]}", 1
    ).replace(f"\n{message.line_num:>4} | ", f"\n{found[1]:>4} | ", 1)
    return RhiError(error.code, error.doing, error.expected, hint), found[1] - message.line_num
