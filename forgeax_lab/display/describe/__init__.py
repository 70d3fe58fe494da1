"""A document for each kind of object. Importing the modules registers their descriptions."""

from . import (
    buffers,
    commands,
    devices,
    diffs,
    evidence,
    resources,
    results,
    shaders,
    structures,
    tapes,
    timings,
    worlds,
)
from .base import describe

__all__ = [
    "buffers",
    "commands",
    "describe",
    "devices",
    "diffs",
    "evidence",
    "resources",
    "results",
    "shaders",
    "structures",
    "tapes",
    "timings",
    "worlds",
]
