"""What capturing and seeking cost: python -m tests.benchmarks.tapes"""

import time

import numpy as np

import forgeax_lab as fx

from ..support.frames import many_draws
from ..support.shaders import INCREMENT
from .harness import group, wait


def ms(work, dev, count=15):
    times = []
    for number in range(count):
        wait(dev)
        start = time.perf_counter()
        work(number)
        times.append(time.perf_counter() - start)
    return 1000 * np.median(times)


def main():
    dev = fx.device()
    draws, _ = many_draws(dev, 1000, (1920, 1080))
    kernel = dev.kernel(INCREMENT)
    bound = group(dev, kernel.get_bind_group_layout(0), dev.zeros(64))

    def dispatches():
        with dev.encoder() as enc, enc.begin_compute_pass() as cp:
            cp.set_pipeline(kernel)
            for _ in range(1000):
                cp.set_bind_group(0, bound)
                cp.dispatch_workgroups(1)

    def captured(record):
        with dev.capture() as tape:
            record()
        return tape

    print(dev.adapter_info.summary)
    for name, record in (("1,000 short-form draws", draws), ("1,000 long-form dispatches", dispatches)):
        off, on = ms(lambda _, record=record: record(), dev), ms(lambda _, record=record: captured(record), dev)
        print(f"{name}: {off:.2f} ms, and {on:.2f} ms while capturing ({on / off:.2f}x)")
    replay = captured(draws).replay(dev)
    print(f"seek to a late draw at 1920 x 1080, and read: {ms(lambda n: replay.read(after=999 - n), dev):.1f} ms")
    print(f"a pixel's history: {ms(lambda n: replay.pixel_history(n, 5), dev, 3):.0f} ms")


if __name__ == "__main__":
    main()
