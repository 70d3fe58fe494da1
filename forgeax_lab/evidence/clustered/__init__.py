"""Clustered lighting, as a workload whose GPU times come with evidence that they are real."""

from .matrix import falsifier, run_matrix
from .records import Matrix, Record, load_matrix
from .scene import Scene
from .validator import Verdict, validate

__all__ = ["Matrix", "Record", "Scene", "Verdict", "falsifier", "load_matrix", "run_matrix", "validate"]
