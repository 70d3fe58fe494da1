"""Directives and attributes that the compiler need not see, or would refuse."""

from ..draft import Draft
from ..syntax import nodes as n

_LANGUAGE_FEATURES = ("unrestricted_pointer_parameters",)  # which `pointers` provides


def drop_words(draft: Draft, kind: str, names: tuple[str, ...]) -> None:
    """Take names out of the `enable` or `requires` directives."""
    for directive in draft.module.directives:
        kept = [word.name for word in directive.words if word.name not in names]
        if directive.kind == kind and len(kept) < len(directive.words):
            draft.edits.replace(directive, f"{kind} {', '.join(kept)};" * bool(kept))


def tidy_syntax(draft: Draft) -> None:
    drop_words(draft, "requires", _LANGUAGE_FEATURES)
    for attribute in draft.find(n.Attribute):  # naga reports nothing that such a filter could silence
        is_on_function = isinstance(attribute.parent, n.Function) and attribute.end <= attribute.parent.word.start
        if attribute.name == "diagnostic" and len(attribute.arguments) == 2 and not is_on_function:
            draft.edits.replace(attribute)
