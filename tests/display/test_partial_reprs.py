"""A repr says of the whole only what it knows of the whole, and marks whatever it leaves out."""

import io
import re

import numpy as np
import pytest
from PIL import Image

import forgeax_lab as fx
from forgeax_lab.display import pictures
from forgeax_lab.display.describe.layouts import fitted

from ..support.shaders import SCALE, TRIANGLE


def statistics(buffer, name="all"):
    return re.split(r"\s\s+", re.search(rf"Statistics.*?^ +{name} +(.*?)$", repr(buffer), re.M | re.S)[1])


def test_the_statistics_of_a_million_values_are_exact(dev):
    values = np.random.default_rng(0).normal(size=1_000_000).astype("f4")
    values[200_000:], values[-1], values[-2] = np.nan, np.inf, 77
    finite = values[np.isfinite(values)].astype("f8")
    *numbers, nan, inf = statistics(dev.buffer(values))
    assert list(map(float, numbers)) == pytest.approx([finite.min(), finite.mean(), 77], rel=1e-5)
    assert (nan, inf) == ("799,998", "1") and "sample" not in repr(dev.buffer(values))


@pytest.mark.slow
def test_the_device_finds_one_odd_value_in_a_larger_buffer(dev):
    records = np.zeros(800_000, [("pos", "f4", 3), ("id", "i4")])
    records["pos"], records["id"] = np.random.default_rng(0).normal(5, size=(800_000, 3)), np.arange(-9, 799_991)
    records["pos"][123_457], records["pos"][600_001:600_003, 2] = (np.nan, -np.inf, -77), 3e38
    buffer = dev.buffer(records)
    for name, column in zip(("pos.x", "pos.y", "pos.z", "id"), (*records["pos"].T, records["id"]), strict=True):
        finite = column[np.isfinite(column)].astype("f8")
        want = finite.min(), finite.mean(), finite.max(), np.isnan(column).sum(), np.isinf(column).sum()
        assert list(map(float, statistics(buffer, name))) == pytest.approx(want, rel=1e-5)
    assert "sample" not in repr(buffer)
    with dev.capture():
        assert "Statistics of a sample" in repr(buffer)


@pytest.mark.slow
def test_a_large_histogram_is_counted_on_the_device(dev, monkeypatch):
    values = np.random.default_rng(0).normal(size=3_000_000).astype("f4")
    values[777_777] = np.nan
    monkeypatch.setattr(fx.Buffer, "read", None)
    ax = dev.buffer(values).plot()
    counts, _ = np.histogram(values[np.isfinite(values)].astype("f8"), 64)
    assert [bar.get_height() for bar in ax.patches] == counts.tolist() and "1 NaN" in ax.get_title()


