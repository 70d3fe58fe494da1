"""Describers load with the package whose objects they show."""

import subprocess
import sys
from importlib import import_module
from pkgutil import iter_modules

from forgeax_lab.display import describe
from forgeax_lab.display.describe.base import _DESCRIBERS, describer

_SHOWING = """
import sys
import forgeax_lab as fx

assert "hint" in fx.RhiError("device-lost", "testing", "a device", "none")._repr_html_()
dev = fx.device("null")
buffer, before = dev.zeros(4, "f4"), set(sys.modules)
assert "float32" in repr(buffer) and "Capabilities" in dev._repr_html_()
print(*set(sys.modules) - before)
"""


def test_each_describer_is_listed_under_the_package_of_its_class():
    for module in iter_modules(describe.__path__):
        import_module(f"{describe.__name__}.{module.name}")
    described = {kind: how.__module__.rpartition(".")[2] for kind, how in describer.registry.items()}
    assert len(described) > 50
    for kind, module in described.items():
        assert module == "base" or module in _DESCRIBERS[[*kind.__module__.split("."), ""][1]], kind


def test_showing_a_buffer_and_a_device_imports_no_other_feature():
    loaded = subprocess.run([sys.executable, "-c", _SHOWING], capture_output=True, text=True, check=True).stdout.split()
    assert "forgeax_lab.display.describe.buffers" in loaded
    unwanted = {"evidence", "examples", "course", "tape", "tapes", "pandas"}
    assert not [name for name in loaded if unwanted & set(name.split("."))]
