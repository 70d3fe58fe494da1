"""A scene and its rays, run again on the driver's own ray tracing through slangpy."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..rhi import Blas
from ..rhi.extension import about, check_built
from ..spec.errors import RhiError, invalid
from ..spec.precision import origin_of
from . import format
from .hits import HIT_DTYPE, Hits
from .inputs import Rays
from .statistics import read_cells

DOING = "tracing on the driver"
_BATCH = 4_000_000
Geometry = tuple[NDArray[np.float32], NDArray[np.uint32] | None]


def _unavailable(hint: str) -> RhiError:
    return RhiError("feature-not-enabled", DOING, "the driver's ray tracing, through slangpy", hint)


class Built:
    """One of the driver's structures. `build()` submits its build again."""

    def __init__(self, driver: "Driver", kind: object, inputs: list[Any], preference: str, keep: object) -> None:
        spy, self._device, self._keep = driver.spy, driver.device, keep
        flags = spy.AccelerationStructureBuildFlags
        chosen = flags.prefer_fast_build if preference == "fast-build" else flags.prefer_fast_trace
        self._description = spy.AccelerationStructureBuildDesc({"inputs": inputs, "flags": chosen})
        sizes = self._device.get_acceleration_structure_sizes(self._description)
        self._scratch = self._device.create_buffer(size=sizes.scratch_size, usage=spy.BufferUsage.unordered_access)
        self.structure = self._device.create_acceleration_structure(kind=kind, size=sizes.acceleration_structure_size)
        self.build()

    def build(self) -> None:
        encoder = self._device.create_command_encoder()
        encoder.build_acceleration_structure(self._description, self.structure, None, self._scratch)
        self._device.submit_command_buffer(encoder.finish())


class Driver:
    """A Vulkan device of slangpy's, on the adapter of this name. It checks nothing."""

    def __init__(self, adapter: str) -> None:
        try:
            import slangpy as spy
        except ImportError:
            raise _unavailable("slangpy is not installed; install forgeax_lab with its extra `native`") from None
        self.spy = spy
        try:
            adapters = spy.Device.enumerate_adapters(spy.DeviceType.vulkan)
            luid = next((found.luid for found in adapters if found.name == adapter), None)
            self.device = device = spy.Device(type=spy.DeviceType.vulkan, adapter_luid=luid)
        except RuntimeError as error:
            raise _unavailable(f"it cannot open a Vulkan device: {error}") from None
        if not device.has_feature(spy.Feature.ray_tracing):
            raise _unavailable(f"the driver of {device.info.adapter_name} has no ray-tracing pipelines")
        source = files(__package__).joinpath("shaders", "driver.slang").read_text("utf-8")
        module = device.load_module_from_source("driver", source)
        program = device.link_program([module], [module.entry_point(name) for name in ("generate", "miss", "closest")])
        group = spy.HitGroupDesc(hit_group_name="triangles", closest_hit_entry_point="closest")
        self._pipeline = device.create_ray_tracing_pipeline(program, [group], 1, HIT_DTYPE.itemsize)
        self._table = device.create_shader_table(program, ["generate"], ["miss"], ["triangles"])

    def buffer(self, array: NDArray[Any]) -> Any:
        usage = self.spy.BufferUsage
        every = usage.shader_resource | usage.unordered_access | usage.acceleration_structure_build_input
        return self.device.create_buffer(usage=every, data=np.array(array, order="C").reshape(-1).view(np.uint8))

    def blas(self, geometries: Sequence[Geometry], preference: str) -> Built:
        spy, inputs, buffers = self.spy, [], []
        for vertices, indices in geometries:
            buffers.append(self.buffer(vertices))
            described = {"vertex_buffers": [buffers[-1]], "vertex_format": spy.Format.rgb32_float, "vertex_stride": 12}
            described |= {"vertex_count": len(vertices), "flags": spy.AccelerationStructureGeometryFlags.opaque}
            if indices is not None:
                buffers.append(self.buffer(indices))
                described |= {"index_buffer": buffers[-1], "index_count": indices.size}
                described["index_format"] = spy.IndexFormat.uint32
            inputs.append(spy.AccelerationStructureBuildInputTriangles(described))
        return Built(self, spy.AccelerationStructureKind.bottom_level, inputs, preference, buffers)

    def tlas(
        self, blases: Sequence[Built], transforms: NDArray[Any], customs: Iterable, masks: Iterable, preference: str
    ) -> Built:
        spy, listed = self.spy, self.device.create_acceleration_structure_instance_list(len(blases))
        common = {"instance_contribution_to_hit_group_index": 0, "flags": spy.AccelerationStructureInstanceFlags.none}
        for index, (blas, transform, custom, mask) in enumerate(zip(blases, transforms, customs, masks, strict=True)):
            matrix = spy.float3x4(np.array(transform[:3], "f4"))
            placed = {"transform": matrix, "acceleration_structure": blas.structure.handle}
            listed.write(index, {**placed, "instance_id": int(custom), "instance_mask": int(mask), **common})
        kind = spy.AccelerationStructureKind.top_level
        return Built(self, kind, [listed.build_input_instances()], preference, (listed, blases))

    def tracer(
        self, world: Built, inputs: dict[str, NDArray[Any]], mask: int, any_hit: bool
    ) -> tuple[Callable[[], None], Callable[[], Hits]]:
        """Upload rays. The first result submits their trace, and the second reads the hits."""
        count = len(inputs["origins"])
        values = {name: self.buffer(array) for name, array in inputs.items()}
        values |= {"hits": self.buffer(np.zeros(count, HIT_DTYPE)), "mask": mask, "any_hit": int(any_hit)}
        values["range_stride"] = int(inputs["t_min"].size > 1)

        def submit() -> None:
            encoder = self.device.create_command_encoder()
            with encoder.begin_ray_tracing_pass() as tracing:
                cursor = self.spy.ShaderCursor(tracing.bind_pipeline(self._pipeline, self._table))
                cursor.write({**values, "world": world.structure})
                tracing.dispatch_rays(0, [count, 1, 1])
            self.device.submit_command_buffer(encoder.finish())

        return submit, lambda: Hits(values["hits"].to_numpy().view(HIT_DTYPE), "driver-re-execution")


