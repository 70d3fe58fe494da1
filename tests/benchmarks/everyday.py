"""What a researcher does all day, against CuPy where that runs, and else against numpy."""

import numpy as np

from ..support.shaders import STEP
from .harness import Row, wait

STEPS = 1000
_CUDA = """extern "C" __global__ void step(const float* src, float* dst, float t, float weight, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) dst[i] = src[i] * weight + t;
}"""


class CuPy:
    name = "CuPy"

    def __init__(self):
        import cupy

        self.kernel, self.upload, self.read = cupy.RawKernel(_CUDA, "step"), cupy.asarray, cupy.asnumpy
        self.zeros, self.wait = cupy.zeros, cupy.cuda.Device().synchronize

    def step(self, src, dst, t, weight, n):
        self.kernel((-(-n // 64),), (64,), (src, dst, np.float32(t), np.float32(weight), np.int32(n)))


class Numpy:
    name, upload, read = "numpy", staticmethod(np.array), staticmethod(np.array)

    def zeros(self, n, dtype):
        return np.full(n, 0, dtype)  # np.zeros only promises its pages

    def wait(self):
        pass

    def step(self, src, dst, t, weight, n):
        dst[:] = src * np.float32(weight) + np.float32(t)


def _peer():
    try:
        return CuPy()
    except ImportError:
        return Numpy()


def _loops(dev, step, peer):
    ones = np.ones(256, "f4")
    ours, theirs = [dev.buffer(ones), dev.buffer(ones)], [peer.upload(ones), peer.upload(ones)]

    def loop(count=STEPS, encoder=None):
        a, b = ours
        for i in range(count):
            step(src=a, dst=b, params={"t": i * 0.01, "weight": 0.5}, threads=256, encoder=encoder)
            a, b = b, a

    def plain():
        loop()
        return ours[0].read()

    def encoded():
        with dev.encoder() as encoder:
            loop(encoder=encoder)
        return ours[0].read()

    with dev.record() as steps:
        loop(encoder=steps)

    def recorded():
        steps.run()
        return ours[0].read()

    def their_loop():
        a, b = theirs
        for i in range(STEPS):
            peer.step(a, b, i * 0.01, 0.5, 256)
            a, b = b, a
        return peer.read(a)

    for name, work in (("in a plain loop", plain), ("with encoder=", encoded), ("recorded once", recorded)):
        yield Row(f"a small step, {name}", work, their_loop, np.allclose, 1, STEPS, peer.name)


def _round_trip(dev, step, peer, count, target):
    values = np.random.default_rng(0).random(count, "f4")

    def ours():
        step(src=values, dst=(out := dev.zeros(count)), params={"t": 1.0, "weight": 0.5}, threads=count)
        return out.read()

    def theirs():
        peer.step(peer.upload(values), out := peer.zeros(count, "f4"), 1.0, 0.5, count)
        return peer.read(out)

    return Row(f"numpy in, kernel, numpy out: {count:,} values", ours, theirs, np.allclose, target, 1, peer.name)


def _zeros(dev, peer, count, target):
    def ours():
        made = dev.zeros(count)
        wait(dev)
        return made

    def theirs():
        made = peer.zeros(count, "f4")
        peer.wait()
        return made

    def agree(a, b):
        return np.array_equal(a.read(), peer.read(b))

    return Row(f"new zeros: {count:,} values", ours, theirs, agree, target, 1, peer.name)


def rows(dev, _):
    step, peer = dev.kernel(STEP), _peer()
    yield from _loops(dev, step, peer)
    for count, target in ((10_000, 1), (1_000_000, 1.5), (16_000_000, 2)):
        yield _round_trip(dev, step, peer, count, target)
    for count, target in ((1_000_000, 0.5), (16_000_000, 1)):
        yield _zeros(dev, peer, count, target)
