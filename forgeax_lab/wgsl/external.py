"""`texture_external` as `texture_2d<f32>`, for a compiler that lacks it."""

from .reflection import Reflection
from .rewrite import Edit

EXTERNAL = "texture_external"


def external_edits(shader: Reflection) -> list[Edit]:
    """The type changes, and `textureLoad` of one gains the mip level that it had no need of."""
    tokens = shader.tokens if EXTERNAL in shader.source else []
    words, types = [token.text for token in tokens], {EXTERNAL}
    aliases = [(words[at + 1], words[at + 3]) for at, word in enumerate(words[:-3]) if word == "alias"]
    while more := {name for name, target in aliases if target in types} - types:
        types |= more
    names = {words[at - 2] for at, word in enumerate(words) if word in types and words[at - 1] == ":"}
    edits = [Edit(token.offset, len(EXTERNAL), "texture_2d<f32>") for token in tokens if token.text == EXTERNAL]
    for at, word in enumerate(words[:-2]):
        if word == "textureLoad" and words[at + 2] in names:
            depth = commas = 0
            for end in range(at + 1, len(words)):
                depth += (words[end] in "([") - (words[end] in ")]")
                commas += depth == 1 and words[end] == "," and words[end + 1 : end + 2] != [")"]
                if not depth:
                    edits += [Edit(tokens[end].offset, 0, "0" if words[end - 1] == "," else ", 0")] * (commas == 1)
                    break
    return edits
