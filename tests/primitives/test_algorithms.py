"""The kernels against numpy: in the sizes for a CPU and for a GPU, with and without subgroups, and on OpenGL."""

import numpy as np
import pytest

import forgeax_lab as fx
from forgeax_lab.primitives.sorting import sort_pairs
from forgeax_lab.primitives.workspace import ON_GPU, Workspace

from ..support.primitives import check_all, check_folds, check_sorts, numbers

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:invalid value:RuntimeWarning")]


def as_a_gpu(features, **sizes):
    """Few workgroups, so that each takes several tiles of a short column."""
    limits = {"max-compute-workgroup-storage-size": 32768}
    device = fx.request_adapter().request_device(required_features=features, required_limits=limits)
    device._core.kept(Workspace).tuning = ON_GPU._replace(groups=3, radix_from=2000, **sizes)
    return device


def test_floats_of_many_lengths(dev):
    for count in (1, 2, 17, 87, 88, 89, 128, 129, 4113, 39_999, 40_000, 300_007):
        check_all(dev, count, "f4")
        check_all(dev, count, "f4", nan=True)


def test_integers(dev):
    for count in (1, 129, 9001):
        check_folds(dev, numbers(count, "i4"))
    check_sorts(dev, numbers(901, "i4"))
    x = dev.buffer(values := numbers(9001, "u4"))
    assert x.sum() == values.sum() and x.argmax() == values.argmax()


def test_a_gpus_kernels_with_subgroups(dev):
    size = dev.zeros(1, "u4")
    dev.kernel("""enable subgroups;
        @group(0) @binding(0) var<storage, read_write> size: u32;
        @compute @workgroup_size(1) fn main(@builtin(subgroup_size) lanes: u32) { size = lanes; }""")(
        size=size, threads=1
    )
    device = as_a_gpu(["subgroups"], lanes=min(int(size[0]), 32))
    for count in (3, 2816, 4097, 40_001):
        check_sorts(device, numbers(count, "f4", nan=True))
    values = numbers(40_001, "i4")
    assert np.array_equal(device.buffer(values).cumsum(), values.cumsum())


def test_a_gpus_kernels_without_subgroups():
    device, values = as_a_gpu([]), numbers(40_001, "i4")
    x = device.buffer(values)
    assert x.sum() == values.sum()
    x.sort()  # here a team's adds are out of order, so the sort has to notice
    assert np.array_equal(x, np.sort(values))


def test_opengl_keeps_within_its_rounds():
    """It silently ends a thread's loops after 65,535 rounds, which so many values would take if not shared out."""
    device, values = fx.device("gl"), np.random.default_rng(0).integers(0, 100, 1 << 23, "u4")
    x = device.buffer(values)
    assert x.sum() == values.sum()
    assert np.array_equal(x.histogram(100, (0, 100))[0], np.bincount(values))
    x = device.buffer(values := values[:50_000])
    long_rows = np.arange(280_000, dtype="u4").reshape(4, -1)
    assert np.array_equal(device.buffer(long_rows).compress([1, 0, 1], 0), long_rows[[0, 2]])
    x.sort()
    assert np.array_equal(x, np.sort(values))


def test_sums_lose_no_more_than_numpys_and_repeat(dev):
    values = np.full(3_000_000, 0.1, "f4")
    x = dev.buffer(values)
    assert x.sum() == x.sum() == pytest.approx(values.sum(dtype="f8"), rel=2e-6)
    assert x.cumsum()[-1] == pytest.approx(values.sum(dtype="f8"), rel=1e-5) != values.cumsum()[-1]


@pytest.mark.parametrize("count", [1, 7, 16, 17, 65, 70_001])
def test_the_builders_keys_of_64_bits(dev, count):
    keys = np.random.default_rng(count).integers(0, 2**44, count, "u8") << 20 | np.arange(count, dtype="u8")
    pairs = dev.buffer(keys.view("u4"))
    with dev.encoder() as encoder:
        result = sort_pairs(encoder, pairs, dev.zeros(2 * count, "u4"), count, 20)
    assert np.array_equal(result.read(dtype="u8"), np.sort(keys))


@pytest.mark.parametrize(
    ("dtype", "edges"),
    [
        ("f4", [-np.inf, -1e300, -0.0, 1e-42, 1e-41, 7, np.inf]),
        ("f4", [7, 7]),
        ("i4", [-1e12, -(2**31), 0.5, 0.7, 2**31 - 1, 2**31, 1e12]),
        ("i4", [-1e12, -1e11]),
        ("i4", [1e11, 1e12]),
        ("i4", [0.2, 0.8]),
    ],
)
def test_edges_between_and_beyond_the_values(dev, dtype, edges):
    values = numbers(20_000, dtype, nan=True)
    assert np.array_equal(dev.buffer(values).histogram(edges)[0], np.histogram(values, np.array(edges, "f8"))[0])
