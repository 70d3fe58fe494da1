"""Runs mypy, and then the checks that need its types."""

import sys

from . import parameters, underscores
from .allowed import ALLOWED
from .source import analyse

messages, modules = analyse()
found = [*messages, *underscores.complaints(modules, ALLOWED), *parameters.complaints(modules)]
print(*found, f"mypy and the packages' boundaries: {len(found)} complaints in {len(modules)} modules", sep="\n")
sys.exit(bool(found))
