"""`forgeax-lab tape`."""

import argparse

from ..lab.tapes import load_tape


def summarize(options: argparse.Namespace) -> int:
    print(repr(load_tape(options.file)))
    return 0
