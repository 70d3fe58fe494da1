"""WebGPU binds whole words, so `arrayLength` counts the padding after an odd number of f16 as one more."""

from collections.abc import Collection

from ...spec.errors import invalid
from ..edit import Edits, SourceMap, between
from ..semantics.module import Module
from ..semantics.places import root_of
from ..semantics.types import DataType, Inferred, runtime_array
from ..syntax import nodes as n


def has_half_words(type: Inferred) -> bool:
    tail = runtime_array(type) if isinstance(type, DataType) else None
    return tail is not None and tail[1].stride == 2


def shorter_by_one(module: Module, names: Collection[str]) -> str:
    """The module's source, with one taken from the lengths of these bindings."""
    edits, file = Edits(), module.file
    for call in file.nodes:
        if isinstance(call, n.Call) and call.builtin == "arrayLength" and (root := root_of(call.arguments[0])):
            if root.is_global and root.name in names:
                edits.wrap(call, ["("], [" - 1u)"])
            elif has_half_words(getattr(root.type, "store", None)):
                hint = f"line {call.span.line} takes it through a parameter; pass the length, or pad the data"
                raise invalid(f"binding {', '.join(names)}", "an even number of f16, for arrayLength", hint)
    return SourceMap(edits.render(between(n.Span(file, 0, len(file.source)), file.items))).code
