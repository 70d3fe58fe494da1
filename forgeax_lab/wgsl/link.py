"""Shader text that knows where it came from: the one loader of shader files."""

import os
from functools import cache
from importlib.resources import files
from typing import Self

from ..spec.errors import invalid


class Source(str):
    """WGSL from the `file` of that name.

    The lab's `own` shaders are trusted: they get no trial and no checks. One that was `stored` in a tape or a manifest
    has run before, so the lab adds no refusal to the compiler's.
    """

    file: str | None
    own: bool
    stored: bool

    def __new__(cls, text: str, file: str | None = None, own: bool = False, stored: bool = False) -> Self:
        source = super().__new__(cls, text)
        source.file, source.own, source.stored = file, own, stored
        return source

    @property
    def origin(self) -> str:
        """Words to end a description of what is being done to it."""
        return f" from {self.file!r}" if self.file else ""

    @classmethod
    def of(cls, text: str) -> "Source":
        return text if isinstance(text, Source) else cls(text)

    def changed(self, text: str) -> "Source":
        """Other text from the same place."""
        return Source(text, self.file, self.own, self.stored)


def load(path: os.PathLike[str]) -> Source:
    try:
        with open(os.path.expanduser(path), encoding="utf-8-sig") as file:
            return Source(file.read(), os.fspath(path))
    except (OSError, UnicodeError) as error:
        raise invalid(f"reading {os.fspath(path)!r}", "a WGSL file in UTF-8", str(error)) from None


@cache
def packaged(package: str, *names: str, own: bool = True) -> Source:
    """The files `<name>.wgsl` of one of the lab's packages, joined. An example's is not `own`: it runs as a user's."""
    texts = (files(package).joinpath(f"{name}.wgsl").read_text("utf-8") for name in names)
    return Source("".join(texts), None, own)
