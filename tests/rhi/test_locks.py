"""The rules for locks, and a live canvas beside the work of a cell."""

import contextlib
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import forgeax_lab as fx
from forgeax_lab.display.canvas import painter, turns
from forgeax_lab.rhi.base import locks
from forgeax_lab.rhi.commands import readback

from ..support.checks import assert_computes, python, raises
from ..support.locks import Referee
from ..support.shaders import BUSY, INCREMENT
from ..support.watching import until, watch


@pytest.fixture
def referee(monkeypatch):
    made = Referee(monkeypatch)
    own = painter.Painter()
    monkeypatch.setattr(turns, "painter", own)
    yield made
    own._stop()
    assert not made.breaches, made.breaches[0]


@pytest.fixture
def own(referee):
    """A device whose locks the referee follows."""
    with fx.Session() as session:
        session.on_state(referee.user)
        device = session.start(required_features=["timestamp-query"]).wait()
        device.on_lost(referee.user)
        session.begin_frame()
        session.end_frame()
        yield device


def finishes(work):
    """Run it on a thread, so that a deadlock fails the test."""
    results = []
    thread = threading.Thread(target=lambda: results.append(work()), daemon=True)
    thread.start()
    thread.join(60)
    assert results, "it raised, or never ended"
    return results[0]


@pytest.fixture
def live_canvas():
    def make(dev, during=lambda frame: None):
        canvas, frames = closing.enter_context(contextlib.closing(fx.Canvas(dev, size=(8, 8), max_fps=1000))), []

        @canvas.draw
        def _(frame):
            during(frame)
            frame.render_pass(clear=(frame.index % 256 / 255, 0, 0)).end()
            frames.append(threading.current_thread().name)

        watch(canvas)
        until(lambda: len(frames) > 2)
        return canvas, frames

    with contextlib.ExitStack() as closing:
        yield make


def test_the_referee_sees_each_kind_of_breach(referee, own):
    with own._core.lock:
        referee.user()
        with locks.ranked(locks.Rank.SESSION):
            pass
        own.zeros(4).read()
    kinds = {breach.split("\n")[0] for breach in referee.breaches}
    assert kinds >= {"DEVICE is held during a user's function", "SESSION is taken after ['DEVICE']"}
    assert "DEVICE is held during a wait for the GPU" in kinds
    referee.breaches.clear()


def test_everyday_work_keeps_the_rules(referee, own, live_canvas):
    busy, x, big = own.kernel(BUSY, checks=True), own.zeros(64, "u4"), np.zeros(3 << 20, "u4")
    image, mappable = own.texture(size=(8, 8)), own.create_buffer(size=16, usage="MAP_READ|COPY_DST")
    canvas, _ = live_canvas(own, lambda frame: (referee.user(), x.read()))
    canvas.timeline()

    def record(enc):
        referee.user()
        busy(data=x, steps=9, threads=64, encoder=enc)

    for behind_work in (
        x.read,
        image.read,
        mappable.read,
        lambda: own.buffer(big).read(),
        lambda: [own.buffer(big).write(big), image.write(np.zeros((8, 8, 4), "u1"))],
        lambda: [x.write(np.zeros(64, "u4")), own.queue.on_submitted_work_done().sync_wait()],
        own.queue.on_submitted_work_done_sync,
        lambda: own.kernel(INCREMENT)(data=own.zeros(4), threads=1),
        own.texture(size=(8, 8)).destroy,
        canvas.step,
        canvas.read,
        lambda: fx.observer_cost(own, canvas.step, 1, 1, 2),
        lambda: fx.measure(record, 3, device=own, progress=False),
        lambda: fx.compare({"a": record, "b": record}, 3, device=own, progress=False),
        lambda: repr(x),
        canvas.close,
    ):
        busy(data=x, steps=100_000, threads=64)
        behind_work()
    assert referee.ranks == set(locks.Rank) and canvas.error is None


def test_measuring_a_live_canvas_ends_and_keeps_its_frames_out(dev, live_canvas):
    canvas, frames = live_canvas(dev)

    def stepped(_=None):
        canvas.step()

    for measure in (
        lambda: fx.observer_cost(dev, stepped, 5, 2, 10),
        lambda: fx.measure(fx.Case(lambda enc: enc.begin_compute_pass().end(), check=stepped), 5, device=dev),
        canvas.capture,
    ):
        count = len(frames)
        finishes(measure)
        ours = [index for index, name in enumerate(frames) if index >= count and name != "forgeax-lab canvas"]
        assert ours == list(range(ours[0], ours[-1] + 1))
        until(lambda: frames[-1] == "forgeax-lab canvas")


def test_a_cell_works_while_a_frame_is_being_drawn_and_a_frame_may_use_threads(dev, live_canvas):
    x, inside, go_on = dev.zeros(4), threading.Event(), threading.Event()
    go_on.set()
    with ThreadPoolExecutor(1) as pool:
        canvas, _ = live_canvas(dev, lambda frame: (pool.submit(x.read).result(), inside.set(), go_on.wait()))
        canvas.timeline()
        go_on.clear(), inside.clear()
        try:
            inside.wait(0.1)

            def timed():
                with fx.PassTimer(fx.device()).enable().frame() as receipt:
                    assert_computes(dev)
                return receipt.wait().status

            assert finishes(timed) == "complete"
        finally:
            go_on.set()
            canvas.close()


