"""The primitives on 16 M floats, with the wait, beside CuPy and PyTorch, or else numpy."""

from importlib.util import find_spec

import numpy as np

from .harness import Row, wait

COUNT, BINS = 1 << 24, 256


def on_host(result):
    if hasattr(result, "is_cuda"):
        return result.cpu().numpy()
    return result.get() if hasattr(result, "get") else np.asarray(result)


def same(ours, theirs):
    return np.array_equal(on_host(ours), on_host(theirs))


def close(ours, theirs):
    return np.allclose(on_host(ours), on_host(theirs), 1e-3)


def near_counts(ours, theirs):
    """PyTorch finds a bin by arithmetic alone, so it may put a value that is on an edge in the next one."""
    return np.abs(ours - on_host(theirs)).max() <= 4


def then(wait_for_it, work):
    def run():
        result = work()
        wait_for_it()
        return result

    return run


def like_numpy(xp, values):
    x = xp.asarray(values)
    mask, out = x > 0.5, xp.empty_like(x)

    def sort_again():
        out[...] = x
        out.sort()
        return out

    return {
        "sum": lambda: float(x.sum()),
        "argmax": lambda: int(x.argmax()),
        "cumsum": x.cumsum,
        "cumsum, out=": lambda: x.cumsum(out=out),
        "sort": lambda: xp.sort(x),
        "sort, in a kept buffer": sort_again,
        "argsort": lambda: xp.argsort(x, kind="stable"),
        "histogram": lambda: on_host(xp.histogram(x, BINS, (0, 1))[0]),
        "compress": lambda: x[mask],
    }


def peers(dev, values):
    """Each one's name, its wait, its work, and the rows' targets against it."""
    if dev.caps.software or not (find_spec("cupy") or find_spec("torch")):
        yield "numpy", lambda: None, like_numpy(np, values), {}
        return
    if find_spec("cupy"):
        import cupy

        yield "CuPy", cupy.cuda.Device().synchronize, like_numpy(cupy, values), {"sum": 0.5, "cumsum": 1, "sort": 0.5}
    if find_spec("torch"):
        import torch

        x = torch.from_numpy(values).cuda()
        mask = x > 0.5
        work = {
            "sum": lambda: x.sum().item(),
            "argmax": lambda: x.argmax().item(),
            "cumsum": lambda: x.cumsum(0),
            "argsort": lambda: x.argsort(stable=True),
            "histogram": lambda: x.histc(BINS, 0, 1).cpu(),
            "compress": lambda: x[mask],
        }
        yield "PyTorch", torch.cuda.synchronize, work, dict.fromkeys(("sum", "argsort", "histogram", "compress"), 0.5)


def rows(dev, peer):
    values = np.random.default_rng(0).random(COUNT, "f4")
    x, mask = dev.buffer(values), dev.buffer(values > 0.5)

    out = dev.zeros(COUNT)

    def sorted_copy(out=None):
        (copy := x.copy(out=out)).sort()
        return copy

    def waited(work):
        return then(lambda: wait(dev), work)

    ours = {
        "sum": (x.sum, close),
        "argmax": (x.argmax, same),
        "cumsum": (waited(x.cumsum), close),
        "cumsum, out=": (waited(lambda: x.cumsum(out=out)), close),
        "sort": (waited(sorted_copy), same),
        "sort, in a kept buffer": (waited(lambda: sorted_copy(out)), same),
        "argsort": (waited(x.argsort), same),
        "histogram": (lambda: x.histogram(BINS, (0, 1))[0], near_counts),
        "compress": (waited(lambda: x.compress(mask)), same),
    }
    for name, synchronize, works, targets in peers(dev, values):
        for job, work in works.items():
            mine, agree = ours[job]
            yield Row(f"16 M floats: {job}", mine, then(synchronize, work), agree, targets.get(job), peer_name=name)
