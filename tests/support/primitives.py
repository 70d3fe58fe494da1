"""Every primitive against numpy, for any device: the tests, a browser and the benchmarks share this."""

import numpy as np


def numbers(count, dtype, seed=0, nan=False):
    """Values from the whole range, with duplicates, both zeros and the extremes."""
    rng = np.random.default_rng([seed, count])
    if np.dtype(dtype).kind == "f":
        values = rng.standard_normal(count, "f4") * 100
        special = np.array([0.0, -0.0, 1e-42, -1e-42, 7, 7, *[np.inf, -np.inf, np.nan, -np.nan] * nan], dtype)
    else:
        limits = np.iinfo(dtype)
        values = rng.integers(limits.min, limits.max, count, dtype, endpoint=True)
        special = np.array([0, 0, 1, 7, limits.min, limits.max], dtype)
    places = rng.integers(0, count, count // 4) if count else []
    values[places] = rng.choice(special, len(places))
    return values


def same_bits(buffer, values):
    found = buffer.read()
    return (found.dtype, found.shape) == (values.dtype, values.shape) and found.tobytes() == values.tobytes()


def check_folds(dev, values):
    """The results go to `out`, so that even a few values are not left to the host."""
    x, is_float = dev.buffer(values), values.dtype.kind == "f"
    for name in ("min", "max", "argmin", "argmax"):
        out = getattr(x, name)(out=dev.zeros(1, "u4" if "arg" in name else values.dtype))
        assert np.array_equal([out[0], getattr(x, name)()], [getattr(values, name)()] * 2, equal_nan=True), name
    with np.errstate(invalid="ignore"):
        exact = values.cumsum(dtype="f8") if is_float else values.cumsum()
    if is_float:
        slack = 3e-7 * np.abs(values).cumsum(dtype="f8")
        with np.errstate(invalid="ignore"):
            assert np.allclose(x.cumsum().read(), exact, 0, np.nan_to_num(4 * slack) + 1e-36, equal_nan=True)
        for found in (x.sum(), x.sum(out=dev.zeros(1))[0], x.mean(out=dev.zeros(1))[0] * np.float64(len(values))):
            assert np.allclose(found, exact[-1], 0, np.nan_to_num(slack[-1]) + 1e-36, equal_nan=True)
    else:
        assert same_bits(x.cumsum(), exact) and same_bits(x.cumsum(dtype=values.dtype), exact.astype(values.dtype))
        assert x.sum() == exact[-1] and x.sum(out=dev.zeros(1, values.dtype))[0] == exact[-1].astype(values.dtype)
        assert np.allclose([x.mean(), x.mean(out=dev.zeros(1))[0]], values.mean(), 1e-6)


def check_sorts(dev, values):
    x, order = dev.buffer(values), values.argsort(kind="stable")
    assert np.array_equal(x.argsort(), order)
    assert x.sort() is None and same_bits(x, values[order])


def check_counts(dev, values):
    x, finite = dev.buffer(values), values[np.isfinite(values)]
    edges = np.sort(np.r_[finite[:5], -3, 0, 0, 7])
    for bins, range in (
        (200, (-150, 7)),
        (5000, (0, 3e9)),
        (edges, None),
        *[(10, None)] * (len(finite) == len(values) > 1),
    ):
        counts, edges = np.histogram(values, bins, range)
        found, found_edges = x.histogram(bins, range, out=dev.zeros(len(counts), "u4"))
        assert np.array_equal(found, counts) and np.array_equal(found_edges, edges), (bins, range)
    assert same_bits(x.compress(x), values.compress(values))
    assert same_bits(x.compress(values > 1), values[values > 1])


def check_all(dev, count, dtype, nan=False):
    for check in (check_folds, check_sorts, check_counts):
        check(dev, numbers(count, dtype, nan=nan))
