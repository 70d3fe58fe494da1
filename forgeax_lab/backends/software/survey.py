"""Which adapters this machine has. A subprocess finds out, since wgpu looks for drivers only once in a process."""

import hashlib
import json
import os
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from glob import glob
from importlib.metadata import version
from pathlib import Path

from ...spec.caps import AdapterInfo
from ...spec.errors import RhiError
from .cache import cache_dir

_DRIVER_FILES = (
    "/etc/ld.so.cache",
    "/etc/vulkan/icd.d/*",
    "/usr/share/vulkan/icd.d/*",
    "/usr/local/share/vulkan/icd.d/*",
    os.path.expanduser("~/.local/share/vulkan/icd.d/*"),
    os.path.join(sys.prefix, "share/vulkan/icd.d/*"),
)
LOADER_SETTING = "VK_FORGEAX_LAB_LOADER"  # the folder of a Lavapipe that the trial process is to add
_SETTINGS = ("VK_", "LD_", "XDG_DATA_DIRS", "WGPU_", "MESA_", "LIBGL_", "__EGL_", "NVIDIA_")


def _fingerprint(environment: Mapping[str, str]) -> str:
    """A digest of everything that decides which drivers load."""
    paths = [path for pattern in _DRIVER_FILES for path in glob(pattern)]
    if added := environment.get(LOADER_SETTING):
        paths += [str(path) for pattern in ("lib/*.so*", "share/vulkan/icd.d/*") for path in Path(added).glob(pattern)]
    states = ((path, os.stat(path)) for path in paths if os.path.exists(path))
    files = sorted((path, state.st_size, state.st_mtime_ns) for path, state in states)
    devices = sorted(glob("/dev/dri/*") + glob("/dev/nvidia[0-9]*") + glob("/dev/dxg"))
    settings = sorted(item for item in environment.items() if item[0].startswith(_SETTINGS))
    return hashlib.sha256(repr((files, devices, settings, sys.prefix, version("wgpu"))).encode()).hexdigest()[:24]


def program(module: str, settings: Mapping[str, str]) -> tuple[list[str], dict[str, str]]:
    """The command and the environment that run one of the lab's modules with this process's packages."""
    path = os.pathsep.join([str(Path(__file__).parents[3]), *filter(None, sys.path)])
    return [sys.executable, "-P", "-m", module], {**os.environ, **settings, "PYTHONPATH": path}


def survey(settings: Mapping[str, str], refresh: bool = False) -> list[AdapterInfo]:
    """The adapters that a process sees with these extra environment variables. The answer is cached on disk."""
    path = cache_dir() / "adapters" / f"{_fingerprint({**os.environ, **settings})}.json"
    with suppress(OSError, ValueError, TypeError):
        if not refresh:
            return _adapters(path.read_text("utf-8"))
    command, environment = program("forgeax_lab.backends.native.probe", settings)
    probe = subprocess.run(command, env=environment, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    if probe.returncode:
        hint = f"it ended with status {probe.returncode}; update or remove the driver at fault\n{probe.stderr[-1000:]}"
        raise RhiError("adapter-unavailable", "trying this machine's drivers", "a trial process to list them", hint)
    text = probe.stdout.splitlines()[-1]
    with suppress(OSError):  # a read-only cache only costs time
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, "utf-8")
    return _adapters(text)


def _adapters(text: str) -> list[AdapterInfo]:
    return [AdapterInfo(**fields) for fields in json.loads(text)]
