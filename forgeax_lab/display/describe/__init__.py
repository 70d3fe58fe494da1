"""A document for each kind of object. Importing the modules registers their descriptions."""

from . import commands, devices, diffs, resources, results, shaders, structures, worlds
from .base import describe

__all__ = ["commands", "describe", "devices", "diffs", "resources", "results", "shaders", "structures", "worlds"]
