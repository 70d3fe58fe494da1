"""Work that never ends, and forks."""

import signal
import subprocess
import sys
import time

import pytest

from ..support.checks import ROOT, python

# Sure to outlast the test, yet finite, so that a GPU with no watchdog is not left spinning.
SETUP = """
import time, numpy as np, forgeax_lab as fx
from tests.support.checks import assert_computes
from tests.support.shaders import BUSY, INCREMENT, TRIANGLE
dev = fx.device()
x, busy = dev.zeros(64, "u4"), dev.kernel(BUSY, checks=False)
triangle, image = dev.pipeline(TRIANGLE), dev.texture(size=(8, 8))
view, losses = image.create_view(), []
dev.on_lost(losses.append)
"""
LONG_WORK = {
    "loop": "busy(data=x, steps=2**32 - 1, threads=64)",
    "instances": "triangle.render(vertices=3, instances=2**31, target=view)",
}
WAITS = [
    "x.read()",
    "dev.queue.on_submitted_work_done_sync()",
    "busy(data=x, steps=1, threads=64); dev.kernel(INCREMENT); x.read()",
]
RECOVER = """
assert "busy" in repr(x)
del triangle, view, image
fresh = fx.device()
assert fresh is not dev and losses[0].reason == "unknown" and "keeps a core busy" in losses[0].message
assert fx.attempt(x.read).error.code == "device-lost"
assert_computes(fresh)
print("recovered", flush=True)
"""

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform != "linux", reason="it sends SIGINT, and forks")]


@pytest.fixture(autouse=True)
def _software_only(dev):
    if not dev.caps.software:
        pytest.skip("it would keep a real GPU, and perhaps the desktop, busy for long")


@pytest.mark.parametrize(("work", "wait"), [("loop", WAITS[0]), ("loop", WAITS[2]), ("instances", WAITS[1])])
def test_ctrl_c_ends_a_wait_in_a_script(work, wait):
    program = f"""{SETUP}{LONG_WORK[work]}
try:
    print("waiting", flush=True)
    {wait}
except KeyboardInterrupt:
    print("interrupted", flush=True)
{RECOVER}"""
    with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE, text=True, cwd=ROOT) as process:
        try:
            assert process.stdout.readline() == "waiting\n"
            time.sleep(0.5)
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=40)[0] == "interrupted\nrecovered\n"
            assert process.returncode == 0
        finally:
            process.kill()


def test_an_interrupt_ends_a_wait_in_a_jupyter_kernel():
    from jupyter_client.manager import start_new_kernel

    manager, client = start_new_kernel(cwd=ROOT)
    try:
        assert client.execute(SETUP + LONG_WORK["loop"], reply=True, timeout=60)["content"]["status"] == "ok"
        client.execute(WAITS[0], stop_on_error=False)
        time.sleep(1)
        manager.interrupt_kernel()
        assert client.get_shell_msg(timeout=1)["content"]["ename"] == "KeyboardInterrupt"
        reply = client.execute(RECOVER, reply=True, timeout=60)["content"]
        assert reply["status"] == "ok", reply
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)


def test_interrupted_work_that_does_end_costs_nothing():
    result = python(f"""{SETUP}
import os, signal, threading
per_step = fx.measure(lambda enc: busy(data=x, steps=200_000, threads=64, encoder=enc), 3).median / 200_000
busy(data=x, steps=int(1e9 / per_step), threads=64)
threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
try:
    x.read()
except KeyboardInterrupt:
    print(fx.device() is dev, x.read().any(), losses)
""")
    assert result.stdout == "True True []\n", result.stderr


def test_a_shader_that_holds_the_whole_driver_says_to_restart():
    result = python(f"""{SETUP}
import os, signal, threading
busy(data=dev.zeros(1 << 16, "u4"), steps=2**32 - 1, threads=1 << 16)
threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
try:
    x.read()
except KeyboardInterrupt:
    print(fx.attempt(fx.device).error)
""")
    assert "device-lost" in result.stdout and "Restart Python" in result.stdout, result.stderr


def test_use_after_fork_says_to_use_spawn():
    result = python(f"""{SETUP}
import multiprocessing

def worker():
    for use in (x.read, fx.device, lambda: busy(data=x, steps=1, threads=64), lambda: dev.zeros(4)):
        print("spawn" in fx.attempt(use).error.hint)

child = multiprocessing.get_context("fork").Process(target=worker)
child.start()
child.join(20)
assert_computes(dev)
print(child.exitcode)
""")
    assert result.stdout.split() == ["True"] * 4 + ["0"], result.stderr
