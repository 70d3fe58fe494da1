"""Every mistake on every backend: the same error, and a device that still computes."""

import multiprocessing
import warnings
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool

import pytest

import forgeax_lab as fx

from ..mistakes import aborts, kit, late, silent
from ..support.checks import assert_computes

ABORTS = kit.cases(aborts)
MISTAKES = {**ABORTS, **kit.cases(silent), **kit.cases(late)}


def make(backend, name):
    """Returns why the backend is missing, if it is."""
    opened = fx.attempt(fx.device, backend)
    if backend == "gl" and not (opened.ok and opened.value.caps.compute):
        return "this machine has no OpenGL with compute shaders"
    dev = fx.device(backend)
    dev._core.warned.clear()
    with warnings.catch_warnings():
        warnings.simplefilter("error", fx.RhiWarning)
        try:
            MISTAKES[name](dev)
        except pytest.fail.Exception as failure:  # it cannot cross to another process as it is
            raise AssertionError(str(failure)) from failure
        assert_computes(dev)
    return None


@pytest.fixture(scope="module")
def elsewhere():
    """Runs a function in a worker process, which is replaced if it dies."""
    pools = []

    def run(*arguments):
        if not pools:
            pools.append(ProcessPoolExecutor(1, multiprocessing.get_context("spawn")))
        try:
            return pools[0].submit(*arguments).result(120)
        except BrokenProcessPool:
            pools.clear()
            pytest.fail("the process died")

    yield run
    for pool in pools:
        pool.shutdown()


@pytest.mark.parametrize("name", MISTAKES)
@pytest.mark.parametrize("backend", ["native", "gl", "null", "stub"])
def test_mistake(elsewhere, backend, name):
    missing = make(backend, name) if backend in ("null", "stub") else elsewhere(make, backend, name)
    if missing:
        pytest.skip(missing)
