from functools import partial

import numpy as np
import pytest

import forgeax_lab as fx

blank = None


def asserts(value=2):
    if value == 0:
        return
    assert value == 2, "it is not 2"


def passes_a_blank_on():
    assert asserts
    return blank


RIGHT = [
    asserts,
    partial(asserts, 2),
    lambda: np.testing.assert_allclose(1, 1),
    lambda: True,
    lambda: np.ones(3) > 0,
    lambda: [np.True_, fx.diff([1.0], [1.0])],
]
WRONG = [
    partial(asserts, 3),
    passes_a_blank_on,
    lambda: blank,
    lambda: [],
    lambda: np.zeros(0) > 1,
    lambda: float("nan"),
    lambda: "wrong",
    lambda: [True, "wrong"],
    lambda: (n > 5 for n in range(3)),
    lambda: np.array([True, False]),
    lambda: fx.diff([1.0], [2.0]),
]


@pytest.mark.parametrize("test", RIGHT + WRONG)
def test_what_passes(test):
    assert bool(fx.course.check(test)) == (test in RIGHT)


def test_it_says_why_not():
    assert "it is not 2" in repr(fx.course.check(partial(asserts, 3)))
    assert "the test gave nan" in repr(fx.course.check(lambda: float("nan")))


@pytest.mark.parametrize("result", [[], float("nan"), "wrong", False])
def test_a_timed_case_has_to_pass_its_check(dev, result):
    x = dev.zeros(4)
    case = fx.Case(lambda enc: x.clear(encoder=enc), check=lambda: result)
    assert "check to pass" in str(fx.attempt(lambda: fx.measure(case, 3, device=dev)).error)
