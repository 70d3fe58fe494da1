import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

import forgeax_lab as fx


@dataclass
class Row:
    """Two ways to do one job. `agree` gets the result of each; `per` divides the times."""

    name: str
    ours: Callable
    peer: Callable
    agree: Callable = np.array_equal
    target: float | None = None
    per: int = 1
    peer_name: str = "wgpu-py"


def race(row, seconds):
    """The median wall time of each side. They take turns, so that a change in the machine's load meets both."""
    assert row.agree(row.ours(), row.peer()), f"{row.name}: the results differ"
    times = ([], [])
    for _ in range(5):
        for work, taken in zip((row.ours, row.peer), times, strict=True):
            end = time.perf_counter() + seconds / 10
            while True:
                start = time.perf_counter()
                result = work()
                taken.append(time.perf_counter() - start)
                del result
                if start + taken[-1] > end:
                    break
    return [float(np.median(taken)) / row.per for taken in times]


def peer_device(dev):
    """A plain wgpu-py device on the same adapter, with nothing of the lab in its way. Asking `native_device`
    would count as lending the device, which stops it gathering calls."""
    native = dev._core.backend.native()
    return native.adapter.request_device_sync(required_features=sorted(native.features))


def wait(device):
    if not isinstance(device, fx.Device):
        device.queue.submit([])  # wgpu-py's wait leaves pending writes out
    device.queue.on_submitted_work_done_sync()


def floats(device, buffer):
    return np.frombuffer(device.queue.read_buffer(buffer), "f4")


def storage(device, values):
    return device.create_buffer_with_data(
        data=np.asarray(values, "f4"), usage="STORAGE|UNIFORM|VERTEX|COPY_SRC|COPY_DST"
    )


def compute_pipeline(device, code, layout="auto"):
    return device.create_compute_pipeline(layout=layout, compute={"module": device.create_shader_module(code=code)})


def group(device, layout, *resources):
    return device.create_bind_group(
        layout=layout, entries=[{"binding": n, "resource": r} for n, r in enumerate(resources)]
    )
