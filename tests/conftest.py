import matplotlib
import pytest
from hypothesis import HealthCheck, settings

import forgeax_lab as fx

matplotlib.use("agg")
settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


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
