"""What a piece of evidence was made by, and on."""

import hashlib
import json
import subprocess
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib.metadata import PackageNotFoundError, distribution
from pathlib import Path

from ..lab.device import Device
from ..spec.caps import AdapterInfo

_PACKAGE = Path(__file__).parents[1]


@dataclass(frozen=True)
class Source:
    """`commit` is None if it is not known. `sha256` is of the package's files, so it shows edits since then too."""

    commit: str | None
    sha256: str


@dataclass(frozen=True)
class Carrier:
    adapter: AdapterInfo
    backend_kind: str
    stub: bool

    @staticmethod
    def of(device: Device) -> "Carrier":
        return Carrier(device.adapter_info, device.caps.backend_kind, device.caps.stub)

    @property
    def executes(self) -> bool:
        return not self.stub and self.backend_kind != "null"


def _git(*arguments: str) -> str:
    return subprocess.run(["git", *arguments], cwd=_PACKAGE, capture_output=True, text=True, check=True).stdout.strip()


def _commit() -> str | None:
    with suppress(OSError, subprocess.SubprocessError, PackageNotFoundError):
        if (_PACKAGE.parent / ".git").exists():
            return _git("rev-parse", "HEAD") + "-dirty" * bool(_git("status", "--porcelain", "."))
        origin = json.loads(distribution("forgeax-lab").read_text("direct_url.json") or "{}")
        return origin.get("vcs_info", {}).get("commit_id")
    return None


@cache
def source() -> Source:
    paths = sorted(path for path in _PACKAGE.rglob("*") if path.suffix in (".py", ".wgsl", ".js"))
    return Source(_commit(), hashlib.sha256(b"\0".join(path.read_bytes() for path in paths)).hexdigest())
