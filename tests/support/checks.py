import os
import subprocess
import sys
import textwrap
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

import forgeax_lab as fx

from .shaders import SCALE

ROOT = Path(__file__).parents[2]


@contextmanager
def raises(code, *words):
    """Expect an RhiError with this code, whose text has each of the words."""
    with pytest.raises(fx.RhiError) as caught:
        yield caught
    assert caught.value.code == code, caught.value
    for word in words:
        assert word in str(caught.value), caught.value


def assert_computes(dev):
    x = dev.buffer(np.arange(8, dtype="f4"))
    dev.kernel(SCALE)(data=x, params={"scale": 2.0}, threads=8)
    assert x.read().tolist() == [2 * n * (not dev.caps.stub and dev.ledger is None) for n in range(8)]


def python(code, *arguments, timeout=120, **settings):
    """Run a program in a new process."""
    command = [sys.executable, "-c", textwrap.dedent(code), *map(str, arguments)]
    return subprocess.run(
        command, capture_output=True, text=True, timeout=timeout, cwd=ROOT, env={**os.environ, **settings}
    )
