"""Make sure that this process will find an adapter: a sound Vulkan one, or else a new Lavapipe."""

import ctypes
import os
import sys
from dataclasses import dataclass
from glob import glob
from pathlib import Path

from ...spec.caps import AdapterInfo
from ...spec.errors import RhiError
from . import install
from .survey import LOADER_SETTING, survey


@dataclass(frozen=True)
class Drivers:
    """The adapters that a trial process saw, and the Lavapipe installation that it needed for them, if any."""

    adapters: list[AdapterInfo]
    added: Path | None = None


def _usable(adapters: list[AdapterInfo]) -> bool:
    return any(info.backend_type == "Vulkan" and not info.defect for info in adapters)


def _manifests(prefix: Path) -> list[str]:
    return glob("share/vulkan/icd.d/lvp*.json", root_dir=prefix)


def _settings(prefix: Path) -> dict[str, str]:
    # The loader ignores VK_ADD_DRIVER_FILES once the user has named the drivers outright.
    name = next((n for n in ("VK_DRIVER_FILES", "VK_ICD_FILENAMES") if os.environ.get(n)), "VK_ADD_DRIVER_FILES")
    paths = [*os.environ.get(name, "").split(os.pathsep), *(str(prefix / path) for path in _manifests(prefix))]
    return {name: os.pathsep.join(dict.fromkeys(filter(None, paths)))}


def load_loader(prefix: Path) -> None:
    """Load the system's Vulkan loader, or else the one under `prefix`, so that wgpu finds it by name."""
    try:
        ctypes.CDLL("libvulkan.so.1")
    except OSError:
        ctypes.CDLL(str(prefix / "lib" / "libvulkan.so.1"))


def _load_lavapipe(prefix: Path) -> None:
    """If something has loaded the system's older X libraries already, Lavapipe needs its own put in front of them."""
    try:
        ctypes.CDLL(str(prefix / "lib" / "libvulkan_lvp.so"))
    except OSError:
        try:
            for path in (*(prefix / "lib").glob("libxcb-dri3.so.0"), *(prefix / "lib").glob("libxcb-present.so.0")):
                ctypes.CDLL(str(path), ctypes.RTLD_GLOBAL)
            ctypes.CDLL(str(prefix / "lib" / "libvulkan_lvp.so"))
        except OSError as error:
            hint = (
                f"a library that is already loaded is in its way ({error}); restart Python, and call fx.device() first"
            )
            raise RhiError("adapter-unavailable", "loading Lavapipe", "its own libraries", hint) from None


def add_to_process(prefix: Path) -> None:
    """Have wgpu find the Lavapipe under `prefix`, the next time that it looks for drivers."""
    load_loader(prefix)
    _load_lavapipe(prefix)
    os.environ.update(_settings(prefix))


def _add(prefix: Path, refresh: bool) -> Drivers:
    adapters = survey({**_settings(prefix), LOADER_SETTING: str(prefix)}, refresh)
    if _usable(adapters):
        add_to_process(prefix)
    return Drivers(adapters, prefix)


def _add_own(download: bool, refresh: bool) -> Drivers:
    """Add the cache's Lavapipe. The trial process meets any damage first, and then it is fetched again."""
    if install.is_installed():
        try:
            drivers = _add(install.prefix(), refresh)
            if _usable(drivers.adapters) or not (download and install.damage()):
                return drivers
        except RhiError:
            if not install.damage():
                raise
            if not download:
                return Drivers(survey({}))
    install.install()
    return _add(install.prefix(), refresh=True)


def find_drivers(download: bool = True, refresh: bool = False) -> Drivers:
    """Survey the machine, and add Lavapipe to this process if nothing else will do."""
    if sys.platform != "linux":
        return Drivers([])  # Windows has WARP, and every Mac has Metal
    drivers = Drivers(survey({}, refresh))
    if not _usable(drivers.adapters) and _manifests(Path(sys.prefix)):
        drivers = _add(Path(sys.prefix), refresh)  # a conda environment that brings its own
    if not _usable(drivers.adapters) and (download or install.is_installed()):
        drivers = _add_own(download, refresh)
    return drivers
