import os

import pytest

from ..support import jupyter


@pytest.fixture(scope="package")
def lab(tmp_path_factory):
    if not jupyter.chromium():
        assert not os.environ.get("CI"), "CI must have Chromium"
        pytest.skip("no chromium on PATH; FORGEAX_LAB_CHROMIUM names another")
    with jupyter.launched(tmp_path_factory.mktemp("lab")) as server, jupyter.browser() as instance:
        yield instance, server


@pytest.fixture
def open_notebook(lab):
    opened = []

    def open_one(cells=None):
        opened.append(jupyter.Notebook(*lab, cells))
        return opened[-1]

    yield open_one
    for notebook in opened:
        notebook.close()
