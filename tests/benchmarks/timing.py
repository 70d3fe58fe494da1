"""Whether the timestamps can be trusted, and what timing costs: python -m tests.benchmarks.timing"""

import time

import numpy as np

import forgeax_lab as fx

from ..support.shaders import BUSY
from .harness import wait

SLOW_PIXELS = """
@group(0) @binding(0) var<uniform> steps: u32;
@vertex fn v(@builtin(vertex_index) i: u32) -> @builtin(position) vec4f {
    return vec4(vec2(f32(i & 1u), f32(i >> 1u)) * 4.0 - 1.0, 0.0, 1.0);
}
@fragment fn f(@builtin(position) at: vec4f) -> @location(0) vec4f {
    var x = u32(at.x * at.y);
    for (var i = 0u; i < steps; i++) { x = (x ^ (x >> 7u)) * 1664525u + i; }
    return unpack4x8unorm(x);
}"""


def wall_ns(dev, work):
    start = time.perf_counter_ns()
    with dev.encoder() as enc:
        work(enc)
    wait(dev)
    return time.perf_counter_ns() - start


def main():
    dev = fx.device()
    threads, side = (4096, 128) if dev.caps.software else (1 << 20, 1024)
    kernel, pipeline, target = dev.kernel(BUSY), dev.pipeline(SLOW_PIXELS), dev.texture(size=(side, side))

    def computing(steps):
        data = dev.zeros(threads, "u4")
        return lambda enc: kernel(data=data, steps=steps, threads=threads, encoder=enc)

    def drawing(steps):
        def record(enc):
            with enc.render_pass(target) as rp:
                pipeline.draw(rp, vertices=3, steps=steps)

        return record

    print(dev.adapter_info.summary)
    for name, make in (("compute", computing), ("render", drawing)):
        steps = int(10_000 * 5e7 / fx.measure(make(10_000), budget=1).median)
        work, pairs = make(steps), []
        for _ in range(15):
            pairs.append((fx.measure(work, 1, warmup=0).median, wall_ns(dev, work)))
        gpu, wall = np.median(pairs, axis=0)
        doubled = fx.compare({"once": work, "twice": make(2 * steps)}, 12).ratios["twice"].ratio
        print(
            f"{name}: {gpu / 1e6:.1f} ms by timestamps, "
            f"{gpu / wall:.3f} of the wall time; twice the work {doubled:.3f}x"
        )
    steps = 20 if dev.caps.software else 200
    same = [
        fx.compare({"a": computing(steps), "b": computing(steps)}, budget=0.1).ratios["b"].differs for _ in range(200)
    ]
    work = computing(steps)
    itself = [fx.compare({"a": work, "b": work}, budget=0.1).ratios["b"].differs for _ in range(200)]
    print(f"a kernel against itself: a difference in {sum(itself)} of 200 trials, and {sum(same)} with a buffer each")
    print("10% more work:", fx.compare({"a": computing(10 * steps), "b": computing(11 * steps)}).ratios["b"])
    if not dev.caps.software:
        frame = fx.clustered.Scene(dev).frame
        costs = [fx.observer_cost(dev, frame) for _ in range(5)]
        print(
            f"observer cost on {np.median(costs[0].off_ns) / 1e6:.2f} ms frames:",
            *(f"{cost.rise:+.1%}" for cost in costs),
        )


if __name__ == "__main__":
    main()
