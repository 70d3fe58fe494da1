"""Edits to a tree's text. They nest: what replaces a node may include nodes from within it, with their own edits."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from .syntax.nodes import Node, Span

Wrap = tuple[Sequence["Part"], Sequence["Part"]]


class Detached(NamedTuple):
    """A node with the edits that it had when something else took its place. Edits within it still apply."""

    node: Node
    replacement: Sequence["Part"] | None
    wraps: Sequence[Wrap]


class Copy(NamedTuple):
    """A part with further `edits`, which apply to it alone."""

    part: Node | Detached
    edits: "Edits"


Part = str | Node | Detached | Copy


class Piece(NamedTuple):
    """Text that is `copied` from `span`, or else was made for it."""

    text: str
    span: Span | None
    copied: bool


def joined(items: Iterable[Sequence[Part]], separator: str = ", ") -> list[Part]:
    return [part for at, item in enumerate(items) for part in (*[separator] * bool(at), *item)]


class Edits:
    def __init__(self) -> None:
        self._replaced: dict[Node, Sequence[Part]] = {}
        self._wraps: dict[Node, list[Wrap]] = {}
        self._touched: set[Node] = set()  # the edited nodes, and those that they lie in

    def _touch(self, node: Node | None) -> None:
        while node is not None and node not in self._touched:
            self._touched.add(node)
            node = node.parent

    def replace(self, node: Node, *parts: Part) -> None:
        if node in self._replaced:
            raise ValueError(f"two edits replace {node.text[:60]!r}")
        self._replaced[node] = parts
        self._touch(node)

    def is_replaced(self, node: Node) -> bool:
        return node in self._replaced

    def wrap(self, node: Node, before: Sequence[Part], after: Sequence[Part]) -> None:
        """A later wrap goes round an earlier one, and all go round a replacement."""
        self._wraps.setdefault(node, []).append((before, after))
        self._touch(node)

    def before(self, node: Node, *parts: Part) -> None:
        self.wrap(node, parts, ())

    def after(self, node: Node, *parts: Part) -> None:
        self.wrap(node, (), parts)

    def detach(self, node: Node) -> Detached:
        """Take a node out with its edits so far, so that it can be used within or beside its own replacement."""
        return Detached(node, self._replaced.pop(node, None), self._wraps.pop(node, []))

    def render(self, parts: Iterable[Part | Span]) -> Iterator[Piece]:
        stack: list[tuple[Iterator[Part | Span], tuple[Edits, ...], Span | None]] = [(iter(parts), (self,), None)]
        while stack:
            rest, layers, anchor = stack[-1]
            for part in rest:
                if isinstance(part, str):
                    yield Piece(part, anchor, False)
                elif isinstance(part, Span):
                    yield Piece(part.file.source[part.start : part.end], part, True)
                elif isinstance(part, Copy):
                    stack.append((iter([part.part]), (*layers, part.edits), anchor))
                    break
                elif isinstance(part, Node) and not any(part in layer._touched for layer in layers):
                    yield Piece(part.text, part.span, True)
                else:
                    node, replacement, wraps = part if isinstance(part, Detached) else Edits._edited(part, layers)
                    inside = between(node.span, node.children) if replacement is None else [*replacement]
                    for before, after in wraps:
                        inside = [*before, *inside, *after]
                    stack.append((iter(inside), layers, node.span))
                    break
            else:
                stack.pop()

    @staticmethod
    def _edited(node: Node, layers: Sequence["Edits"]) -> Detached:
        replacement = next((layer._replaced[node] for layer in reversed(layers) if node in layer._replaced), None)
        return Detached(node, replacement, [wrap for layer in layers for wrap in layer._wraps.get(node, ())])


def between(span: Span, nodes: Sequence[Node]) -> list[Part | Span]:
    """These nodes, and the text of `span` around them."""
    parts, position = list[Part | Span](), span.start
    for node in nodes:
        parts += [Span(span.file, position, node.start), node]
        position = node.end
    return [*parts, Span(span.file, position, span.end)]


class SourceMap:
    """Edited `code`, and where each part of it came from."""

    def __init__(self, pieces: Iterable[Piece]) -> None:
        self._pieces = [piece for piece in pieces if piece.text]
        self._starts, position = [], 0
        for piece in self._pieces:
            self._starts.append(position)
            position += len(piece.text)
        self.code = "".join(piece.text for piece in self._pieces)

    def origin(self, offset: int, length: int) -> Span | None:
        """The source of a range of `code`. None for a declaration that a pass added."""
        first, last = self._at(offset), self._at(offset + max(length, 1) - 1)
        if first is None or last is None or last.file is not first.file or last.end <= first.start:
            return first
        return Span(first.file, first.start, last.end)

    def _at(self, offset: int) -> Span | None:
        at = bisect_right(self._starts, offset) - 1
        _, span, copied = self._pieces[at] if self._pieces else Piece("", None, False)
        if span is None or not copied:
            return span
        start = min(span.start + offset - self._starts[at], span.end)
        return Span(span.file, start, start + 1)
