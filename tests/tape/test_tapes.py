import copy
import hashlib
import json
import struct

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

import forgeax_lab as fx
from forgeax_lab.cli import main
from forgeax_lab.tape import file

from ..display.test_reprs import HOSTILE, Page
from ..support import frames
from ..support.checks import ROOT, assert_computes, python, raises
from ..support.shaders import INCREMENT

FIXTURES = ROOT / "tests/fixtures"
REPLAY = """
import hashlib, sys, forgeax_lab as fx
replay = fx.load_tape(sys.argv[1]).replay()
print(*(hashlib.sha256(replay.read(int(id)).tobytes()).hexdigest() for id in sys.argv[2:]))"""


@pytest.fixture(scope="module")
def tape():
    return frames.several_passes(fx.device())[0]


@pytest.mark.slow
@pytest.mark.parametrize("frame", [frames.several_passes, frames.ray_queries, frames.a_video_frame, frames.the_tour])
def test_a_tape_replays_byte_for_byte_in_a_new_process(dev, frame, tmp_path):
    tape, handles = frame(dev)
    tape.save(tmp_path / "a.tape")
    assert handles[0].read().std() > 5 and (not tape.missing or frame is frames.the_tour)
    done = python(REPLAY, tmp_path / "a.tape", *(tape[handle].id for handle in handles))
    assert done.stdout.split() == [hashlib.sha256(handle.read().tobytes()).hexdigest() for handle in handles], (
        done.stderr
    )


@pytest.mark.parametrize("name", ["passes", "rays"])
def test_a_tape_from_another_gpu(dev, name):
    replay, theirs = fx.load_tape(FIXTURES / f"{name}-1.tape").replay(dev), np.load(FIXTURES / f"{name}-1.npz")["image"]
    assert "H100" in replay.tape.adapter.device and theirs.std() > 5
    assert (np.abs(replay.read().astype(int) - theirs).max(axis=2) <= 2).mean() >= 0.99


def test_works_and_resources_as_they_stood(tape):
    replay = tape.replay()
    assert [work.command for work in tape.works] == ["dispatch_workgroups", "draw", "draw", "draw_indirect", "draw"]
    assert list(tape.works[4].bindings) == ["scene", "shadow", "paper"] and tape.works[0].outputs == [tape["counts"]]
    assert replay.read("counts", after=0).tolist() == [4, 1, 0, 0]
    colours = {1: [0, 0, 0, 255], 2: [0, 255, 0, 255], 3: [0, 102, 153, 255]}
    for work in (3, 1, 2, 1):
        assert replay.read("scene", after=work)[56, 56].tolist() == colours[work]
        assert not replay.read("out", after=work).any()
    assert replay.read("shadow")[[5, 60], 60, 0] == pytest.approx([0.6, 1])
    assert replay.values(2)["box"]["depth"] == pytest.approx(0.7)
    assert [(c.work.index, c.after.tolist()) for c in replay.pixel_history(56, 56, "scene")] == list(colours.items())[
        1:
    ]
    assert [c.work.index for c in replay.pixel_history(20, 20, "scene")] == [1]  # the depth test hides work 2
    assert replay.pixel_history(62, 56, "scene") == []  # outside the scissor
    assert [(one.name, one.ns > 0) for one in replay.times().passes] == [
        ("main", True),
        ("scene", True),
        ("shade", True),
    ]
    with raises("replay-position-invalid", "5 works"):
        replay.seek(5)
    with raises("readback-unsupported", "multisampled"):
        replay.read(next(e for e in tape.objects if e.descriptor.get("sample_count") == 4 and e.kind == "Texture"))
    for subject in (tape, replay, tape.works[3], tape.passes[1], *tape.objects):
        assert "could not be described" not in repr(subject) + subject._repr_html_()


def test_editing_a_shader_and_finding_the_first_difference(tape):
    replay = tape.replay()
    assert replay.first_difference(tape.replay()) is None
    edited = tape.edit(1, frames.BOXES.replace("box.color;", "box.color * vec4(1.0, 0.5, 1.0, 1.0);")).replay()
    found = replay.first_difference(edited)
    assert (found.work.index, found.resource.label) == (2, "scene") and "after work 2" in repr(found)
    assert replay.first_difference(edited, atol=200) is None and (edited.read() != replay.read()).any()
    with raises("replay-event-failed", "nowhere"):
        tape.edit(1, frames.BOXES.replace("box.color;", "nowhere;")).replay()


def test_writes_mappings_and_equal_blobs(dev, tmp_path):
    noise = np.random.default_rng(0).random(50_000, "f4")
    a, b, add = dev.buffer(noise, label=HOSTILE), dev.buffer(noise), dev.kernel(INCREMENT)
    staging = dev.create_buffer(size=16, usage="MAP_WRITE|COPY_SRC")
    with dev.capture() as tape:
        for number in range(2):
            staging.map_sync("WRITE")
            staging.write_mapped(np.full(2, number + 5, "f4"), 8)
            staging.unmap()
            with dev.encoder() as enc:
                enc.copy_buffer_to_buffer(staging, 8, b, 8 * number, 8)
                add(data=a, threads=len(a), encoder=enc)
        a.write([7.0], 3)
        final = a.read(), b.read()
        a.destroy()
        with raises("capture-busy"), dev.capture():
            pass
        with raises("capture-unavailable"):
            tape.save(tmp_path / "a.tape")
    tape.save(tmp_path / "a.tape")
    assert (tmp_path / "a.tape").stat().st_size < noise.nbytes and not dev._core.observers
    replay = fx.load_tape(tmp_path / "a.tape").replay()
    assert np.array_equal(replay.read(HOSTILE), final[0]) and np.array_equal(replay.read(tape[b]), final[1])
    assert HOSTILE in Page(replay.tape._repr_html_()).text


