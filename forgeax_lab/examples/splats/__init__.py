"""Gaussian splats: decoded by an ONNX model, lifted and sorted on the device, and drawn."""

from .decoder import Lifter, decoder_model
from .splats import SPLAT, Splats, Support, support

__all__ = ["SPLAT", "Lifter", "Splats", "Support", "decoder_model", "support"]
