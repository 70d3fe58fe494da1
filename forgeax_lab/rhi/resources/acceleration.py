"""Acceleration structures, as the host sees them. A `RayProvider` does the building and the traversal."""

import itertools
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ...spec import commands as op, descriptors as d, flags as f
from ...spec.aliases import Descriptor
from ...spec.caps import RayQueryCaps
from ...spec.commands import Command
from ...spec.descriptors import Fields, Many
from ...spec.errors import invalid
from ...spec.formats import INDEX_BYTES
from ...wgsl.editor import Pass
from ...wgsl.semantics.module import Module
from ..base.arguments import Rules, parse
from ..base.handle import Resource, own
from ..base.transaction import Transaction
from .buffer import Buffer
from .instances import Instances, check_instances

if TYPE_CHECKING:
    from ..commands.recording import Recording
    from ..device.device import Device

Encoder: TypeAlias = Any  # a CommandEncoder, which is of the layer above
DOING = op.BUILD_ACCELERATION_STRUCTURES
_BLAS_ENTRIES, _TLAS_ENTRIES = Many(d.BLAS_ENTRY), Many(d.TLAS_ENTRY)
_builds = itertools.count(1)


class RayProvider:
    """Builds, lowers and binds. This base only keeps books, which is all that the null backend needs."""

    def __init__(self, caps: RayQueryCaps) -> None:
        self.caps = caps

    @property
    def version(self) -> int:
        """Changes whenever the structures move in memory, which outdates what was encoded for them."""
        return 0

    def allocate(self, structure: "Blas | Tlas", doing: str) -> tuple[Any, int]:
        """Room for a structure, which is freed when the first result is dropped, and its size in bytes."""
        return object(), 0

    def library(self) -> Module | None:
        """The declarations that `enable wgpu_ray_query;` gives a shader."""
        return None

    def passes(self, group: int) -> tuple[Pass, ...]:
        """What makes ray queries plain WGSL, which finds the structures' data in `group`."""
        return ()

    def triangles(self, blas: "Blas") -> NDArray[np.float32]:
        """A built BLAS's corners, (triangles, 3, 3), in the order given. An inactive one begins with NaN."""
        return np.full((blas.triangle_count, 3, 3), np.nan, np.float32)

    def layout_entries(self, entries: Sequence[Fields]) -> tuple[Any, ...]:
        return tuple(entries)

    def bind(self, resources: dict[int, Any]) -> dict[int, Any]:
        """A bind group's resources by binding, with plain buffers in place of each TLAS."""
        return resources

    def expand(self, recording: "Recording") -> list[Command]:
        """The commands, with compute passes in place of each build."""
        return recording.commands


class Structure(Resource):
    """A tree of boxes. `_build` numbers its last submitted build, and `_recorded` says whether one was recorded."""

    _build = 0
    _recorded = False

    def _allocate(self, device: "Device", rules: Rules, descriptor: Fields) -> None:
        self._device, self._descriptor = device, descriptor
        with device._core.ready(rules.doing):  # the arena may grow, by a submit
            self._place, nbytes = device._core.rays.allocate(self, rules.doing)  # type: ignore[arg-type]
        super().__init__(device, descriptor, None, nbytes)

    @property
    def is_built(self) -> bool:
        return self._build > 0

    @property
    def preference(self) -> str:
        return str(self._descriptor["preference"])

    @property
    def update_mode(self) -> str:
        return str(self._descriptor["update_mode"])

    def _free(self) -> None:
        self._place = None