def test_what_cannot_be_captured_is_listed(dev):
    many = dev.texture(size=(4, 4), samples=4, label="many")
    with dev.capture() as tape:
        fx.measure(lambda enc: enc.render_pass(many, clear=None).end(), 1, device=dev)
    assert "multisampled" in tape.missing[-1] + tape.missing[0] and "timestamp" in repr(tape)
    assert tape.replay().tape is tape


def test_other_backends_and_missing_capabilities(dev, tape):
    null = fx.request_adapter(backend="null").request_device()
    replay = tape.replay(null)
    assert null.ledger.total_dispatch_count == 1 and null.ledger.total_draw_count >= 4
    with raises("readback-unsupported"):
        replay.read()
    rays, before = frames.ray_queries(dev)[0], len(dev.memory)
    with raises("replay-capability-mismatch", "ray_query"):
        rays.replay(fx.device(ray_query=False))
    assert len(dev.memory) <= before


def test_the_command_needs_no_gpu(capsys):
    done = python(
        "import sys; from forgeax_lab.cli import main; main(['tape', "
        f"r'{FIXTURES}/passes-1.tape']); assert 'wgpu' not in sys.modules"
    )
    assert done.returncode == 0 and "5 works in 3 passes" in done.stdout
    assert main(["tape", __file__]) == 1 and "tape-invalid" in capsys.readouterr().err


def test_a_damaged_file_is_refused_by_name(tape, tmp_path):
    tape.save(path := tmp_path / "bad.tape")
    whole = path.read_bytes()
    changed = (whole[:at] + bytes([whole[at] ^ 4]) + whole[at + 1 :] for at in range(16, len(whole), 97))
    for data in (*(whole[:at] for at in range(0, len(whole), 97)), *changed, whole + b"\0"):
        path.write_bytes(data)
        with raises("tape-invalid", "bad.tape"):
            fx.load_tape(path)
    path.write_bytes(whole[:12] + struct.pack("<I", 2) + whole[16:])
    with raises("tape-version-unsupported", "newer"):
        fx.load_tape(path)
    path.write_bytes(whole)
    with raises("tape-invalid", "max_bytes"):
        fx.load_tape(path, max_bytes=100_000)


def test_limits_hold_for_a_well_sealed_file(tape, tmp_path):
    data = json.loads(json.dumps(tape._data))
    bundle = next(n for n, entry in enumerate(data["objects"]) if entry["kind"] == "RenderBundle")
    big, deep, often = (copy.deepcopy(data) for _ in range(3))
    big["objects"][tape["out"].id]["descriptor"]["size"] = [8192, 8192, 200]
    deep["objects"][0]["descriptor"]["label"] = json.loads("[" * 50 + "]" * 50)
    often["objects"][bundle]["commands"] *= 500
    next(c for c in often["events"][-1][1] if c[0] == "execute_bundles")[1] *= 5000
    for index, words in ((big, "bytes of resources"), (deep, "nesting"), (often, "commands")):
        file.write(tmp_path / "a.tape", index, tape._blobs)
        with raises("tape-invalid", words):
            fx.load_tape(tmp_path / "a.tape")


def leaves(value, path=()):
    yield path
    for key, item in value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ():
        yield from leaves(item, (*path, key))


ODD = [
    None,
    True,
    -1,
    0,
    1,
    3,
    255,
    2**31,
    2**64,
    1.5,
    "",
    "load",
    "r8unorm",
    "__class__",
    "destroy",
    "../x",
    [],
    {},
    [[]],
    {"$": 0},
    {"$": 5},
    {"$": 20},
]


@pytest.mark.slow
@settings(max_examples=300)
@given(
    st.sampled_from(["passes", "rays"]),
    st.lists(st.tuples(st.integers(0, 10**6), st.sampled_from(["delete", *ODD])), min_size=1, max_size=2),
)
def test_a_mutated_tape_replays_or_is_refused(tmp_path_factory, name, edits):
    original, path = fx.load_tape(FIXTURES / f"{name}-1.tape"), tmp_path_factory.getbasetemp() / "mutated.tape"
    data = original._data
    for number, value in edits:
        places = list(leaves(data))[1:]
        *steps, last = places[number * 7919 % len(places)]
        parent = data
        for step in steps:
            parent = parent[step]
        if value == 2**31 and parent[:1] == ["draw"] if isinstance(parent, list) else False:
            continue  # valid, and takes minutes
        parent.pop(last) if value == "delete" else parent.__setitem__(last, copy.deepcopy(value))
    file.write(path, data, original._blobs)
    try:
        tape = fx.load_tape(path)
        assert "could not be described" not in repr(tape)
        assert "could not be described" not in "".join(map(repr, tape.steps))
        tape.replay().seek(-1)
    except fx.TapeError:
        pass
    assert_computes(fx.device())
