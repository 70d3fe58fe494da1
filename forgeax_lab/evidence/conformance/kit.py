"""What cases are made of."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...lab.device import Device
from ...lab.pipeline import Pipeline
from ...spec.aliases import Color, Field
from ...wgsl.link import packaged

SIDE = 32
STEP = 1 / 255
# The centre of each pixel, from 0 to 1 and from the top left.
V, U = (np.indices((SIDE, SIDE)) + 0.5) / SIDE
UV = np.stack([U, V, 0 * U, 1 + 0 * U], axis=-1)


class Result(NamedTuple):
    """`got` is a texture, a buffer or an array, which may be `atol` from `want`."""

    got: Any
    want: Any
    atol: float = 0.0


# A case is given the device, and whether to plant its fault.
Case = Callable[[Device, bool], Result]


class Unsupported(Exception):
    """The capability that a case needs and the device lacks."""


def need(has: object, what: str) -> None:
    if not has:
        raise Unsupported(what)


def wgsl(name: str) -> str:
    return packaged(__package__, name, own=False)


def quads(device: Device, fragment: str, **state: Field) -> Pipeline:
    return device.pipeline(wgsl("drawing"), fragment_entry_point=fragment, topology="triangle-strip", **state)


def quad(
    left: float = 0,
    top: float = 0,
    right: float = 1,
    bottom: float = 1,
    depth: float = 0.5,
    color: Color = (1, 1, 1, 1),
) -> dict[str, Any]:
    return {"box": (left, top, right, bottom), "color": color, "depth": depth}


def inside(shape: dict[str, Any]) -> NDArray[np.bool_]:
    left, top, right, bottom = shape["box"]
    return ((left < U) & (right > U) & (top < V) & (bottom > V))[..., None]
