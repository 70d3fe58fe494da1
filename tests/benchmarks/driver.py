"""Rays and builds that stay on the device, against the driver's own ray tracing. It needs the extra `native`."""

import numpy as np

import forgeax_lab as fx
from forgeax_lab.rays.driver import driver_for

from ..support import scenes
from . import ray_scenes
from .harness import Row, wait

WHOLE_RANGE = {"t_min": np.zeros(1, "f4"), "t_max": np.full(1, np.inf, "f4")}


def trace_row(dev, driver, tlas, world, name, origins, directions, any_hit):
    on_device, out = (dev.buffer(origins), dev.buffer(directions)), dev.zeros(len(origins), fx.Hits.dtype)
    submit, read = driver.tracer(world, {"origins": origins, "directions": directions, **WHOLE_RANGE}, 255, any_hit)
    tolerance = 1e-4 * scenes.bounding_sphere(tlas.statistics().bounds)[1]

    def agree(*_):
        ours, theirs = fx.Hits(out.read()), read()
        return np.mean(ours.hit == theirs.hit if any_hit else ours.agrees_with(theirs, 0, tolerance)) > 0.995

    def ours():
        tlas.trace(*on_device, any_hit=any_hit, out=out)
        wait(dev)

    return Row(name, ours, lambda: (submit(), driver.device.wait()), agree, 2, len(origins), "driver")


def build_row(dev, driver, scene, preference):
    blas, theirs = (
        dev.blas(scene.vertices, scene.faces, preference=preference),
        driver.blas([(scene.vertices, scene.faces)], preference),
    )

    def agree(*_):
        origins, directions = scenes.random_rays(scene.vertices, 1000)
        world = driver.tlas([theirs], scene.transforms, [0], [255], "fast-trace")
        submit, read = driver.tracer(world, {"origins": origins, "directions": directions, **WHOLE_RANGE}, 255, False)
        submit()
        return dev.tlas([blas]).trace(origins, directions).agrees_with(read()).mean() > 0.99

    sides = lambda: (blas.update(), wait(dev)), lambda: (theirs.build(), driver.device.wait())
    return Row(f"{scene.name}, {preference} build", *sides, agree, 2 if preference == "fast-build" else 1, 1, "driver")


def rows(dev, peer):
    opened = fx.attempt(driver_for, dev.adapter_info.device)
    if not opened.ok:
        print(f"No rows against the driver: {opened.error.hint}")
        return
    driver, model = opened.value, ray_scenes.model()
    meshes = [model] if dev.caps.software else [model, ray_scenes.subdivided(model)]
    for scene in (*meshes, ray_scenes.instanced(model)):
        tlas, count = scene.on(dev), len(scene.transforms)
        blas = driver.blas([(scene.vertices, scene.faces)], "fast-trace")
        world = driver.tlas([blas] * count, scene.transforms, [0] * count, [255] * count, "fast-trace")
        for kind, *rays in ray_scenes.ray_sets(scene, tlas, 250_000 if dev.caps.software else 4_000_000):
            yield trace_row(dev, driver, tlas, world, f"{scene.name}, {kind} ray", *rays)
    for scene in meshes:
        for preference in ("fast-build", "fast-trace"):
            yield build_row(dev, driver, scene, preference)
