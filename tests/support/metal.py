"""A real device whose timestamps misbehave as they are reported to on Metal.

A pass with nothing to do leaves its timestamps at zero. A resolve gives a query's old value unless
the host has seen the work that wrote it end.
"""

import numpy as np

import forgeax_lab as fx
from forgeax_lab.backends.base import Backend
from forgeax_lab.rhi.commands.readback import Staging
from forgeax_lab.rhi.pipelines.hidden import Internal
from forgeax_lab.spec import commands as op, descriptors as d, flags as f


def _timestamps(commands):
    """Each timestamp that the commands write, and whether its pass did anything."""
    for code, *arguments in commands:
        if code in op.PASS_ENDS:
            writes, depth = arguments[0]["timestamp_writes"] or {}, arguments[0].get("depth_stencil_attachment") or {}
            loads = [color["load_op"] for color in arguments[0].get("color_attachments", ()) if color]
            busy = "clear" in (*loads, depth.get("depth_load_op"))
        elif code in (*op.DISPATCHES, *op.DRAWS, op.EXECUTE_BUNDLES):
            busy |= all(arguments[: {op.DISPATCH: 3, op.DRAW: 2, op.DRAW_INDEXED: 2}.get(code, 1)])
        elif code in op.PASS_ENDS.values():
            yield from ((writes["query_set"], index, busy) for key, index in writes.items() if "index" in key)


class LikeMetal:
    def __init__(self, core):
        self.core, self.inner, self.settled, self.running = core, core.backend, {}, []

    def __getattr__(self, name):
        return getattr(self.inner, name)

    submit_and_map = Backend.submit_and_map

    def encode(self, commands):
        """Parts that each end at a resolve of timestamps, or at the end."""
        parts, start = [], 0
        for at, command in enumerate([*commands, None]):
            if command is None or (command[0] is op.RESOLVE_QUERY_SET and command[1].type == "timestamp"):
                parts.append((self.inner.encode(commands[start:at]), list(_timestamps(commands[start:at])), command))
                start = at + 1
        return parts

    def submit(self, command_buffers):
        for raw, written, resolve in (part for parts in command_buffers for part in parts):
            self.inner.submit([raw])
            ticks = zip(written, self._true_ticks(written), strict=True)
            self.running.append({(queries._serial, index): tick * busy for (queries, index, busy), tick in ticks})
            if resolve:
                _, queries, first, count, buffer, offset = resolve
                seen = [self.settled.get((queries._serial, index), 0) for index in range(first, first + count)]
                self.inner.write_buffer(buffer._id, offset, np.array(seen, "u8").view("u1"))

    def _true_ticks(self, written):
        if not written:
            return []
        staging, commands = Staging(self.core, 8 * len(written)), []
        scratch = Internal.create(self.core.device, "buffer", d.BUFFER, size=8, usage=f.QUERY_RESOLVE | f.COPY_SRC)
        for number, (queries, index, _) in enumerate(written):
            commands.append((op.RESOLVE_QUERY_SET, queries, index, 1, scratch, 0))
            commands.append((op.COPY_BUFFER_TO_BUFFER, scratch, 0, staging, 8 * number, 8))
        self.core.wait(self.inner.submit_and_map(self.inner.encode(commands), staging._id, staging.size))
        return np.frombuffer(self.inner.mapped(staging._id, 0, staging.size), "u8").tolist()

    def _watched(self, answer):
        ended = list(self.running)

        def settle(_):
            while self.running and any(self.running[0] is ticks for ticks in ended):
                self.settled |= self.running.pop(0)

        answer.then(settle)
        return answer

    def work_done(self):
        return self._watched(self.inner.work_done())

    def map(self, *arguments):
        return self._watched(self.inner.map(*arguments))


def like_metal():
    device = fx.request_adapter().request_device(required_features=["timestamp-query"])
    device._core.backend = LikeMetal(device._core)
    return device
