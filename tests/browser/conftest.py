import os

import pytest

from ..support import jupyter


@pytest.fixture(scope="package")
def lab(tmp_path_factory):
    if not jupyter.chromium():
        assert not os.environ.get("CI"), "CI must have Chromium"
        pytest.skip("no chromium on PATH; FORGEAX_LAB_CHROMIUM names another")
    with jupyter.launched(tmp_path_factory.mktemp("lab")) as server, jupyter.browsers() as instances:
        yield instances, server


@pytest.fixture
def open_notebook(lab):
    opened = []

    def open_one(cells=None, webgpu=False, **options):
        opened.append(jupyter.Notebook(lab[0](webgpu), lab[1], cells, **options))
        return opened[-1]

    yield open_one
    for notebook in opened:
        notebook.close()
