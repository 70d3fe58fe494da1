import json

import numpy as np
import pytest

from ..support.checks import ROOT
from ..support.jupyter import Network
from .test_canvas_in_a_page import CANVAS, animates, exported_pictures

START = f"""import sys, time; sys.path.insert(0, r"{ROOT}")
import ipywidgets, numpy as np, forgeax_lab as fx
from tests.support import frames
from tests.support.checks import assert_computes, raises
from tests.support.shaders import BUSY, INCREMENT
from forgeax_lab.backends.browser.provider import link"""
DEVICE = START + '\ndev = fx.device("browser")'


@pytest.fixture
def page(open_notebook):
    def start(*cells, first=DEVICE, webgpu=True, **options):
        notebook = open_notebook([first, *cells], webgpu, **options)
        notebook.command("notebook:hide-all-cell-code")
        notebook.run_all()
        return notebook

    return start


def test_the_tour_under_run_all_agrees_with_native(page):
    cells = json.loads((ROOT / "notebooks/00_tour.ipynb").read_text())["cells"]
    code = ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]
    notebook = page(*(cell.replace("fx.device()", 'fx.device("browser")') for cell in code), first=START)
    notebook.until(lambda: notebook.pixels().std() > 10)
    notebook.execute(f"""
        canvas.pause()
        native = {{"display": lambda *_: None}}
        for cell in {code!r}:
            exec(cell, native)
        assert dev.caps.backend_kind == "webgpu" != native["dev"].caps.backend_kind

        def close(a, b):
            return (np.abs(np.asarray(a, int) - np.asarray(b)).max(axis=2) <= 2).mean() >= 0.99

        compared = set()
        for name, theirs in native.items():
            ours = globals().get(name)
            if isinstance(theirs, fx.Buffer):
                assert fx.diff(ours, theirs, atol=1e-3, rtol=1e-3), name
            elif isinstance(theirs, fx.Texture):
                assert close(ours, theirs), name
            compared.add(type(theirs).__name__)
        assert compared >= {{"Texture", "Buffer"}}
        rays = canvas.camera.eye, canvas.camera.pixel_directions((64, 64))
        world.update(scene(0.0)), native["world"].update(native["scene"](0.0))
        ours, theirs = world.trace(*rays), native["world"].trace(*rays)
        assert theirs.hit.any() and np.isclose(ours.t, theirs.t, atol=1e-3).mean() > 0.999
        canvas._drawing.time = native["canvas"]._drawing.time = 1.0
        canvas.step(), native["canvas"].step()
        assert close(canvas, native["canvas"])
    """)


def test_everything_above_the_rhi(page):
    page().execute("""
        native, full = fx.device(), dev.adapter.request_device(required_features=sorted(dev.adapter.features))
        parity = fx.conformance.parity({"native": native, "gl": fx.device("gl"), "browser": full})
        assert parity and parity.reports["browser"].qualifies("webgpu"), parity
        assert parity.difference("specular lighting")["browser"] <= 1 and parity._repr_html_().count("<img") > 30
        for frame in (frames.several_passes, frames.ray_queries, frames.a_video_frame):
            for source, target in ((dev, native), (native, dev)):
                tape, handles = frame(source)
                assert (np.abs(tape.replay(target).read().astype(int) - handles[0]).max(axis=2) <= 2).mean() > 0.99
        k, x = dev.kernel(BUSY), dev.zeros(64, "u4")
        short, long = (fx.measure(lambda enc: k(data=x, steps=n, threads=64, encoder=enc), 9) for n in (1000, 300_000))
        assert long.median > 5 * short.median > 0 and short.resolution_ns >= 1 and fx.diagnose_counters(dev).rows
        assert "<img" in dev.blas(fx.Mesh.torus())._repr_html_() and "<img" in handles[0]._repr_html_()
        room = fx.illumination.room()
        for world in (dev.world(room.objects), dev.world(room.objects, traversal="global-sdf", resolution=24)):
            assert fx.illumination.render(world, room.albedo, room.emission, room.camera, size=(12, 8)).radiance.any()

        from tests.support import primitives
        from forgeax_lab.primitives.workspace import ON_GPU, Workspace
        primitives.check_folds(dev, primitives.numbers(9001, "f4"))
        primitives.check_counts(dev, primitives.numbers(9001, "f4", nan=True))
        room_to_sort = {"max-compute-workgroup-storage-size": 32768}
        as_a_gpu = dev.adapter.request_device(required_features=["subgroups"], required_limits=room_to_sort)
        as_a_gpu._core.kept(Workspace).tuning = ON_GPU._replace(radix_from=2000, ranked_words=4)
        primitives.check_sorts(as_a_gpu, primitives.numbers(3001, "f4", nan=True))
        assert "sample" not in repr(dev.zeros(100_000))

        assert (await fx.device_async("browser")) is dev and np.array_equal(await x.read_async(), x.read())
        assert len(await fx.measure_async(lambda enc: k(data=x, steps=9, threads=64, encoder=enc), 5)) == 5
        mapped = dev.create_buffer(size=16, usage="MAP_WRITE|COPY_SRC", mapped_at_creation=True)
        mapped.write_mapped(np.arange(4, dtype="u4")), mapped.unmap()
        await mapped.map_async("WRITE", 8)
        mapped.write_mapped(np.array([9], "u4")), mapped.unmap()
        assert mapped.read(dtype="u4").tolist() == [0, 1, 9, 3]

        with raises("shader-compile-failed", "line 3", "^") as caught:
            dev.create_shader_module(code="\\n@fragment fn main(@builtin(position) at: vec4f) {\\n"
                                          "/* é😀 */ if at.x > 1.0 { _ = dpdx(at.y); } }")
        assert [m.type for m in caught.value.detail.compiler_messages][:2] == ["error", "info"]
        detail = caught.value.detail
        assert detail.source[detail.compiler_messages[0].offset :].startswith("dpdx")

        dev._core.backend.submit([([("clearBuffer", x._raw.reference, 1, 3)], [])])  # which the RHI would have refused
        with raises("webgpu-runtime-error", "multiple of 4"):
            x.read()
        assert_computes(dev)

        big = np.random.default_rng(0).integers(0, 2**32, 25_000_000, "u4")
        assert np.array_equal(dev.buffer(big).read(), big)
        for _ in range(3000):  # more than the server would pass on in a second
            dev._core.backend._add("pass"), dev._core.backend._send()
            assert len(link()._unconfirmed) <= 32
        assert_computes(dev)
    """)


