"""Render a document as plain text."""

from collections.abc import Iterable
from textwrap import indent

from .document import MAX_CELL, Beside, Block, Code, Document, Flow, Note, Picture, Section, Table, clip

_CODE_LINES = 40


def headline(document: Document) -> str:
    label = f" {clip(document.label, 80)!r}" if document.label else ""
    marks = "".join(f" [{mark}]" for mark in document.marks)
    return f"{document.kind}{label}{': ' * bool(document.summary)}{clip(document.summary)}{marks}"


def render(document: Document) -> str:
    body = _blocks(document.blocks)
    return headline(document) + ("\n" + indent(body, "  ") if body else "")


def _blocks(blocks: Iterable[Block]) -> str:
    return "\n".join(filter(None, map(_block, blocks)))


def _block(block: Block) -> str:
    match block:
        case Table(header, rows, omitted):
            headed = [header, *rows] if header and rows else rows
            cells = [[clip(cell, MAX_CELL).replace("\n", " ") for cell in row] for row in headed]
            widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
            lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]
            return "\n".join(lines + [f"… and {omitted:,} more"] * bool(omitted))
        case Code():
            return _code(block)
        case Note(text, warning):
            return "! " * warning + clip(text, 2000)
        case Flow(steps):
            return "\n".join(f"-> {title}: " + "; ".join(map(clip, lines)) for title, lines in steps)
        case Section(title, blocks, _):
            body = _blocks(blocks)
            return f"{clip(title)}\n{indent(body, '  ')}" if body else ""
        case Beside(blocks):
            return _blocks(blocks)
        case Picture():
            return ""


def _code(code: Code) -> str:
    source, lines = code.source.split("\n"), []
    for number, line in enumerate(source[:_CODE_LINES], code.first_line):
        lines.append(f"{number:>3} | {clip(line)}".rstrip())
        if code.marked and code.marked[0] == number:
            lines.append("    | " + clip(" " * (code.marked[1] - 1) + "^" * max(code.marked[2], 1)))
    return "\n".join(lines + [f"… and {len(source) - _CODE_LINES:,} more lines"] * (len(source) > _CODE_LINES))
