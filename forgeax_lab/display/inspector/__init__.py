"""A widget to step through a tape. Everything that it shows is also a call on `Replay`."""

from .widget import Inspector

__all__ = ["Inspector"]
