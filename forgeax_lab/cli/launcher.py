"""Start JupyterLab on the user's own copy of the notebooks."""

import hashlib
import os
import sys
from pathlib import Path
from urllib.parse import quote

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


def _lay_out_course(directory: Path) -> None:
    try:
        edited = copy_notebooks(packaged_notebooks(), directory)
    except OSError as error:
        sys.exit(f"forgeax-lab: cannot copy the notebooks to {directory}: {error}. Choose a folder with --dir.")
    print(f"Your notebooks are in {directory.resolve()}", flush=True)
    for path in edited:
        print(f"Kept your {path.name}; delete it to get the original back.", flush=True)


def _notebook(name: str | None, directory: Path) -> Path:
    """A name is looked for where the command was given, and then among the course's notebooks."""
    if name and (own := Path(os.path.expanduser(name))).is_file():
        return Path(os.path.abspath(own))
    if name and not any((folder / name).is_file() for folder in (directory, packaged_notebooks())):
        sys.exit(f"forgeax-lab: there is no {name} in {Path.cwd()} or in {directory.resolve()}")
    _lay_out_course(directory)
    return directory.resolve() / (name or TOUR)


def launch(directory: Path, for_jupyter: list[str]) -> int:
    name = next((word for word in for_jupyter if word.endswith(".ipynb") and not word.startswith("-")), None)
    notebook, options = _notebook(name, directory), [word for word in for_jupyter if word != name]
    # With the working folder as its root, a notebook's neighbours in ../data are in the file browser too.
    root = Path.cwd() if name and notebook.is_relative_to(Path.cwd()) else notebook.parent
    if not any(word.startswith(("--notebook-dir", "--ServerApp.root_dir")) for word in options):
        page = quote(notebook.relative_to(root).as_posix())
        options = [f"--ServerApp.root_dir={root}", f"--LabApp.default_url=/lab/tree/{page}", *options]
    as_root = ["--allow-root"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []  # as in a container
    from jupyterlab.labapp import LabApp

    LabApp.launch_instance([*as_root, *options])
    return 0
