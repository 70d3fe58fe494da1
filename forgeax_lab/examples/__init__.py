"""Whole programs on the lab: illumination and splats."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, ["illumination", "splats"])
