import re
import runpy
from typing import get_args

import pytest

from forgeax_lab.spec import errors

from .support.checks import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def leads_somewhere(page, link):
    name, _, anchor = link.partition("#")
    target = page.parent / name if name else page
    if not (anchor and target.exists()):
        return target.exists()
    headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
    return anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run_and_links_lead_somewhere(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = page.read_text()
    exec("\n".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL)), {})
    assert [link for link in re.findall(r"\]\((.*?)\)", text) if not leads_somewhere(page, link)] == []


def test_every_error_code_is_in_the_manual():
    codes = [
        code
        for closed in (
            errors.ErrorCode,
            errors.SessionCode,
            errors.TimingCode,
            errors.TapeCode,
            errors.VideoCode,
            errors.FaultCode,
        )
        for code in get_args(closed)
    ]
    assert [code for code in codes if f"`{code}`" not in (ROOT / "docs/errors.md").read_text()] == []


def test_the_api_reference_is_what_the_docstrings_say():
    script = runpy.run_path(str(ROOT / "docs/make_api.py"))
    assert script["PAGE"].read_text("utf-8") == script["reference"](), "run python docs/make_api.py"