driver_for = cache(Driver)


def _geometries(blas: Blas) -> list[Geometry]:
    """The triangles as the device built them, whatever has become of their buffers since."""
    known = about(blas)
    cells = read_cells(blas, known.place.plan.items, format.TRIANGLE * blas.triangle_count, None)
    return [(part, None) for part in np.split(cells[:, :3].view(np.float32).copy(), 3 * np.cumsum(known.counts)[:-1])]


def re_execute(rays: Rays) -> Hits:
    tlas = rays.tlas
    check_built(tlas, submitted=True)
    driver, instances = driver_for(tlas.device.adapter_info.device), about(tlas).instances
    rows = np.zeros(rays.count, HIT_DTYPE)
    rows[...] = (np.inf, -1, -1, -1, -1, 0, 0)
    if instances is not None and len(instances.which):
        built = [driver.blas(_geometries(blas), blas.preference) for blas in instances.blases]
        origin = origin_of(instances.anchors) * instances.is_far  # the driver has only float32
        transforms = np.dstack([instances.transforms[:, :, :3], instances.anchors - origin])
        placed = transforms, instances.custom_indices, instances.masks
        world = driver.tlas([built[index] for index in instances.which], *placed, tlas.preference)
        for first, end in rays.batches(_BATCH):
            inputs = {name: rays.array(name, first, end) for name in ("origins", "directions", "t_min", "t_max")}
            inputs["origins"] = (inputs["origins"] - origin).astype("f4")
            if (inputs["t_min"] < 0).any():
                raise invalid(DOING, "a t_min of at least 0", "Vulkan allows no other")
            # What Vulkan leaves undefined stays a miss, as it is in the lab.
            finite = np.isfinite(inputs["origins"]).all(axis=1) & np.isfinite(inputs["directions"]).all(axis=1)
            sound = np.flatnonzero(finite & inputs["directions"].any(axis=1) & (inputs["t_min"] <= inputs["t_max"]))
            if sound.size:
                chosen = {name: array[sound] for name, array in inputs.items()}
                submit, read = driver.tracer(world, chosen, rays.mask, rays.any_hit)
                submit()
                rows[first + sound] = read().rows
    return Hits(rows.reshape(rays.shape), "driver-re-execution")
