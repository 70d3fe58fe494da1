"""From a kernel's new text to its result, in wall time. A random constant keeps every cache from knowing the text."""

import secrets
import time

import numpy as np

from .harness import compute_pipeline, group

COUNT = 1024
WGSL = """
@group(0) @binding(0) var<storage, read_write> result: array<u32>;
@compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= 1024u { return; }
    var x = id.x;
    for (var round = 0; round < 4; round++) { x = (x ^ (x >> 7u)) * EDITu; }
    result[id.x] = x;
}"""
CUDA = """
extern "C" __global__ void run(unsigned* result) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= 1024u) return;
    unsigned x = i;
    for (int round = 0; round < 4; round++) x = (x ^ (x >> 7)) * EDITu;
    result[i] = x;
}"""


class Edited:
    """`run` takes the text, and gives the result."""

    def __init__(self, text, run):
        self._text, self._run = text, run

    def sample(self):
        factor = secrets.randbits(32) | 1
        start = time.perf_counter_ns()
        got = self._run(self._text.replace("EDIT", str(factor)))
        taken, x = time.perf_counter_ns() - start, np.arange(COUNT, dtype="u4")
        for _ in range(4):
            x = (x ^ (x >> 7)) * np.uint32(factor)
        assert np.array_equal(got, x), "an edited kernel gave a wrong result"
        return taken


def plain(peer):
    result = peer.create_buffer(size=4 * COUNT, usage="STORAGE|COPY_SRC")

    def run(text):
        pipeline, encoder = compute_pipeline(peer, text), peer.create_command_encoder()
        work = encoder.begin_compute_pass()
        work.set_pipeline(pipeline)
        work.set_bind_group(0, group(peer, pipeline.get_bind_group_layout(0), result))
        work.dispatch_workgroups(COUNT // 64)
        work.end()
        peer.queue.submit([encoder.finish()])
        return np.frombuffer(peer.queue.read_buffer(result), "u4")

    return Edited(WGSL, run)


def lab(dev, checks):
    result = dev.zeros(COUNT, "u4")

    def run(text):
        dev.kernel(text, checks=checks)(result=result, threads=COUNT)
        return result.read()

    return Edited(WGSL, run)


def cuda(cupy):
    result = cupy.zeros(COUNT, "u4")

    def run(text):
        cupy.RawKernel(text, "run")((COUNT // 64,), (64,), (result,))
        return result.get()

    return Edited(CUDA, run)
