"""The `forgeax-lab` command."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from .. import __version__


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="forgeax-lab",
        description=(
            "Open JupyterLab on the tour. Options that are not listed here go to JupyterLab, such as --port=8890."
        ),
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=__version__)
    parser.add_argument(
        "--dir",
        type=Path,
        default=Path("forgeax-notebooks"),
        help="where your copy of the notebooks is kept (default: %(default)s)",
    )
    given = list(sys.argv[1:] if arguments is None else arguments)
    parser.usage = "%(prog)s [doctor] [--dir DIR] [JupyterLab's options]"
    parser.epilog = "doctor: list the adapters and capabilities, and the cure for whatever is wrong"
    if given[:1] == ["doctor"]:
        from .doctor import doctor

        parser.parse_args(given[1:])
        return doctor()
    if given and not given[0].startswith("-"):
        parser.error(f"there is no command {given[0]!r}")
    from .launcher import launch

    options, for_jupyter = parser.parse_known_args(given)
    return launch(options.dir, for_jupyter)
