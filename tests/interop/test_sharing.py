import gc

import numpy as np
import pytest

import forgeax_lab as fx

from ..support.checks import assert_computes, python, raises
from ..support.frames import COVER, VIDEO
from ..support.shaders import INCREMENT

SHOW = (
    COVER
    + """@group(0) @binding(0) var image: texture_2d<f32>;
@fragment fn show(@builtin(position) at: vec4f) -> @location(0) vec4f { return textureLoad(image, vec2u(at.xy), 0); }"""
)
PYGFX = '''
import sys, numpy as np, forgeax_lab as fx, wgpu
from tests.interop.test_sharing import SHOW
dev, opened = fx.device(), []
if sys.argv[1] == "late":
    import pygfx
    pygfx.renderers.wgpu.get_shared()
wgpu.backends.wgpu_native.GPUAdapter.request_device_sync = lambda *_, **__: opened.append(1)
attachment = dev.attach("pygfx")
import pygfx as gfx
corners = dev.zeros((3, 3))
place = dev.kernel("""@group(0) @binding(0) var<storage, read_write> p: array<f32>;
    @group(0) @binding(1) var<uniform> x: f32;
    @compute @workgroup_size(1) fn main() { p[0] = 0; p[1] = -9; p[3] = 0; p[4] = 9; p[6] = x; }""")
geometry = gfx.Geometry(positions=attachment.buffer(corners), indices=np.array([[0, 1, 2]], "u4"),
    normals=np.eye(3, dtype="f4"), texcoords=np.zeros((3, 2), "f4"))
green = attachment.texture(dev.texture(np.array([[[0, 255, 0]]], "u1")))
scene = gfx.Scene().add(gfx.Background.from_color("#000"), gfx.Mesh(geometry, gfx.MeshBasicMaterial(map=green)))
reads, read = [], dev._core.reader._fetch
dev._core.reader._fetch = lambda *a: (reads.append(1), read(*a))
for x, side in ((9, 24), (-9, 8)):
    place(p=corners, x=x, threads=1)
    reads.clear()
    theirs = attachment.render(scene, gfx.OrthographicCamera(2, 2), (32, 32))
    picture = dev.pipeline(SHOW).render(vertices=3, size=(32, 32), image=theirs)
    assert bool(reads) == (attachment.mode != "shared")
    assert picture[16, side].tolist() == [0, 255, 0, 255] and picture[16, 32 - side].tolist() == [0, 0, 0, 255]
corners.destroy()
if attachment.mode == "shared":
    attachment.render(scene, gfx.OrthographicCamera(2, 2), (32, 32)).read()
print(attachment.mode, gfx.renderers.wgpu.get_shared().device is dev.native_device(), len(opened))
'''


@pytest.mark.slow
@pytest.mark.parametrize(("when", "printed"), [("in time", "shared True 0"), ("late", "download-outputs False 0")])
def test_pygfx_draws_our_buffer_and_we_sample_its_picture(when, printed):
    done = python(PYGFX, when)
    assert done.stdout.strip() == printed, done.stderr[-2000:]


def test_a_borrowers_work_stays_in_order_and_neither_side_can_destroy_under_the_other(dev):
    x, add, native = dev.zeros(4), dev.kernel(INCREMENT), dev.native_device()
    raw = x.export()
    add(data=x, threads=4)
    native.queue.write_buffer(raw, 0, np.array([5], "f4"))
    raw.destroy()
    add(data=x, threads=4)
    assert x.read().tolist() == [6, 2, 2, 2]
    x.destroy()
    del x
    gc.collect()
    assert native.queue.read_buffer(raw).cast("f").tolist() == [6, 2, 2, 2]
    with raises("feature-not-enabled"):
        fx.device("null").zeros(4).export()


def test_importing_a_texture(dev, other):
    def raw(device, **changes):
        return device.native_device().create_texture(
            **{"size": (2, 1, 1), "format": "rgba8unorm", "usage": "TEXTURE_BINDING|COPY_DST", **changes}
        )

    theirs, pixels = raw(dev), np.arange(8, dtype="u1").reshape(1, 2, 4)
    dev.native_device().queue.write_texture({"texture": theirs}, pixels, {"bytes_per_row": 8}, (2, 1, 1))
    dev.import_texture(theirs).destroy()
    ours = dev.import_texture(theirs)
    with dev.capture() as tape:
        shown = dev.pipeline(SHOW).render(vertices=3, size=(2, 1), image=ours)
    assert fx.diff(shown, pixels) and fx.diff(ours, pixels) and fx.diff(tape.replay().read(), pixels)
    assert "<img" in ours._repr_html_() and "another library" in tape.missing[0]
    theirs.destroy()
    for use in (ours.create_view, lambda: dev.import_texture(theirs)):
        with raises("destroy-after-destroy"):
            use()
    with raises("rhi-not-available"):
        dev.import_texture(raw(other))
    for changes in (
        {"dimension": "3d"},
        {"usage": "COPY_DST"},
        {"sample_count": 4, "usage": "TEXTURE_BINDING|RENDER_ATTACHMENT"},
    ):
        with raises("rhi-descriptor-invalid"):
            dev.import_texture(raw(dev, **changes))
    assert fx.device("null").import_texture(raw(dev)).size == (2, 1, 1)
    assert_computes(dev)


