"""Install Lavapipe and the Vulkan loader from conda-forge into the user's cache, and again if that gets damaged."""

import asyncio
import hashlib
import json
import os
import platform
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from ...spec.errors import RhiError
from .cache import cache_dir

LAVAPIPE, LOADER = "26.2.3", "1.4.357.0"
SPECS = (f"mesa-lavapipe=={LAVAPIPE}", f"libvulkan-loader=={LOADER}")
CURE = (
    "install your GPU's Vulkan driver, or a software one in any of these ways:\n"
    "env -u FORGEAX_LAB_NO_DOWNLOAD forgeax-lab doctor      (79 MB into your cache, no root)\n"
    "conda install -c conda-forge mesa-lavapipe libvulkan-loader\n"
    "sudo apt install mesa-vulkan-drivers libvulkan1       (Debian 12's is too old)"
)


def prefix() -> Path:
    return cache_dir() / f"lavapipe-{LAVAPIPE}-{platform.machine()}"


def is_installed() -> bool:
    return (prefix() / "complete").exists()


def damage() -> str | None:
    """The first installed file that is not as its package has it."""
    path = prefix() / "conda-meta"
    try:
        records = {record.name.rsplit("-", 2)[0]: record for record in path.glob("*.json")}
        if not all(spec.split("=")[0] in records for spec in SPECS):
            return str(path)
        for path in records.values():
            for entry in json.loads(path.read_bytes())["paths_data"]["paths"]:
                digest = entry.get("sha256_in_prefix") or entry.get("sha256")
                if (path := prefix() / entry["_path"]) and entry["path_type"] == "softlink":
                    path.lstat()
                elif digest and hashlib.sha256(path.read_bytes()).hexdigest() != digest:
                    return str(path)
    except (OSError, ValueError, KeyError, TypeError):
        return str(path)
    return None


def unavailable(cause: str) -> RhiError:
    expected = "a GPU, or a sound software driver"
    return RhiError("adapter-unavailable", "looking for an adapter", expected, f"{cause}; {CURE}")


def install() -> None:
    """Download the pinned packages, whose SHA-256 rattler checks. Other processes wait on a file lock."""
    cause = f"the cached Lavapipe is damaged at {damage()}" if is_installed() else "there is none"
    if os.environ.get("FORGEAX_LAB_NO_DOWNLOAD", "0") not in ("", "0"):
        raise unavailable(f"{cause}, and FORGEAX_LAB_NO_DOWNLOAD forbids downloading one")
    import fcntl

    try:
        cache_dir().mkdir(parents=True, exist_ok=True)
        with open(cache_dir() / "install.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not is_installed() or damage():
                # Installed files are hard links to the packages' own, which share their damage.
                for left in (prefix(), cache_dir() / "repodata", *[cache_dir() / "packages"] * is_installed()):
                    shutil.rmtree(left, ignore_errors=True)
                with ThreadPoolExecutor(1) as thread:  # a notebook's own thread already runs an event loop
                    thread.submit(asyncio.run, _fetch()).result()
                (prefix() / "complete").touch()
    except Exception as error:
        raise unavailable(f"{cause}, and installing Lavapipe into {cache_dir()} failed ({error})") from error


async def _fetch() -> None:
    import rattler
    from tqdm import tqdm

    gateway = rattler.Gateway(cache_dir=cache_dir() / "repodata")
    records = await rattler.solve(["conda-forge"], SPECS, gateway, virtual_packages=rattler.VirtualPackage.detect())
    total = sum(record.size or 0 for record in records)
    title = "No GPU found: fetching the Lavapipe software driver, once"
    with tqdm(desc=title, total=total, unit="B", unit_scale=True, file=sys.stdout) as bar:
        received: dict[int, int] = {}

        class Reporter(rattler.InstallerReporter):
            def on_download_start(self, cache_entry: int) -> int:
                received[index := len(received)] = 0
                return index

            def on_download_progress(self, download_idx: int, progress: int, total: int | None) -> None:
                received[download_idx] = progress
                bar.update(sum(received.values()) - bar.n)

        options: dict[str, Any] = {"cache_dir": cache_dir() / "packages", "execute_link_scripts": False}
        await rattler.install(records, prefix(), reporter=Reporter(), show_progress=False, **options)
        bar.update(total - bar.n)
