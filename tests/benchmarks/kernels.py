"""The same shaders in wgpu-py, in the lab with checks on and off, and in CUDA: python -m tests.benchmarks.kernels"""

import argparse
import sys
import time
from statistics import geometric_mean, median

import forgeax_lab as fx

from . import kernel_edits
from .harness import peer_device
from .kernel_cases import FRAGMENT, LOOP_FREE, LOOPS, cases
from .kernel_sides import Cuda, Lab, Plain, find_cupy

PEER, ON, OFF, CUDA = "wgpu-py", "checks on", "checks off", "CUDA"
EDITED = "an edited kernel, compiled and run"
MEANS = {LOOPS: {LOOPS}, FRAGMENT: {FRAGMENT}, "these two together": {LOOPS, FRAGMENT}, LOOP_FREE: {LOOP_FREE}}


def take_turns(sides, seconds):
    """Each side's median. The order turns round, so that no side always follows the same one."""
    names, samples, end = list(sides), {name: [] for name in sides}, time.perf_counter() + seconds
    while len(samples[PEER]) < 7 or time.perf_counter() < end:
        for name in names:
            samples[name].append(sides[name].sample())
        names = names[::-1] if len(samples[PEER]) % 2 else [*names[1:], names[0]]
    return {name: median(taken) for name, taken in samples.items()}


def agreeing_sides(case, dev, peer, cupy):
    """The sides whose result is wgpu-py's, and the names of the others."""
    inputs = case.inputs()
    sides = {PEER: Plain(peer, dev.caps, case, inputs)}
    sides |= {ON: Lab(dev, case, inputs, checks=True), OFF: Lab(dev, case, inputs, checks=False)}
    if cupy and case.workgroup:
        sides[CUDA] = Cuda(cupy, case, inputs)
    for side in sides.values():
        side.sample()
    expected = sides[PEER].result()
    wrong = [name for name, side in sides.items() if name != PEER and not case.agree(side.result(), expected)]
    return {name: side for name, side in sides.items() if name not in wrong}, wrong


def ratios_of(times):
    return {name: times[PEER] / taken for name, taken in times.items()}


def print_row(name, columns, times, ratios, remark=""):
    cells = [f"{times[side] / 1e6:.3f}" if side in times else "" for side in columns]
    cells += [f"{ratios[side]:.2f}x" if side in ratios else "" for side in columns[1:]]
    print(f"{name:36}{''.join(f'{cell:>12}' for cell in cells)}  {remark}".rstrip(), flush=True)


def print_means(rows, columns):
    print("\nGeometric means")
    for name, kinds in MEANS.items():
        if chosen := [ratios for kind, ratios in rows if kind in kinds]:
            complete = [side for side in columns if all(side in ratios for ratios in chosen)]
            means = {side: geometric_mean(ratios[side] for ratios in chosen) for side in complete}
            print_row(f"{name} ({len(chosen)})", columns, {}, means)
    lowest = {side: min(found) for side in columns if (found := [one[side] for _, one in rows if side in one])}
    print_row("the lowest of all rows", columns, {}, lowest)


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.benchmarks.kernels", description=__doc__)
    parser.add_argument("--match", default="", help="only the rows whose name has this text")
    parser.add_argument("--seconds", type=float, default=0.7, help="how long to time each row")
    options = parser.parse_args()
    dev, cupy = fx.device(), find_cupy()
    peer, columns = peer_device(dev), [PEER, ON, OFF] + [CUDA] * bool(cupy)
    print(f"{dev.adapter_info.summary}\nMedian device time in ms; then wgpu-py's time over each of the others.\n")
    print(f"{'':36}{''.join(f'{name:>12}' for name in columns + columns[1:])}")
    rows, failed = [], False
    for case in cases(dev.caps.software):
        if options.match in case.name:
            sides, wrong = agreeing_sides(case, dev, peer, cupy)
            times = take_turns(sides, options.seconds)
            rows.append((case.kind, ratios_of(times)))
            remarks = [f"{case.repeats} dispatches"] * (case.repeats > 1) + [f"WRONG RESULT: {one}" for one in wrong]
            print_row(case.name, columns, times, rows[-1][1], "; ".join(remarks))
            failed |= bool(wrong)
    if rows:
        print_means(rows, columns)
    if options.match in EDITED:
        sides = {PEER: kernel_edits.plain(peer), ON: kernel_edits.lab(dev, True), OFF: kernel_edits.lab(dev, False)}
        sides |= {CUDA: kernel_edits.cuda(cupy)} if cupy else {}
        for side in sides.values():
            side.sample()
        times = take_turns(sides, 3 * options.seconds)
        print("\nMedian wall time")
        remark = f"CuPy over checks on: {times[CUDA] / times[ON]:.2f}x" if cupy else ""
        print_row(EDITED, columns, times, ratios_of(times), remark)
    return failed


if __name__ == "__main__":
    sys.exit(main())
