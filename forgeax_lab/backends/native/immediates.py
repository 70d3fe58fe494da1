"""Immediates that outlast a change of pipeline. wgpu takes them only after a pipeline, and the next one loses them."""

import struct
from collections.abc import Callable, Iterator, Sequence

from ...spec import commands as op
from ...spec.commands import Command

PUSH = "push_immediates"  # a command of this backend alone, with all the bytes that the pipeline has


def pushed(commands: Sequence[Command], size_of: Callable[[object], int]) -> Iterator[Command]:
    """The commands, with a `PUSH` before each draw or dispatch whose pipeline or immediates have changed."""
    memory, size, is_stale = bytearray(), 0, False
    for command in commands:
        if (code := command[0]) is op.SET_IMMEDIATES:  # an opcode is always the same object
            _, offset, words = command
            memory, is_stale = memory.ljust(offset + 4 * len(words), b"\0"), True
            struct.pack_into(f"<{len(words)}i", memory, offset, *words)
        elif code is op.SET_PIPELINE:
            size, is_stale = size_of(command[1]), True
        elif is_stale and size and code in op.WORKS:
            yield PUSH, bytes(memory[:size].ljust(size, b"\0"))
            is_stale = False
        yield command
