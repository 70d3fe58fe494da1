import argparse
from importlib import import_module

import forgeax_lab as fx
from forgeax_lab.display.units import time_text

from .harness import peer_device, race

GROUPS = ("recording", "transfers", "primitives", "programs", "everyday", "files", "rays", "driver")


def main():
    parser = argparse.ArgumentParser(
        prog="python -m tests.benchmarks", description="Time forgeax_lab beside its peers."
    )
    parser.add_argument("groups", nargs="*", default=GROUPS, help=f"any of {', '.join(GROUPS)} (default: all)")
    parser.add_argument("--match", default="", help="only the rows whose name has this text")
    parser.add_argument("--seconds", type=float, default=1.0, help="how long to time each row")
    options = parser.parse_args()
    dev = fx.device()
    peer = peer_device(dev)
    print(
        f"{dev.adapter_info.summary}, {dev.adapter_info.description}\nMedian wall time. "
        "Above 1x, forgeax_lab is the faster.\n"
    )
    print(f"{'':58}{'ours':>11}{'peer':>11}{'ratio':>8}{'target':>8}")
    for group in options.groups:
        for row in import_module(f".{group}", __package__).rows(dev, peer):
            if options.match in row.name:
                ours, theirs = race(row, options.seconds)
                target = f"{row.target:g}x" if row.target else ""
                times = f"{time_text(ours * 1e9):>11}{time_text(theirs * 1e9):>11}"
                print(f"{row.name:58}{times}{theirs / ours:7.2f}x{target:>8}  {row.peer_name}", flush=True)


main()
