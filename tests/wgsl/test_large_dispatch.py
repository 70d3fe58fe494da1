"""More workgroups along an axis than WebGPU allows."""

import numpy as np
import pytest

import forgeax_lab as fx

from ..support.checks import raises
from ..support.shaders import INCREMENT
from .kit import fault_of, shader

BUILTINS = """
@group(0) @binding(0) var<storage, read_write> seen: array<vec4u>;
override WIDTH = 2u;
struct In { @builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32 }
var<workgroup> sum: atomic<u32>;
@compute @workgroup_size(WIDTH)
fn main(@builtin(global_invocation_id) id: vec3u, in: In, @builtin(num_workgroups) all: vec3u) {
    atomicAdd(&sum, 1u);
    workgroupBarrier();
    seen[(in.group.x + all.x * (in.group.y + all.y * in.group.z)) * WIDTH + in.lane] += vec4(id, atomicLoad(&sum));
}"""


@pytest.mark.parametrize("backend", ["native", "gl"])
def test_the_readmes_kernel_at_five_million(backend):
    dev = fx.device(backend)
    dev.kernel(INCREMENT)(data=(x := dev.buffer(np.arange(5e6 + 1))), threads=len(x))
    assert np.array_equal(x.read(), np.arange(1, 5e6 + 2))


@pytest.mark.parametrize("counts", [(65536, 1, 1), (1, 70001, 1), (2, 1, 65537), (65539, 2, 2)])
@pytest.mark.parametrize("checks", [True, False])
def test_the_shader_sees_one_large_dispatch(dev, counts, checks):
    seen, shape = dev.zeros((2 * int(np.prod(counts)), 4), "u4"), (counts[2], counts[1], 2 * counts[0])
    dev.kernel(BUILTINS, checks=checks)(seen=seen, workgroups=counts)
    z, y, x = np.indices(shape).reshape(3, -1)
    assert np.array_equal(seen.read(), np.column_stack([x, y, z, np.full_like(x, 2)]))


def test_a_fault_names_the_large_dispatchs_thread(dev):
    dev.kernel(shader("o[id.x] = 1;"))(o=(out := dev.zeros(99_999, "i4")), threads=100_000)
    assert fault_of(out.read).thread == (99_999, 0, 0)


def test_small_and_large_calls_share_a_pass_and_a_tape(dev, other):
    kernel, x = dev.kernel(INCREMENT.replace("(64)", "(1)")), dev.zeros(70_000, label="x")
    with dev.capture() as tape, dev.encoder() as enc:
        for threads in (2, 70_000, 1):
            kernel(data=x, threads=threads, encoder=enc)
    assert x.read()[[0, 1, 2, -1]].tolist() == [3, 2, 1, 1] and tape.works[1].arguments == (70_000, 1, 1)
    assert np.array_equal(tape.replay(other).read("x"), x.read())


def test_the_limit_and_the_null_backend(dev):
    with raises("limit-exceeded", "2147483648 workgroups"):
        dev.kernel(INCREMENT)(data=dev.zeros(1), workgroups=(70_000, 70_000))
    null = fx.device("null")
    before = null.ledger.total_dispatch_count
    null.kernel(INCREMENT)(data=null.zeros(1), workgroups=70_000)
    assert null.ledger.total_dispatch_count == before + 1


@pytest.mark.parametrize("offset", [0, 65])
def test_indirect_counts_over_the_limit_are_a_fault(dev, offset):
    kernel, x = dev.kernel(INCREMENT), dev.zeros(64)
    for counts in ([1, 1, 1], [70_000, 0, 1], [1, 65536, 1]):
        kernel(data=x, indirect=(dev.buffer([99_999] * offset + counts + [99_999]), 4 * offset))
    assert "(1, 65536, 1)" in fault_of(x.read).hint and set(x.read()) == {1}
