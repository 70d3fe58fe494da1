"""Calls that are gathered into one submit, and memory that is given out again, must never show."""

import gc
import math
import random
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import forgeax_lab as fx
from forgeax_lab.rhi.base.batch import Batch

from ..support.checks import raises
from ..support.watching import until

MIX = """
struct Params { by: u32, plus: u32 }
@group(0) @binding(0) var<storage, read> src: array<u32>;
@group(0) @binding(1) var<storage, read_write> dst: array<u32>;
@group(0) @binding(2) var<uniform> params: Params;
@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) { dst[id.x] = dst[id.x] * params.by + src[id.x] + params.plus; }
"""
N = 64


@pytest.fixture
def own():
    """A device that nothing was lent from."""
    with fx.Session().start(required_features=["timestamp-query"]) as session:
        yield session.wait()


@pytest.fixture
def patient(monkeypatch):
    """Every call counts as following closely, and no thread submits for it."""
    monkeypatch.setattr(Batch, "GAP", math.inf)
    monkeypatch.setattr(Batch, "LONGEST", 3600.0)
    monkeypatch.setattr(Batch, "_watch", lambda self: None)
    monkeypatch.setattr("forgeax_lab.rhi.base.batch._SLOW_SECONDS", math.inf)


def mixer(dev):
    kernel = dev.kernel(MIX, checks=True)
    return lambda src, dst, by=1, plus=1, **more: kernel(
        src=src, dst=dst, params={"by": by, "plus": plus}, **{"threads": N, **more}
    )


def held_back(dev, call, *arguments, **options):
    """Call until one is waiting for a submit, and say how often."""
    for count in range(1, 20):
        call(*arguments, **options)
        if (batch := dev._core.batch).encoder is not None and batch.calls < batch._size:
            return count
    raise AssertionError("no call was gathered")


def in_thread(work):
    outcomes = []
    (thread := threading.Thread(target=lambda: outcomes.append(fx.attempt(work)))).start()
    thread.join()
    assert outcomes[0].ok, outcomes[0].error
    return outcomes[0].value


class Machine:
    """Each method acts on the device and on numpy arrays, where every call takes effect at once."""

    def __init__(self, dev, seed):
        self.dev, self.rng, self.mix = dev, random.Random(seed), mixer(dev)
        self.real, self.model = [dev.zeros(N, "u4") for _ in range(3)], np.zeros((3, N), "u4")

    def noise(self):
        return np.random.default_rng(self.rng.getrandbits(32)).integers(0, 2**32, N, "u4")

    def mixed(self, a, b, by, plus):
        self.model[b] = self.model[b] * np.uint32(by) + self.model[a] + np.uint32(plus)

    def call(self, a, b, **more):
        by, plus = self.rng.randrange(1, 9, 2), self.rng.getrandbits(16)
        self.mix(self.real[a], self.real[b], by, plus, **more)
        self.mixed(a, b, by, plus)

    def loop(self, a, b):
        for _ in range(self.rng.randrange(30)):
            self.call(a, b)
            a, b = b, a

    def read(self, a, _):
        assert (self.real[a].read() == self.model[a]).all()

    def write(self, a, _):
        start = self.rng.choice([0, 0, 5])
        self.model[a, start:] = self.noise()[start:]
        self.real[a].write(self.model[a, start:], start)

    def array(self, _, b):
        self.mix(given := self.noise(), self.real[b], 1, 0)
        self.model[b] += given

    def encoder(self, a, b):
        with self.dev.encoder() as encoder:
            encoder.copy_buffer_to_buffer(self.real[a], 0, self.real[b], 0)
            self.loop(b, a)  # which runs first
        self.model[b] = self.model[a]

    def renew(self, a, _):
        old, self.real[a] = self.real[a], None
        if self.rng.random() < 0.3:
            old.destroy()
        del old
        self.model[a] = self.noise() * (is_given := self.rng.random() < 0.4)
        self.real[a] = self.dev.buffer(self.model[a]) if is_given else self.dev.zeros(N, "u4")

    def clear(self, a, _):
        self.real[a].clear()
        self.model[a] = 0

    def mistake(self, a, _):
        with raises("webgpu-runtime-error", "either written"):
            self.mix(self.real[a], self.real[a])

    def thread(self, a, b):
        in_thread(lambda: self.rng.choice([self.read, self.write, self.loop, self.renew])(a, b))

    def mapping(self, a, _):
        staging = self.dev.create_buffer(size=4 * N, usage="MAP_READ|COPY_DST")
        with self.dev.encoder() as encoder:
            encoder.copy_buffer_to_buffer(self.real[a], 0, staging, 0)
        staging.map_sync("READ")
        assert bytes(staging.read_mapped()) == self.model[a].tobytes()
        staging.unmap()

    def capture(self, a, b):
        with self.dev.capture() as tape:
            self.call(a, b), self.call(b, a)
        assert len(tape.works) == 2 and (tape.replay(self.dev).read(self.real[a]) == self.model[a]).all()

    def steps(self, a, b):
        with self.dev.record() as steps:
            self.mix(self.real[a], self.real[b], 3, 7, encoder=steps)
        self.loop(a, b)
        steps.run(times := self.rng.randrange(8))
        for _ in range(times):
            self.mixed(a, b, 3, 7)

    def fence(self, *_):
        self.dev.queue.on_submitted_work_done().sync_wait()


