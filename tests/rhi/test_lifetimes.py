import gc
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import forgeax_lab as fx

from ..mistakes import kit
from ..support.checks import python
from ..support.shaders import INCREMENT, SCALE, TEXTURED


@pytest.fixture
def labels(dev):
    """The labels that start with "mine". The collector is off: a handle must go with its last reference."""
    gc.disable()
    yield lambda: {row.label: row.nbytes for row in dev.memory if row.label.startswith("mine")}
    gc.enable()


def test_dropping_a_handle_frees_it_even_after_use(dev, labels):
    k, cube = dev.kernel(SCALE), dev.pipeline(TEXTURED).bind(samp=dev.sampler(), mvp=np.eye(4))
    x, image = dev.zeros(1000, label="mine x"), dev.texture(size=(8, 8), mipmaps=True, label="mine image")
    tlas = dev.tlas([dev.blas(fx.Mesh.cube(), label="mine blas")], label="mine tlas")
    with dev.encoder() as enc:
        k(data=x, params={"scale": 1}, threads=1, encoder=enc)
    cube.render(fx.Mesh.cube(), tex=image)
    tlas.trace((0, 0, 0), (1, 0, 0))
    assert (labels()["mine x"], labels()["mine image"], len(labels())) == (4000, 4 * (64 + 16 + 4 + 1), 4)
    native = weakref.ref(x._raw)
    del x, image, tlas
    dev._core.pool.give_back()
    assert (labels(), native()) == ({}, None)


def test_recorded_work_keeps_what_it_needs(dev, labels):
    out, enc, x = dev.zeros(1), dev.encoder(), dev.buffer([41.0], label="mine")
    dev.kernel(INCREMENT)(data=x, threads=1, encoder=enc)
    enc.copy_buffer_to_buffer(x, 0, out, 0)
    del x
    assert labels() == {"mine": 4}
    enc.submit()
    assert (labels(), out[0]) == ({}, 42)


def test_destroying_frees_at_once(dev, labels):
    x = dev.zeros(4, label="mine")
    x.destroy()
    assert (labels(), x.is_destroyed) == ({}, True)


@pytest.mark.slow
def test_a_dropped_device_ends(dev):
    device = dev.adapter.request_device()
    device.queue.submit([kit.incrementing(device, kit.buffer(device)).finish()])
    device.queue.on_submitted_work_done_sync()
    native = weakref.ref(device.native_device())
    del device
    for _ in range(3):
        gc.collect()
    assert native() is None


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_ten_thousand_of_each_leave_everything_flat():
    result = python(
        """
        import re, forgeax_lab as fx
        from tests.mistakes import kit
        dev = fx.device()
        module = dev.create_shader_module(code="override n: u32; @compute @workgroup_size(1) fn main() { _ = n; }")
        for start, stop in ((0, 2000), (2000, 12000)):
            for n in range(start, stop):
                dev.buffer(bytes(16384))
                dev.texture(bytes(16384), size=(64, 64)).create_view()
                dev.create_compute_pipeline(layout="auto", compute={"module": module, "constants": {"n": n}})
            status = open("/proc/self/status").read()
            numbers = (re.search(name + r":\\s*(\\d+)", status)[1] for name in ("VmHWM", "Threads"))
            print(*numbers, dev.pipeline_library.inspect().pipelines, len(dev.memory))
        """,
        timeout=300,
    )
    assert result.returncode == 0, result.stderr
    before, after = ([int(word) for word in line.split()] for line in result.stdout.splitlines())
    assert after[0] - before[0] < 20_000  # kB, where 320 MB were made
    assert abs(after[1] - before[1]) <= 1  # the last compile's thread may still be ending
    assert after[2:] == before[2:] == [0, 0]


@pytest.mark.slow
def test_threads_share_a_device_safely(dev):
    k, shared, victims = dev.kernel(SCALE), dev.zeros(64), [dev.zeros(4) for _ in range(150)]
    increment, interval = dev.kernel(INCREMENT), sys.getswitchinterval()

    def work(scale):
        codes = set()
        for victim in victims:
            own = dev.buffer([1.0])
            k(data=own, params={"scale": scale}, threads=1)
            increment(data=shared, threads=64)
            assert own[0] == scale
            for use in (lambda v=victim: increment(data=v, threads=4), victim.read, victim.destroy):
                codes.add(getattr(fx.attempt(use).error, "code", None))
        return codes

    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(4) as pool:
            codes = set().union(*pool.map(work, range(2, 6)))
    finally:
        sys.setswitchinterval(interval)
    assert set(shared.read()) == {600}
    assert codes <= {None, "destroy-after-destroy", "queue-submit-failed"}


def test_one_encoder_from_many_threads_is_refused_by_name(dev):
    k, x, enc, outcomes = dev.kernel(INCREMENT), dev.zeros(4), dev.encoder(), []
    k(data=x, threads=4, encoder=enc)
    thread = threading.Thread(
        target=lambda: outcomes.append(fx.attempt(k, data=x, threads=4, encoder=enc)), name="intruder"
    )
    thread.start()
    thread.join()
    enc.submit()
    assert "'intruder'" in outcomes[0].error.hint
    assert x[0] == 1


@pytest.mark.slow
def test_too_many_small_buffers_for_the_driver_cost_no_process():
    script = """
import forgeax_lab as fx
dev, kept = fx.device(), []
outcome = fx.attempt(lambda: [kept.append(dev.zeros(1)) for _ in range(40_000)])
assert outcome.ok or (outcome.error.code, len(kept) > 20_000) == ("oom", True)
kept.clear()
print(dev.buffer([7.0])[0])
"""
    assert python(script).stdout.strip() == "7.0"


def test_a_call_that_begins_in_the_middle_of_a_destroy_is_refused(dev):
    """As another thread's may. wgpu-native would end the process."""
    increment, x, encoders = dev.kernel(INCREMENT), dev.zeros(4), []
    increment(data=x, threads=4)
    changed = x._changed

    def overtaken():
        increment(data=x, threads=4, encoder=(encoder := dev.encoder()))
        encoders.append(encoder)
        changed()

    x._changed = overtaken
    x.destroy()
    assert fx.attempt(encoders[0].submit).error.code == "queue-submit-failed"
