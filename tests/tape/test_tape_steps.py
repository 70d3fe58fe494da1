"""A resource as it stood at each point of a tape."""

import numpy as np
import pytest

import forgeax_lab as fx
from forgeax_lab.spec.formats import VERTEX_FORMATS
from forgeax_lab.tape import file
from forgeax_lab.tape.vertices import _decoded

from ..support import frames
from ..support.checks import ROOT, raises
from ..support.shaders import INCREMENT

NOISE = np.random.default_rng(0).integers(1, 256, (4, 4, 4), "u1")


def overwriting(dev):
    """Work 0 touches none of the resources, and each is then replaced in its own way."""
    add, counter = dev.kernel(INCREMENT), dev.zeros(4)
    buffers = {name: dev.buffer(np.array([9, 8, 7, 6], "f4"), label=name) for name in ("written", "copied", "zeroed")}
    textures = {name: dev.texture(NOISE, label=name) for name in ("uploaded", "cleared", "resolved")}
    depth, many = dev.texture(size=(4, 4), format="depth32float", label="depth"), dev.texture(size=(4, 4), samples=4)
    dev.pipeline(frames.BOXES, topology="triangle-strip").render(
        vertices=4, box=frames.box((0, 0, 1, 1), depth=0.25), size=(4, 4), depth=depth
    )
    handles = {**buffers, **textures, "depth": depth}
    before = {name: handle.read() for name, handle in handles.items()}
    with dev.capture() as tape:
        add(data=counter, threads=4)
        buffers["written"].write([1.0, 2, 3, 4])
        textures["uploaded"].write(NOISE[::-1])
        with dev.encoder() as enc:
            enc.copy_buffer_to_buffer(buffers["written"], 0, buffers["copied"], 0)
            buffers["zeroed"].clear(encoder=enc)
            enc.render_pass(textures["cleared"], depth=depth).end()
            enc.render_pass(many, resolve=textures["resolved"]).end()
        add(data=buffers["written"], threads=4)
    return tape, before, {name: handle.read() for name, handle in handles.items()}


def test_what_is_overwritten_later_reads_as_it_stood(dev, tmp_path):
    tape, before, final = overwriting(dev)
    tape.save(tmp_path / "a.tape")
    replay = fx.load_tape(tmp_path / "a.tape").replay(dev)
    assert replay.tape.missing == [] and before["written"].tolist() == [9, 8, 7, 6] and before["depth"].max() == 0.25
    for after, wanted in ((0, before), ("end", final), ("start", before), (1, final)):
        for name, values in wanted.items():
            assert np.array_equal(replay.read(name, after=after), values), (name, after)


def test_a_replay_stands_after_any_write_copy_or_clear(dev):
    tape, _, _ = overwriting(dev)
    replay, commands = tape.replay(dev), [step.command for step in tape.steps]
    assert commands == [
        *("start", "dispatch_workgroups", "write_buffer", "write_texture", "copy_buffer_to_buffer", "clear_buffer"),
        *("begin_render_pass", "begin_render_pass", "dispatch_workgroups", "end"),
    ]
    firsts = {name: [replay.read(name, step).flat[0] for step in tape.steps] for name in ("written", "copied", "depth")}
    assert firsts == {"written": [9, 9, *[1] * 6, 2, 2], "copied": [9] * 4 + [1] * 6, "depth": [0.25] * 6 + [1] * 4}
    assert (tape.steps[4].source, tape.steps[4].outputs) == (tape["written"], [tape["copied"]])
    assert "copy written → copied" in repr(tape.steps[4]) and "at the end" in repr(replay)
    with raises("replay-position-invalid"):
        replay.seek("middle")


def test_a_tape_that_kept_no_first_contents_says_so_and_gives_no_zeros(dev, tmp_path):
    released = fx.load_tape(ROOT / "tests/fixtures/passes-1.tape")
    assert any("'out'" in what for what in released.missing) and not any("internal" in w for w in released.missing)
    for ask in (released.replay(dev).read, released.replay(dev).resource):
        with raises("readback-unsupported", "did not keep", "work 4"):
            ask("out", after=3)
    tape, _, final = overwriting(dev)
    del tape._data["objects"][tape["written"].id]["start"]  # as 0.1.0 saved it
    file.write(tmp_path / "a.tape", tape._data, tape._blobs)
    replay = fx.load_tape(tmp_path / "a.tape").replay(dev)
    with raises("readback-unsupported", "write_buffer"):
        replay.read("written", after=0)
    assert replay.read("written", after=replay.tape.steps[2]).tolist() == [1, 2, 3, 4]
    assert np.array_equal(replay.read("written"), final["written"]) and len(replay.tape.missing) == 1


def test_a_structure_is_not_shown_before_it_is_built(dev):
    tape = frames.ray_queries(dev)[0]
    replay, built = tape.replay(dev), next(step for step in tape.steps if step.command.startswith("build"))
    with raises("readback-unsupported", "build_acceleration_structures"):
        replay.resource(built.outputs[0], after=0)
    assert replay.resource(built.outputs[0], after=built).is_built


def test_a_multisampled_texture_that_is_loaded_keeps_nothing_from_the_last_seek(dev):
    boxes = dev.pipeline(frames.BOXES, topology="triangle-strip", blend="alpha")
    many, out = dev.texture(size=(4, 4), samples=4), dev.texture(size=(4, 4))
    with dev.capture() as tape, dev.encoder() as enc, enc.render_pass(many, resolve=out, clear=None) as rp:
        boxes.draw(rp, vertices=4, box=frames.box((0, 0, 1, 1), (1, 1, 1, 0.5)))
    replay = tape.replay(dev)
    for after in (0, None, 0):
        assert np.array_equal(replay.read(out, after), out.read())


