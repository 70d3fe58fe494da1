"""The ranges of sliders, from the comments beside a uniform's fields."""

import re
from typing import Any

from ...spec.errors import brief, invalid
from ...wgsl.reflection import Binding, Reflection
from ...wgsl.semantics.module import read
from ...wgsl.semantics.types import Struct, Vector

_NUMBER = r"[-+]?(?:0x[0-9a-f]+|(?:\d+(?:\.\d+|\.(?!\.))?|\.\d+)(?:e[-+]?\d+)?)[fhiu]?"
_ENDS = r"(?![\w*/^]|[.,]\d|\s*[*/^]\s*[\w(])"  # so that 2*PI and 1,000 are not read as 2 and 1
_RANGE = re.compile(
    rf"(?<![\w.*/^-])(?<!\d,)({_NUMBER})\s*(\.\.[.=]?|…|to)\s*((?>{_NUMBER})){_ENDS}[\])]?"
    rf"(?:(?:\s*=|[\s,;(]*default\s*[:=]?)\s*(?:vec\w*\(|[(\[])?\s*((?>{_NUMBER}(?:\s*,\s*{_NUMBER})*)){_ENDS}|(?!\s*=))",
    re.IGNORECASE,
)
_MEANT_AS_ONE = re.compile(r"\d\.?\s*(?<!\.)\.\.(?!\.)\s*\S|(?<!\.)\.\.\s*[-+]?\d|\d\.\s+\.\.")
_COMMENT = re.compile(r"[ \t,;}]*(?://(.*)|/\*(.*?)\*/)")


def _number(text: str) -> float:
    return float(int(text.lower().rstrip("iu"), 16) if "x" in text.lower() else text.lower().rstrip("fhiu"))


def _range(comment: str, name: str, count: int) -> tuple[Any, ...] | None:
    candidates = _RANGE.finditer(comment.replace("\N{MINUS SIGN}", "-"))
    for found in sorted(candidates, key=lambda found: found[2].lower() == "to"):  # dots are the surer sign
        low, high = _number(found[1]), _number(found[3])
        if found[2].lower() == "to" and low >= high:  # prose, as in "16 to 8 bits"
            continue
        first = tuple(map(_number, found[4].split(","))) if found[4] else ()
        if len(first) in (0, 1, count):
            return (low, high, first) if len(first) > 1 else (low, high, *first)
    if _MEANT_AS_ONE.search(comment):
        expected = f"a range of plain numbers for {name}, as in // 0 .. 2 or // 0 .. 2 = 0.5"
        raise invalid("running %%wgsl", expected, f"its comment is {brief(comment.strip())}")
    return None


def ranges_of(shader: Reflection, binding: Binding) -> dict[str, tuple[Any, ...]]:
    """(low, high) or (low, high, first value), for each field whose comment has a range."""
    declarations, ranges = read(shader.source).declarations, {}
    type = binding.type
    for field in declarations[type.name].members if isinstance(type, Struct) else [declarations[binding.name]]:
        if comment := _COMMENT.match(shader.source, field.end):
            count = field.type.count if isinstance(field.type, Vector) else 1
            if numbers := _range(comment[1] or comment[2] or "", field.name, count):
                ranges[field.name] = numbers
    return ranges