def test_the_page_gives_all_that_its_adapter_has(page):
    page().execute("""
        from tests.features import programs, test_everything
        assert dev.features == dev.adapter.features and dev.limits.max_storage_buffers_per_shader_stage > 8
        test_everything.test_subgroups_are_written_as_for_a_browser(dev)
        assert "shader-f64" in str(fx.attempt(programs.doubles, dev).error)
        assert ("texture-format-16bit-norm" in dev.features) == ("texture-formats-tier1" in dev.features)
    """)


def test_no_adapter_a_request_that_throws_and_restarts(page):
    notebook = page(first=START, webgpu=False, spoils=True)
    notebook.execute("""
        session = fx.Session("browser")
        for _ in range(2):
            assert session.start().state == "pending"
            with raises("adapter-unavailable", "core", "compatibility"):
                session.wait()
            assert session.state == "failed"
            session.shutdown()
    """)
    notebook.page.evaluate("() => { navigator.gpu.requestAdapter = () => { throw new Error('policy') } }")
    notebook.execute("""
        with raises("webgpu-runtime-error", "policy") as caught:
            session.start().wait()
        assert caught.value.detail.error["code"] == "request-adapter-threw"
    """)


def test_shutdown_while_pending_and_twenty_restarts(page):
    notebook = page(first=START, spoils=True)
    notebook.page.evaluate("() => { GPUDevice.prototype.destroy = () => { window.destroyed = true } }")
    notebook.execute("""
        session, states = fx.Session("browser"), []
        session.on_state(lambda state, generation: states.append(state))
        for number in range(20):
            session.start()
            time.sleep(number % 3 * 0.01), session.state
            session.shutdown()
            assert_computes(session.start(surface=fx.Canvas(size=(8, 8))).wait())
            session.shutdown()
        assert states.count("ready") >= 20 and set(states) == {"pending", "ready", "idle"}
        with raises("surface-failed"):
            session.start(surface=3).wait()
    """)
    assert not notebook.page.evaluate("window.destroyed")


def test_the_canvas_presents_in_the_page_and_a_reload_is_device_loss(page):
    notebook = page(CANVAS)
    animates(notebook)
    counts = "(len(draws), link().messages, link().bytes, canvas._feed.flow.sent)"
    notebook.execute("canvas.send = canvas._keeper.still.pixels = None")  # so no frame can be streamed or read back
    before = notebook.evaluate(counts)
    animates(notebook)
    drawn, messages, sent, _ = np.subtract(notebook.evaluate(counts), before)
    assert abs(messages - drawn) <= 3 and sent < 3000 * drawn
    notebook.execute("del canvas.send; moving = False; display(canvas)")
    notebook.slide(0.8)
    notebook.until(lambda: notebook.evaluate("canvas.read()[..., :3].tolist()") == notebook.pixels().tolist())
    notebook.until(
        lambda: (
            notebook.command("docmanager:save")
            or np.array_equal(exported_pictures(notebook.path)[-1][..., :3], notebook.pixels())
        )
    )
    notebook.until(
        lambda: (
            [notebook.evaluate("len(draws)"), notebook.page.wait_for_timeout(900)][0] == notebook.evaluate("len(draws)")
        )
    )

    notebook.execute("moving = True")
    notebook.command("docmanager:save")
    notebook.page.reload()
    notebook.wait_for_kernel()
    notebook.until(lambda: "reloaded" in notebook.page.locator(".fx-canvas-status").inner_text())
    assert notebook.evaluate("fx.default_session('browser').state") == "device-lost"
    notebook.run_all()
    animates(notebook)