def test_a_depth_buffer_that_cannot_be_read_is_listed_once_and_still_replays():
    gl = fx.device("gl")
    boxes, out = gl.pipeline(frames.BOXES, topology="triangle-strip"), gl.texture(size=(4, 4))
    depth = gl.texture(size=(4, 4), format="depth24plus-stencil8", label="depth")
    with gl.capture() as tape, gl.encoder() as enc, enc.render_pass(out, depth=depth) as rp:
        boxes.draw(rp, vertices=4, box=frames.box((0, 0, 1, 1)))
    assert len(tape.missing) <= 1 and (tape.replay(gl).read(after=0) == 255).all()


@pytest.mark.parametrize("format", ["rgba8unorm", "depth32float"])
def test_a_pixels_history_is_of_one_mip_and_layer(dev, format):
    usage, is_depth = "RENDER_ATTACHMENT|TEXTURE_BINDING", "depth" in format
    target = dev.create_texture(size=(8, 8, 2), format=format, mip_level_count=2, usage=usage)
    boxes, places = dev.pipeline(frames.BOXES, topology="triangle-strip"), [(0, 0), (0, 1), (1, 0), (1, 1)]
    with dev.capture() as tape, dev.encoder() as enc:
        for mip, layer in places:
            view = target.create_view(dimension="2d", base_mip_level=mip, mip_level_count=1, base_array_layer=layer)
            color = dev.texture(size=view.size) if is_depth else view
            with enc.render_pass(color, depth=view if is_depth else None) as rp:
                boxes.draw(rp, vertices=4, box=frames.box((0.5, 0.5, 1, 1)))
    replay = tape.replay(dev)
    for work, (mip, layer) in enumerate(places):
        (change,) = replay.pixel_history(5 >> mip, 5 >> mip, target, mip=mip, layer=layer)
        assert (change.work.index, change.after.tolist()) == (work, [0.5] if is_depth else [255] * 4)
    assert [change.work.index for change in replay.pixel_history(3, 3, target, mip=1)] == [2, 3]
    with raises("rhi-descriptor-invalid", "4 x 4"):
        replay.pixel_history(5, 5, target, mip=1)


@pytest.mark.parametrize("options", [{"hdr": True}, {"accumulate": 4}])
def test_a_canvas_pixel_leads_to_the_users_draw(dev, options):
    tape = frames.a_canvas(dev, **options).capture()
    assert [change.work.pipeline.label for change in tape.replay(dev).pixel_history(2, 2)] == ["boxes"]


def test_vertices_are_what_the_shader_is_given(dev):
    random = np.random.default_rng(0)
    for format in ("float16x2", "float32x3", "sint8x4", "uint32", "snorm16x2", "unorm8x4"):
        scalar = VERTEX_FORMATS[format].scalar
        code = f"""struct Out {{ @builtin(position) at: vec4f, @location(0) @interpolate(flat) seen: vec4f }}
            @vertex fn v(@builtin(vertex_index) i: u32, @location(3) given: vec4<{scalar}>) -> Out {{
                return Out(vec4((f32(i) + 0.5) / 2.0 - 1.0, 0.0, 0.0, 1.0), vec4f(given));
            }}
            @fragment fn f(one: Out) -> @location(0) vec4f {{ return one.seen; }}"""
        module, target = dev.create_shader_module(code=code), dev.texture(size=(4, 1), format="rgba32float")
        layout = {"array_stride": 20, "attributes": [{"format": format, "offset": 4, "shader_location": 3}]}
        pipeline = dev.create_render_pipeline(
            layout="auto",
            vertex={"module": module, "buffers": [layout]},
            fragment={"module": module, "targets": [{"format": "rgba32float"}]},
            primitive={"topology": "point-list"},
        )
        data = dev.buffer((random.integers(0, 256, 88, "u1") & 0xBF | 0x10).tobytes())
        indices = dev.buffer(np.array([7, 7, 3, 2, 1, 0], "u2").tobytes())
        with dev.capture() as tape, dev.encoder() as enc, enc.render_pass(target) as rp:
            rp.set_pipeline(pipeline)
            rp.set_vertex_buffer(0, data, 8)
            rp.set_index_buffer(indices, "uint16", 4)
            rp.draw_indexed(4)
        found = tape.replay(dev).vertices(0)
        given = found["vertex buffer 0"]["given"].reshape(4, -1)
        assert np.allclose(given, target.read()[0, :, : given.shape[1]], rtol=1e-6, atol=0), format
        assert found["index buffer"].tolist() == [3, 2, 1, 0]


def test_a_difference_in_a_smaller_mip_is_found(dev):
    tape = frames.for_the_inspector(dev)
    edited = tape.edit(1, tape.works[1].shaders["fragment"].descriptor["code"].replace("[39]", "[0]"))
    found = edited.replay(dev).first_difference(tape.replay(dev))
    assert (found.work.index, found.mip, found.theirs[1, 25, 2].tolist()) == (1, 1, [255, 64, 0, 255])
    assert not found.ours[1, 25, 2].any() and "mip 1" in repr(found)


def test_packed_vertex_formats():
    raw = np.array([[1023 | 341 << 20 | 2 << 30], [0x33_FF_00_66]], "u4").view("u1")
    assert np.allclose(_decoded(raw, "unorm10-10-10-2")[0], [1, 0, 1 / 3, 2 / 3])
    assert np.allclose(_decoded(raw, "unorm8x4-bgra")[1], [1, 0, 0.4, 0.2])