@pytest.mark.parametrize(("seed", "is_patient"), [(0, True), (1, True), (2, False)])
def test_any_mix_of_calls_agrees_with_doing_each_at_once(own, request, seed, is_patient):
    if is_patient:
        request.getfixturevalue("patient")
    machine = Machine(own, seed)
    others = [name for name in vars(Machine) if name not in ("noise", "mixed") and name[0] != "_"]
    for _ in range(250):
        name = machine.rng.choice(["loop"] * 8 + others)
        getattr(machine, name)(*machine.rng.sample(range(3), 2))
    assert (np.array([buffer.read() for buffer in machine.real]) == machine.model).all()


def test_a_loop_takes_few_submits(own, patient):
    mix, a, b = mixer(own), own.zeros(N, "u4"), own.zeros(N, "u4")
    before = own._core.submit_count
    for _ in range(600):
        mix(a, b)
    assert b.read().tolist() == [600] * N and own._core.submit_count - before < 12


def test_what_a_loop_leaves_behind_is_submitted_unasked(own, monkeypatch):
    monkeypatch.setattr(Batch, "GAP", math.inf)
    monkeypatch.setattr(Batch, "LONGEST", 0.1)
    monkeypatch.setattr("forgeax_lab.rhi.base.batch._SLOW_SECONDS", math.inf)
    count = held_back(own, mixer(own), own.zeros(N, "u4"), b := own.zeros(N, "u4"))
    until(lambda: not own._core.is_behind)
    assert b.read().tolist() == [count] * N


def test_a_fault_in_a_gathered_call_is_raised_at_the_next_read(own, patient):
    mix, a, b = mixer(own), own.zeros(N, "u4"), own.zeros(N, "u4")
    held_back(own, mix, a, b)
    mix(a, b, threads=2 * N)
    assert in_thread(a.read).tolist() == [0] * N  # which is not that thread's fault
    with pytest.raises(fx.ShaderFault):
        b.read()


def test_a_timed_frame_has_only_its_own_calls(own, patient):
    mix, a, b = mixer(own), own.zeros(N, "u4"), own.zeros(N, "u4")
    held_back(own, mix, a, b)
    with own.pass_timer.enable().frame() as receipt:
        mix(a, b), mix(a, b)
    assert len(receipt.wait().passes) == 2


def test_a_borrower_sees_every_call(own, patient):
    mix, a, b = mixer(own), own.zeros(N, "u4"), own.zeros(N, "u4")
    count = held_back(own, mix, a, b)
    native, theirs = own.native_device(), b.export()
    for more in range(6):
        assert native.queue.read_buffer(theirs).cast("I")[0] == count + more
        mix(a, b)


def test_dropped_memory_comes_back_as_zeros(own):
    raw = (x := own.buffer(np.ones(1000, "f4")))._raw
    del x
    assert own.memory.kept == 4000
    x = own.zeros(1000)
    assert x._raw is raw and own.zeros(1000)._raw is not raw
    x.write([5.0], 1)
    assert x.read().tolist() == [0, 5] + [0] * 998


