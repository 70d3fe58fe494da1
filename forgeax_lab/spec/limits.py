"""WebGPU's default limits, and the lab's own."""

from collections.abc import Iterator, Mapping

from .presentation import Presentable

DEFAULT_LIMITS = {
    "max-texture-dimension-1d": 8192,
    "max-texture-dimension-2d": 8192,
    "max-texture-dimension-3d": 2048,
    "max-texture-array-layers": 256,
    "max-bind-groups": 4,
    "max-bindings-per-bind-group": 1000,
    "max-dynamic-uniform-buffers-per-pipeline-layout": 8,
    "max-dynamic-storage-buffers-per-pipeline-layout": 4,
    "max-sampled-textures-per-shader-stage": 16,
    "max-samplers-per-shader-stage": 16,
    "max-storage-buffers-per-shader-stage": 8,
    "max-storage-textures-per-shader-stage": 4,
    "max-uniform-buffers-per-shader-stage": 12,
    "max-uniform-buffer-binding-size": 65536,
    "max-storage-buffer-binding-size": 128 << 20,
    "min-uniform-buffer-offset-alignment": 256,
    "min-storage-buffer-offset-alignment": 256,
    "max-vertex-buffers": 8,
    "max-buffer-size": 256 << 20,
    "max-vertex-attributes": 16,
    "max-vertex-buffer-array-stride": 2048,
    "max-inter-stage-shader-variables": 16,
    "max-color-attachments": 8,
    "max-color-attachment-bytes-per-sample": 32,
    "max-compute-workgroup-storage-size": 16384,
    "max-compute-invocations-per-workgroup": 256,
    "max-compute-workgroup-size-x": 256,
    "max-compute-workgroup-size-y": 256,
    "max-compute-workgroup-size-z": 64,
    "max-compute-workgroups-per-dimension": 65535,
    "max-immediate-size": 64,
}

MAX_QUERIES = 4096
MAX_SHADER_CHARACTERS = 4 << 20
# A driver unrolls the zeroing of a local array: 4 MB of them takes gigabytes to compile.
MAX_LOCAL_BYTES = 64 << 10
# Lavapipe's time for an array value grows with its square, and it spends it at the first dispatch: 6 s for this one.
MAX_VALUE_BYTES_ON_A_CPU = 16 << 10
# The compiler recurses once for each operator of an expression, and a stack overflow there ends the process.
MAX_EXPRESSION_OPERATORS = 1000
MAX_NESTING = 100
MAX_TYPE_NESTING = 64
# The rounds that one thread of a checked shader may spend in loops that do not count.
LOOP_BUDGET = 4_000_000
# Mesa 22.3 silently ends a thread's loops after 65,535 rounds in all.
DEFECTIVE_LOOP_BUDGET = 65_000


def limit_name(name: object) -> str:
    return str(name).replace("_", "-")


def satisfies(name: str, have: int, want: int) -> bool:
    """Whether a limit of `have` is at least as good as `want`. A smaller alignment is a better one."""
    return have <= want if name.startswith("min-") else have >= want


class Limits(Presentable, Mapping[str, int]):
    """Read-only limits: `limits["max-buffer-size"]`, `limits["max_buffer_size"]` or `limits.max_buffer_size`."""

    def __init__(self, values: Mapping[str, int]) -> None:
        vars(self).update({name.replace("-", "_"): value for name, value in values.items()})

    def __getitem__(self, name: str) -> int:
        return int(vars(self)[str(name).replace("-", "_")])

    def __getattr__(self, name: str) -> int:
        raise AttributeError(f"there is no limit {name!r}")

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError("limits are read-only: ask for others with request_device(required_limits=...)")

    def __iter__(self) -> Iterator[str]:
        return map(limit_name, vars(self))

    def __len__(self) -> int:
        return len(vars(self))
