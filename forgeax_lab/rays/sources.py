"""The ray layer's shader files."""

from ..primitives.kernels import Kernels
from ..rhi import Device
from ..wgsl.link import Source, packaged


def shader_source(name: str) -> Source:
    return packaged(__package__, f"shaders/{name}")


def kernels_of(device: Device, name: str, **constants: float) -> Kernels:
    return Kernels(device, name, shader_source(name), **constants)