@pytest.mark.parametrize("format", ["rgba8unorm", "depth32float"])
def test_a_dropped_texture_comes_back_as_zeros(own, format):
    texture = own.texture(size=(512, 512), format=format)
    with own.encoder() as encoder:
        colour, depth = (texture, None) if format == "rgba8unorm" else (None, texture)
        encoder.render_pass(colour, clear=(1, 1, 1, 1), depth=depth, clear_depth=depth and 1).end()
    raw = texture._raw
    assert texture.read().all()
    del texture, colour, depth, encoder
    gc.collect()
    assert (texture := own.texture(size=(512, 512), format=format))._raw is raw and not texture.read().any()


def test_memory_that_recorded_work_or_a_borrower_holds_is_not_given_out(own):
    x, y, encoder = own.buffer(np.ones(9, "f4")), own.zeros(9), own.encoder()
    encoder.copy_buffer_to_buffer(x, 0, y, 0)
    del x
    own.buffer(np.full(9, 2.0))
    encoder.submit()
    theirs = y.export()
    del y
    own.buffer(np.full(9, 3.0)).read()
    assert own.native_device().queue.read_buffer(theirs).cast("f").tolist() == [1] * 9


def test_the_pool_is_bounded_and_gives_way_before_an_oom(own, monkeypatch):
    pool, create = own._core.pool, own._core.backend.create
    pool.most_bytes = 40_000
    for count in range(1000, 1100):
        own.zeros(count)
    assert 30_000 < pool.nbytes <= 40_000

    def tight(kind, descriptor):
        if pool.nbytes:
            raise fx.RhiError("oom", "creating a buffer", "enough free GPU memory", "there is none")
        return create(kind, descriptor)

    monkeypatch.setattr(own._core.backend, "create", tight)
    assert not own.zeros(5).read().any()


def test_steps_run_many_times_and_within_an_encoder(dev):
    mix, a, b = mixer(dev), dev.zeros(N, "u4"), dev.zeros(N, "u4")
    with dev.record("two") as steps:
        mix(a, b, encoder=steps)
        a.write(np.full(N, 2), encoder=steps)
        with raises("webgpu-runtime-error", "after the with block"):
            steps.run()
    steps.run(700)
    with dev.capture() as tape, dev.encoder() as encoder:
        steps.run(2, encoder=encoder)
    assert b.read().tolist() == tape.replay().read(b).tolist() == [1 + 701 * 3] * N
    assert "dispatch_workgroups" in repr(steps)
    with raises("command-encoder-finished"):
        mix(a, b, encoder=steps)
    a.destroy()
    with raises("destroy-after-destroy", "running recorded steps"):
        steps.run()


def test_steps_report_faults_in_each_run(dev):
    with dev.record() as steps:
        mixer(dev)(dev.zeros(N, "u4"), b := dev.zeros(N, "u4"), threads=2 * N, encoder=steps)
    for _ in range(2):
        steps.run()
        with pytest.raises(fx.ShaderFault):
            b.read()


def test_a_timed_case_that_forgets_its_encoder_is_refused(own, patient):
    mix, a, b = mixer(own), own.zeros(N, "u4"), own.zeros(N, "u4")
    held_back(own, mix, a, b)
    with pytest.raises(fx.TimingError, match="pass encoder=enc"):
        fx.measure(lambda enc: (mix(a, b, encoder=enc), mix(a, b)), device=own)


def test_steps_refuse_a_call_that_forgets_their_encoder(own, patient):
    mix, a, b = mixer(own), own.zeros(N, "u4"), own.zeros(N, "u4")
    held_back(own, mix, a, b)
    with raises("webgpu-runtime-error", "pass encoder="), own.record():
        mix(a, b)


@pytest.mark.slow
def test_threads_gather_and_reuse_memory_side_by_side(own):
    def work(seed):
        machine = Machine(own, seed)
        for _ in range(300):
            name = machine.rng.choice(["loop"] * 4 + ["renew"] * 3 + ["read", "write", "array", "encoder", "steps"])
            getattr(machine, name)(*machine.rng.sample(range(3), 2))
        return (np.array([buffer.read() for buffer in machine.real]) == machine.model).all()

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(3) as pool:
            assert all(pool.map(work, range(3)))
    finally:
        sys.setswitchinterval(interval)
