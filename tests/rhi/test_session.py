"""The session's states, on a provider whose every answer the test gives by hand."""

import pytest

import forgeax_lab as fx
from forgeax_lab.backends.base import Future, Provider
from forgeax_lab.backends.null import NullAdapter, NullBackend

from ..support.checks import raises


def nothing(lane):
    return fx.RhiError("adapter-unavailable", "looking", "an adapter", f"none on {lane}")


class Controlled(Provider):
    lanes = ("core", "compatibility")

    def __init__(self):
        self.adapter_requests, self.device_requests, self.released = [], [], []

    def request_adapter(self, lane, options):
        self.adapter_requests.append((lane, Future()))
        return self.adapter_requests[-1][1]

    def give_adapter(self, request=-1):
        adapter = NullAdapter()
        adapter.kind = "wgpu-native"
        adapter.release = lambda: self.released.append("adapter")
        adapter.open = lambda features, *_: (
            self.device_requests.append((features, Future())) or self.device_requests[-1][1]
        )
        self.adapter_requests[request][1].settle(adapter)

    def refuse_adapter(self):
        lane, future = self.adapter_requests[-1]
        future.settle(error=nothing(lane))

    def give_device(self, request=-1):
        backend = NullBackend()
        backend.close = lambda: self.released.append("device")
        self.device_requests[request][1].settle(backend)
        return backend

    def give_both(self):
        self.give_adapter()
        return self.give_device()


class Surface:
    def __init__(self, session, released, fails_at=None):
        self.session, self.released, self.fails_at, self.limits_seen = session, released, fails_at, []

    def step(self, name):
        self.limits_seen.append(self.session.limits)
        if name == self.fails_at:
            raise OSError(f"{name} went wrong")
        return self

    def get_context(self):
        return self.step("check")

    def configure(self, device):
        self.step("configure")

    def get_current_texture(self):
        self.step("validate")

    def unconfigure(self):
        self.released.append("surface")


@pytest.fixture
def gpu():
    return Controlled()


@pytest.fixture
def session(gpu):
    made = fx.Session(gpu)
    made.changes = []
    made.on_state(lambda state, generation: made.changes.append((state, generation)))
    return made


def test_success_and_restart(gpu, session):
    surface = Surface(session, gpu.released)
    assert session.state == "idle"
    session.start(surface)
    with raises("not-ready", "pending"):
        session.begin_frame()
    with raises("not-ready", "still pending"):
        session.wait(timeout=0.01)
    with raises("busy"):
        session.start()
    gpu.give_both()
    assert (session.state, surface.limits_seen, session.limits.max_bind_groups) == ("ready", [None] * 3, 4)
    assert gpu.device_requests[0][0] == frozenset()

    with raises("invalid-state"):
        session.end_frame()
    frame, device = session.begin_frame(), session.device
    with raises("invalid-state"):
        session.begin_frame()
    seen = []
    device.on_lost(
        lambda loss: seen.append((loss.reason, session.generation, frame._recording.state, list(gpu.released)))
    )
    session.shutdown()
    session.shutdown()
    assert seen == [("destroyed", 0, "discarded", ["surface"])]
    assert gpu.released == ["surface", "device", "adapter"]

    session.start()
    gpu.give_both()
    assert session.wait() is not device
    states, generations = zip(*session.changes, strict=True)
    assert states == ("pending", "ready", "idle", "pending", "ready")
    assert generations[0] == generations[2] < generations[3] == session.generation


def test_adapter_failure_with_the_compatibility_retry(gpu, session):
    session.start()
    gpu.refuse_adapter()
    gpu.give_both()
    assert session.state == "ready"
    session.shutdown()
    session.start()
    gpu.refuse_adapter()
    gpu.refuse_adapter()
    assert [lane for lane, _ in gpu.adapter_requests] == ["core", "compatibility"] * 2
    with raises("adapter-unavailable", "none on core", "none on compatibility"):
        session.wait()
    with raises("busy", "failed"):
        session.start()
    assert gpu.released == ["device", "adapter"]


def test_a_request_that_throws_is_not_a_missing_adapter(gpu):
    gpu.lanes, gpu.request_adapter = ("only",), lambda *_: 1 / 0
    with raises("webgpu-runtime-error", "ZeroDivisionError") as caught:
        fx.request_adapter(backend=gpu)
    assert caught.value.detail.error["code"] == "request-adapter-threw"


