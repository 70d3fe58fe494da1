"""Where a fault is raised, and the hidden group that carries it."""

import pickle
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import forgeax_lab as fx

from ..support.checks import assert_computes
from .kit import COVER, FIRST_LINE, fault_of, shader

ENDLESS = f"""{COVER}
    @group(0) @binding(0) var<uniform> step: f32;
    @fragment fn paint() -> @location(0) vec4f {{
        var t = 0.0; while t < 1.0 {{ t += step; }}
        return vec4(t);
    }}"""


@pytest.fixture
def poke(dev):
    """`poke(at)` writes 1 there in a buffer of four, which is `poke.out`."""
    kernel = dev.kernel(shader("o[a[0]] = 1;"), label="poke")

    def call(at, **options):
        kernel(o=call.out, a=np.array([at]), workgroups=1, **options)

    call.out, call.kernel = dev.zeros(4, "i4"), kernel
    return call


def waits(dev):
    mappable = dev.create_buffer(size=4, usage="MAP_READ|COPY_DST")
    yield dev.zeros(1).read
    yield dev.zeros(3 << 20).read
    yield lambda: dev.zeros(9)[[1, 5]]
    yield dev.texture(size=(3, 3)).read
    yield dev.queue.on_submitted_work_done_sync
    yield lambda: dev.queue.on_submitted_work_done().sync_wait()
    yield lambda: mappable.map_sync("READ")


def test_any_read_or_wait_raises_a_fault_once(dev, poke):
    for wait in waits(dev):
        poke(0), poke(9)
        assert "in kernel 'poke'" in fault_of(wait).doing
        assert poke.out.read()[0] == 1
    assert_computes(dev)


def test_an_idle_pool_hands_its_fault_over(poke):
    with ThreadPoolExecutor(1) as pool:
        pool.submit(poke, 9).result()
        assert fault_of(poke.out.read).code == "shader-out-of-bounds"


def test_a_fault_comes_back_in_the_reads_own_round_trip(dev, poke, monkeypatch):
    poke(9)
    backend, trips = dev._core.backend, []
    original = backend.submit_and_map
    monkeypatch.setattr(backend, "submit_and_map", lambda *given: (trips.append(1), original(*given))[1])
    fault_of(poke.out.read)
    assert len(trips) == 1


def test_a_repr_and_a_capture_take_no_fault(dev, poke):
    poke(9)
    repr(poke.out), poke.out._repr_html_()
    with dev.capture():
        poke(0)
    fault = fault_of(poke.out.read)
    assert pickle.loads(pickle.dumps(fault)).thread == (0, 0, 0) and "o[9]" in fault._repr_html_()


def test_each_call_in_one_pass_names_its_own_line(dev, poke):
    with dev.encoder() as enc:
        poke.kernel(o=poke.out, a=np.array([0]), workgroups=1, encoder=enc)
        poke.kernel(o=poke.out, a=np.array([7]), workgroups=1, encoder=enc)
        poke.kernel(o=poke.out, a=np.array([8]), workgroups=1, encoder=enc)
    fault, line = fault_of(poke.out.read), test_each_call_in_one_pass_names_its_own_line.__code__.co_firstlineno + 3
    assert fault.doing.endswith(f"line {line}") and "o[7]" in fault.hint
    assert [later.doing.endswith(f"line {line + 1}") for later in fault.detail.later] == [True]


def test_a_fault_goes_to_the_thread_that_submitted(dev, poke):
    submitted, looked, found = threading.Event(), threading.Event(), []

    def work():
        poke(9), submitted.set(), looked.wait(30)
        found.append(fx.attempt(poke.out.read).error)
        poke(8)

    (thread := threading.Thread(target=work)).start()
    submitted.wait(30)
    poke(0), poke.out.read(), looked.set(), thread.join()
    assert "o[9]" in found[0].hint
    assert "o[8]" in fault_of(poke.out.read).hint  # nobody else is left to hear of it


def test_a_canvas_has_its_own_faults(dev, poke):
    canvas, pipeline, steps = fx.Canvas(dev, (8, 8)), dev.pipeline(ENDLESS), [0.0]

    @canvas.draw
    def draw(frame):
        with frame.render_pass() as drawing:
            pipeline.draw(drawing, vertices=3, step=steps[0])

    poke(9)
    assert fault_of(canvas.step).line == 7
    steps[0] = 0.5
    canvas.step(), canvas.close()
    assert fault_of(poke.out.read).code == "shader-out-of-bounds"


