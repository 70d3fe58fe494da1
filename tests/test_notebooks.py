import re
import sys

import nbclient
import nbformat
import pytest

from forgeax_lab.cli.launcher import packaged_notebooks

NOTEBOOKS = sorted(packaged_notebooks().glob("*.ipynb"))
# No page will come, so there is no use in waiting long for one.
IMPATIENT = "import forgeax_lab.backends.browser.provider as _p; _p._PAGE_SECONDS = 1"
# Binder runs Linux, where getrusage would count the peak of the process that started the kernel too.
PEAK = "int(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])" if sys.platform == "linux" else "0"

pytestmark = pytest.mark.slow


def tagged(notebook, tag):
    return [cell for cell in notebook.cells if tag in cell.metadata.get("tags", ())]


def shown(cell):
    return "".join(output.get("text") or output.get("data", {}).get("text/plain", "") for output in cell.outputs)


def run(path, folder, first=IMPATIENT):
    """Run a notebook as it is, and then its solution and its check again."""
    notebook, code = nbformat.read(path, 4), nbformat.v4.new_code_cell
    for solution in tagged(notebook, "solution"):
        notebook.cells.append(code(re.search("```python\n(.*)```", solution.source, re.DOTALL)[1]))
        notebook.cells.append(code(tagged(notebook, "check")[0].source, metadata={"tags": ["check"]}))
    notebook.cells = [code(first), *notebook.cells, code(PEAK)]
    return nbclient.NotebookClient(notebook, timeout=60, resources={"metadata": {"path": folder}}).execute()


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_it_runs_draws_and_checks_its_exercise(path, tmp_path):
    notebook = run(path, tmp_path)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    assert any("image/png" in output.get("data", ()) for output in outputs)
    assert not [
        output for output in outputs if output.get("name") == "stderr" or "could not be described" in str(output)
    ]
    assert int(shown(notebook.cells[-1])) < 1_500_000  # KiB, which leaves room for the server in Binder's 2 GB
    verdicts = [shown(cell).split("\n")[0] for cell in tagged(notebook, "check")]
    assert verdicts == ["Exercise: not yet", "Exercise: passed"] * path.stem[:2].isdigit()
    assert path.stem != "17_browser" or "no page has answered" in str(outputs)


def test_without_its_extra_a_notebook_says_what_is_missing(tmp_path):
    hidden = "import sys; sys.modules.update(pygfx=None, onnx=None, onnxruntime=None)"
    notebook = run(packaged_notebooks() / "16_sharing.ipynb", tmp_path, hidden)
    assert "forgeax-lab[sharing]" in shown(notebook.cells[2])
