"""Render a document as HTML. Markup's own formatting escapes every value."""

from base64 import b64encode
from collections.abc import Iterable
from functools import cache
from importlib.resources import files

from markupsafe import Markup
from pygments.lexers.wgsl import WgslLexer
from pygments.token import Comment, Keyword, Name, Number

from .document import MAX_CELL, Bar, Beside, Block, Code, Document, Flow, Note, Picture, Section, Strong, Table, clip

_CODE_CHARACTERS = 12_000
_CLASSES = ((Comment, "c"), (Keyword, "k"), (Number, "n"), (Name.Decorator, "a"), (Name.Builtin, "t"))
_join = Markup("").join


@cache
def _style() -> Markup:
    return Markup("<style>" + files(__package__).joinpath("repr.css").read_text("utf-8").replace("\n", "") + "</style>")


def render(document: Document) -> str:
    head = [Markup("<b>{}</b> ").format(document.kind)]
    if document.label:
        head.append(Markup("<span>“{}”</span> ").format(clip(document.label, 80)))
    head.append(Markup('<span class="fx-dim">{}</span> ').format(clip(document.summary)))
    head += [Markup('<span class="fx-mark">{}</span> ').format(mark) for mark in document.marks]
    # The last two classes keep MathJax from reading $x$ in a label as mathematics.
    page = Markup('<div class="fx tex2jax_ignore mathjax_ignore">{}<div class="fx-head">{}</div>{}</div>')
    return str(page.format(_style(), _join(head), _blocks(document.blocks)))


def _blocks(blocks: Iterable[Block]) -> Markup:
    return _join(map(_block, blocks))


def _cell(value: object) -> Markup:
    if isinstance(value, Picture):
        return Markup("<td>{}</td>").format(_block(value))
    if isinstance(value, Bar):
        bar = Markup('<td><div class="fx-bar"><div style="margin-left:{:.1%};width:{:.1%}"></div></div></td>')
        return bar.format(value.start, value.length)
    text = clip(value, MAX_CELL)
    if isinstance(value, Strong):
        return Markup("<td><b>{}</b></td>").format(text)
    return Markup('<td class="fx-long">{}</td>' if len(text) > 30 else "<td>{}</td>").format(text)


def _table(table: Table) -> Markup:
    heading = Markup("<th>{}</th>")
    head = Markup("<thead><tr>{}</tr></thead>").format(_join(heading.format(clip(name)) for name in table.header))
    lead = _cell if table.header else lambda value: heading.format(clip(value))
    rows = _join(Markup("<tr>{}{}</tr>").format(lead(first), _join(map(_cell, rest))) for first, *rest in table.rows)
    more = Markup('<div class="fx-dim">… and {:,} more</div>').format(table.omitted) if table.omitted else ""
    return Markup("<div><table>{}<tbody>{}</tbody></table>{}</div>").format(head if table.header else "", rows, more)


def _code(code: Code) -> Markup:
    shown = code.source[:_CODE_CHARACTERS]
    lines: list[list[Markup | str]] = [[]]
    for _, token, text in WgslLexer().get_tokens_unprocessed(shown + "\n"):
        kind = next((name for family, name in _CLASSES if token in family), None)
        for index, part in enumerate(text.split("\n")):
            lines += [[]] * bool(index)
            part = clip(part, _CODE_CHARACTERS)
            lines[-1].append(Markup('<span class="fx-{}">{}</span>').format(kind, part) if kind and part else part)
    rendered = []
    for number, parts in enumerate(lines[:-1][:400], code.first_line):
        rendered.append(Markup("<i>{:>3}  </i>{}\n").format(number, _join(parts)))
        if code.marked and code.marked[0] == number:
            caret = clip(" " * (code.marked[1] + 4) + "^" * max(code.marked[2], 1))
            rendered.append(Markup('<span class="fx-e">{}</span>\n').format(caret))
    more = code.source.count("\n") + 1 - min(len(lines) - 1, 400)
    return Markup("<pre>{}{}</pre>").format(_join(rendered), f"… and {more:,} more lines" if more > 0 else "")


def _block(block: Block) -> Markup:
    match block:
        case Table():
            return _table(block) if block.rows else Markup()
        case Code():
            return _code(block)
        case Picture(_, caption, width, has_alpha):
            image = Markup(
                '<figure><img src="data:image/png;base64,{}" alt="{}"{}><figcaption>{}</figcaption></figure>'
            )
            size = Markup(' width="{}"').format(width) if width else ""
            size = Markup(' class="fx-alpha"') * has_alpha + size
            return image.format(b64encode(block.data).decode(), caption, size, caption)
        case Note(text, warning):
            tone = "fx-warn" if warning else "fx-dim"
            return Markup('<div class="fx-note {}">{}</div>').format(tone, clip(text, 2000))
        case Flow(steps):
            step = Markup('<div class="fx-step"><b>{}</b><br>{}</div>')
            boxes = (step.format(title, Markup("<br>").join(map(clip, lines))) for title, lines in steps)
            return Markup('<div class="fx-flow">{}</div>').format(Markup('<span class="fx-dim">→</span>').join(boxes))
        case Section(title, blocks, is_open):
            details = Markup("<details{}><summary>{}</summary><div>{}</div></details>")
            return details.format(" open" * is_open, clip(title), body) if (body := _blocks(blocks)) else Markup()
        case Beside(blocks):
            columns = (Markup("<div>{}</div>").format(_block(one)) for one in blocks)
            return Markup('<div class="fx-row">{}</div>').format(_join(columns))
