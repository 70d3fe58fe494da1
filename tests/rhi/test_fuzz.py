import pytest

from ..support.checks import python


@pytest.mark.slow
def test_native_and_null_agree_and_the_process_lives():
    result = python(
        "from tests.fuzz.machine import run; calls = run(6000); print(calls['draw', 'ok'], calls['submit', 'ok'])",
        timeout=300,
    )
    assert result.returncode == 0, result.stderr[-3000:]
    assert min(map(int, result.stdout.split())) > 0