def test_a_timing_says_whether_checks_were_on_and_raises_their_faults(dev, poke, tmp_path):
    plain = dev.kernel(shader("o[a[0]] = 1;"), checks=False).bind(o=poke.out, a=np.array([0]))
    both = fx.compare({"on": lambda enc: poke(0, encoder=enc), "off": lambda enc: plain(workgroups=1, encoder=enc)}, 8)
    both.save(tmp_path / "both.json")
    assert [timing.checks for timing in fx.load_timing(tmp_path / "both.json").timings.values()] == [True, False]
    assert "shader checks" in repr(both["on"])
    assert fault_of(fx.measure, lambda enc: poke(9, encoder=enc), 3).line == FIRST_LINE


def test_a_hidden_group_leaves_the_callers_groups_alone(dev, poke):
    def pipeline(group):
        code = f"@group({group}) @binding(0) var<storage, read_write> n: u32;"
        code += "@compute @workgroup_size(1) fn f() { n++; }"
        return dev.create_compute_pipeline(layout="auto", compute={"module": dev.create_shader_module(code=code)})

    def group(pipeline, index, *buffers):
        entries = [{"binding": number, "resource": buffer} for number, buffer in enumerate(buffers)]
        return dev.create_bind_group(layout=pipeline.get_bind_group_layout(index), entries=entries)

    second, third, count, encoder = pipeline(1), pipeline(2), dev.zeros(1, "u4"), dev.create_command_encoder()
    with encoder.begin_compute_pass() as work:
        work.set_bind_group(2, group(third, 2, count))
        work.set_bind_group(0, group(poke.kernel, 0, poke.out, dev.buffer([2])))
        for step in (poke.kernel, third, poke.kernel, second, poke.kernel, second):
            work.set_pipeline(step)
            if step is poke.kernel and not count.read()[0]:
                work.set_bind_group(1, group(second, 1, count))
            work.dispatch_workgroups(1)
    dev.queue.submit([encoder.finish()])
    assert (count.read()[0], poke.out.read()[2]) == (3, 1)


def test_a_bundle_reports_too(dev):
    recorder, target = dev.create_render_bundle_encoder(color_formats=["rgba8unorm"]), dev.texture(size=(4, 4))
    dev.pipeline(ENDLESS).draw(recorder, vertices=3, step=0.0)
    bundle = recorder.finish()
    for _ in range(2):
        with dev.encoder() as enc, enc.render_pass(target) as drawing:
            drawing.execute_bundles([bundle])
        assert fault_of(target.read).code == "shader-loop-budget"


def test_the_spare_slots_are_left_out_of_the_limits(dev):
    last, slots = dev.limits.max_bind_groups - 1, range(dev.limits.max_storage_buffers_per_shader_stage)
    buffers = "".join(f"@group({last}) @binding({n}) var<storage, read_write> b{n}: array<u32>;" for n in slots)
    source = f"{buffers} @compute @workgroup_size(1) fn main() {{ {''.join(f'b{n}[4] = 1u;' for n in slots)} }}"
    assert len(slots) == dev.adapter.limits.max_storage_buffers_per_shader_stage - 1 > 8
    dev.kernel(source)(**{f"b{n}": dev.zeros(4, "u4") for n in slots}, threads=1)
    assert fault_of(dev.queue.on_submitted_work_done_sync).code == "shader-out-of-bounds"
    full = dev.adapter.request_device(required_limits=dev.adapter.limits)
    kernel = full.kernel(source.replace(f"@group({last})", f"@group({last + 1})"), checks=True)
    assert not kernel.checks and "runs unchecked" in repr(kernel)


def test_a_tape_replays_with_the_checks_of_its_capture(dev, other, poke):
    with dev.capture() as checked:
        poke(9)
        dev.pipeline(ENDLESS).render(vertices=3, step=0.0, size=(4, 4))
    fault_of(poke.out.read)
    replay = checked.replay(other)
    assert replay.read().shape == (4, 4, 4)
    assert [fault.code for fault in replay.faults] == ["shader-out-of-bounds", "shader-loop-budget"]
    with dev.capture() as plain:
        dev.kernel(shader("o[a[0]] = 1;"), checks=False)(o=poke.out, a=np.array([9]), workgroups=1)
    assert plain.replay(dev).faults == [] and "fx_" not in plain.works[0].shaders["compute"].descriptor["code"]


def test_a_manifest_prepares_the_checked_kernel(dev, poke):
    manifest = dev.pipeline_library.export()
    assert "fx_report" not in manifest
    with fx.Session().start(**dev.adapter.everything()) as session:
        later = session.wait()
        later._default_checks = dev._default_checks
        later.pipeline_library.prepare(manifest)
        assert later.kernel(shader("o[a[0]] = 1;")).checks
        assert not later.pipeline_library.inspect(runtime_requests=True).runtime_requests
