"""A pytest plugin. With FORGEAX_LAB_STRICT_SKIPS set, as in CI, a skip that is not listed here is a failure."""

import os
import platform

import pytest

# Words of a skip's message, and whether this machine has cause for it.
EXPECTED = {
    # The meshes are not in the repository. A machine that has them must have them all.
    "FORGEAX_LAB_TEST_DATA does not have it": not os.environ.get("FORGEAX_LAB_TEST_DATA"),
    # Embree has wheels only for x86.
    "could not import 'embreex'": platform.machine() not in ("x86_64", "AMD64"),
    # These tests are about the software driver, and skip only where they find a better one.
    "this machine has a driver of its own": True,
    "it would keep a real GPU": True,
    "a GPU's driver compiles it at once": True,
}


def _judged(report):
    if report.skipped and os.environ.get("FORGEAX_LAB_STRICT_SKIPS"):
        message = report.longrepr[2] if isinstance(report.longrepr, tuple) else "an expected failure"
        if not any(has_cause and words in message for words, has_cause in EXPECTED.items()):
            report.outcome, report.longrepr = "failed", f"tests/support/skips.py does not expect this. {message}"
            vars(report).pop("wasxfail", None)  # with which pytest would not count the failure
    return report


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    return _judged((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _judged((yield))
