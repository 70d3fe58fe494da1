import signal

import matplotlib
import pytest
from hypothesis import HealthCheck, settings

import forgeax_lab as fx

from .support.skips import pytest_make_collect_report, pytest_runtest_makereport  # noqa: F401

# A shell's background job ignores Ctrl-C, and so would the processes that tests start and interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)
matplotlib.use("agg")
settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_itemcollected(item):
    if item.path.parent.name == "browser":
        item.add_marker("slow")


@pytest.fixture
def dev():
    device = fx.device()
    device._core.warned.clear()
    return device


@pytest.fixture(scope="session")
def other():
    """A second device on the same adapter, with no optional feature."""
    return fx.request_adapter().request_device(label="other")


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    import matplotlib.pyplot as plt

    plt.close("all")
