import json

import numpy as np
import pytest

import forgeax_lab as fx
from forgeax_lab.backends.native import lowering
from forgeax_lab.spec import commands as op
from forgeax_lab.spec.limits import DEFAULT_LIMITS

from ..mistakes import kit
from ..support.checks import assert_computes, raises
from ..support.shaders import INCREMENT, TRIANGLE


def test_one_cached_device_for_each_backend(dev):
    null = fx.device("null")
    assert (fx.device(), fx.device("native"), fx.device("null"), fx.default_session().device) == (dev, dev, null, dev)
    assert not hasattr(dev, "destroy")
    with raises("rhi-descriptor-invalid", "did you mean 'null'"):
        fx.device("nul")


def test_the_three_capability_layers(dev, other):
    assert (dict(other.limits), other.features) == (DEFAULT_LIMITS, frozenset())
    assert (other.caps.timestamp_query, other.caps.timestamp_period_nanoseconds) == (False, None)
    assert dev.limits.max_buffer_size == dev.adapter.limits["max-buffer-size"]
    assert dev.limits["min_storage_buffer_offset_alignment"] == 256
    for layer, name in ((dev.caps, "compute"), (dev.limits, "max_bind_groups"), (dev, "features")):
        with pytest.raises(AttributeError):
            setattr(layer, name, 0)
    dev.require(features=["timestamp-query"], limits={"max-bind-groups": 4})
    with raises("feature-not-enabled", "shader-f16, timestamp-query", "max-bind-groups = 5 (it has 4)"):
        other.require(["timestamp-query", "shader-f16"], {"max_bind_groups": 5})
    with raises("limit-exceeded", "max-buffer-size"):
        dev.adapter.request_device(required_limits={"max-buffer-size": 2**62})
    for use in (
        lambda: other.create_query_set(type="timestamp", count=1),
        lambda: other.create_shader_module(code="enable f16;"),
        lambda: other.texture(size=(4, 4), format="bc1-rgba-unorm"),
        lambda: kit.texture(other, format="rg11b10ufloat"),
    ):
        with raises("feature-not-enabled", "required_features"):
            use()


def test_attempt(dev):
    good, bad = fx.attempt(dev.zeros, 4, label="fine"), fx.attempt(dev.zeros, -1)
    assert (good.ok, good.value.label, good.error) == (True, "fine", None)
    assert (bad.ok, bad.value, bad.error.code) == (False, None, "rhi-descriptor-invalid")
    with pytest.raises(ZeroDivisionError):
        fx.attempt(lambda: 1 / 0)


def test_the_native_device_shares_the_queue(dev):
    native = dev.native_device()
    assert bytes(native.queue.read_buffer(dev.buffer(b"abcd")._raw)) == b"abcd"
    for backend in ("null", "stub"):
        with raises("feature-not-enabled"):
            fx.device(backend).native_device()


def test_a_late_error_is_traced_to_its_command(dev):
    encoder, compute = kit.computing(dev, kit.buffer(dev))
    compute.push_debug_group("many")
    for count in (1, 1, 70_000, 1):
        encoder._commands.append((op.DISPATCH, count, 1, 1))  # past the checks, as a rule that they lack would be
    compute.pop_debug_group()
    compute.end()
    with raises("webgpu-runtime-error", "command 6, dispatch_workgroups", "70000"):
        encoder.finish()
    assert_computes(dev)


def test_opengl_computes_and_draws_or_says_what_it_lacks():
    opened = fx.attempt(fx.device, "gl")
    if not opened.ok:
        assert opened.error.code == "adapter-unavailable" or "opening a device" in opened.error.doing
        pytest.skip("this machine has no OpenGL that wgpu can open")
    gl = opened.value
    assert gl.caps.backend_kind == "wgpu-gl"
    assert ("defective" in repr(gl)) == bool(gl.adapter_info.defect)
    row, column = np.mgrid[:16, :16]
    red = gl.pipeline(TRIANGLE).render(vertices=3, size=(16, 16)).read()[..., 0]
    assert (set(red[row > column]), set(red[row < column])) == ({255}, {0})
    if gl.caps.compute:
        assert_computes(gl)
    else:
        assert fx.attempt(gl.kernel, INCREMENT).error.code == "feature-not-enabled"


def test_null_keeps_books_for_each_device():
    with fx.Session("null").start() as session:
        null = session.wait()
        false = {name for name, value in vars(null.caps).items() if value is False}
        assert false == {"stub", "timestamp_query"}
        assert (null.caps.max_color_attachments, null.caps.ray_query.reason, null.pipeline_library) == (
            8,
            "backend-has-no-ray-query",
            None,
        )
        triangle, recorder, k = (
            null.pipeline(TRIANGLE),
            kit.bundling(null),
            null.kernel(INCREMENT.replace("1.0", "unknown")),
        )
        triangle.draw(recorder, vertices=3)
        bundle = recorder.finish()
        for _ in range(2):
            frame = session.begin_frame()
            with frame.begin_compute_pass(label="simulate") as compute:
                k(data=null.zeros(4), threads=4, encoder=compute)
                k(data=null.zeros(4), indirect=null.zeros(3, "u4"), encoder=compute)
            with frame.render_pass(kit.texture(null), label="shade") as render:
                triangle.draw(render, indirect=null.zeros(4, "u4"))
                render.execute_bundles([bundle, bundle])
            session.end_frame()
        assert (null.ledger.total_draw_count, null.ledger.total_dispatch_count) == (6, 4)
        assert null.ledger.frame_pass_names == ["simulate", "shade"]
    assert fx.request_adapter(backend="null").request_device().ledger.total_draw_count == 0


def test_null_simulates_ray_query_limits():
    null = fx.device(fx.Null(max_blas_primitive_count=12))
    null.tlas([null.blas(fx.Mesh.cube())])
    assert null.ledger.total_build_count == 2
    with raises("rhi-descriptor-invalid", "at most 12 triangles"):
        null.blas(fx.Mesh.sphere())


def test_the_stub_reports_a_saved_profile_and_runs_the_native_code(dev, tmp_path, monkeypatch):
    fx.Profile.capture(dev).save(tmp_path / "mine.json")
    stub = fx.device(fx.Stub(fx.Profile.load(tmp_path / "mine.json")))
    assert (stub.adapter_info.device, stub.adapter.features, stub.limits) == (
        dev.adapter_info.device,
        dev.adapter.features,
        dev.limits,
    )
    assert (stub.caps.stub, stub.caps.backend_kind, stub.caps.timestamp_query, bool(stub.caps.ray_query)) == (
        True,
        "wgpu-native",
        False,
        False,
    )
    assert "no evidence of pixels or GPU time" in repr(stub)
    assert dict(fx.device("stub").limits) == DEFAULT_LIMITS
    played, play = [], lowering.Lowering._play
    monkeypatch.setattr(
        lowering.Lowering, "_play", lambda self, commands, *rest: played.extend(commands) or play(self, commands, *rest)
    )
    assert_computes(stub)
    assert (op.DISPATCH, 1, 1, 1) in played


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"version": 2}, "newer"),
        ({"limits": {"max-bind-groups": "4"}}, "max-bind-groups"),
        ({"features": ["warp"]}, "'warp'"),
        ({"extra": 1}, "extra"),
    ],
)
def test_a_bad_profile(tmp_path, change, words):
    fx.Profile().save(path := tmp_path / "profile.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with raises("rhi-descriptor-invalid", words):
        fx.Profile.load(path)
