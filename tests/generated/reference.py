"""What the spec says that a generated program writes, worked out in Python, with no compiler or driver.

Chromium is not always right, so its answers are held against this. This also checks the generator's promises: an index
out of range, or a thread with too many loop rounds, raises.
"""

from . import operations
from .programs import INPUT, MOST_ROUNDS, THREADS
from .translate import translate


def evaluate(program):
    output, rounds, thread = [0] * THREADS, {}, None

    def count_round():
        rounds[thread] = rounds.get(thread, 0) + 1
        assert rounds[thread] <= MOST_ROUNDS, "too many loop rounds"

    names = {**vars(operations), **operations.BUILTINS}
    names |= {"input": [list(INPUT)], "output": [output], "count_round": count_round}
    exec(translate(program.source), names)
    for group in range(program.workgroups):
        threads = names["workgroup"](group)
        while threads:
            waiting = []
            for thread in threads:
                if next(thread, "ended") is None:
                    waiting.append(thread)
            assert len(waiting) in (0, len(threads)), "some threads miss a barrier"
            threads = waiting
    return output
