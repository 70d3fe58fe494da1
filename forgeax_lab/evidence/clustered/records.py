"""The membership matrix as data. Each record carries the SHA-256 of the rest of itself."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from ...spec.aliases import FilePath
from ...spec.presentation import Presentable
from ...spec.records import digest, load_record, save_record
from ..provenance import Carrier, Source
from .profile import Log

FORMAT, VERSION = "forgeax-matrix", 1
MOST_FRAMES, SETTLE_MS = 90, 25.0
Kind = Literal["gpu", "cpu-control", "refusal"]
# Each record's name, with its kind and its count of lights.
PLAN: dict[str, tuple[Kind, int]] = {
    **{f"gpu-{count}-{run}": ("gpu", count) for count in (32, 64, 128) for run in range(5)},
    "gpu-256-overflow": ("gpu", 256),
    "cpu-32": ("cpu-control", 32),
    "cpu-128": ("cpu-control", 128),
    "refusal-null": ("refusal", 32),
    "refusal-no-timestamps": ("refusal", 32),
}


def event_budget(backend_kind: str) -> int:
    return 65_536 if backend_kind == "webgpu" else 100_000


@dataclass(frozen=True)
class Workload:
    lights: int
    frames: int
    size: tuple[int, int]
    grid: tuple[int, int, int]
    capacity: int


@dataclass(frozen=True)
class Reference:
    kind: Literal["cpu-membership", "timing-off-pixels"]
    sha256: str


@dataclass(frozen=True)
class Record:
    """One run. `ticks` has the membership pass's begin and end in each frame. The hashes are of its last frame."""

    name: str
    kind: Kind
    source: Source
    carrier: Carrier
    workload: Workload
    profile: Log
    profile_sha256: str
    period: float | None
    ticks: tuple[tuple[int, int], ...]
    reason: str | None  # why timing was refused, or the first frame's that was not complete
    settle_ms: float
    overflow: bool
    membership_sha256: str
    pixels_sha256: str
    references: tuple[Reference, ...]
    sha256: str

    def __repr__(self) -> str:
        state = "complete" if self.profile.complete else f"incomplete, {self.profile.dropped:,} events dropped"
        events = len(self.profile.events)
        return f"Record {self.name}: {len(self.ticks)} timed frames, a profile of {events:,} events ({state})"

    def own_digest(self) -> str:
        return digest(replace(self, sha256=""))

    @property
    def ns(self) -> np.ndarray:
        return np.array([end - begin for begin, end in self.ticks], "f8") * (self.period or 0)


@dataclass(frozen=True, repr=False)
class Matrix(Presentable):
    """The 20 records. `validate` says whether they are evidence of GPU timing."""

    records: tuple[Record, ...]

    def save(self, path: FilePath) -> None:
        save_record(path, FORMAT, VERSION, self)


def load_matrix(path: FilePath) -> Matrix:
    return load_record(path, FORMAT, VERSION, Matrix)
