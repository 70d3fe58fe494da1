"""How a canvas's floats become the picture."""

from typing import NamedTuple

from ...rhi.extension import parse
from ...spec import descriptors as d
from ...spec.errors import invalid

CURVES = ("clip", "reinhard", "aces")  # accumulate.wgsl numbers them from 1
_MOST_STOPS = 64


class Tone(NamedTuple):
    exposure: float = 0.0
    curve: str | None = None

    def uniform(self, format: str) -> dict[str, float]:
        """For a picture of this format. An sRGB one encodes what it is given by itself."""
        curve = (None, *CURVES).index(self.curve)
        return {"gain": 2.0**self.exposure, "curve": curve, "encodes": int(bool(curve) and not format.endswith("srgb"))}


def parse_tone(exposure: float | None, curve: str | None, doing: str) -> Tone:
    if abs(stops := 0.0 if exposure is None else parse(d.REAL, exposure, doing, "exposure")) > _MOST_STOPS:
        raise invalid(doing, f"an exposure from -{_MOST_STOPS} to {_MOST_STOPS} stops", f"got {stops:g}")
    return Tone(float(stops), None if curve is None else parse(CURVES, curve, doing, "tone_map"))
