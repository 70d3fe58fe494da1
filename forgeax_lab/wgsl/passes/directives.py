"""Directives and attributes that the compiler need not see, or would refuse."""

from ..editor import Editor
from ..syntax import nodes as n

_LANGUAGE_FEATURES = ("unrestricted_pointer_parameters",)  # which `pointers` provides


def drop_words(editor: Editor, kind: str, names: tuple[str, ...]) -> None:
    """Take names out of the `enable` or `requires` directives."""
    for directive in editor.module.directives:
        kept = [word.name for word in directive.words if word.name not in names]
        if directive.kind == kind and len(kept) < len(directive.words):
            editor.edits.replace(directive, f"{kind} {', '.join(kept)};" * bool(kept))


def tidy_syntax(editor: Editor) -> None:
    drop_words(editor, "requires", _LANGUAGE_FEATURES)
    for attribute in editor.find(n.Attribute):  # naga reports nothing that such a filter could silence
        is_on_function = isinstance(attribute.parent, n.Function) and attribute.end <= attribute.parent.word.start
        if attribute.name == "diagnostic" and len(attribute.arguments) == 2 and not is_on_function:
            editor.edits.replace(attribute)
