"""One program on one device."""

import numpy as np

from .programs import INPUT, THREADS


def outcome(dev, program, checks):
    """The words that the program writes, or the text of what it raises."""
    try:
        output = dev.zeros(THREADS, "u4")
        kernel = dev.kernel(program.source, checks=checks)
        kernel(input=dev.buffer(np.array(INPUT, "u4")), output=output, workgroups=program.workgroups)
        return output.read().tolist()
    except Exception as error:
        return f"{type(error).__name__}: {error}"


def complaint(got, expected):
    """What is wrong with an outcome, or None."""
    if isinstance(got, str):
        return got
    if wrong := [thread for thread in range(THREADS) if got[thread] != expected[thread]]:
        return f"disagrees in {len(wrong)} of {THREADS} threads, first in thread {wrong[0]}"
    return None