def test_device_failure(gpu, session):
    session.start()
    gpu.give_adapter()
    gpu.device_requests[0][1].settle(error=fx.RhiError("oom", "opening", "room", "none left"))
    assert (session.state, session.error.code, session.limits, gpu.released) == ("failed", "oom", None, ["adapter"])


@pytest.mark.parametrize("step", ["check", "configure", "validate"])
def test_surface_failure(gpu, session, step):
    session.start(Surface(session, gpu.released, step))
    if step == "check":
        assert gpu.adapter_requests == []
    else:
        gpu.give_both()
    with raises("surface-failed", f"{step} went wrong"):
        session.wait()
    assert gpu.released == ["surface", "device", "adapter"] * (step != "check")
    assert [state for state, _ in session.changes] == ["pending", "failed"]


@pytest.mark.parametrize("future", ["give_adapter", "refuse_adapter"])
def test_cancel_during_adapter_acquisition(gpu, session, future):
    session.start().shutdown()
    getattr(gpu, future)()
    assert (session.state, len(gpu.adapter_requests), gpu.device_requests) == ("idle", 1, [])
    assert gpu.released == ["adapter"] * (future == "give_adapter")


def test_cancel_during_device_acquisition(gpu, session):
    session.start()
    gpu.give_adapter()
    session.shutdown()
    gpu.give_device()
    assert (session.state, sorted(gpu.released)) == ("idle", ["adapter", "device"])


def test_a_stale_completion_after_restart(gpu, session):
    session.start()
    gpu.give_adapter()
    session.shutdown()
    session.start()
    current, changes = gpu.give_both(), list(session.changes)
    stale = gpu.give_device(request=0)
    stale.on_lost("unknown", "too late")
    assert (session.state, session.changes, gpu.released) == ("ready", changes, ["adapter", "device"])
    assert session.device._core.backend is current


def test_device_loss(gpu, session):
    session.start()
    backend, losses = gpu.give_both(), []
    device = session.device
    device.on_lost(losses.append)
    backend.on_lost("unknown", "unplugged")
    backend.on_lost("unknown", "again")
    assert (session.state, losses) == ("device-lost", [{"reason": "unknown", "message": "unplugged"}])
    assert gpu.released == ["device", "adapter"]
    with raises("device-lost", "unplugged"):
        device.zeros(1)
    with raises("busy"):
        session.start()
    session.shutdown()
    session.start()
    gpu.give_both()
    assert session.state == "ready"


@pytest.mark.parametrize("listening", [False, True])
def test_an_uncaptured_error(gpu, session, listening):
    session.start()
    backend, heard, error = gpu.give_both(), [], fx.RhiError("webgpu-runtime-error", "later", "better", "nobody's")
    if listening:
        session.device.on_error(heard.append)
    backend.on_error(error)
    expected = ("ready", None, [error], []) if listening else ("failed", error, [], ["device", "adapter"])
    assert (session.state, session.error, heard, gpu.released) == expected


def test_a_canvas_as_the_surface():
    canvas = fx.Canvas(size=(2, 2))
    with fx.Session().start(canvas) as session:
        device = session.wait()
        assert (canvas.device, device.features) == (device, frozenset())
        session.begin_frame().render_pass(canvas.get_context().get_current_texture(), clear=(0, 1, 0)).end()
        session.end_frame()
        assert canvas.read()[0, 0].tolist() == [0, 255, 0, 255]
    canvas.close()
    with raises("surface-failed", "closed"):
        session.start(canvas).wait()


def test_with_no_page_the_browser_session_stays_pending_and_a_wait_says_so():
    with fx.Session("browser") as session:
        with raises("not-ready", "no page"):
            session.start().wait()
        assert session.state == "pending"
    with raises("adapter-unavailable", "no page"):
        fx.request_adapter(backend="browser")


def test_a_fault_in_a_start_fails_the_session_and_leaves_no_wait_hanging(monkeypatch):
    monkeypatch.setattr(fx.Device, "__init__", lambda *_, **__: 1 / 0)
    with fx.Session("null").start() as session:
        error = fx.attempt(session.wait, 5).error
        assert (session.state, error.code) == ("failed", "internal-error") and "ZeroDivisionError" in error.hint


def test_a_view_of_a_device_is_a_device_with_its_own_queue(dev):
    view = fx.device(ray_query=False, checks=False)
    assert view.queue.device is view and not view.queue.device.caps.ray_query and not view.checks
    assert dev.caps.ray_query and dev.checks and view.pass_timer is dev.pass_timer
    view.queue.write_buffer(shared := dev.zeros(1, "u4"), 0, [7])
    assert shared.read().tolist() == [7]
