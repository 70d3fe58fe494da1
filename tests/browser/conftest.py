import pytest

from ..support import jupyter


@pytest.fixture(scope="package")
def lab(tmp_path_factory):
    if not jupyter.chromium():
        pytest.skip("no chromium on PATH; FORGEAX_LAB_CHROMIUM names another")
    with jupyter.launched(tmp_path_factory.mktemp("lab")) as server, jupyter.browsers() as instances:
        yield instances, server


@pytest.fixture(scope="package")
def tabs(lab):
    """A spare tab for each kind of browser. Loading JupyterLab takes longer than most tests do."""
    return {}


@pytest.fixture
def open_notebook(lab, tabs, request):
    """Each notebook has a new kernel. Its tab goes on to the next test, unless this one `spoils` it or fails."""
    opened, failures = [], request.session.testsfailed

    def open_one(cells=None, webgpu=False, spoils=False, **options):
        is_plain = cells is not None and not options
        tab = tabs.pop(webgpu, None) if is_plain else None
        notebook = jupyter.Notebook(lab[0](webgpu), lab[1], cells, tab=tab, **options)
        opened.append((notebook, webgpu, is_plain and not spoils))
        return notebook

    yield open_one
    for notebook, webgpu, is_reusable in opened:
        if is_reusable and webgpu not in tabs and request.session.testsfailed == failures:
            tabs[webgpu] = notebook.leave()
        else:
            notebook.close()
