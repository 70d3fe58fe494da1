import numpy as np
import pytest

import forgeax_lab as fx
from forgeax_lab.spec import commands as op

from ..support.checks import assert_computes, raises
from ..support.shaders import INCREMENT, SCALE, STEP


def test_a_kernel_in_four_lines():
    dev = fx.device()
    x = dev.buffer(np.arange(8, dtype="f4"))
    dev.kernel(SCALE)(data=x, params={"scale": 2.0}, threads=8)
    assert x.read().tolist() == [0, 2, 4, 6, 8, 10, 12, 14]


def test_each_of_many_steps_sees_its_own_values(dev):
    step, expected, params = dev.kernel(STEP), np.arange(100.0), {"weight": 0.999}
    a, b = dev.buffer(expected), dev.zeros(100)
    with dev.encoder() as enc:
        for i in range(2500):  # more than one chunk of slots
            params["t"] = np.sin(i)
            step(src=a, dst=b, params=params, threads=100, encoder=enc)
            a, b, expected = b, a, expected * 0.999 + np.sin(i)
        assert [command[0] for command in enc._commands].count(op.BEGIN_COMPUTE_PASS) == 1
    np.testing.assert_allclose(a.read(), expected, atol=1e-3)


def test_two_open_encoders_keep_their_values_apart(dev):
    k, x, y = dev.kernel(SCALE), dev.buffer([1.0]), dev.buffer([1.0])
    first, second = dev.encoder(), dev.encoder()
    k(data=x, params={"scale": 3}, threads=1, encoder=first)
    finished = first.finish()
    k(data=y, params={"scale": 5}, threads=1, encoder=second)
    second.submit()
    k(data=y, params={"scale": 7}, threads=1)
    dev.queue.submit([finished])
    assert (x[0], y[0]) == (3, 35)


@pytest.mark.parametrize("count", [4, 100_000])
def test_writes_and_clears_run_in_encoder_order(dev, count):
    step, x, seen = dev.kernel(STEP), dev.zeros(count), [dev.zeros(count) for _ in range(3)]
    with dev.encoder() as enc:
        for value, out in zip((1, 0, 3), seen, strict=True):
            x.write(np.full(count, value), encoder=enc) if value else x.clear(encoder=enc)
            step(src=x, dst=out, params={"t": 1, "weight": 1}, threads=count, encoder=enc)
    assert [set(out.read()) for out in seen] == [{2}, {1}, {4}]


def test_an_exception_discards_the_encoder(dev):
    k, x = dev.kernel(INCREMENT), dev.zeros(4)
    with pytest.raises(ZeroDivisionError), dev.encoder() as enc:
        k(data=x, threads=4, encoder=enc)
        raise ZeroDivisionError
    assert not x.read().any()
    with raises("command-encoder-finished", "discarded"):
        k(data=x, threads=4, encoder=enc)


def test_an_array_for_a_read_only_binding_is_copied_at_the_call(dev):
    step, out, values = dev.kernel(STEP), dev.zeros(3), np.array([1, 2, 3])
    with dev.encoder() as enc:
        step(src=values, dst=out, params={"t": 0, "weight": 2}, threads=3, encoder=enc)
        values[:] = 0
    assert out.read().tolist() == [2, 4, 6]


def test_sizes(dev):
    k, x = dev.kernel(INCREMENT), dev.zeros(256)
    k(data=x, workgroups=1)
    k(data=x, threads=(np.int64(128), 1))
    k(data=x, indirect=dev.buffer([3, 1, 1]))
    k(data=x, threads=0)
    k(data=dev.zeros(0), threads=0)
    assert x.read()[::64].tolist() == [3, 2, 1, 0]
    with raises("limit-exceeded", "grid-stride"):
        dev.encoder().begin_compute_pass().dispatch_workgroups(65536)


def test_rounding_up_needs_a_guard(dev):
    k = dev.kernel(INCREMENT.replace("if id.x < arrayLength(&data)", ""))
    x = dev.zeros(128)
    with raises("rhi-descriptor-invalid", "if (id.x >= 100u) { return; }"):
        k(data=x, threads=100)
    k(data=x, threads=128)
    assert set(x.read()) == {1}


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"params": {"scal": 1}}, "did you mean 'scale'"),
        ({"params": {}}, "params.scale is missing"),
        ({"params": {"scale": (1, 2)}}, "a single value"),
        ({"params": 2.0}, "give a dict"),
        ({"params": {"scale": "2"}}, "real numbers"),
        ({"data": np.ones(4)}, "dev.buffer(array)"),
        ({"dta": 1}, "did you mean 'data'"),
        ({"workgroups": 1}, "threads and workgroups"),
        ({"threads": None}, "got none"),
        ({"threads": 4.0}, "an integer"),
    ],
)
def test_bad_calls(dev, arguments, words):
    k, x = dev.kernel(SCALE), dev.zeros(4)
    k(data=x, params={"scale": 1}, threads=4)
    with raises("rhi-descriptor-invalid", words):
        k(**{"data": x, "params": {"scale": 1}, "threads": 4, **arguments})
    assert_computes(dev)


