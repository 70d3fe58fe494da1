"""Sharing the device with other libraries, and bringing video in."""

from typing import Any, TypeAlias

# The short form's classes, which lie in a layer above this one.
LabDevice: TypeAlias = Any
LabBuffer: TypeAlias = Any
LabTexture: TypeAlias = Any
