"""WebGPU's bit flags. The plain integers below the classes are for checks, where IntFlag arithmetic is too slow."""

from enum import IntFlag
from functools import lru_cache


class BufferUsage(IntFlag):
    MAP_READ = 0x1
    MAP_WRITE = 0x2
    COPY_SRC = 0x4
    COPY_DST = 0x8
    INDEX = 0x10
    VERTEX = 0x20
    UNIFORM = 0x40
    STORAGE = 0x80
    INDIRECT = 0x100
    QUERY_RESOLVE = 0x200
    BLAS_INPUT = 0x400


class TextureUsage(IntFlag):
    COPY_SRC = 0x1
    COPY_DST = 0x2
    TEXTURE_BINDING = 0x4
    STORAGE_BINDING = 0x8
    RENDER_ATTACHMENT = 0x10


class ShaderStage(IntFlag):
    VERTEX = 0x1
    FRAGMENT = 0x2
    COMPUTE = 0x4


class MapMode(IntFlag):
    READ = 0x1
    WRITE = 0x2


class ColorWrite(IntFlag):
    RED = 0x1
    GREEN = 0x2
    BLUE = 0x4
    ALPHA = 0x8
    ALL = 0xF


MAP_READ, MAP_WRITE, COPY_SRC, COPY_DST, INDEX, VERTEX, UNIFORM, STORAGE, INDIRECT, QUERY_RESOLVE, BLAS_INPUT = map(
    int, BufferUsage
)
TEXTURE_COPY_SRC, TEXTURE_COPY_DST, TEXTURE_BINDING, STORAGE_BINDING, RENDER_ATTACHMENT = map(int, TextureUsage)
STAGES = {"vertex": 0x1, "fragment": 0x2, "compute": 0x4}


@lru_cache(maxsize=None, typed=True)
def flag_names(flags: IntFlag) -> str:
    """`COPY_SRC | STORAGE`."""
    return " | ".join(str(flag.name) for flag in flags) or "none"
