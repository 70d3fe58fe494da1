"""The same cases on several backends, side by side."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ...lab.device import Device
from ...spec.errors import brief, invalid
from ...spec.presentation import Presentable
from .report import CaseReport, Report
from .runner import run


@dataclass(frozen=True, repr=False)
class Parity(Presentable):
    """True if no case fails anywhere. Each was judged against numpy, and never against another backend."""

    reports: dict[str, Report]

    def __bool__(self) -> bool:
        return not any(report.counts["fail"] for report in self.reports.values())

    @property
    def cases(self) -> dict[str, list[CaseReport | None]]:
        """For each case, its report from each backend."""
        found = [{case.name: case for case in report.cases} for report in self.reports.values()]
        return {name: [one.get(name) for one in found] for name in {name: None for one in found for name in one}}

    def difference(self, case: str) -> dict[str, float]:
        """The largest difference of each backend's result from the first one's that has a result."""
        reports = zip(self.reports, self.cases[case], strict=True)
        results = {backend: one.values for backend, one in reports if one and one.raw}
        first = next(iter(results.values()), np.empty(0))
        with np.errstate(invalid="ignore"):
            return {
                backend: float(np.where(values == first, 0, np.abs(values.astype("f8") - first)).max())
                if values.shape == first.shape
                else np.inf
                for backend, values in results.items()
            }


def parity(backends: Mapping[str, Device | Report], cases: Sequence[str] | None = None) -> Parity:
    """Compare devices, on which the cases are run now, or reports that were made elsewhere."""
    if not isinstance(backends, Mapping) or not backends:
        raise invalid("comparing backends", "a dict of devices or reports, by name", f"got {brief(backends)}")
    return Parity({str(name): one if isinstance(one, Report) else run(one, cases) for name, one in backends.items()})