def test_a_device_outlives_a_network_drop_and_a_reopened_notebook_gets_a_new_one(page):
    notebook = page(CANVAS, prepare=(network := Network()))
    animates(notebook)
    notebook.execute("""
        import threading
        x, add, stop, counts = dev.zeros(4), dev.kernel(INCREMENT), threading.Event(), []
        def count():
            while not stop.is_set():
                add(data=x, threads=4), counts.append(x.read()[0])
        (counting := threading.Thread(target=count)).start()
    """)
    network.drop(2)
    animates(notebook)
    notebook.execute("""
        stop.set(), counting.join(20), canvas.close()
        assert not counting.is_alive() and fx.device("browser") is dev
        assert counts == list(range(1, len(counts) + 1)) and x.read()[0] == len(counts)
    """)
    for unheard in (False, True):
        notebook.command("docmanager:save")
        if unheard:  # the browser's tab goes without a word
            notebook.page.evaluate("network.down = true")
            notebook.page.reload()
            notebook.page.wait_for_function("window.forgeaxPage")
        else:
            notebook.page.evaluate("jupyterapp.shell.currentWidget.dispose()")
            notebook.command("docmanager:open", path=notebook.path.name)
        notebook.wait_for_kernel()
        notebook.execute("""
            old, dev = dev, fx.device("browser")
            assert_computes(dev)
            assert old.lost and dev is not old
        """)


def test_with_two_tabs_one_owns_the_device(page, lab):
    first = page(spoils=True)
    second = lab[0](True).new_page()
    second.set_default_timeout(90_000)
    second.goto(f"{lab[1].address}/lab/workspaces/other/tree/{first.path.name}?token={lab[1].token}")
    second.wait_for_function("window.forgeaxPage")
    first.execute("assert_computes(dev)")
    assert first.evaluate("link().page") == first.page.evaluate("forgeaxPage")
    owner, first.page = first.page, second
    owner.goto("about:blank")
    first.wait_for_kernel()
    first.execute("""
        with raises("device-lost"):
            assert_computes(dev)
        assert_computes(fx.device("browser"))
    """)
    owner.close()
    assert first.evaluate("link().page") == second.evaluate("forgeaxPage")


def test_a_silent_page_ends_a_wait_and_so_does_ctrl_c(page):
    notebook = page(spoils=True)
    notebook.page.evaluate("() => { GPUBuffer.prototype.mapAsync = () => new Promise(() => {}) }")
    notebook.page.evaluate("() => { setTimeout(() => jupyterapp.commands.execute('notebook:interrupt-kernel'), 1500) }")
    with pytest.raises(AssertionError, match="KeyboardInterrupt"):
        notebook.execute("dev.zeros(4).read()")
    notebook.execute("""
        sys.modules[type(link()).__module__].SILENCE_SECONDS, link()._widget.send = 1, lambda *_: None
        with raises("device-lost", "has not answered"):
            dev.zeros(4).read()
    """)


def test_a_videos_pixels_with_no_copy(page, tmp_path):
    from ..interop.test_sharing import write_video

    colours = np.array([(200, 40, 40), (40, 200, 40), (40, 40, 200), (128, 128, 128)], "u1")
    images = np.tile(colours[:, None, None], (1, 32, 64, 1))
    images[:, 16:] = 255
    write_video(tmp_path / "a.webm", images, "libvpx-vp9", "yuv420p")
    write_video(tmp_path / "a.mkv", images, "ffv1", "bgr0")
    page().execute(f"""
        show, colours = dev.pipeline(frames.VIDEO).bind(smoothly=dev.sampler()), np.array({colours.tolist()})
        for name, path in (("a.mkv", "copy"), ("a.webm", "zero-copy")):
            video = dev.video(r"{tmp_path}/" + name, fps=10)
            assert video.path == path
            for index in (2, 0, 3, 1):
                with dev.capture() as tape:
                    image = show.render(vertices=3, size=(64, 32), video=video.at(index / 10)).read()
                assert np.abs(image[4, 4, :3] - colours[index]).max() < 30 and image[28, 4].min() > 245, image[4, 4]
        assert fx.diff(tape.replay(fx.device()).read(), image, atol=2)
        old = dev.import_external_texture(source=(frame := video.frame))
        video.at(0.3)
        for use in (lambda: show.render(vertices=3, video=old), lambda: dev.import_external_texture(source=frame)):
            with raises("rhi-descriptor-invalid"):
                use()
    """)
