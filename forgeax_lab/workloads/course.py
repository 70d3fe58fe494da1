"""What the course's notebooks use beside the lab: an exercise's check, and a test for an extra."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

import numpy as np

from ..spec.presentation import Presentable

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


def check(test: Callable[[], Any]) -> Checked:
    """Run an exercise's test. It never raises, so that a notebook with a blank in it runs to its end."""
    try:
        result = test()
        return Checked(bool(np.all(result)), result)
    except Exception as error:
        return Checked(False, error)


def has(extra: str) -> bool:
    """Whether an extra is installed. If not, it prints how to get it."""
    if missing := [name for name in _EXTRAS[extra] if find_spec(name) is None]:
        print(f"This part needs {', '.join(missing)}, and is skipped. To get it: pip install 'forgeax-lab[{extra}]'")
    return not missing
