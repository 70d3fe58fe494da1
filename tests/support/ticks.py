"""Devices whose timestamps are made up by a test."""

from dataclasses import replace

import numpy as np

import forgeax_lab as fx
from forgeax_lab.timing.brackets import Brackets
from forgeax_lab.timing.stopwatch import Stopwatch


def with_period(period):
    dev = fx.request_adapter().request_device(required_features=["timestamp-query"])
    dev._caps = replace(dev.caps, timestamp_period_nanoseconds=period)
    return dev


def injected(monkeypatch, period, rows=None, cost=None, step=1):
    """A device, and work for it. The samples' ticks are `rows`, or else each run of the work takes `cost()` ticks."""
    dev, now, costs, given = with_period(period), [step], {}, iter(rows or ())

    def work(enc):
        enc.insert_debug_marker("work")
        costs[len(costs)] = cost() if cost else 0

    spans = []

    def time_since(self, *arguments):
        spans.append(sum(costs.values()) if costs else None)
        costs.clear()
        plain(self, *arguments)

    def read(self, count):
        ticks = []
        for span in spans[-count:]:
            begin, now[0] = now[0], now[0] + (span or 1) + (rows is None) * step
            ticks.append(
                next(given)
                if rows and span is not None
                else (begin // step * step, (begin + (span or 1)) // step * step)
            )
        return np.array(ticks, "u8")

    monkeypatch.undo()
    plain = Brackets.around
    monkeypatch.setattr(Brackets, "around", time_since)
    monkeypatch.setattr(Stopwatch, "_read", read)
    return dev, work
