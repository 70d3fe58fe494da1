"""The process that builds each user's shader first."""

import os
import signal
import threading
import time

import pytest

import forgeax_lab as fx
from forgeax_lab.rhi.pipelines import shader as shader_module

from ..support.checks import assert_computes, raises
from .kit import run, shader


@pytest.fixture
def trials(dev):
    from forgeax_lab.backends.native import trials

    return trials


def slow_shader():
    """New to every cache, and a minute's work for Lavapipe's compiler. Other drivers are quicker."""
    if not fx.device().caps.software:
        pytest.skip("a GPU's driver compiles it at once")
    return shader(f"var x: array<i32, 16000>; x[lane] = {time.time_ns() % 2**31}; let y = x; o[0] = y[a[0]];")


@pytest.fixture
def unlimited(monkeypatch):
    monkeypatch.setattr(shader_module, "check_sizes", lambda *_: None)


@pytest.mark.slow
def test_a_panic_that_no_repair_knows_costs_nothing(dev, monkeypatch):
    monkeypatch.setattr(shader_module, "plan", lambda *_: ())
    pointer = shader("var r = array(71, 72); f(&r[1]); o[0] = r[1];", "fn f(p: ptr<function, i32>) { *p = 1; }")
    constant = shader("o[0] = i32(select(vec4(K, 71), vec4(K, 72), true).w);", "const K = vec3f(1, 2, 3);")
    for source in (pointer, constant):  # one ends the process as the pipeline is made, and one as the module is
        with raises("shader-compile-failed", "crashed", "unharmed"):
            dev.kernel(source, checks=False)
    monkeypatch.undo()
    assert_computes(dev)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("cap", "value", "words"), [("SECONDS", 0.3, "more than 0.3 s"), ("BYTES", 1 << 20, "of memory")]
)
def test_a_compile_that_runs_away_is_ended(dev, trials, unlimited, monkeypatch, cap, value, words):
    module = dev.create_shader_module(code=slow_shader())
    monkeypatch.setattr(trials, cap, value)
    with raises("shader-compile-failed", words):
        dev.kernel(module)
    monkeypatch.undo()
    assert_computes(dev)


@pytest.mark.slow
def test_ctrl_c_ends_a_compile(dev, trials, unlimited):
    module, child = dev.create_shader_module(code=slow_shader()), trials._process.child
    threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        dev.kernel(module)
    assert child.wait(10) != 0 and fx.device() is dev
    assert run(dev, shader("o[0] = 73;")) == [73]


@pytest.mark.slow
def test_one_process_serves_every_shader_and_is_replaced_if_it_dies(dev, other, trials):
    assert run(dev, shader("o[0] = 74;")) == [74]
    child = trials._process.child
    assert run(other, shader("o[0] = 75;")) == [75] and trials._process.child is child
    child.kill(), child.wait()
    assert run(dev, shader("o[0] = 76;")) == [76]
