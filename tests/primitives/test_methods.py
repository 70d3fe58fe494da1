"""A buffer's numpy methods: fields, encoders, `out`, the way through the host, and mistakes."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import forgeax_lab as fx

from ..support.checks import raises
from ..support.primitives import numbers, same_bits

INVALID = "rhi-descriptor-invalid"
BODY = fx.reflect("struct Body { pos: vec3f, mass: f32, id: u32, turn: mat2x2f }").structs["Body"]
slow = pytest.mark.slow


def bodies(dev, count):
    rng = np.random.default_rng(count)
    columns = {"pos": rng.random((count, 3)), "mass": rng.integers(0, 9, count), "id": np.arange(count)}
    x = dev.buffer({**columns, "turn": rng.random((count, 2, 2))}, layout=BODY)
    return x, x.read()


@slow
def test_fields(dev):
    x, want = bodies(dev, 3000)
    assert x.sum(field="mass") == want["mass"].sum() and x.argmax(field="pos") == want["pos"].argmax()
    assert x.argmin(field="turn") == want["turn"].argmin()  # a matrix is stored by columns
    assert same_bits(x.copy(field="pos"), want["pos"]) and same_bits(x.copy(field="turn"), want["turn"])
    assert same_bits(x.compress(want["mass"] > 4), want[want["mass"] > 4])
    assert same_bits(x.compress(want["mass"] > 4, 0, field="pos"), want["pos"][want["mass"] > 4])
    with dev.encoder() as enc:
        x.sort(field="mass", encoder=enc)
        x.fill((1, 2, 3), field="pos", encoder=enc)
    want = want[want["mass"].argsort(kind="stable")]
    want["pos"] = 1, 2, 3
    assert same_bits(x, want)
    x.sort(order=["pos", "id"])
    assert np.array_equal(x["id"], np.arange(3000))


@slow
def test_an_encoder_keeps_everything_on_the_device_and_in_order(dev):
    values = np.random.default_rng(0).integers(0, 5, 1000).astype("f4")
    x, before, after, count = dev.buffer(values), dev.zeros(1), dev.zeros(1), dev.zeros(1, "u4")
    with dev.encoder() as enc:
        x.sum(out=before, encoder=enc)
        counts, _ = x.histogram(5, (0, 5), out=dev.zeros(5, "u4"), encoder=enc)
        kept = x.compress(x, count=count, encoder=enc)
        copy = x.copy(encoder=enc)
        assert x.cumsum(out=x, encoder=enc) is x
        x.max(out=after, encoder=enc)
        copy.compress(copy, out=copy, count=count, encoder=enc)
        assert before[0] == 0
    assert before[0] == after[0] == values.sum() and np.array_equal(x, values.cumsum())
    assert np.array_equal(counts, np.bincount(values.astype(int)))
    assert np.array_equal(kept[: count[0]], values[values != 0]) and np.array_equal(copy[: count[0]], kept[: count[0]])


@slow
@pytest.mark.parametrize("shape", [(20_000,), (200, 100), (3, 4)])
def test_numpys_functions_give_numpys_answers(dev, shape):
    values = np.random.default_rng(1).integers(0, 50, shape).astype("f4")
    x = dev.buffer(values)
    for name in ["sum", "mean", "min", "max", "argmin", "argmax", "cumsum", "sort", "argsort", "ptp", "median"]:
        for options in ({}, {"axis": 0}, {"axis": -1}):
            found, want = (getattr(np, name)(one, **options) for one in (x, values))
            assert type(found) is type(want) and found.dtype == want.dtype and np.array_equal(found, want), name
    assert np.sum(x, dtype="f8", keepdims=True, where=values > 9) == values[values > 9].sum()
    assert np.sum(x, 0, out=(out := np.empty(shape[1:], "f4"))) is out and np.array_equal(out, values.sum(0))
    assert type(np.compress([1, 0, 1], x)) is type(np.copy(x)) is np.ndarray
    for options in ({}, {"bins": "auto"}, {"density": True}, {"weights": values}):
        for found, want in zip(np.histogram(x, **options), np.histogram(values, **options), strict=True):
            assert found.dtype == want.dtype and np.array_equal(found, want)


@pytest.mark.parametrize("dtype", ["f2", "u1", "i2"])
def test_other_types_and_axes_go_through_the_host(dev, dtype):
    values = np.random.default_rng(2).integers(0, 9, (7, 3)).astype(dtype)
    x = dev.buffer(values)
    assert x.sum() == values.sum() and np.array_equal(x.max(1), values.max(1))
    assert same_bits(x.cumsum(0), values.cumsum(0)) and same_bits(x.copy(), values)
    assert np.array_equal(x.argsort(), values.argsort(kind="stable"))
    assert same_bits(x.compress([0, 1, 1], 1), values[:, 1:]) and same_bits(x.compress([0, 1], 0), values[1:2])
    x.sort(0)
    assert same_bits(x, np.sort(values, 0))
    with dev.encoder() as enc, raises(INVALID, "goes through the host"):
        x.sum(out=dev.zeros(1), encoder=enc)


def test_a_buffer_that_no_kernel_can_bind(dev):
    x = dev.buffer(values := numbers(20_000, "i4"), usage="VERTEX|COPY_DST")
    x.sort()
    x[::2] = 3
    values.sort()
    values[::2] = 3
    assert x.sum() == values.sum() and same_bits(x.copy(), values)


def test_empty_buffers(dev):
    x, out = dev.zeros(0), dev.buffer([5.0])
    with dev.encoder() as enc:
        x.sum(out=out, encoder=enc), x.sort(encoder=enc), x.fill(1, encoder=enc)
        count = dev.buffer([5])
        made = x.cumsum(encoder=enc), x.argsort(encoder=enc), x.copy(encoder=enc)
        made += (x.compress(x, count=count, encoder=enc),)
    assert x.sum() == out[0] == count[0] == 0 and all(one.shape == (0,) for one in made)
    assert not x.histogram()[0].any() and dev.buffer([1.0]).compress([False]).shape == (0,)
    with pytest.raises(ValueError, match="zero-size"):
        x.max()


INDICES = [3, -1, slice(2, 9), slice(None, None, -3), slice(5, 5), [7, 1, 7, -2], np.arange(12) % 5 == 0, ..., []]
INDICES += [np.array([[1, 2], [5, 9]])]


@pytest.mark.parametrize(
    ("shape", "dtype", "layout"),
    [((12,), "f4", None), ((12, 3), "f4", "array<vec3f>"), ((12, 2, 5), "i4", None), ((12, 3), "u1", None)],
)
def test_assignment_agrees_with_numpy(dev, shape, dtype, layout):
    rng = np.random.default_rng(3)
    want = rng.integers(0, 99, shape).astype(dtype)
    x = dev.buffer(want, layout)
    more = [(slice(None), 1), (4, 0), ([1, 5], [0, 1]), (slice(8, None, -2), 1), want > 50] * (len(shape) > 1)
    for index in [*INDICES, *more]:
        whole = rng.integers(0, 99, np.shape(want[index])).astype(dtype)
        for value in (7, whole, *([whole[0], dev.buffer(whole + 1)] if whole.ndim and whole.size else [])):
            x[index], want[index] = value, np.asarray(value)
            assert same_bits(x, want), (index, value)
    x[::-1] = x
    assert same_bits(x, want[::-1])
    x.fill(4)
    assert (x.read() == 4).all()


def test_assignment_of_records(dev):
    x, want = bodies(dev, 12)
    x[2], x[5:8], x[[0, 9]] = want[3], 1, want[[9, 0]]
    want[2], want[5:8], want[[0, 9]] = want[3], 1, want[[9, 0]]
    x["mass"], x["turn"], x[4] = np.arange(12), [[1, 2], [3, 4]], {"pos": 0, "mass": 8, "id": 5, "turn": np.eye(2)}
    want["mass"], want["turn"], want[4] = np.arange(12), [[1, 2], [3, 4]], (0, 8, 5, np.eye(2))
    assert same_bits(x, want)
    one = dev.zeros(layout="vec3f")
    one.fill(2)
    one[1] = 5
    assert one.read().tolist() == [2, 5, 2]


def test_mistakes_are_named_and_change_nothing(dev, other):
    (records, _), x, whole = bodies(dev, 4), dev.buffer([3.0, 1, 2]), dev.buffer([3, 1, 2])
    with dev.encoder() as enc:
        for mistake, words in (
            (records.sum, "its fields are pos, mass"),
            (lambda: records.max(field="mas"), "mass"),
            (lambda: records.sort(field="pos"), "one number in each"),
            (lambda: x.sum(field="mass"), "records"),
            (lambda: x.sum(encoder=enc), "a buffer for out="),
            (lambda: x.sum(out=dev.zeros(2)), "1 value in out"),
            (lambda: x.cumsum(out=dev.zeros(4)), "3 values in out"),
            (lambda: x.cumsum(out=[0, 0, 0]), "a buffer for out"),
            (lambda: x.argsort(out=dev.zeros(3), encoder=enc), "uint32 or int32"),
            (lambda: x.histogram(out=dev.zeros(10, "u4"), encoder=enc), "range="),
            (lambda: x.compress(x, encoder=enc), "count="),
            (lambda: x.compress(x, out=dev.zeros(2), count=dev.zeros(1, "u4")), "or more rows"),
            (lambda: x.compress([[1, 0, 1]]), "one axis"),
            (lambda: whole.fill(1.5), "whole numbers"),
            (lambda: x.__setitem__(slice(2), [1, 2, 3]), "fits the shape"),
            (lambda: records.__setitem__(0, {"pos": 1}), "exactly the fields"),
        ):
            with raises(INVALID, words):
                mistake()
    with pytest.raises(fx.RhiError, match="device"):
        x.copy(out=other.zeros(3))
    with pytest.raises(IndexError):
        x[3] = 0
    with pytest.raises(np.exceptions.AxisError):
        x.sum(1)
    assert x.read().tolist() == whole.read().tolist() == [3, 1, 2]
    x.destroy()
    with pytest.raises(fx.RhiError, match="destroyed"):
        x.sort()


@slow
def test_threads_get_their_own_results(dev):
    def work(number):
        x = dev.buffer(np.full(10_000, number, "f4"))
        return all(x.sum() == 10_000 * number for _ in range(10))

    with ThreadPoolExecutor(3) as pool:
        assert all(pool.map(work, range(3)))


@slow
def test_a_tape_replays_them_and_a_backend_that_runs_nothing_takes_them(dev):
    x, total = dev.buffer(values := np.arange(20_000, 0, -1, dtype="f4")), dev.zeros(1)
    with dev.capture() as tape:
        x.sort()
        assert x.max() == 20_000
        x.max(out=total)
    x.clear(), total.clear()
    replay = tape.replay(dev)
    assert replay.read(total)[0] == 20_000 and np.array_equal(replay.read(x), values[::-1])
    for backend in ("null", "stub"):
        idle = fx.device(backend).zeros(20_000)
        idle.sort()
        assert idle.sum() == 0 and idle.cumsum().shape == (20_000,)


def test_tapes_and_manifests_with_primitives_need_no_feature():
    with fx.Session().start(required_features=["subgroups"]) as rich, fx.Session().start() as plain:
        dev, values = rich.wait(), np.arange(50_000, dtype="u4")
        x = dev.buffer(values)
        assert x.max() == values[-1]
        with dev.capture() as tape:
            sums = x.cumsum()
        assert (tape.replay(plain.wait()).read(sums) == values.cumsum()).all()
        assert plain.wait().pipeline_library.prepare(dev.pipeline_library.export()).identities
