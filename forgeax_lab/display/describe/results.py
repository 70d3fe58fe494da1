"""Errors and outcomes."""

from ...spec.errors import Outcome, RhiError, brief
from ..document import Code, Document, Note, Table
from ..notebook.lines import as_in_the_cell
from .base import describe, describer


@describer.register
def _(error: RhiError) -> Document:
    placed, shift = as_in_the_cell(error)
    hint, *rest = placed.hint.split("\n")
    told = Table((), [("expected", error.expected), ("hint", hint)])
    document = Document(type(error).__name__, "", error.doing, [told], [error.code])
    message, source = (error.detail.get("compiler_messages") or [None])[0], error.detail.get("source")
    if message is not None and message.line_num and source:
        first = max(message.line_num - 2, 1)
        lines = source.split("\n")[first - 1 : message.line_num + 1]
        marked = message.line_num + shift, message.line_pos, message.length
        document.blocks.append(Code("\n".join(lines).rstrip(), first + shift, marked))
        document.blocks += map(Note, rest[2:])  # what follows the line and its carets
    elif rest:
        document.blocks.append(Table((), [("", line) for line in rest[:20]]))
    return document


@describer.register
def _(outcome: Outcome) -> Document:
    if outcome.error is None:
        return Document("Outcome", "", f"ok: {brief(outcome.value)}")
    document = describe(outcome.error)
    document.kind = f"Outcome: {document.kind}"
    return document