def test_external_textures_are_structural_on_null_and_absent_on_native(dev):
    class Frame:
        size, closed = (4, 4), False

    null = fx.device("null")
    show = null.pipeline(VIDEO).bind(smoothly=null.sampler())
    show.render(vertices=3, video=(external := null.import_external_texture(source=Frame())))
    external.destroy()
    with raises("rhi-descriptor-invalid", "expired"):
        show.render(vertices=3, video=external)
    with raises("feature-not-enabled", "external_texture"):
        dev.import_external_texture(source=Frame())
    Frame.closed = True
    with raises("rhi-descriptor-invalid", "decoded"):
        null.import_external_texture(source=Frame())


def write_video(path, images, codec, pixels, **options):
    import av

    with av.open(path, "w", container_options=options) as container:
        stream = container.add_stream(codec, rate=10, width=images.shape[2], height=images.shape[1], pix_fmt=pixels)
        for image in (*(av.VideoFrame.from_ndarray(one, "rgb24") for one in images), None):
            container.mux(stream.encode(image))


@pytest.mark.parametrize("source", ["file", "list", "generator"])
def test_video_frames_reach_an_external_texture_shader(dev, tmp_path, source):
    images = np.random.default_rng(0).integers(0, 256, (5, 16, 32, 3), "u1")
    write_video(path := tmp_path / "a clip #1.MKV", images, "ffv1", "bgr0")
    video = dev.video({"file": path, "list": list(images), "generator": iter(images)}[source], fps=10)
    show = dev.pipeline(VIDEO).bind(smoothly=dev.sampler())
    times = {0: 0, 0.25: 2, 0.4: 4} | ({0.1: 1, 0.8: 3, 5.0: 0} if source != "generator" else {9: 4})
    for seconds, index in times.items():
        assert fx.diff(show.render(vertices=3, size=(32, 16), video=video.at(seconds)), images[index], atol=1)
    assert source == "generator" or np.array_equal([texture.read()[..., :3] for texture in video], images)


@pytest.mark.parametrize(("matrix", "red", "blue"), [(1, 0.2126, 0.0722), (6, 0.299, 0.114)], ids=["BT.709", "BT.601"])
@pytest.mark.parametrize("is_full", [False, True])
def test_a_video_is_read_in_its_own_colours(dev, tmp_path, matrix, red, blue, is_full):
    import av

    colour = np.array([40, 200, 60])
    luma = colour @ [red, 1 - red - blue, blue]
    planes = np.array([luma, (colour[2] - luma) / (2 - 2 * blue), (colour[0] - luma) / (2 - 2 * red)])
    planes = planes + np.array([0, 128, 128]) if is_full else planes * [219, 224, 224] / 255 + [16, 128, 128]
    frame = av.VideoFrame.from_ndarray(np.tile(planes.round().astype("u1")[:, None, None], (1, 16, 16)), "yuv444p")
    with av.open(path := tmp_path / "clip.mkv", "w") as container:
        stream = container.add_stream("ffv1", rate=10, width=16, height=16, pix_fmt="yuv444p")
        for tagged in (stream.codec_context, frame):
            tagged.colorspace, tagged.color_range = matrix, 1 + is_full
        container.mux(stream.encode(frame)), container.mux(stream.encode(None))
    assert np.abs(dev.video(path).texture[8, 8, :3] - colour).max() <= 1


def test_videos_that_cannot_be_used(tmp_path):
    dev, errors = fx.request_adapter().request_device(), []
    write_video(
        path := tmp_path / "a.mp4",
        np.random.default_rng(0).integers(0, 256, (20, 32, 32, 3), "u1"),
        "mpeg4",
        "yuv420p",
        movflags="faststart",
    )
    (tmp_path / "list.m3u8").write_text("#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\na.mp4\n#EXT-X-ENDLIST\n")
    (tmp_path / "cut.mp4").write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    assert len(list(dev.video(path))) == 20
    for name in ("none.mp4", "list.m3u8", "cut.mp4"):
        with raises("video-decode-failed", name):
            list(dev.video(tmp_path / name))
    dev.on_error(errors.append)
    dev.video([np.zeros((1, 9000, 3), "u1")])
    assert [error.code for error in errors] == ["video-upload-unsupported"]
