"""The null backend keeps books and runs nothing."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..spec import commands as op
from ..spec.caps import AdapterInfo, RayQueryCaps
from ..spec.commands import Command
from ..spec.descriptors import Fields
from ..spec.errors import brief, invalid
from ..spec.limits import DEFAULT_LIMITS
from ..spec.presentation import Presentable
from .base import Address, Backend, BackendAdapter, Bytes, Encoded, Future, Provider, Raw

_FEATURES = (
    "depth32float-stencil8 texture-compression-bc texture-compression-etc2 texture-compression-astc "
    "indirect-first-instance shader-f16 rg11b10ufloat-renderable bgra8unorm-storage float32-filterable "
    "float32-blendable subgroups shader-f64 shader-int64 shader-int64-atomic-min-max shader-int64-atomic-all-ops "
    "shader-float32-atomic texture-atomic texture-format-16bit-norm polygon-mode-line polygon-mode-point "
    "multi-draw-indirect multi-draw-indirect-count immediates norm16-filterable texture-binding-array"
)
_RAY_LIMITS = (1 << 16, 1 << 20, 1 << 16, 4)


@dataclass(repr=False)
class Ledger(Presentable):
    """What was submitted to one null device. Direct, indirect and bundled work all count."""

    total_draw_count: int = 0
    total_dispatch_count: int = 0
    total_build_count: int = 0
    submit_count: int = 0
    frame_pass_names: list[str] = field(default_factory=list)

    def begin_frame(self) -> None:
        self.frame_pass_names = []

    def enter(self, commands: Sequence[Command]) -> None:
        for code, *arguments in commands:
            self.total_draw_count += code in op.DRAWS
            self.total_dispatch_count += code in op.DISPATCHES
            if code in op.PASS_ENDS:
                self.frame_pass_names.append(arguments[0]["label"])
            elif code is op.BUILD_ACCELERATION_STRUCTURES:  # an opcode is always the same object
                self.total_build_count += len(arguments[0]) + len(arguments[1])
            elif code is op.EXECUTE_BUNDLES:
                for bundle in arguments[0]:
                    self.enter(bundle._raw)


class NullBackend(Backend):
    """Every future is settled at once, and every read gives zeros."""

    executes = False

    def __init__(self) -> None:
        self.ledger = Ledger()

    def create(self, kind: str, descriptor: Fields) -> Raw:
        return object()

    def compile(self, kind: str, descriptor: Fields, trusted: bool) -> Future[Any]:
        return Future[Any]().settle(object())

    def destroy(self, raw: Raw) -> None:
        return None

    def encode(self, commands: Sequence[Command]) -> Encoded:
        return commands

    def encode_bundle(self, descriptor: Fields, commands: Sequence[Command]) -> Raw:
        return commands

    def submit(self, command_buffers: Sequence[Encoded]) -> None:
        self.ledger.submit_count += 1
        for commands in command_buffers:
            self.ledger.enter(commands)

    def write_buffer(self, buffer: Address, offset: int, data: Bytes) -> None:
        return None

    def write_texture(self, destination: Fields, data: Bytes, layout: Fields, size: tuple[int, int, int]) -> None:
        return None

    def map(self, buffer: Address, mode: int, offset: int, size: int) -> Future[None]:
        return self.work_done()

    def mapped(self, buffer: Address, offset: int, size: int) -> Bytes:
        return bytearray(size)

    def unmap(self, buffer: Address) -> None:
        return None

    def work_done(self) -> Future[None]:
        return Future[None]().settle()

    def poll(self) -> None:
        return None

    def close(self) -> None:
        return None


class NullAdapter(BackendAdapter):
    kind = "null"
    info = AdapterInfo("null", description="keeps books and runs nothing", backend_type="no driver")
    features = frozenset(_FEATURES.split())
    limits = DEFAULT_LIMITS

    def __init__(self, simulated_rays: RayQueryCaps | None = None) -> None:
        self.simulated_rays = simulated_rays

    def open(self, features: frozenset[str], limits: Mapping[str, int], label: str) -> Future[Backend]:
        return Future[Backend]().settle(NullBackend())


@dataclass(frozen=True)
class Null(Provider):
    """The null backend, for `backend=`. Given any ray-query limit it simulates that capability, with these defaults."""

    lanes = ("null",)
    max_blas_geometry_count: int | None = None
    max_blas_primitive_count: int | None = None
    max_tlas_instance_count: int | None = None
    max_acceleration_structures_per_shader_stage: int | None = None

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if value is not None and (not isinstance(value, int) or value < 1):
                raise invalid("choosing the null backend", f"a positive integer for {name}", f"got {brief(value)}")

    def request_adapter(self, lane: str, options: Fields) -> Future[BackendAdapter]:
        limits = [given or default for given, default in zip(vars(self).values(), _RAY_LIMITS, strict=True)]
        rays = RayQueryCaps(True, None, "compute", *limits) if any(vars(self).values()) else None
        return Future[BackendAdapter]().settle(NullAdapter(rays))