class Blas(Structure):
    """A bottom-level acceleration structure: a tree of boxes over triangles."""

    _kind = "Blas"

    def __init__(self, device: "Device", descriptor: dict[str, Any]) -> None:
        rules = Rules(device._core, "a BLAS", descriptor)
        caps = device._need_ray_query(rules.doing, "a BLAS")
        checked = rules.parse(d.BLAS, descriptor)
        count, most = len(checked["geometries"]), caps.max_blas_geometry_count
        rules.need(1 <= count <= most, f"from 1 to {most} geometries", f"got {count}")
        rules.need(len(checked["origin"]) == 3, "three numbers for origin", f"got {len(checked['origin'])}")
        self._counts: list[int] = []
        for number, geometry in enumerate(checked["geometries"]):
            path = f"geometries[{number}]." + ("index.count" if geometry["index"] else "vertex_count")
            corners = geometry["index"]["count"] if geometry["index"] else geometry["vertex_count"]
            rules.need(geometry["vertex_count"], f"at least one vertex in geometries[{number}]", "got 0")
            rules.need(corners and corners % 3 == 0, f"a positive multiple of 3 for {path}", f"got {corners}")
            self._counts.append(corners // 3)
        count, most = self.triangle_count, caps.max_blas_primitive_count
        hint = f"got {count}; this device's storage binding holds no more"
        rules.need(count <= most, f"at most {most} triangles (caps.ray_query.max_blas_primitive_count)", hint)
        self._allocate(device, rules, checked)

    @property
    def origin(self) -> NDArray[np.float64]:
        """The point of the object's space from which its float32 vertices are measured."""
        return np.array(self._descriptor["origin"], np.float64)

    @property
    def triangle_count(self) -> int:
        return sum(self._counts)

    @property
    def geometry_count(self) -> int:
        return len(self._counts)


class Tlas(Structure):
    """A top-level acceleration structure: a tree of boxes over instances of BLASes."""

    _kind = "Tlas"
    _instances: Instances | None = None
    _blas_builds: tuple[int, ...] = ()  # which build of each BLAS it was built over
    _is_far = False  # whether some build put an instance where a ray's origin needs more than float32

    def __init__(self, device: "Device", descriptor: dict[str, Any]) -> None:
        rules = Rules(device._core, "a TLAS", descriptor)
        most = device._need_ray_query(rules.doing, "a TLAS").max_tlas_instance_count
        checked = rules.parse(d.TLAS, descriptor)
        count = checked["max_instances"]
        rules.need(1 <= count <= most, f"a max_instances from 1 to {most}", f"got {count}")
        self._allocate(device, rules, checked)

    @property
    def max_instances(self) -> int:
        return int(self._descriptor["max_instances"])

    @property
    def instance_count(self) -> int:
        """The number of instances in the last build that was submitted."""
        return len(self._instances.which) if self._instances else 0

    def _free(self) -> None:
        super()._free()
        self._instances = None

    def _record_use(self, recording: "Recording") -> None:
        if self._recorded and self._check_current in recording.effects[-1:]:
            return
        self._check_built()
        recording.uses_rays = True
        recording.effects.append(self._check_current)

    def _check_built(self, submitted: bool = False) -> None:
        """That a build was recorded, or that one was `submitted` after those of its BLASes."""
        if submitted:
            self._check_current(Transaction())
        elif not self._recorded:
            raise self._unbuilt()

    def _unbuilt(self) -> Exception:
        hint = "submit build_acceleration_structures() for it first"
        return invalid(f"using {self.title}", "a TLAS that was built", hint)

    def _check_current(self, changes: Transaction) -> None:
        instances, doing = changes.get(self, "_instances"), f"using {self.title}"
        if instances is None:
            raise self._unbuilt()
        for blas, build in zip(instances.blases, changes.get(self, "_blas_builds"), strict=True):
            if blas._destroyed:
                own(self._core, blas, "Blas", doing, "an instance")
            if changes.get(blas, "_build") != build:
                hint = f"{blas.title} was rebuilt since; build the TLAS again"
                raise invalid(doing, "a TLAS built after its BLASes", hint)


class Geometry(NamedTuple):
    """One geometry's input. Offsets and the stride are in bytes, and `index_bytes` is 0 without indices."""

    vertices: Buffer
    vertex_offset: int
    vertex_stride: int
    vertex_count: int
    indices: Buffer | None
    index_offset: int
    index_bytes: int
    triangle_count: int
    opaque: bool


def _check_input(buffer: Buffer, end: int, kinds: str, itemsize: int, path: str) -> None:
    if not buffer._usage & f.BLAS_INPUT:
        raise invalid(DOING, f"the usage BLAS_INPUT for {path}", f"{buffer.title} lacks it")
    if end > buffer._size:
        raise invalid(DOING, f"at least {end} bytes in {path}", f"{buffer.title} has {buffer._size}")
    if buffer._content is not None and not buffer._content.may_hold(kinds, itemsize):
        wanted = f"{'float' if kinds == 'f' else 'uint'}{8 * itemsize}"
        raise invalid(DOING, f"{wanted} values in {path}", f"{buffer.title} holds {buffer._content.dtype}")


def _geometry(size: Fields, given: Fields, triangles: int, path: str) -> Geometry:
    stride, count, index = given["vertex_stride"], size["vertex_count"], given["index"]
    if stride < 12 or stride % 4:
        raise invalid(DOING, f"a multiple of 4, at least 12, for {path}.vertex_stride", f"got {stride}")
    if (index is None) != (size["index"] is None):
        created = "without" if index else "with"
        raise invalid(DOING, f"{path} {created} an index", f"the BLAS was created {created} one there")
    vertices, offset = given["vertex_buffer"], given["first_vertex"] * stride
    _check_input(vertices, offset + (count - 1) * stride + 12, "f", 4, f"{path}.vertex_buffer")
    indices, index_offset, width = None, 0, 0
    if index is not None:
        indices, width = index["buffer"], INDEX_BYTES[size["index"]["format"]]
        index_offset = index["first_index"] * width
        _check_input(indices, index_offset + 3 * triangles * width, "iu", width, f"{path}.index.buffer")
    return Geometry(vertices, offset, stride, count, indices, index_offset, width, triangles, size["opaque"])


def record_builds(
    recording: "Recording", blas_entries: Sequence[Descriptor], tlas_entries: Sequence[Descriptor]
) -> None:
    """Check one `build_acceleration_structures` call, and append it."""
    core = recording.core
    recording.device._need_ray_query(DOING, "a build")
    blases: list[tuple[Blas, tuple[Geometry, ...]]] = []
    for number, entry in enumerate(parse(_BLAS_ENTRIES, blas_entries, DOING, "blas_entries", core)):
        blas, path = entry["blas"], f"blas_entries[{number}].geometries"
        if len(entry["geometries"]) != blas.geometry_count:
            expected = f"{blas.geometry_count} items in {path}, as at creation"
            raise invalid(DOING, expected, f"got {len(entry['geometries'])}")
        rows = zip(blas._descriptor["geometries"], entry["geometries"], blas._counts, strict=True)
        blases.append((blas, tuple(_geometry(*row, f"{path}[{index}]") for index, row in enumerate(rows))))
    building = {blas._serial for blas, _ in blases}
    tlases: list[tuple[Tlas, Instances]] = []
    for number, entry in enumerate(parse(_TLAS_ENTRIES, tlas_entries, DOING, "tlas_entries", core)):
        tlas, path = entry["tlas"], f"tlas_entries[{number}].instances"
        instances = check_instances(core, entry["instances"], DOING, path)
        if len(instances.which) > tlas.max_instances:
            expected = f"at most {tlas.max_instances} items in {path} (max_instances)"
            raise invalid(DOING, expected, f"got {len(instances.which)}")
        for blas in instances.blases:
            if not blas._recorded and blas._serial not in building:
                raise _unbuilt(blas)
        tlases.append((tlas, instances))

    def build(changes: Transaction) -> None:
        for structure, _ in (*blases, *tlases):
            changes.set(structure, "_build", next(_builds))
        for tlas, instances in tlases:
            builds = tuple(changes.get(blas, "_build") for blas in instances.blases)
            if 0 in builds:
                raise _unbuilt(instances.blases[builds.index(0)])
            changes.set(tlas, "_instances", instances)
            changes.set(tlas, "_blas_builds", builds)

    for structure, _ in (*blases, *tlases):
        structure._recorded = True
    for tlas, instances in tlases:
        tlas._is_far = tlas._is_far or instances.is_far
    recording.uses_rays = True
    recording.effects.append(build)
    recording.commands.append((DOING, tuple(blases), tuple(tlases)))


def _unbuilt(blas: Blas) -> Exception:
    return invalid(DOING, "instances of BLASes that were built", f"{blas.title} was not; list it in blas_entries first")
