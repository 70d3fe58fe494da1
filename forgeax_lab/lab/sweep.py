"""`fx.sweep`: time each point of a grid, here or wherever an executor runs it."""

import itertools
import math
import os
import platform
import uuid
from collections.abc import Callable, Iterable, Mapping
from concurrent import futures
from typing import Any

import numpy as np

from ..rhi.extension import runtime
from ..spec.errors import RhiError, brief
from ..timing.errors import bad_options
from ..timing.measure import Options, measure
from ..timing.progress import Progress
from ..timing.stopwatch import as_case
from ..timing.sweep import COLUMNS, Row, Sweep, recorded_value
from . import sessions
from .device import Device

_MOST_POINTS = 100_000


def _points(grid: Any) -> list[dict[str, Any]]:
    if isinstance(grid, Mapping):
        axes = [
            list(itertools.islice(values, _MOST_POINTS + 1))
            if isinstance(values, Iterable) and not isinstance(values, str)
            else [values]
            for values in grid.values()
        ]
        count = math.prod(map(len, axes)) * bool(axes)
        points = [
            dict(zip(grid, values, strict=True))
            for values in itertools.islice(itertools.product(*axes), count * (count <= _MOST_POINTS))
        ]
    else:
        points = (
            list(grid) if isinstance(grid, (list, tuple)) and all(isinstance(point, Mapping) for point in grid) else []
        )
    if not 0 < len(points) <= _MOST_POINTS:
        raise bad_options(
            f"a dict of lists, or a list of dicts, with 1 to {_MOST_POINTS:,} points", f"got {brief(grid)}"
        )
    for name in {name for point in points for name in point}:
        if not isinstance(name, str) or name in COLUMNS:
            raise bad_options("parameters whose names are not those of the result's columns", f"rename {brief(name)}")
    return [
        {name: value.item() if isinstance(value, np.generic) else value for name, value in point.items()}
        for point in points
    ]


def _failure(point: Mapping[str, Any], error: BaseException, device: Device | None, worker: str) -> Row:
    text = " ".join(repr(error).split()) if isinstance(error, RhiError) else f"{type(error).__name__}: {error}"
    return Row(
        {name: recorded_value(value) for name, value in point.items()},
        None,
        text[:2000],
        device.adapter_info if device else None,
        worker,
    )


def run_point(make: Callable[..., Any], point: Mapping[str, Any], where: Any, options: Options, _: str = "") -> Row:
    """The last argument is unique, or Dask would answer with the result of an earlier sweep."""
    device, worker = None, f"{platform.node()}:{os.getpid()}"
    recorded = {name: recorded_value(value) for name, value in point.items()}
    try:
        device = where if isinstance(where, Device) else sessions.device(where)
        with runtime(device).reservation:
            label = ", ".join(f"{name}={value}" for name, value in recorded.items())
            return Row(
                recorded,
                measure(device, as_case(make(device, **point)), label, options),
                None,
                device.adapter_info,
                worker,
            )
    except Exception as error:
        return _failure(point, error, device, worker)


def sweep(
    make: Callable[..., Any],
    grid: Any,
    *,
    executor: Any = None,
    device: Any = None,
    samples: int | None = None,
    warmup: int = 3,
    budget: float = 0.5,
    precision: float = 0.01,
    repeats: int | None = None,
    progress: bool = True,
) -> Sweep:
    """Time `make(device, **point)`, a function of an encoder or a `Case`, at each point of a grid.

    `grid` is a dict of lists or a list of dicts. `executor` is one from `concurrent.futures`, or a Dask client; each of
    its processes opens its own device. `device` is a device, or a backend's name. A point that fails is a row with its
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
                    pending[executor.submit(run_point, make, point, device, options, uuid.uuid4().hex)] = number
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
