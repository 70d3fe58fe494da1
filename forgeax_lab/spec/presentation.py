"""The one way up to `display`: objects hand themselves over when something asks to see them."""

from importlib import import_module
from operator import attrgetter
from typing import Any


def present(action: str, subject: object, /, *args: object, **options: object) -> Any:
    """Call `display.dispatch.<action>(subject, ...)`, importing the display layer on first use."""
    return getattr(import_module("forgeax_lab.display.dispatch"), action)(subject, *args, **options)


class Presentable:
    """Gives an object its text and HTML reprs."""

    __slots__ = ()

    def __repr__(self) -> str:
        return str(present("text", self))

    def _repr_html_(self) -> str:
        return str(present("html", self))

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        return dict(present("bundle", self))


class View:
    """What another package may read of an object. Each field gives its private attribute of that name, as it is now."""

    def __init__(self, subject: object) -> None:
        self._subject = subject

    def __init_subclass__(cls) -> None:
        for name in cls.__annotations__:
            setattr(cls, name, property(attrgetter(f"_subject._{name}")))
