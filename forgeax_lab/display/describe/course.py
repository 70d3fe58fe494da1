"""Exercises."""

from ...course import Checked
from ...spec.errors import RhiError
from ...spec.presentation import Presentable
from ..document import Document, Note
from .base import describe, describer


@describer.register
def _(checked: Checked) -> Document:
    document, evidence = Document("Exercise", "", "passed" if checked else "not yet"), checked.evidence
    if not checked and isinstance(evidence, (Presentable, RhiError)):
        inner = describe(evidence)
        document.blocks += [Note(inner.summary), *inner.blocks]
    elif isinstance(evidence, Exception):
        document.blocks.append(Note(f"{type(evidence).__name__}: {evidence}"))
    return document
