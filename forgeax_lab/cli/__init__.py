"""The `forgeax-lab` command."""

import argparse
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from .. import __version__
from ..spec.errors import RhiError


def _parser(with_commands: bool) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="forgeax-lab",
        usage="%(prog)s [NOTEBOOK.ipynb] [--dir DIR] [JupyterLab's options]\n       %(prog)s COMMAND [its options]",
        description=(
            "Open JupyterLab on the tour, or on a notebook that you name. "
            "Options that are not listed here go to JupyterLab, such as --port=8890."
        ),
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=__version__)
    parser.add_argument(
        "--dir",
        type=lambda text: Path(os.path.expanduser(text)),
        default=Path("forgeax-notebooks"),
        help="where your copy of the notebooks is kept (default: %(default)s)",
    )
    if not with_commands:  # a value for one of JupyterLab's options would be taken for one
        return parser
    commands = parser.add_subparsers(title="other commands", metavar="COMMAND", prog="forgeax-lab")

    def command(name: str, function: str, help: str, backend: bool = True) -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=help, description=help)
        added.set_defaults(function=function)
        if backend:
            added.add_argument("--backend", choices=("native", "gl", "null", "stub"), help="default: the best one")
            choice = "an index that doctor lists, a part of a name, or an API"
            added.add_argument("--adapter", type=lambda text: int(text) if text.isdecimal() else text, help=choice)
        return added

    command("doctor", "doctor.doctor", "list the adapters and capabilities, and the cure for whatever is wrong", False)
    cases = command("conformance", "evidence.run_conformance", "write the report that qualifies a platform")
    matrix = command("matrix", "evidence.run_matrix", "write and validate the clustered-light timing matrix")
    for name, writer in (("conformance", cases), ("matrix", matrix)):
        writer.add_argument("--output", "-o", default=f"{name}.json", help="default: %(default)s")
    platforms = ("dx12", "metal", "vulkan", "gl")
    cases.add_argument("--platform", type=str.lower, choices=platforms, help="use the best adapter of this one")
    matrix.add_argument("--check", metavar="FILE", help="only validate this file, which needs no GPU")
    matrix.add_argument("--commit", help="the source's commit, where it cannot be found")
    command("counters", "evidence.run_counters", "diagnose the timestamps, and measure the pass timer's cost")
    command("tape", "tapes.summarize", "print what a tape holds, with no GPU", False).add_argument("file")
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    given = list(sys.argv[1:] if arguments is None else arguments)
    if given and (given[0] in ("-h", "--help") or not (given[0].startswith("-") or given[0].endswith(".ipynb"))):
        options = _parser(True).parse_args(given)
        module, name = options.function.split(".")
        try:
            return int(getattr(import_module(f".{module}", __name__), name)(options))
        except RhiError as error:
            print(f"forgeax-lab: {error}", file=sys.stderr)
            return 1
    from .launcher import launch

    options, for_jupyter = _parser(False).parse_known_args(given)
    return launch(options.dir, for_jupyter)
