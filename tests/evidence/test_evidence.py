from dataclasses import replace

import numpy as np
import pytest

import forgeax_lab as fx
from forgeax_lab.cli import main
from forgeax_lab.evidence.clustered import lights
from forgeax_lab.evidence.clustered.profile import Profile
from forgeax_lab.evidence.conformance import runner
from forgeax_lab.spec.records import digest

from ..support.checks import ROOT

clustered = fx.clustered
FROM_A_GPU = ROOT / "tests/fixtures/Matrix-1.json"


def test_clustered_shading_equals_shading_with_every_light(dev):
    scene = clustered.Scene(dev, 64, (96, 54))
    scene.frame()
    v, u = (np.indices((54, 96)) + 0.5) / np.array([54, 96])[:, None, None]
    ray = np.stack([(2 * u - 1) * 0.8, (1 - 2 * v) * 0.45, 1 + 0 * u], -1)
    floor, total = ray[..., 1:2] < -0.125, 0
    points = ray * np.where(floor, -1.25 / ray[..., 1:2], 10)
    for index, light in enumerate(lights.lights_at(64, 0, Profile()) / 512):
        far = np.linalg.norm(towards := light[:3] - points, axis=-1, keepdims=True)
        facing = np.where(floor, towards[..., 1:2], -towards[..., 2:]).clip(0)
        total += (
            (index * np.array([5, 3, 7]) + (1, 5, 2))
            % (8, 7, 9)
            / 8
            * facing
            * (1 - far / light[3]).clip(0) ** 2
            / (far**3 + 0.05)
        )
    assert fx.diff(scene.texture, np.sqrt(total * 12 / 64).clip(0, 1))


@pytest.mark.slow
def test_the_matrix_here(dev, tmp_path):
    status = main(["matrix", "-o", str(tmp_path / "m.json")])
    matrix = clustered.load_matrix(tmp_path / "m.json")
    verdict = clustered.validate(matrix)
    assert (len(matrix.records), sum(len(record.references) for record in matrix.records)) == (20, 32)
    if dev.caps.software:
        assert (status, verdict.accepted_gpu, verdict.blocker.code) == (1, 0, "software-adapter")
        assert list(verdict.rejected.values()) == ["software-adapter"] * 16
    else:
        assert (status, verdict.accepted_gpu) == (0, 16)


@pytest.mark.slow
def test_the_falsifier_is_incomplete_and_would_fit_the_real_budgets(dev):
    record = clustered.falsifier(dev)
    assert len(record.profile.events) == 40_000 and 0 < record.profile.dropped <= 65_536 - 40_000
    assert clustered.validate(clustered.Matrix((record,))).rejected[record.name] == "profile-incomplete"


def test_a_gpus_matrix_is_accepted_until_one_byte_changes(tmp_path):
    assert main(["matrix", "--check", str(FROM_A_GPU)]) == 0
    whole, random = FROM_A_GPU.read_bytes().rstrip(), np.random.default_rng(0)
    for at in [*random.integers(len(whole), size=20), *random.integers(900, size=20)]:
        (tmp_path / "m.json").write_bytes(whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :])
        assert not fx.attempt(lambda: clustered.validate(clustered.load_matrix(tmp_path / "m.json"))).value, whole[
            at - 30 : at + 5
        ]


@pytest.mark.parametrize(
    ("code", "change"),
    [
        ("membership-mismatch", lambda r: {"membership_sha256": "0"}),
        ("reference-mismatch", lambda r: {"pixels_sha256": "0"}),
        ("ticks-not-positive", lambda r: {"ticks": tuple((a, a) for a, _ in r.ticks)}),
        ("timing-incomplete", lambda r: {"ticks": ()}),
        ("settle-exceeded", lambda r: {"settle_ms": 26.0}),
        ("no-gpu", lambda r: {"carrier": replace(r.carrier, stub=True)}),
        ("mixed-provenance", lambda r: {"source": replace(r.source, commit="other")}),
        ("workload-mismatch", lambda r: {"workload": replace(r.workload, lights=33)}),
        (
            "profile-over-budget",
            lambda r: {"profile": (log := replace(r.profile, budget=100_001)), "profile_sha256": digest(log)},
        ),
    ],
)
def test_a_record_that_is_hashed_again_is_still_judged(code, change):
    records = list(clustered.load_matrix(FROM_A_GPU).records)
    changed = replace(records[3], **change(records[3]))
    records[3] = replace(changed, sha256=changed.own_digest())
    verdict = clustered.validate(clustered.Matrix(tuple(records)))
    assert (verdict.blocker.code, verdict.blocker.accepted_gpu) == (code, 15)


def test_controls_and_copies_never_count():
    records = clustered.load_matrix(FROM_A_GPU).records
    assert clustered.validate(clustered.Matrix((records[1], *records[1:]))).accepted_gpu == 14
    assert clustered.validate(clustered.Matrix(records[16:])).accepted_gpu == 0
    assert clustered.validate(clustered.Matrix(records[:19])).blocker.code == "record-missing"


def test_conformance_qualifies_this_platform_and_no_other(dev, tmp_path):
    path = str(tmp_path / "c.json")
    assert main(["conformance", "-o", path, "--platform", "metal"]) == 1 and not list(tmp_path.iterdir())
    assert main(["conformance", "-o", path, "--platform", "vulkan"]) == 0
    report = fx.conformance.load_report(path)
    assert report.qualifies("vulkan") and not report.qualifies("metal") and report.counts["pass"] > 60
    clear = report.cases[0]
    assert (clear.format, clear.size, clear.sha256) == (
        "rgba8unorm",
        (32, 32),
        digest(bytes([51, 102, 153, 204]) * 1024),
    )
    assert main(["conformance", "-o", path, "--backend", "stub"]) == 1
    assert set(fx.conformance.load_report(path).counts) == {"unsupported"}
    assert not fx.conformance.run(dev, ["clear"]).qualified


@pytest.mark.parametrize("fault", [True, False], ids=["always planted", "never planted"])
def test_every_case_fails_under_its_fault_or_if_it_cannot_tell(dev, monkeypatch, fault):
    for name, case in runner.CASES.items():
        monkeypatch.setitem(runner.CASES, name, lambda device, _, case=case: case(device, fault))
    assert set(fx.conformance.run(dev).counts) == {"fail", "unsupported"}


def test_opengl_gives_no_silent_zeros():
    adapter = fx.request_adapter(backend="gl")
    report = fx.conformance.run(adapter.request_device(required_features=sorted(adapter.features)))
    assert [case.name for case in report.cases if case.status == "fail"] == []
    assert next(case.status for case in report.cases if case.name == "msaa") == "pass"
