"""The workload: a compute pass that assigns lights to clusters, and a render pass that shades with them."""

import numpy as np
from numpy.typing import NDArray

from ...lab.device import Device
from ...lab.encoder import Encoder, Target
from ...timing.errors import check_count
from ...wgsl.link import packaged
from . import lights
from .profile import Profile


class Scene:
    """`frame()` moves the lights and draws into `texture`. With `on_cpu`, numpy assigns the lights instead."""

    def __init__(
        self, device: Device, count: int = 128, size: tuple[int, int] = (1280, 720), on_cpu: bool = False
    ) -> None:
        self.device, self.count, self.index, self._on_cpu = device, check_count("count", count, 1, 4096), 0, on_cpu
        self.texture = device.texture(size=size, label="clustered lights")
        assign, shade = (packaged(__package__, name, own=False) for name in ("membership", "shading"))
        self._lights = device.zeros(count, layout="array<vec4i>")
        self._starts, self._indices = device.zeros(lights.CLUSTERS + 1, "u4"), device.zeros(lights.CAPACITY, "u4")
        shared = {"lights": self._lights, "starts": self._starts, "indices": self._indices}
        steps = [device.kernel(assign, entry_point=name) for name in ("count", "scan", "list")]
        low, high = lights.cluster_boxes().swapaxes(0, 1)
        boxes = device.buffer({"low": low, "high": high}, steps[0].bindings["boxes"])
        sizes = lights.CLUSTERS, 256, lights.CLUSTERS
        self._steps = [(step.bind(shared, boxes=boxes), threads) for step, threads in zip(steps, sizes, strict=True)]
        self._shade = device.pipeline(shade).bind(shared)

    def record(self, encoder: Encoder, target: Target | None = None, profile: Profile | None = None) -> None:
        """Record the next frame, into `target` or else `texture`."""
        profile = profile or Profile()
        with profile.span("move the lights"):
            rows = lights.lights_at(self.count, self.index, profile)
            self._lights.write(rows, encoder=encoder)
        with profile.span("record"):
            with profile.span("membership"):
                if self._on_cpu:
                    for buffer, values in zip((self._starts, self._indices), lights.membership(rows), strict=True):
                        buffer.write(values, encoder=encoder)
                else:
                    with encoder.begin_compute_pass(label="membership") as computing:
                        for step, threads in self._steps:
                            step(threads=threads, encoder=computing)
            with profile.span("shading"), encoder.render_pass(target or self.texture, label="shading") as drawing:
                self._shade.draw(drawing, vertices=3)
        self.index += 1

    def frame(self, profile: Profile | None = None) -> None:
        with self.device.encoder() as encoder:
            self.record(encoder, profile=profile)

    def membership(self) -> tuple[NDArray[np.uint32], NDArray[np.uint32]]:
        """Where each cluster's lights begin, with the total last; and those lights, as far as they fit."""
        starts = self._starts.read()
        return starts, self._indices[: min(int(starts[-1]), lights.CAPACITY)]
