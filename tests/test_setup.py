"""From nothing to a working lab: importing, the driver, the launcher's copies, the wheel and the tour."""

import os
import shutil
import subprocess
import sys
import zipfile

import pytest

import forgeax_lab as fx
from forgeax_lab.cli.launcher import copy_notebooks
from forgeax_lab.spec.caps import AdapterInfo

from .support.checks import ROOT, python

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="only Linux needs a driver fetched")
DOCTOR = "import sys; from forgeax_lab.cli import main; sys.exit(main(['doctor']))"
NO_DRIVERS = {"VK_DRIVER_FILES": "/nonexistent.json", "__EGL_VENDOR_LIBRARY_FILENAMES": "/nonexistent.json"}


def test_importing_loads_nothing_and_prints_nothing():
    result = python("""
        import sys, forgeax_lab as fx
        assert "numpy" not in sys.modules
        fx.reflect("struct A { a: f32 }"), repr(fx.device("null").zeros(4))
        assert not {"wgpu", "matplotlib", "IPython"} & sys.modules.keys()
    """)
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")


@pytest.mark.slow
def test_a_device_opens_in_silence_even_after_wgpu_and_with_a_stale_runtime_dir(dev):
    for start, folder in (("", "/nonexistent"), ("import wgpu; wgpu.gpu.enumerate_adapters_sync()", "/tmp")):
        result = python(
            f"{start}\nimport forgeax_lab as fx; print(fx.device().adapter_info.defect)", XDG_RUNTIME_DIR=folder
        )
        assert result.stdout == "None\n", result.stderr
        assert start or not result.stderr


@pytest.mark.slow
def test_the_doctor(dev):
    result = python(DOCTOR)
    assert result.returncode == 0, result.stdout
    assert all(words in result.stdout for words in (dev.adapter_info.description, "timestamp_query", "right result"))


@pytest.mark.slow
@linux_only
def test_without_a_driver_or_downloads_the_error_has_the_commands(tmp_path):
    result = python(DOCTOR, FORGEAX_LAB_CACHE=str(tmp_path), FORGEAX_LAB_NO_DOWNLOAD="1", **NO_DRIVERS)
    assert result.returncode == 1
    assert all(words in result.stdout for words in ("adapter-unavailable", "mesa-lavapipe", "apt install"))
    assert not list(tmp_path.glob("lavapipe*"))


@pytest.mark.slow
@linux_only
def test_two_processes_without_a_driver_install_lavapipe_once_and_damage_is_repaired(tmp_path, dev):
    from concurrent.futures import ThreadPoolExecutor

    from forgeax_lab.backends.software import install

    if not install.is_installed():
        pytest.skip("this machine has a driver of its own, and the test would download 79 MB")
    shutil.copytree(install.cache_dir() / "packages", tmp_path / "packages", symlinks=True)  # spares a second download
    program = """
        import asyncio, forgeax_lab as fx
        from tests.support.checks import assert_computes
        async def as_in_a_notebook():
            assert_computes(fx.device())
        asyncio.run(as_in_a_notebook())
    """
    with ThreadPoolExecutor(2) as pool:
        results = list(
            pool.map(lambda _: python(program, timeout=600, FORGEAX_LAB_CACHE=str(tmp_path), **NO_DRIVERS), range(2))
        )
    assert [result.returncode for result in results] == [0, 0], results
    assert sorted("fetching the Lavapipe" in result.stdout for result in results) == [False, True]

    library = next(tmp_path.glob("lavapipe*/lib/libvulkan_lvp.so"))
    os.truncate(library, size := library.stat().st_size // 2)  # loading this would end a process
    settings = {"FORGEAX_LAB_CACHE": str(tmp_path), **NO_DRIVERS}
    forbidden = python(program, FORGEAX_LAB_NO_DOWNLOAD="1", **settings)
    assert forbidden.returncode == 1 and f"damaged at {library}" in forbidden.stderr
    assert (result := python(program, timeout=600, **settings)).returncode == 0, result
    assert library.stat().st_size > size


@linux_only
def test_a_gpu_that_has_only_opengl_does_not_keep_lavapipe_away(monkeypatch):
    from forgeax_lab.backends.software import driver, install

    gpu = AdapterInfo("a GPU", adapter_type="Unknown", backend_type="OpenGL")
    lavapipe = AdapterInfo("llvmpipe", adapter_type="CPU", backend_type="Vulkan")
    installed, loaded = [], []
    monkeypatch.setattr(driver, "survey", lambda settings, refresh: [gpu, lavapipe] if settings else [gpu])
    monkeypatch.setattr(driver, "_manifests", lambda prefix: [])
    monkeypatch.setattr(driver, "add_to_process", loaded.append)
    monkeypatch.setattr(install, "is_installed", lambda: bool(installed))
    monkeypatch.setattr(install, "install", lambda: installed.append(True))
    assert driver.find_drivers().adapters == [gpu, lavapipe]
    assert installed and loaded == [install.prefix()]


def test_a_driver_that_cuts_loops_short_is_never_a_default(dev, monkeypatch):
    from forgeax_lab.backends.native import selection

    adapter = dev.adapter._raw
    monkeypatch.setattr(selection, "_found", (None, [adapter]))
    monkeypatch.setattr(adapter, "info", adapter.info)
    adapter.mark("it silently ends every shader loop after 65,535 iterations")
    assert "65,535" in fx.attempt(fx.request_adapter).error.hint
    assert "defective" in repr(fx.enumerate_adapters()[0])


def test_an_edited_notebook_is_never_overwritten(tmp_path):
    source, target = tmp_path / "packaged", tmp_path / "mine"
    source.mkdir()
    for name in "ab":
        (source / f"{name}.ipynb").write_text(f"{name} 1")
    assert copy_notebooks(source, target) == []
    (target / "a.ipynb").write_text("my work")
    for name in "abc":
        (source / f"{name}.ipynb").write_text(f"{name} 2")
    assert copy_notebooks(source, target) == [target / "a.ipynb"]
    assert [(target / f"{name}.ipynb").read_text() for name in "abc"] == ["my work", "b 2", "c 2"]


def test_the_wheel_has_the_notebooks_and_every_file_of_the_package(tmp_path):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path],
        cwd=ROOT,
        check=True,
        capture_output=True,
    )
    names = set(zipfile.ZipFile(next(tmp_path.glob("*.whl"))).namelist())
    sources = {
        path.relative_to(ROOT).as_posix()
        for path in (ROOT / "forgeax_lab").rglob("*.*")
        if "__pycache__" not in path.parts
    }
    assert sources | {"forgeax_lab/notebooks/00_tour.ipynb"} <= names
