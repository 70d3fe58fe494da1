"""A dispatch with more workgroups along an axis than the device allows.

It runs as a box that fits, and each thread is shown the built-ins that the one large dispatch would have had.
"""

import math
import struct

from ..edit import Part, joined
from ..editor import Editor
from ..syntax import nodes as n

GRID = "grid"
MAX_WORKGROUPS = 2**31  # so that the box, which is a little larger, can number its own in a u32


def folded(counts: tuple[int, int, int], most: int) -> tuple[tuple[int, int, int], bytes]:
    """The box to dispatch, and the contents of the hidden binding."""
    total = math.prod(counts)
    layers = -(-total // most**2)
    rows = -(-total // (layers * most))
    return (-(-total // (layers * rows)), rows, layers), struct.pack("<4I", *counts, total)


def unfold_dispatch(editor: Editor) -> None:
    entry = editor.entry
    assert entry is not None
    editor.hide(GRID, "uniform", editor.snippet("counts"))
    group, box, local = (
        editor.builtin(entry, name) for name in ("workgroup_id", "num_workgroups", "local_invocation_id")
    )
    sizes: list[list[Part]] = [["u32(", size, ")"] for size in entry.attributes["workgroup_size"].arguments]
    editor.declare("fx_size", "fn fx_size() -> vec3u { return vec3u(", *joined([*sizes, ["1"], ["1"]][:3]), "); }")
    whole: dict[str | None, list[Part]] = {
        "workgroup_id": ["fx_group"],
        "num_workgroups": ["fx_grid.whole"],
        "global_invocation_id": ["fx_global"],
    }
    lets: list[Part] = []
    types: dict[n.Node | Part, object] = {parameter.word: parameter.type for parameter in entry.members}
    for name, selectors in editor.inputs(entry):
        if not whole.keys().isdisjoint(selectors):
            values = joined(whole.get(builtin, [name, selector]) for builtin, selector in selectors.items())
            lets += ["let ", name, f" = {types.get(name, 'vec3u')}(", *values, "); "]
    number = [*group, ".x + ", *box, ".x * (", *group, ".y + ", *box, ".y * ", *group, ".z)"]
    start = ["{ let fx_number = ", *number, "; if fx_number < fx_grid.total { let fx_group = fx_unfolded(fx_number); "]
    editor.edits.wrap(entry.body, [*start, "let fx_global = fx_group * fx_size() + ", *local, "; ", *lets], [" } }"])
