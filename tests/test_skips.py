import pytest

from .support.checks import python

TESTS = """
import pytest

def test_expected(): pytest.skip("a GPU's driver compiles it at once")
def test_without_meshes(): pytest.skip("FORGEAX_LAB_TEST_DATA does not have it")
def test_unexpected(): pytest.skip("there is no OpenGL adapter")
def test_given_up(): pytest.xfail("later")
@pytest.mark.skip
def test_marked(): ...
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("strict", "meshes", "summary"),
    [
        ("", "", "5 skipped, 1 xfailed in"),
        ("1", "", "2 failed, 2 skipped, 2 errors in"),
        ("1", "somewhere", "3 failed, 1 skipped, 2 errors in"),
    ],
)
def test_an_unexpected_skip_fails_a_strict_run(tmp_path, strict, meshes, summary):
    (tmp_path / "test_some.py").write_text(TESTS)
    (tmp_path / "test_module.py").write_text("import pytest; pytest.importorskip('no_such_library')")
    result = python(
        "import sys, pytest; sys.exit(pytest.main())",
        *("-q", "-p", "tests.support.skips", "--continue-on-collection-errors", tmp_path),
        FORGEAX_LAB_STRICT_SKIPS=strict,
        FORGEAX_LAB_TEST_DATA=meshes,
        PYTEST_DISABLE_PLUGIN_AUTOLOAD="1",
    )
    assert result.stdout.splitlines()[-1].startswith(summary) and result.returncode == bool(strict), result.stdout
