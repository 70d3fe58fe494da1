import csv
import io
import json
import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import forgeax_lab as fx

from ..display.test_reprs import HOSTILE, Page
from ..support.checks import ROOT, python, raises

FILL = """override WG = 64u;
@group(0) @binding(0) var<storage, read_write> data: array<f32>;
@compute @workgroup_size(WG) fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x < arrayLength(&data) { data[id.x] = 2.0; }
}"""
GRID = {"wg": [32, 64, 1 << 20], "n": 2 ** np.array([8, 18])}


def make(dev, wg, n):
    k, x = dev.kernel(FILL, constants={"WG": wg}), dev.zeros(n)
    return fx.Case(lambda enc: k(data=x, threads=n, encoder=enc), check=lambda: x.read() == 2, bytes=4 * n)


def shape(sweep):
    return [(row.point, row.timing and len(row.timing), row.error, row.adapter) for row in sweep]


@pytest.fixture(scope="module")
def sweep():
    return fx.sweep(make, GRID, samples=9)


def test_a_row_for_each_point_and_errors_as_rows(sweep, dev):
    assert [(row["wg"], row["n"], row.adapter) for row in sweep] == [
        (wg, n, dev.adapter_info) for wg in GRID["wg"] for n in (256, 262_144)
    ]
    assert ["limit-exceeded" in (row.error or "") for row in sweep] == [False] * 4 + [True] * 2
    assert sweep.best(n=2**18).timing.median == min(sweep[1].timing.median, sweep[3].timing.median)
    with raises("rhi-descriptor-invalid", "256"):
        sweep.best(n=255)
    assert sweep.to_dataframe()["median_ns"].isna().tolist() == [False] * 4 + [True] * 2
    with ThreadPoolExecutor(2) as threads:
        assert shape(fx.sweep(make, GRID, samples=9, executor=threads)) == shape(sweep)
    assert "timestamp-query-unsupported" in fx.sweep(make, [{"wg": 8, "n": 8}], device="null")[0].error


@pytest.mark.slow
def test_a_dask_cluster_gives_the_same_rows_and_survives_losing_a_worker(sweep, tmp_path):
    from distributed import Client, LocalCluster

    def make_or_die(dev, wg, n):
        if (wg, n) == (64, 256) and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os._exit(1)
        return make(dev, wg, n)

    options = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "local_directory": tmp_path,
        "env": {"PYTHONPATH": str(ROOT)},
    }
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster, Client(cluster) as client:
        remote = fx.sweep(make_or_die, GRID, samples=9, executor=client)
    assert (tmp_path / "died").exists() and shape(remote) == shape(sweep)
    assert not {row.worker for row in remote} & {sweep[0].worker}


@pytest.fixture(scope="module")
def results(sweep):
    dev = fx.device()
    case, timer = make(dev, 64, 4096), fx.PassTimer(dev).enable()
    with timer.frame() as receipt, dev.encoder() as enc, enc.begin_compute_pass(label="=" + HOSTILE) as cp:
        case.record(cp)
    return {
        "timing": fx.measure(case, 12, label="=" + HOSTILE),
        "comparison": fx.compare({"=" + HOSTILE: case, "b": case}, 3),
        "sweep": fx.sweep(
            lambda dev, name, size: case, {"name": ["=" + HOSTILE, "b"], "size": [(8, 8), np.float32]}, samples=3
        ),
        "frame": receipt.wait(),
    }


@pytest.mark.parametrize("kind", ["timing", "comparison", "sweep", "frame"])
def test_saving_exporting_and_plotting(results, kind, tmp_path):
    result = results[kind]
    result.save(tmp_path / "a.json")
    loaded = fx.load_timing(tmp_path / "a.json")
    assert repr(loaded) == repr(result) and loaded.to_dataframe().equals(result.to_dataframe())
    page = Page(loaded._repr_html_())
    assert HOSTILE in page.text and "script" not in page.tags
    cells = [cell for row in csv.reader(io.StringIO(loaded.to_csv())) for cell in row]
    assert "'=" + HOSTILE in cells and not any(cell.startswith("=") for cell in cells)
    loaded.to_perfetto(tmp_path / "trace.json")
    spans = [event for event in json.loads((tmp_path / "trace.json").read_text())["traceEvents"] if event["ph"] == "X"]
    assert len(spans) == {"timing": 12, "comparison": 6, "sweep": 12, "frame": 1}[kind]
    assert kind != "timing" or [span["dur"] * 1000 for span in spans] == pytest.approx(result.ns * result.repeats)
    for plot in {
        "timing": ("hist", "ecdf", "samples"),
        "comparison": ("bars", "ecdf"),
        "sweep": ("lines", "heatmap"),
    }.get(kind, [None]):
        loaded.plot(**{"kind": plot} if plot else {}).figure.canvas.draw()


def test_sweep_plots(sweep):
    ax = sweep.plot(x="n", by="wg", rate="bytes")
    assert (ax.get_xscale(), ax.get_yscale(), len(ax.lines)) == ("log", "log", 2)
    assert ax.lines[0].get_ydata()[1] == pytest.approx(sweep[1].timing.bytes_per_second / 1e9)
    assert sweep.plot(x="n", y="wg").images[0].get_array().mask.sum() == 2


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('"version":2', '"version":3', "newer"),
        ('"ns":[', '"ns":[-1,', "times of 0"),
        ('"ns":[', '"ns":["1",', "numbers"),
        ('"label"', '"lable"', "unknown"),
        ("}}", "", "JSON"),
    ],
)
def test_a_damaged_record_is_refused(results, tmp_path, old, new, words):
    results["timing"].save(path := tmp_path / "a.json")
    path.write_text(path.read_text().replace(old, new))
    with raises("rhi-descriptor-invalid", "a.json", words):
        fx.load_timing(path)


def test_stored_records_open_with_no_gpu():
    done = python("""
        import sys, forgeax_lab as fx
        for kind in ("Timing", "Comparison", "Sweep", "FrameTiming"):
            assert repr(fx.load_timing(f"tests/fixtures/{kind}-1.json")).startswith(kind)
        assert "wgpu" not in sys.modules""")
    assert done.returncode == 0, done.stderr
