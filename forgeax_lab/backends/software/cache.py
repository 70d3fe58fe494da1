"""Where the lab keeps what it found out and what it downloaded."""

import os
from pathlib import Path

import platformdirs


def cache_dir() -> Path:
    folder = os.environ.get("FORGEAX_LAB_CACHE") or platformdirs.user_cache_dir("forgeax-lab")
    return Path(os.path.expanduser(folder)).absolute()
