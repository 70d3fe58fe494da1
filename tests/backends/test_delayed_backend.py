"""Nothing above the backends assumes that an answer comes at once."""

import asyncio

import numpy as np
import pytest

import forgeax_lab as fx

from ..support.checks import assert_computes, raises
from ..support.delayed import Delayed
from ..support.shaders import FILL, INCREMENT, TRIANGLE


@pytest.fixture(scope="module")
def late():
    return fx.device(Delayed())


def test_the_short_form(late):
    assert_computes(late)
    assert late.pipeline(TRIANGLE).render(vertices=3, size=(4, 4)).read()[3, 0].tolist() == [255, 0, 0, 255]
    values = np.arange(6_000_000, dtype="u4")
    assert np.array_equal(late.buffer(values).read(), values)
    assert late._core.backend.delays.count > 10


def test_rays_timing_reprs_and_the_canvas(late):
    assert late.tlas([late.blas(fx.Mesh.cube())]).trace((0, 0.1, 2), (0, 0, -1)).t[0] == 1.5
    k, x = late.kernel(INCREMENT), late.buffer([100.0])
    assert len(fx.measure(lambda enc: k(data=x, threads=1, encoder=enc), samples=7, warmup=0).ns) == 7
    assert "107" in repr(x)
    canvas, fill = fx.Canvas(late, size=(2, 2)), late.pipeline(FILL)

    @canvas.draw
    def _(frame):
        with frame.render_pass() as rp:
            fill.draw(rp, vertices=3, color=(0, 0, 1, 1))

    assert canvas.read()[0, 0].tolist() == [0, 0, 255, 255]


def test_a_late_compile_error_is_raised_at_its_call(late):
    with raises("shader-compile-failed", "line 5"):
        late.kernel(INCREMENT.replace("1.0", "one"))


def test_maps_fences_and_pipelines_are_pending_first(late):
    buffer = late.create_buffer(size=4, usage="MAP_READ|COPY_DST")
    late.queue.write_buffer(buffer, 0, b"abcd")
    module = late.create_shader_module(code=INCREMENT + "// not compiled before")
    promises = [
        buffer.map_async("READ"),
        late.queue.on_submitted_work_done(),
        late.create_compute_pipeline_async(layout="auto", compute={"module": module}),
    ]
    assert buffer.map_state == "pending"
    assert late.pipeline_library.inspect().pending == 1
    assert not any(promise.done for promise in promises)
    with raises("webgpu-runtime-error", "pending"):
        buffer.read_mapped()

    async def wait():
        return [await promise for promise in promises]

    assert isinstance(asyncio.run(wait())[2], fx.ComputePipeline)
    assert bytes(buffer.read_mapped()) == b"abcd"
    assert late.pipeline_library.inspect().pending == 0


def test_a_session_stays_pending():
    with fx.Session(Delayed()).start() as session:
        assert (session.state, session.limits) == ("pending", None)
        assert_computes(session.wait())
