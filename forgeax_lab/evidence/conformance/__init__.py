"""Cases that qualify a platform, each against numpy. Each also runs with a planted fault, which it must notice."""

from .parity import Parity, parity
from .report import CaseReport, Report, load_report
from .runner import CASES, run

__all__ = ["CASES", "CaseReport", "Parity", "Report", "load_report", "parity", "run"]
