"""A small diffuse global-illumination render that runs on either lane of a world."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..lab.world import World
from ..mesh.camera import OrbitCamera
from ..mesh.mesh import Mesh
from ..mesh.transforms import rotation, scaling, translation
from ..rhi.extension import parse
from ..spec import descriptors as d
from ..spec.errors import brief, invalid
from ..spec.precision import split
from ..spec.presentation import Presentable
from ..wgsl.host.convert import convert
from ..wgsl.link import packaged

DOING = "rendering illumination"
_MAX_BOUNCES = 32
_RAYS_A_PIXEL = 32  # in one dispatch, which keeps it short for a driver's watchdog


class Room(NamedTuple):
    """A scene's objects, with a name and two colours for each, and a camera that sees it."""

    names: tuple[str, ...]
    objects: list[tuple[Mesh, NDArray[np.float64]]]
    albedo: NDArray[np.float64]
    emission: NDArray[np.float64]
    camera: OrbitCamera


def room() -> Room:
    """A room from -1 to 1 that is open towards +z, with a red and a green wall, a block, and a ceiling that glows."""
    white, wall = (0.7, 0.7, 0.7), np.eye(4)
    parts = {
        "floor": ((0, -1.1, 0), (2.4, 0.2, 2), wall, white),
        "ceiling": ((0, 1.1, 0), (2.4, 0.2, 2), wall, white),
        "back": ((0, 0, -1.1), (2.4, 2.4, 0.2), wall, white),
        "left": ((-1.1, 0, 0), (0.2, 2, 2), wall, (0.7, 0.15, 0.1)),
        "right": ((1.1, 0, 0), (0.2, 2, 2), wall, (0.15, 0.6, 0.15)),
        "block": ((-0.25, -0.6, -0.2), (0.6, 0.8, 0.6), rotation((0, 1, 0), 0.5), white),
    }
    cube = Mesh.cube()
    objects = [(cube, translation(at) @ turn @ scaling(size)) for at, size, turn, _ in parts.values()]
    albedo = np.array([part[3] for part in parts.values()])
    emission = np.outer([name == "ceiling" for name in parts], [1.0] * 3)
    return Room(tuple(parts), objects, albedo, emission, OrbitCamera((0, -0.04, 0), 3.3, yaw=0, pitch=0))


@dataclass(frozen=True, repr=False, eq=False)
class Illumination(Presentable):
    """Linear `radiance`, (height, width, 3), and the `object` that each pixel sees, or -1.

    `unfinished` is the share of paths that ended early, with a status other than hit or miss.
    """

    radiance: NDArray[np.float32]
    object: NDArray[np.int32]
    samples: int
    unfinished: float
    traversal: str
    traversal_fallback: str | None
    caveat: str | None


def _colours(value: ArrayLike, name: str, count: int) -> NDArray[np.float32]:
    array = convert(value, np.dtype("f4"), DOING, name)
    if array.shape not in ((), (3,), (count, 3)) or not (np.isfinite(array) & (array >= 0)).all():
        raise invalid(DOING, f"one RGB colour, or {count}, for {name}, with nothing negative", f"got {brief(value)}")
    return np.broadcast_to(array, (count, 3))


def render(
    world: World,
    albedo: ArrayLike,
    emission: ArrayLike,
    camera: OrbitCamera,
    *,
    size: tuple[int, int] = (128, 128),
    samples: int = 64,
    bounces: int = 3,
    seed: int = 0,
) -> Illumination:
    """Follow `samples` paths through the centre of each pixel. Each object has one albedo and one emission."""
    if not isinstance(world, World) or not isinstance(camera, OrbitCamera):
        raise invalid(DOING, "a World and an OrbitCamera", f"got {brief(world)} and {brief(camera)}")
    width, height, _ = parse(d.EXTENT, size, DOING, "size")
    samples, bounces = parse(d.U32, samples, DOING, "samples"), parse(d.U32, bounces, DOING, "bounces")
    if not samples * width * height or bounces > _MAX_BOUNCES:
        hint = f"got size={size}, samples={samples} and bounces={bounces}"
        raise invalid(DOING, f"some pixels and samples, and at most {_MAX_BOUNCES} bounces", hint)
    kernel = world.kernel(packaged(__package__, "illumination", own=False))
    device, count = world.device, len(world.meshes)
    colours = {"albedo": _colours(albedo, "albedo", count), "emission": _colours(emission, "emission", count)}
    materials = device.buffer(colours, kernel.bindings["materials"])
    pixels = device.zeros(width * height, layout=kernel.bindings["pixels"])
    rays = camera.rays * (width / height / camera.aspect, 1, 1)
    eye, rest = split(camera.eye)
    view = {"rays": rays, "eye": eye, "rest": rest, "bounces": bounces, "size": (width, height), "seed": seed}
    batch = max(_RAYS_A_PIXEL // (bounces + 1), 1)
    for first in range(0, samples, batch):
        paths = {"first": first, "end": min(first + batch, samples)}
        kernel(view={**view, **paths}, materials=materials, pixels=pixels, threads=(width, height))
    image = pixels.read().reshape(height, width)
    lane = world.traversal, world.traversal_fallback, world.caveat
    unfinished = float(image["unfinished"].mean()) / samples
    return Illumination(image["radiance"] / np.float32(samples), image["object"], samples, unfinished, *lane)
