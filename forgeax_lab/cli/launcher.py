"""Start JupyterLab on the user's own copy of the notebooks."""

import hashlib
import os
import sys
from pathlib import Path

TOUR = "00_tour.ipynb"
# The digests of the files as they were copied. A file that still has its digest was never edited.
_RECORD = ".forgeax-originals"


def packaged_notebooks() -> Path:
    package = Path(__file__).parents[1]
    return package / "notebooks" if (package / "notebooks").is_dir() else package.parent / "notebooks"  # a checkout


def _digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def copy_notebooks(source: Path, target: Path) -> list[Path]:
    """Copy what is missing and renew what is untouched. Returns the edited files, which are left as they are."""
    target.mkdir(parents=True, exist_ok=True)
    record = target / _RECORD
    originals = set(record.read_text("ascii", "ignore").split()) if record.exists() else set()
    edited = []
    for original in sorted(source.glob("*.ipynb")):
        copy = target / original.name
        originals.add(_digest(original))
        if copy.is_symlink() or (copy.exists() and _digest(copy) not in originals):
            edited.append(copy)
        elif not copy.exists() or _digest(copy) != _digest(original):
            copy.write_bytes(original.read_bytes())
    record.write_text("\n".join(sorted(originals)), "ascii")
    return edited


def launch(directory: Path, for_jupyter: list[str]) -> int:
    try:
        edited = copy_notebooks(packaged_notebooks(), directory)
    except OSError as error:
        print(
            f"forgeax-lab: cannot copy the notebooks to {directory}: {error}. Choose a folder with --dir.",
            file=sys.stderr,
        )
        return 1
    print(f"Your notebooks are in {directory.resolve()}", flush=True)
    for path in edited:
        print(f"Kept your {path.name}; delete it to get the original back.", flush=True)
    from jupyterlab.labapp import LabApp

    os.chdir(directory)
    as_root = ["--allow-root"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []  # as in a container
    LabApp.launch_instance([f"--LabApp.default_url=/lab/tree/{TOUR}", *as_root, *for_jupyter])
    return 0
