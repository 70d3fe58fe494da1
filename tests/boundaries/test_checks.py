"""The checks, on a small package with planted violations. A comment marks each, with the name and its owner."""

import re

import pytest

pytest.importorskip("mypy")

from . import parameters, underscores
from .allowed import Allowed
from .source import analyse

pytestmark = pytest.mark.slow

LOW = """
from typing import NamedTuple

_TABLE = {}

class Base:
    _flag = False
    def __init__(self) -> None:
        self._both = self._only = self._kept = 0
    def _hook(self) -> None: ...

class Pair(NamedTuple):
    a: int
    def _both(self) -> None: ...
"""
HIGH = """
import argparse
import typing
from operator import attrgetter
from typing import Any, Protocol, TypeVar

import untyped

import planted.low._hidden  # _hidden low
from .. import low
from ..low import Base, Pair
from ..low import _TABLE  # _TABLE low
from . import _mine

T = TypeVar("T", bound=Base)

class Own:
    _both = _parse_known_args = 0

class Disguise(Protocol):
    _only: int

class Child(Base):
    _flag = True  # _flag low
    def _hook(self) -> None:  # _hook low
        self._only = 1  # _only low
        self._fresh = 1
        super()._kept  # _kept low

class Foreign(untyped.Widget):
    def size(self) -> None:
        self._only

def typed(base: Base, own: Own, either: Own | Base | None, kind: type[Base], some: T, pair: Pair, hidden: Disguise):
    own._both, getattr(own, "_both"), Child()._fresh, base.__class__
    base._both  # _both low
    either._both  # _both low
    kind._both  # _both low
    some._both  # _both low
    pair._both  # _both low
    Base._both  # _both low
    f"é {base._both}"  # _both low
    "é", (lambda: [one._both for one in [base]])  # _both low
    hidden._only  # _only low
    low._TABLE  # _TABLE low
    getattr(base, "_both")  # _both low
    setattr(base, "_both", 1)  # _both low
    vars(base)["_both"]  # _both low
    attrgetter("a._only")  # _only low
    match base:
        case Base(_both=1): ...  # _both low
    argparse.ArgumentParser()._parse_known_args, untyped.thing._only, pair._asdict

    class Local(Base):
        def _hook(self) -> None: ...  # _hook low

def _unknown(thing: Any) -> None:
    thing._fresh, thing._nobodys
    thing._only  # _only low
    hasattr(thing, "_hook")  # _hook low

def public(a: Any, b: "Any", /, c: list[Any], d: object, *e: typing.Any, f: Any | None, **g: Any) -> Any: ...

class Sized:
    def __eq__(self, h: Any) -> bool: ...
"""


@pytest.fixture(scope="module")
def analysed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("source")
    files = {"__init__": "", "low/__init__": LOW, "low/_hidden": "", "high/__init__": "_mine = 0", "high/uses": HIGH}
    for name, text in files.items():
        (path := folder / f"planted/{name}.py").parent.mkdir(exist_ok=True)
        path.write_text(text, "utf-8")
    return analyse("--config-file=", f"--cache-dir={folder}/cache", str(folder / "planted"))


def test_each_planted_crossing_is_found_and_nothing_else(analysed):
    marks = ((number, re.search(r"# (_\w+) (\w+)$", line)) for number, line in enumerate(HIGH.split("\n"), 1))
    planted = [("uses", number, mark[1], "high", mark[2]) for number, mark in marks if mark]
    assert [(path.stem, *rest) for path, *rest in underscores.crossings(analysed[1])] == planted


def test_an_entry_allows_its_name_in_its_package_and_a_stale_one_fails(analysed):
    allowed = [Allowed("_[!k]*", "high", ""), Allowed("_kept", "low", ""), Allowed("_gone", "*", "")]
    assert [text.rpartition(": ")[2] for text in underscores.complaints(analysed[1], allowed)] == [
        "_kept belongs to low",
        "_kept is allowed in low, but not used",
        "_gone is allowed in *, but not used",
    ]


def test_a_bare_any_is_found_in_each_kind_of_public_parameter(analysed):
    assert [text.rpartition(": ")[2][0] for text in parameters.complaints(analysed[1])] == list("abefgh")


def test_what_mypy_says_is_passed_on(analysed):
    assert any('has no attribute "_both"' in message for message in analysed[0])
