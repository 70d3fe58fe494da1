"""What a run of the cases found."""

from collections import Counter
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ...spec.aliases import FilePath
from ...spec.presentation import Presentable
from ...spec.records import load_record, save_record
from ..provenance import Carrier, Source

FORMAT, VERSION = "forgeax-conformance", 1
Status = Literal["pass", "fail", "unsupported"]


@dataclass(frozen=True)
class CaseReport:
    """`format` is the texture's, or else the array's dtype. `frame` counts the cases that ran before this one.

    `raw` has the result's bytes in hexadecimal, and `sha256` their hash.
    """

    name: str
    status: Status
    detail: str
    carrier: Carrier
    frame: int
    format: str = ""
    dtype: str = "|u1"
    shape: tuple[int, ...] = (0,)
    raw: str = ""
    sha256: str = ""

    def __post_init__(self) -> None:
        if self.dtype[1:] not in ("u1", "u4", "u8", "f2", "f4") or self.values.shape != self.shape:
            raise ValueError("Expected the bytes of an array of this dtype and shape")

    @property
    def values(self) -> np.ndarray:
        return np.frombuffer(bytes.fromhex(self.raw), self.dtype).reshape(self.shape)

    @property
    def size(self) -> tuple[int, ...]:
        """The width and the height of a picture, or else the length."""
        return self.shape[1::-1]


@dataclass(frozen=True, repr=False)
class Report(Presentable):
    """True if it qualifies its platform: every case ran, none failed, and the backend runs shaders.

    An unsupported case is never a pass, and what it needs is not qualified.
    """

    carrier: Carrier
    source: Source
    cases: tuple[CaseReport, ...]
    complete: bool

    @property
    def platform(self) -> str:
        """Vulkan, Metal, D3D12, OpenGL or WebGPU."""
        return self.carrier.adapter.backend_type

    @property
    def counts(self) -> Counter[Status]:
        return Counter(case.status for case in self.cases)

    @property
    def qualified(self) -> bool:
        sound = self.complete and self.carrier.executes and not self.carrier.adapter.defect
        passes = bool(self.counts["pass"]) and not self.counts["fail"]
        return sound and passes and all(case.carrier == self.carrier for case in self.cases)

    def qualifies(self, platform: str) -> bool:
        """One platform's report says nothing of another."""
        wanted = {"dx12": "d3d12", "gl": "opengl"}.get(platform.lower(), platform.lower())
        return self.qualified and self.platform.lower() == wanted

    def __bool__(self) -> bool:
        return self.qualified

    def save(self, path: FilePath) -> None:
        save_record(path, FORMAT, VERSION, self)


def load_report(path: FilePath) -> Report:
    return load_record(path, FORMAT, VERSION, Report)
