"""How time and memory grow with the size of a job. Run `python -m tests.benchmarks.growth`."""

import time

import numpy as np

import forgeax_lab as fx

from .harness import wait

KERNEL = """@group(0) @binding(0) var<storage, read_write> x: u32;
@compute @workgroup_size(1) fn main() { x++; }"""


def seconds(dev, work, prepare=lambda: None):
    """The shortest run in two seconds, which lets a GPU's clock rise."""
    taken, end = [], time.perf_counter() + 2
    while len(taken) < 3 or time.perf_counter() < end:
        given = prepare()
        wait(dev)
        start = time.perf_counter()
        work(given)
        wait(dev)
        taken.append(time.perf_counter() - start)
    return min(taken)


def submits(dev, count):
    kernel, buffers = dev.kernel(KERNEL), [dev.zeros(1, "u4") for _ in range(count)]

    def record():
        encoder = dev.encoder()
        for buffer in buffers:
            kernel(x=buffer, threads=1, encoder=encoder)
        return encoder

    taken = seconds(dev, lambda encoder: encoder.submit(), record)
    assert buffers[-1][0] >= 3
    print(f"submit {count:>10,} dispatches, a buffer each: {taken / count * 1e6:6.2f} µs each")


def builds(dev, count):
    mesh = fx.Mesh.torus(segments=round(count**0.5))
    count, inputs = len(mesh.faces), (dev.buffer(mesh.positions), dev.buffer(mesh.faces))
    if count > dev.caps.ray_query.max_blas_primitive_count:
        return
    for preference in ("fast-build", "fast-trace"):
        blas = dev.blas(*inputs, preference=preference)
        taken, size = seconds(dev, lambda _, blas=blas: blas.update()), blas._allocation.nbytes
        assert abs(dev.tlas([blas]).trace((0.35, 1, 0.001), (0, -1, 0)).t[0] - 0.85) < 1e-3
        print(f"{preference} {count:>10,} triangles: {taken / count * 1e9:6.2f} ns and {size / count:.0f} bytes each")
        blas.destroy()


def rays(dev, count):
    heights = np.linspace(1, 2, count, dtype="f4")
    origins, floor = np.outer(heights, np.array([0, 1, 0], "f4")), dev.tlas([dev.blas(fx.Mesh.plane())])
    start = time.perf_counter()
    hits = floor.trace(origins, (0, -1, 0))
    taken = time.perf_counter() - start
    assert np.array_equal(hits.t, heights)
    print(f"trace  {count:>10,} rays, numpy to numpy: {taken / count * 1e9:6.1f} ns each")


if __name__ == "__main__":
    for job, counts in (
        (submits, (100, 1000, 10_000)),
        (builds, (1e5, 1e6, 1e7)),
        (rays, (500_000, 5 * 10**6, 5 * 10**7)),
    ):
        for count in counts:
            job(fx.device(), count)
