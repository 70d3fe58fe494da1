import json
import re

import pytest

import forgeax_lab as fx

from ..mistakes import kit
from ..support.checks import python, raises
from ..support.shaders import INCREMENT, SCALE


@pytest.fixture
def fresh(dev):
    return dev.adapter.request_device()


def test_identity_is_content(fresh):
    library, module = fresh.pipeline_library, fresh.create_shader_module(code=INCREMENT)
    first = fresh.create_compute_pipeline(label="a", layout="auto", compute={"module": module})
    again = fresh.create_shader_module(code=INCREMENT, label="again")
    same = fresh.create_compute_pipeline(
        label="b", layout="auto", compute={"module": again, "entry_point": "main", "constants": {}}
    )
    plain, culled = kit.render_pipeline(fresh), kit.render_pipeline(fresh, primitive={"cull_mode": "back"})
    assert (same._raw is first._raw, same.label, plain._raw is culled._raw) == (True, "b", False)
    assert kit.render_pipeline(fresh, primitive={"cull_mode": "none"})._raw is plain._raw
    seen = library.inspect()
    assert (seen.shaders, seen.pipelines, seen.creations, seen.runtime_requests) == (2, 3, 5, None)
    assert re.fullmatch("sha256:[0-9a-f]{64}", library.inspect(True).runtime_requests[1].recipe.identity)


def test_rerunning_a_cell_compiles_only_what_was_edited(fresh):
    def cell(source):
        x = fresh.zeros(1)
        fresh.kernel(source)(data=x, threads=1)
        return x[0], fresh.pipeline_library.inspect().creations

    assert [cell(INCREMENT), cell(INCREMENT), cell(INCREMENT.replace("1.0", "5.0"))] == [(1, 2), (1, 2), (5, 4)]


def test_the_index_holds_nothing_alive_but_commands_and_bundles_do(fresh):
    library, encoder, recorder = fresh.pipeline_library, kit.incrementing(fresh, kit.buffer(fresh)), kit.bundling(fresh)
    recorder.set_pipeline(kit.render_pipeline(fresh))
    bundle = recorder.finish()
    del recorder
    assert library.inspect().pipelines == 2
    fresh.queue.submit([encoder.finish()])
    assert library.inspect().pipelines == 1
    del bundle
    assert (library.inspect().pipelines, library.inspect().shaders) == (0, 0)


def test_the_history_is_a_ring_that_admits_its_gaps(fresh):
    kept = [fresh.create_shader_module(code=f"const N = {n};", label=f"n{n}") for n in range(39)]
    fx.attempt(fresh.create_shader_module, code="fn f() { g(); }", label="broken")
    del kept[20]
    seen = fresh.pipeline_library.inspect(runtime_requests=True)
    rows = seen.runtime_requests
    assert ([row.sequence for row in rows], seen.overwritten, seen.failures, seen.complete) == (
        list(range(8, 40)),
        8,
        1,
        False,
    )
    assert (rows[0].label, rows[0].kind, rows[0].outcome, rows[-1].outcome) == (
        "n8",
        "shader_module",
        "compiled",
        "failed",
    )
    assert (rows[12].recipe, rows[0].library_id, rows[0].finished >= rows[0].started) == (None, seen.library_id, True)
    assert not any("identity" in vars(row.recipe) for row in rows if row.recipe)  # nothing was hashed
    assert "Incomplete evidence" in repr(seen)


def test_an_asynchronous_creation_is_pending(fresh):
    library = fresh.pipeline_library
    promise = fresh.create_compute_pipeline_async(
        layout="auto", compute={"module": fresh.create_shader_module(code=SCALE)}
    )
    assert (library.inspect().pending, library.inspect(True).runtime_requests[-1].outcome) == (1, "pending")
    with raises("webgpu-runtime-error", "1 still pending"):
        library.export()
    pipeline = promise.sync_wait()
    assert (library.inspect().pending, pipeline.workgroup_size, len(json.loads(library.export())["pipelines"])) == (
        0,
        (64, 1, 1),
        1,
    )


PROGRAM = """
import sys, numpy as np, forgeax_lab as fx
from tests.support.checks import assert_computes
from tests.support.shaders import TEXTURED
dev = fx.device()
if sys.argv[1] == "prepare":
    dev.pipeline_library.prepare(sys.argv[2])
assert_computes(dev)
image = dev.texture(np.ones((4, 4, 3)), mipmaps=True)
dev.pipeline(TEXTURED, blend="alpha").render(fx.Mesh.cube(), samples=4, tex=image, samp=dev.sampler(), mvp=np.eye(4))
assert dev.tlas([dev.blas(fx.Mesh.cube())]).trace((0, 0, 0), (1, 0.1, 0.2)).hit[0]
print(len(dev.pipeline_library.inspect(runtime_requests=True).runtime_requests))
if sys.argv[1] == "export":
    dev.pipeline_library.export(sys.argv[2])
"""


@pytest.mark.slow
def test_a_prepared_process_has_no_misses(tmp_path):
    first, second = (python(PROGRAM, step, tmp_path / "pipelines.json") for step in ("export", "prepare"))
    assert int(first.stdout) > 10, first.stderr
    assert second.stdout == "0\n", second.stderr


@pytest.fixture
def manifest(dev):
    device = dev.adapter.request_device()
    device.kernel(INCREMENT), device.kernel(SCALE)
    return device.pipeline_library.export()


def test_prepared_results_are_kept_until_released(fresh, manifest):
    library = fresh.pipeline_library
    library.prepare(manifest)
    prepared = library.prepare(json.loads(manifest))
    assert library.export() == manifest
    prepared.release()
    assert library.inspect().pipelines == 0


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda m: m["shaders"].pop(), "the unknown"),
        (lambda m: m["shaders"][1].update(code=INCREMENT + " "), "shaders[1]"),
        (lambda m: m["pipelines"][1]["descriptor"]["compute"].update(entry_point="other"), "pipelines[1]"),
        (lambda m: m["pipelines"][1].update(descriptor=[]), "an object"),
        (lambda m: m["pipelines"][1].update(kind="buffer"), "pipelines[1].kind"),
        (lambda m: m.update(version=99), "newer"),
    ],
)
def test_all_of_a_manifest_is_checked_before_anything_compiles(fresh, manifest, damage, words):
    damage(document := json.loads(manifest))
    with raises("rhi-descriptor-invalid", words):
        fresh.pipeline_library.prepare(document)
    assert fresh.pipeline_library.inspect().creations == 0


@pytest.mark.parametrize("limit", [{"max_bytes": 900}, {"max_temporary_bytes": 900}, {"max_entries": 3}])
def test_limits_and_a_failed_export(fresh, manifest, tmp_path, limit):
    library, path = fresh.pipeline_library, tmp_path / "old.json"
    with raises("limit-exceeded"):
        library.prepare(manifest, input_limits=limit)
    library.prepare(manifest)
    path.write_text("old")
    with raises("limit-exceeded", *limit):
        library.export(path, limits=limit)
    assert (path.read_text(), len(list(tmp_path.iterdir()))) == ("old", 1)
    assert library.export(path) == path.read_text().strip() == manifest
