"""Each public name loads on first use, and brings along only what it needs."""

import ast
from importlib import import_module

import forgeax_lab as fx

from .support.checks import ROOT, python


def modules_after(code):
    result = python(f"import sys, forgeax_lab as fx; {code}; print(*sys.modules)")
    assert result.returncode == 0, result.stderr
    return [name.split(".")[1:] for name in result.stdout.split() if name.startswith("forgeax_lab.")]


def test_an_error_class_loads_a_handful_of_modules():
    loaded = modules_after("fx.RhiError")
    assert ["spec", "errors"] in loaded and len(loaded) <= 6, loaded


def test_a_device_loads_nothing_from_the_layers_above_it():
    packages = {name[0] for name in modules_after("fx.device('null')")}
    assert "rhi" in packages and not packages & {"evidence", "examples", "course", "display", "cli"}


def test_each_name_in_the_stub_is_the_object_that_it_says():
    stub = ast.parse((ROOT / "forgeax_lab/__init__.pyi").read_text("utf-8"))
    listed = [(node, alias.name) for node in stub.body if isinstance(node, ast.ImportFrom) for alias in node.names]
    assert sorted(name for _, name in listed) == sorted(fx.__all__)
    for node, name in listed:
        origin = import_module("." + (node.module or ""), "forgeax_lab")
        assert getattr(fx, name) is getattr(__import__(origin.__name__, fromlist=[name]), name), name
