"""Link each name to its declaration, and order the declarations by what they need."""

from collections.abc import Iterable, Mapping

from ..syntax.nodes import Declaration, File, Function, Name, Node

# Where a template has a word such as `storage`, which no declaration can hide.
_WORDS = {"ptr": (0, 2)}


def _is_word(name: Name) -> bool:
    template = name.parent
    if not isinstance(template, Name):
        return False
    places = _WORDS.get(template.name, ())
    return template.name.startswith("texture_storage") or any(
        argument is name for at, argument in enumerate(template.arguments) if at in places
    )


def _sees(local: Declaration, name: Name) -> bool:
    return not isinstance(local.parent, Function) or name.start >= local.parent.body.start


def resolve(file: File, declarations: Mapping[str, Declaration]) -> dict[Declaration, dict[Declaration, None]]:
    """Set each name's `target`. Returns, for each of the file's declarations, the module-scope ones that it names."""
    needs: dict[Declaration, dict[Declaration, None]] = {}
    for item in file.items:
        named: dict[Declaration, None] = {}
        scopes: dict[str, list[Declaration]] = {}
        for node in item.walk():
            if isinstance(node, Name):
                stack = scopes.get(node.name)
                while stack and stack[-1].parent.end <= node.start:  # type: ignore[union-attr]
                    stack.pop()
                if stack and _sees(stack[-1], node):
                    node.target = None if _is_word(node) else stack[-1]
                elif node.name in declarations and not _is_word(node):
                    node.target = declarations[node.name]
                    named[node.target] = None
            elif isinstance(node, Declaration) and node is not item and node.kind != "member":
                scopes.setdefault(node.name, []).append(node)  # only now, so its own initialiser sees the outer name
        if isinstance(item, Declaration):
            needs[item] = named
    return needs


def in_order(roots: Iterable[Declaration], needs: Mapping[Declaration, Iterable[Declaration]]) -> list[Declaration]:
    """`roots` and all that they need, each after what it needs. A cycle is cut where it closes."""
    ordered: list[Declaration] = []
    seen: set[Node] = set()
    stack: list[tuple[Declaration | None, Iterable[Declaration]]] = [(None, iter(roots))]
    while stack:
        for needed in stack[-1][1]:
            if needed not in seen:
                seen.add(needed)
                stack.append((needed, iter(needs[needed])))
                break
        else:
            if (finished := stack.pop()[0]) is not None:
                ordered.append(finished)
    return ordered
