"""Everyday shaders, with their data and sizes. Their text is in kernel_sources/."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

LOOPS, FRAGMENT, LOOP_FREE, OVERDRAW = "kernels with loops", "fragment shaders", "loop-free kernels", "overdraw"
u32, f32 = np.uint32, np.float32


@dataclass
class Case:
    """A shader's bindings are, in order: the arrays that `inputs` makes, `result` for a kernel, and `params`.

    The CUDA version takes the same arrays, and then the fields of `params`.
    """

    name: str
    kind: str
    file: str
    params: dict
    size: tuple  # threads, or pixels
    workgroup: tuple | None = None
    inputs: Callable = dict
    result: tuple | None = None  # its shape, if that is not one value for each thread
    dtype: str = "f4"
    repeats: int = 1  # dispatches in one sample, for work that is too short to time well
    layers: int = 1
    share: float = 1.0  # of the results that must agree, where rounding can tip a comparison

    def source(self, suffix):
        return (Path(__file__).parent / "kernel_sources" / f"{self.file}.{suffix}").read_text()

    @property
    def shape(self):
        return self.result or (int(np.prod(self.size)),)

    @property
    def workgroups(self):
        return tuple(-(-count // side) for count, side in zip(self.size, self.workgroup, strict=True))

    def agree(self, got, expected):
        got, expected = np.ravel(got), np.ravel(expected)
        if got.shape != expected.shape or not expected.any():
            return False
        if np.array_equal(got, expected):
            return True
        if got.dtype == "u1":
            close = np.abs(got.astype("i2") - expected) <= 2
        else:
            close = got == expected if self.dtype == "u4" else np.isclose(got, expected, rtol=1e-3, atol=1e-3)
        return close.mean() >= self.share


def _floats(**shapes):
    def make():
        rng = np.random.default_rng(0)
        return {name: rng.random(shape, f32) for name, shape in shapes.items()}

    return make


def _sparse(n):
    rng = np.random.default_rng(0)
    starts = np.concatenate([[0], np.cumsum(rng.integers(8, 41, n))]).astype(u32)
    count = int(starts[-1])
    return {"starts": starts, "columns": rng.integers(0, n, count, u32), **_floats(values=count, x=n)()}


def _searches(n, count):
    arrays = _floats(sorted=count, queries=n)()
    arrays["sorted"].sort()
    return arrays


def _gathers(n):
    return {**_floats(values=n)(), "places": np.random.default_rng(1).integers(0, n, n, u32)}


def _lights(count):
    rows = np.zeros(count, [("position", "f4", 4), ("colour", "f4", 4)])
    for name, values in _floats(position=(count, 4), colour=(count, 4))().items():
        rows[name] = values
    return {"lights": rows}


def cases(software):
    """Each takes a few milliseconds on a CPU, or on a large GPU."""

    def pick(small, large):
        return small if software else large

    def square(name, file, n, kind=LOOPS, params=None, **more):
        return Case(name, kind, file, {"n": u32(n), **(params or {})}, (n, n), (16, 16), **more)

    def line(name, file, n, workgroup, kind=LOOPS, params=None, **more):
        return Case(name, kind, file, {"n": u32(n), **(params or {})}, (n,), (workgroup,), **more)

    def picture(name, file, side, kind=FRAGMENT, params=None, **more):
        return Case(name, kind, file, {"side": f32(side), **(params or {})}, (side, side), share=0.99, **more)

    order, side, long, short = pick(192, 1536), pick(256, 4096), pick(2**19, 16_000_000), pick(1, 4)
    matrices = _floats(a=order**2, b=order**2)
    yield square("matrix product, naive", "matrix_product", order, inputs=matrices)
    yield square("matrix product, tiled", "tiled_product", order, inputs=matrices)
    yield square("7 x 7 convolution", "convolution", side, inputs=_floats(image=side**2, weights=49))
    yield square("fbm noise", "fbm", pick(512, 4096))
    yield square("Mandelbrot", "mandelbrot", side, params={"most": u32(256)}, dtype="u4", share=0.98)
    n = pick(2048, 32768)
    yield line("n-body pair sums", "n_body", n, 64, inputs=_floats(bodies=(n, 4)), result=(n, 4))
    n = pick(2**17, long)
    yield line("workgroup reduction", "reduction", n, 256, inputs=_floats(values=n), result=(n // 256,), repeats=short)
    n = pick(2**14, 4_000_000)
    points = _floats(points=8 * n, centres=8 * 32)
    yield line("k-means assignment", "k_means", n, 64, params={"k": u32(32)}, inputs=points, dtype="u4", share=0.999)
    n = pick(2**16, 4_000_000)
    yield line("median of 9, by sorting", "median", n, 64, inputs=_floats(signal=n), repeats=short)
    yield line("Monte Carlo pi", "monte_carlo", pick(2**13, 2**20), 64, params={"samples": u32(512)}, share=0.999)
    rows = pick(2**16, 2**20)
    yield line("sparse matrix times vector", "sparse_product", rows, 64, inputs=lambda: _sparse(rows))
    queries, count = pick(2**17, 2**23), pick(2**16, 2**22)
    searches = {"params": {"count": u32(count)}, "inputs": lambda: _searches(queries, count), "dtype": "u4"}
    yield line("binary search", "binary_search", queries, 256, **searches)

    # An H100 draws with a small part of itself, so pictures are small there too.
    yield picture("ray marching", "ray_marching", pick(256, 768))
    yield picture("fbm clouds", "clouds", pick(384, 1024))
    yield picture("64 lights", "many_lights", pick(192, 768), params={"count": u32(64)}, inputs=lambda: _lights(64))
    yield picture("16 layers of fog, front to back", "overdraw", pick(192, 768), OVERDRAW, layers=16)

    yield line("saxpy", "saxpy", long, 256, LOOP_FREE, {"a": f32(2.5)}, inputs=_floats(x=long, y=long), repeats=short)
    n = pick(768, 4096)
    yield square("five-point stencil", "stencil", n, LOOP_FREE, inputs=_floats(heat=n**2), repeats=pick(1, 8))
    yield line("gather", "gather", long, 256, LOOP_FREE, inputs=lambda: _gathers(long), repeats=short)
