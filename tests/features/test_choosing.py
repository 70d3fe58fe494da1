"""Choosing the GPU. The Vulkan loader lists a driver once for each copy of it, which makes two GPUs."""

import json
import os
import shutil
from pathlib import Path

import pytest

import forgeax_lab as fx

from ..support.checks import python, raises


def test_by_index_name_or_api(dev):
    listed = fx.enumerate_adapters()
    assert [adapter.index for adapter in listed] == list(range(len(listed)))
    for wish in (dev.adapter.index, listed[dev.adapter.index], "VULKAN", dev.adapter_info.device[2:7].upper()):
        assert fx.device(adapter=wish) is dev
    assert fx.request_adapter(adapter="gl").info.backend_type == "OpenGL"
    assert fx.device(adapter="gl") is fx.device("gl") is not dev
    for wish in (len(listed), -1, "metal", "Voodoo"):
        with raises("adapter-unavailable", f"0: {listed[0].summary}", "adapter="):
            fx.device(adapter=wish)
    with raises("adapter-unavailable", "wgpu-native"):
        fx.device("native", adapter="gl")
    for backend, wish in ((None, True), (None, ""), (None, 1.0), ("null", 0), (None, fx.device("null").adapter)):
        with raises("rhi-descriptor-invalid", "choosing an adapter"):
            fx.device(backend, adapter=wish)


def test_by_the_environment(dev, monkeypatch):
    gl = fx.device("gl")
    monkeypatch.setenv("FORGEAX_LAB_ADAPTER", str(gl.adapter.index))
    assert fx.device() is gl and fx.device(adapter="vulkan") is dev
    monkeypatch.setenv("FORGEAX_LAB_ADAPTER", "Voodoo")
    with raises("adapter-unavailable", "FORGEAX_LAB_ADAPTER='voodoo'"):
        fx.device()
    assert fx.device("gl") is gl and fx.device("null").ledger is not None


SWEEP = """
import multiprocessing, os, sys, time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
import forgeax_lab as fx
from tests.support.checks import assert_computes

def make(dev, n):
    assert_computes(dev)
    Path(sys.argv[1], f"on {os.getpid()} {dev.adapter.index} {fx.device() is dev}").touch()
    while len(list(Path(sys.argv[1]).glob("on *"))) < 2:
        time.sleep(0.05)
    raise LookupError

if __name__ == "__main__":
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        print(*{row.error for row in fx.sweep(make, {"n": range(4)}, executor=pool, progress=False)})
"""


@pytest.mark.slow
def test_sweep_workers_each_take_a_gpu(dev, tmp_path):
    mapped = Path("/proc/self/maps").read_text().split()
    library, loader = (next(word for word in mapped if name in word) for name in ("vulkan_lvp.so", "libvulkan.so"))
    (tmp_path / "libvulkan.so.1").symlink_to(loader)
    for needed in Path(library).parent.glob("*.so*"):  # a driver looks for these beside itself
        if not (tmp_path / needed.name).exists():
            (tmp_path / needed.name).symlink_to(needed)
    manifests = [tmp_path / f"{name}.json" for name in "ab"]
    for path in manifests:
        driver = {"library_path": str(shutil.copy(library, path.with_suffix(".so"))), "api_version": "1.4.0"}
        path.write_text(json.dumps({"file_format_version": "1.0.1", "ICD": driver}))
    (tmp_path / "sweep.py").write_text(SWEEP)
    done = python(
        "import runpy, sys; sys.argv = sys.argv[1:]; runpy.run_path(sys.argv[0], run_name='__main__')",
        tmp_path / "sweep.py",
        tmp_path,
        VK_DRIVER_FILES=os.pathsep.join(map(str, manifests)),
        LD_LIBRARY_PATH=str(tmp_path),
        FORGEAX_LAB_CACHE=str(tmp_path),
        FORGEAX_LAB_NO_DOWNLOAD="1",
    )
    assert done.stdout.strip() == "LookupError:", done.stderr
    assert sorted(path.name.split()[2:] for path in tmp_path.glob("on *")) == [["0", "True"], ["1", "True"]]
