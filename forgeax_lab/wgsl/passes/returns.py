"""End with a `return` each function whose end cannot be reached.

naga refuses one that ends in a `loop`, and other passes add ways out of loops.
"""

from ..draft import Draft
from ..semantics import types as t
from ..semantics.flow import falls_through
from ..syntax import nodes as n


def close_functions(draft: Draft) -> None:
    for function in draft.functions:
        last = function.body.statements[-1] if function.body.statements else None
        is_closed = isinstance(last, n.Jump) and last.kind == "return"
        if t.is_nameable(function.type) and not is_closed and not falls_through(function.body):
            name = draft.fresh("result")  # an alias, which no parameter can hide
            draft.declare(name, f"alias {name} = {function.type};")
            draft.edits.wrap(function.body, ["{ "], [f" return {name}(); }}"])
