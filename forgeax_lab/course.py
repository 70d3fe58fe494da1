"""What the course's notebooks use beside the lab: an exercise's check, and a test for an extra."""

import dis
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from itertools import pairwise
from typing import Any

import numpy as np

from .lab.diff import Diff
from .spec.errors import brief
from .spec.presentation import Presentable

_EXTRAS = {
    "sharing": ("pygfx", "onnx", "onnxruntime"),
    "video": ("av",),
    "dask": ("distributed",),
    "native": ("slangpy",),
}


@dataclass(frozen=True, repr=False)
class Checked(Presentable):
    """True if the exercise is solved. Otherwise `evidence` is what the test gave or raised."""

    passed: bool
    evidence: Any

    def __bool__(self) -> bool:
        return self.passed


def _only_asserts(test: Callable[[], Any]) -> bool:
    """Whether None is all that it could have returned, rather than a blank that it passed on."""
    code = getattr(inspect.unwrap(test.func if isinstance(test, partial) else test), "__code__", None)
    if code is None:
        return False
    if code.co_name == "<lambda>":
        return any(name.startswith("assert") for name in code.co_names)
    returned = (before for before, step in pairwise(dis.get_instructions(code)) if step.opname == "RETURN_VALUE")
    return all(step.opname == "LOAD_CONST" and step.argval is None for step in returned)


def _verdict(result: object) -> bool:
    if isinstance(result, (Diff, Checked)):
        return bool(result)
    if isinstance(result, (list, tuple)) and result:
        return all([_verdict(part) for part in result])
    if (array := np.asarray(result)).dtype != bool or not array.size:
        raise TypeError(f"the test gave {brief(result)}; it has to assert, or to give True, False or a diff")
    return bool(array.all())


def check(test: Callable[[], Any]) -> Checked:
    """Run an exercise's test, which asserts, or returns booleans or an `fx.diff`.

    It never raises, so that a notebook with a blank in it runs to its end.
    """
    try:
        result = test()
        if isinstance(result, (list, tuple)):
            result = next((part for part in result if not _verdict(part)), result)  # the first to fail says why
        return Checked((result is None and _only_asserts(test)) or _verdict(result), result)
    except Exception as error:
        return Checked(False, error)


def has(extra: str) -> bool:
    """Whether an extra is installed. If not, it prints how to get it."""
    if missing := [name for name in _EXTRAS[extra] if find_spec(name) is None]:
        print(f"This part needs {', '.join(missing)}, and is skipped. To get it: pip install 'forgeax-lab[{extra}]'")
    return not missing
