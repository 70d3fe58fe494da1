"""End with a `return` each function whose end cannot be reached.

naga refuses one that ends in a `loop`, and other passes add ways out of loops.
"""

from ..editor import Editor
from ..semantics import types as t
from ..semantics.flow import falls_through
from ..syntax import nodes as n


def close_functions(editor: Editor) -> None:
    for function in editor.functions:
        last = function.body.statements[-1] if function.body.statements else None
        is_closed = isinstance(last, n.Jump) and last.kind == "return"
        if t.is_nameable(function.type) and not is_closed and not falls_through(function.body):
            name = editor.fresh("result")  # an alias, which no parameter can hide
            editor.declare(name, f"alias {name} = {function.type};")
            editor.edits.wrap(function.body, ["{ "], [f" return {name}(); }}"])
