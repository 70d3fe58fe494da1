"""A document for each kind of object."""

from .base import describe

__all__ = ["describe"]
