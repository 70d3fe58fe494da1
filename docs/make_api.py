"""Writes docs/api.md from the docstrings: `python docs/make_api.py`."""

import enum
import functools
import inspect
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import forgeax_lab as fx

PAGE = Path(__file__).with_name("api.md")
_OPENING = """# API reference

Every name of `forgeax_lab`, from its docstrings; `python docs/make_api.py` writes this page. A method with no text does
what WebGPU's method of that name does. A class with no signature is returned by the lab, and not constructed."""
_CONSTRUCTED = {"Canvas", "Case", "Instance", "Mesh", "Null", "OrbitCamera", "Profile", "Session", "Stub"}
_CONSTRUCTED |= {"Illumination", "Lifter", "Room", "Scene", "Splats"}


def _ours(thing: Any) -> bool:
    return getattr(thing, "__module__", "").startswith("forgeax_lab")


def _call(name: str, function: Any) -> str:
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in inspect.signature(function).parameters.values()
        if parameter.name not in ("self", "cls")
    ]
    return name + re.sub(r"<[^>]*>", "...", str(inspect.Signature(parameters))).replace("(/, ", "(")


def _item(title: str, text: str | None) -> str:
    return f"- `{title}`" + (": " + " ".join(text.split()) if text else "")


def _members(cls: type) -> Iterator[str]:
    """What a class has beyond its public bases."""
    public = [base for base in cls.__mro__[1:] if getattr(fx, base.__name__, None) is base]
    if public:
        yield f"- Everything of `{public[0].__name__}`."
    own = [base for base in cls.__mro__ if _ours(base) and not any(issubclass(other, base) for other in public)]
    plain = []
    for name in sorted({name for base in own for name in (*vars(base), *inspect.get_annotations(base))}):
        member = inspect.getattr_static(cls, name, None)
        member = getattr(member, "__func__", member)
        if name.startswith("_") and name != "__call__":
            continue
        if inspect.isfunction(member):
            yield _item(_call(name, member), inspect.getdoc(getattr(cls, name)))
        elif isinstance(member, (property, functools.cached_property)) and (text := member.__doc__):
            yield _item(name, None if "attrgetter" in text else text)
        else:
            plain.append(f"`{name}`")
    if plain:
        yield f"- Attributes: {', '.join(plain)}."


def _class(name: str, cls: type) -> str:
    heading = [f"## {name}", f"`{_call(name, cls.__init__)}`" if cls.__name__ in _CONSTRUCTED else ""]
    return "\n\n".join(filter(None, [*heading, inspect.cleandoc(cls.__doc__ or ""), "\n".join(_members(cls))]))


def _module(name: str, module: Any) -> Iterator[str]:
    own = {
        key: thing
        for key, thing in sorted(vars(module).items())
        if key[0] != "_" and getattr(thing, "__module__", "").startswith(module.__name__)
    }
    functions = [_item(_call(key, thing), thing.__doc__) for key, thing in own.items() if inspect.isfunction(thing)]
    yield "\n\n".join(filter(None, [f"## {name}", inspect.getdoc(module), "\n".join(functions)]))
    yield from (_class(f"{name}.{key}", thing) for key, thing in own.items() if inspect.isclass(thing))


def reference() -> str:
    functions, sections, enums = [], [], []
    for name in sorted(fx.__all__):
        thing = getattr(fx, name)
        if isinstance(thing, enum.EnumType):
            enums.append(f"`{name}`")
        elif inspect.isclass(thing):
            sections.append(_class(name, thing))
        elif inspect.ismodule(thing):
            sections += _module(name, thing)
        elif inspect.isfunction(thing):
            functions.append(_item(_call(name, thing), thing.__doc__))
    constants = f"{', '.join(enums)} have WebGPU's members. `ErrorCode` is the closed set in [Errors](errors.md)."
    return (
        "\n\n".join([_OPENING, "## Functions", "\n".join(functions), "## Enums and flags", constants, *sections]) + "\n"
    )


if __name__ == "__main__":
    PAGE.write_text(reference(), "utf-8")
