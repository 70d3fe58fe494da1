"""The first line of a `%%wgsl` cell."""

import argparse
import keyword
import re
import shlex
from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any, NoReturn

import numpy as np

from ...spec.errors import RhiError, brief, invalid, suggest
from ...wgsl.reflection import EntryPoint

DOING = "running %%wgsl"
USAGE = (
    "%%wgsl [name] [--set NAME=VALUE] [--entry-point NAME] [--device VARIABLE] [--no-checks] [--loop-budget N] "
    "[--topology NAME] [--cull-mode NAME] [--blend alpha|add] [--size WxH] [--accumulate [N]] [--srgb]"
)
DRAWING, CANVAS = ("topology", "cull_mode", "blend"), ("size", "accumulate", "srgb")


def bad_line(hint: str) -> RhiError:
    return invalid(DOING, USAGE, hint)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise ValueError(message)


def _size(text: str) -> tuple[int, int]:
    if not (found := re.fullmatch(r"(\d+)[xX,](\d+)", text)):
        raise argparse.ArgumentTypeError(f"got {brief(text)}; give a width and a height, as in 640x360")
    return int(found[1]), int(found[2])


def parse_line(line: str) -> argparse.Namespace:
    """An option that was not given is None."""
    parser = _Parser(add_help=False)
    parser.add_argument("name", nargs="?", default="")
    parser.add_argument("--size", type=_size)
    parser.add_argument("--accumulate", type=int, nargs="?", const=True)
    parser.add_argument("--srgb", action="store_true", default=None)
    parser.add_argument("--no-checks", dest="checks", action="store_false", default=None)
    parser.add_argument("--loop-budget", type=int)
    parser.add_argument("--set", action="append", default=[])
    for name in ("device", "entry-point", *DRAWING):
        parser.add_argument("--" + name.replace("_", "-"))
    try:
        options, unknown = parser.parse_known_args(shlex.split(line, comments=True))
    except ValueError as error:
        raise bad_line(str(error)) from None
    if unknown:
        flags = [word for word in unknown if word.startswith("-")]
        cure = suggest(flags[0], re.findall(r"--[\w-]+", USAGE)) if flags else "a cell has one name"
        raise bad_line(f"unrecognized: {' '.join(unknown)}; {cure}")
    if options.name and (not options.name.isidentifier() or keyword.iskeyword(options.name)):
        raise bad_line(f"{options.name!r} cannot name a variable")
    return options


def refuse_options(options: argparse.Namespace, names: tuple[str, ...], made: str) -> None:
    for name in names:
        if getattr(options, name) is not None:
            raise bad_line(f"this cell makes {made}, which has no --{name.replace('_', '-')}")


def _value(text: str, names: Mapping[str, Any]) -> float:
    value = {"true": 1, "false": 0}.get(text.lower(), names.get(text, text))
    if isinstance(value, (Real, np.bool_)):
        return float(value)
    try:
        return float(int(text, 16) if "x" in text else text)
    except ValueError:
        raise bad_line(f"--set needs a number, true, false or a variable with one; got {brief(value)}") from None


def constants(options: argparse.Namespace, names: Mapping[str, Any], entries: Iterable[EntryPoint]) -> dict[str, float]:
    """The overrides' values, from each `--set NAME=VALUE,NAME=VALUE`."""
    pairs = [part.partition("=") for given in options.set for part in given.split(",")]
    for name, equals, text in pairs:
        if not (name and text):
            raise bad_line(f"--set needs NAME=VALUE, with no spaces; got {brief(name + equals + text)}")
    values = {name: _value(text, names) for name, _, text in pairs}
    for override in (override for entry in entries for override in entry.overrides.values()):
        if not (override.has_default or override.name in values or str(override.id) in values):
            raise bad_line(f"the override {override.name} has no default; add --set {override.name}=VALUE")
    return values
