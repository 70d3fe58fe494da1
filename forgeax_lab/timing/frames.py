"""The times of a frame's passes."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

from ..spec.caps import AdapterInfo
from ..spec.errors import TimingCode
from .export import Exportable, Span, where

Status = Literal["complete", "partial", "unavailable", "failed"]


@dataclass(frozen=True)
class PassTime:
    """`begin` and `end` are raw ticks. A pass has `ns`, or else a `reason`; `fault` says what its ticks did wrong."""

    name: str
    kind: Literal["compute", "render"]
    order: int
    begin: int | None = None
    end: int | None = None
    ns: float | None = None
    reason: TimingCode | None = None
    fault: str | None = None

    def __post_init__(self) -> None:
        if self.ns is not None and (self.begin is None or self.end is None or self.end < self.begin):
            raise ValueError("Expected ticks that run forwards for a pass with a time")

    @property
    def is_zero(self) -> bool:
        """Whether it began and ended on one tick: too short for this timer."""
        return self.ns == 0


@dataclass(frozen=True, eq=False, repr=False)
class FrameTiming(Exportable):
    """What a receipt resolves to. Unless it is complete it has a `reason`, and if it failed, the `last_good` frame.

    The totals are of the passes that have a time, or None without any. None of them is a latency.
    """

    index: int
    status: Status
    reason: TimingCode | None
    passes: tuple[PassTime, ...]
    adapter: AdapterInfo
    period: float | None
    last_good: "FrameTiming | None" = None
    checks: bool = False  # whether any of its shaders had its checks on

    @property
    def sum_ns(self) -> float | None:
        """The passes' times added up."""
        return sum(ns for _, _, ns in timed) if (timed := spans(self)) else None

    @property
    def union_ns(self) -> float | None:
        """The time during which at least one pass ran."""
        total = reached = 0.0
        for start, ns in sorted(span[1:] for span in spans(self)):
            total, reached = total + min(ns, max(0, start + ns - reached)), max(reached, start + ns)
        return None if self.sum_ns is None else total

    @property
    def envelope_ns(self) -> float | None:
        """From the first begin to the last end, with the gaps."""
        return max((start + ns for _, start, ns in spans(self)), default=None)

    @property
    def overlap_ns(self) -> float | None:
        """What the sum counts more than once."""
        return None if (total := self.sum_ns) is None else max(0.0, total - (self.union_ns or 0))

    def _table(self) -> Iterator[dict[str, Any]]:
        return ({"frame": self.index, **vars(one), **where(self.adapter)} for one in self.passes)

    def _spans(self) -> Iterator[Span]:
        return ((f"{one.kind} passes on {self.adapter.summary}", one.name, start, ns) for one, start, ns in spans(self))


def spans(frame: FrameTiming) -> list[tuple[PassTime, float, float]]:
    """Each pass that has a time, with its start after the first one's and its length."""
    timed = [one for one in frame.passes if one.ns is not None]
    origin = min((one.begin or 0 for one in timed), default=0)
    return [(one, ((one.begin or 0) - origin) * (frame.period or 0), one.ns or 0) for one in timed]
