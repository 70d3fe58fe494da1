"""The time and size of large objects' reprs: python -m tests.benchmarks.reprs"""

import time

import numpy as np

import forgeax_lab as fx

from ..support.shaders import SCALE
from .harness import wait


def subjects(dev):
    random = np.random.default_rng(0)
    buffer = dev.zeros(1 << 28)
    buffer.write(random.random(1 << 20))
    yield "a 1 GiB buffer", buffer
    noise = random.integers(0, 256, (8192, 8192, 4), "u1")
    yield "an 8K texture of noise", dev.texture(noise)
    yield "the same with mips", dev.texture(noise, mipmaps=True)
    enc, k = dev.encoder(), dev.kernel(SCALE).bind(data=dev.zeros(4))
    for step in range(50_000):
        k(params={"scale": step}, threads=4, encoder=enc)
    yield "100,000 commands", enc
    yield "the same, finished", enc.finish()


if __name__ == "__main__":
    dev = fx.device()
    dev._repr_html_()
    print(f"{dev.adapter_info.summary}\nHTML and text together.\n{'':28}{'first, ms':>10}{'again, ms':>10}{'KB':>6}")
    for name, subject in subjects(dev):
        wait(dev)
        times = []
        for _ in range(6):
            start = time.perf_counter()
            size = len(subject._repr_html_()) + len(repr(subject))
            times.append(1000 * (time.perf_counter() - start))
        print(f"{name:28}{times[0]:10.1f}{np.median(times[1:]):10.1f}{size / 1000:6.0f}")