@pytest.mark.parametrize("shape", [(1 << 22,), (1 << 20, 4), (1 << 11, 1 << 11), (2, 1 << 21)])
def test_a_larger_buffer_that_no_kernel_can_bind_is_sampled_from_end_to_end_and_says_so(dev, shape):
    values = np.arange(1 << 22, dtype="f4")
    values[len(values) // 10 : -len(values) // 10] = np.nan
    buffer = dev.buffer(values.reshape(shape), usage="VERTEX")
    least, _, most, nan, inf = statistics(buffer, "x" if shape[1:] == (4,) else "all")
    assert float(least) == 0 and float(most) == pytest.approx(1 << 22, rel=1e-5) and inf == "none seen"
    assert float(nan.split("%")[0]) == pytest.approx(80, abs=1) and "Statistics of a sample" in repr(buffer)
    left_out = {(1 << 20, 4): (1 << 20) - 8, (1 << 11, 1 << 11): (1 << 11) - 8}.get(shape, (1 << 22) - 32)
    assert f"and {left_out:,} more" in repr(buffer)


def test_a_sample_reads_little_and_is_not_fooled_by_a_period(dev, monkeypatch):
    values, moved, backend = np.zeros((256, 1 << 14), "f4"), [], dev._core.backend
    values[:, 1 << 13 :] = np.nan
    buffer, plain = dev.buffer(values.ravel(), usage="VERTEX"), backend.submit_and_map
    monkeypatch.setattr(backend, "submit_and_map", lambda work, to, size: moved.append(size) or plain(work, to, size))
    assert float(statistics(buffer)[3].split("%")[0]) == pytest.approx(50, abs=3)
    assert len(moved) == 2 and sum(moved) < 400_000
    assert "the first 65,536 of" in repr(dev.create_buffer(size=1 << 24, usage="MAP_READ|COPY_DST"))


def test_a_sparkline_does_not_bridge_what_is_not_finite():
    values = np.ones(1000)
    values[300:700] = np.nan
    image = np.asarray(Image.open(io.BytesIO(pictures.sparkline([values]))))
    assert image[:-8, 100, 3].any() and not image[:-8, 260, 3].any()
    assert image[-3, 260].tolist() == [255, 0, 255, 255] and not image[-3, 100].any()


@pytest.mark.parametrize("count", [1, 9])
def test_every_field_of_a_struct_is_shown_or_counted(dev, count):
    records = np.zeros(count, [(f"f{n}", "f4") for n in range(70)] + [("last", "f4")])
    records["f11"], records["last"] = 1234.5, np.nan
    text = repr(dev.buffer(records))
    assert re.search(r"f11 +1234.5", text) and "f63 " in text and "… and 7 more" in text
    assert count == 1 or (statistics(dev.buffer(records), "last")[3] == "9" and "first 4 of 9 rows" in text)
    nested = np.zeros(2, [("inner", [(name, "f4") for name in "abcdef"])])
    assert "d: 0, … and 2 more}" in repr(dev.buffer(nested))


def test_a_name_in_the_memory_map_is_whole_or_visibly_cut():
    assert [fitted(path, 102)[0] for path in (["roughness"], ["material", "roughness"], ["a", "b"])] == [
        "roughness",
        "roughness",
        "a.b",
    ]
    name, size = fitted(["index_of_refraction"], 102)
    assert name.startswith("index_of") and name.endswith("…") and pictures.font(size).getlength(name) <= 102


def test_long_lists_and_sampled_textures_say_what_is_left_out(dev):
    structs = "".join(f"struct S{n} {{ a: f32 }}" for n in range(8))
    assert "Not drawn: S6, S7" in repr(fx.reflect(structs))
    overrides = "".join(f"override o{n} = 0u;" for n in range(10))
    text = repr(dev.kernel(overrides + SCALE, constants={f"o{n}": 123456789 for n in range(10)}))
    assert "o7 = 123456789; … and 2 more" in text
    html = dev.texture(np.linspace(0, 9, 1 << 20).reshape(1024, 1024))._repr_html_()
    assert "1 texel in 4 each way; among those, 0 is black" in html


def test_an_encoder_names_the_arguments_of_its_commands(dev):
    a, b, target = dev.zeros(8, label="a"), dev.zeros(8, label="b"), dev.texture(size=(4, 4), label="t")
    enc = dev.encoder()
    enc.copy_buffer_to_buffer(size=12, destination_offset=8, destination=b, source_offset=4, source=a)
    enc.clear_buffer(a, size=8, offset=4)
    dev.kernel(SCALE)(data=a, params={"scale": 1}, threads=130, encoder=enc)
    with enc.render_pass(target) as drawing:
        drawing.set_viewport(x=1, y=0, width=2, height=3, min_depth=0.25, max_depth=0.5)
        dev.pipeline(TRIANGLE).draw(drawing, vertices=3, instances=5)
    for row in (
        "source=Buffer 'a', source_offset=4, destination=Buffer 'b', destination_offset=8, size=12",
        "buffer=Buffer 'a', offset=4, size=8",
        "index=0, bind_group=",
        "workgroup_count_x=3, workgroup_count_y=1, workgroup_count_z=1",
        "x=1.0, y=0.0, width=2.0, height=3.0, min_depth=0.25, max_depth=0.5",
        "vertex_count=3, instance_count=5, first_vertex=0, first_instance=0",
    ):
        assert row in repr(enc)
    enc._discard()