@pytest.mark.parametrize("change", ["submit", "write", "destroy"])
def test_a_read_in_pieces_shows_one_moment(dev, monkeypatch, change):
    monkeypatch.setattr(readback, "PIECE_BYTES", 4096)
    x, land, landed = dev.buffer(np.ones(1 << 14, "u4")), dev._core.reader._land, []
    ones = dev.buffer(np.full(1 << 14, 2, "u4"))

    def submit():
        with dev.encoder() as enc:
            enc.copy_buffer_to_buffer(ones, 0, x, 0, x.size)

    def overtake(*arguments):
        if not landed:
            landed.append(finishes({"submit": submit, "write": lambda: x.write(twos), "destroy": x.destroy}[change]))
        return land(*arguments)

    twos = np.full(1 << 14, 2, "u4")
    monkeypatch.setattr(dev._core.reader, "_land", overtake)
    if change == "destroy":
        with raises("destroy-after-destroy"):
            x.read()
    else:
        assert (x.read() == 2).all()


def test_on_opengl_a_cell_cannot_take_the_context_from_a_frame(live_canvas):
    if not (opened := fx.attempt(fx.device, "gl")).ok:
        pytest.skip("there is no OpenGL adapter")
    lock, taken = opened.value._core.lock, []

    def try_to_take():
        taken.append(lock.acquire(blocking=False) and not lock.release())

    live_canvas(opened.value, lambda frame: finishes(try_to_take))
    assert taken and not any(taken)


STUCK = """
import os, signal, threading, time, forgeax_lab as fx
from tests.support.checks import assert_computes
from tests.support.shaders import BUSY
from tests.support.watching import until, watch
from forgeax_lab.rhi.extension import Runtime
Runtime.STUCK_SECONDS, dev, submitted = 0.3, fx.device(), threading.Event()
x, busy, canvas = dev.zeros(64, "u4"), dev.kernel(BUSY, checks=False), fx.Canvas(dev, size=(8, 8))
canvas.draw(lambda frame: (busy(data=x, steps=2**32 - 1, threads=64), submitted.set(), x.read()))
watch(canvas)
submitted.wait()
threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
try:
    {wait}
except KeyboardInterrupt:
    until(lambda: canvas.error)
    assert_computes(fx.device())
    print(canvas.error.code, fx.device() is dev)
"""


@pytest.mark.slow
@pytest.mark.parametrize("wait", ["x.read()", "canvas.pause()"])
def test_ctrl_c_frees_a_canvas_whose_frame_never_ends(dev, wait):
    if not dev.caps.software:
        pytest.skip("it would keep a real GPU, and perhaps the desktop, busy for long")
    result = python(STUCK.format(wait=wait), timeout=60)
    assert result.stdout == "device-lost False\n", result.stderr


STUCK_IN_PYTHON = """
import os, signal, threading, time, forgeax_lab as fx
from tests.support.checks import assert_computes
from tests.support.watching import until, watch
from forgeax_lab.rhi.extension import Runtime
Runtime.STUCK_SECONDS, dev, frames = 0.1, fx.device({backend!r}), []

def spin():
    while not awake.is_set():
        time.sleep(0.01)

def dawdle(frame):
    inside.set()
    wait()

canvas, inside, awake = fx.Canvas(dev, size=(8, 8)), threading.Event(), threading.Event()
watch(canvas)
for wait in (spin, awake.wait):
    inside.clear()
    canvas.draw(dawdle)
    inside.wait()
    threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
    try:
        fx.Canvas(dev)
    except KeyboardInterrupt:
        until(lambda: canvas.error and not dev._core.observers)
    assert "dawdle()" in str(canvas.error) and "in dawdle" in canvas._status, canvas._status
    frames.clear()
    canvas.draw(lambda frame: frames.append(frame.index))
    until(lambda: len(frames) > 2)
    assert_computes(dev)
awake.set()
until(lambda: [thread.name for thread in threading.enumerate()].count("forgeax-lab canvas") == 1)
canvas.close()
print(canvas.error)
"""


@pytest.mark.slow
@pytest.mark.parametrize("backend", [None, "gl"])
def test_ctrl_c_stops_a_draw_function_that_is_stuck_in_python(backend):
    if not fx.attempt(fx.device, backend).ok:
        pytest.skip("there is no OpenGL adapter")
    result = python(STUCK_IN_PYTHON.format(backend=backend), timeout=60)
    assert result.stdout == "None\n" and "Traceback" not in result.stderr, result.stderr


@pytest.mark.slow
def test_ctrl_c_that_lands_in_a_destructor_is_not_lost():
    result = python("""
        import signal, time, forgeax_lab as fx
        from forgeax_lab.backends.native.lowering import Owned
        fx.device()
        Owned(0, lambda _: 1 / 0)
        try:
            Owned(signal.SIGINT, signal.raise_signal)
            time.sleep(30)
        except KeyboardInterrupt:
            print("stopped")""")
    assert result.stdout == "stopped\n" and "ZeroDivisionError" in result.stderr
