"""Run the cases on a device."""

from collections.abc import Sequence

import numpy as np

from ...lab.device import Device
from ...lab.diff import diff
from ...rhi.extension import parse, runtime
from ...spec.descriptors import Many
from ...spec.errors import RhiError
from ...spec.records import digest
from ...timing.progress import Progress
from ..provenance import Carrier, source
from . import data, drawing
from .kit import Unsupported, need
from .report import CaseReport, Report, Status

CASES = drawing.CASES | data.CASES


def _report(device: Device, name: str, frame: int) -> CaseReport:
    carrier = Carrier.of(device)
    try:
        need(carrier.executes, "a backend that runs shaders")
        result, planted = (CASES[name](device, fault) for fault in (False, True))
        found, values = diff(result.got, result.want, atol=result.atol + 1e-9), np.asarray(result.got)
        noticed = not diff(planted.got, planted.want, atol=planted.atol + 1e-9)
    except Unsupported as missing:
        return CaseReport(name, "unsupported", f"it needs {missing}", carrier, frame)
    except RhiError as error:
        if error.code == "feature-not-enabled":
            return CaseReport(name, "unsupported", error.hint, carrier, frame)
        return CaseReport(name, "fail", " ".join(repr(error).split()), carrier, frame)
    status: Status = "pass" if found and noticed else "fail"
    detail = f"the largest error is {found.max_error:.3g}, of {result.atol:.3g} allowed"
    detail += "; the planted fault went unnoticed" * (not noticed)
    named = name.split()[-1] if name.startswith(("format", "hdr")) else str(values.dtype)
    content = values.dtype.str, values.shape, values.tobytes().hex(), digest(values)
    return CaseReport(name, status, detail, carrier, frame, getattr(result.got, "format", named), *content)


def run(device: Device, cases: Sequence[str] | None = None, *, progress: bool = True) -> Report:
    """Run every case, or those named. A case that needs a feature is unsupported unless the device has it enabled."""
    names = tuple(CASES) if cases is None else parse(Many(tuple(CASES)), cases, "running conformance cases", "cases")
    reports = []
    with Progress("conformance", progress) as bar, runtime(device).reservation:
        for frame, name in enumerate(names):
            reports.append(_report(device, name, frame))
            bar.show(frame / len(names))
    return Report(Carrier.of(device), source(), tuple(reports), set(names) == CASES.keys())
