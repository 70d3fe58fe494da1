"""What features build on: observers, replayable sequences, and the table of commands."""

import inspect

import numpy as np
import pytest

from forgeax_lab import rhi
from forgeax_lab.rhi.extension import Observer, Replayable, about, runtime
from forgeax_lab.spec import commands as op

from ..mistakes import kit
from ..support.checks import raises
from ..support.shaders import SCALE


class Listener(Observer):
    def __init__(self):
        self.heard = []

    def encoding(self, recording, encode, commands):
        self.heard.append(("encoding", recording, [command[0] for command in commands]))
        return encode(commands)

    def submitting(self, recordings):
        self.heard.append(("submitting", *recordings))

    def writing_buffer(self, buffer, offset, data, mapped=False):
        self.heard.append(("buffer", buffer.label, offset, bytes(data), mapped))

    def writing_texture(self, place, data, layout, size):
        self.heard.append(("texture", place["texture"].label, bytes(data), size))


def test_an_observer_hears_work_in_order_and_nothing_once_it_is_removed(dev):
    x, image, listener = kit.buffer(dev), kit.texture(dev), Listener()

    def work():
        first, second = dev.create_command_encoder(), dev.create_command_encoder()
        first.clear_buffer(x, 0, 4)
        second.copy_texture_to_buffer({"texture": image}, {"buffer": x, "offset": 8}, (1, 1, 1))
        dev.queue.write_buffer(x, 4, b"abcd")
        two, one = second.finish(), first.finish()
        dev.queue.write_texture({"texture": image}, b"rgba", {}, (1, 1, 1))
        dev.queue.submit([one, two])
        mapped = dev.create_buffer(size=4, usage="COPY_SRC", label="new", mapped_at_creation=True)
        mapped.write_mapped(b"wxyz"), mapped.unmap()
        assert bytes(dev.queue.read_buffer(x, 0, 12)) == b"\0\0\0\0abcdrgba"
        return about(one).recording, about(two).recording

    runtime(dev).observers.append(listener)
    try:
        one, two = work()
    finally:
        runtime(dev).observers.remove(listener)
    work()
    assert listener.heard == [
        ("buffer", "cells", 4, b"abcd", False),
        ("encoding", two, [op.COPY_TEXTURE_TO_BUFFER]),
        ("encoding", one, [op.CLEAR_BUFFER]),
        ("texture", "image", b"rgba", (1, 1, 1)),
        ("submitting", one, two),
        ("buffer", "new", 0, b"wxyz", True),
    ]


def test_a_sequence_is_recorded_once_and_runs_as_often_as_it_is_appended(dev):
    x, scale, calls = dev.buffer(np.ones(4, "f4")), dev.kernel(SCALE), []

    def record(encoder):
        calls.append(encoder)
        scale(data=x, params={"scale": 3.0}, threads=4, encoder=encoder)

    sequence = Replayable(dev, record)
    assert x[0] == 1
    with dev.encoder() as encoder:
        sequence.append_to(encoder)
    assert x[0] == 3
    with dev.encoder() as encoder:
        sequence.append_to(encoder)
        scale(data=x, params={"scale": 2.0}, threads=4, encoder=encoder)
        sequence.append_to(encoder)
    assert x.read().tolist() == [54] * 4 and len(calls) == 1
    with raises("command-encoder-finished"):
        sequence.append_to(encoder)


RECORDERS = (rhi.CommandEncoder, rhi.ComputePassEncoder, rhi.RenderPassEncoder, rhi.RenderBundleEncoder, rhi.Queue)
# These only choose a part of another argument, and the command holds that part.
SLICING = {"dynamic_offsets_data_start", "dynamic_offsets_data_length", "data_offset"}
ENDS = {rhi.ComputePassEncoder: op.END_COMPUTE_PASS, rhi.RenderPassEncoder: op.END_RENDER_PASS}
METHODS = [
    (recorder, name, ENDS[recorder] if name == "end" else name)
    for recorder in RECORDERS
    for name, _ in inspect.getmembers(recorder, inspect.isfunction)
    if name in op.KINDS or (recorder is not rhi.Queue and name[0] != "_" and name != "finish")
]


@pytest.mark.parametrize(("recorder", "name", "code"), METHODS, ids=lambda given: getattr(given, "__name__", given))
def test_a_method_has_the_arguments_of_its_command(recorder, name, code):
    _, *given = inspect.signature(getattr(recorder, name)).parameters.values()
    parameters = dict.fromkeys("descriptor" if one.kind is one.KEYWORD_ONLY else one.name for one in given)
    slicing = SLICING | {"size"} if code == op.WRITE_BUFFER else SLICING
    assert tuple(one for one in parameters if one not in slicing) == op.KINDS[code].arguments


def test_every_command_has_a_method():
    assert {code for *_, code in METHODS} == set(op.KINDS)
