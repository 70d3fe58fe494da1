"""Say what this machine has, whether it works, and what to do if it does not."""

import platform
from importlib.metadata import version

import numpy as np

from .. import __version__
from ..backends.native.selection import discover
from ..backends.software.install import CURE
from ..display import text
from ..display.describe import describe
from ..lab.device import Device
from ..lab.sessions import device
from ..spec.errors import RhiError
from ..wgsl.link import packaged

_STEPS = 100_000


def _computes(dev: Device) -> bool:
    steps = dev.buffer(np.array([_STEPS, 0, 0], "u4"))
    dev.kernel(packaged("forgeax_lab.backends.native", "probe", own=False), checks=False)(steps=steps, threads=1)
    return bool(steps.read()[1] == _STEPS)


def doctor(_: object = None) -> int:
    """Print the report. The exit status is 0 if a device opens and computes."""
    libraries = ", ".join(f"{name} {version(name)}" for name in ("wgpu", "rendercanvas", "jupyterlab", "numpy"))
    python = f"Python {platform.python_version()}, {platform.platform()}"
    print(f"forgeax_lab {__version__} on {python}\n{libraries}\n", flush=True)
    try:
        drivers, adapters = discover(refresh=True)
        print("Adapters" + "\n  none" * (not adapters))
        for adapter in adapters:
            print(f"  {adapter.index}: {adapter.info.summary}\n    driver: {adapter.info.description}")
            if adapter.info.defect:
                print(f"    never a default: {adapter.info.defect}\n    cure: Mesa 26.2 or later")
        if drivers.added:
            print(f"  Lavapipe comes from {drivers.added}")
        dev = device()
        print(f"\nfx.device() uses {dev.adapter_info.summary}\n{text.render(describe(dev.caps))}\n")
        works = _computes(dev)
    except RhiError as error:
        print(f"PROBLEM {error}")
        return 1
    if not works:
        print(f"PROBLEM a test kernel gave a wrong result; {CURE}")
        return 1
    print("A test kernel gave the right result.")
    if dev.caps.software:
        print("A CPU stands in for the GPU: everything works, slowly. If there is a GPU, install its Vulkan driver.")
    if not dev.caps.timestamp_query:
        print("This adapter has no timestamps, so fx.measure will refuse. A newer driver may add them.")
    return 0
