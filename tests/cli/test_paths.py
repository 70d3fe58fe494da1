"""Paths as people type them, and files that are saved over."""

import os
import stat
from pathlib import Path

import pytest
from jupyterlab.labapp import LabApp

import forgeax_lab as fx
from forgeax_lab.cli import main

from ..support.checks import raises
from ..support.shaders import SCALE


@pytest.fixture
def launched(tmp_path, monkeypatch):
    """Gives the notebook that JupyterLab would open."""
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setattr(LabApp, "launch_instance", (calls := []).append)

    def launch(*arguments):
        assert main(arguments) == 0 and Path.cwd() == tmp_path / "work"
        options = dict(word.partition("=")[::2] for word in calls.pop())
        return Path(options["--ServerApp.root_dir"], options["--LabApp.default_url"].removeprefix("/lab/tree/"))

    return launch


def test_the_launcher_finds_folders_and_notebooks(launched, tmp_path):
    assert launched("--dir=~/x") == tmp_path / "home/x/00_tour.ipynb" and not os.listdir()
    Path("mine.ipynb").touch(), (tmp_path / "home/far.ipynb").touch()
    assert launched("mine.ipynb") == launched("--no-browser", "mine.ipynb") == tmp_path / "work/mine.ipynb"
    assert launched("~/far.ipynb") == tmp_path / "home/far.ipynb" and os.listdir() == ["mine.ipynb"]
    assert launched("03_compute.ipynb") == tmp_path / "work/forgeax-notebooks/03_compute.ipynb"
    with pytest.raises(SystemExit, match=r"there is no yours\.ipynb"):
        launched("yours.ipynb")


def test_what_was_saved_under_home_loads_from_there(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    fx.Profile("mine").save("~/profile.json"), (tmp_path / "scale.wgsl").write_text(SCALE)
    assert fx.Profile.load("~/profile.json").name == "mine"
    assert "data" in fx.device("null").kernel(Path("~/scale.wgsl")).bindings


@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_saving_over_a_file_keeps_its_permissions(tmp_path, mode):
    (path := tmp_path / "profile.json").touch(), path.chmod(mode)
    fx.Profile("mine").save(path)
    assert stat.S_IMODE(path.stat().st_mode) == mode and fx.Profile.load(path).name == "mine"


def test_saving_never_replaces_a_pipe(tmp_path):
    os.mkfifo(path := tmp_path / "pipe")
    with raises("rhi-descriptor-invalid", "not a plain file"):
        fx.Profile("mine").save(path)
    assert path.is_fifo() and os.listdir(tmp_path) == ["pipe"]
