"""All of a document's pictures, with their captions, as one picture."""

import io
import textwrap
from collections.abc import Iterable, Iterator

from PIL import Image, ImageDraw

from . import pictures
from .document import Beside, Document, Picture, Section, Table

_WIDTH, _GAP, _LINE, _LETTER = 920, 12, 14, 6.3  # pixels
_INK = "#777777"


def _pictures(parts: Iterable[object]) -> Iterator[Picture]:
    for part in parts:
        match part:
            case Picture():
                yield part
            case Section(blocks=blocks) | Beside(blocks=blocks):
                yield from _pictures(blocks)
            case Table(rows=rows):
                yield from _pictures(cell for row in rows for cell in row)


def _captioned(picture: Picture) -> Image.Image:
    image = Image.open(io.BytesIO(picture.data)).convert("RGBA")
    width = min(picture.width or image.width, _WIDTH)
    smoothing = Image.Resampling.BOX if width < image.width else Image.Resampling.NEAREST
    image = image.resize((width, max(1, round(image.height * width / image.width))), smoothing)
    lines, font = textwrap.wrap(picture.caption, int(max(width, 120) / _LETTER), max_lines=6), pictures.font(11)
    size = max([width, *(int(font.getlength(line)) + 1 for line in lines)]), image.height + 2 + _LINE * len(lines)
    tile = Image.new("RGBA", size)
    tile.paste(image)
    for number, line in enumerate(lines):
        ImageDraw.Draw(tile).text((0, image.height + 2 + _LINE * number), line, _INK, font)
    return tile


def sheet(document: Document) -> Image.Image | None:
    """None if the document has no picture."""
    placed, x, y, bottom = [], 0, 0, 0
    for tile in map(_captioned, _pictures(document.blocks)):
        if x and x + tile.width > _WIDTH:
            x, y = 0, bottom + _GAP
        placed.append((tile, x, y))
        x, bottom = x + tile.width + _GAP, max(bottom, y + tile.height)
    if not placed:
        return None
    whole = Image.new("RGBA", (max(x + tile.width for tile, x, _ in placed), bottom))
    for tile, x, y in placed:
        whole.paste(tile, (x, y))
    return whole