def test_bind(dev):
    k, x, params = dev.kernel(SCALE), dev.buffer([1.0]), {"scale": 3}
    bound = k.bind({"data": x}, params=params)
    params["scale"] = 100
    bound(threads=1)
    bound(params={"scale": 2}, threads=1)
    assert x[0] == 6
    with raises("rhi-descriptor-invalid", "pass data="):
        k(params=params, threads=1)
    with raises("rhi-descriptor-invalid", "layouts differ"):
        k.bind(data=dev.buffer([1]))


def test_hidden_and_unused_bindings(dev):
    k = dev.kernel("@group(1) @binding(0) var<uniform> spare: f32;" + SCALE.replace("params", "threads"))
    x = dev.buffer([1.0])
    with raises("rhi-descriptor-invalid", ".bind(threads=...)"):
        k(data=x, threads=1)
    k.bind(threads={"scale": 4})(data=x, spare=1.0, threads=1)
    assert x[0] == 4


def test_entry_points_and_constants(dev):
    source = """
        override WG: u32; @id(7) override gain: f32 = 1.0;
        @group(2) @binding(0) var<storage, read_write> out: array<f32>;
        @compute @workgroup_size(WG) fn fill(@builtin(global_invocation_id) id: vec3u) { out[id.x] = gain; }
        @compute @workgroup_size(1) fn idle() {}"""
    with raises("rhi-descriptor-invalid", "fill, idle"):
        dev.kernel(source)
    with raises("rhi-descriptor-invalid", "override WG"):
        dev.kernel(source, entry_point="fill")
    out = dev.zeros(8)
    dev.kernel(source, entry_point="fill", constants={"WG": 2, "gain": 5})(out=out, threads=6)
    assert out.read().tolist() == [5] * 6 + [0] * 2


def test_short_objects_are_long_form_handles(dev):
    k, x = dev.kernel(SCALE), dev.buffer([2.0])
    entries = [{"binding": 0, "resource": x}, {"binding": 1, "resource": dev.buffer([3.0])}]
    with dev.encoder() as enc, enc.begin_compute_pass() as compute:
        compute.set_pipeline(k)
        compute.set_bind_group(0, dev.create_bind_group(layout=k.get_bind_group_layout(0), entries=entries))
        compute.dispatch_workgroups(1)
        k(data=x, params={"scale": 5}, threads=1, encoder=compute)
    assert x[0] == 30


def test_the_same_buffer_cannot_be_source_and_destination(dev):
    x = dev.zeros(4, label="state")
    with raises("webgpu-runtime-error", "'state'", "(src)", "(dst)"):
        dev.kernel(STEP)(src=x, dst=x, params={"t": 0, "weight": 1}, threads=4)


def test_a_shader_typo(dev):
    with raises("shader-compile-failed", "line 7, column 50", "scal") as caught:
        dev.kernel(SCALE.replace("params.scale", "parms.scale"))
    message = caught.value.detail.compiler_messages[0]
    assert SCALE.replace("params.", "parms.")[message.offset :][: message.length] == "parms"
    assert_computes(dev)


def test_submitting_twice(dev):
    x, enc = dev.zeros(4), dev.create_command_encoder(label="once")
    dev.kernel(INCREMENT)(data=x, threads=4, encoder=enc)
    commands = enc.finish()
    dev.queue.submit([commands])
    with raises("queue-submit-failed", "'once'", "submitted before"):
        dev.queue.submit([commands])
    assert set(x.read()) == {1}


def test_submitting_a_destroyed_buffer(dev):
    x, enc = dev.zeros(4, label="gone"), dev.create_command_encoder()
    dev.kernel(INCREMENT)(data=x, threads=4, encoder=enc)
    commands = enc.finish()
    x.destroy()
    with raises("queue-submit-failed", "'gone' was destroyed"):
        dev.queue.submit([commands])
    assert_computes(dev)
