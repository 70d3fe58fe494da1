"""`fx.sweep`: time each point of a grid, here or wherever an executor runs it."""

import itertools
import math
import os
import platform
import uuid
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent import futures
from typing import Any, TypeAlias

import numpy as np

from ..backends.claims import claim_adapter
from ..rhi.extension import runtime
from ..spec.errors import RhiError, brief
from ..timing.errors import bad_options
from ..timing.measure import Options, measure
from ..timing.progress import Progress
from ..timing.stopwatch import as_case
from ..timing.sweep import COLUMNS, Row, Sweep, recorded_value
from . import sessions
from .device import Device

Point: TypeAlias = Mapping[str, Any]
Executor: TypeAlias = Any  # one of `concurrent.futures`, a Dask client, or None for this process
Where: TypeAlias = Device | sessions.Backend | None
_MOST_POINTS = 100_000


def _axis(values: object) -> list[Any]:
    if isinstance(values, Iterable) and not isinstance(values, str):
        return list(itertools.islice(values, _MOST_POINTS + 1))
    return [values]


def _points(grid: object) -> list[Point]:
    points: list[Point] = []
    if isinstance(grid, Mapping):
        axes = [_axis(values) for values in grid.values()]
        if axes and math.prod(map(len, axes)) <= _MOST_POINTS:
            points = [dict(zip(grid, values, strict=True)) for values in itertools.product(*axes)]
    elif isinstance(grid, (list, tuple)) and all(isinstance(point, Mapping) for point in grid):
        points = list(grid)
    if not 0 < len(points) <= _MOST_POINTS:
        expected = f"a dict of lists, or a list of dicts, with 1 to {_MOST_POINTS:,} points"
        raise bad_options(expected, f"got {brief(grid)}")
    for name in {name for point in points for name in point}:
        if not isinstance(name, str) or name in COLUMNS:
            raise bad_options("parameters whose names are not those of the result's columns", f"rename {brief(name)}")
    return [
        {name: value.item() if isinstance(value, np.generic) else value for name, value in point.items()}
        for point in points
    ]


def _failure(point: Point, error: BaseException, device: Device | None, worker: str) -> Row:
    text = " ".join(repr(error).split()) if isinstance(error, RhiError) else f"{type(error).__name__}: {error}"
    recorded = {name: recorded_value(value) for name, value in point.items()}
    return Row(recorded, None, text[:2000], device.adapter_info if device else None, worker)


def _process() -> str:
    return f"{platform.node()}:{os.getpid()}"


def run_point(make: Callable[..., Any], point: Point, where: Where, options: Options, caller: str = "") -> Row:
    """`caller` is the process that sweeps, and a unique word, or Dask would answer with an earlier sweep's result."""
    device, worker = None, _process()
    recorded = {name: recorded_value(value) for name, value in point.items()}
    try:
        if caller and not caller.startswith(f"{worker} ") and not isinstance(where, Device):
            claim_adapter(where)
        device = where if isinstance(where, Device) else sessions.device(where)
        with runtime(device).reservation:
            label = ", ".join(f"{name}={value}" for name, value in recorded.items())
            timing = measure(device, as_case(make(device, **point)), label, options)
            return Row(recorded, timing, None, device.adapter_info, worker)
    except Exception as error:
        return _failure(point, error, device, worker)


def sweep(
    make: Callable[..., Any],
    grid: Mapping[str, Any] | Sequence[Point],
    *,
    executor: Executor = None,
    device: Where = None,
    samples: int | None = None,
    warmup: int = 3,
    budget: float = 0.5,
    precision: float = 0.01,
    repeats: int | None = None,
    progress: bool = True,
) -> Sweep:
    """Time `make(device, **point)`, a function of an encoder or a `Case`, at each point of a grid.

    `grid` is a dict of lists or a list of dicts. `executor` is one from `concurrent.futures`, or a Dask client; each of
    its processes takes its own GPU. `device` is a device, or a backend's name. A point that fails is a row with its
    error, and Ctrl-C keeps the rows so far. The other options are those of `measure`, for each point.
    """
    if not callable(make):
        raise bad_options("a function make(dev, **point)", f"got {brief(make)}")
    executor = executor.get_executor() if hasattr(executor, "get_executor") else executor
    if executor is not None and not hasattr(executor, "submit"):
        raise bad_options("an executor of concurrent.futures, or a Dask client", f"got {brief(executor)}")
    points, options = _points(grid), Options(samples, warmup, budget, precision, repeats, progress=False)
    rows: dict[int, Row] = {}
    pending: dict[futures.Future[Row], int] = {}
    interrupted = False
    with Progress("sweeping", progress) as bar:
        try:
            for number, point in enumerate(points):
                if executor is None:
                    rows[number] = row = run_point(make, point, device, options)
                    if row.timing and row.timing.interrupted:
                        raise KeyboardInterrupt
                    bar.show(len(rows) / len(points))
                    continue
                try:
                    caller = f"{_process()} {uuid.uuid4().hex}"
                    pending[executor.submit(run_point, make, point, device, options, caller)] = number
                except Exception as error:
                    rows[number] = _failure(point, error, None, "")
            for future in futures.as_completed(pending):
                try:
                    rows[pending[future]] = future.result()
                except Exception as error:
                    rows[pending[future]] = _failure(points[pending[future]], error, None, "")
                bar.show(len(rows) / len(points))
        except KeyboardInterrupt:
            for future in pending:
                future.cancel()
            if not rows:
                raise
            interrupted = True
    return Sweep(tuple(rows[number] for number in sorted(rows)), interrupted)
