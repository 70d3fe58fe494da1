import re
from html.parser import HTMLParser

import numpy as np
import pytest

import forgeax_lab as fx

from ..support.shaders import SCALE, TEXTURED

HOSTILE = "<script>$x$ {0}</script>"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(re.sub("<style>.*?</style>", "", html))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)

    def handle_data(self, data):
        self.text += data


def recording(dev, label):
    enc = dev.encoder(label)
    enc.push_debug_group(label)
    dev.kernel(SCALE)(data=dev.zeros(4), params={"scale": 1}, threads=4, encoder=enc)
    return enc


def timing(dev, label):
    k = dev.kernel(SCALE).bind(data=dev.zeros(4), params={"scale": 1})
    return fx.measure(lambda enc: k(threads=4, encoder=enc), 10, label=label)


def bind_group(dev, label):
    entries = [{"binding": 0, "resource": dev.zeros(4, label="cells")}, {"binding": 1, "resource": dev.zeros(1)}]
    return dev.create_bind_group(label=label, layout=dev.kernel(SCALE).get_bind_group_layout(0), entries=entries)


# How to make each object with a label, words that both of its reprs have, and whether it has a picture.
CASES = {
    "device": (
        lambda dev, label: dev.adapter.request_device(label=label),
        ["timestamp_query", "max-buffer-size", "compute shaders"],
        False,
    ),
    "buffer": (
        lambda dev, label: dev.buffer([1.5, np.nan, -7], label=label),
        ["float32", "(3,)", "1.5", "-7", "NaN"],
        True,
    ),
    "records": (
        lambda dev, label: dev.buffer(np.ones((5, 3)), "array<vec3f>", label=label),
        ["array<vec3<f32>>", "4 of them padding"],
        True,
    ),
    "texture": (
        lambda dev, label: dev.texture(np.ones((4, 8, 3)), mipmaps=True, label=label),
        ["8 x 4", "rgba32float", "4 mips"],
        True,
    ),
    "view": (lambda dev, label: dev.texture(size=(4, 4, 6)).create_view(label=label, dimension="cube"), ["cube"], True),
    "sampler": (lambda dev, label: dev.sampler(label=label), ["mag_filter", "linear"], False),
    "shader": (
        lambda dev, label: dev.create_shader_module(code=f"// {label}" + SCALE),
        ["params", "uniform", "arrayLength"],
        True,
    ),
    "kernel": (
        lambda dev, label: dev.kernel(SCALE, label=label),
        ["64 x 1 x 1", "ShaderModule", "BindGroupLayout"],
        False,
    ),
    "pipeline": (
        lambda dev, label: dev.pipeline(TEXTURED, label=label),
        ["vertex shader", "fn shade", "triangle-list"],
        False,
    ),
    "bind group": (bind_group, ["data", "'cells'"], False),
    "encoder": (recording, ["compute pass", "dispatch_workgroups"], False),
    "query set": (
        lambda dev, label: dev.create_query_set(type="timestamp", count=2, label=label),
        ["2 timestamp queries"],
        False,
    ),
    "blas": (
        lambda dev, label: dev.blas(fx.Mesh.cube(), label=label),
        ["12 triangles", "SAH cost", "[-0.5, -0.5, -0.5]"],
        True,
    ),
    "tlas": (
        lambda dev, label: dev.tlas([dev.blas(fx.Mesh.cube())] * 2, label=label),
        ["2 instances of 1 BLAS", "depth"],
        True,
    ),
    "timing": (timing, ["median", "10 samples"], True),
    "error": (
        lambda dev, label: fx.attempt(dev.kernel, f"fn f() {{ g(); }} // {label}"),
        ["shader-compile-failed", "^"],
        False,
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_each_object_explains_itself_and_text_stays_text(dev, case):
    make, words, has_picture = CASES[case]
    subject = make(dev, HOSTILE)
    html = subject._repr_html_()
    page = Page(html)
    for word in [HOSTILE, *words]:
        assert word in repr(subject)
        assert word in page.text
    assert "script" not in page.tags
    assert ("img" in page.tags) == has_picture
    assert html == subject._repr_html_() or case == "device"


def test_the_other_objects(dev):
    k, tlas, enc = dev.kernel(SCALE), dev.tlas([dev.blas(fx.Mesh.cube())]), dev.encoder()
    shader = k.module.reflection
    for subject in (
        dev.adapter,
        dev.caps,
        dev.limits,
        dev.queue,
        dev.memory,
        dev.pipeline_library,
        fx.default_session(),
        fx.Profile(),
        shader,
        shader.bindings["params"],
        shader.entry_points["main"],
        k._layout,
        k.get_bind_group_layout(0),
        fx.Mesh.torus(),
        tlas.trace(np.random.default_rng(0).normal(size=(9, 3)) / 9, (0, 0, 1)),
        tlas.trace([], []),
        dev.tlas([]),
        dev.zeros(0),
        dev.zeros(layout=shader.bindings["params"]),
        dev.buffer(b"abc"),
        enc.begin_compute_pass(),
        dev.encoder().finish(),
        dev.queue.on_submitted_work_done(),
        fx.device("null").ledger,
        fx.device("null").zeros(4),
        fx.attempt(int),
        dev.create_render_bundle_encoder(color_formats=["r8unorm"]).finish(),
        dev.create_blas(geometries=[{"vertex_count": 3}]),
    ):
        assert repr(subject).startswith(type(subject).__name__.replace("Encoder", ""))
        assert "could not be described" not in repr(subject) + subject._repr_html_()


def test_handles_that_cannot_be_read(dev):
    buffer, mapped = dev.zeros(4), dev.create_buffer(size=4, usage="STORAGE", mapped_at_creation=True)
    buffer.destroy()
    assert "[destroyed]" in repr(buffer)
    assert "[mapped]" in repr(mapped)
    assert mapped.map_state == "mapped"
    mapped.unmap()


def test_a_software_adapter_says_so(dev):
    assert ("a CPU stands in for the GPU" in repr(dev)) == dev.caps.software


def test_plots_return_their_axes(dev):
    ax = dev.buffer([3.0, 1.0, 2.0], label=HOSTILE).plot()
    assert ax.lines[0].get_ydata().tolist() == [3, 1, 2]
    assert dev.buffer([5.0]).plot(ax=ax) is ax
    ax.figure.canvas.draw()


def test_a_repr_of_something_large_is_small_and_reads_little(dev):
    noise = np.random.default_rng(0).integers(0, 256, (2048, 2048, 4), "u1")
    enc, k = dev.encoder(HOSTILE * 1000), dev.kernel(SCALE).bind(data=dev.zeros(4), params={"scale": 1})
    for _ in range(5000):
        k(threads=4, encoder=enc)
    for subject, words in (
        (dev.buffer(noise), "first"),
        (dev.texture(noise, mipmaps=True), "1 texel in"),
        (dev.texture(noise), "1 texel in"),
        (enc, "first 120"),
    ):
        assert len(html := subject._repr_html_()) < 100_000 and words in html
    enc._discard()
